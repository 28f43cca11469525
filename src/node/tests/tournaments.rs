//! Creating, listing and watching tournaments.

use std::collections::HashSet;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use futures_util::{FutureExt, StreamExt};

use super::*;
use crate::game::EVENTS_APPLIED;
use crate::tournament::CrossTableDetail;
use crate::wire::{decode, pb};

fn round_robin(agents: usize) -> pb::CreateTournamentRequest {
    pb::CreateTournamentRequest {
        agents: (0..agents).map(|index| pb::Agent { name: index.to_string(), bot: "random".into() }).collect(),
        format: pb::TournamentFormat::RoundRobin.into(),
        ..Default::default()
    }
}

async fn create(node: &Arc<Node>, request: pb::CreateTournamentRequest) -> Result<pb::Tournament, Error> {
    let created: pb::CreateTournamentResponse = call(node, "CreateTournament", request).await?;
    Ok(created.tournament.unwrap())
}

async fn get(node: &Arc<Node>, id: &str) -> Result<pb::Tournament, Error> {
    let request = pb::GetTournamentRequest { tournament_id: id.into(), ..Default::default() };
    Ok(call::<pb::GetTournamentResponse>(node, "GetTournament", request).await?.tournament.unwrap())
}

async fn list(node: &Arc<Node>) -> Vec<pb::Tournament> {
    let page = call::<pb::ListTournamentsResponse>(node, "ListTournaments", pb::ListTournamentsRequest::default());
    page.await.unwrap().tournaments
}

async fn until_it_ends(node: &Arc<Node>, id: &str) {
    let tournament = node.director.get(decode::tournament_id(id).unwrap()).await.unwrap();
    rounds_until(|| !tournament.is_running()).await;
}

/// Returns its id.
async fn play(node: &Arc<Node>, request: pb::CreateTournamentRequest) -> String {
    let id = create(node, request).await.unwrap().id;
    until_it_ends(node, &id).await;
    id
}

#[tokio::test]
async fn lists_read_each_ended_tournament_once_and_none_of_its_games() {
    let store = FaultyStore::new();
    let first = start(Limits::DEFAULT, Some(&store));
    for _ in 0..3 {
        play(&first, round_robin(3)).await;
    }
    let expected = list(&first).await;
    assert_eq!(store.tournament_loads.calls(), 0);

    let restarted = start(Limits::DEFAULT, Some(&store));
    for _ in 0..10 {
        assert_eq!(list(&restarted).await, expected);
    }
    assert_eq!((store.tournament_loads.calls(), store.game_loads.calls()), (3, 0));
}

#[tokio::test]
async fn callers_share_one_reading_from_the_store_even_if_the_first_gives_up() {
    let store = FaultyStore::new();
    let first = start(Limits::DEFAULT, Some(&store));
    let id = play(&first, round_robin(4)).await;
    let expected = get(&first, &id).await.unwrap();

    let restarted = start(Limits::DEFAULT, Some(&store));
    let replayed = EVENTS_APPLIED.get();
    assert!(get(&restarted, &id).now_or_never().is_none());
    rounds_until(|| store.tournament_loads.calls() == 1).await;
    let answers = try_join_all((0..50).map(|_| get(&restarted, &id))).await.unwrap();
    assert!(answers.iter().all(|answer| *answer == expected));
    assert_eq!((store.tournament_loads.calls(), store.game_loads.calls(), EVENTS_APPLIED.get()), (1, 1, replayed));
}

#[tokio::test]
async fn watchers_share_one_fit_and_one_encoding() {
    let node = start(Limits::DEFAULT, None);
    let id = play(&node, round_robin(6)).await;
    rounds_until(|| node.executor.heavy.pending_jobs() == 0).await;
    let jobs = node.executor.heavy.jobs_started();
    let watch = async |_| {
        let mut snapshots =
            node.router.watch_tournament(&Caller::anyone(), &id, CrossTableDetail::All, Format::Grpc).await.unwrap();
        snapshots.next().await.unwrap().unwrap().reply
    };
    let replies = join_all((0..200).map(watch)).await;
    assert_eq!(node.executor.heavy.jobs_started(), jobs + 1);
    assert!(replies.iter().all(|reply| reply.as_ptr() == replies[0].as_ptr()));
    let watched = unframe::<pb::WatchTournamentResponse>(&replies[0]).tournament.unwrap();
    assert_eq!((watched.games_played, watched.rounds[0].groups[0].meetings.len()), (30, 15));
}

