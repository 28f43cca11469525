//! The entries of a game's log. Plies, boards and clocks are derived by [`State`](super::State).

use std::sync::Arc;

use super::{Departure, Evaluation, Micros, Outcome, StderrTail, Usage, WallTime};
use crate::rules::{BySide, MoveFault, Ply, Side};

/// One entry of a game's log. Its sequence number is its position in the log, counted from 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub time: WallTime,
    pub kind: EventKind,
}

impl Event {
    /// An estimate of the event's size in a store, including its share of the indexes.
    pub fn stored_bytes(&self) -> usize {
        const SETUP_BYTES: usize = 1024;
        const ROW_BYTES: usize = 128;
        const SMALL_EVENT_BYTES: usize = 48;
        const TURN_BYTES: usize = 12;
        match &self.kind {
            EventKind::Created => SETUP_BYTES,
            EventKind::TurnStarted { .. } => SMALL_EVENT_BYTES,
            EventKind::OpeningMove(played) => SMALL_EVENT_BYTES + view_bytes(played),
            EventKind::MovePlayed { played, evaluation, .. } if evaluation.is_empty() => ROW_BYTES + view_bytes(played),
            EventKind::MovePlayed { played, .. } => ROW_BYTES + SMALL_EVENT_BYTES + view_bytes(played),
            EventKind::MoveSealed(sealed) => ROW_BYTES + escaped_bytes(&sealed.text),
            EventKind::SideLeft(departure) => ROW_BYTES + escaped_bytes(&departure.cause),
            EventKind::MoveRejected(rejection) => {
                ROW_BYTES + escaped_bytes(&rejection.text) + escaped_bytes(&rejection.message)
            }
            EventKind::Finished(finish) => {
                let of_tail = |tail: &StderrTail| escaped_bytes(&tail.text) + TURN_BYTES * tail.turns.len();
                let stderr: usize = finish.stderr.iter().map(of_tail).sum();
                2 * ROW_BYTES + escaped_bytes(&finish.outcome.message) + stderr
            }
        }
    }
}

fn view_bytes(played: &Ply) -> usize {
    match played {
        Ply::Compiled(_) => 0,
        Ply::Scripted(frame) => frame.own_bytes(),
    }
}

/// The length of `text` in JSON.
fn escaped_bytes(text: &str) -> usize {
    let length = |byte| match byte {
        b'"' | b'\\' | b'\n' => 2,
        ..b' ' => 6,
        _ => 1,
    };
    text.bytes().map(length).sum()
}

#[derive(Clone, Debug, PartialEq)]
pub enum EventKind {
    Created,
    OpeningMove(Ply),
    /// `extra` is time beyond the time control, which is not charged to the clock.
    TurnStarted {
        side: Side,
        extra: Micros,
    },
    /// One of several moves that are made at once. All are played together, once they are in.
    MoveSealed(Arc<AcceptedMove>),
    MovePlayed {
        played: Ply,
        think_time: Micros,
        evaluation: Evaluation,
    },
    MoveRejected(Arc<Rejection>),
    SideLeft(Arc<Departure>),
    Finished(Arc<Finish>),
}

/// A legal move that the rules have yet to play.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AcceptedMove {
    pub side: Side,
    /// In canonical form.
    pub text: Box<str>,
    pub think_time: Micros,
    pub evaluation: Evaluation,
}

/// An illegal or malformed move.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    pub side: Side,
    pub fault: MoveFault,
    /// What the side sent, cut to [`Self::MAX_TEXT_BYTES`]. Free text is kept whole, to tell a retry from a correction.
    pub text: String,
    /// What was wrong, and whether it lost the game.
    pub message: String,
}

impl Rejection {
    pub const MAX_TEXT_BYTES: usize = 256;
}

/// A game's outcome, with what is known of each bot at the end.
#[derive(Clone, Debug, PartialEq)]
pub struct Finish {
    pub outcome: Outcome,
    pub stderr: BySide<StderrTail>,
    /// What each connected bot said its version was.
    pub versions: BySide<Option<Arc<str>>>,
    pub usage: BySide<Option<Box<Usage>>>,
}
