//! The statistics of a match between two agents.

use std::collections::{BTreeMap, HashSet};

use super::result::{GameResult, Thinking};
use super::standings::Score;
use crate::game::EndReason;
use crate::rules::Side;
use crate::stats::{Hypothesis, Pentanomial, Sprt};

/// Telling games apart stops at this many different ones, which bounds the memory that it takes.
const MAX_FINGERPRINTS: usize = 1 << 18;

#[derive(Clone, Default)]
pub struct Duel {
    pub contestants: [Contestant; 2],
    /// From the first agent's view. A pair with a game that had no result is left out.
    pub pairs: Pentanomial,
    pub sprt: Option<Sprt>,
    pub decision: Option<Hypothesis>,
    /// Games with the same sides and moves as an earlier one.
    pub repeats: u32,
    fingerprints: HashSet<(usize, u64)>,
    /// The first agent's points from the first game of a pair, if that had a result.
    first_half: Option<u32>,
}

#[derive(Clone, Default)]
pub struct Contestant {
    pub score: Score,
    /// By the outcome's detail, with `on_the_board` for every loss by the rules.
    pub losses_by_cause: BTreeMap<String, u32>,
    pub thinking: Thinking,
}

impl Duel {
    pub(super) fn new(sprt: Option<[f64; 2]>) -> Self {
        Self { sprt: sprt.map(|[elo0, elo1]| Sprt { elo0, elo1 }), ..Self::default() }
    }

    pub fn games(&self) -> u32 {
        self.contestants[0].score.played
    }

    /// Repeated games are no new evidence, although the interval takes them for it.
    pub fn is_repetitive(&self) -> bool {
        self.repeats > 0 && self.repeats >= self.games().div_ceil(4)
    }

    /// Results must come in the order of the schedule.
    pub(super) fn add(&mut self, agents: [usize; 2], result: &GameResult) {
        let (outcome, points_before) = (&result.outcome, self.contestants[0].score.points());
        for (side, agent) in Side::BOTH.into_iter().zip(agents) {
            let contestant = &mut self.contestants[agent];
            contestant.score.add_game(side, outcome);
            contestant.thinking.add(result.thinking[side]);
            if outcome.winner() == Some(!side) {
                let cause = if outcome.reason == EndReason::Rules { "on_the_board" } else { &outcome.detail };
                *contestant.losses_by_cause.entry(cause.into()).or_default() += 1;
            }
        }
        let fingerprint = (agents[0], result.fingerprint);
        self.repeats += u32::from(self.fingerprints.contains(&fingerprint));
        if self.fingerprints.len() < MAX_FINGERPRINTS {
            self.fingerprints.insert(fingerprint);
        }

        let points = outcome.ending.map(|_| self.contestants[0].score.points() - points_before);
        if result.number.is_multiple_of(2) {
            self.first_half = points;
        } else if let Some((first, second)) = self.first_half.zip(points) {
            self.pairs.0[(first + second) as usize] += 1;
            self.decision = self.sprt.and_then(|sprt| sprt.decide(&self.pairs));
        }
    }
}
