//! Tells a game's events to a person. It reads wire messages, so it serves local and remote games.

use std::fmt::Write;
use std::time::Duration;

use anstyle::Style;

use super::drawing::{self, DIM};
use crate::rules::{BySide, Side};
use crate::text::{self, printable};
use crate::wire::pb::game_event::Kind;
use crate::wire::{decode, pb};

const STDERR_LINES_SHOWN: usize = 10;
const BOLD: Style = Style::new().bold();

#[derive(Default)]
pub struct Narrator {
    names: BySide<String>,
}

impl Narrator {
    pub fn tell(&mut self, event: &pb::GameEvent) -> String {
        match &event.kind {
            Some(Kind::GameCreated(pb::GameCreated { game: Some(game) })) => self.introduce(game),
            Some(Kind::MovePlayed(pb::MovePlayed { r#move: Some(played), board: Some(board) })) => {
                format!("{}\n{}\n", self.describe_move(played), drawing::board(board))
            }
            Some(Kind::MoveRejected(rejected)) => format!("Rejected: {}\n\n", printable(&rejected.message)),
            Some(Kind::GameFinished(finished)) => self.conclude(finished),
            _ => String::new(),
        }
    }

    fn introduce(&mut self, game: &pb::Game) -> String {
        for seat in [&game.player1, &game.player2].into_iter().flatten() {
            self.names[decode::side(seat.side)] = printable(&seat.name).into();
        }
        let mut told =
            format!("{}, {}\n", printable(&game.rules), describe_time_control(game.time_control.unwrap_or_default()));
        for side in Side::BOTH {
            let _ = writeln!(told, "{} ({}): {}", drawing::mark(side.mark()), side.colour(), self.names[side]);
        }
        format!("{told}\n{}\n", game.board.as_ref().map(drawing::board).unwrap_or_default())
    }

    fn describe_move(&self, played: &pb::Move) -> String {
        let mut timing = played.think_time.and_then(decode::span).map_or_else(|| "opening".into(), rounded);
        if let Some(clock) = played.think_time.and(played.clock).and_then(decode::span) {
            let _ = write!(timing, ", {} left", rounded(clock));
        }
        let mark = drawing::mark(decode::side(played.side).mark());
        format!("{}. {mark} plays {} {DIM}({timing}){DIM:#}", u64::from(played.ply) + 1, printable(&played.notation))
    }

    fn conclude(&self, finished: &pb::GameFinished) -> String {
        let Some(outcome) = &finished.outcome else { return String::new() };
        let is_forfeit = matches!(
            outcome.reason(),
            pb::EndReason::Timeout | pb::EndReason::IllegalMove | pb::EndReason::PlayerFailed
        );
        let mut told = String::new();
        for seat in [&finished.player1, &finished.player2].into_iter().flatten() {
            if is_forfeit && seat.side != outcome.winner {
                told += &last_lines_of_stderr(seat);
            }
        }
        format!("{told}{BOLD}Result: {}{BOLD:#}\n", printable(&outcome.message))
    }
}

fn last_lines_of_stderr(seat: &pb::Seat) -> String {
    let lines: Vec<_> = seat.stderr_tail.trim_end().lines().collect();
    if lines.is_empty() {
        return String::new();
    }
    let mut told = format!("The last lines of stderr from {} ({}):\n", printable(&seat.name), decode::side(seat.side));
    for line in &lines[lines.len().saturating_sub(STDERR_LINES_SHOWN)..] {
        let _ = writeln!(told, "  {DIM}|{DIM:#} {}", printable(&line.replace('\t', "    ")));
    }
    told + "\n"
}

fn describe_time_control(control: pb::TimeControl) -> String {
    let spelled = |span: Option<_>| span.and_then(decode::span).map(text::duration);
    let parts = [
        spelled(control.move_timeout).map(|limit| format!("{limit} a move")),
        spelled(control.initial).map(|initial| format!("{initial} a side")),
        spelled(control.increment).map(|increment| format!("plus {increment} after each move")),
        control.unlimited.then(|| "no time limit".into()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn rounded(span: Duration) -> String {
    match span.as_secs() {
        0 => format!("{:.1} ms", span.as_secs_f64() * 1e3),
        _ => format!("{:.2} s", span.as_secs_f64()),
    }
}
