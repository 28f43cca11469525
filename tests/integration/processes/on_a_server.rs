//! Spawned bots behind `CreateGame`.

use referee::proto::{Code, CreateGameRequest, EndReason, Player, SubmitMoveRequest};

use crate::support::*;

fn player(bot: &str) -> Option<Player> {
    Some(Player { bot: bot.into(), ..Default::default() })
}

#[tokio::test]
async fn a_process_plays_a_built_in_and_another_process() {
    let server = Server::start(&["--bot", &format!("perfect={}", referee_bot("minimax"))]);
    for bots in [["perfect", "minimax"], ["minimax", "perfect"], ["perfect", "perfect"]] {
        let game = server.finished_game(&server.start_game(bots, CreateGameRequest::default()).await).await;
        assert!(game.outcome.unwrap().draw);
    }
}

#[tokio::test]
async fn a_process_plays_a_remote_player() {
    let script = FixedGame::tictactoe();
    let server = Server::start(&["--bot", &format!("orange={}", sh(&script.orange()))]);
    let mut client = server.client().await;
    let created = client
        .create_game(CreateGameRequest { player2: player("orange"), ..Default::default() })
        .await
        .unwrap()
        .into_inner();
    let game_id = created.game.unwrap().id;
    assert_eq!(created.player2_token, "");
    for (ply, text) in (0..).zip(&script.moves).step_by(2) {
        while server.game(&game_id).await.current_turn.is_none_or(|turn| turn.ply < ply) {}
        let request = SubmitMoveRequest {
            game_id: game_id.clone(),
            seat_token: created.player1_token.clone(),
            r#move: text.clone(),
            ply: Some(ply),
            ..Default::default()
        };
        client.submit_move(request).await.unwrap();
    }
    assert_eq!(notations(&server.game(&game_id).await), script.moves);
}

#[tokio::test]
async fn a_process_never_takes_a_move_back() {
    let server = Server::start(&["--bot", &format!("clumsy={}", sh("echo z9; echo b2"))]);
    let request = CreateGameRequest { illegal_moves_allowed: 3, ..Default::default() };
    let game = server.finished_game(&server.start_game(["clumsy", "random"], request).await).await;
    assert_eq!(game.moves.len(), 0);
    assert_eq!(game.outcome.unwrap().reason(), EndReason::IllegalMove);
}

#[tokio::test]
async fn a_missing_program_loses_and_two_give_no_result() {
    let server = Server::start(&["--bot", "missing=./no-such-program"]);
    for (bots, winner) in [(["random", "missing"], 1), (["missing", "missing"], 0)] {
        let outcome =
            server.finished_game(&server.start_game(bots, CreateGameRequest::default()).await).await.outcome.unwrap();
        assert_eq!(outcome.reason(), EndReason::PlayerFailed);
        assert_eq!(outcome.winning_player, winner);
        assert!(outcome.message.contains("no such program"), "{}", outcome.message);
    }
}

#[tokio::test]
async fn an_opening_is_refused_for_a_protocol_that_cannot_give_one() {
    let server = Server::start(&["--bot", "alice=true"]);
    let request = CreateGameRequest { player1: player("alice"), opening: vec!["b2".into()], ..Default::default() };
    let status = server.client().await.create_game(request).await.unwrap_err();
    assert_eq!(status.code(), Code::InvalidArgument);
    assert!(status.message().contains("cannot give a bot a position"), "{status}");
}

#[tokio::test]
async fn stderr_is_hidden_from_an_opponent_until_the_end() {
    let server = Server::start(&["--bot", &format!("talker={}", sh("echo my plan >&2; echo b2; read move"))]);
    let game = TestGame::create(&server, CreateGameRequest { player1: player("talker"), ..basic_request() }).await;
    game.join(&game.o).await.turn().await;
    assert_eq!(game.get().await.player1.unwrap().stderr_tail, "");
    game.abort(&game.organizer, &"\x01".repeat(5000)).await.unwrap();
    assert_eq!(game.get().await.player1.unwrap().stderr_tail, "my plan\n");
    // However long the result's message, a refusal must fit in a client's headers.
    assert_eq!(refused(game.submit(&game.o, "a1", None).await, "GAME_OVER").message.len(), 1024);
}
