//! SIGTERM, with a store.

use referee::proto::{EndReason, GameFilter, GameState, Hello, Side, WatchGameRequest};
use rustix::process::Signal;

use super::{OPENER, gomocup_engine};
use crate::support::*;

/// Outlasts any test, so an exit shows that nothing was waited for.
const LONG_GRACE: [&str; 2] = ["--shutdown-grace", "1h"];

#[tokio::test]
async fn resumable_games_stay_and_their_streams_end_as_unavailable() {
    let site = Site::new();
    let server = site.serve(&[gomocup_engine(&site, "7,7"), LONG_GRACE].concat());
    let mut alice = PlayStream::open(&server, hello("alice")).await;
    let mut games = [
        TestGame::create(&server, unhurried()).await,
        TestGame::create(&server, with_join_timeout(AMPLE)).await,
        challenge(&server, "alice").await,
        challenge(&server, "random").await,
        seat(&server, ["engine", ""], with_rules("gomoku")).await,
    ];
    alice.turn().await;
    for game in &games[3..] {
        game.join(&game.o).await.turn().await;
    }
    let (engine, mut streams) = (process_id_in(&site.path("pid")), Vec::new());
    for game in &games {
        let before = game.get().await;
        let request =
            WatchGameRequest { game_id: game.id.clone(), after_sequence: before.last_sequence, ..Default::default() };
        streams.push((before, game.client.clone().watch_game(request).await.unwrap().into_inner()));
    }
    let mut feed = Feed::open(&games[0].client, GameFilter::default()).await.unwrap();

    terminate(server).await;
    assert!(!is_running(engine));
    refused(alice.next().await, "SHUTTING_DOWN");
    refused(feed.next().await, "SHUTTING_DOWN");

    let server = site.serve(&gomocup_engine(&site, "0,0"));
    for (game, (before, mut stream)) in games.iter_mut().zip(streams) {
        let end = loop {
            match stream.message().await {
                Ok(Some(response)) => assert_eq!(outline(&response.update.unwrap()), "heartbeat"),
                end => break end,
            }
        };
        refused(end, "SHUTTING_DOWN");
        game.follow_to(&server).await;
        let after = game.get().await;
        assert_eq!((after.state(), after.moves), (before.state(), before.moves));
        assert_eq!(game.stop().await.detail, "organizer");
    }
}

/// Or it would be told that its games are gone, and come to the next server without them.
#[tokio::test]
async fn a_bot_that_reconnects_while_processes_are_cleared_away_is_refused() {
    let site = Site::new();
    let server = site.serve(&gomocup_engine(&site, "7,7"));
    let stateful = Hello { keeps_state: true, ..hello("alice") };
    let mut alice = PlayStream::open(&server, stateful.clone()).await;
    let game = seat(&server, ["alice", "engine"], with_rules("gomoku")).await;
    alice.start_up().await;

    signal(server.process_id(), Signal::TERM);
    site.lines_until("heard", "END").await;
    let resume = vec![seat_id(&game.id, Side::X)];
    let status = PlayStream::try_open(&game.client, Hello { resume, ..stateful }).await.unwrap_err();
    // The server may be gone by now.
    wait_out(&status).await;
    await_exit(server).await;
}

#[tokio::test]
async fn a_game_that_cannot_be_resumed_may_finish_within_the_grace() {
    let site = Site::new();
    let server = site.serve(&[OPENER, LONG_GRACE].concat());
    let game = challenge(&server, "opener").await;
    game.join(&game.o).await.turn().await;
    signal(server.process_id(), Signal::TERM);
    poll_until("the shutdown to begin", async || server.log().contains("one game gets").then_some(())).await;
    refused(TestGame::try_create(&game.client, unhurried()).await, "SHUTTING_DOWN");
    let outcome = game.resign(&game.o).await.unwrap();
    await_exit(server).await;

    assert_eq!(site.serve(&OPENER).game(&game.id).await.outcome, Some(outcome));
}

#[tokio::test]
async fn one_that_outlasts_the_grace_is_aborted_and_that_is_stored() {
    let site = Site::new();
    let server = site.serve(&[OPENER, ["--shutdown-grace", "50ms"]].concat());
    let game = challenge(&server, "opener").await;
    game.join(&game.o).await.turn().await;
    let (opener, watcher) = (process_id_in(&site.path("pid")), game.spectate().await);
    terminate(server).await;
    assert!(!is_running(opener));

    let events = watcher.events().await;
    let outcome = ending(&events).outcome.as_ref().unwrap();
    assert_eq!(verdict(outcome), (Side::Unspecified, EndReason::Aborted, "shutdown"));
    assert_eq!(site.serve(&OPENER).events(&game.id).await, events);
}

#[tokio::test]
async fn the_database_file_alone_is_then_complete() {
    let (site, elsewhere) = (Site::new(), Site::new());
    let server = site.serve(&[]);
    let finished = TestGame::create(&server, unhurried()).await;
    finished.play(&X_WINS).await;
    // What a crash left in the write-ahead log must reach the file too.
    let server = site.crash(server, &[]);
    let mut running = TestGame::create(&server, unhurried()).await;
    running.play(&X_WINS[..2]).await;
    terminate(server).await;

    for name in [STORE, SECRET] {
        std::fs::copy(site.path(name), elsewhere.path(name)).unwrap();
    }
    let server = elsewhere.serve(&[]);
    running.follow_to(&server).await;
    running.play(&X_WINS[2..]).await;
    for id in [&finished.id, &running.id] {
        let game = server.game(id).await;
        assert_eq!((game.state(), notations(&game)), (GameState::Finished, X_WINS.into()));
    }
}
