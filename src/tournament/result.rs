//! What a tournament keeps of a game that counts.

use std::time::Duration;

use crate::game::{EndReason, EventKind, GameId, Outcome, Record, Usage};
use crate::rules::{BySide, Side};

#[derive(Clone, Debug)]
pub(super) struct GameResult {
    pub number: u32,
    pub id: GameId,
    /// The name of the agent that had X.
    pub x_name: Box<str>,
    pub outcome: Outcome,
    pub thinking: BySide<ThinkTimes>,
    pub usage: BySide<Option<Box<Usage>>>,
    /// As [`Record::fingerprint`].
    pub fingerprint: Option<u64>,
    /// The stderr of the side that forfeited, or of X in a game with no result.
    pub stderr_tail: String,
}

/// How long a player thought over some moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ThinkTimes {
    pub moves: u64,
    pub total: Duration,
    pub longest: Duration,
}

impl ThinkTimes {
    pub fn add(&mut self, other: Self) {
        self.moves += other.moves;
        self.total += other.total;
        self.longest = self.longest.max(other.longest);
    }
}

impl GameResult {
    /// `None` for a game that does not count.
    pub fn of(record: &Record) -> Option<Self> {
        let number = record.filled_slot()?.number;
        let outcome = record.outcome()?.clone();

        let mut thinking = record.setup.entrants.map(|_| ThinkTimes::default());
        for (side, time) in record.think_times() {
            thinking[side].add(ThinkTimes { moves: 1, total: time, longest: time });
        }

        let EventKind::Finished(finish) = &record.events.last()?.kind else { return None };
        let stderr_tail = match outcome.reason {
            EndReason::Rules => String::new(),
            _ => finish.stderr_tails[outcome.winner().map_or(Side::X, |winner| !winner)].clone(),
        };
        let usage = finish.usage.clone();
        Some(Self {
            number,
            id: record.setup.id,
            x_name: record.setup.entrants[Side::X].name.as_str().into(),
            outcome,
            thinking,
            usage,
            fingerprint: record.fingerprint(),
            stderr_tail,
        })
    }
}
