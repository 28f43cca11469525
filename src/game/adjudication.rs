//! Ends a match's game early, once both engines' scores say how it will end.
//!
//! These types are also their stored form, so add to them only with `#[serde(default)]`, and rename nothing.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Event, EventKind};
use crate::rules::{Ending, Position, Verdict};

/// The detail of an adjudicated game's outcome.
pub const ADJUDICATED: &str = "adjudicated";

/// Only for a game in which two sides take turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Adjudication {
    pub win: Option<WinRule>,
    pub draw: Option<DrawRule>,
}

/// A side wins once both engines have put it at least `score` ahead, for `moves` moves each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WinRule {
    pub score: u16,
    pub moves: u16,
}

/// A game is drawn once both engines have scored it within `score` of 0, for `moves` moves each, and each side has
/// made at least `after` moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DrawRule {
    pub score: u16,
    pub moves: u16,
    pub after: u16,
}

impl Adjudication {
    pub fn is_off(&self) -> bool {
        *self == Self::default()
    }

    pub fn boxed(self) -> Option<Box<Self>> {
        (!self.is_off()).then(|| Box::new(self))
    }

    /// `position` is the one after the last move of `log`.
    pub(super) fn verdict(&self, log: &[Event], position: &Position) -> Option<Verdict> {
        let last_mover = !position.to_move();
        if let Some(WinRule { score, moves }) = self.win {
            for (winner, sign) in [(last_mover, 1), (!last_mover, -1)] {
                if position.can_win(winner) && have_all_scores(log, moves, |value| sign * value >= score.into()) {
                    let why = format!("both engines put {winner} at least {score} ahead for {}", counted(moves));
                    return Some(verdict(Ending::Win(winner), &why));
                }
            }
        }
        let DrawRule { score, moves, after } = self.draw?;
        if position.ply_in_whole_game() < 2 * u32::from(after)
            || !have_all_scores(log, moves, |value| value.abs() <= score.into())
        {
            return None;
        }
        Some(verdict(Ending::Draw, &format!("both engines scored it within {score} of 0 for {}", counted(moves))))
    }
}

/// Whether each side's last `moves` moves came with a score that passes `test`. The test gets each score from the
/// point of view of the side that moved last.
fn have_all_scores(log: &[Event], moves: u16, test: impl Fn(i32) -> bool) -> bool {
    let plies = 2 * usize::from(moves);
    let latest_first = log.iter().rev().filter_map(|event| match event.kind {
        EventKind::MovePlayed { evaluation, .. } => Some(evaluation.score),
        _ => None,
    });
    let signed = latest_first.zip([1, -1].into_iter().cycle()).take(plies);
    signed.take_while(|(score, sign)| score.is_some_and(|score| test(sign * score.value()))).count() == plies
}

fn counted(moves: u16) -> String {
    if moves == 1 { "1 move".into() } else { format!("{moves} moves") }
}

fn verdict(ending: Ending, why: &str) -> Verdict {
    let why = format!("adjudicated, since {why}");
    Verdict { ending, points: None, detail: ADJUDICATED.into(), why, line: Vec::new() }
}

impl fmt::Display for WinRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "score={},moves={}", self.score, self.moves)
    }
}

impl fmt::Display for DrawRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "score={},moves={},after={}", self.score, self.moves, self.after)
    }
}
