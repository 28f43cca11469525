//! Turns, answers and results on one `Play` stream.

use referee::proto::play_request::Message;
use referee::proto::{BotFailure, BotMove, EndReason, Hello, RefereeServiceClient, Side, Turn};
use rustix::process::Signal;
use tonic::transport::Channel;
use uuid::Uuid;

use crate::support::*;

#[tokio::test]
async fn a_bot_gets_each_turn_and_then_the_result() {
    let server = Server::start(&[]);
    let mut alice = PlayStream::open(&server, hello("alice")).await;
    let game = create_game_against(&server, "alice").await;
    for ply in [0, 2, 4] {
        let turn = alice.turn().await;
        assert_eq!(turn.game_id, game.id);
        assert_eq!(turn.rules, "tictactoe");
        assert_eq!(turn.side(), Side::X);
        assert_eq!(turn.ply as usize, ply);
        assert_eq!(turn.legal_moves.len(), 9 - ply);
        assert_eq!(turn.board.as_ref(), game.get().await.board.as_ref());
        assert_eq!(to_duration(turn.time_left), LONG_LIMIT);
        assert_eq!(turn.history, X_WINS[..ply]);
        alice.answer(&turn, X_WINS[ply]);
        if let Some(reply) = X_WINS.get(ply + 1) {
            game.join(&game.o).await.turn().await;
            game.play(&[reply]).await;
        }
    }
    let over = alice.game_over().await;
    assert_eq!(over.seat, Some(seat_id(&game.id, Side::X)));
    assert_eq!(over.history, X_WINS);
    assert_eq!(outcome_summary(over.outcome.as_ref().unwrap()), (Side::X, EndReason::Rules, "line"));
    assert_eq!(over.outcome, game.get().await.outcome);
    assert_eq!(bot_info(&server, "alice").await.unwrap().seats_held, 0);
}

#[tokio::test]
async fn brief_turns_leave_out_the_board_the_legal_moves_and_the_history() {
    let server = Server::start(&[]);
    let mut turns = Vec::new();
    for brief_turns in [false, true] {
        let name = brief_turns.to_string();
        let mut bot = PlayStream::open(&server, Hello { brief_turns, ..hello(&name) }).await;
        let game = create_game_between(&server, ["", &name], basic_request()).await;
        game.join(&game.x).await.turn().await;
        game.play(&["b2"]).await;
        turns.push(Turn { game_id: String::new(), ..bot.turn().await });
        game.stop().await;
        assert_eq!(bot.game_over().await.history.is_empty(), brief_turns);
    }
    assert_eq!(turns[1].last_move, "b2");
    assert_eq!(turns[1], Turn { board: None, legal_moves: vec![], history: vec![], ..turns[0].clone() });
}

#[tokio::test]
async fn an_opening_comes_with_the_first_turn() {
    let server = Server::start(&[]);
    let mut alice = PlayStream::open(&server, Hello { takes_opening: true, keeps_state: true, ..hello("alice") }).await;
    let game = create_game_between(&server, ["", "alice"], with_opening(&["b2", "a1", "c3"])).await;
    let starting = alice.game_starting().await;
    assert!(!starting.opening.is_empty());
    assert_eq!(starting.rules, "tictactoe");
    assert_eq!(starting.seat, Some(seat_id(&game.id, Side::O)));
    assert_eq!(starting.time_control, game.created.time_control);
    alice.send(ready(seat_id(&game.id, Side::Unspecified)));
    let turn = alice.turn().await;
    assert_eq!(turn.ply, 3);
    assert_eq!(turn.history.join(" "), "b2 a1 c3");
}

#[tokio::test]
async fn a_bot_that_takes_back_gets_the_turn_again_and_each_illegal_answer_counts() {
    let server = Server::start(&[]);
    let mut alice = PlayStream::open(&server, Hello { takes_back: true, takes_opening: true, ..hello("alice") }).await;
    let mut request = with_takebacks(2);
    request.opening = vec!["a1".into(), "b1".into()];
    let game = create_game_between(&server, ["alice", ""], request).await;
    for (text, reason) in [("pass", "MALFORMED_MOVE"), ("a1", "ILLEGAL_MOVE"), ("a1", "ILLEGAL_MOVE")] {
        let turn = alice.turn().await;
        alice.answer(&turn, text);
        let rejection = alice.rejection().await;
        assert_eq!(rejection.game_id, game.id);
        assert_eq!(turn.ply, 2);
        assert_eq!(rejection.ply, 2);
        assert_eq!(&*rejection.reason, reason);
    }
    assert_eq!(
        outcome_summary(&alice.game_over().await.outcome.unwrap()),
        (Side::O, EndReason::IllegalMove, "illegal")
    );
}

