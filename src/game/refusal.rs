//! The errors with which a game refuses a command.

use std::sync::Arc;

use super::{Departure, Finish, Rejection};
use crate::error::{Error, RefusalKind};
use crate::rules::{MoveFault, Side, SideSet};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the game is waiting for its players; call WatchGame with the seat token, and move when it sends a turn")]
    NotStarted,
    #[error("the game is over; {}", .0.outcome.message)]
    GameOver(Arc<Finish>),
    #[error("the move is for ply {given}, but the game is at ply {current}")]
    PlyMismatch { given: u32, current: u32 },
    #[error("{}, and this seat plays {seat}", whose_turn(*to_move))]
    NotYourTurn { to_move: SideSet, seat: Side },
    #[error("the game is over for this seat; {}", .0.cause)]
    HasLeft(Arc<Departure>),
    #[error("{}", .0.message)]
    BadMove(Arc<Rejection>),
}

fn whose_turn(to_move: SideSet) -> String {
    match to_move.len() {
        0 => "the last move is still being played".into(),
        1 => format!("it is {to_move}'s turn"),
        _ => format!("it is the turn of {to_move}"),
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let kind = match &refusal {
            Refusal::NotStarted => RefusalKind::NotStarted,
            Refusal::GameOver(_) | Refusal::HasLeft(_) => RefusalKind::GameOver,
            Refusal::PlyMismatch { .. } => RefusalKind::PlyMismatch,
            Refusal::NotYourTurn { .. } => RefusalKind::NotYourTurn,
            Refusal::BadMove(rejection) if rejection.fault == MoveFault::Malformed => RefusalKind::MalformedMove,
            Refusal::BadMove(_) => RefusalKind::IllegalMove,
        };
        Self::Refused(kind, refusal.to_string())
    }
}
