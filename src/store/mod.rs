//! Durable records: each game's log, what to list it by, tournaments, connected bots' names, and the append logs
//! of keys and ladders. Knows nothing of gRPC, or of how bots are driven.

#[cfg(test)]
pub mod contract;
#[cfg(test)]
pub mod faulty_test_store;
mod format;
mod handle;
mod postgres;
mod results;
mod sqlite;
mod tags;

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use handle::StoreHandle;
pub use postgres::{
    ClusterMember, Database, DatabaseAddress, ImportReport, NodeReport, NodeRow, OrphanKind, Postgres, Renewal,
};
pub use results::{PruningMark, RESULTS_PER_SCAN, ResultBatch, ResultCursor, ResultRow, ResultScan};
pub use sqlite::{Sqlite, SqliteReader, is_in_use};

use crate::game::{Event, EventKind, Filter, GameId, Micros, Phase, Record, Setup, Slot, TournamentId, WallTime};
use crate::text::{printable, quoted};

/// What a server needs of its database. SQLite and PostgreSQL each implement it.
///
/// Every method blocks, and a write returns only once it is on disk. A method that could take long does only a few
/// milliseconds of work in each call, so that its caller can take turns with others, or stop.
pub trait Store: Send + Sync {
    /// Writes the commits, and returns the games whose commits it refuses. It refuses a game that belongs to another
    /// writer, that has different events at the same offset, or that is new and has a request id that is taken.
    /// After an error it has written all or nothing, and may be called again with the same commits.
    fn append(&self, writer_id: WriterId, commits: &[Commit]) -> Result<Vec<GameId>, Error>;

    fn load(&self, game: GameId) -> Result<Option<Record>, Error>;

    fn find_by_request_id(&self, request_id: [u8; 16]) -> Result<Option<GameId>, Error>;

    /// Takes at least one id off the front of `games`, and loads those games that exist.
    fn load_some(&self, games: &mut VecDeque<GameId>) -> Result<PartialLoad<Record>, Error>;

    /// Advances the search by a few steps. Call it until the search is over.
    fn find_finished(&self, search: &mut GameSearch) -> Result<(), Error>;

    /// Advances the search by a few steps. Call it until the search is over.
    fn find_by_end(&self, search: &mut SearchByEnd) -> Result<(), Error>;

    /// Reads up to [`RESULTS_PER_SCAN`] results, from the number `from` on. No result ever appears with a lower number
    /// than one that has been read.
    fn scan_results(&self, from: i64, filter: &Filter) -> Result<ResultScan, Error>;

    /// Deletes some of the games that ended before `time`, and returns whether to call it again. A
    /// tournament and its games are deleted together, once the tournament too has ended before `time`.
    fn prune(&self, time: WallTime) -> Result<bool, Error>;

    /// Replaces any tournament with the same id.
    fn save_tournament(&self, tournament: &SavedTournament) -> Result<(), Error>;

    /// Saves the tournament and replaces all its slots, atomically. Games that lose their slot stay in the store.
    fn refill_tournament(&self, tournament: &SavedTournament, slots: &[(u32, GameId)]) -> Result<(), Error>;

    /// Newest first.
    fn find_tournaments(&self, which: TournamentSelector) -> Result<Vec<TournamentId>, Error>;

    fn load_tournament(&self, tournament: TournamentId) -> Result<Option<SavedTournament>, Error>;

    /// Up to `count` of the games that fill a tournament's slots from `from` on, in order, each with its
    /// number. Of two games for one slot, the one that was stored later fills it.
    fn tournament_games(&self, tournament: TournamentId, from: u32, count: usize) -> Result<Vec<(u32, GameId)>, Error>;

    fn count_tournament_games(&self, tournament: TournamentId) -> Result<u32, Error>;

    fn bots(&self) -> Result<PartialLoad<SavedBot>, Error>;

    fn save_bot(&self, bot: &SavedBot) -> Result<(), Error>;

    /// Adds `records` to an append log if its last entry is still number `after`, and returns whether it did. So of
    /// all the writers that have read that far, only one succeeds.
    /// It fails if there is no entry `after`. After an error it has written all or nothing.
    fn append_to_log(&self, name: &str, after: u64, records: &[String]) -> Result<bool, Error>;

    /// Up to `count` entries after number `after`, in order. Entries count from 1, and are never changed or pruned.
    fn read_log(&self, name: &str, after: u64, count: usize) -> Result<Vec<LogEntry>, Error>;

