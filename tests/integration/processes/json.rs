//! Programs that speak the json protocol.

use referee::proto::{EndReason, Game};
use serde_json::{Value, json};

use crate::support::*;

const JSON: [&str; 4] = ["--protocol", "json", "--timeout", "60"];

/// A script that plays at random, and appends each line that it gets to the file `heard`.
fn listener(workdir: &Workdir) -> String {
    format!("tee -a {} | {}", workdir.arg("heard"), referee_bot("random --protocol json"))
}

async fn turns_heard(workdir: &Workdir, count: usize) -> Vec<Value> {
    workdir.lines("heard", count).await.iter().map(|line| json(line)).collect()
}

fn play_json(players: [&str; 2], flags: &[&str]) -> Game {
    play(&[&players[..], &JSON, flags].concat())
}

/// Removes the turn's time for the move, which must be at most `limit_ms` and not far below it.
#[track_caller]
fn take_time_left(turn: &mut Value, limit_ms: u64) {
    let time_left = turn.as_object_mut().unwrap().remove("time_left_ms").unwrap().as_u64().unwrap();
    assert!((limit_ms / 2..=limit_ms).contains(&time_left), "{time_left}");
}

#[tokio::test]
async fn the_first_turn_has_every_key_and_the_opening() {
    let workdir = Workdir::new();
    let flags = ["--opening", "b2,a1", "--clock", "600s+2s"];
    let game = play_json([&sh(&listener(&workdir)), "minimax"], &flags);

    let mut turn = turns_heard(&workdir, 1).await.remove(0);
    take_time_left(&mut turn, 60_000);
    turn["legal_moves"].as_array_mut().unwrap().sort_by_key(Value::to_string);
    let expected = json!({
        "game_id": game.id,
        "rules": "tictactoe",
        "ply": 2,
        "side": "X",
        "sides": ["X", "O"],
        "clock_ms": 600_000,
        "increment_ms": 2000,
        "legal_moves": ["a2", "a3", "b1", "b3", "c1", "c2", "c3"],
        "start_position": null,
        "new_moves": [{"side": "X", "move": "b2"}, {"side": "O", "move": "a1"}],
        "board": {
            "rows": ["...", ".X.", "O.."], "labels": {}, "lines": [], "scores": null, "in_hand": null,
            "style": null, "pieces": {}, "regions": [], "panels": [], "text": null, "columns": null,
        },
        "observation": null,
    });
    assert_eq!(turn, expected);
}

#[tokio::test]
async fn in_every_game_a_bot_hears_each_move_once_with_its_side() {
    for rules in ["tictactoe", "gomoku", "laskermorris", "othello", "connect4", "ultimate", "kalah"] {
        let workdir = Workdir::new();
        let game = play_json(["random", &sh(&listener(&workdir))], &["--rules", rules, "--seed", "1"]);
        assert_eq!(game.outcome.as_ref().unwrap().reason(), EndReason::Rules, "{:?}", game.outcome);

        let mut heard = Vec::new();
        for turn in turns_heard(&workdir, 2).await {
            heard.extend(turn["new_moves"].as_array().unwrap().clone());
            assert_eq!(turn["ply"], heard.len());
            assert_eq!(turn["side"], "O");
            assert_eq!([&turn["clock_ms"], &turn["increment_ms"]], [&Value::Null; 2]);
        }
        let side_of = |played: &referee::proto::Move| played.side().as_str_name().replace("SIDE_", "");
        let played: Vec<_> =
            game.moves.iter().map(|played| json!({"side": side_of(played), "move": played.notation})).collect();
        assert_eq!(heard, played[..heard.len()], "{rules}");
    }
}

