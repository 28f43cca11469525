//! What `referee connect` sends beside its moves: usage and stderr.

use std::time::Duration;

use referee::proto::play_request::Message;
use referee::proto::{BotFailure, BotStderr, EndReason, Side, TimeControl};

use crate::support::*;

async fn stderr_of_x(game: &TestGame) -> String {
    game.get().await.player1.unwrap().stderr_tail
}

#[tokio::test]
async fn a_team_with_many_slow_games_forfeits_none_for_its_reports() {
    let server = keyed_server(&["--max-team-calls", "1"]);
    let script = format!("{} | while read move; do sleep 1; echo $move; done", referee_bot("random"));
    let carol = ConnectProcess::start(&server.url, "carol", &["--api-key", TEAM_KEY, "--concurrency", "16"], &script);
    carol.process.wait_for_stderr("connected as").await;

    let organizer = client_with_key(&server, ORGANIZER_KEY).await;
    let clock =
        TimeControl { initial: Some(Duration::from_secs(30).into()), increment: millis(500), ..Default::default() };
    let mut games = Vec::new();
    for _ in 0..16 {
        games.push(TestGame::try_create(&organizer, between(["carol", "random"], timed(clock))).await.unwrap());
    }
    for game in games {
        let outcome = game.outcome().await;
        assert_eq!(outcome.reason(), EndReason::Rules, "{}", outcome.message);
    }
    assert!(!carol.process.stderr().contains("not connected"), "{}", carol.process.stderr());
}

#[tokio::test]
async fn a_loss_on_time_has_the_programs_stderr() {
    let server = Server::start(&[]);
    let _alice = ConnectProcess::start(&server.url, "alice", &[], "read colour; echo my excuse >&2; read end");
    await_streams(&server, "alice", 1).await;
    let game = create_game_between(&server, ["alice", "random"], timed(per_move(Duration::from_secs(3)))).await;
    assert_eq!(game.outcome().await.reason(), EndReason::Timeout);
    assert_eq!(stderr_of_x(&game).await, "my excuse\n");
}

#[tokio::test]
async fn a_no_show_has_the_programs_stderr() {
    let server = Server::start(&["--bot-join-timeout", "3s"]);
    let _alice =
        ConnectProcess::start(&server.url, "alice", &["--protocol", "gomocup"], "echo my excuse >&2; sleep 600");
    await_streams(&server, "alice", 1).await;
    let game = create_game_between(&server, ["alice", "random"], with_rules("gomoku")).await;
    assert_eq!(game.outcome().await.reason(), EndReason::NoShow);
    assert_eq!(stderr_of_x(&game).await, "my excuse\n");
}

#[tokio::test]
async fn a_loss_on_the_board_has_the_programs_stderr() {
    let server = Server::start(&[]);
    let script = "for m in a1 a2 b3; do read line; echo trying $m >&2; echo $m; done; read end";
    let _alice = ConnectProcess::start(&server.url, "alice", &[], script);
    await_streams(&server, "alice", 1).await;
    let game = create_game_against(&server, "alice").await;
    let mut opponent = game.join(&game.o).await;
    for text in ["c1", "c2", "c3"] {
        opponent.turn().await;
        game.submit(&game.o, text, None).await.unwrap();
    }
    assert_eq!(outcome_summary(&game.outcome().await), (Side::O, EndReason::Rules, "line"));
    // The report on its last move races with the opponent's reply.
    let stderr = stderr_of_x(&game).await;
    assert!(stderr.starts_with("trying a1\ntrying a2\n"), "{stderr:?}");
}

#[tokio::test]
async fn reported_stderr_is_bounded_and_is_replaced_by_later_stderr() {
    let server = Server::start(&[]);
    let mut stream = PlayStream::open(&server, hello("alice")).await;
    let long = "x".repeat(10_000) + "end";
    for (tails, final_stderr, expected) in [
        (["one", "one two"], "", "one two"),
        (["one", "one two"], "one two three", "one two three"),
        (["one", long.as_str()], "", &long[long.len() - 4096..]),
    ] {
        let game = create_game_between(&server, ["alice", ""], basic_request()).await;
        stream.turn().await;
        let seat = Some(seat_id(&game.id, Side::X));
        for tail in tails {
            stream.send(Message::Stderr(BotStderr { seat: seat.clone(), tail: tail.into(), ..Default::default() }));
        }
        stream.send(Message::Failure(BotFailure {
            seat: seat.clone(),
            stderr: final_stderr.into(),
            ..Default::default()
        }));
        stream.game_over().await;
        assert_eq!(stderr_of_x(&game).await, expected);

        stream.send(Message::Stderr(BotStderr { seat, tail: "too late".into(), ..Default::default() }));
        stream.assert_no_update().await;
    }
}
