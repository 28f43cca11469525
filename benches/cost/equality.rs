//! Whether an opponent can slow an honest bot, and what pausing and cores of their own cost a match.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::Value;

use crate::binary::Binary;
use crate::commands::play_match;
use crate::process::run_to_end;
use crate::report::{self, RUNS, interleaved};

const STUNT_SOURCE: &str = include_str!("../../tests/data/bots/stunt.c");

/// Each with whether it is for the sandbox alone.
const OPPONENTS: [(&str, bool); 5] =
    [("threads=8", false), ("children=8", false), ("sessions=8", true), ("hoppers=8", true), ("timers=8", true)];

/// With one core for the game, so that whatever the opponent gets is taken from the honest bot.
const SETTINGS: [&[&str]; 2] = [&["--cores", "1"], &["--cores", "1", "--sandbox"]];

/// The mean time of a move that needs 250 ms of CPU, in milliseconds.
fn think_time(stunt: &Path, opponent: &str, settings: &[&str]) -> f64 {
    let [honest, opponent] = ["think=250", opponent].map(|stunts| format!("{} {stunts}", stunt.display()));
    let arguments = ["match", &honest, &opponent, "--games", "2", "--concurrency", "1", "--timeout", "1s", "--json"];
    let report: Value =
        serde_json::from_str(&run_to_end(Binary::measured().command(&arguments).args(settings)).0).unwrap();
    assert!(report["player1"]["firstForfeits"].as_object().unwrap().is_empty(), "{report}");
    report["player1"]["meanMoveMs"].as_f64().unwrap()
}

pub async fn opponents() {
    let dir = tempfile::tempdir().unwrap();
    let (source, stunt) = (dir.path().join("stunt.c"), dir.path().join("stunt"));
    std::fs::write(&source, STUNT_SOURCE).unwrap();
    assert!(Command::new("cc").arg("-pthread").arg("-o").args([&stunt, &source]).status().unwrap().success());
    let has_bubblewrap = Command::new("bwrap").arg("--version").output().is_ok();
    for settings in SETTINGS {
        let is_sandboxed = settings.contains(&"--sandbox");
        if is_sandboxed && !has_bubblewrap {
            return report::figure("in the sandbox", "not measured, since there is no bwrap".into());
        }
        for (opponent, _) in OPPONENTS.iter().filter(|(_, needs_sandbox)| is_sandboxed || !needs_sandbox) {
            let run = async || ["", opponent].map(|opponent| think_time(&stunt, opponent, settings));
            let [idle, beside] = interleaved(3, run).await;
            let measured = format!("{beside:.0} ms a move, {:.2}× that against an idle one", beside / idle);
            report::figure(&format!("against {opponent}, with {}", settings.join(" ")), measured);
        }
    }
}

pub async fn cores() {
    const GAMES: usize = 1000;
    const WAYS: [&[&str]; 5] = [
        &["--concurrency", "1"],
        &["--concurrency", "1", "--pause"],
        &["--concurrency", "1", "--cores", "1"],
        &["--concurrency", "2"],
        &["--cores", "1"],
    ];
    let seconds = |way: &[&str]| {
        let start = Instant::now();
        assert_eq!(play_match(&Binary::measured(), GAMES, way).time_losses, 0);
        start.elapsed().as_secs_f64()
    };
    for (way, seconds) in WAYS.iter().zip(interleaved(RUNS, async || WAYS.map(seconds)).await) {
        report::figure(&format!("{GAMES} games with {}", way.join(" ")), format!("{seconds:.2} s"));
    }
}