#[tokio::test]
async fn a_board_has_its_games_labels_lines_scores_and_stones_in_hand() {
    let first_board = async |rules| {
        let workdir = Workdir::new();
        play_json([&sh(&listener(&workdir)), "random"], &["--rules", rules]);
        turns_heard(&workdir, 1).await.remove(0)["board"].take()
    };
    assert_eq!(first_board("laskermorris").await["in_hand"], json!({"X": 10, "O": 10}));
    assert_eq!(first_board("othello").await["scores"], json!({"X": 2, "O": 2}));
    assert_eq!(first_board("kalah").await["labels"]["b1"], "4");
    assert_eq!(first_board("ultimate").await["regions"][0]["points"].as_array().unwrap().len(), 9);
}

#[test]
fn a_turn_may_be_far_longer_than_a_pipe_holds() {
    let script = "return { api = 1, description = 'Many moves.', max_plies = 4,
        start = function() return {} end, play = function() end, result = function() end,
        view = function() return { rows = {} } end,
        moves = function()
            local moves = {}
            for number = 1, 9000 do moves[number] = string.rep('m', 40) .. number end
            return moves
        end }";
    let workdir = Workdir::with_file("wide.luau", script);
    let bot = referee_bot("random --protocol json");
    let game = play_json([&bot, &bot], &["--rules", &workdir.arg("wide.luau")]);
    assert_eq!(game.moves.len(), 4, "{:?}", game.outcome);
}

