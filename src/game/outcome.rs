//! How a game ended, and the words that say why.

use std::borrow::Cow;

use super::Setup;
use crate::rules::{Ending, Point, Side, Verdict};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// `None` for a game with no result.
    pub ending: Option<Ending>,
    pub reason: EndReason,
    /// A stable code that narrows `reason`.
    pub detail: Cow<'static, str>,
    /// For people. Holds no control characters.
    pub message: String,
    pub winning_line: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndReason {
    Rules,
    Timeout,
    IllegalMove,
    PlayerFailed,
    NoShow,
    Resigned,
    Aborted,
}

/// Why a bot cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub detail: &'static str,
    /// Continues the sentence "alice (X) ...".
    pub why: String,
}

impl Failure {
    pub fn new(detail: &'static str, why: impl Into<String>) -> Self {
        Self { detail, why: why.into() }
    }
}

impl Outcome {
    /// Whether it fills a tournament's slot. An aborted game is played again.
    pub fn counts(&self) -> bool {
        self.reason != EndReason::Aborted
    }

    pub fn winner(&self) -> Option<Side> {
        match self.ending? {
            Ending::Win(side) => Some(side),
            Ending::Draw => None,
        }
    }

    pub(super) fn by_rules(setup: &Setup, verdict: Verdict) -> Self {
        let message = match verdict.ending {
            Ending::Win(side) => format!("{} wins: {}", setup.who(side), verdict.why),
            Ending::Draw => format!("a draw: {}", verdict.why),
        };
        Self {
            ending: Some(verdict.ending),
            winning_line: verdict.line.into_iter().map(Point::name).collect(),
            ..Self::no_result(EndReason::Rules, verdict.detail, message)
        }
    }

    /// `deed` continues the sentence "alice (X) ...".
    pub(super) fn forfeit(setup: &Setup, loser: Side, reason: EndReason, detail: &'static str, deed: &str) -> Self {
        let message = format!("{} wins: {} {deed}", setup.who(!loser), setup.who(loser));
        Self { ending: Some(Ending::Win(!loser)), ..Self::no_result(reason, detail, message) }
    }

    pub(super) fn no_result(reason: EndReason, detail: &'static str, message: String) -> Self {
        Self { ending: None, reason, detail: detail.into(), message, winning_line: Vec::new() }
    }
}
