//! The command line.

mod audit;
mod background;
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

use std::process::Stdio;

use crate::support::{Run, referee, run};

#[test]
fn a_closed_stdout_is_no_error() {
    let commands: [&[&str]; 2] =
        [&["simulate", "--size", "26"], &["play", "random", "random", "--rules", "tictactoe:size=26"]];
    for args in commands {
        let mut child = referee(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    }
}

#[test]
fn a_built_in_bot_speaks_on_stdin_and_stdout() {
    let bot = |input| Run::of(&mut referee(&["bot", "minimax"]), input);
    assert_eq!(bot("orange\r\na1\r\n\r\na2\r\nEND\r\n").success().stdout, "b2\na3\n");
    bot("green\n").assert_fails(1, "blue or orange");
    bot("orange\nd4\n").assert_fails(1, "off the board");
    run(&["bot", "genius"]).assert_fails(2, "random and minimax");
}