#[test]
fn the_message_names_a_mistake_about_the_protocol() {
    for (script, protocol, hint) in [
        (&*format!("exec {}", referee_bot("random --protocol json")), "cs4341", "as with --protocol json"),
        (r#"read turn; echo '{"move": "b2"}'"#, "json", "as plain text"),
        (r#"read turn; echo '"b2"'"#, "json", "as plain text"),
        ("read turn; echo UNKNOWN", "json", "as with --protocol gomocup"),
    ] {
        let game = play(&[&sh(script), "random", "--rules", "gomoku", "--protocol", protocol, "--timeout", "60"]);
        let message = game.outcome.unwrap().message;
        assert!(message.contains(hint), "{message}");
    }
}

#[test]
fn a_loss_for_another_reason_blames_no_protocol() {
    for (script, protocol) in [
        ("echo 'json.load(weights) failed' >&2; exit 1", "cs4341"),
        ("read colour; echo cannot open weights.json >&2; exit 1", "cs4341"),
        ("read turn; echo KeyError >&2; exit 1", "json"),
        ("read turn; echo 7,7", "json"),
    ] {
        let rules = if protocol == "json" { "gomoku" } else { "tictactoe" };
        let game = play(&[&sh(script), "random", "--rules", rules, "--protocol", protocol, "--timeout", "60"]);
        let message = game.outcome.unwrap().message;
        assert!(!message.contains("protocol"), "{message}");
    }
}

/// Plays four games from random openings. Returns how many processes `script` took, and how many games it forfeited.
fn play_match(script: &str, flags: &[&str]) -> (usize, usize) {
    let workdir = Workdir::new();
    let bot = sh(&format!("echo started >> log; {script}"));
    let usual = ["--games", "4", "--concurrency", "1", "--random-opening", "2", "--store", STORE];
    workdir.run(&[&["match", &bot, "random"], &JSON[..], &usual, flags].concat()).success();
    let games = workdir.run(&["export", "--store", STORE]).success().stdout;
    assert_eq!(games.lines().count(), 4);
    let forfeits = games.lines().filter(|game| json(game)["outcome"]["reason"] != "END_REASON_RULES").count();
    (workdir.read("log").lines().count(), forfeits)
}

#[test]
fn a_match_keeps_a_process_only_with_reuse() {
    let bot = referee_bot("random --protocol json");
    assert_eq!(play_match(&bot, &[]), (4, 0));
    assert_eq!(play_match(&bot, &["--set", "reuse=true"]), (1, 0));
}

#[test]
fn a_process_that_forfeits_is_not_reused() {
    let first_process_fails = "[ $(wc -l < log) = 1 ] && while read turn; do echo z9; done";
    let script = format!("{first_process_fails} || {}", referee_bot("random --protocol json"));
    assert_eq!(play_match(&script, &["--set", "reuse=true"]), (2, 1));
}

#[test]
fn a_stored_match_is_not_resumed_with_another_reuse() {
    let workdir = Workdir::new();
    let bot = referee_bot("random --protocol json");
    let command = [&["match", &bot, "random", "--games", "2", "--store", STORE], &JSON[..]].concat();
    workdir.run(&command).success();
    workdir.run(&[&command[..], &["--set", "reuse=false"]].concat()).success();
    workdir.run(&[&command[..], &["--set", "reuse=true"]].concat()).assert_fails(1, "under other settings");
}

#[test]
fn keys_that_a_protocol_cannot_use_are_refused() {
    let run_with =
        |protocol, key| run(&["match", "cat", "random", "--games", "2", "--protocol", protocol, "--set", key]);
    run_with("cs4341", "reuse=true").assert_fails(2, "is for the gomocup, uci, ugi, gtp and json protocols");

    // With no protocol named, the game decides.
    let bot = referee_bot("random --protocol json");
    let reusing = |rules| run(&["match", &bot, &bot, "--games", "2", "--rules", rules, "--set", "reuse=true"]);
    reusing("pig:target=5").success();
    assert!(reusing("tictactoe").stderr.contains("is for the gomocup, uci, ugi, gtp and json protocols"));
    run_with("json", "info.depth=1").assert_fails(2, "this bot's `protocol` is json");
}

#[tokio::test]
async fn after_a_restart_a_new_process_gets_the_whole_game_and_its_legal_moves() {
    let workdir = Workdir::new();
    workdir.write("bots.toml", format!("[bots.alice]\nprotocol = 'json'\ncommand = {:?}", sh(&listener(&workdir))));
    let flags = ["--config", "bots.toml"];
    let server = workdir.serve(&flags);
    let mut game = create_game_between(&server, ["alice", ""], with_rules("othello")).await;
    let turn = game.join(&game.o).await.turn().await;
    turns_heard(&workdir, 1).await;

    let server = workdir.crash(server, &flags);
    game.switch_to(&server).await;
    game.submit(&game.o, &turn.legal_moves[0], Some(1)).await.unwrap();
    assert_eq!(game.join(&game.o).await.turn().await.ply, 3);

    let resumed = turns_heard(&workdir, 2).await.remove(1);
    let so_far = json!([{"side": "X", "move": turn.last_move}, {"side": "O", "move": turn.legal_moves[0]}]);
    assert_eq!(resumed["new_moves"], so_far);
    assert!(resumed["legal_moves"].as_array().unwrap().contains(&notations(&game.get().await)[2].into()), "{resumed}");
}

#[tokio::test]
async fn a_connected_program_gets_the_same_line_as_a_spawned_one() {
    let workdir = Workdir::new();
    let server = Server::start(&[]);
    let connected = ConnectProcess::start(&server.url, "alice", &["--protocol", "json"], &listener(&workdir));
    connected.process.wait_for_stderr("connected as").await;
    let request = referee::proto::CreateGameRequest {
        rules: "kalah".into(),
        opening: vec!["b1".into()],
        ..timed(per_move(std::time::Duration::from_mins(1)))
    };
    let id = server.start_game(["random", "alice"], request).await;
    assert_eq!(server.finished_game(&id).await.outcome.unwrap().reason(), EndReason::Rules);
    let mut remote = turns_heard(&workdir, 1).await.remove(0);
    assert_eq!(remote["game_id"], id);

    let workdir = Workdir::new();
    play_json(["random", &sh(&listener(&workdir))], &["--rules", "kalah", "--opening", "b1"]);
    let mut local = turns_heard(&workdir, 1).await.remove(0);
    local["game_id"] = id.into();
    take_time_left(&mut remote, 60_000);
    take_time_left(&mut local, 60_000);
    assert_eq!(remote, local);
}

#[test]
fn an_audit_takes_the_protocol() {
    run(&[&["audit", &referee_bot("minimax --protocol json")], &JSON[..]].concat()).success();
}
