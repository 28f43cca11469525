//! Refusals that change nothing, and the order of SubmitMove's checks.

use referee::proto::{CreateGameRequest, Duration, TimeControl};

use crate::support::*;

#[tokio::test]
async fn an_invalid_field_is_named_and_makes_no_game() {
    let server = Server::start(&["--max-games", "1"]);
    let none = TimeControl::default();
    let zero = millis(0);
    let negative = Some(Duration { seconds: -1, nanos: 0 });
    let ill_formed = Some(Duration { seconds: 1, nanos: 1_000_000_000 });
    for (field, request) in [
        ("time_control.move_timeout", timed(TimeControl { move_timeout: zero, ..none })),
        ("time_control.move_timeout", timed(TimeControl { move_timeout: negative, ..none })),
        ("time_control.move_timeout", timed(TimeControl { move_timeout: ill_formed, ..none })),
        ("time_control.initial", timed(TimeControl { initial: zero, ..none })),
        ("time_control.increment", timed(TimeControl { initial: millis(1), increment: negative, ..none })),
        ("time_control.increment", timed(TimeControl { increment: millis(1), ..none })),
        ("time_control.margin", timed(TimeControl { margin: negative, ..none })),
        ("time_control.unlimited", timed(TimeControl { unlimited: true, ..per_move(LONG_LIMIT) })),
        ("time_control.unlimited", timed(TimeControl { margin: millis(1), ..unlimited() })),
        ("join_timeout", CreateGameRequest { join_timeout: zero, ..basic_request() }),
        ("join_timeout", CreateGameRequest { join_timeout: negative, ..basic_request() }),
        ("opening", with_opening(&["oops"])),
        ("opening", with_opening(&["b2", "b2"])),
        ("opening", with_opening(&X_WINS)),
    ] {
        let refusal = refused(server.client().await.create_game(request).await, "INVALID_FIELD");
        assert_eq!(refusal.metadata["field"], field);
        refusal.assert_says(field);
    }
    // No refused request has used up the one game that `--max-games` allows.
    TestGame::create(&server, basic_request()).await;
}

#[tokio::test]
async fn unknown_rules_and_bots_are_refused_with_what_would_be_right() {
    let server = Server::start(&[]);
    for (request, reason, advice) in [
        (with_rules("shogi"), "UNKNOWN_RULES", "tictactoe, mnk, gomoku"),
        (with_rules("tictactoe:size=27"), "UNKNOWN_RULES", "from 1 to 26"),
        (with_rules("mnk"), "UNKNOWN_RULES", "width is missing"),
        (CreateGameRequest { player1: bot("nobody"), ..basic_request() }, "UNKNOWN_BOT", "minimax, random"),
        (CreateGameRequest { player2: bot("sh -c true"), ..basic_request() }, "UNKNOWN_BOT", "minimax, random"),
    ] {
        refused(server.client().await.create_game(request).await, reason).assert_says(advice);
    }
}

#[tokio::test]
async fn a_request_id_cannot_be_reused_for_another_request() {
    let server = Server::start(&[]);
    let game = TestGame::create(&server, with_request_id("once")).await;
    let other = CreateGameRequest { seed: Some(0), ..with_request_id("once") };
    game.assert_refused_without_effect(TestGame::try_create(&game.client, other), "REQUEST_ID_REUSED").await;
}

#[tokio::test]
async fn no_call_finds_a_game_by_an_unknown_id_or_one_that_is_no_uuid() {
    let server = Server::start(&[]);
    let real = TestGame::create(&server, basic_request()).await;
    for id in [uuid::Uuid::new_v4().to_string(), "no uuid".into(), String::new(), "é".repeat(100_000)] {
        let game = TestGame { id, ..real.clone() };
        refused(game.try_get().await, "GAME_NOT_FOUND");
        refused(game.submit(&game.x, "b2", None).await, "GAME_NOT_FOUND");
        refused(game.watch("", 0).await, "GAME_NOT_FOUND");
        refused(game.resign(&game.x).await, "GAME_NOT_FOUND");
        refused(game.abort(&game.organizer, "").await, "GAME_NOT_FOUND");
    }
    assert_eq!(real.get().await, real.created);
}

#[tokio::test]
async fn a_sequence_past_the_last_event_is_refused_and_joins_nobody() {
    let server = Server::start(&[]);
    let game = TestGame::create(&server, with_join_timeout(LONG_LIMIT)).await;
    let _x = game.join(&game.x).await;
    for after in [2, u64::MAX] {
        game.assert_refused_without_effect(game.watch(&game.o, after), "SEQUENCE_OUT_OF_RANGE")
            .await
            .assert_says("last event is 1");
    }
}

#[tokio::test]
async fn a_finished_game_refuses_every_change_and_gives_its_result() {
    let server = Server::start(&[]);
    let game = TestGame::create(&server, basic_request()).await;
    let result = game.play(&X_WINS).await.outcome.unwrap().message;
    game.assert_refused_without_effect(game.submit(&game.o, "c1", None), "GAME_OVER").await.assert_says(&result);
    game.assert_refused_without_effect(game.resign(&game.o), "GAME_OVER").await.assert_says(&result);
    game.assert_refused_without_effect(game.abort(&game.organizer, ""), "GAME_OVER").await.assert_says(&result);
}

/// Each call would fail every later check too.
#[tokio::test]
async fn submit_move_checks_the_game_token_retry_state_ply_turn_and_move_in_that_order() {
    let server = Server::start(&[]);
    let game = TestGame::create(&server, with_join_timeout(LONG_LIMIT)).await;
    let missing = TestGame { id: uuid::Uuid::new_v4().to_string(), ..game.clone() };
    refused(missing.submit("wrong", "oops", Some(7)).await, "GAME_NOT_FOUND");
    game.assert_refused_without_effect(game.submit("wrong", "oops", Some(7)), "BAD_SEAT_TOKEN").await;
    game.assert_refused_without_effect(game.submit(&game.o, "oops", Some(7)), "GAME_NOT_STARTED").await;

    let _seats = (game.join(&game.x).await, game.join(&game.o).await);
    game.play(&["b2"]).await;
    game.assert_refused_without_effect(game.submit(&game.x, "oops", Some(7)), "PLY_MISMATCH")
        .await
        .assert_says("at ply 1");
    game.assert_refused_without_effect(game.submit(&game.x, "oops", Some(1)), "NOT_YOUR_TURN")
        .await
        .assert_says("O's turn");
    refused(game.submit(&game.o, "oops", Some(1)).await, "MALFORMED_MOVE");

    game.assert_refused_without_effect(game.submit("wrong", "b2", Some(0)), "BAD_SEAT_TOKEN").await;
    assert_eq!(game.submit(&game.x, "b2", Some(0)).await.unwrap().outcome, None);
    game.assert_refused_without_effect(game.submit(&game.x, "oops", Some(7)), "GAME_OVER").await;
}
