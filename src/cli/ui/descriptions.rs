//! Phrases that several commands print: time controls, resource usage, losing moves and the end of a bot's stderr.

use super::drawing::DIM;
use crate::rules::Side;
use crate::rules::solve::Blunder;
use crate::text::{self, printable, rounded};
use crate::wire::{decode, pb};

const STDERR_LINES_SHOWN: usize = 10;

/// Whether `side` lost by a fault that its stderr may explain.
pub fn is_forfeit_by(outcome: &pb::Outcome, side: i32) -> bool {
    use pb::EndReason::{IllegalMove, PlayerFailed, Timeout};
    let reason = match outcome.places.iter().find(|place| place.side == side) {
        Some(place) => place.forfeit(),
        None if side == outcome.winner => return false,
        // There is no result, since every side failed.
        None => outcome.reason(),
    };
    matches!(reason, Timeout | IllegalMove | PlayerFailed)
}

pub fn describe_blunder(blunder: &Blunder) -> String {
    format!(
        "The losing move was move {}, {} at {}; {} would have held the game.",
        blunder.ply + 1,
        blunder.side,
        blunder.played,
        blunder.holding.join(" or ")
    )
}

/// The last few lines, escaped so that they are safe to print.
pub fn last_lines(stderr_tail: &str) -> impl Iterator<Item = String> {
    let lines = stderr_tail.trim_end().lines();
    let earlier = lines.clone().count().saturating_sub(STDERR_LINES_SHOWN);
    lines.skip(earlier).map(|line| printable(&line.replace('\t', "    ")).into_owned())
}

pub fn last_lines_of_stderr(name: &str, side: Side, stderr_tail: &str) -> String {
    let lines: String = last_lines(stderr_tail).map(|line| format!("  {DIM}|{DIM:#} {line}\n")).collect();
    if lines.is_empty() {
        return String::new();
    }
    format!("The last lines of stderr from {} ({side}):\n{lines}\n", printable(name))
}

pub fn describe_usage(usage: pb::Usage) -> String {
    let [cpu_time, memory] = usage_cells(Some(usage));
    format!("{cpu_time} of CPU time and {memory} of memory")
}

/// For a table: the CPU time, and the peak of memory.
pub fn usage_cells(usage: Option<pb::Usage>) -> [String; 2] {
    let cpu_time = usage.and_then(|usage| decode::span(usage.cpu_time?)).map(rounded);
    let memory = usage.map(|usage| text::bytes(usage.peak_memory_bytes));
    [cpu_time, memory].map(|cell| cell.unwrap_or_else(|| "-".into()))
}

pub fn describe_time_control(control: pb::TimeControl) -> String {
    let duration = |span: Option<_>| span.and_then(decode::span).map(text::duration);
    let parts = [
        duration(control.initial).map(|initial| format!("{initial} each")),
        duration(control.increment).map(|increment| format!("plus {increment} a move")),
        duration(control.move_timeout).map(|limit| match control.initial {
            Some(_) => format!("at most {limit} for one move"),
            None => format!("{limit} a move"),
        }),
        duration(control.margin).map(|margin| format!("a margin of {margin}")),
        control.unlimited.then(|| "no time limit".into()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
