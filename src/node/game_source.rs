//! Where lists of games are read from: memory, memory and a file, or a cluster's database.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::arena::{self, FoundGame, GameMap, GameQuery};
use crate::auth::StderrAccess;
use crate::compute::{Cost, Executor, ThreadPool};
use crate::error::Error;
use crate::game::{Filter, GameId, Phase, Record, WallTime};
use crate::rules::Viewer;
use crate::store::{GameSearch, Postgres, SearchByEnd, StoreHandle};
use crate::wire::{encode, pb};

/// Each method takes turns with other callers' work, and stops when its future is dropped.
#[tonic::async_trait]
pub(super) trait GameSource: Send + Sync {
    /// Finds at least the newest `wanted` games. A game may be given twice.
    async fn find(&self, query: &GameQuery, wanted: usize) -> Result<Vec<GameLocation>, Error>;

    /// Loads games that were found in the store. Leaves out those that are damaged or have been pruned.
    async fn load(&self, games: VecDeque<GameId>, detail: GameDetail) -> Result<Vec<pb::Game>, Error>;

    async fn results(&self, query: ResultsQuery) -> Result<ResultsPage, Error>;
}

pub(super) enum GameLocation {
    InMemory(FoundGame),
    Stored(GameId),
}

/// How much of each game a page has.
#[derive(Clone)]
pub enum GameDetail {
    Brief,
    /// With its moves, and this much of its bots' stderr.
    Full(StderrAccess),
}

/// Asks for finished games, in the order of their end.
pub struct ResultsQuery {
    pub filter: Filter,
    /// Later games are left out, so that pages stay as they are while more games end.
    pub until: WallTime,
    pub skipped: usize,
    pub count: usize,
}

pub struct ResultsPage {
    /// Each with the time of its end, the latest first.
    pub games: Vec<(pb::Game, WallTime)>,
    pub has_more: bool,
}

impl GameLocation {
    pub fn id(&self) -> GameId {
        match self {
            Self::InMemory(found) => found.setup().id,
            Self::Stored(id) => *id,
        }
    }
}

impl GameDetail {
    pub(super) fn encode(&self, record: &Record) -> pb::Game {
        match self {
            Self::Brief => encode::listed_game(record),
            Self::Full(stderr) => encode::game(record, Viewer::Public, stderr),
        }
    }

    /// The cost of encoding one game.
    pub(super) fn cost_of(&self, record: &Record) -> Cost {
        let events = match self {
            Self::Brief => record.events.len() / 16,
            Self::Full(_) => record.events.len(),
        };
        4 + events + 4 * record.setup.labels.len()
    }
}

impl ResultsQuery {
    /// One more than the page needs, which tells whether another page follows.
    pub(super) fn wanted(&self) -> usize {
        self.skipped + self.count + 1
    }
}

/// For a node with no store.
pub(super) struct MemoryGames {
    pub games: Arc<GameMap>,
    pub executor: Executor,
}

#[tonic::async_trait]
impl GameSource for MemoryGames {
    async fn find(&self, query: &GameQuery, wanted: usize) -> Result<Vec<GameLocation>, Error> {
        let found = arena::search(&self.games, query, wanted, &mut self.executor.throttle.budget()).await;
        Ok(found.into_iter().map(GameLocation::InMemory).collect())
    }

    async fn load(&self, _: VecDeque<GameId>, _: GameDetail) -> Result<Vec<pb::Game>, Error> {
        Ok(Vec::new())
    }

    async fn results(&self, query: ResultsQuery) -> Result<ResultsPage, Error> {
        let mut budget = self.executor.throttle.budget();
        let found = arena::search_by_end(&self.games, &query.filter, query.until, query.wanted(), &mut budget).await;
        let records: Vec<_> = found.iter().skip(query.skipped).take(query.count).map(FoundGame::record).collect();
        let cost = records.iter().map(|record| GameDetail::Brief.cost_of(record)).sum();
        let games = self.executor.run(cost, move || Ok(records.iter().map(with_end_time).collect())).await?;
        Ok(ResultsPage { games, has_more: found.len() == query.wanted() })
    }
}

/// Live games are in memory, and finished ones in a SQLite file.
pub(super) struct FileGames {
    pub live: MemoryGames,
    pub store: StoreHandle,
}

#[tonic::async_trait]
impl GameSource for FileGames {
    async fn find(&self, query: &GameQuery, wanted: usize) -> Result<Vec<GameLocation>, Error> {
        // Memory is read first, so that a game which ends meanwhile is found twice and not missed.
        let mut found = self.live.find(query, wanted).await?;
        if matches!(query.phase, None | Some(Phase::Finished)) {
            let stored = self.store.find_finished(GameSearch::new(query.filter.clone(), query.before, wanted)).await?;
            found.extend(stored.into_iter().map(GameLocation::Stored));
        }
        Ok(found)
    }

    async fn load(&self, games: VecDeque<GameId>, detail: GameDetail) -> Result<Vec<pb::Game>, Error> {
        self.store.load_as(games, move |record| detail.encode(record)).await
    }

    async fn results(&self, query: ResultsQuery) -> Result<ResultsPage, Error> {
        stored_results(&self.store, query).await
    }
}

/// In a cluster, only the database knows all nodes' live games.
pub(super) struct DatabaseGames {
    pub postgres: Arc<Postgres>,
    pub store: StoreHandle,
    pub heavy: ThreadPool,
}

#[tonic::async_trait]
impl GameSource for DatabaseGames {
    async fn find(&self, query: &GameQuery, wanted: usize) -> Result<Vec<GameLocation>, Error> {
        let mut search = GameSearch::new(query.filter.clone(), query.before, wanted);
        while !search.is_over {
            let postgres = self.postgres.clone();
            let phase = query.phase;
            let step = move || {
                postgres.find(&mut search, phase)?;
                Ok(search)
            };
            search = self.heavy.run(step).await?;
        }
        Ok(search.found.into_iter().map(GameLocation::Stored).collect())
    }

    async fn load(&self, games: VecDeque<GameId>, detail: GameDetail) -> Result<Vec<pb::Game>, Error> {
        self.store.load_as(games, move |record| detail.encode(record)).await
    }

    async fn results(&self, query: ResultsQuery) -> Result<ResultsPage, Error> {
        stored_results(&self.store, query).await
    }
}

async fn stored_results(store: &StoreHandle, query: ResultsQuery) -> Result<ResultsPage, Error> {
    let wanted = query.wanted();
    let found = store.find_by_end(SearchByEnd::new(query.filter, query.until, wanted)).await?;
    let page = found.iter().copied().skip(query.skipped).take(query.count).collect();
    Ok(ResultsPage { games: store.load_as(page, with_end_time).await?, has_more: found.len() == wanted })
}

fn with_end_time(record: &Record) -> (pb::Game, WallTime) {
    (encode::listed_game(record), record.end_time().unwrap_or_default())
}
