//! Pages of games.

use std::cmp::Reverse;

use super::Arena;
use crate::error::{Error, Limit};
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
        self.check_filter(&query.filter)?;
        let wanted = query.page_size + 1;
        let in_memory = self.list_in_memory(query, wanted).await;
        // Memory is read first, so that a game which ends meanwhile is found twice and not missed.
        let (filter, before) = (query.filter.clone(), query.before);
        let mut games = match query.phase {
            None | Some(Phase::Finished) => {
                // One at a time, so that searches leave the other turn at the store to look-ups.
                let _turn = self.searching.lock().await;
                self.with_store(move |store| store.list_finished(&filter, before, wanted)).await?
            }
            Some(Phase::Waiting | Phase::Running) => Vec::new(),
        };
        games.extend(in_memory);
        games.sort_by_key(|record| Reverse(record.setup.id));
        games.dedup_by_key(|record| record.setup.id);
        let has_more = games.len() > query.page_size;
        games.truncate(query.page_size);
        Ok(Page { next: games.last().filter(|_| has_more).map(|last| last.setup.id), games })
    }

    /// A filter is held for as long as its stream, so it has limits like a game's.
    pub fn check_filter(&self, filter: &Filter) -> Result<(), Error> {
        Limit::NameBytes.check(
            "bytes in the filter's bot",
            filter.bot.as_ref().map_or(0, String::len),
            self.limits.max_name_bytes,
        )?;
        self.limits.check_labels(&filter.labels)
    }

    async fn list_in_memory(&self, query: &Query, wanted: usize) -> Vec<Record> {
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
