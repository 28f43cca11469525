//! Searches the games in memory.

use std::sync::Arc;

use super::Arena;
use super::table::Table;
use crate::compute::{Allowance, Cost};
use crate::game::{Filter, GameId, Phase, Record, Setup, WallTime};

/// How many games a search looks at in one go, and what that costs.
const GAMES_A_STEP: usize = 256;
const STEP_COST: Cost = 32;

#[derive(Clone, Debug)]
pub struct Query {
    pub filter: Filter,
    pub phase: Option<Phase>,
    /// Only games older than this one.
    pub before: Option<GameId>,
    /// At least 1.
    pub page_size: usize,
}

/// A game, as a search found it. Holding one costs no copy.
pub struct Sighting {
    table: Arc<Table>,
    /// How many events it had then.
    pub events: usize,
}

impl Sighting {
    pub fn setup(&self) -> &Setup {
        &self.table.setup
    }

    pub fn record(&self) -> Record {
        Record { setup: self.table.setup.clone(), events: self.table.read(|live| live.events()[..self.events].into()) }
    }
}

impl Arena {
    /// Up to `wanted` games, newest first.
    pub async fn search(&self, query: &Query, wanted: usize, allowance: &mut Allowance) -> Vec<Sighting> {
        let (mut found, mut before) = (Vec::new(), query.before);
        loop {
            allowance.spend(cost_of_a_step(&query.filter)).await;
            let mut looked_at = 0;
            for table in self.games.lock().older_than(before, query.phase).take(GAMES_A_STEP) {
                (looked_at, before) = (looked_at + 1, Some(table.setup.id));
                if query.filter.matches(&table.setup)
                    && let events @ 1.. = table.read(|live| live.events().len())
                {
                    found.push(Sighting { table: table.clone(), events });
                    if found.len() == wanted {
                        return found;
                    }
                }
            }
            if looked_at < GAMES_A_STEP {
                return found;
            }
        }
    }

    /// Up to `wanted` games that ended no later than `until`, the last to end first.
    pub async fn search_by_end(
        &self,
        filter: &Filter,
        until: WallTime,
        wanted: usize,
        allowance: &mut Allowance,
    ) -> Vec<Sighting> {
        let (mut found, mut before) = (Vec::new(), usize::MAX);
        loop {
            allowance.spend(cost_of_a_step(filter)).await;
            let mut looked_at = 0;
            for (number, table) in self.games.lock().ended_before(before).take(GAMES_A_STEP) {
                (looked_at, before) = (looked_at + 1, number);
                let (events, end) =
                    table.read(|live| (live.events().len(), live.events().last().map(|last| last.time)));
                if end <= Some(until) && filter.matches(&table.setup) {
                    found.push(Sighting { table: table.clone(), events });
                    if found.len() == wanted {
                        return found;
                    }
                }
            }
            if looked_at < GAMES_A_STEP {
                return found;
            }
        }
    }
}

fn cost_of_a_step(filter: &Filter) -> Cost {
    STEP_COST * (1 + filter.labels.len() + 2 * usize::from(filter.name.is_some()))
}