#[tokio::test]
async fn a_bot_that_cannot_take_back_loses_by_its_first_illegal_move_and_only_that_game() {
    let server = Server::start(&[]);
    let mut alice = PlayStream::open(&server, with_capacity("alice", 2)).await;
    let other = create_game_against(&server, "alice").await;
    let other_turn = alice.turn().await;
    let game = create_game_between(&server, ["alice", ""], with_takebacks(5)).await;
    alice.turn().await;
    alice.send(Message::Move(BotMove {
        game_id: game.id.clone(),
        ply: 0,
        r#move: "?".into(),
        stderr: "lost\n".into(),
        ..Default::default()
    }));
    assert!(alice.rejection().await.message.contains("this loses the game"));
    assert_eq!(alice.game_over().await.outcome.unwrap().reason(), EndReason::IllegalMove);
    assert_eq!(game.get().await.player1.unwrap().stderr_tail, "lost\n");

    alice.answer(&other_turn, "b2");
    assert_eq!(other.join(&other.o).await.turn().await.history, ["b2"]);
}

#[tokio::test]
async fn a_stray_message_is_rejected_and_changes_no_game() {
    let server = Server::start(&[]);
    let mut alice = PlayStream::open(&server, hello("alice")).await;
    let mut bob = PlayStream::open(&server, hello("bob")).await;
    let own = create_game_between(&server, ["", "alice"], basic_request()).await;
    let bobs = create_game_against(&server, "bob").await;
    tokio::join!(bob.turn(), async { own.join(&own.x).await.turn().await });
    let before = [own.get().await, bobs.get().await];
    let failure = |seat| Message::Failure(BotFailure { seat, ..Default::default() });
    let cases = [
        (bot_move(&own.id, 0, "a1"), "NOT_YOUR_TURN"),
        (bot_move(&own.id, 1, "a1"), "PLY_MISMATCH"),
        (bot_move(&own.id, u32::MAX, "a1"), "PLY_MISMATCH"),
        (bot_move(&bobs.id, 0, "a1"), "SEAT_NOT_HELD"),
        (bot_move(&Uuid::new_v4().to_string(), 0, "a1"), "SEAT_NOT_HELD"),
        (bot_move(&"é".repeat(100_000), 0, "a1"), "GAME_NOT_FOUND"),
        (resignation(seat_id(&own.id, Side::X)), "SEAT_NOT_HELD"),
        (resignation(seat_id(&bobs.id, Side::X)), "SEAT_NOT_HELD"),
        (ready(seat_id(&bobs.id, Side::X)), "SEAT_NOT_HELD"),
        (failure(Some(seat_id(&bobs.id, Side::Unspecified))), "SEAT_NOT_HELD"),
        (failure(None), "GAME_NOT_FOUND"),
    ];
    for (message, reason) in cases {
        alice.send(message);
        let rejection = alice.rejection().await;
        assert_eq!(rejection.reason, reason, "{rejection:?}");
        assert!(rejection.game_id.len() + rejection.message.len() < 1024, "{rejection:?}");
    }
    assert_eq!([own.get().await, bobs.get().await], before);
}

#[tokio::test]
async fn an_answer_sent_twice_is_played_once() {
    let server = Server::start(&[]);
    let mut alice = PlayStream::open(&server, hello("alice")).await;
    let game = create_game_against(&server, "alice").await;
    let turn = alice.turn().await;
    alice.answer(&turn, "b2");
    alice.answer(&turn, "b2");
    assert_eq!(alice.rejection().await.reason, "PLY_MISMATCH");
    assert_eq!(notations(&game.get().await), ["b2"]);
}

#[tokio::test]
async fn a_bot_can_resign_out_of_turn_and_names_its_side_against_itself() {
    let server = Server::start(&[]);
    let mut alice = PlayStream::open(&server, with_capacity("alice", 2)).await;
    let game = create_game_between(&server, ["alice", "alice"], basic_request()).await;
    alice.turn().await;
    alice.send(resignation(seat_id(&game.id, Side::Unspecified)));
    assert_eq!(alice.rejection().await.reason, "INVALID_FIELD");
    alice.send(resignation(seat_id(&game.id, Side::O)));
    let results = [alice.game_over().await, alice.game_over().await];
    assert_ne!(results[0].seat, results[1].seat);
    assert_eq!(outcome_summary(&game.outcome().await), (Side::X, EndReason::Resigned, "resigned"));
}

