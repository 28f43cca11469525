//! Reads and writes a ladder's log entries and snapshot in a store.

use uuid::Uuid;

use super::entry::{LadderEntry, RatedGame};
use crate::error::Error;
use crate::game::Filter;
use crate::store::{self, GameSearch, StoreHandle};
use crate::text::quoted;

const ENTRIES_PER_READ: usize = 1024;

#[derive(Clone)]
pub struct LadderStorage {
    store: StoreHandle,
    name: String,
}

/// What a ladder's games have been.
pub struct LadderSubject {
    /// A spec.
    pub rules: String,
    pub players: usize,
}

impl LadderStorage {
    pub fn new(store: StoreHandle, name: &str) -> Self {
        Self { store, name: name.into() }
    }

    fn log_name(&self) -> String {
        format!("ladder:{}", self.name)
    }

    /// Appends `entries` if the log's last entry is still number `after`. Returns whether it did.
    pub async fn extend(&self, after: u64, entries: Vec<LadderEntry>) -> Result<bool, Error> {
        let name = self.log_name();
        let write = move |store: &dyn store::Store| {
            let records: Vec<_> = entries.iter().map(|entry| serde_json::json!(entry).to_string()).collect();
            store.append_to_log(&name, after, &records)
        };
        self.store.write(write).await
    }

    /// Up to `count` entries after number `after`, each with its number. A damaged entry is `None`.
    pub async fn read(&self, after: u64, count: usize) -> Result<Vec<(u64, Option<LadderEntry>)>, Error> {
        let ladder = self.clone();
        let read = move |store: &dyn store::Store| {
            let page = store.read_log(&ladder.log_name(), after, count)?;
            Ok(page.iter().map(|(number, record)| (*number, ladder.parse(*number, record))).collect())
        };
        self.store.read(read).await
    }

    fn parse(&self, number: u64, record: &[u8]) -> Option<LadderEntry> {
        let problem = match serde_json::from_slice::<LadderEntry>(record) {
            Ok(entry) if entry.is_consistent() => return Some(entry),
            Ok(_) => "its bots and its sides do not match".into(),
            Err(error) => error.to_string(),
        };
        let damage = store::Error::Damaged(format!("entry {number} of the ladder {}: {problem}", quoted(&self.name)));
        self.store.log_damage_once("a ladder goes on without an entry", &damage);
        None
    }

    /// At least `count` results whose entries come after number `after`, if there are so many. Each has its entry's
    /// number.
    pub async fn results(&self, mut after: u64, count: usize) -> Result<Vec<(u64, RatedGame)>, Error> {
        let mut results = Vec::new();
        while results.len() < count {
            let page = self.read(after, 2 * count).await?;
            let Some(&(last, _)) = page.last() else { break };
            for (number, entry) in page {
                if let Some(LadderEntry::Rated(game)) = entry {
                    results.push((number, game));
                }
            }
            after = last;
        }
        Ok(results)
    }

    /// Searches backwards from entry number `last`.
    pub async fn result_of(&self, game: Uuid, mut last: u64) -> Result<Option<RatedGame>, Error> {
        while last > 0 {
            last = last.saturating_sub(ENTRIES_PER_READ as u64);
            for (_, entry) in self.read(last, ENTRIES_PER_READ).await? {
                if let Some(LadderEntry::Rated(result)) = entry
                    && result.game == game
                {
                    return Ok(Some(result));
                }
            }
        }
        Ok(None)
    }

    /// `None` if the ladder has had no games.
    pub async fn subject(&self) -> Result<Option<LadderSubject>, Error> {
        let mut after = 0;
        loop {
            let page = self.read(after, ENTRIES_PER_READ).await?;
            let Some(&(last, _)) = page.last() else { return Ok(None) };
            for (_, entry) in page {
                if let Some(LadderEntry::Paired { rules, bots, .. }) = entry
                    && !rules.is_empty()
                {
                    return Ok(Some(LadderSubject { rules, players: bots.side_count() }));
                }
            }
            // The oldest formats name no rules in their entries.
            if after == 0
                && let Some(rules) = self.rules_of_latest_game().await?
            {
                return Ok(Some(LadderSubject { rules, players: 2 }));
            }
            after = last;
        }
    }

    async fn rules_of_latest_game(&self) -> Result<Option<String>, Error> {
        let filter = Filter { ladder: Some(self.name.clone()), ..Filter::default() };
        let latest = self.store.find_finished(GameSearch::new(filter, None, 1)).await?;
        Ok(self.store.load_as(latest.into(), |record| record.setup.rules.spec().to_owned()).await?.pop())
    }

    pub async fn save_snapshot(&self, snapshot: Vec<u8>) -> Result<(), Error> {
        let name = self.log_name();
        self.store.write(move |store| store.save_snapshot(&name, &snapshot)).await
    }

    pub async fn load_snapshot(&self) -> Result<Option<Vec<u8>>, Error> {
        let name = self.log_name();
        match self.store.read(move |store| store.load_snapshot(&name)).await {
            Err(Error::StoreDamaged(_)) => Ok(None),
            loaded => loaded,
        }
    }
}
