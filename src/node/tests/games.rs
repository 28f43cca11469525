//! Lists, the feed, and games between built-in bots.

use std::time::Duration;

use futures_util::{FutureExt, StreamExt};

use super::*;
use crate::arena::{GameHandle, GameRequest, Player};
use crate::auth::StderrAccess;
use crate::error::Limit;
use crate::game::{EVENTS_APPLIED, Filter, TimeControl};
use crate::rules::Side;
use crate::rules::Viewer;
use crate::wire::pb::watch_games_response::Update;
use crate::wire::{encode, pb};

fn unhurried() -> GameRequest {
    GameRequest { time_control: TimeControl::UNLIMITED, ..GameRequest::default() }
}

/// On a board where no line is completed for hundreds of moves.
fn long_game() -> GameRequest {
    GameRequest { rules: "tictactoe:size=26".parse().unwrap(), ..unhurried() }
}

async fn play_on(node: &Node, game: &GameHandle, plies: usize) {
    let mut position = game.record().state().position;
    for _ in 0..plies {
        let chosen = position.moves()[0];
        let text = position.notation(chosen);
        game.submit(position.to_move(), &text, None, node.arena.clock.stamp()).await.unwrap();
        position.play(chosen).unwrap();
    }
}

async fn list(node: &Arc<Node>, state: pb::GameState, label: Option<&str>) -> Result<Vec<pb::Game>, Error> {
    let labels = label.map(|key| (key.into(), String::new())).into_iter().collect();
    let filter = Some(pb::GameFilter { labels, ..Default::default() });
    let request = pb::ListGamesRequest { state: state.into(), filter, ..Default::default() };
    call::<pb::ListGamesResponse>(node, "ListGames", request).await.map(|page| page.games)
}

#[tokio::test]
async fn lists_that_are_given_up_do_not_start_and_stuck_ones_hold_up_no_game() {
    let store = FaultyStore::new();
    let node = start(Limits { max_jobs: 50, ..Limits::DEFAULT }, Some(&store));
    let stuck = store.searches.shut();
    let ask = || {
        tokio::spawn({
            let node = node.clone();
            async move { list(&node, pb::GameState::Finished, None).await }
        })
    };
    let lists: Vec<_> = (0..50).map(|_| ask()).collect();
    rounds_until(|| node.executor.heavy.pending_jobs() == 50 && store.searches.calls() == 2).await;
    assert!(matches!(ask().await.unwrap(), Err(Error::LimitReached { limit: Limit::Jobs, .. })));
    for list in &lists {
        list.abort();
    }

    let request = pb::CreateGameRequest { request_id: "mine".into(), ..Default::default() };
    let created: pb::CreateGameResponse = call(&node, "CreateGame", request).await.unwrap();
    let game_id = created.game.unwrap().id;
    let seat_token = created.player1_token;
    let resignation = pb::ResignRequest { game_id: game_id.clone(), seat_token };
    call::<pb::ResignResponse>(&node, "Resign", resignation).await.unwrap();
    let from_the_store = pb::GetGameRequest { game_id, ..Default::default() };
    call::<pb::GetGameResponse>(&node, "GetGame", from_the_store).await.unwrap();

    drop(stuck);
    rounds_until(|| node.executor.heavy.pending_jobs() == 0).await;
    assert_eq!((store.searches.calls(), store.game_loads.calls()), (2, 0));
}

#[tokio::test]
async fn a_list_of_finished_games_passes_no_live_one_and_a_long_search_takes_turns() {
    let node = start(Limits::DEFAULT, None);
    let finished = node.arena.open_now(unhurried()).unwrap();
    finished.resign(Side::X).await.unwrap();
    for _ in 0..20_000 {
        node.arena.open_now(unhurried()).unwrap();
    }

    let at_once = list(&node, pb::GameState::Finished, None).now_or_never();
    assert_eq!(at_once, Some(Ok(vec![encode::listed_game(&finished.record())])));
    assert_eq!(list(&node, pb::GameState::Running, Some("rare")).now_or_never(), None);
    assert_eq!(list(&node, pb::GameState::Running, Some("rare")).await, Ok(Vec::new()));
}

#[tokio::test]
async fn a_list_replays_no_long_game_on_the_clocks_thread() {
    let node = start(Limits::DEFAULT, None);
    for _ in 0..20 {
        play_on(&node, &node.arena.open_now(long_game()).unwrap(), 300).await;
    }
    let before = EVENTS_APPLIED.get();
    assert_eq!(list(&node, pb::GameState::Running, None).await.unwrap().len(), 20);
    assert_eq!(EVENTS_APPLIED.get(), before);
}

#[tokio::test]
async fn an_event_of_the_feed_costs_one_step_however_long_its_game_and_many_its_readers() {
    let node = start(Limits::DEFAULT, None);
    let game = node.arena.open_now(long_game()).unwrap();
    play_on(&node, &game, 100).await;
    let readers =
        [(); 5].map(|()| node.game_lists.watch_games(&Caller::anyone(), Filter::default(), Format::Grpc).unwrap());
    let before = EVENTS_APPLIED.get();
    play_on(&node, &game, 200).await;
    let mut read = Vec::new();
    for reader in readers {
        read.push(reader.skip(1).take(400).map(|reply| reply.unwrap().update.unwrap()).collect::<Vec<_>>().await);
    }
    // Once for the game itself, and once for the feed.
    assert!(EVENTS_APPLIED.get() - before <= 2 * game.events());

    let mut watch = game.watch(202, None).unwrap();
    for index in 0..400 {
        let Some(crate::arena::WatchUpdate::Event(event)) = watch.next().await else { panic!("no event") };
        let expected = Update::Event(encode::event(&event, watch.state(), Viewer::Public, &StderrAccess::All));
        assert!(read.iter().all(|updates| updates[index] == expected));
    }
}

#[tokio::test]
async fn a_flood_of_instant_games_is_played_a_few_at_a_time_and_is_an_overload_while_it_lasts() {
    let node = start(Limits { max_lag: Duration::from_secs(3600), ..Limits::DEFAULT }, None);
    let random = Player { bot: Some("random".into()), ..Player::default() };
    let instant = GameRequest { players: vec![random.clone(), random], ..unhurried() };
    let games: Vec<_> = (0..2000).map(|_| node.arena.open_now(instant.clone()).unwrap()).collect();
    let mut has_refused = false;
    rounds_until(|| {
        let records = games.iter().map(GameHandle::record);
        let in_play = records.filter(|record| record.events.len() > 2 && record.outcome().is_none());
        assert!(in_play.count() <= 128);
        let check = node.arena.instant_games.check(Duration::ZERO);
        has_refused |= matches!(check, Err(Error::LimitReached { limit: Limit::Lag, .. }));
        node.arena.games.unfinished() == 0
    })
    .await;
    assert!(has_refused);
    assert_eq!(node.arena.instant_games.check(Duration::ZERO), Ok(()));
}
