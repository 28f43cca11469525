//! A game, for the code in this process that made it.

use std::sync::Arc;

use super::Arena;
use super::table::Table;
use crate::error::Error;
use crate::game::Record;

/// It works for as long as it is held, even after the game has left the map.
pub struct GameHandle<'a> {
    pub(super) arena: &'a Arena,
    pub(super) table: Arc<Table>,
}

impl GameHandle<'_> {
    pub async fn finished(&self) -> Result<Record, Error> {
        let record = self.table.wait_for_end(|live| live.is_settled().then(|| live.record()));
        record.await.ok_or(Error::ShuttingDown)
    }

    /// Does nothing to a game that has finished.
    pub fn abort(&self, detail: &'static str, why: &str) {
        let now = self.arena.clock.now();
        let _ = self.arena.update(&self.table, |game| game.abort(detail, why, now));
    }
}
