//! The statistics of a match between two agents.

use std::collections::BTreeMap;

use super::result::{GameResult, ThinkTimes};
use super::standings::AgentScore;
use crate::game::EndReason;
use crate::game::run_error::CANNOT_START;
use crate::rules::Side;
use crate::stats::{Hypothesis, Pentanomial, Sprt, are_many_repeats};

/// A match ends after this many games if an agent has failed and has never moved, since it must be set up wrongly.
const TRIAL_GAMES: u32 = 10;

/// Enough points for a plot.
const MAX_HISTORY: usize = 128;

/// The running totals of a match, and its SPRT's decision.
#[derive(Clone, Default)]
pub struct MatchStats {
    pub agents: [AgentStats; 2],
    /// From the first agent's view. A pair with a game that had no result is left out.
    pub pairs: Pentanomial,
    /// Earlier values of `pairs`, at even steps from the start.
    pub history: Vec<Pentanomial>,
    pub sprt: Option<Sprt>,
    pub decision: Option<Hypothesis>,
    /// Games with the same sides and moves as an earlier one.
    pub repeats: u32,
    /// There have been too many different games to tell all the repeats.
    pub may_have_more_repeats: bool,
    /// Games in which both agents failed.
    pub void: Option<Forfeits>,
    /// The first agent's points from the first game of a pair, if that had a result.
    first_game_points: Option<u32>,
}

#[derive(Clone, Default)]
pub struct AgentStats {
    pub score: AgentScore,
    /// By the outcome's detail.
    pub forfeits: BTreeMap<String, Forfeits>,
    pub thinking: ThinkTimes,
}

/// Games that were not decided on the board, and the first of them.
#[derive(Clone)]
pub struct Forfeits {
    pub count: u32,
    /// The number of the first such game, from 0.
    pub game: u32,
    pub side: Side,
    pub message: String,
    pub stderr_tail: String,
}

impl Forfeits {
    fn starting_with(result: &GameResult, side: Side) -> Self {
        Self {
            count: 0,
            game: result.number,
            side,
            message: result.outcome.message.clone(),
            stderr_tail: result.stderr_tail.clone(),
        }
    }
}

impl AgentStats {
    /// By the outcome's detail, with `on_the_board` for every loss by the rules.
    pub fn losses_by_cause(&self) -> BTreeMap<&str, u32> {
        let forfeits = self.forfeits.iter().map(|(cause, forfeits)| (cause.as_str(), forfeits.count));
        let on_the_board = ("on_the_board", self.score.losses - self.score.forfeits);
        forfeits.chain([on_the_board]).filter(|&(_, count)| count > 0).collect()
    }
}

impl MatchStats {
    pub(super) fn new(sprt: Option<Sprt>) -> Self {
        Self { sprt, ..Self::default() }
    }

    pub fn games(&self) -> u32 {
        self.agents[0].score.played
    }

    pub fn forfeits(&self) -> u32 {
        self.agents.iter().map(|stats| stats.score.forfeits).sum()
    }

    /// Whether many games are repeats. They add no evidence, although the Elo interval counts them as if they did.
    pub fn is_repetitive(&self) -> bool {
        are_many_repeats(self.repeats.into(), self.games().into())
    }

    /// Each agent that has failed and has never moved, with its first failure. The games say nothing about how well
    /// such an agent plays.
    pub fn broken_agents(&self) -> impl Iterator<Item = (usize, &Forfeits)> {
        let unmoved = self.agents.iter().enumerate().filter(|(_, stats)| stats.thinking.moves == 0);
        unmoved.filter_map(|(agent, stats)| {
            let failures = stats.forfeits.values().chain(&self.void);
            let first = failures.min_by_key(|forfeits| forfeits.game)?;
            Some((agent, first))
        })
    }

    pub(super) fn is_over(&self) -> bool {
        self.decision.is_some() || (self.games() >= TRIAL_GAMES && self.broken_agents().next().is_some())
    }

    /// Results must come in the order of the schedule.
    pub(super) fn add(&mut self, agents: [usize; 2], result: &GameResult) {
        let points = self.count(agents, result);
        if result.number.is_multiple_of(2) {
            self.first_game_points = points;
        } else if let Some(first) = self.first_game_points
            && let Some(second) = points
        {
            self.pairs.0[(first + second) as usize] += 1;
            self.add_to_history();
            self.decision = self.sprt.and_then(|sprt| sprt.decide(&self.pairs));
        }
    }

    /// When the history is full, every second entry is dropped, and the step is doubled.
    fn add_to_history(&mut self) {
        let step = self.history.first().map_or(1, Pentanomial::pairs);
        if self.pairs.pairs().is_multiple_of(step) {
            self.history.push(self.pairs);
        }
        if self.history.len() == MAX_HISTORY {
            self.history.retain(|pairs| pairs.pairs().is_multiple_of(2 * step));
        }
    }

    /// Returns the first agent's points, if the game had a result.
    fn count(&mut self, agents: [usize; 2], result: &GameResult) -> Option<u32> {
        let outcome = &result.outcome;
        // Such a game says nothing about how either agent plays.
        if outcome.detail == CANNOT_START && outcome.reason != EndReason::Rules {
            return None;
        }
        let points_before = self.agents[0].score.points();
        for (side, agent) in Side::BOTH.into_iter().zip(agents) {
            let stats = &mut self.agents[agent];
            stats.score.add_game(side, outcome);
            stats.thinking.add(result.thinking[side]);
            if outcome.winner() == Some(!side) && outcome.reason != EndReason::Rules {
                let by_cause = stats.forfeits.entry(outcome.detail.to_string());
                by_cause.or_insert_with(|| Forfeits::starting_with(result, side)).count += 1;
            }
        }
        if outcome.places.is_none() {
            self.void.get_or_insert_with(|| Forfeits::starting_with(result, Side::X)).count += 1;
            return None;
        }
        Some(self.agents[0].score.points() - points_before)
    }
}
