//! What a forfeit does to a game with points, or with more than two sides.

use referee::proto::EndReason::{IllegalMove, NoShow, PlayerFailed, Resigned};
use referee::proto::{CreateGameRequest, EndReason, Hello};

use super::*;

const LEAVE: &str = "game.leave = function() end";

#[tokio::test]
async fn leavers_rank_below_all_who_stay_and_above_earlier_leavers_also_after_a_crash() {
    let (server, workdir) = serve_round_game(LEAVE);
    let mut game = TableGame::create(&server, table("round", &["", "", "", ""])).await;
    // O resigns off its turn, and X forfeits on its own.
    assert_eq!(game.resign(1).await, None);
    refused(game.game.submit(&game.tokens[0], "no", Some(0)).await, "ILLEGAL_MOVE");
    let server = workdir.crash(server, &[]);
    game.game.switch_to(&server).await;

    assert_eq!(game.resign(1).await, None);
    refused(game.game.submit(&game.tokens[1], "go", None).await, "GAME_OVER").assert_says("player2 (O) resigned");
    for ply in 1..7 {
        let player = 2 + (ply as usize + 1) % 2;
        assert_eq!(game.turn(player).await.ply, ply);
        game.submit(player, "go", ply).await;
    }
    let outcome = game.game.outcome().await;
    assert_eq!(outcome.reason(), EndReason::Rules);
    assert_eq!(ranks(&outcome), [3, 4, 1, 2]);
    assert_eq!(points(&outcome), [-7.0, -7.0, -3.0, -4.0]);
    assert_eq!(forfeits(&outcome), [Some(IllegalMove), Some(Resigned), None, None]);
    assert!(outcome.message.contains("player1 (X) played no, but the only legal move is go"), "{}", outcome.message);
    assert_eq!(notations(&game.game.get().await)[..2], ["", "go"]);
}

#[tokio::test]
async fn without_leave_the_others_share_first_place_and_a_forfeit_gets_the_fewest_points() {
    let (server, _workdir) = serve_round_game("");
    let outcome = TableGame::create(&server, table("round", &["", "", ""])).await.resign(0).await.unwrap();
    assert_eq!(outcome.message, "player2 (O) and player3 (A) share first place: player1 (X) resigned");
    assert_eq!(ranks(&outcome), [3, 1, 1]);
    // The script has no `point_range`, and its sample games give from -3 to -1.
    assert_eq!(points(&outcome), [-5.0, -1.0, -1.0]);
    assert_eq!(outcome.winning_player, 0);
    assert!(!outcome.draw);

    let outcome = TableGame::create(&server, table("leduc", &["", ""])).await.resign(1).await.unwrap();
    assert_eq!(points(&outcome), [13.0, -13.0]);
    let outcome = TableGame::create(&server, table("round", &[""])).await.resign(0).await.unwrap();
    assert_eq!(ranks(&outcome), [2]);
}

#[tokio::test]
async fn nobody_undoes_a_game_by_leaving_under_a_script_whose_leave_fails() {
    let (server, _workdir) = serve_round_game("game.leave = function() error('no') end");
    let game = TableGame::create(&server, table("round", &["", "random", "random"])).await;
    game.resign(0).await;
    let outcome = game.game.outcome().await;
    assert_eq!(ranks(&outcome), [3, 1, 1]);
    assert!(outcome.message.ends_with("then the rules failed: round.luau:5: no"), "{}", outcome.message);
}

#[tokio::test]
async fn the_others_play_on_without_those_who_never_come_or_cannot_start() {
    let server = Server::start(&["--bot", "broken=/no/such/program"]);
    drop(PlayStream::open(&server, Hello { all_kinds: true, ..hello("away") }).await);
    wait_until("the bot to be away", async || !bot_info(&server, "away").await.unwrap().available).await;
    let bots = ["", "away", "broken", "random", "random"];
    let request = CreateGameRequest { join_timeout: Some(SHORT_LIMIT.into()), ..table("pig:target=10", &bots) };
    let outcome = TableGame::create(&server, request).await.game.outcome().await;
    assert_eq!(outcome.detail, "target");
    assert_eq!(forfeits(&outcome), [Some(NoShow), Some(NoShow), Some(PlayerFailed), None, None]);
    assert_eq!(ranks(&outcome)[..3], [3, 3, 3]);
}

#[tokio::test]
async fn a_resignation_before_the_start_is_kept_through_a_crash() {
    let (server, workdir) = serve_round_game(LEAVE);
    let request = CreateGameRequest { join_timeout: Some(LONG_LIMIT.into()), ..table("round", &["", "", "random"]) };
    let mut game = TableGame::create(&server, request).await;
    assert_eq!(game.resign(0).await, None);
    let server = workdir.crash(server, &[]);
    game.game.switch_to(&server).await;
    assert_eq!(game.game.get().await.state(), referee::proto::GameState::Waiting);
    assert_eq!(game.turn(1).await.history, [""]);
}

