//! Searches the games in memory.

use super::Arena;
use crate::game::{Filter, GameId, Phase, Record};

/// How many games a search looks at before it lets moves be read.
const GAMES_PER_STEP: usize = 1024;

#[derive(Clone, Debug)]
pub struct Query {
    pub filter: Filter,
    pub phase: Option<Phase>,
    /// Only games older than this one.
    pub before: Option<GameId>,
    /// At least 1.
    pub page_size: usize,
}

impl Arena {
    /// Up to `wanted` games, newest first.
    pub async fn list(&self, query: &Query, wanted: usize) -> Vec<Record> {
        let (mut found, mut before) = (Vec::new(), query.before);
        loop {
            let tables: Vec<_> = self.games.lock().older_than(before).take(GAMES_PER_STEP).cloned().collect();
            let candidates = tables.iter().filter(|table| query.filter.matches(&table.setup));
            let is_wanted =
                |events: &[_]| !events.is_empty() && query.phase.is_none_or(|phase| phase == Phase::after(events));
            let matches =
                candidates.filter_map(|table| table.read(|live| is_wanted(live.events()).then(|| live.record())));
            found.extend(matches.take(wanted - found.len()));
            if found.len() == wanted || tables.len() < GAMES_PER_STEP {
                return found;
            }
            before = tables.last().map(|table| table.setup.id);
            tokio::task::yield_now().await;
        }
    }
}