    /// Replaces the snapshot of an append log, which lets a reader skip the entries so far. The bytes are opaque.
    fn save_snapshot(&self, name: &str, snapshot: &[u8]) -> Result<(), Error>;

    fn load_snapshot(&self, name: &str) -> Result<Option<Vec<u8>>, Error>;

    /// The names, such as `nim.luau`, of the scripts that the stored games were played under.
    fn script_files(&self) -> Result<Vec<String>, Error>;

    /// Identifies the secret that the games' tokens were made with, without revealing it.
    fn secret_fingerprint(&self) -> Result<Option<[u8; 16]>, Error>;

    /// Also forgets the bots, whose owners only the old secret could recognize.
    fn replace_secret_fingerprint(&self, fingerprint: [u8; 16]) -> Result<(), Error>;

    fn has_unfinished(&self) -> Result<bool, Error>;

    /// Closes the connections, which for SQLite leaves everything in one file. Later calls fail.
    fn close(&self);
}

/// An entry of an append log: its number, and a record that is opaque to the store.
pub type LogEntry = (u64, Vec<u8>);

/// Identifies one run of a server. A later run has a higher number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WriterId(pub i64);

/// What each label adds to an index.
const TAG_BYTES: usize = 48;

/// The events that one command added to one game.
#[derive(Clone, Debug)]
pub struct Commit {
    pub setup: Arc<Setup>,
    /// How many events the game had before these.
    pub offset: usize,
    pub events: Vec<Event>,
}

impl Commit {
    /// The rough size of its stored record, without the game's script.
    pub fn bytes(&self) -> usize {
        let events: usize = self.events.iter().map(Event::stored_bytes).sum();
        if self.offset > 0 {
            return events;
        }
        let labels: usize = self.setup.labels.iter().map(|(key, value)| key.len() + value.len() + TAG_BYTES).sum();
        events + labels
    }

    /// The time at which the game ended, if this commit ends it.
    fn end_time(&self) -> Option<WallTime> {
        self.events.last().filter(|last| matches!(last.kind, EventKind::Finished(_))).map(|last| last.time)
    }

    /// The slot that its game fills, if this ends the game with a result.
    fn filled_slot(&self) -> Option<Slot> {
        match &self.events.last()?.kind {
            EventKind::Finished(finish) if finish.outcome.counts() => self.setup.slot,
            _ => None,
        }
    }
}

/// A time as SQL stores it: microseconds since 1970, as a signed integer.
fn time_to_sql(time: WallTime) -> i64 {
    time.0.0.try_into().unwrap_or(i64::MAX)
}

fn time_from_sql(micros: i64) -> WallTime {
    WallTime(Micros(micros.cast_unsigned()))
}

/// The result of reading several records, some of which may be damaged.
#[derive(Debug, PartialEq)]
pub struct PartialLoad<T> {
    pub intact: Vec<T>,
    /// Each is an [`Error::Damaged`] that names its record.
    pub damaged: Vec<Error>,
}

impl<T> PartialLoad<T> {
    /// Fails at any error but damage.
    fn of(records: impl IntoIterator<Item = Result<T, Error>>) -> Result<Self, Error> {
        let mut load = Self { intact: Vec::new(), damaged: Vec::new() };
        for record in records {
            match record {
                Err(damage @ Error::Damaged(_)) => load.damaged.push(damage),
                record => load.intact.push(record?),
            }
        }
        Ok(load)
    }

    /// Logs each damaged record, and returns the others.
    pub fn log_and_skip_damaged(self, consequence: &str) -> Vec<T> {
        for damage in &self.damaged {
            log_damage(consequence, damage);
        }
        self.intact
    }
}

fn log_damage(consequence: &str, damage: &Error) {
    tracing::error!("{consequence}, and is set aside with its rows kept: the store {}", printable(&damage.to_string()));
}

/// A search for games that match a filter: its position, and what it has found so far.
#[derive(Clone, Debug)]
pub struct GameSearch {
    filter: Filter,
    wanted: usize,
    /// Only games older than this are still to be looked at.
    before: Option<GameId>,
    /// Newest first.
    pub found: Vec<GameId>,
    pub is_over: bool,
}

impl GameSearch {
    pub fn new(filter: Filter, before: Option<GameId>, wanted: usize) -> Self {
        Self { filter, wanted, before, found: Vec::new(), is_over: false }
    }
}

