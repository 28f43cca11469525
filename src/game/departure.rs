//! A side's forfeit.

use std::borrow::Cow;

use super::{EndReason, Setup};
use crate::rules::{Side, Viewer};

/// A side has forfeited. It is an event of its own only if the game does not end at once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Departure {
    pub side: Side,
    pub reason: EndReason,
    /// A stable code that narrows `reason`.
    pub detail: Cow<'static, str>,
    /// For people: "alice (X) ...". It may quote the side's move, or list its legal moves.
    pub cause: String,
    pub when: DepartureTime,
}

/// Orders a game's forfeits. Sides that leave at the same time share a rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct DepartureTime {
    /// The first ply of the step.
    pub ply: u32,
    /// 0 before the game has started. It is the same for all who leave during one step of simultaneous moves.
    pub order: u8,
}

impl Departure {
    /// What `viewer` may be told of the cause.
    pub fn cause_for(&self, setup: &Setup, viewer: Viewer) -> String {
        if viewer.sees_secrets_of(self.side) {
            return self.cause.clone();
        }
        let action = match self.reason {
            EndReason::Timeout => "ran out of time",
            EndReason::IllegalMove => "made an illegal move",
            EndReason::NoShow => "did not join",
            EndReason::Resigned => "resigned",
            EndReason::PlayerFailed | EndReason::Rules | EndReason::Aborted => "failed",
        };
        format!("{} {action}", setup.who(self.side))
    }
}
