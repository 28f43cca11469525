//! Whole commands, measured from outside.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::binary::Binary;
use crate::process::{helper, run_to_end};
use crate::report::{self, RUNS, median, micros_each, millis};
use crate::{engine, floors};

/// The result of `referee match` between two instant engines.
pub struct Match {
    pub cpu_time: Duration,
    pub time_losses: u64,
}

pub fn play_match(binary: &Binary, games: usize, more_arguments: &[&str]) -> Match {
    let program = std::env::current_exe().unwrap();
    let command = shlex::try_join([program.to_str().unwrap(), engine::ROLE]).unwrap();
    let arguments = ["match", &command, &command, "--rules", "gomoku", "--protocol", "gomocup", "--json"];
    let (output, cpu_time) =
        run_to_end(binary.command(&arguments).args(["--games", &games.to_string()]).args(more_arguments));
    let report: Value = serde_json::from_str(&output).unwrap();
    let total = |field: &str| {
        let of = |player: &str| report[player].pointer(field).and_then(Value::as_u64).unwrap_or(0);
        of("player1") + of("player2")
    };
    let time_losses = total("/lossesByCause/timeout");
    assert_eq!(total("/lossesByCause/on_the_board") + time_losses, games as u64, "{report}");
    if time_losses == 0 {
        assert_eq!(report["player1"]["wins"], games / 2, "{report}");
        assert_eq!(total("/moves"), (games * engine::MOVES_A_GAME) as u64, "{report}");
    }
    Match { cpu_time, time_losses }
}

pub fn engine_match() {
    const GAMES: usize = 1000;
    let run = |_| {
        let floor = micros_each(run_to_end(&mut helper(floors::PIPE_ROLE)).1, floors::ROUND_TRIPS);
        let played = play_match(&Binary::measured(), GAMES, &["--concurrency", "1"]);
        assert_eq!(played.time_losses, 0);
        (floor, micros_each(played.cpu_time, GAMES * engine::MOVES_A_GAME))
    };
    let runs: Vec<_> = (0..7).map(run).collect();
    let (floor, cost) = (median(runs.iter().map(|run| run.0)), median(runs.iter().map(|run| run.1)));
    let ratio = median(runs.iter().map(|(floor, cost)| cost / floor));
    report::figure("a line's round trip over pipes", format!("{floor:.1} µs"));
    let measured = format!("{cost:.1} µs a move, {ratio:.2}× the round trip");
    report::figure("`match` between two engines", measured);
}

/// The median time from start to exit, in milliseconds.
fn time(arguments: &[&str], runs: usize, check: impl Fn(&str)) -> f64 {
    median((0..runs).map(|_| {
        let start = Instant::now();
        let (output, _) = run_to_end(&mut Binary::measured().command(arguments));
        let elapsed = start.elapsed();
        check(&output);
        millis(elapsed)
    }))
}

pub fn simulate() {
    const GAMES: f64 = 2e6;
    // The mean length of a random 3×3 game.
    const MOVES_A_GAME: f64 = 3203.0 / 420.0;
    let total = time(&["simulate", "--games", &GAMES.to_string()], RUNS, |output| {
        let counts = output.lines().map(|line| line.split([':', '(']).nth(1).unwrap().trim().parse::<f64>().unwrap());
        let errors = counts.zip([737.0 / 1260.0, 121.0 / 420.0, 8.0 / 63.0]).map(|(count, odds)| count / GAMES - odds);
        assert_eq!(errors.filter(|error| error.abs() < 0.003).count(), 3, "{output}");
    });
    let nanos = total * 1e6 / (GAMES * MOVES_A_GAME);
    report::figure("`simulate --games`", format!("{nanos:.0} ns a move"));
}

pub fn one_game() {
    let bot = shlex::try_join([&Binary::measured().path, "bot", "random"]).unwrap();
    let total = time(&["tictactoe", "-nv", "-p", &bot], 10 * RUNS, |output| {
        assert!(output.contains("in a row") || output.contains("the board is full"), "{output}");
    });
    report::figure("one `referee tictactoe -nv`", format!("{total:.1} ms"));
}
