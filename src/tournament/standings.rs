//! Scores, and the order that they put agents in.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::plan::{Plan, RandomChoice, TournamentFormat};
use crate::game::{EndReason, Outcome};
use crate::rules::Side;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AgentScore {
    pub played: u32,
    pub wins: u32,
    pub draws: u32,
    pub losses: u32,
    pub forfeits: u32,
    /// Games with the same sides and moves as an earlier one.
    pub repeats: u32,
}

impl AgentScore {
    pub fn points(&self) -> u32 {
        2 * self.wins + self.draws
    }

    pub fn add_game(&mut self, side: Side, outcome: &Outcome) {
        let has_lost = outcome.winner() == Some(!side);
        self.played += 1;
        self.wins += u32::from(outcome.winner() == Some(side));
        self.draws += u32::from(outcome.is_draw());
        self.losses += u32::from(has_lost);
        self.forfeits += u32::from(has_lost && outcome.reason != EndReason::Rules);
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            played: self.played + other.played,
            wins: self.wins + other.wins,
            draws: self.draws + other.draws,
            losses: self.losses + other.losses,
            forfeits: self.forfeits + other.forfeits,
            repeats: self.repeats + other.repeats,
        }
    }
}

/// One group's games: each agent's score against each opponent. Clones share the rows that are the same.
#[derive(Clone, Debug, Default)]
pub(super) struct CrossTable(BTreeMap<usize, Arc<BTreeMap<usize, AgentScore>>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RankedAgent {
    pub agent: usize,
    pub score: AgentScore,
    /// `None` for the agent in first place.
    pub behind_on: Option<Criterion>,
}

/// The first criterion that ranks an agent below the one above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Criterion {
    RoundReached,
    PlaceInGroup,
    Points,
    PointsAmongEquals,
    Wins,
    Forfeits,
    EarlierPoints,
    Lot,
}

impl Criterion {
    /// The first of `criteria` whose flag says that two agents differ in it, or else [`Self::Lot`].
    pub fn first_of<const N: usize>(criteria: [(Self, bool); N]) -> Self {
        criteria.into_iter().find(|&(_, differs)| differs).map_or(Self::Lot, |(criterion, _)| criterion)
    }
}

/// Orders the agents within a group. Higher is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct GroupRankKey {
    /// Points, or points per game in a gauntlet.
    merit: u64,
    among_equals: u64,
    wins: u32,
    forfeits: Reverse<u32>,
    earlier_points: u32,
}

impl GroupRankKey {
    fn behind(self, above: Self) -> Criterion {
        Criterion::first_of([
            (Criterion::Points, self.merit != above.merit),
            (Criterion::PointsAmongEquals, self.among_equals != above.among_equals),
            (Criterion::Wins, self.wins != above.wins),
            (Criterion::Forfeits, self.forfeits != above.forfeits),
            (Criterion::EarlierPoints, self.earlier_points != above.earlier_points),
        ])
    }
}

impl CrossTable {
    pub fn add_game(&mut self, [x, o]: [usize; 2], outcome: &Outcome, is_repeat: bool) {
        for (side, agent, opponent) in [(Side::X, x, o), (Side::O, o, x)] {
            let score = Arc::make_mut(self.0.entry(agent).or_default()).entry(opponent).or_default();
            score.add_game(side, outcome);
            score.repeats += u32::from(is_repeat);
        }
    }

    /// Each pair of agents that have met, with the score of the first.
    pub fn meetings(&self) -> impl Iterator<Item = ([usize; 2], AgentScore)> {
        let rows = self.0.iter();
        rows.flat_map(|(&agent, row)| row.range(agent + 1..).map(move |(&opponent, &score)| ([agent, opponent], score)))
    }

    pub fn score(&self, agent: usize) -> AgentScore {
        self.score_against(agent, |_| true)
    }

    fn score_against(&self, agent: usize, counts: impl Fn(usize) -> bool) -> AgentScore {
        let row = self.0.get(&agent).into_iter().flat_map(|row| row.iter()).filter(|(opponent, _)| counts(**opponent));
        row.fold(AgentScore::default(), |sum, (_, &score)| sum.plus(score))
    }

    /// Best first: by points, then points among those level on points, wins, fewest forfeits,
    /// `earlier_points`, and last by lot.
    pub fn rank(&self, plan: &Plan, members: &[usize], earlier_points: impl Fn(usize) -> u32) -> Vec<RankedAgent> {
        // A challenger plays more games than the others, so a gauntlet goes by points per game.
        let merit = |score: AgentScore| match plan.format {
            TournamentFormat::Gauntlet => (u64::from(score.points()) << 32) / u64::from(score.played.max(1)),
            _ => score.points().into(),
        };
        let scores: BTreeMap<_, _> = members.iter().map(|&agent| (agent, self.score(agent))).collect();
        let merit_of = |agent| scores.get(&agent).copied().map(merit);

        let mut keyed = Vec::with_capacity(scores.len());
        for (&agent, &score) in &scores {
            let against_equals = self.score_against(agent, |opponent| merit_of(opponent) == Some(merit(score)));
            let key = GroupRankKey {
                merit: merit(score),
                among_equals: merit(against_equals),
                wins: score.wins,
                forfeits: Reverse(score.forfeits),
                earlier_points: earlier_points(agent),
            };
            keyed.push((key, agent, score));
        }
        keyed.sort_by_cached_key(|&(key, agent, _)| (Reverse(key), lot(plan, agent)));

        let mut places = Vec::with_capacity(keyed.len());
        let mut above = None;
        for (key, agent, score) in keyed {
            places.push(RankedAgent { agent, score, behind_on: above.map(|above| key.behind(above)) });
            above = Some(key);
        }
        places
    }
}

/// The agent's random number for the last tie-break. The lower number wins.
pub(super) fn lot(plan: &Plan, agent: usize) -> u64 {
    plan.rng(RandomChoice::Lots, agent as u32).next_seed()
}
