//! What is said of a bot that fails before its first move.

use crate::support::*;

#[test]
fn the_message_names_the_likely_slip_and_not_the_others() {
    const SLIPS: [&str; 5] = [
        "seems to speak the gomocup",
        "seems to speak the cs4341",
        "set `line_end` to lf",
        "slow to start",
        "must flush",
    ];
    let [gomocup, cs4341, line_end, slow, flush] = SLIPS;
    for (script, command, protocol, named) in [
        ("", "sh a/pbrain-a 0", "cs4341", &[gomocup][..]),
        ("read a; echo UNKNOWN $a", "sh a/bot", "cs4341", &[gomocup]),
        ("read colour; echo h8", "sh a/bot", "gomocup", &[cs4341]),
        (
            "on_line() { case $line in BEGIN?) line=BEGAN; echo UNKNOWN;; esac; }",
            "a/pbrain-a 0",
            "gomocup",
            &[line_end],
        ),
        ("on_line() { :; }", "a/pbrain-a 0", "gomocup", &[line_end, flush]),
        ("sleep 600", "sh a/bot", "cs4341", &[slow]),
        ("sleep 600", "a/pbrain-a 0", "gomocup", &[slow]),
        ("read colour; sleep 600", "sh a/bot", "cs4341", &[flush]),
        ("exit 1", "sh a/bot", "gomocup", &[]),
    ] {
        let site = Site::with_engines(script);
        site.write("a/bot", script);
        let args = ["play", command, "random", "--rules", "gomoku", "--timeout", "0.5", "--protocol", protocol];
        let played = site.run(&args).success();
        let said: Vec<_> = SLIPS.into_iter().filter(|slip| played.last_line().contains(slip)).collect();
        assert_eq!(said, named, "{script}: {}", played.last_line());
    }
}

#[test]
fn a_file_that_is_there_gets_the_real_cause() {
    for (command, text, cause) in [
        ("bot.sh", "#!/bin/sh\n", r#"not on PATH; write "./bot.sh""#),
        ("./bot.sh", "#!/bin/sh\r\n", "#! line ends with CRLF"),
        ("./bot.sh", "#! /no/python -u\n", r#"a missing interpreter, "/no/python""#),
    ] {
        let site = Site::new();
        site.install("bot.sh", text);
        site.run(&["play", command, "random"]).assert_fails(1, cause);
        site.run(&["match", command, "random", "--games", "2"]).assert_fails(1, cause);
        site.run(&["audit", command]).assert_fails(1, cause);
    }
}
