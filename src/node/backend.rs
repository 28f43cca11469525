//! The parts of a node that depend on where it keeps its games: in memory, in a file, or in a cluster's database.

use std::sync::Arc;

use super::catalogue::CurrentCatalogue;
use super::cluster::{ClusterLink, JoinedCluster, PostgresCluster};
use super::game_source::{DatabaseGames, FileGames, GameSource, MemoryGames};
use super::recovery::ClaimedFile;
use super::result_source::{MemoryResults, ResultSource, StoredResults};
use crate::arena::{Arena, Limits};
use crate::auth::Secret;
use crate::compute::{Executor, ThreadPool};
use crate::store::{Store, StoreHandle, WriterId};

pub(super) struct Backend {
    pub arena: Arc<Arena>,
    pub executor: Executor,
    pub store: Option<StoreHandle>,
    pub game_source: Box<dyn GameSource>,
    pub result_source: Arc<dyn ResultSource>,
    pub cluster: Option<ClusterLink>,
    pub secret: Secret,
    pub catalogue: CurrentCatalogue,
}

impl Backend {
    pub fn memory(limits: Limits, secret: Secret) -> Self {
        let executor = Executor::new(limits.max_jobs);
        let arena = Arena::start(limits, None);
        let game_source = Box::new(MemoryGames { games: arena.games.clone(), executor: executor.clone() });
        let catalogue = CurrentCatalogue::remembering(&[]);
        let result_source = Arc::new(MemoryResults::new(arena.games.clone(), executor.clone()));
        Self { arena, executor, store: None, game_source, result_source, cluster: None, secret, catalogue }
    }

    /// `script_files` are those that the stored games were played under.
    pub fn file(limits: Limits, secret: Secret, file: ClaimedFile, script_files: Vec<String>) -> Self {
        let executor = Executor::new(limits.max_jobs);
        let store = start_store(file.store, file.writer_id, &executor, &limits);
        let arena = Arena::start(limits, Some(store.clone()));
        let live = MemoryGames { games: arena.games.clone(), executor: executor.clone() };
        let game_source = Box::new(FileGames { live, store: store.clone() });
        let catalogue = CurrentCatalogue::remembering(&script_files);
        let result_source = Arc::new(StoredResults::in_file(store.clone()));
        Self { arena, executor, store: Some(store), game_source, result_source, cluster: None, secret, catalogue }
    }

    pub fn cluster(limits: Limits, joined: JoinedCluster) -> Self {
        let JoinedCluster { postgres, member, secret, script_files, dialer, last_stuck } = joined;
        let executor = Executor::new(limits.max_jobs);
        let store = start_store(postgres.clone(), member.id, &executor, &limits);
        let (arena, clock) = Arena::start_in_cluster(limits, Some(store.clone()), member.id, member.lease);
        let database = Arc::new(PostgresCluster::new(postgres.clone(), store.clone(), member));
        Self {
            arena,
            result_source: Arc::new(StoredResults::in_database(store.clone(), postgres.clone())),
            game_source: Box::new(DatabaseGames { postgres, store: store.clone(), heavy: executor.heavy.clone() }),
            executor,
            store: Some(store),
            cluster: Some(ClusterLink { member, database, clock, dialer, last_stuck }),
            secret,
            catalogue: CurrentCatalogue::remembering(&script_files),
        }
    }

    /// Those whose jobs `/metrics` counts.
    pub fn thread_pools(&self) -> Vec<ThreadPool> {
        let mut pools = Vec::new();
        if let Some(store) = &self.store {
            pools.extend(store.pools().into_iter().cloned());
        }
        pools.push(self.executor.heavy.clone());
        pools
    }
}

/// Starts the threads now, since none can be started while bots have used up the machine's processes.
fn start_store(store: Arc<dyn Store>, writer_id: WriterId, executor: &Executor, limits: &Limits) -> StoreHandle {
    let handle = StoreHandle::new(store, writer_id, executor.heavy.clone(), limits.max_jobs);
    for pool in handle.pools() {
        pool.warm_up();
    }
    executor.heavy.warm_up();
    handle
}
