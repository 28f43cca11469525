//! Where the log of results is read from: memory, a file, or a cluster's database.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{MissedTickBehavior, interval};
use tokio_util::task::AbortOnDropHandle;

use super::game_source::GameDetail;
use crate::arena::GameMap;
use crate::auth::StderrAccess;
use crate::compute::Executor;
use crate::error::Error;
use crate::game::{Filter, GameId, Record};
use crate::random::fresh_seed;
use crate::store::{Postgres, PruningMark, RESULTS_PER_SCAN, ResultRow, ResultScan, StoreHandle};

/// How often a node with a waiting reader asks the database for other nodes' results.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// How many finished games in memory are checked against a simple filter in a microsecond.
const GAMES_PER_MICROSECOND: usize = 8;

/// Makes the message for a game. It may run on another thread.
pub(super) type ResultEncoder = Arc<dyn Fn(&Record) -> Bytes + Send + Sync>;

#[tonic::async_trait]
pub(super) trait ResultSource: Send + Sync {
    async fn scan(&self, from: i64, filter: Arc<Filter>) -> Result<ResultScan, Error>;

    /// Keeps the order of `games`. Leaves out those that are damaged or have been deleted.
    async fn load(&self, games: VecDeque<GameId>, encode: ResultEncoder) -> Result<Vec<(GameId, Bytes)>, Error>;

    /// Waits until the log may go beyond `number` through a game that did not end on this node.
    async fn until_added_elsewhere(&self, number: i64);
}

/// For a node with no store. Each run has a log of its own.
pub(super) struct MemoryResults {
    log_id: i64,
    games: Arc<GameMap>,
    executor: Executor,
}

impl MemoryResults {
    pub fn new(games: Arc<GameMap>, executor: Executor) -> Self {
        Self { log_id: fresh_seed().cast_signed(), games, executor }
    }
}

#[tonic::async_trait]
impl ResultSource for MemoryResults {
    async fn scan(&self, from: i64, filter: Arc<Filter>) -> Result<ResultScan, Error> {
        let (dropped, kept) = self.games.finished_from(usize::try_from(from).unwrap_or(usize::MAX), RESULTS_PER_SCAN);
        let cost = 1 + kept.len() * (1 + filter.labels.len()) / GAMES_PER_MICROSECOND;
        self.executor.throttle.budget().spend(cost).await;

        // No number is ever used again, so no stamps are needed. Each dropped game counts as one pruning.
        let mut rows = Vec::new();
        for (number, setup) in kept {
            rows.push(ResultRow {
                number: number as i64,
                stamp: 0,
                game: setup.id,
                matches_filter: filter.matches(&setup),
            });
        }
        Ok(ResultScan {
            log_id: self.log_id,
            imported_log_id: None,
            prunings: vec![PruningMark { generation: dropped as i64, number: dropped as i64, stamp: 0 }],
            has_more: rows.len() == RESULTS_PER_SCAN,
            rows,
        })
    }

    async fn load(&self, games: VecDeque<GameId>, encode: ResultEncoder) -> Result<Vec<(GameId, Bytes)>, Error> {
        let mut budget = self.executor.throttle.budget();
        let mut records = Vec::new();
        for record in games.into_iter().filter_map(|id| self.games.record_of(id)) {
            budget.spend(1 + record.events.len() / 128).await;
            records.push(record);
        }
        let cost = records.iter().map(|record| GameDetail::Full(StderrAccess::All).cost_of(record)).sum();
        let encode_all = move || Ok(records.iter().map(|record| (record.setup.id, encode(record))).collect());
        self.executor.run(cost, encode_all).await
    }

    async fn until_added_elsewhere(&self, _: i64) {
        std::future::pending().await
    }
}

pub(super) struct StoredResults {
    store: StoreHandle,
    /// `None` for a file, which no other node writes to.
    poller: Option<ResultPoller>,
}

impl StoredResults {
    pub fn in_file(store: StoreHandle) -> Self {
        Self { store, poller: None }
    }

    pub fn in_database(store: StoreHandle, postgres: Arc<Postgres>) -> Self {
        Self { poller: Some(ResultPoller::start(store.clone(), postgres)), store }
    }
}

#[tonic::async_trait]
impl ResultSource for StoredResults {
    async fn scan(&self, from: i64, filter: Arc<Filter>) -> Result<ResultScan, Error> {
        self.store.read(move |store| store.scan_results(from, &filter)).await
    }

    async fn load(&self, games: VecDeque<GameId>, encode: ResultEncoder) -> Result<Vec<(GameId, Bytes)>, Error> {
        self.store.load_as(games, move |record| (record.setup.id, encode(record))).await
    }

    async fn until_added_elsewhere(&self, number: i64) {
        match &self.poller {
            Some(poller) => poller.until_beyond(number).await,
            None => std::future::pending().await,
        }
    }
}

/// Polls the database for all of this node's readers together, and only while any is waiting.
struct ResultPoller {
    highest_number: tokio::sync::watch::Sender<i64>,
    _task: AbortOnDropHandle<()>,
}

impl ResultPoller {
    fn start(store: StoreHandle, postgres: Arc<Postgres>) -> Self {
        let highest_number = tokio::sync::watch::Sender::new(0);
        let latest = highest_number.clone();
        let poll = async move {
            let mut ticks = interval(POLL_INTERVAL);
            ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
            loop {
                ticks.tick().await;
                if latest.receiver_count() == 0 {
                    continue;
                }
                let postgres = postgres.clone();
                // A reader finds a lasting failure itself, when it scans before its next heartbeat.
                if let Ok(number) = store.read(move |_| postgres.number_new_results()).await {
                    latest.send_if_modified(|known| std::mem::replace(known, number) != number);
                }
            }
        };
        Self { highest_number, _task: AbortOnDropHandle::new(tokio::spawn(poll)) }
    }

    async fn until_beyond(&self, number: i64) {
        let _ = self.highest_number.subscribe().wait_for(|&highest| highest > number).await;
    }
}
