//! The conversation with a GTP engine.

use referee::proto::{EndReason, Side};

use super::*;

#[test]
fn an_engine_plays_go_and_may_refuse_the_commands_about_time() {
    let engines = MockEngines::new();
    let players = [&*engines.gtp("x", "none", "J9 PASS"), &engines.gtp("o", "time_*", "pass pass")];
    let game = play_under("go:size=9,komi=6.5", players, &["--timeout", "60", "--opening", "c3 d4"]);
    assert_eq!(notations(&game), ["c3", "d4", "j9", "pass", "pass"]);
    assert_eq!(game.outcome.unwrap().reason(), EndReason::Rules);
    let expected = [
        "started",
        "boardsize 9",
        "clear_board",
        "komi 6.5",
        "time_settings 0 59 1",
        "play black C3",
        "play white D4",
        "time_left black 59 1",
        "genmove black",
        "play white pass",
        "time_left black 59 1",
        "genmove black",
        "quit",
    ];
    assert_eq!(engines.heard("x"), expected);
}

#[test]
fn a_clock_is_told_as_main_time() {
    let engines = MockEngines::new();
    let game = play_under("go", [&engines.gtp("x", "none", "Resign"), "random"], &["--clock", "90s+2s"]);
    assert_eq!(outcome_summary(game.outcome.as_ref().unwrap()), (Side::O, EndReason::Resigned, "resigned"));
    assert_eq!(engines.heard("x")[4..6], ["time_settings 90 0 0", "time_left black 90 0"]);
}

#[test]
fn refusing_a_required_command_loses_and_names_the_command() {
    for (refused, command) in [("boardsize*", "boardsize 9"), ("play*", "play black C3"), ("genmove*", "genmove white")]
    {
        let engines = MockEngines::new();
        let engine = engines.gtp("o", refused, "pass");
        let game = play_under("go:size=9", ["random", &engine], &["--timeout", "60", "--opening", "c3"]);
        assert_eq!(outcome_summary(game.outcome.as_ref().unwrap()), (Side::X, EndReason::PlayerFailed, "engine_error"));
        let expected = format!("refused the command \"{command}\" with \"unknown command\"");
        assert!(message_of(&game).contains(&expected), "{}", message_of(&game));
    }
}

#[test]
fn an_othello_engine_may_refuse_to_be_told_of_a_pass() {
    let engines = MockEngines::new();
    let players = [&*engines.gtp("x", "none", "pass resign"), &engines.gtp("o", "*pass", "E3")];
    let flags = ["--protocol", "gtp", "--timeout", "60", "--opening", "d3 c3 b3 b2 f5 a3 a1 c1"];
    let game = play_under("othello", players, &flags);
    assert_eq!(notations(&game)[8..], ["pass", "e3"]);
    assert_eq!(engines.heard("o")[1..3], ["boardsize 8", "clear_board"]);
    assert_eq!(engines.times_heard("o", "play black pass"), 1);
}

#[test]
fn a_match_keeps_each_process() {
    let engines = MockEngines::new();
    let [first, second] = ["a", "b"].map(|log| engines.gtp(log, "none", "pass"));
    run(&["match", &first, &second, "--rules", "go:size=5", "--games", "4", "--concurrency", "1", "--timeout", "60"])
        .success();
    let counts =
        ["started", "clear_board", "genmove white", "play black pass"].map(|line| engines.times_heard("a", line));
    assert_eq!(counts, [1, 4, 2, 2]);
}

#[test]
fn other_games_are_refused() {
    run(&["match", "cat", "random", "--games", "2", "--rules", "chess", "--protocol", "gtp"])
        .assert_fails(2, "speaks gtp, which cannot describe chess");
}