#[tokio::test]
async fn a_reported_failure_loses_with_its_message_and_stderr() {
    let server = Server::start(&[]);
    let mut alice = PlayStream::open(&server, hello("alice")).await;
    let game = create_game_against(&server, "alice").await;
    alice.turn().await;
    alice.send(Message::Failure(BotFailure {
        seat: Some(seat_id(&game.id, Side::Unspecified)),
        message: format!("out of \x1b[31mmemory{}", "#".repeat(5000)),
        stderr: "line 7\n".into(),
        ..Default::default()
    }));
    let outcome = alice.game_over().await.outcome.unwrap();
    assert_eq!(outcome_summary(&outcome), (Side::O, EndReason::PlayerFailed, "reported"));
    assert!(outcome.message.contains("memory"), "{}", outcome.message);
    assert!(!outcome.message.contains('\x1b'), "{}", outcome.message);
    assert_eq!(outcome.message.matches('#').count(), 1024 - "out of \x1b[31mmemory".len());
    assert_eq!(game.get().await.player1.unwrap().stderr_tail, "line 7\n");
}

#[tokio::test]
async fn a_silent_bot_loses_on_time_and_keeps_its_stream() {
    let server = Server::start(&[]);
    let mut alice = PlayStream::open(&server, hello("alice")).await;
    let game = create_game_between(&server, ["alice", ""], timed(per_move(SHORT_LIMIT))).await;
    let turn = alice.turn().await;
    assert_eq!(
        outcome_summary(&alice.game_over().await.outcome.unwrap()),
        (Side::O, EndReason::Timeout, "move_timeout")
    );
    alice.answer(&turn, "b2");
    assert_eq!(alice.rejection().await.game_id, game.id);
}

#[tokio::test]
async fn an_oversized_message_ends_the_stream_but_not_its_games() {
    let server = Server::start(&["--max-message-bytes", "1000"]);
    let mut alice = PlayStream::open(&server, hello("alice")).await;
    let game = create_game_against(&server, "alice").await;
    let turn = alice.turn().await;
    alice.answer(&turn, &"a".repeat(1000));
    assert_eq!(alice.end().await, "LIMIT_REACHED");
    assert_eq!(PlayStream::open(&server, hello("alice")).await.turn().await.game_id, game.id);
}

#[tokio::test]
async fn the_moves_of_a_bot_that_never_reads_are_played_until_its_backlog_is_full() {
    let server = Server::start(&[]);
    let narrow = Channel::from_shared(server.url.clone()).unwrap().initial_stream_window_size(4096);
    let mut client = RefereeServiceClient::new(narrow.connect().await.unwrap());
    let deaf = PlayStream::begin(Message::Hello(hello("deaf")), |requests| client.play(requests)).await.unwrap();
    let game = create_game_against(&server, "deaf").await;
    game.spectate().await.take(2).await;
    let cause_rejections = || {
        for _ in 0..500 {
            deaf.send(bot_move("no game", 0, "a1"));
        }
    };
    cause_rejections();
    deaf.send(bot_move(&game.id, 0, "b2"));
    assert_eq!(game.join(&game.o).await.turn().await.history, ["b2"]);

    let is_dropped = async || {
        cause_rejections();
        bot_info(&server, "deaf").await.filter(|info| !info.available)
    };
    poll_until("the server to end the stream", is_dropped).await;
    assert_eq!(deaf.end().await, "STREAM_UNREAD");
    game.play(&["a1"]).await;
    assert_eq!(PlayStream::open(&server, hello("deaf")).await.turn().await.ply, 2);
}

#[tokio::test]
async fn a_stopping_server_tells_the_results_and_then_ends_the_stream() {
    let mut server = Server::start(&["--shutdown-grace", "0"]);
    let mut alice = PlayStream::open(&server, hello("alice")).await;
    create_game_against(&server, "alice").await;
    alice.turn().await;
    signal(server.process_id(), Signal::TERM);
    let outcome = alice.game_over().await.outcome.unwrap();
    assert_eq!(outcome_summary(&outcome), (Side::Unspecified, EndReason::Aborted, "shutdown"));
    assert_eq!(alice.end().await, "SHUTTING_DOWN");
    assert!(server.exit_status().success());
}
