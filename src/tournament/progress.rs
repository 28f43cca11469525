//! A tournament's state, as a fold over the results of its games. The order in which they come
//! makes no difference.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use super::duel::Duel;
use super::plan::{Format, Plan};
use super::schedule::{self, Pairing, Round};
use super::standings::{self, CrossTable, Place, Score};
use crate::game::{EventKind, GameId, Outcome, Record};
use crate::rules::{BySide, Side};

/// What a tournament keeps of a game that counts.
#[derive(Clone, Debug)]
pub(super) struct GameResult {
    pub number: u32,
    pub id: GameId,
    pub outcome: Outcome,
    pub thinking: BySide<Thinking>,
    /// The same for two games with the same moves.
    pub fingerprint: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Thinking {
    pub moves: u64,
    pub total: Duration,
    pub longest: Duration,
}

#[derive(Clone)]
pub(super) struct Progress {
    pub plan: Arc<Plan>,
    /// Those drawn so far.
    pub stages: Vec<Stage>,
    pub played: u32,
    /// Every game with a lower number has been played.
    pub settled: u32,
    /// The results beyond `settled`. The runner's window bounds them.
    ahead: BTreeMap<u32, GameResult>,
    pub duel: Option<Duel>,
}

#[derive(Clone)]
pub(super) struct Stage {
    pub round: Round,
    pub tables: Vec<CrossTable>,
    /// The number of each group's first game, and then that of the next round's.
    bounds: Vec<u32>,
}

/// A game's place in the schedule.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fixture {
    pub stage: usize,
    pub group: usize,
    /// From 0 within the group.
    pub game: u32,
    pub pairing: Pairing,
}

impl Thinking {
    pub fn add(&mut self, other: Self) {
        *self = Self {
            moves: self.moves + other.moves,
            total: self.total + other.total,
            longest: self.longest.max(other.longest),
        };
    }
}

impl GameResult {
    /// `None` for a game that does not count.
    pub fn of(record: &Record) -> Option<Self> {
        let (number, outcome) = (record.counts_as()?.number, record.outcome()?.clone());
        let (mut thinking, mut hasher) = (BySide::<Thinking>::default(), DefaultHasher::new());
        let mut side = Side::at_ply(record.setup.opening.len() as u32);
        record.setup.opening.hash(&mut hasher);
        for event in &record.events {
            if let EventKind::MovePlayed { played, think_time } = event.kind {
                thinking[side].add(Thinking { moves: 1, total: think_time.into(), longest: think_time.into() });
                played.hash(&mut hasher);
                side = !side;
            }
        }
        Some(Self { number, id: record.setup.id, outcome, thinking, fingerprint: hasher.finish() })
    }
}

impl Progress {
    /// `plan` must have no problems.
    pub fn new(plan: Arc<Plan>) -> Self {
        let duel = match plan.format {
            Format::Match { sprt } => Some(Duel::new(sprt)),
            _ => None,
        };
        let first_round = schedule::first_round(&plan);
        let mut progress = Self { plan, stages: Vec::new(), played: 0, settled: 0, ahead: BTreeMap::new(), duel };
        progress.open(first_round);
        progress
    }

    fn open(&mut self, round: Round) {
        let mut bounds = vec![self.settled];
        for group in &round.groups {
            bounds.push(bounds[bounds.len() - 1] + schedule::games_in_group(&self.plan, group.members.len()) as u32);
        }
        self.stages.push(Stage { tables: vec![CrossTable::default(); round.groups.len()], round, bounds });
    }

    pub fn is_over(&self) -> bool {
        u64::from(self.settled) == schedule::length(&self.plan)
            || self.duel.as_ref().is_some_and(|duel| duel.decision.is_some())
    }

    pub fn has_result(&self, number: u32) -> bool {
        number < self.settled || self.ahead.contains_key(&number)
    }

    /// `None` until its round has been drawn.
    pub fn fixture(&self, number: u32) -> Option<Fixture> {
        self.stages.iter().enumerate().find_map(|(index, stage)| {
            let group = stage.bounds.partition_point(|&first| first <= number).checked_sub(1)?;
            let game = number - stage.bounds[group];
            Some(Fixture {
                stage: index,
                group,
                game,
                pairing: stage.round.groups.get(group)?.pairing(&self.plan, stage.bounds[group], game),
            })
        })
    }

    /// A result that is known already, or comes after the end, changes nothing.
    pub fn add(&mut self, result: GameResult) {
        let Some(fixture) = self.fixture(result.number).filter(|_| !self.has_result(result.number) && !self.is_over())
        else {
            return;
        };
        // Where an SPRT stops must not depend on which game ended first, so a match counts in order.
        if self.duel.is_none() {
            self.count(fixture, &result);
        }
        self.ahead.insert(result.number, result);
        while !self.is_over()
            && let Some((result, fixture)) = self.ahead.remove(&self.settled).zip(self.fixture(self.settled))
        {
            if let Some(duel) = &mut self.duel {
                duel.add(fixture.pairing.agents, &result);
                self.count(fixture, &result);
            }
            self.settled += 1;
        }
        let last = self.stages.len() - 1;
        if self.fixture(self.settled).is_none() && !self.stages[last].round.is_last {
            let rankings = (0..self.stages[last].tables.len())
                .map(|group| self.ranking(last, group).iter().map(|place| place.agent).collect());
            self.open(schedule::next_round(&self.plan, last + 1, &rankings.collect::<Vec<_>>()));
        }
    }

    fn count(&mut self, fixture: Fixture, result: &GameResult) {
        self.stages[fixture.stage].tables[fixture.group].add_game(fixture.pairing.agents, &result.outcome);
        self.played += 1;
    }

    pub fn ranking(&self, stage: usize, group: usize) -> Vec<Place> {
        let Stage { round, tables, .. } = &self.stages[stage];
        tables[group].rank(&self.plan, &round.groups[group].members, |agent| self.score_before(stage, agent).points())
    }

    fn score_before(&self, stage: usize, agent: usize) -> Score {
        let tables = self.stages[..stage].iter().flat_map(|earlier| &earlier.tables);
        tables.fold(Score::default(), |sum, table| sum.plus(table.score(agent)))
    }

    /// Everyone, best first: by how far they got, then by their place in their last group, then by
    /// their points in all.
    pub fn standings(&self) -> Vec<Place> {
        let mut furthest = BTreeMap::new();
        for (index, stage) in self.stages.iter().enumerate() {
            for group in 0..stage.tables.len() {
                for (rank, place) in self.ranking(index, group).into_iter().enumerate() {
                    let score = self.score_before(self.stages.len(), place.agent);
                    let final_group = if stage.round.is_last { group } else { 0 };
                    furthest.insert(
                        place.agent,
                        ((Reverse(index), final_group, rank, Reverse(score.points())), Place { score, ..place }),
                    );
                }
            }
        }
        let mut keyed: Vec<_> = furthest.into_values().collect();
        keyed.sort_by_cached_key(|(key, place)| (*key, standings::lot(&self.plan, place.agent)));
        let place = |index: usize| {
            let (key, place) = keyed[index];
            let above = index.checked_sub(1).map(|above| keyed[above].0);
            // Places in different groups are not compared by their own groups' lots.
            let is_one_group = self.stages[key.0.0].tables.len() == 1 || self.stages[key.0.0].round.is_last;
            Place { is_by_lot: above == Some(key) || (place.is_by_lot && is_one_group), ..place }
        };
        (0..keyed.len()).map(place).collect()
    }
}
