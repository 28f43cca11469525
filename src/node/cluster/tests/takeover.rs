//! A whole node beside another that dies.

use std::sync::Arc;
use std::time::Duration;

use prost::Message;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until};

use super::database::{FakeDatabase, LEASE, ME, OTHER};
use super::store_game;
use crate::arena::{Arena, Limits};
use crate::auth::{Caller, Secret, TokenGrant};
use crate::error::Error;
use crate::game::GameId;
use crate::node::backend::Backend;
use crate::node::cluster::ClusterLink;
use crate::node::cluster::peer::Dialer;
use crate::node::{Node, RunEnd, RunOptions, rpc};
use crate::rules::Side;
use crate::store::ClusterMember;
use crate::wire::{Format, pb};

/// More than the time from one renewal to the next, and less than any timeout.
const MOMENT: Duration = Duration::from_millis(400);

struct TestNode {
    node: Arc<Node>,
    database: Arc<FakeDatabase>,
    secret: Secret,
    run: JoinHandle<RunEnd>,
    started: Instant,
}

impl TestNode {
    fn start() -> Self {
        let database = Arc::new(FakeDatabase::new());
        let secret = Secret::from_hex(&"7".repeat(64)).unwrap();
        let (arena, clock) = Arena::start_in_cluster(Limits::DEFAULT, None, ME, LEASE);
        let link = ClusterLink {
            member: ClusterMember { id: ME, lease: LEASE },
            database: database.clone(),
            clock,
            dialer: Dialer { proof: secret.peer_proof(), lease: LEASE, trust: Default::default() },
            last_stuck: Default::default(),
        };
        let backend = Backend { arena, cluster: Some(link), ..Backend::memory(Limits::DEFAULT, secret.clone()) };
        let node = Node::assemble(backend, Some(Default::default()));
        let running = node.clone();
        let run = tokio::spawn(async move {
            running.lifecycle.run(&RunOptions::default(), std::future::pending, std::future::pending()).await
        });
        Self { node, database, secret, run, started: Instant::now() }
    }

    /// Stands for the other node's last renewal.
    fn end_others_lease_at(&self, time: Duration) {
        self.database.tables().leases.insert(OTHER, self.started + time);
    }

    async fn at(&self, time: Duration) {
        sleep_until(self.started + time).await;
    }

    fn has(&self, game: GameId) -> bool {
        self.node.arena.games.owns(game)
    }

    async fn submit_move(&self, game: GameId) -> Result<(), Error> {
        let request = pb::SubmitMoveRequest {
            game_id: game.to_string(),
            seat_token: self.secret.token(TokenGrant::Seat(game, Side::X)),
            r#move: "b2".into(),
            ply: Some(0),
            ..Default::default()
        };
        let mut call = rpc::find_unary("SubmitMove").unwrap().receive(Format::Grpc, request.encode_to_vec().into());
        rpc::answer(&self.node, &Caller::anyone(), &mut *call).await?;
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_dead_nodes_games_and_role_are_taken_over_just_after_its_lease_ends_and_never_before() {
    let test = TestNode::start();
    let games: Vec<_> = (0..300).map(|_| store_game(&test.database, OTHER)).collect();
    test.end_others_lease_at(3 * LEASE);

    test.at(3 * LEASE).await;
    assert_eq!(test.node.arena.games.unfinished(), 0);
    assert!(!test.node.topology.is_coordinator());

    sleep(MOMENT).await;
    assert!(games.iter().all(|&game| test.has(game)));
    assert!(test.node.topology.is_coordinator());
}

#[tokio::test(start_paused = true)]
async fn a_move_for_a_dead_nodes_game_waits_for_the_takeover_and_is_played_here() {
    let test = TestNode::start();
    let game = store_game(&test.database, OTHER);
    test.end_others_lease_at(3 * LEASE);
    test.at(2 * LEASE).await;

    assert_eq!(test.submit_move(game).await, Ok(()));
    assert!((3 * LEASE..3 * LEASE + MOMENT).contains(&test.started.elapsed()), "{:?}", test.started.elapsed());
    assert_eq!(test.node.arena.game(game).unwrap().record().state().ply(), 1);
}

#[tokio::test(start_paused = true)]
async fn after_an_outage_of_the_database_the_others_get_a_whole_lease_to_renew() {
    let test = TestNode::start();
    let game = store_game(&test.database, OTHER);
    test.end_others_lease_at(3 * LEASE);
    test.at(2 * LEASE).await;
    assert!(test.node.health.is_healthy());

    test.database.tables().is_down = true;
    sleep(MOMENT).await;
    assert!(!test.node.health.is_healthy());
    assert!(matches!(test.submit_move(game).await, Err(Error::NodeUnavailable(_))));

    test.at(5 * LEASE).await;
    test.database.tables().is_down = false;
    test.at(6 * LEASE - MOMENT).await;
    assert!(test.node.health.is_healthy());
    assert!(!test.has(game));
    test.at(6 * LEASE + 2 * MOMENT).await;
    assert!(test.has(game));
}

#[tokio::test(start_paused = true)]
async fn games_are_loaded_even_if_the_reply_to_their_adoption_is_lost() {
    let test = TestNode::start();
    let game = store_game(&test.database, OTHER);
    test.database.tables().loses_next_adoption_reply = true;
    test.at(LEASE + 2 * MOMENT).await;
    assert!(!test.database.tables().loses_next_adoption_reply);
    assert!(test.has(game));
}

#[tokio::test(start_paused = true)]
async fn a_damaged_game_keeps_no_other_from_being_taken_over_and_its_callers_do_not_wait() {
    let test = TestNode::start();
    let damaged = store_game(&test.database, OTHER);
    let whole = store_game(&test.database, OTHER);
    test.database.tables().games.get_mut(&damaged).unwrap().record = None;
    test.at(2 * LEASE).await;

    assert!(test.has(whole));
    assert!(matches!(test.submit_move(damaged).await, Err(Error::GameNotFound(_))));
    assert_eq!(test.started.elapsed(), 2 * LEASE);
}

#[tokio::test(start_paused = true)]
async fn a_node_that_finds_itself_marked_dead_drops_its_games_and_asks_to_rejoin() {
    let mut test = TestNode::start();
    let game = store_game(&test.database, OTHER);
    test.at(2 * LEASE).await;
    let handle = test.node.arena.game(game).unwrap();

    test.database.tables().mark_dead(ME);
    assert_eq!((&mut test.run).await.unwrap(), RunEnd::Rejoin { after: Duration::ZERO });
    assert!(test.started.elapsed() < 2 * LEASE + MOMENT);
    assert!(!test.has(game));
    assert!(handle.record().outcome().is_none(), "the game belongs to its next owner");
    assert_eq!(test.submit_move(game).await, Err(Error::ShuttingDown));
}
