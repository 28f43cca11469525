//! A tournament's state, as a fold over the results of its games. The order in which they come
//! makes no difference.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::duel::Duel;
use super::plan::Plan;
use super::result::GameResult;
use super::schedule;
use super::scoreboard::Scoreboard;

pub(super) struct Progress {
    pub board: Scoreboard,
    /// The number of games in the whole schedule.
    pub length: u32,
    /// Every game with a lower number has been played.
    pub settled: u32,
    /// The results beyond `settled`. The runner's window bounds them.
    ahead: BTreeMap<u32, GameResult>,
    pub duel: Option<Duel>,
}

impl Progress {
    /// `plan` must be well-formed.
    pub fn new(plan: Arc<Plan>) -> Self {
        let duel = plan.is_match().then(|| Duel::new(plan.format.sprt()));
        let length = schedule::length(&plan) as u32;
        Self { board: Scoreboard::new(plan), length, settled: 0, ahead: BTreeMap::new(), duel }
    }

    pub fn is_over(&self) -> bool {
        self.settled == self.length || self.duel.as_ref().is_some_and(Duel::is_over)
    }

    pub fn has_result(&self, number: u32) -> bool {
        number < self.settled || self.ahead.contains_key(&number)
    }

    /// A result that is known already, or comes after the end or before its round is drawn, changes nothing.
    pub fn add(&mut self, result: GameResult) {
        let is_news = !self.has_result(result.number) && !self.is_over();
        let Some(fixture) = self.board.fixture_of(&result).filter(|_| is_news) else { return };
        // Where an SPRT stops must not depend on which game ended first, so a match counts in order.
        if self.duel.is_none() {
            self.board.count(fixture, &result);
        }
        self.ahead.insert(result.number, result);
        while !self.is_over()
            && let Some(result) = self.ahead.remove(&self.settled)
        {
            if let Some(duel) = &mut self.duel
                && let Some(fixture) = self.board.fixture(self.settled)
            {
                duel.add(fixture.pairing.agents, &result);
                self.board.count(fixture, &result);
            }
            self.settled += 1;
        }
        if self.board.fixture(self.settled).is_none() {
            self.board.draw_next_round();
        }
    }
}
