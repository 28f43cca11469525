//! `referee tictactoe` and `referee laskermorris`.

use crate::support::*;

/// Runs the cs4341 command for the game's rules, with the shell script `blue` against a well-behaved orange.
fn run_cs4341(script: &FixedGame, blue: &str, args: &[&str]) -> CommandOutput {
    run(&[&[script.rules, "-p1", &sh(blue), "-p2", &sh(&script.orange()), "-nv", "-nr"], args].concat()).success()
}

#[test]
fn the_last_line_matches_the_original_referee_and_earlier_lines_say_who_won_and_why() {
    for (script, [blue, orange]) in FixedGame::all().iter().zip([["BLUE", "ORANGE"], ["blue", "orange"]]) {
        let won = run_cs4341(script, &script.blue(), &["-t", "30"]);
        assert_eq!(won.last_line(), format!("Game over! Winner: {blue}"));
        assert!(won.stdout.contains(&format!("\nO (orange): {}\n", sh(&script.orange()))));
        assert!(!won.stdout.contains("X plays"));

        let lost = run_cs4341(script, "echo ouch >&2; exit 4", &["-t", "30"]);
        assert!(
            lost.stdout.ends_with(&format!("exited with status 4 instead of answering\nGame over! Winner: {orange}\n"))
        );
        assert!(lost.stdout.contains("| ouch"));
    }
}

#[test]
fn a_tic_tac_toe_bot_plays_itself_without_a_second_player() {
    for flag in ["-p", "--player", "--player1"] {
        assert_eq!(
            run(&["tictactoe", flag, &referee_bot("minimax"), "--no-visual", "-t", "30"]).success().last_line(),
            "Game over! Draw!"
        );
    }
}

#[test]
fn missing_players_are_prompted_for() {
    let played = CommandOutput::of(&mut referee(&["laskermorris", "-nv", "-nr"]), "false\n\ntrue\n").success();
    assert!(played.stdout.starts_with("Player 1's command: Player 2's command: "));
    assert!(played.stdout.contains("(orange): true"));
    run(&["tictactoe", "-nv"]).assert_fails(2, "player 1 is missing");
}

#[test]
fn colours_are_drawn_by_default_only_in_lasker_morris_and_the_last_flag_wins() {
    let is_first_blue =
        |args: &[&str]| run(&[args, &["-nv", "-p1=true", "-p2=false"]].concat()).stdout.contains("(blue): true");
    for fixed in [&["tictactoe"][..], &["laskermorris", "-r", "-nr"]] {
        assert!((0..24).all(|_| is_first_blue(fixed)), "{fixed:?}");
    }
    // These commands take no seed, so run them until each colour has been drawn.
    for drawn in [&["laskermorris"][..], &["tictactoe", "-nr", "-r"]] {
        for wanted in [true, false] {
            wait_until_blocking("each colour to be drawn", || is_first_blue(drawn) == wanted);
        }
    }
}

#[test]
fn start_up_time_is_charged_and_only_lasker_morris_has_a_margin() {
    let [tictactoe, lasker] = FixedGame::all();
    let late = |script: &FixedGame, pause| {
        run_cs4341(script, &format!("sleep {pause}; {}", script.blue()), &["-t", "0.3"]).stdout
    };
    // Both are past the limit and within a margin of 0.5 s. Each is over 0.4 s from the other result.
    assert!(late(&tictactoe, "0.75").contains("(X) ran out of time, with no move in the 300 ms allowed"));
    assert!(late(&lasker, "0.36").ends_with("Winner: blue\n"));
}

#[test]
fn debug_prints_the_board_with_its_lines_and_hands() {
    let [_, script] = FixedGame::all();
    let board = "  7  .-----------.-----------.
     |           |           |
  6  |   .-------.-------.   |
     |   |       |       |   |
  5  |   |   .---.---.   |   |
     |   |   |       |   |   |
  4  .---.---.       .---.---.
     |   |   |       |   |   |
  3  |   |   .---.---.   |   |
     |   |       |       |   |
  2  |   .-------.-------.   |
     |           |           |
  1  .-----------X-----------.
     a   b   c   d   e   f   g
     In hand: X 9, O 10
";
    assert!(run_cs4341(&script, "echo h1 d1 r0", &["-nd", "-d", "-nl", "--port", "9000"]).stdout.contains(board));
}

#[test]
fn the_log_is_appended_to_in_the_original_referees_format() {
    let workdir = Workdir::new();
    for _ in 0..2 {
        let args = ["tictactoe", "-nv", "-l", "-p", &sh("read colour; echo B2"), "-p2", &sh("echo b2")];
        CommandOutput::of(referee(&args).current_dir(&workdir), "").success();
    }
    let log = std::fs::read_to_string(workdir.path("log.txt")).unwrap();
    let (times, mut lines): (Vec<_>, Vec<_>) = log.lines().map(|line| line.split_once("] ").unwrap()).unzip();
    assert!(times.iter().all(|time| time.replace(char::is_numeric, "0") == "[0000-00-00 00:00:00.000000"), "{log}");
    lines[..2].sort();
    assert_eq!(lines[..5], ["WRITE: blue", "WRITE: orange", "READ: B2", "WRITE: b2", "READ: b2"]);
    assert_eq!(lines.len(), 10);
}

#[test]
fn exit_statuses_match_the_original_referee() {
    run(&["tictactoe", "-nv", "-p", "./no-such-bot"]).assert_fails(1, "could not be started");
    run(&["laskermorris", "-nv", "-p1", "true", "-p2", "true", "-t", "soon"]).assert_fails(2, "not a duration");
    run(&["laskermorris", "-nx"]).assert_fails(2, "unexpected argument");
}

#[test]
fn the_built_in_bots_play_lasker_morris() {
    let args = ["laskermorris", "-nv", "-nr", "-p1", "minimax", "-p2", &referee_bot("random --seed 1"), "-t", "30"];
    // Minimax has no seed here, and its depth depends on the machine, so a game may be drawn for lack of captures.
    let decided = (0..5).map(|_| run(&args).success()).find(|played| played.last_line() != "Game over! Draw!").unwrap();
    let next_to_last_line = decided.stdout.lines().rev().nth(1).unwrap();
    assert!(next_to_last_line.contains("minimax (X) wins: O has"), "{decided:?}");
}