#[tokio::test]
async fn a_side_that_resigns_off_its_turn_cannot_win_the_pot() {
    let server = Server::start(&[]);
    let game = TableGame::create(&server, table("leduc", &["", "", ""])).await;
    game.submit(0, "raise", 0).await;
    game.submit(1, "fold", 1).await;
    game.resign(0).await;
    let outcome = game.submit(2, "fold", 2).await.outcome.unwrap();
    assert_eq!(points(&outcome), [-13.0, -1.0, 4.0]);
}

#[tokio::test]
async fn a_move_that_a_leaver_would_make_illegal_is_played_first() {
    let changes = r#"game.leave = function(state) state.left = true end; game.moves = function(state) return { if state.left then "new" else "old" } end
        game.play = function(state, _, move) assert((move == "new") == (state.left == true)) end"#;
    let (server, _workdir) = serve_round_game(changes);
    let game = TableGame::create(&server, table("round", &["", "", ""])).await;
    game.resign(1).await;
    game.submit(0, "old", 0).await;
    assert_eq!(game.turn(2).await.legal_moves, ["new"]);
}

#[tokio::test]
async fn once_a_side_has_left_whoever_breaks_the_script_forfeits() {
    let changes = r#"game.leave = function() end; game.moves = function() return { "go", "break" } end
        game.play = function(_, _, move) assert(move == "go") end"#;
    let (server, _workdir) = serve_round_game(changes);
    let game = TableGame::create(&server, table("round", &["", "", ""])).await;
    game.resign(2).await;
    game.submit(0, "go", 0).await;
    refused(game.game.submit(&game.tokens[1], "break", Some(1)).await, "GAME_OVER");
    assert_eq!(ranks(&game.game.outcome().await), [1, 2, 3]);
}

#[tokio::test]
async fn a_no_show_who_resigns_leaves_only_once() {
    let (server, workdir) = serve_round_game(LEAVE);
    let mut slow = PlayStream::open(&server, Hello { all_kinds: true, keeps_state: true, ..hello("slow") }).await;
    let request =
        CreateGameRequest { join_timeout: Some(SHORT_LIMIT.into()), ..table("round", &["", "slow", "random"]) };
    let mut game = TableGame::create(&server, request).await;
    // The bot is asked to start once the no-show's time is up.
    let seat = slow.game_starting().await.seat.unwrap();
    assert_eq!(game.resign(0).await, None);
    slow.send(ready(seat));
    slow.turn().await;
    let server = workdir.crash(server, &[]);
    game.game.switch_to(&server).await;
    assert_eq!(game.game.get().await.departures.len(), 1);
}

#[tokio::test]
async fn whoever_breaks_the_script_just_after_a_resignation_forfeits() {
    let changes = r#"game.leave = function() end; game.moves = function() return { "go", "break" } end
        game.play = function(_, _, move) assert(move == "go") end"#;
    let (server, _workdir) = serve_round_game(changes);
    let game = TableGame::create(&server, table("round", &["", "", ""])).await;
    game.resign(2).await;
    refused(game.game.submit(&game.tokens[0], "break", Some(0)).await, "GAME_OVER");
    assert_eq!(ranks(&game.game.outcome().await), [2, 1, 3]);
}

#[tokio::test]
async fn a_resignation_off_the_turn_does_not_pass_the_turn_on() {
    let changes = r#"game.leave = function() end
        game.result = function(state, side) return side == "O" and state.moves == 0 and { winner = "X" } or nil end"#;
    let (server, _workdir) = serve_round_game(changes);
    let game = TableGame::create(&server, table("round", &["", "", ""])).await;
    game.resign(2).await;
    assert_eq!(game.submit(0, "go", 0).await.outcome, None);
}

#[tokio::test]
async fn a_leaver_cannot_make_a_sound_move_forfeit() {
    let changes = r#"game.leave = function(state) state.left = true end; game.moves = function() return { "go", "hit" } end
        game.play = function(state, _, move) state.moves += 1; assert(move == "go" or not state.left) end"#;
    let (server, _workdir) = serve_round_game(changes);
    let game = TableGame::create(&server, table("round", &["", "", ""])).await;
    game.resign(2).await;
    refused(game.game.submit(&game.tokens[0], "hit", Some(0)).await, "GAME_OVER");
    assert_eq!(ranks(&game.game.outcome().await), [1, 1, 3]);
}

#[tokio::test]
async fn a_leaver_that_owed_a_sealed_move_cannot_make_a_sound_one_forfeit() {
    let changes = r#"game.leave = function(state) state.left = true end; game.moves = function() return { "go", "hit" } end
        game.turn = function(state) return if state.left then { "X", "O" } else { "X", "O", "A" } end
        game.play = function(state, side, move) state[side] = move end
        game.resolve = function(state) assert(if state.left then state.X == "go" else state.A == "hit") end"#;
    let (server, _workdir) = serve_round_game(changes);
    let game = TableGame::create(&server, table("round", &["", "", ""])).await;
    game.submit(0, "hit", 0).await;
    game.submit(1, "go", 1).await;
    game.resign(2).await;
    assert_eq!(ranks(&game.game.outcome().await), [1, 1, 3]);
}
