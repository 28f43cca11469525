//! Rated ladders. See `docs/reference/ladders.md`.
//!
//! A ladder's state is built by applying the entries of its append log in order. Each pairing is logged before its
//! games are created, and each result is logged once.

mod bot_history;
mod driver;
mod entry;
mod even_tables;
mod game;
mod handle;
mod history;
mod log;
mod matchmaker;
mod moderation;
mod pairing;
mod places;
mod points;
mod ratings;
mod report;
mod settings;
mod snapshot;
mod state;
mod storage;
mod table_tally;
#[cfg(test)]
mod tests;
mod versions;

use std::collections::{BTreeMap, HashSet};
use std::convert::Infallible;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::RwLock;

pub use handle::Ladder;
pub use moderation::Moderation;
pub use settings::LadderSettings;

use self::driver::LadderDriver;
use self::log::LadderLog;
use self::storage::{LadderStorage, LadderSubject};
use crate::compute::{Changes, ThreadPool};
use crate::error::Error;
use crate::game::WallTime;
use crate::runner::Runner;
use crate::store::StoreHandle;
use crate::text::quoted;

/// The ladders in one node's configuration.
pub struct Ladders {
    /// Includes ladders that a reload has removed, which still finish their pairings.
    by_name: RwLock<BTreeMap<String, Arc<Ladder>>>,
    reloads: Changes,
    store: Option<StoreHandle>,
    heavy: ThreadPool,
    /// The thread that pairs bots and fits ratings.
    thread: ThreadPool,
}

impl Ladders {
    pub fn new(store: Option<StoreHandle>, heavy: ThreadPool) -> Self {
        let thread = ThreadPool::unbounded("ladders", 1);
        Self { by_name: RwLock::default(), reloads: Changes::default(), store, heavy, thread }
    }

    /// Refuses other rules, or another number of players, for a ladder that has had games. Its ratings would mix two
    /// games.
    pub async fn check_rules(&self, settings: &LadderSettings) -> Result<(), Error> {
        let known = self.by_name.read().get(&settings.name).cloned();
        let earlier = match (self.stored(&settings.name), known) {
            (Some(stored), _) => stored.subject().await?,
            (None, Some(ladder)) => {
                let has_had_games = ladder.log.with_state(|state| !state.history.bots.is_empty()).await?;
                let known = ladder.settings();
                has_had_games
                    .then(|| LadderSubject { rules: known.rules.spec().into(), players: known.players_per_game })
            }
            (None, None) => None,
        };
        let conflict = match earlier {
            Some(LadderSubject { rules, .. }) if rules != settings.rules.spec() => {
                format!("has games of {rules}, so its `rules` cannot become {}", settings.rules.spec())
            }
            Some(LadderSubject { players, .. }) if players != settings.players_per_game => {
                format!(
                    "has games for {players}, so its `players_per_game` cannot become {}",
                    settings.players_per_game
                )
            }
            _ => return Ok(()),
        };
        let name = quoted(&settings.name);
        Err(Error::LadderSetByConfig(format!("the ladder {name} {conflict}; give the new ladder another name")))
    }

    /// Replaces the set of ladders. Games in play are not affected.
    pub fn configure(&self, all: Vec<LadderSettings>) {
        let mut wanted: BTreeMap<_, _> = all.into_iter().map(|settings| (settings.name.clone(), settings)).collect();
        let mut by_name = self.by_name.write();
        for (name, ladder) in by_name.iter() {
            ladder.configure(wanted.remove(name));
        }
        for (name, settings) in wanted {
            self.thread.warm_up();
            let log = LadderLog::new(self.stored(&name), self.thread.clone());
            by_name.insert(name, Arc::new(Ladder::new(settings, log, self.heavy.clone())));
        }
        self.reloads.announce();
    }

    fn stored(&self, name: &str) -> Option<LadderStorage> {
        Some(LadderStorage::new(self.store.clone()?, name))
    }

    /// In order of name.
    pub fn all(&self) -> Vec<Arc<Ladder>> {
        self.by_name.read().values().filter(|ladder| ladder.is_offered()).cloned().collect()
    }

    fn including_removed(&self) -> Vec<Arc<Ladder>> {
        self.by_name.read().values().cloned().collect()
    }

    pub fn get(&self, name: &str) -> Result<Arc<Ladder>, Error> {
        let found = self.by_name.read().get(name).filter(|ladder| ladder.is_offered()).cloned();
        found.ok_or_else(|| {
            let names: Vec<_> = self.all().iter().map(|ladder| ladder.settings().name.clone()).collect();
            let known = if names.is_empty() {
                "this server has none".into()
            } else {
                format!("the ladders are {}", names.join(", "))
            };
            Error::LadderNotFound { name: name.into(), known }
        })
    }

    /// Pairs and rates while `is_in_charge`, and otherwise keeps up with the node that is. Never returns.
    pub async fn run(&self, runner: &Runner, is_in_charge: impl Fn() -> bool) -> Infallible {
        let mut started = HashSet::new();
        let mut drivers = FuturesUnordered::new();
        loop {
            let reload = self.reloads.next();
            for ladder in self.including_removed() {
                if started.insert(ladder.settings().name.clone()) {
                    drivers.push(LadderDriver::new(ladder, runner.clone()).run(&is_in_charge));
                }
            }
            tokio::select! {
                () = reload => {}
                Some(never) = drivers.next() => match never {},
            }
        }
    }

    /// The names of the ladders on which `bot` may have a pairing to finish.
    pub async fn with_open_pairing_of(&self, bot: &str) -> Vec<String> {
        let mut names = Vec::new();
        for ladder in self.including_removed() {
            if ladder.may_have_open_pairing(bot).await {
                names.push(ladder.settings().name.clone());
            }
        }
        names
    }

    /// When the oldest open pairing began. A game that ended after that must not be pruned, since it may be unrated.
    pub async fn oldest_pairing(&self) -> Result<Option<WallTime>, Error> {
        let mut times = Vec::new();
        for ladder in self.including_removed() {
            times.extend(ladder.oldest_pairing().await?);
        }
        Ok(times.into_iter().min())
    }
}