#[tokio::test(start_paused = true)]
async fn watchers_of_a_running_tournament_share_its_snapshots_however_they_are_spread() {
    const WATCHERS: u32 = 100;
    let node = start(Limits::DEFAULT, None);
    node.arena.roster.add("random", Arc::new(BuiltIn::paced(Strategy::Random, Duration::from_millis(1))));
    let id = create(&node, pb::CreateTournamentRequest { concurrency: 1, ..round_robin(12) }).await.unwrap().id;
    let watch = async |rank| {
        tokio::time::sleep(Duration::from_millis(250) * rank / WATCHERS).await;
        let snapshots =
            node.router.watch_tournament(&Caller::anyone(), &id, CrossTableDetail::All, Format::Grpc).await.unwrap();
        snapshots.map(Result::unwrap).collect::<Vec<_>>().await
    };
    let seen = join_all((0..WATCHERS).map(watch)).await;
    assert!(seen.iter().all(|snapshots| snapshots.len() > 3 && snapshots.last().unwrap().games_played == 132));
    // A watcher's first is of the very moment at which it asks.
    let later: Vec<_> =
        seen.iter().flat_map(|snapshots| &snapshots[1..]).map(|snapshot| snapshot.reply.as_ptr()).collect();
    let made = later.iter().collect::<HashSet<_>>().len();
    assert!(made < later.len() / 8, "{made} were made for {}", later.len());
}

#[tokio::test]
async fn a_wide_tournament_starts_and_aborts_a_few_games_in_each_round() {
    const GAMES: usize = 600;
    let node = start(Limits::DEFAULT, None);
    let hello = pb::Hello { name: "away".into(), secret: "its own".into(), takes_opening: true, ..Default::default() };
    let first = pb::PlayRequest { message: Some(pb::play_request::Message::Hello(hello)) };
    let requests = futures_util::stream::iter([Ok(first.encode_to_vec().into())]);
    drop(node.router.play(&Caller::anyone(), requests.boxed()).await.unwrap());
    let mut request = pb::CreateTournamentRequest {
        rules: "gomoku".into(),
        random_opening_plies: 6,
        games_per_pair: GAMES as u32,
        concurrency: 4096,
        ..round_robin(2)
    };
    request.agents[0].bot = "away".into();
    let tournament = node
        .director
        .create(
            Arc::new(crate::tournament::Plan::from_request(request, &node.games.catalogue.get()).unwrap()),
            4096,
            None,
            None,
        )
        .await
        .unwrap();

    let mut unfinished = node.arena.games.unfinished();
    let mut step_to = |wanted| {
        let before = std::mem::replace(&mut unfinished, node.arena.games.unfinished());
        assert!(unfinished.abs_diff(before) <= 48, "from {before} to {unfinished}");
        unfinished == wanted
    };
    rounds_until(|| step_to(GAMES)).await;
    tournament.stop.cancel();
    rounds_until(|| step_to(0)).await;
}

#[tokio::test]
async fn a_tournament_whose_save_seemed_to_fail_is_played_once_it_is_found() {
    let store = FaultyStore::new();
    let node = start(Limits::DEFAULT, Some(&store));
    let retried = pb::CreateTournamentRequest { request_id: "again".into(), ..round_robin(2) };
    store.is_out.store(true, SeqCst);
    for request in [round_robin(2), retried.clone()] {
        assert!(matches!(create(&node, request).await, Err(Error::StoreUnavailable(_))));
    }
    store.is_out.store(false, SeqCst);

    let id = play(&node, retried).await;
    let listed = list(&node).await;
    assert_eq!((listed.len(), &listed[0].id), (2, &id));
    until_it_ends(&node, &listed[1].id).await;
    assert!(
        list(&node).await.iter().all(|ended| (ended.state(), ended.games_played) == (pb::TournamentState::Finished, 2))
    );
}
