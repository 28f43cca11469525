//! Moves that are made at once, and free text.

use referee::proto::EndReason::Timeout;
use referee::proto::{CreateGameRequest, Player, Side};

use super::*;

#[tokio::test]
async fn a_sealed_move_survives_a_crash_and_is_played_with_the_others() {
    let workdir = Workdir::new();
    let server = workdir.serve(&[]);
    let mut game = TableGame::create(&server, table("tron:size=26", &["", "", ""])).await;
    let start = game.game.created.board.clone();
    for player in 0..3 {
        assert_eq!(game.turn(player).await.ply, player as u32);
    }
    assert_eq!(game.submit(2, "up", 2).await.board, start);
    refused(game.game.submit(&game.tokens[2], "down", Some(2)).await, "NOT_YOUR_TURN").assert_says("turn of X and O");

    let server = workdir.crash(server, &[]);
    game.game.switch_to(&server).await;
    assert_eq!(game.submit(2, "UP", 2).await.board, start);
    let waiting = game.game.get().await;
    assert_eq!(
        waiting.sealed_moves.iter().map(|sealed| (sealed.side(), &*sealed.notation)).collect::<Vec<_>>(),
        [(Side::A, "")]
    );
    assert_eq!(waiting.more_turns[0].side(), Side::O);
    assert!(waiting.moves.is_empty());

    game.submit(1, "down", 1).await;
    assert_ne!(game.submit(0, "up", 0).await.board, start);
    assert_eq!(notations(&game.game.get().await), ["up", "down", "up"]);
}

#[tokio::test]
async fn each_side_has_its_own_clock_and_is_asked_only_once() {
    let server = Server::start(&[]);
    let hasty = Some(Player { time_control: Some(per_move(SHORT_LIMIT)), ..Player::default() });
    let game =
        TableGame::create(&server, CreateGameRequest { player1: hasty.clone(), ..table("tron", &["", ""]) }).await;
    let mut watcher = game.game.join(&game.tokens[1]).await;
    wait_until("X to lose on time", async || !game.game.get().await.departures.is_empty()).await;
    game.submit(1, "up", 1).await;
    let mut turns = watcher.take(usize::MAX).await;
    turns.retain(|update| update.starts_with("your turn"));
    assert_eq!(turns, ["your turn 1"]);
    assert_eq!(forfeits(&game.game.outcome().await), [Some(Timeout), None]);

    let request = CreateGameRequest { player1: hasty.clone(), player2: hasty, ..with_rules("tron") };
    let outcome = TestGame::create(&server, request).await.outcome().await;
    assert!(outcome.message.starts_with("both lose: player1 (X) ran out of time"), "{}", outcome.message);
    assert_eq!(ranks(&outcome), [2, 2]);
    assert!(!outcome.draw);
}

#[tokio::test]
async fn an_opening_has_whole_steps() {
    let server = Server::start(&[]);
    let with_moves = |moves: &[&str]| CreateGameRequest { rules: "battleship".into(), ..with_opening(moves) };
    let partial = TestGame::try_create(&server.client().await, with_moves(&[FLEET])).await;
    refused(partial, "INVALID_FIELD").assert_says("X and O move at once");
    let game = TableGame::create(&server, with_moves(&[FLEET, FLEET, "a1"])).await;
    assert_eq!(game.turn(1).await.history, ["fleet", FLEET, "a1 hit"]);
}

#[tokio::test]
async fn free_text_keeps_its_case_and_a_correction_is_no_retry() {
    let check = r#"game.moves = nil; game.check = function(_, _, move) return if move:sub(-1) == "!" then nil else "shout" end"#;
    let (server, _workdir) = serve_round_game(check);
    let game =
        TableGame::create(&server, CreateGameRequest { illegal_moves_allowed: 3, ..table("round", &["", ""]) }).await;
    assert!(game.turn(0).await.legal_moves.is_empty());
    let long = "Ab ".repeat(1365);
    let submit = async |text: &str| game.game.submit(&game.tokens[0], text, Some(0)).await;
    for _ in 0..2 {
        refused(submit(&format!("{long}?")).await, "ILLEGAL_MOVE").assert_says("not allowed: shout; try again (2 more");
    }
    refused(submit(&format!("{long}!!")).await, "MALFORMED_MOVE").assert_says("1 to 4096 bytes");
    refused(submit("two\nlines!").await, "MALFORMED_MOVE");
    for _ in 0..2 {
        submit(&format!(" {long}!\n")).await.unwrap();
    }
    assert_eq!(game.turn(1).await.history, [format!("{long}!")]);

    // With no ply, the same text again is a second illegal move.
    for consequence in ["(2 more may", "(1 more may"] {
        refused(game.game.submit(&game.tokens[1], "quiet", None).await, "ILLEGAL_MOVE").assert_says(consequence);
    }

    let with_random = TestGame::try_create(&game.game.client, table("round", &["", "random"])).await;
    refused(with_random, "INVALID_FIELD").assert_says("has no `suggest`");
}
