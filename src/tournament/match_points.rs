//! The points of a match's two agents, and the difference between them.

use super::lineup::Lineup;
use super::points::{LowestPoints, PointSamples, PointSum};
use super::result::GameResult;
use crate::stats::Moments;

/// A pair of games is one sample, since its games share their deal or their opening.
#[derive(Clone, Default)]
pub struct MatchPoints {
    /// How many games ended without points, and so count as level.
    pub games_without_points: u32,
    /// By agent, over the pairs that have been counted.
    totals: [PointSum; 2],
    /// By agent, in the pair that is being played.
    in_pair: [PointSum; 2],
    differences: PointSamples,
    lowest: LowestPoints,
}

impl MatchPoints {
    /// `None` until a pair has been counted.
    pub fn mean_of(&self, agent: usize) -> Option<f64> {
        self.totals[agent].mean(self.lowest)
    }

    /// The first agent's lead over the second, in points a game.
    pub fn difference(&self) -> Moments {
        self.differences.moments(self.lowest)
    }

    pub(super) fn begin_pair(&mut self) {
        self.in_pair = Default::default();
    }

    pub(super) fn add_game(&mut self, agents: Lineup, result: &GameResult) {
        result.update_lowest(&mut self.lowest);
        self.games_without_points += u32::from(result.lacks_points());
        for (side, agent) in agents.seats() {
            self.in_pair[agent] = self.in_pair[agent].plus(result.points_of(side));
        }
    }

    pub(super) fn count_pair(&mut self) {
        let [first, second] = self.in_pair;
        self.differences = self.differences.plus(PointSamples::of(first.lead_over(second)));
        self.totals = [self.totals[0].plus(first), self.totals[1].plus(second)];
    }
}
