//! The map of games, and how long finished ones stay in it.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Bound;
use std::sync::Arc;

use super::Limits;
use super::table::Table;
use crate::error::Error;
use crate::game::{GameId, Receipt, Tick};

#[derive(Default)]
pub(super) struct Games {
    tables: BTreeMap<GameId, Arc<Table>>,
    by_request_id: HashMap<[u8; 16], GameId>,
    /// Oldest first.
    finished: VecDeque<(Tick, GameId)>,
    /// No more games are taken.
    pub is_closed: bool,
}

impl Games {
    pub fn get(&self, id: GameId) -> Option<Arc<Table>> {
        self.tables.get(&id).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Table>> {
        self.tables.values().cloned().collect()
    }

    /// Newest first.
    pub fn older_than(&self, id: Option<GameId>) -> impl Iterator<Item = &Arc<Table>> {
        self.tables
            .range((Bound::Unbounded, id.map_or(Bound::Unbounded, Bound::Excluded)))
            .rev()
            .map(|(_, table)| table)
    }

    pub fn unfinished(&self) -> usize {
        self.tables.len() - self.finished.len()
    }

    /// The game that an earlier copy of this request made.
    pub fn made_by(&self, receipt: Option<Receipt>) -> Result<Option<Arc<Table>>, Error> {
        let earlier = receipt.and_then(|receipt| self.get(*self.by_request_id.get(&receipt.request_id)?));
        match earlier {
            Some(table) if table.setup.receipt != receipt => Err(Error::RequestIdReused),
            same => Ok(same),
        }
    }

    pub fn insert(&mut self, table: Arc<Table>) {
        if let Some(receipt) = table.setup.receipt {
            self.by_request_id.insert(receipt.request_id, table.setup.id);
        }
        self.tables.insert(table.setup.id, table);
    }

    pub fn retire(&mut self, id: GameId, now: Tick, limits: &Limits) {
        self.finished.push_back((now, id));
        self.drop_expired(now, limits);
    }

    pub fn drop_expired(&mut self, now: Tick, limits: &Limits) {
        while let Some(&(ended, id)) = self.finished.front()
            && (self.finished.len() > limits.max_finished || now.since(ended) >= limits.keep_finished)
        {
            self.finished.pop_front();
            if let Some(receipt) = self.tables.remove(&id).and_then(|table| table.setup.receipt) {
                self.by_request_id.remove(&receipt.request_id);
            }
        }
    }
}
