//! The statistics of a match between two agents.

use std::collections::BTreeMap;

use super::lineup::Lineup;
use super::match_points::MatchPoints;
use super::plan::{Plan, Scoring};
use super::result::{GameResult, ThinkTimes};
use super::standings::AgentScore;
use crate::game::run_error::CANNOT_START;
use crate::game::{ADJUDICATED, EndReason};
use crate::rules::Side;
use crate::stats::{Hypothesis, Moments, Pentanomial, Sprt, are_many_repeats};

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
    /// Set if the match is scored by points.
    pub points: Option<MatchPoints>,
    /// Earlier states, at even steps from the start.
    pub history: Vec<MatchCheckpoint>,
    pub sprt: Option<Sprt>,
    pub decision: Option<Hypothesis>,
    /// Games with the same sides and moves as an earlier one.
    pub repeats: u32,
    /// There have been too many different games to tell all the repeats.
    pub may_have_more_repeats: bool,
    /// Games in which both agents failed.
    pub void: Option<Forfeits>,
    /// Games in which an agent ran out of time, and its opponent could not have won.
    pub drawn_on_time: Option<Forfeits>,
    games: u32,
    /// The first agent's points from the first game of a pair, if that had a result.
    first_game_points: Option<u32>,
}

/// The evidence after some pairs of games.
#[derive(Clone, Copy, PartialEq)]
pub struct MatchCheckpoint {
    pub pairs: Pentanomial,
    /// The first agent's lead in points, if the match is scored by them.
    pub difference: Option<Moments>,
}

impl MatchCheckpoint {
    pub fn llr(&self, sprt: Sprt) -> f64 {
        self.difference.map_or_else(|| sprt.llr(&self.pairs), |difference| difference.llr(sprt))
    }

    pub fn tested_elo0(&self, sprt: Sprt) -> f64 {
        self.difference.map_or_else(|| sprt.tested_elo0(&self.pairs), |difference| difference.tested_elo0(sprt))
    }

    fn decide(&self, sprt: Sprt) -> Option<Hypothesis> {
        self.difference.map_or_else(|| sprt.decide(&self.pairs), |difference| difference.decide(sprt))
    }
}

#[derive(Clone, Default)]
pub struct AgentStats {
    pub score: AgentScore,
    /// By the outcome's detail.
    pub forfeits: BTreeMap<String, Forfeits>,
    pub thinking: ThinkTimes,
    adjudicated_losses: u32,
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
            stderr_tail: result.stderr_tail(side).into(),
        }
    }
}

impl AgentStats {
    /// By the outcome's detail, with `on_the_board` for every loss that the rules decided.
    pub fn losses_by_cause(&self) -> BTreeMap<&str, u32> {
        let forfeits = self.forfeits.iter().map(|(cause, forfeits)| (cause.as_str(), forfeits.count));
        let on_the_board = ("on_the_board", self.score.losses - self.score.forfeits - self.adjudicated_losses);
        forfeits.chain([(ADJUDICATED, self.adjudicated_losses), on_the_board]).filter(|&(_, count)| count > 0).collect()
    }
}

impl MatchStats {
    pub(super) fn new(plan: &Plan) -> Self {
        let points = (plan.scoring == Scoring::Points).then(MatchPoints::default);
        Self { sprt: plan.format.sprt(), points, ..Self::default() }
    }

    pub fn games(&self) -> u32 {
        self.games
    }

    pub fn checkpoint(&self) -> MatchCheckpoint {
        MatchCheckpoint { pairs: self.pairs, difference: self.points.as_ref().map(MatchPoints::difference) }
    }

    /// How many games had a forfeit.
    pub fn forfeits(&self) -> u32 {
        self.agents.iter().map(|stats| stats.score.forfeits).sum::<u32>() - self.agents[0].score.both_lost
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
    pub(super) fn add(&mut self, agents: Lineup, result: &GameResult) {
        let points = self.count(agents, result);
        let is_first_of_pair = result.number.is_multiple_of(2);
        if let Some(match_points) = &mut self.points {
            if is_first_of_pair {
                match_points.begin_pair();
            }
            if points.is_some() {
                match_points.add_game(agents, result);
            }
        }
        if is_first_of_pair {
            self.first_game_points = points;
        } else if let Some(first) = self.first_game_points
            && let Some(second) = points
        {
            self.pairs.0[(first + second) as usize] += 1;
            if let Some(match_points) = &mut self.points {
                match_points.count_pair();
            }
            self.add_to_history();
            self.decision = self.sprt.and_then(|sprt| self.checkpoint().decide(sprt));
        }
    }

    /// When the history is full, every second entry is dropped, and the step is doubled.
    fn add_to_history(&mut self) {
        let step = self.history.first().map_or(1, |first| first.pairs.pairs());
        if self.pairs.pairs().is_multiple_of(step) {
            self.history.push(self.checkpoint());
        }
        if self.history.len() == MAX_HISTORY {
            self.history.retain(|then| then.pairs.pairs().is_multiple_of(2 * step));
        }
    }

    /// Returns 2 if the game went the first agent's way, 1 if it was level and 0 if not; or `None` with no result.
    fn count(&mut self, agents: Lineup, result: &GameResult) -> Option<u32> {
        let outcome = &result.outcome;
        // Such a game says nothing about how either agent plays.
        if outcome.detail == CANNOT_START && outcome.reason != EndReason::Rules {
            return None;
        }
        self.games += 1;
        let mut lead = 0;
        for (side, agent) in agents.seats() {
            let stats = &mut self.agents[agent];
            let before = stats.score;
            stats.score.add_game(side, result);
            stats.thinking.add(result.thinking[side]);
            if result.has_forfeited(side) {
                let by_cause = stats.forfeits.entry(outcome.detail.to_string());
                by_cause.or_insert_with(|| Forfeits::starting_with(result, side)).count += 1;
            }
            if outcome.detail == ADJUDICATED && !result.has_forfeited(side) {
                stats.adjudicated_losses += stats.score.losses - before.losses;
            }
            let gain = i64::from(stats.score.wins - before.wins) - i64::from(stats.score.losses - before.losses);
            lead += if agent == 0 { gain } else { -gain };
        }
        if outcome.is_drawn_on_time() {
            self.drawn_on_time.get_or_insert_with(|| Forfeits::starting_with(result, Side::X)).count += 1;
        }
        if outcome.places.is_none() && agents.len() > 1 {
            self.void.get_or_insert_with(|| Forfeits::starting_with(result, Side::X)).count += 1;
            return None;
        }
        Some((1 + lead.signum()) as u32)
    }
}
