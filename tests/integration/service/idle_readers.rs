//! Watchers that never read delay no game and cost bounded memory.

use referee::proto::watch_game_response::Update;
use referee::proto::{EndReason, WatchGameRequest, WatchGamesRequest};
use rustix::process::Signal;

use crate::support::*;

/// A game whose events come to half a mebibyte, since each move's event has the board.
const BIG_GAME: &str = "tictactoe:size=26";

/// Queues of unsent events would take 100 MiB for each big game.
const READERS: usize = 200;

/// Fills the board row by row, until X has the first column.
async fn play_out(game: &TestGame) {
    let points = (1..=26).flat_map(|row| ('a'..='z').map(move |column| format!("{column}{row}")));
    let moves: Vec<_> = points.take(25 * 26 + 1).collect();
    let last = game.play(&moves.iter().map(String::as_str).collect::<Vec<_>>()).await;
    assert_eq!(last.outcome.unwrap().reason(), EndReason::Rules);
}

#[tokio::test]
async fn idle_watchers_of_one_game_take_bounded_memory_and_miss_nothing() {
    let server = Server::start(&[]);
    let game = TestGame::create(&server, with_rules(BIG_GAME)).await;
    let mut client = small_window_client(&server).await;
    let before = peak_memory_kib(&server);
    let mut idle = Vec::new();
    for seat_token in ["", &game.x].into_iter().cycle().take(READERS) {
        let request =
            WatchGameRequest { game_id: game.id.clone(), seat_token: seat_token.into(), after_sequence: 0, view_as: 0 };
        idle.push(client.watch_game(request).await.unwrap().into_inner());
    }
    play_out(&game).await;
    assert_bounded_growth(&server, before);

    let mut events = Vec::new();
    while let Some(response) = idle[0].message().await.unwrap() {
        if let Some(Update::Event(event)) = response.update {
            events.push(event);
        }
    }
    assert!(events == game.events().await);
}

#[tokio::test]
async fn idle_watchers_of_all_games_take_bounded_memory_and_do_not_delay_a_shutdown() {
    let mut server = Server::start(&["--max-feed-backlog", "1024"]);
    let mut client = small_window_client(&server).await;
    let before = peak_memory_kib(&server);
    let mut idle = Vec::new();
    for _ in 0..READERS {
        idle.push(Feed::of(client.watch_games(WatchGamesRequest::default()).await.unwrap().into_inner()).await);
    }
    for _ in 0..3 {
        play_out(&TestGame::create(&server, with_rules(BIG_GAME)).await).await;
    }
    assert_bounded_growth(&server, before);

    let read = idle[0].until_behind().await;
    assert!(!read.is_empty());
    assert!(read.iter().zip(1..).all(|(event, sequence)| event.sequence == sequence));
    signal(server.process_id(), Signal::TERM);
    assert!(server.exit_status().success());
}
