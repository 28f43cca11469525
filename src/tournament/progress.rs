//! Counts a tournament's results, and says which games are due. The order in which results arrive makes no difference.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::match_stats::MatchStats;
use super::plan::{Plan, Scoring};
use super::points::PointSum;
use super::repeats::SeenGames;
use super::result::GameResult;
use super::schedule;
use super::scoreboard::{ScheduleEntry, Scoreboard};

/// How far a match may run ahead of its earliest unfinished game.
const WINDOW: u32 = 4096;

pub(super) struct TournamentProgress {
    pub scoreboard: Scoreboard,
    /// The number of games in the whole schedule.
    pub length: u32,
    /// Every game with a lower number has been played.
    pub settled: u32,
    /// A match's results beyond `settled`, which have yet to be counted. [`WINDOW`] bounds them.
    ahead: BTreeMap<u32, GameResult>,
    /// In any other format, the runs of counted games beyond `settled`, as a map from each run's start to its exclusive
    /// end. Each run follows a game that is open or parked.
    runs: BTreeMap<u32, u32>,
    pub match_stats: Option<MatchStats>,
    seen: SeenGames,
    /// The agents' points in each rotation that is partly counted, by the number of its first game, and by agent.
    open_rotations: BTreeMap<(u32, usize), PointSum>,
}

impl TournamentProgress {
    /// `plan` must be well-formed.
    pub fn new(plan: Arc<Plan>) -> Self {
        let match_stats = plan.is_match().then(|| MatchStats::new(&plan));
        let length = schedule::total_games(&plan) as u32;
        Self {
            scoreboard: Scoreboard::new(plan),
            length,
            settled: 0,
            ahead: BTreeMap::new(),
            runs: BTreeMap::new(),
            match_stats,
            seen: SeenGames::default(),
            open_rotations: BTreeMap::new(),
        }
    }

    pub fn is_over(&self) -> bool {
        self.settled == self.length || self.match_stats.as_ref().is_some_and(MatchStats::is_over)
    }

    pub fn has_result(&self, number: u32) -> bool {
        self.skip_counted(number) > number || self.ahead.contains_key(&number)
    }

    /// The first game from `number` on that has no result, if it may be played yet.
    pub fn next_due(&self, number: u32) -> Option<(u32, ScheduleEntry)> {
        let number = (self.skip_counted(number)..self.length).find(|number| !self.ahead.contains_key(number))?;
        if self.match_stats.is_some() && number - self.settled >= WINDOW {
            return None;
        }
        Some((number, self.scoreboard.entry(number)?))
    }

    /// A result that is known already, or comes after the end or before its round is drawn, changes nothing.
    pub fn add(&mut self, result: GameResult) {
        if self.has_result(result.number) || self.is_over() {
            return;
        }
        let Some(entry) = self.scoreboard.entry_of(&result) else { return };

        // Where an SPRT stops must not depend on which game ended first, so a match counts in order.
        if self.match_stats.is_some() {
            self.ahead.insert(result.number, result);
            self.count_match_results();
        } else {
            self.count(entry, &result);
            self.note_counted(result.number);
        }

        if self.scoreboard.entry(self.settled).is_none() {
            self.scoreboard.draw_next_round();
        }
    }

    /// Counts the results in `ahead` up to the first gap, or until the match is over.
    fn count_match_results(&mut self) {
        while !self.is_over()
            && let Some(result) = self.ahead.remove(&self.settled)
        {
            if let Some(entry) = self.scoreboard.entry(self.settled) {
                let is_repeat = self.count(entry, &result);
                if let Some(match_stats) = &mut self.match_stats {
                    match_stats.add(entry.pairing.agents, &result);
                    match_stats.repeats += u32::from(is_repeat);
                    match_stats.may_have_more_repeats = self.seen.is_full();
                }
            }
            self.settled += 1;
        }
    }

    /// Adds the game to the scoreboard. Returns whether it repeats an earlier one.
    fn count(&mut self, entry: ScheduleEntry, result: &GameResult) -> bool {
        let is_repeat = self.seen.add(&entry.pairing.agents, result.fingerprint);
        self.scoreboard.count(entry, result, is_repeat);
        if self.scoreboard.plan.scoring == Scoring::Points {
            for (side, agent) in entry.pairing.agents.seats() {
                let key = (result.number - entry.pairing.turn, agent);
                let sum = self.open_rotations.remove(&key).unwrap_or_default().plus(result.points_of(side));
                if sum.games() == entry.pairing.rotation_games {
                    self.scoreboard.count_sample(entry, agent, sum);
                } else {
                    self.open_rotations.insert(key, sum);
                }
            }
        }
        is_repeat
    }

    /// The first game from `number` on that has not been counted.
    fn skip_counted(&self, number: u32) -> u32 {
        let end_of_run = self.runs.range(..=number).next_back().map_or(self.settled, |(_, &end)| end);
        number.max(end_of_run)
    }

    /// Merges the game with the runs on either side, so that no later step must scan all the games after a parked one.
    fn note_counted(&mut self, number: u32) {
        let end = self.runs.remove(&(number + 1)).unwrap_or(number + 1);
        match self.runs.range_mut(..number).next_back() {
            Some((_, earlier_end)) if *earlier_end == number => *earlier_end = end,
            _ if number == self.settled => self.settled = end,
            _ => {
                self.runs.insert(number, end);
            }
        }
    }
}
