//! The rounds that have been drawn, and the scores in them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::plan::{Plan, Scoring};
use super::points::{AgentPoints, LowestPoints, PointSamples, PointSum};
use super::result::GameResult;
use super::schedule::{self, GamePairing, Round};
use super::standings::{self, AgentScore, Criterion, CrossTable, RankedAgent};
use super::usage_totals::UsageTotals;
use crate::game::EndReason;

/// Orders the overall standings by how far each agent got. Lower is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct OverallRankKey {
    /// The agent's last round, and in the final round its group, of which the Championship is the first.
    round: (Reverse<usize>, usize),
    rank: usize,
    mean_points: Reverse<Option<i128>>,
    points: Reverse<u32>,
}

/// How an agent did in the last round that it reached.
struct LastRoundResult {
    key: OverallRankKey,
    place: RankedAgent,
    /// The agent just above it in its group.
    above_in_group: Option<usize>,
}

/// The best that any agent has done so far.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TopScore {
    Points(u32),
    MeanPoints(f64),
}

/// The scores in every round so far. Cloning takes time for each agent, but not for each game or pair of agents.
#[derive(Clone)]
pub(super) struct Scoreboard {
    pub plan: Arc<Plan>,
    pub stages: Vec<RoundScores>,
    pub played: u32,
    pub repeats: u32,
    /// Under scoring by points, how many games the rules ended with none.
    pub cut_short: u32,
    /// Under scoring by points, how many games were walkovers.
    pub walkovers: u32,
    pub usage_totals: UsageTotals,
}

/// A round, and a cross-table for each of its groups.
#[derive(Clone)]
pub(super) struct RoundScores {
    pub round: Arc<Round>,
    pub tables: Vec<CrossTable>,
    /// Up to the end of this round, so that no later game changes who went on from it.
    pub lowest: LowestPoints,
    /// The number of each group's first game, and then that of the next round's.
    bounds: Vec<u32>,
}

/// A game's place in the schedule.
#[derive(Clone, Copy, Debug)]
pub(super) struct ScheduleEntry {
    pub stage: usize,
    pub group: usize,
    /// The game's index within its group.
    pub game: u32,
    pub pairing: GamePairing,
}

impl Scoreboard {
    pub fn new(plan: Arc<Plan>) -> Self {
        let first_round = schedule::first_round(&plan);
        let mut scoreboard = Self {
            usage_totals: UsageTotals::new(plan.agents.len()),
            plan,
            stages: Vec::new(),
            played: 0,
            repeats: 0,
            cut_short: 0,
            walkovers: 0,
        };
        scoreboard.open(first_round);
        scoreboard
    }

    /// Call it once all games that have been drawn are counted. Does nothing after the last round.
    pub fn draw_next_round(&mut self) {
        let last = self.stages.len() - 1;
        if !self.stages[last].round.is_last {
            let order = |group| self.ranking(last, group).iter().map(|place| place.agent).collect();
            let rankings: Vec<_> = (0..self.stages[last].tables.len()).map(order).collect();
            self.open(schedule::next_round(&self.plan, last + 1, &rankings));
        }
    }

    fn open(&mut self, round: Round) {
        let mut bounds = vec![self.played];
        for group in &round.groups {
            bounds.push(bounds[bounds.len() - 1] + schedule::games_in_group(&self.plan, group.members.len()) as u32);
        }
        let tables = vec![CrossTable::default(); round.groups.len()];
        self.stages.push(RoundScores { round: round.into(), tables, lowest: self.lowest(), bounds });
    }

    pub fn count(&mut self, entry: ScheduleEntry, result: &GameResult, is_repeat: bool) {
        let stage = &mut self.stages[entry.stage];
        let table = &mut stage.tables[entry.group];
        table.add_game(entry.pairing.agents, result, is_repeat);
        if self.plan.scoring == Scoring::Points {
            result.update_lowest(&mut stage.lowest);
            self.cut_short += u32::from(result.outcome.reason == EndReason::Rules && result.lacks_points());
            self.walkovers += u32::from(result.outcome.is_walkover());
            for (side, agent) in entry.pairing.agents.seats() {
                table.add_points(agent, AgentPoints { sum: result.points_of(side), ..AgentPoints::default() });
            }
        }
        self.repeats += u32::from(is_repeat);
        for (side, agent) in entry.pairing.agents.seats() {
            if let Some(usage) = &result.usage[side] {
                self.usage_totals.add(agent, usage);
            }
        }
        self.played += 1;
    }

    /// Call it for each agent of a rotation whose games have all been counted. `entry` is one of them.
    pub fn count_sample(&mut self, entry: ScheduleEntry, agent: usize, sum: PointSum) {
        let points = AgentPoints { samples: PointSamples::of(sum), ..AgentPoints::default() };
        self.stages[entry.stage].tables[entry.group].add_points(agent, points);
    }

    pub fn lowest(&self) -> LowestPoints {
        self.stages.last().map(|stage| stage.lowest).unwrap_or_default()
    }

