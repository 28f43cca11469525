//! The command line.

mod any_game;
mod audit;
mod boards;
mod chess_and_go;
mod config;
mod cs4341;
mod escaping;
mod keys;
mod listing;
mod logging;
mod play;
mod remote_play;
mod serve;
mod simulate;
mod tls;
mod watch;

use std::process::Command;

use referee::proto::Game;

use crate::support::*;

/// A `referee connect` command that runs a shell script as the bot alice.
fn connect_alice(url: &str, args: &[&str], script: &str) -> Command {
    let mut command = referee(&["connect", "--name", "alice", "--server", url]);
    command.args(args).args(["--", "sh", "-c", script]).env("REFEREE_BOT_SECRET", "secret-of-alice");
    command
}

/// The games that a command printed with `--json`.
fn printed_games(run: CommandOutput) -> Vec<Game> {
    run.success().stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_closed_stdout_is_no_error() {
    let commands: [&[&str]; 2] =
        [&["simulate", "--size", "26"], &["play", "random", "random", "--rules", "tictactoe:size=26"]];
    for args in commands {
        let (mut process, _) = Process::start_and_close_stdout(&mut referee(args), 0);
        assert_eq!(process.exit_status().code(), Some(0));
        assert_eq!(process.stderr(), "");
    }
}

#[test]
fn a_built_in_bot_speaks_on_stdin_and_stdout() {
    let bot = |input| CommandOutput::of(&mut referee(&["bot", "minimax"]), input);
    assert_eq!(bot("orange\r\na1\r\n\r\na2\r\nEND\r\n").success().stdout, "b2\na3\n");
    bot("green\n").assert_fails(1, "blue or orange");
    bot("orange\nd4\n").assert_fails(1, "off the board");
    run(&["bot", "genius"]).assert_fails(2, "random and minimax");
}
