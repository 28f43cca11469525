//! A real store that a test can block or make fail, and whose calls it can count.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::{Condvar, Mutex};

use super::{
    Commit, Error, GameSearch, LogEntry, PartialLoad, ResultScan, SavedBot, SavedTournament, SearchByEnd, Sqlite,
    Store, StoreHandle, TournamentSelector, WriterId,
};
use crate::compute::ThreadPool;
use crate::game::{Filter, GameId, Record, TournamentId, WallTime};

pub struct FaultyStore {
    store: Sqlite,
    /// While this is set, a write reaches the disk and then reports failure: the worst case.
    pub is_out: AtomicBool,
    pub appends: Gate,
    pub look_ups: Gate,
    pub searches: Gate,
    pub game_loads: Gate,
    pub tournament_loads: Gate,
    _dir: tempfile::TempDir,
}

/// Counts the calls of one kind, and blocks them while it is shut.
#[derive(Default)]
pub struct Gate {
    calls: AtomicUsize,
    is_shut: Mutex<bool>,
    opened: Condvar,
}

/// Opens its gate when it is dropped.
pub struct ShutGate<'a>(&'a Gate);

impl Gate {
    pub fn calls(&self) -> usize {
        self.calls.load(SeqCst)
    }

    pub fn shut(&self) -> ShutGate<'_> {
        *self.is_shut.lock() = true;
        ShutGate(self)
    }

    fn pass(&self) {
        self.calls.fetch_add(1, SeqCst);
        self.opened.wait_while(&mut self.is_shut.lock(), |is_shut| *is_shut);
    }
}

impl Drop for ShutGate<'_> {
    fn drop(&mut self) {
        *self.0.is_shut.lock() = false;
        self.0.opened.notify_all();
    }
}

impl FaultyStore {
    pub fn new() -> Arc<Self> {
        let dir = tempfile::tempdir().unwrap();
        let store = Sqlite::open(&dir.path().join("db")).unwrap();
        Arc::new(Self {
            store,
            is_out: AtomicBool::new(false),
            appends: Gate::default(),
            look_ups: Gate::default(),
            searches: Gate::default(),
            game_loads: Gate::default(),
            tournament_loads: Gate::default(),
            _dir: dir,
        })
    }

    pub fn claim(&self) -> WriterId {
        self.store.claim().unwrap().0
    }

    pub fn claimed() -> (Arc<Self>, StoreHandle) {
        let store = Self::new();
        let heavy = ThreadPool::unbounded("heavy", 1);
        (store.clone(), StoreHandle::new(store.clone(), store.claim(), heavy, usize::MAX))
    }

    fn fail_if_out<T>(&self, written: Result<T, Error>) -> Result<T, Error> {
        if self.is_out.load(SeqCst) { Err(Error::Unavailable("the disk is full".into())) } else { written }
    }
}

/// Implements each method by calling the real store, after passing its gate if it names one.
macro_rules! delegate {
    ($($name:ident($($argument:ident: $type:ty),*) -> $output:ty $(, through $gate:ident)?;)*) => {
        $(fn $name(&self, $($argument: $type),*) -> Result<$output, Error> {
            $(self.$gate.pass();)?
            self.store.$name($($argument),*)
        })*
    };
}

impl Store for FaultyStore {
    fn append(&self, writer_id: WriterId, commits: &[Commit]) -> Result<Vec<GameId>, Error> {
        self.appends.pass();
        self.fail_if_out(self.store.append(writer_id, commits))
    }

    fn save_tournament(&self, tournament: &SavedTournament) -> Result<(), Error> {
        self.fail_if_out(self.store.save_tournament(tournament))
    }

    fn append_to_log(&self, name: &str, after: u64, records: &[String]) -> Result<bool, Error> {
        self.fail_if_out(self.store.append_to_log(name, after, records))
    }

    fn close(&self) {}

    delegate! {
        load(game: GameId) -> Option<Record>;
        load_some(games: &mut VecDeque<GameId>) -> PartialLoad<Record>, through game_loads;
        find_by_request_id(request_id: [u8; 16]) -> Option<GameId>, through look_ups;
        find_finished(search: &mut GameSearch) -> (), through searches;
        find_by_end(search: &mut SearchByEnd) -> (), through searches;
        scan_results(from: i64, filter: &Filter) -> ResultScan, through searches;
        prune(time: WallTime) -> bool;
        refill_tournament(tournament: &SavedTournament, slots: &[(u32, GameId)]) -> ();
        find_tournaments(which: TournamentSelector) -> Vec<TournamentId>;
        load_tournament(tournament: TournamentId) -> Option<SavedTournament>, through tournament_loads;
        tournament_games(tournament: TournamentId, from: u32, count: usize) -> Vec<(u32, GameId)>;
        count_tournament_games(tournament: TournamentId) -> u32;
        bots() -> PartialLoad<SavedBot>;
        save_bot(bot: &SavedBot) -> ();
        read_log(name: &str, after: u64, count: usize) -> Vec<LogEntry>;
        save_snapshot(name: &str, snapshot: &[u8]) -> ();
        load_snapshot(name: &str) -> Option<Vec<u8>>;
        secret_fingerprint() -> Option<[u8; 16]>;
        replace_secret_fingerprint(fingerprint: [u8; 16]) -> ();
        script_files() -> Vec<String>;
        has_unfinished() -> bool;
    }
}
