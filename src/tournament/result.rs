//! What a tournament keeps of a game that counts.

use std::time::Duration;

use super::points::{LowestPoints, PointSum};
use crate::game::{EndReason, EventKind, GameId, Outcome, Record, Usage};
use crate::rules::{BySide, Side, SideSet};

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
    /// The stderr of each side that forfeited, and of all in a game with no result. Only a match shows it.
    pub stderr_tails: Vec<(Side, String)>,
    /// The fewest points that the rules give.
    pub fewest_points: Option<f64>,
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

        let sides = record.setup.sides();
        let mut thinking = BySide::from_fn(sides.len(), |_| ThinkTimes::default());
        for (side, time) in record.think_times() {
            thinking[side].add(ThinkTimes { moves: 1, total: time, longest: time });
        }

        let EventKind::Finished(finish) = &record.events.last()?.kind else { return None };
        let failed = sides.filter(|&side| outcome.place_of(side).is_none_or(|place| place.forfeit.is_some()));
        let stderr_tails = failed.map(|side| (side, finish.stderr[side].text.clone())).collect();
        Some(Self {
            number,
            id: record.setup.id,
            x_name: record.setup.entrants[Side::X].name.as_str().into(),
            outcome,
            thinking,
            usage: finish.usage.clone(),
            fingerprint: record.fingerprint(),
            stderr_tails,
            fewest_points: record.setup.terms().point_range.map(|range| range.min),
        })
    }

    pub fn side_count(&self) -> usize {
        self.thinking.side_count()
    }

    /// A game of one that has no result is its player's doing, and so a forfeit.
    pub fn has_forfeited(&self, side: Side) -> bool {
        self.outcome.place_of(side).map_or(self.side_count() == 1, |place| place.forfeit.is_some())
    }

    /// The sides that played until the rules ended the game.
    pub fn played_out_by(&self) -> SideSet {
        let is_ended_by_rules = self.outcome.reason == EndReason::Rules;
        Side::first(self.side_count()).filter(|&side| is_ended_by_rules && !self.has_forfeited(side)).collect()
    }

    pub fn stderr_tail(&self, side: Side) -> &str {
        self.stderr_tails.iter().find(|(of, _)| *of == side).map_or("", |(_, tail)| tail)
    }

    /// A forfeit is worth the lowest points. So is a game that gave none, since any of its players may have caused that.
    pub fn points_of(&self, side: Side) -> PointSum {
        let points = self.outcome.place_of(side).filter(|place| place.forfeit.is_none()).and_then(|place| place.points);
        match points {
            // Pairs meet equally often, but larger groups do not. So only some agents would get these points.
            Some(_) if self.outcome.is_walkover() => PointSum::of_walkover(),
            _ => PointSum::of_game(points).less(self.outcome.walkover_penalty(side)),
        }
    }

    /// Whether any side is without points.
    pub fn lacks_points(&self) -> bool {
        self.outcome.places.as_ref().is_none_or(|places| places.iter().any(|place| place.points.is_none()))
    }

    /// A side without points lowers it to the fewest that the rules give, as a forfeit does.
    pub fn update_lowest(&self, lowest: &mut LowestPoints) {
        for side in Side::first(self.side_count()) {
            if let Some(points) = self.outcome.place_of(side).and_then(|place| place.points).or(self.fewest_points) {
                lowest.include(points);
            }
        }
    }
}
