//! Gomocup engines in shell script.

use serde_json::Value;

use super::Site;

/// Fills the row `$1` from the left, so X wins. Its habit may replace any of the functions.
const ENGINE: &str = r#"#!/bin/sh
y=$1
on_line() { line=${line%"$cr"}; }
on_start() { echo OK; }
on_info() { :; }
on_turn() { echo $x,$y; }
cr=$(printf '\r')
HABIT
while read -r line; do
    on_line
    case $line in
        START*|RESTART) x=0; on_start;;
        INFO*) on_info $line;;
        BEGIN|TURN*|DONE) on_turn; x=$((x + 1));;
        END) exit;;
    esac
done
"#;

pub struct Habit {
    script: &'static str,
    /// What its author must pass.
    flags: &'static [&'static str],
}

const fn habit(script: &'static str) -> Habit {
    Habit { script, flags: &[] }
}

/// What real engines do.
pub const HABITS: [Habit; 11] = [
    habit("on_turn() { echo ERROR the table was halved; echo UNKNOWN line; echo $x,$y; }"),
    habit("on_start() { echo ERROR no config file; echo OK; }"),
    habit("on_info() { echo OK; echo UNKNOWN $2; }"),
    habit("on_turn() { echo depth 3; echo 12,500 nodes; echo 0,0,1,2,0,0; echo '. X O'; echo $x,$y; }"),
    habit("on_turn() { echo $x,$y; echo ERROR after the move; yes '. . X O .' | head -n 9000; }"),
    habit("on_turn() { echo $x,$y score 3; }"),
    habit("on_info() { [ $2 = max_memory ] && [ $3 -gt 2147483647 ] && exit 9; }"),
    habit("on_info() { [ $2 = max_memory ] && [ $(($3 / 1024)) = $(ulimit -d) ] && exit 9; }"),
    Habit { script: "on_line() { :; }", flags: &["--set", "a.line_end=lf"] },
    Habit { script: "y=nowhere; on_info() { [ $2 = thread_num ] && y=$3; }", flags: &["--set", "a.info.thread_num=2"] },
    Habit {
        script: "on_info() { [ $2 = timeout_turn ] && ms=$3; }; on_turn() { sleep 0.0$ms; echo $x,$y; }",
        flags: &["--set", "a.timeout=10ms", "--set", "a.margin=60s"],
    },
];

impl Site {
    /// With the engines `a/pbrain-a`, which has the habit `script`, and `b/pbrain-b`.
    pub fn with_engines(script: &str) -> Self {
        let site = Self::new();
        site.install("a/pbrain-a", &ENGINE.replace("HABIT", script));
        site.install("b/pbrain-b", &ENGINE.replace("HABIT", ""));
        site
    }
}

/// The arguments of `command` between those two engines, with ample time unless `flags` set it.
pub fn engines<'a>(command: &'a str, flags: &[&'a str]) -> Vec<&'a str> {
    [&[command, "a/pbrain-a 0", "b/pbrain-b 9", "--rules", "gomoku", "--timeout", "60"], flags].concat()
}

#[track_caller]
pub fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

impl Habit {
    /// Each of two games is won by X.
    pub fn assert_wins_on_the_board(&self, flags: &[&str]) {
        let flags = [&["--games", "2", "--concurrency", "1", "--json"], self.flags, flags].concat();
        let report = json(&Site::with_engines(self.script).run(&engines("match", &flags)).success().stdout);
        assert!(report["forfeitedGames"] == 0 && report["player1"]["wins"] == 1, "{}: {report:#}", self.script);
    }
}
