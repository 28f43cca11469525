//! A whole referee: its parts, assembled once for every command, and each call that it takes.

mod bots;
mod games;
pub mod listener;
mod listing;
mod metrics;
mod pruning;
mod recovery;
mod streams;
mod tournaments;

use std::path::Path;
use std::sync::Arc;

pub use recovery::{StartError, Storage};
pub use streams::until_next_snapshot;

use self::recovery::Recovery;
use crate::arena::{Arena, Bot, Finder, Limits};
use crate::auth::{Keys, Secret, StreamQuota};
use crate::bots::connected::Switchboard;
use crate::bots::{BuiltIn, Strategy};
use crate::store::StoreHandle;
use crate::tournament::Director;

pub struct Node {
    pub arena: Arc<Arena>,
    pub director: Arc<Director>,
    pub keys: Keys,
    pub streams: StreamQuota,
    pub finder: Finder,
    secret: Secret,
    store: Option<StoreHandle>,
    switchboard: Switchboard,
    searching: tokio::sync::Mutex<()>,
}

pub struct ServerSettings {
    pub limits: Limits,
    pub keys: Keys,
    /// Beside the built-in ones.
    pub bots: Vec<(String, Arc<dyn Bot>)>,
    pub storage: Option<Storage>,
}

impl Node {
    /// For a server. It goes on with all that an earlier one left in the store.
    pub async fn for_server(settings: ServerSettings) -> Result<Arc<Self>, StartError> {
        let ServerSettings { limits, keys, bots, storage } = settings;
        let (node, recovery) = match storage.map(Recovery::for_server).transpose()? {
            Some((store, secret, recovery)) => (Self::assemble(limits, keys, secret, Some(store)), Some(recovery)),
            None => (Self::assemble(limits, keys, Secret::draw()?, None), None),
        };
        for strategy in Strategy::ALL {
            node.arena.roster.add(strategy.name(), Arc::new(BuiltIn::new(strategy)));
        }
        bots.into_iter().for_each(|(name, bot)| node.arena.roster.add(&name, bot));
        if let Some(recovery) = recovery {
            recovery.apply(&node);
        }
        node.director.resume().await?;
        Ok(node)
    }

    /// For a command that plays here, and brings its own players.
    pub fn for_command(limits: Limits, store: Option<&Path>) -> Result<Arc<Self>, StartError> {
        let (store, unfinished) = store.map(recovery::for_command).transpose()?.unzip();
        // No token is given out here, so the store's own secret is neither needed nor touched.
        let node = Self::assemble(limits, Keys::default(), Secret::draw()?, store);
        unfinished.into_iter().flatten().for_each(|record| node.arena.resume(record));
        Ok(node)
    }

    fn assemble(limits: Limits, keys: Keys, secret: Secret, store: Option<StoreHandle>) -> Arc<Self> {
        let arena = Arena::start(limits, store.clone());
        Arc::new(Self {
            director: Director::new(arena.clone(), store.clone()),
            streams: StreamQuota::new(arena.limits.max_streams),
            finder: Finder::new(arena.clone(), store.clone()),
            switchboard: Switchboard::new(arena.clone(), store.clone(), secret.clone()),
            searching: tokio::sync::Mutex::default(),
            arena,
            keys,
            secret,
            store,
        })
    }

    /// Call it once the arena has shut down.
    pub async fn close_store(&self) {
        if let Some(store) = &self.store {
            store.close().await;
        }
    }
}
