//! `referee play`.

use referee::proto::{EndReason, Side};

use crate::support::*;

#[test]
fn play_prints_each_move_with_its_time_and_ends_with_who_won_and_why() {
    let script = FixedGame::tictactoe();
    let played = run(&["play", &sh(&script.blue()), &sh(&script.orange()), "--timeout", "30"]).success();
    assert!(played.stdout.contains("  3  X . .\n  2  X O .\n  1  X O .\n     a b c\n"), "{}", played.stdout);
    let last_move = played.stdout.lines().find(|line| line.starts_with("5. X plays a3 (")).unwrap();
    assert!(last_move.ends_with("s)"));
    assert!(played.last_line().ends_with("(X) wins: 3 in a row (a1 a2 a3)"));
    assert!(played.stdout.contains("The losing move was move 2, O at b1; b2 would have held the game.\n"));
    assert_eq!(played.stderr, "");
}

#[test]
fn a_failed_bots_last_lines_are_shown_as_text() {
    let bot = sh(r"seq 100 >&2; printf '\033[2Jboom\n' >&2; printf '\033]0;x\007\n'");
    let played = run(&["play", &bot, "random", "--trace", "--timeout", "30"]).success();
    assert!(played.stdout.contains("  | 100\n  | \\u{1b}[2Jboom\n"), "{}", played.stdout);
    assert!(!played.stdout.contains("| 90\n"), "{}", played.stdout);
    assert!(!(played.stdout + &played.stderr).contains(['\x1b', '\x07']));
}

#[test]
fn colour_is_left_out_unless_the_terminal_wants_it() {
    let has_colour = |variables: &[&str]| {
        let mut command = referee(&["play", "random", "random"]);
        CommandOutput::of(command.envs(variables.iter().map(|name| (name, "1"))), "").stdout.contains('\x1b')
    };
    assert!(!has_colour(&[]));
    assert!(has_colour(&["CLICOLOR_FORCE"]));
    assert!(!has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn a_person_may_retype_a_bad_move() {
    let played =
        CommandOutput::of(&mut referee(&["play", "human", "human"]), "a1\nA1\nhelp\n\nb1\na2\nb2\na3\n").success();
    assert!(played.stdout.starts_with("tictactoe, no time limit"));
    assert!(played.stdout.contains("You typed \"A1\", which is taken. Try again."), "{}", played.stdout);
    assert_eq!(played.last_line(), "Result: human (X) wins: 3 in a row (a1 a2 a3)");
}

#[test]
fn a_person_resigns_at_the_end_of_input() {
    assert_eq!(play(&["human", "random"]).outcome.unwrap().reason(), EndReason::Resigned);
}

#[test]
fn a_person_has_a_limit_if_one_is_given() {
    let (input, _silent_person) = std::io::pipe().unwrap();
    let output = referee(&["play", "human", "random", "--timeout", "50ms"]).stdin(input).output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("human (X) ran out of time"));
}

#[test]
fn a_seed_fixes_the_sides_and_the_moves() {
    let summary = |seed: u32| {
        let game = play(&["random", "minimax", "--random-assignment", "--seed", &seed.to_string()]);
        (notations(&game).join(" "), game.player1.unwrap().side())
    };
    let games: Vec<_> = (0..8).map(summary).collect();
    assert_eq!(games, (0..8).map(summary).collect::<Vec<_>>());
    assert!([Side::X, Side::O].iter().all(|side| games.iter().any(|game| game.1 == *side)));
}

#[test]
fn an_opening_is_on_the_board_before_play() {
    for opening in [&["--opening", "b2,a1"][..], &["--opening", "B2 a1"], &["--opening", "b2", "--opening", "a1"]] {
        let game = play(&[&["random", "random"], opening].concat());
        assert_eq!(notations(&game)[..2], ["b2", "a1"]);
        assert!(game.moves[1].think_time.is_none());
        assert!(game.moves[2].think_time.is_some());
    }
}

#[test]
fn a_move_of_an_opening_may_have_several_words() {
    let game = play(&["random", "random", "--rules", "laskermorris", "--opening", "h1 d1 r0 h2 d2 r0, d1 a1 r0"]);
    assert_eq!(notations(&game)[..3], ["h1 d1 r0", "h2 d2 r0", "d1 a1 r0"]);
}

#[test]
fn a_clock_alone_sets_no_limit_per_move() {
    let control = play(&["random", "random", "--clock", "60s+1s"]).time_control.unwrap();
    assert_eq!(control.move_timeout, None);
    assert_eq!(control.initial, millis(60_000));
    assert_eq!(control.increment, millis(1000));
}

#[test]
fn a_trace_has_every_line_with_its_time_and_side() {
    let script = FixedGame::tictactoe();
    let trace =
        run(&["play", &sh(&script.blue()), &sh(&script.orange()), "--trace", "--timeout", "30"]).success().stderr;
    let of_side = |side: &str| {
        let lines =
            trace.lines().map(|line| line.split_once("s] referee ").unwrap().1).filter(|line| line.contains(side));
        lines.map(|line| line.replace(side, "")).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(of_side(" X:"), "-> blue, <- a1, -> b1, <- a2, -> b2, <- a3");
    assert_eq!(of_side(" O:"), "-> orange, -> a1, <- b1, -> a2, <- b2, -> a3");
}

#[test]
fn bad_usage_is_status_2_and_a_command_that_cannot_start_is_status_1() {
    run(&["play", "random", "./no-such-bot"]).assert_fails(1, "no such program");
    run(&["play", "random", "/"]).assert_fails(1, "permission denied");
    run(&["play", "random", "'unclosed"]).assert_fails(2, "unclosed quote");
    run(&["play", "random", " "]).assert_fails(2, "empty");
    run(&["play", "random", "random", "--rules", "shogi"]).assert_fails(2, "no rules named");
    run(&["play", "random", "random", "--timeout", "0"]).assert_fails(2, "more than zero");
    run(&["play", "random", "random", "--opening", "a1,a1"]).assert_fails(2, "taken");
    run(&["play", "random", "true", "--opening", "a1"]).assert_fails(2, "cannot give a bot a position");
}
