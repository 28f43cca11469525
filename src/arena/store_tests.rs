//! The arena over a real store that can be made to fail, on the runtime's virtual clock.

use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, advance, sleep};

use super::*;
use crate::error::{Error, Limit};
use crate::game::{EndReason, Filter, IdempotencyKey, TimeControl};
use crate::rules::Side;
use crate::store::Store;
use crate::store::faulty_test_store::FaultyStore;

fn start() -> (Arc<Arena>, Arc<FaultyStore>) {
    let (store, handle) = FaultyStore::claimed();
    (Arena::start(Limits { max_lag: Duration::from_millis(20), ..Limits::DEFAULT }, Some(handle)), store)
}

fn one_second() -> GameRequest {
    GameRequest { time_control: TimeControl::per_move(Duration::from_secs(1)), ..GameRequest::default() }
}

async fn create(arena: &Arc<Arena>) -> Result<GameHandle, Error> {
    let game = arena.open_now(one_second())?;
    game.until_created().await.map(|()| game)
}

async fn play_b2(arena: &Arena, game: &GameHandle) -> Result<u32, Error> {
    game.submit(Side::X, "b2", Some(0), arena.clock.stamp()).await.map(|played| played.ply)
}

#[tokio::test(start_paused = true)]
async fn an_outage_shows_nothing_uncommitted_stops_every_clock_and_doubles_no_move() {
    let (arena, store) = start();
    let [moved, idle] = [create(&arena).await.unwrap(), create(&arena).await.unwrap()];
    let created = moved.record();
    let mut opponent = moved.watch(2, Some(Side::O)).unwrap();
    let mut feed = FeedReader::new(&arena.feed, Filter::default());
    sleep(Duration::from_millis(400)).await;

    store.is_out.store(true, Ordering::SeqCst);
    for _ in 0..2 {
        assert!(matches!(play_b2(&arena, &moved).await, Err(Error::StoreUnavailable(_))));
        assert!(matches!(create(&arena).await, Err(Error::StoreUnavailable(_))));
        sleep(Duration::from_secs(3)).await;
        assert!(opponent.next().now_or_never().is_none() && feed.try_next().is_none());
        assert_eq!(moved.record(), created);
    }

    store.is_out.store(false, Ordering::SeqCst);
    while !matches!(opponent.next().await, Some(WatchUpdate::Turn(_))) {}
    let recovered = Instant::now();
    assert_eq!(play_b2(&arena, &moved).await, Ok(0));
    for (game, had_left) in [(&idle, 600), (&moved, 1000)] {
        let record = game.finished().await.unwrap();
        assert_eq!(record.outcome().unwrap().reason, EndReason::Timeout);
        assert!((had_left..had_left + 5).contains(&recovered.elapsed().as_millis()), "{:?}", recovered.elapsed());
        assert_eq!(store.load(game.setup().id), Ok(Some(record)));
    }
    assert_eq!(moved.record().state().ply(), 1);
    assert!(arena.games.all().is_empty());
}

#[tokio::test(start_paused = true)]
async fn no_clock_runs_while_a_move_waits_for_its_commit() {
    let (arena, _store) = start();
    let created = create(&arena).await.unwrap();
    let live_game = &created.live_game;
    let mut answer = Box::pin(play_b2(&arena, &created));
    assert!((&mut answer).now_or_never().is_none());
    assert_eq!(live_game.lock().game.state().ply(), 1);
    assert_eq!(live_game.lock().game.deadline(), None);
    assert_eq!(live_game.lock().events().len(), 2);
    assert_eq!(answer.await, Ok(0));
    sleep(Duration::from_millis(1)).await;
    assert!(live_game.read(|live| live.game.deadline().is_some()));
}

#[tokio::test(start_paused = true)]
async fn only_a_turns_first_illegal_move_stops_the_clock_while_it_is_stored() {
    let (arena, store) = start();
    let game = arena.open_now(GameRequest { illegal_moves_allowed: 9, ..one_second() }).unwrap();
    game.until_created().await.unwrap();
    sleep(Duration::from_millis(1)).await;
    let _slow_disk = store.appends.shut();
    for (text, is_running) in [("z1", false), ("z2", true), ("z3", true)] {
        drop(game.submit(Side::X, text, None, arena.clock.stamp()));
        assert_eq!(game.live_game.read(|live| live.game.deadline().is_some()), is_running, "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_store_that_falls_behind_refuses_new_games_and_one_that_hangs_is_out() {
    let (arena, store) = start();
    let pass = async |millis| {
        for _ in 0..millis {
            advance(Duration::from_millis(1)).await;
        }
    };

    let disk = store.appends.shut();
    arena.open_now(one_second()).unwrap();
    // A slow commit alone is no overload.
    pass(300).await;
    for _ in 0..commit_queue::MAX_GROUP {
        arena.open_now(one_second()).unwrap();
    }
    pass(200).await;
    assert!(matches!(arena.open_now(one_second()), Err(Error::LimitReached { limit: Limit::Lag, .. })));

    pass(5000).await;
    assert!(matches!(arena.open_now(one_second()), Err(Error::StoreUnavailable(_))));
    drop(disk);
    arena.commits.watch_outage().wait_for(Option::is_none).await.unwrap();
    sleep(Duration::from_millis(20)).await;
    create(&arena).await.unwrap();
}

#[tokio::test]
async fn a_copy_of_a_request_gets_the_game_that_came_and_went_while_the_store_was_answering_it() {
    let (store, handle) = FaultyStore::claimed();
    let arena = Arena::start(Limits::DEFAULT, Some(handle.clone()));
    let finder = GameFinder::new(arena.clone(), Some(handle));
    let request =
        GameRequest { idempotency_key: Some(IdempotencyKey { request_id: [1; 16], request: [2; 16] }), ..one_second() };
    // The store answers it first, but it hears so only at the end.
    let mut copy = Box::pin(finder.open_once(request.clone()));
    let look_ups = store.look_ups.shut();
    assert!((&mut copy).now_or_never().is_none());
    drop(look_ups);

    let id = finder.open_once(request).await.unwrap().setup.id;
    arena.game(id).unwrap().resign(Side::X).await.unwrap();
    assert!(arena.game(id).is_none());
    assert_eq!(copy.await.unwrap().setup.id, id);
}
