//! A copy of a game's setup and log.

use std::sync::Arc;
use std::time::Duration;

use super::{EndReason, Event, EventKind, Finish, Outcome, Setup, Slot, State, WallTime};
use crate::rules::{Ply, Side};

/// A copy of a game, up to some event.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub setup: Arc<Setup>,
    pub events: Vec<Event>,
}

impl Record {
    /// The game's tournament slot, if the game has ended with an outcome that counts.
    pub fn filled_slot(&self) -> Option<Slot> {
        if self.outcome()?.counts() { self.setup.slot } else { None }
    }

    pub fn state(&self) -> State {
        State::after(&self.setup, &self.events)
    }

    /// A hash of the moves and the deal. `None` for a game that did not end on the board, which never counts as a repeat.
    pub fn fingerprint(&self) -> Option<u64> {
        if self.outcome()?.reason != EndReason::Rules {
            return None;
        }
        let mut moves = Vec::new();
        if self.setup.kind().has_chance {
            moves.extend(self.setup.terms().deal.to_hex().bytes());
        }
        moves.extend(self.setup.opening.start_position().unwrap_or_default().bytes());
        for event in &self.events {
            if let EventKind::OpeningMove(played) | EventKind::MovePlayed { played, .. } = &event.kind {
                played.append_to(&mut moves);
            }
        }
        blake3::hash(&moves).as_bytes().first_chunk().copied().map(u64::from_le_bytes)
    }

    /// Who made each move after the opening, and how long it took.
    pub fn think_times(&self) -> impl Iterator<Item = (Side, Duration)> {
        let mut latest_turn = Side::X;
        self.events.iter().filter_map(move |event| match &event.kind {
            EventKind::TurnStarted { side, .. } => {
                latest_turn = *side;
                None
            }
            EventKind::MovePlayed { played: Ply::Compiled(_), think_time, .. } => {
                Some((latest_turn, (*think_time).into()))
            }
            EventKind::MovePlayed { played: Ply::Scripted(frame), think_time, .. } if !frame.true_text().is_empty() => {
                Some((frame.mover, (*think_time).into()))
            }
            _ => None,
        })
    }

    pub fn end_time(&self) -> Option<WallTime> {
        let last = self.events.last()?;
        matches!(last.kind, EventKind::Finished(_)).then_some(last.time)
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        self.finish().map(|finish| &finish.outcome)
    }

    pub fn finish(&self) -> Option<&Finish> {
        match &self.events.last()?.kind {
            EventKind::Finished(finish) => Some(finish),
            _ => None,
        }
    }
}
