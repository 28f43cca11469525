//! Each game has cores of its own.

use std::collections::BTreeSet;

use referee::proto::GameState;

use super::{SERVE, serve_stunt, turn_of_o};
use crate::support::*;

fn cores() -> usize {
    std::thread::available_parallelism().unwrap().get()
}

fn allowed_cores(status: &str) -> &str {
    status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap().trim()
}

#[tokio::test]
async fn games_get_a_core_each_and_the_rest_wait_for_one() {
    let site = Site::with_stunt();
    let server = serve_stunt(&site, "cores = 1", "children=1");
    // A server runs at most 64 programs, by default.
    let (mut games, fitting) = (Vec::new(), cores().min(64));
    for _ in 0..fitting {
        games.push(seat(&server, ["a", ""], unhurried()).await);
        turn_of_o(&games[games.len() - 1]).await;
    }
    let waiting = seat(&server, ["a", ""], timed(per_move(AMPLE))).await;
    site.await_stillness(2 * fitting);
    let statuses = site.stunt_threads().into_iter().map(|(dir, _)| std::fs::read_to_string(dir + "/status").unwrap());
    let used: BTreeSet<usize> = statuses.map(|status| allowed_cores(&status).parse().unwrap()).collect();
    assert_eq!((used.len(), waiting.get().await.state()), (fitting, GameState::Waiting));

    // A game with no program needs no core.
    won(&server, unhurried()).await;
    games[0].stop().await;
    assert_eq!(turn_of_o(&waiting).await, 1);
}

#[test]
fn both_sides_of_a_match_or_a_tournament_share_their_games_core() {
    let site = Site::new();
    site.install(
        "bot",
        &format!("#!/bin/sh\ngrep Cpus_allowed_list /proc/self/status >> cores\nexec {}", referee_bot("random")),
    );
    site.write(
        "t.toml",
        "game = 'tictactoe'\nformat = 'round-robin'\ntimeout = 60\ncores = 1\n[agents]\na = './bot'\nb = './bot'",
    );
    let matchup = ["match", "./bot", "./bot", "--games", "2", "--timeout", "60"];
    for args in [
        &[&matchup[..], &["--cores", "1"]].concat(),
        &[&matchup[..], &["--set", "cores=1"]].concat(),
        &vec!["tournament", "t.toml"],
    ] {
        site.write("cores", "");
        site.run(&[args, &["--concurrency", "1"][..]].concat()).success();
        let seen: Vec<usize> = site.read("cores").lines().map(|line| allowed_cores(line).parse().unwrap()).collect();
        assert!(seen.len() == 4 && seen[0] == seen[1], "{args:?}: {seen:?}");
    }
}

#[test]
fn settings_that_cannot_be_met_are_refused() {
    let site = Site::new();
    for (config, message) in [
        (format!("cores = {}", cores() + 1), "but the referee has only"),
        ("cores = 0".into(), "must be a whole number from 1"),
        ("cores = 1\n[bots.a]\ncommand = 'true'\npause = false".into(), "has `pause = false`"),
        ("pause = 'yes'".into(), "must be true or false"),
        ("processes = 10".into(), "the processes limit for all bots needs the sandbox"),
        ("[bots.a]\ncommand = 'true'\ntotal_memory = '1GiB'".into(), "the total_memory limit for"),
        ("sandbox = true\nprocesses = 0".into(), "must be a whole number from 1"),
    ] {
        site.write("referee.toml", config);
        site.run(SERVE).assert_fails(1, message);
    }
    for key in ["cores = 1", "pause = true"] {
        site.write("t.toml", format!("game = 'tictactoe'\n{key}\n[agents]\na = 'random'\nb = 'minimax'"));
        site.run(&["tournament", "t.toml", "--server", "http://127.0.0.1:0"])
            .assert_fails(1, "cannot be had with --server");
    }
}
