//! Scores, and the order that they put agents in.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;
use std::sync::Arc;

use super::lineup::Lineup;
use super::plan::{Plan, RandomChoice, Scoring, TournamentFormat};
use super::points::{AgentPoints, LowestPoints};
use super::result::GameResult;
use crate::game::Outcome;
use crate::rules::Side;

/// A game adds a win, a draw or a loss for each opponent in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AgentScore {
    pub played: u32,
    pub wins: u32,
    pub draws: u32,
    pub losses: u32,
    /// The losses to an opponent that forfeited too.
    pub both_lost: u32,
    pub forfeits: u32,
    /// Games with the same sides and moves as an earlier one.
    pub repeats: u32,
}

impl AgentScore {
    pub fn points(&self) -> u32 {
        2 * self.wins + self.draws
    }

    pub(super) fn add_game(&mut self, side: Side, result: &GameResult) {
        let has_forfeited = result.has_forfeited(side);
        self.played += 1;
        self.forfeits += u32::from(has_forfeited);
        if result.side_count() == 1 {
            self.wins += u32::from(!has_forfeited);
            self.losses += u32::from(has_forfeited);
        }
        for opponent in Side::first(result.side_count()).filter(|&other| other != side) {
            self.add_meeting(side, opponent, &result.outcome);
        }
    }

    fn add_meeting(&mut self, side: Side, opponent: Side, outcome: &Outcome) {
        let Some(own) = outcome.place_of(side) else { return };
        let Some(other) = outcome.place_of(opponent) else { return };
        match own.rank.cmp(&other.rank) {
            _ if own.forfeit.is_some() && other.forfeit.is_some() => {
                self.losses += 1;
                self.both_lost += 1;
            }
            Ordering::Less => self.wins += 1,
            Ordering::Equal => self.draws += 1,
            Ordering::Greater => self.losses += 1,
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            played: self.played + other.played,
            wins: self.wins + other.wins,
            draws: self.draws + other.draws,
            losses: self.losses + other.losses,
            both_lost: self.both_lost + other.both_lost,
            forfeits: self.forfeits + other.forfeits,
            repeats: self.repeats + other.repeats,
        }
    }
}

/// One group's games: each agent's score against each opponent. Clones share the rows that are the same.
#[derive(Clone, Debug, Default)]
pub(super) struct CrossTable(BTreeMap<usize, Arc<CrossTableRow>>);

#[derive(Clone, Debug, Default)]
struct CrossTableRow {
    total: AgentScore,
    points: AgentPoints,
    against: BTreeMap<usize, AgentScore>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct RankedAgent {
    pub agent: usize,
    pub score: AgentScore,
    pub points: AgentPoints,
    /// `None` for the agent in first place.
    pub behind_on: Option<Criterion>,
}

/// The first criterion that ranks an agent below the one above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Criterion {
    RoundReached,
    PlaceInGroup,
    MeanPoints,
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
    /// `None` under [`Scoring::Wins`].
    mean_points: Option<i128>,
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
            (Criterion::MeanPoints, self.mean_points != above.mean_points),
            (Criterion::Points, self.merit != above.merit),
            (Criterion::PointsAmongEquals, self.among_equals != above.among_equals),
            (Criterion::Wins, self.wins != above.wins),
            (Criterion::Forfeits, self.forfeits != above.forfeits),
            (Criterion::EarlierPoints, self.earlier_points != above.earlier_points),
        ])
    }
}

impl CrossTable {
    pub fn add_game(&mut self, agents: Lineup, result: &GameResult, is_repeat: bool) {
        for (side, agent) in agents.seats() {
            let row = self.row_mut(agent);
            row.total.add_game(side, result);
            row.total.repeats += u32::from(is_repeat);
            for (other_side, opponent) in agents.seats().filter(|&(other, _)| other != side) {
                let score = row.against.entry(opponent).or_default();
                score.played += 1;
                score.repeats += u32::from(is_repeat);
                score.add_meeting(side, other_side, &result.outcome);
            }
        }
    }

    pub fn add_points(&mut self, agent: usize, points: AgentPoints) {
        let row = self.row_mut(agent);
        row.points = row.points.plus(points);
    }

    fn row_mut(&mut self, agent: usize) -> &mut CrossTableRow {
        Arc::make_mut(self.0.entry(agent).or_default())
    }

    /// Each pair of agents that have met, with the score of the first.
    pub fn meetings(&self) -> impl Iterator<Item = ([usize; 2], AgentScore)> {
        self.0.iter().flat_map(|(&agent, row)| {
            row.against.range(agent + 1..).map(move |(&opponent, &score)| ([agent, opponent], score))
        })
    }

    pub fn score(&self, agent: usize) -> AgentScore {
        self.0.get(&agent).map(|row| row.total).unwrap_or_default()
    }

    pub fn points(&self, agent: usize) -> AgentPoints {
        self.0.get(&agent).map(|row| row.points).unwrap_or_default()
    }

    fn score_against(&self, agent: usize, counts: impl Fn(usize) -> bool) -> AgentScore {
        let row =
            self.0.get(&agent).into_iter().flat_map(|row| &row.against).filter(|(opponent, _)| counts(**opponent));
        row.fold(AgentScore::default(), |sum, (_, &score)| sum.plus(score))
    }

    /// Best first: by mean points if they count, then points, points among those who are level, wins, fewest forfeits,
    /// `earlier_points`, and last by lot.
    pub fn rank(
        &self,
        plan: &Plan,
        members: &[usize],
        lowest: LowestPoints,
        earlier_points: impl Fn(usize) -> u32,
    ) -> Vec<RankedAgent> {
        // A challenger plays more games than the others, so a gauntlet goes by points per game.
        let merit = |score: AgentScore| match plan.format {
            TournamentFormat::Gauntlet => (u64::from(score.points()) << 32) / u64::from(score.played.max(1)),
            _ => score.points().into(),
        };
        let scores: BTreeMap<_, _> = members.iter().map(|&agent| (agent, self.score(agent))).collect();
        let mean_points = |agent| match plan.scoring {
            Scoring::Points => self.points(agent).sum.rank_key(lowest),
            Scoring::Wins => None,
        };
        let levels: BTreeMap<_, _> =
            scores.iter().map(|(&agent, &score)| (agent, (mean_points(agent), merit(score)))).collect();

        let mut keyed = Vec::with_capacity(scores.len());
        for (&agent, &score) in &scores {
            let against_equals = self.score_against(agent, |opponent| levels.get(&opponent) == levels.get(&agent));
            let key = GroupRankKey {
                mean_points: mean_points(agent),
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
            places.push(RankedAgent {
                agent,
                score,
                points: self.points(agent),
                behind_on: above.map(|above| key.behind(above)),
            });
            above = Some(key);
        }
        places
    }
}

/// The agent's random number for the last tie-break. The lower number wins.
pub(super) fn lot(plan: &Plan, agent: usize) -> u64 {
    plan.rng(RandomChoice::Lots, agent as u32).next_seed()
}
