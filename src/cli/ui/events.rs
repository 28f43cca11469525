//! Turns a game's events into text for a person. It reads wire messages, so it serves local and remote games.

use std::fmt::Write;

use anstyle::Style;

use super::descriptions::{
    describe_blunder, describe_time_control, describe_usage, is_forfeit_by, last_lines_of_stderr,
};
use super::drawing::{DIM, ViewPrinter, side_mark};
use super::table;
use crate::cli::game_rows::seats_by_side;
use crate::rules::solve::losing_move;
use crate::rules::{Compiled, Move, Rules, SideSet};
use crate::text::{self, printable, rounded};
use crate::wire::pb::game_event::Kind;
use crate::wire::{decode, pb};

const BOLD: Style = Style::new().bold();

/// Formats the events of one game, which it must be given in order.
#[derive(Default)]
pub struct EventFormatter {
    hides_moves: bool,
    /// `None` for a script, and for rules that only a newer server knows.
    rules: Option<Compiled>,
    /// Kept only where the game is small enough to solve.
    moves: Vec<Move>,
    kind: pb::GameKind,
    printer: ViewPrinter,
    /// The sides that have forfeited.
    left: SideSet,
    last_board: pb::Board,
}

impl EventFormatter {
    /// A formatter that shows only who plays, and how the game ends.
    pub fn without_moves() -> Self {
        Self { hides_moves: true, ..Self::default() }
    }

    /// Empty for an event that is not shown.
    pub fn format(&mut self, event: &pb::GameEvent) -> String {
        match &event.kind {
            Some(Kind::GameCreated(pb::GameCreated { game: Some(game) })) => self.describe_start(game),
            Some(Kind::MovePlayed(pb::MovePlayed { r#move: Some(played), board: Some(board) })) => {
                if let Some(rules) = &self.rules
                    && rules.is_solvable()
                {
                    self.moves.extend(rules.position_after(&self.moves).parse(&played.notation));
                }
                if self.hides_moves {
                    return String::new();
                }
                format!("{}\n{}", self.describe_move(played), self.draw_after_move(board))
            }
            Some(Kind::MoveSealed(sealed)) if !self.hides_moves => {
                format!("{DIM}{} has sealed a move.{DIM:#}\n", decode::side(sealed.side))
            }
            Some(Kind::SideLeft(left)) => {
                self.left.insert(decode::side(left.side));
                format!("{} is out: {}\n", side_mark(left.side), printable(&left.message))
            }
            Some(Kind::MoveRejected(rejected)) if !self.hides_moves => {
                format!("Rejected: {}\n\n", printable(&rejected.message))
            }
            Some(Kind::GameFinished(finished)) => self.describe_end(finished),
            _ => String::new(),
        }
    }

    /// Of moves that are made at once, only the last changes the board. So a step gets one drawing.
    fn draw_after_move(&mut self, board: &pb::Board) -> String {
        if self.kind.own_order && *board == self.last_board {
            return String::new();
        }
        let before = std::mem::replace(&mut self.last_board, board.clone());
        self.printer.draw(board, Some(&before)) + "\n"
    }

    fn describe_move(&self, played: &pb::Move) -> String {
        let start = format!("{}. {}", u64::from(played.ply) + 1, side_mark(played.side));
        let action = match played.notation.as_str() {
            "" if self.left.contains(decode::side(played.side)) => return format!("{start} makes no move"),
            "" => "moves in secret".into(),
            notation => format!("plays {}", printable(notation)),
        };
        format!("{start} {action} {DIM}({}){DIM:#}", describe_timing(played))
    }

    fn describe_start(&mut self, game: &pb::Game) -> String {
        let seats = seats_by_side(game);
        let rules = Rules::parse_lenient(&game.rules);
        self.rules = rules.compiled().cloned();
        self.kind = game.kind.unwrap_or_default();
        self.printer = ViewPrinter::new(&rules, seats.len());
        self.last_board = game.board.clone().unwrap_or_default();
        let mut text =
            format!("{}, {}\n", printable(&game.rules), describe_time_control(game.time_control.unwrap_or_default()));
        for seat in seats {
            let side = decode::side(seat.side);
            let own = seat.time_control.map(|own| format!(", with {}", describe_time_control(own))).unwrap_or_default();
            // The cs4341 protocol's colours keep its spelling.
            let name = rules.look().side_name(side).filter(|name| !name.eq_ignore_ascii_case(side.colour()));
            let colour = name.unwrap_or(side.colour());
            let _ = writeln!(text, "{} ({colour}): {}{own}", side_mark(seat.side), printable(&seat.name));
        }
        if !self.hides_moves {
            let board = game.board.as_ref().map(|board| self.printer.draw(board, None)).unwrap_or_default();
            let _ = writeln!(text, "\n{board}");
        }
        text
    }

    fn describe_end(&self, finished: &pb::GameFinished) -> String {
        let Some(outcome) = &finished.outcome else { return String::new() };
        let mut text = String::new();
        let seats = || [&finished.player1, &finished.player2].into_iter().flatten().chain(&finished.more_players);
        for seat in seats() {
            if !self.hides_moves
                && let Some(usage) = seat.usage
            {
                let name = printable(&seat.name);
                let side = decode::side(seat.side);
                let _ = writeln!(text, "{DIM}{name} ({side}) used {}.{DIM:#}", describe_usage(usage));
            }
        }
        for seat in seats() {
            if is_forfeit_by(outcome, seat.side) {
                text += &last_lines_of_stderr(&seat.name, decode::side(seat.side), &seat.stderr_tail);
            }
        }
        if let Some(rules) = &self.rules
            && let Some(blunder) = losing_move(rules, &self.moves)
        {
            let _ = writeln!(text, "{}", describe_blunder(&blunder));
        }
        if self.kind.chance {
            let _ = writeln!(text, "{DIM}The seed was {}.{DIM:#}", finished.seed);
        }
        if outcome.places.len() > 2 || outcome.places.iter().any(|place| place.points.is_some()) {
            text += &describe_places(&outcome.places, &seats().collect::<Vec<_>>());
        }
        format!("{text}{BOLD}Result: {}{BOLD:#}\n", printable(&outcome.message))
    }
}

fn describe_timing(played: &pb::Move) -> String {
    let mut timing = played.think_time.and_then(decode::span).map_or_else(|| "opening".into(), rounded);
    if played.think_time.is_some()
        && let Some(clock) = played.clock.and_then(decode::span)
    {
        let _ = write!(timing, ", {} left", rounded(clock));
    }
    timing
}

/// A table with the best side first.
fn describe_places(places: &[pb::Place], seats: &[&pb::Seat]) -> String {
    let mut places = places.to_vec();
    places.sort_by_key(|place| place.rank);
    let row = |place: &pb::Place| {
        let name = seats.iter().find(|seat| seat.side == place.side).map_or("", |seat| &seat.name);
        let forfeit = if place.forfeit() == pb::EndReason::Unspecified { "" } else { " (forfeit)" };
        [
            place.rank.to_string(),
            decode::side(place.side).to_string(),
            place.points.map_or_else(|| "-".into(), text::points),
            format!("{name}{forfeit}"),
        ]
    };
    table::render(["PLACE", "SIDE", "POINTS", "PLAYER"], places.iter().map(row))
}
