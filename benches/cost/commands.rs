//! Whole commands, timed from outside.

use std::process::Command;
use std::time::Instant;

use crate::server::BINARY;
use crate::{RUNS, median};

/// The median time in seconds.
fn time(args: &[&str], runs: usize, check: impl Fn(&str)) -> f64 {
    let run = |_| {
        let start = Instant::now();
        let output = Command::new(BINARY).args(args).output().unwrap();
        let seconds = start.elapsed().as_secs_f64();
        check(str::from_utf8(&output.stdout).unwrap());
        seconds
    };
    median((0..runs).map(run).collect())
}

pub fn simulate() {
    const GAMES: f64 = 2e6;
    // The mean length of a random 3×3 game.
    const MOVES_A_GAME: f64 = 3203.0 / 420.0;
    let seconds = time(&["simulate", "--games", &GAMES.to_string()], RUNS, |report| {
        let x_wins: f64 = report.split(' ').nth(2).unwrap().parse().unwrap();
        assert!((x_wins / GAMES - 737.0 / 1260.0).abs() < 0.003, "{report}");
    });
    println!("simulate: {:.0} ns a move", seconds * 1e9 / (GAMES * MOVES_A_GAME));
}

pub fn one_game() {
    let bot = format!("{} bot random", shlex::try_quote(BINARY).unwrap());
    let seconds = time(&["tictactoe", "-nv", "-p", &bot], 10 * RUNS, |report| {
        assert!(report.contains("in a row") || report.contains("the board is full"), "{report}");
    });
    println!("one game of `referee tictactoe`: {:.1} ms", seconds * 1e3);
}
