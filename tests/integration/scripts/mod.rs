//! Games that are written in Luau, or run as a program.

mod authoring;
#[cfg(target_os = "linux")]
mod containment;
mod faults;
mod playing;
mod programs;
mod rated;
mod stored;

use crate::support::*;

/// The example in the manual.
fn nim() -> &'static str {
    let guide = include_str!("../../../docs/guides/write-a-game.md");
    guide.split("<<'END'\n").nth(1).unwrap().split("END\n").next().unwrap()
}

/// A game in which each side takes 1 or 2 from 5, and whoever takes the last wins. The code `on_two` is on line 7,
/// and runs for the move `2`.
fn countdown(on_two: &str) -> String {
    format!(
        r#"return {{
            api = 1, description = "The last one wins.", max_plies = 9,
            start = function() return {{ left = 5 }} end,
            moves = function(state) return if state.left > 1 then {{ "1", "2" }} else {{ "1" }} end,
            view = function(state) return {{ rows = {{ "." }}, labels = {{ a1 = state.left }} }} end,
            result = function(state, side) return state.left == 0 and {{ winner = side == "X" and "O" or "X" }} end,
            play = function(state, _, move) if move == "2" then {on_two} end; state.left -= tonumber(move) end,
        }}"#
    )
}

/// A working directory with these scripts, by name and text, for `--rules-dir` to load.
fn workdir_with(scripts: &[(&str, &str)]) -> Workdir {
    let workdir = Workdir::new();
    for (name, text) in scripts {
        workdir.write(&format!("{name}.luau"), text);
    }
    workdir
}

fn serve(workdir: &Workdir) -> Server {
    workdir.serve(&["--rules-dir", &workdir.arg("")])
}

/// A bot for the cs4341 protocol that always takes 1.
const TAKES_ONE: &str = r#"read colour; [ "$colour" = blue ] && echo 1; while read move; do echo 1; done"#;
