//! Pages of games.

use super::{Arena, Error};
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

pub struct Page {
    /// Newest first.
    pub games: Vec<Record>,
    /// The next query's `before`, if there are more.
    pub next: Option<GameId>,
}

impl Arena {
    pub async fn list(&self, query: &Query) -> Result<Page, Error> {
        let mut games = self.list_in_memory(query, query.page_size + 1).await;
        let has_more = games.len() > query.page_size;
        games.truncate(query.page_size);
        Ok(Page { next: games.last().filter(|_| has_more).map(|last| last.setup.id), games })
    }

    async fn list_in_memory(&self, query: &Query, wanted: usize) -> Vec<Record> {
        let (mut found, mut before) = (Vec::new(), query.before);
        loop {
            let tables: Vec<_> = self.games.lock().older_than(before).take(GAMES_PER_STEP).cloned().collect();
            let candidates = tables.iter().filter(|table| query.filter.matches(&table.setup));
            let matches = candidates.filter_map(|table| {
                table.read(|game| {
                    query.phase.is_none_or(|phase| phase == Phase::after(game.log())).then(|| game.to_record())
                })
            });
            found.extend(matches.take(wanted - found.len()));
            if found.len() == wanted || tables.len() < GAMES_PER_STEP {
                return found;
            }
            before = tables.last().map(|table| table.setup.id);
            tokio::task::yield_now().await;
        }
    }
}