/// A cursor over all the games that match a filter.
pub struct GameCursor {
    filter: Filter,
    phase: Option<Phase>,
    is_newest_first: bool,
    last: Option<GameId>,
}

impl GameCursor {
    pub fn newest_first(filter: Filter, phase: Option<Phase>) -> Self {
        Self { filter, phase, is_newest_first: true, last: None }
    }

    pub fn oldest_first(filter: Filter, phase: Option<Phase>) -> Self {
        Self { is_newest_first: false, ..Self::newest_first(filter, phase) }
    }

    /// The next page starts beyond this id.
    fn start(&self) -> Uuid {
        match self.last {
            Some(last) => last.0,
            None if self.is_newest_first => Uuid::max(),
            None => Uuid::nil(),
        }
    }

    /// Drops the games in other phases. Damaged games stay, so that the caller can report them.
    fn keep_wanted_phase(&self, page: &mut GamePage) {
        let Some(phase) = self.phase else { return };
        page.retain(|(_, record)| match record {
            Ok(record) => Phase::after(&record.events) == phase,
            Err(_) => true,
        });
    }
}

/// Games, each with its record or the reason that the record cannot be read.
pub type GamePage = Vec<(GameId, Result<Record, Error>)>;

/// A store that is open only for reading, perhaps while others write to it.
pub trait ReadOnlyStore {
    /// `None` at the end. A page may be empty before that.
    fn next_page(&self, walk: &mut GameCursor) -> Result<Option<GamePage>, Error>;

    /// As [`Store::script_files`].
    fn scripts(&self) -> Result<Vec<String>, Error>;
}

/// Like [`GameSearch`], for the games that ended last.
#[derive(Clone, Debug)]
pub struct SearchByEnd {
    filter: Filter,
    wanted: usize,
    /// Only games that come before this, by their end and then their id, are still to be looked at.
    before: (WallTime, GameId),
    /// The last to end first.
    pub found: Vec<GameId>,
    pub is_over: bool,
}

impl SearchByEnd {
    /// Searches the games that ended no later than `until`.
    pub fn new(filter: Filter, until: WallTime, wanted: usize) -> Self {
        Self { filter, wanted, before: (until, GameId(Uuid::max())), found: Vec::new(), is_over: false }
    }
}

/// A tournament's row in the store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedTournament {
    pub id: TournamentId,
    /// A keyed hash.
    pub request_id: Option<[u8; 16]>,
    pub ended: Option<WallTime>,
    /// Versioned JSON. Within the store, only migrations look inside it.
    pub record: String,
}

/// Which tournaments to find.
#[derive(Clone, Copy, Debug)]
pub enum TournamentSelector {
    RequestId([u8; 16]),
    Unfinished,
    Page { before: Option<TournamentId>, count: usize },
}

/// A connected bot's name, and what its last hello said. This is also its stored form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedBot {
    pub name: String,
    /// A keyed hash of the key or secret that the name belongs to.
    pub owner: [u8; 16],
    pub is_owned_by_key: bool,
    pub rules: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub all_kinds: bool,
    pub takes_opening: bool,
    pub takes_back: bool,
}

impl SavedBot {
    fn to_json(&self) -> Result<String, Error> {
        serde_json::to_string(self).map_err(|error| Error::Unavailable(error.to_string()))
    }
}

/// Each message reads as the rest of a sentence that starts with the store's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("is in use by another referee; stop that one, or choose another file")]
    InUse,
    #[error("is not a referee's store; choose another file")]
    NotOurs,
    #[error("is damaged ({0}); restore it from a backup")]
    Damaged(String),
    #[error("has format {found}, from a newer referee; this one reads up to format {known}")]
    TooNew { found: u32, known: u32 },
    #[error("has given this node's work to another")]
    Fenced,
    #[error("{0}")]
    Unsuitable(String),
    #[error("refuses the connection: {0}")]
    Refused(String),
    #[error("cannot be used: {0}")]
    Unavailable(String),
}

impl Error {
    fn lost_entry(append_log: &str, number: u64) -> Self {
        Self::Unsuitable(format!(
            "no longer has entry {number} of {}, as after a restore or a failover that lost writes; restart this server",
            quoted(append_log)
        ))
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

impl From<Error> for crate::error::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Damaged(_) => Self::StoreDamaged(error.to_string()),
            _ => Self::StoreUnavailable(error.to_string()),
        }
    }
}
