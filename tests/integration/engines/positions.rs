//! Games of chess that start from a position.

use std::time::Duration;

use referee::proto::{CreateGameRequest, EndReason, Side};

use super::*;

/// Black mates with d8h4.
const BLACK_TO_MATE: &str = "rnbqkbnr/pppp1ppp/8/4p3/6P1/5P2/PPPPP2P/RNBQKBNR b KQkq - 0 2";

fn starting_from(fen: &str, request: CreateGameRequest) -> CreateGameRequest {
    CreateGameRequest { rules: "chess".into(), start_position: fen.into(), ..request }
}

#[tokio::test]
async fn black_moves_first_if_the_position_says_so_also_after_a_crash() {
    let workdir = Workdir::new();
    let server = workdir.serve(&[]);
    let request = CreateGameRequest { opening: vec!["a7a6".into(), "a2a3".into()], ..timed(unlimited()) };
    let mut game = TestGame::create(&server, starting_from(BLACK_TO_MATE, request)).await;
    let server = workdir.crash(server, &[]);
    game.switch_to(&server).await;

    let turn = game.join(&game.o).await.turn().await;
    assert_eq!((turn.ply, turn.side(), &*turn.start_position), (2, Side::O, BLACK_TO_MATE));
    refused(game.submit(&game.x, "d8h4", None).await, "NOT_YOUR_TURN");
    assert_eq!(game.submit(&game.o, "d8h4", Some(2)).await.unwrap().outcome.unwrap().winner(), Side::O);
    let ended = game.get().await;
    assert_eq!(ended.start_position, BLACK_TO_MATE);
    assert_eq!(ended.moves.iter().map(|played| played.side()).collect::<Vec<_>>(), [Side::O, Side::X, Side::O]);
}

#[tokio::test]
async fn spawned_and_connected_programs_are_told_the_position() {
    let engines = MockEngines::new();
    let engine = engines.uci("log", 0, "a7a6 a2a3 d8h4");
    let server = Server::start(&["--bot", &format!("spawned={engine}")]);
    let listener = format!("tee {} | {}", engines.0.arg("json"), referee_bot("minimax --protocol json"));
    let _uci = ConnectProcess::start(&server.url, "uci", &["--rules", "chess"], &engine);
    let _json = ConnectProcess::start(&server.url, "json", &["--protocol", "json"], &listener);
    for name in ["spawned", "uci", "json"] {
        if name != "spawned" {
            await_streams(&server, name, 1).await;
        }
        let request = CreateGameRequest { opening: vec!["a7a6".into(), "a2a3".into()], ..timed(unlimited()) };
        let id = server.start_game(["random", name], starting_from(BLACK_TO_MATE, request)).await;
        assert_eq!(notations(&server.finished_game(&id).await), ["a7a6", "a2a3", "d8h4"], "{name}");
    }
    assert_eq!(engines.times_heard("log", &format!("position fen {BLACK_TO_MATE} moves a7a6 a2a3")), 2);
    let turn = json(&engines.0.lines("json", 1).await[0]);
    assert_eq!([&turn["start_position"], &turn["new_moves"][0]["side"]], [BLACK_TO_MATE, "O"]);
}

#[tokio::test]
async fn a_position_that_cannot_be_played_is_refused() {
    let server = Server::start(&[]);
    let client = server.client().await;
    for (rules, fen, expected) in [
        ("chess", "8/8/8/8/8/8/8/k6K w - - 0 1", "neither side has the material to mate"),
        ("chess", "nonsense", "the position \"nonsense\""),
        ("go", BLACK_TO_MATE, "only chess can start from one"),
        ("othello", BLACK_TO_MATE, "only chess can start from one"),
    ] {
        let request = CreateGameRequest { rules: rules.into(), ..starting_from(fen, basic_request()) };
        refused(TestGame::try_create(&client, request).await, "INVALID_FIELD").assert_says(expected);
    }
}

#[tokio::test]
async fn running_out_of_time_draws_only_if_the_opponent_could_never_mate() {
    let server = Server::start(&[]);
    for (fen, winner) in [
        ("k7/8/8/8/8/8/8/KQ6 w - - 0 1", Side::Unspecified),
        ("k7/8/8/8/8/8/8/KQ6 b - - 0 1", Side::X),
        ("kn6/8/8/8/8/8/P7/K7 w - - 0 1", Side::O),
    ] {
        let game = TestGame::create(&server, starting_from(fen, timed(per_move(Duration::from_millis(1))))).await;
        let outcome = game.outcome().await;
        assert_eq!(outcome_summary(&outcome), (winner, EndReason::Timeout, "move_timeout"));
        assert_eq!(outcome.draw, winner == Side::Unspecified);
        assert!(outcome.message.contains("ran out of time"), "{}", outcome.message);
    }
}