    /// `None` until the game's round has been drawn.
    pub fn entry(&self, number: u32) -> Option<ScheduleEntry> {
        self.stages.iter().enumerate().find_map(|(index, stage)| {
            let group = stage.bounds.partition_point(|&first| first <= number).checked_sub(1)?;
            let game = number - stage.bounds[group];
            Some(ScheduleEntry {
                stage: index,
                group,
                game,
                pairing: stage.round.groups.get(group)?.pairing(&self.plan, stage.bounds[group], game),
            })
        })
    }

    /// The entry has the sides that the game was played with. After a revision, the schedule's may differ.
    pub fn entry_of(&self, result: &GameResult) -> Option<ScheduleEntry> {
        let mut entry = self.entry(result.number)?;
        if let [_, o] = *entry.pairing.agents
            && *self.plan.agents[o].name == *result.x_name
        {
            entry.pairing.agents.reverse();
        }
        Some(entry)
    }

    pub fn ranking(&self, stage: usize, group: usize) -> Vec<RankedAgent> {
        let RoundScores { round, tables, lowest, .. } = &self.stages[stage];
        let earlier_points = |agent| self.score_before(stage, agent).points();
        tables[group].rank(&self.plan, &round.groups[group].members, *lowest, earlier_points)
    }

    pub fn leader(&self) -> Option<(String, TopScore)> {
        let agents = 0..self.plan.agents.len();
        let (agent, score) = match self.plan.scoring {
            Scoring::Wins => {
                let totals = agents.map(|agent| (agent, self.score_before(self.stages.len(), agent).points()));
                let (agent, points) = totals.max_by_key(|&(_, points)| points)?;
                (agent, TopScore::Points(points))
            }
            Scoring::Points => {
                let agent = agents.max_by_key(|&agent| self.points_in_all(agent).sum.rank_key(self.lowest()))?;
                (agent, TopScore::MeanPoints(self.points_in_all(agent).sum.mean(self.lowest())?))
            }
        };
        Some((self.plan.agents[agent].name.clone(), score))
    }

    fn points_in_all(&self, agent: usize) -> AgentPoints {
        let tables = self.stages.iter().flat_map(|stage| &stage.tables);
        tables.fold(AgentPoints::default(), |sum, table| sum.plus(table.points(agent)))
    }

    fn score_before(&self, stage: usize, agent: usize) -> AgentScore {
        let tables = self.stages[..stage].iter().flat_map(|earlier| &earlier.tables);
        tables.fold(AgentScore::default(), |sum, table| sum.plus(table.score(agent)))
    }

    /// Everyone, best first: by how far they got, then by their place in their last group, then by
    /// their mean points and their points in all.
    pub fn standings(&self) -> Vec<RankedAgent> {
        // A later round replaces an agent's entry from an earlier one.
        let mut furthest = BTreeMap::new();
        for (index, stage) in self.stages.iter().enumerate() {
            for group in 0..stage.tables.len() {
                let mut above_in_group = None;
                for (rank, place) in self.ranking(index, group).into_iter().enumerate() {
                    let score = self.score_before(self.stages.len(), place.agent);
                    let points = self.points_in_all(place.agent);
                    let final_group = if stage.round.is_last { group } else { 0 };
                    let key = OverallRankKey {
                        round: (Reverse(index), final_group),
                        rank,
                        mean_points: Reverse(points.sum.rank_key(self.lowest())),
                        points: Reverse(score.points()),
                    };
                    furthest.insert(
                        place.agent,
                        LastRoundResult { key, place: RankedAgent { score, points, ..place }, above_in_group },
                    );
                    above_in_group = Some(place.agent);
                }
            }
        }
        let mut sorted: Vec<_> = furthest.into_values().collect();
        sorted.sort_by_cached_key(|result| (result.key, standings::lot(&self.plan, result.place.agent)));

        let mut places = Vec::with_capacity(sorted.len());
        let mut above = None;
        for result in &sorted {
            let behind_on = above.map(|above| self.why_behind(result, above));
            places.push(RankedAgent { behind_on, ..result.place });
            above = Some(result);
        }
        places
    }

    fn why_behind(&self, below: &LastRoundResult, above: &LastRoundResult) -> Criterion {
        // What decided a place within a group says nothing about agents from different groups.
        let (Reverse(stage), _) = below.key.round;
        let is_one_group = self.stages[stage].tables.len() == 1 || self.stages[stage].round.is_last;
        let in_group = if is_one_group { below.place.behind_on } else { None };
        Criterion::first_of([
            (Criterion::Lot, in_group == Some(Criterion::Lot) && below.above_in_group == Some(above.place.agent)),
            (Criterion::RoundReached, below.key.round != above.key.round),
            (in_group.unwrap_or(Criterion::PlaceInGroup), below.key.rank != above.key.rank),
            (Criterion::MeanPoints, below.key.mean_points != above.key.mean_points),
            (Criterion::Points, below.key.points != above.key.points),
        ])
    }
}
