//! The store in one SQLite file.

mod append_logs;
mod file;
mod format_7;
mod format_9;
mod games;
mod migrated_copy;
mod pruning;
mod reader;
mod recently_ended;
mod results;
mod schema;
mod scripts;
mod search;
mod tournaments;

use std::collections::VecDeque;
use std::fs::File;
use std::path::Path;

use parking_lot::{Mutex, MutexGuard};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior};

pub use file::is_in_use;
pub use reader::SqliteReader;

use super::{
    Commit, Error, GameSearch, LogEntry, PartialLoad, ResultScan, SavedBot, SavedTournament, SearchByEnd, Store,
    TournamentSelector, WriterId,
};
use crate::game::{Filter, GameId, Record, TournamentId, WallTime};
use crate::text::quoted;

const UNFINISHED: &str = "SELECT id FROM games INDEXED BY unfinished_games WHERE ended_us IS NULL ORDER BY id";

/// One for each thread that a [`StoreHandle`](super::StoreHandle) reads on, so that none waits for another.
const READERS: usize = 4;

/// A store file that is open for writing, and locked against other referees.
pub struct Sqlite {
    /// Each is `None` once closed. Reads have connections of their own, so that none waits for a sync.
    readers: [Mutex<Option<Connection>>; READERS],
    writer: Mutex<Option<Connection>>,
    _lock: File,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{
            FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType, QueryReturnedNoRows, SqlInputError,
            Utf8Error,
        };
        // The SQL never varies, so an unknown table or a value of the wrong type can only be damage.
        let is_damage = matches!(
            error,
            FromSqlConversionFailure(..)
                | IntegralValueOutOfRange(..)
                | InvalidColumnType(..)
                | QueryReturnedNoRows
                | SqlInputError { .. }
                | Utf8Error(..)
        ) || matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
        );
        if is_damage { Self::Damaged(error.to_string()) } else { Self::Unavailable(error.to_string()) }
    }
}

impl Sqlite {
    /// Makes the file if there is none.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let (lock, writer) = file::open_to_write(path)?;
        let readers: [Mutex<_>; READERS] = Default::default();
        for reader in &readers {
            *reader.lock() = Some(file::another_reader(path)?);
        }
        Ok(Self { readers, writer: Mutex::new(Some(writer)), _lock: lock })
    }

    /// Takes a new writer id, and takes over every unfinished game. Earlier writers can no longer append to those.
    pub fn claim(&self) -> Result<(WriterId, PartialLoad<Record>), Error> {
        let claimed = self.write(|connection| {
            let unfinished = games::ids(connection, UNFINISHED, [])?;
            let records = PartialLoad::of(unfinished.into_iter().map(|id| games::load_unfinished(connection, id)))?;
            let writer_id = connection.query_row(
                "UPDATE meta SET value = value + 1 WHERE key = 'epoch' RETURNING value",
                [],
                |row| row.get(0),
            )?;
            connection.execute(
                "UPDATE games INDEXED BY unfinished_games SET epoch = ? WHERE ended_us IS NULL",
                [writer_id],
            )?;
            Ok((WriterId(writer_id), records))
        })?;
        if let Some(writer) = &*self.writer.lock() {
            file::use_write_ahead_log(writer)?;
        }
        Ok(claimed)
    }

    fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Error>) -> Result<T, Error> {
        let free = self.readers.iter().find_map(Mutex::try_lock);
        transact(free.unwrap_or_else(|| self.readers[0].lock()), TransactionBehavior::Deferred, work)
    }

    fn write<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Error>) -> Result<T, Error> {
        transact(self.writer.lock(), TransactionBehavior::Immediate, work)
    }
}

fn transact<T>(
    mut connection: MutexGuard<'_, Option<Connection>>,
    behavior: TransactionBehavior,
    work: impl FnOnce(&Connection) -> Result<T, Error>,
) -> Result<T, Error> {
    let transaction = connection
        .as_mut()
        .ok_or_else(|| Error::Unavailable("it is closed".into()))?
        .transaction_with_behavior(behavior)?;
    let done = work(&transaction)?;
    transaction.commit()?;
    Ok(done)
}

fn bots(connection: &Connection) -> Result<PartialLoad<SavedBot>, Error> {
    let mut select = connection.prepare("SELECT CAST(name AS BLOB), CAST(record AS BLOB) FROM bots ORDER BY name")?;
    let parse = |(name, record): (Vec<u8>, Vec<u8>)| {
        let name = quoted(&String::from_utf8_lossy(&name));
        serde_json::from_slice(&record).map_err(|error| Error::Damaged(format!("the bot {name}: {error}")))
    };
    PartialLoad::of(select.query_map([], |row| row.try_into())?.map(|row| parse(row?)))
}

fn secret_fingerprint(connection: &Connection) -> Result<Option<[u8; 16]>, Error> {
    Ok(connection.query_row("SELECT value FROM meta WHERE key = 'secret'", [], |row| row.get(0)).optional()?)
}

impl Store for Sqlite {
    fn append(&self, writer_id: WriterId, commits: &[Commit]) -> Result<Vec<GameId>, Error> {
        self.write(|connection| games::append(connection, writer_id, commits))
    }

    fn load(&self, game: GameId) -> Result<Option<Record>, Error> {
        self.read(|connection| games::load(connection, game))
    }

    fn find_by_request_id(&self, request_id: [u8; 16]) -> Result<Option<GameId>, Error> {
        self.read(|connection| games::find_by_request_id(connection, request_id))
    }

    fn load_some(&self, games: &mut VecDeque<GameId>) -> Result<PartialLoad<Record>, Error> {
        self.read(|connection| games::load_some(connection, games))
    }

    fn find_finished(&self, search: &mut GameSearch) -> Result<(), Error> {
        self.read(|connection| search::advance(connection, search))
    }

    fn find_by_end(&self, search: &mut SearchByEnd) -> Result<(), Error> {
        self.read(|connection| recently_ended::advance(connection, search))
    }

    fn scan_results(&self, from: i64, filter: &Filter) -> Result<ResultScan, Error> {
        self.read(|connection| results::scan(connection, from, filter))
    }

    fn prune(&self, time: WallTime) -> Result<bool, Error> {
        let games = self.read(|connection| pruning::old_games(connection, time))?;
        self.write(|connection| {
            pruning::delete_games(connection, &games)?;
            let has_freed_games = pruning::free_tournament_games(connection, time)?;
            Ok(has_freed_games || !games.is_empty())
        })
    }

    fn save_tournament(&self, tournament: &SavedTournament) -> Result<(), Error> {
        self.write(|connection| tournaments::save(connection, tournament))
    }

    fn refill_tournament(&self, tournament: &SavedTournament, slots: &[(u32, GameId)]) -> Result<(), Error> {
        self.write(|connection| tournaments::refill(connection, tournament, slots))
    }

    fn find_tournaments(&self, which: TournamentSelector) -> Result<Vec<TournamentId>, Error> {
        self.read(|connection| tournaments::find(connection, which))
    }

    fn load_tournament(&self, tournament: TournamentId) -> Result<Option<SavedTournament>, Error> {
        self.read(|connection| tournaments::load(connection, tournament))
    }

    fn tournament_games(&self, tournament: TournamentId, from: u32, count: usize) -> Result<Vec<(u32, GameId)>, Error> {
        self.read(|connection| tournaments::games(connection, tournament, from, count))
    }

    fn count_tournament_games(&self, tournament: TournamentId) -> Result<u32, Error> {
        self.read(|connection| tournaments::count_games(connection, tournament))
    }

    fn bots(&self) -> Result<PartialLoad<SavedBot>, Error> {
        self.read(bots)
    }

    fn save_bot(&self, bot: &SavedBot) -> Result<(), Error> {
        let record = bot.to_json()?;
        self.write(|connection| {
            connection.execute("INSERT OR REPLACE INTO bots VALUES (?, ?)", [&bot.name, &record])?;
            Ok(())
        })
    }

    fn append_to_log(&self, name: &str, after: u64, records: &[String]) -> Result<bool, Error> {
        self.write(|connection| append_logs::append(connection, name, after, records))
    }

    fn read_log(&self, name: &str, after: u64, count: usize) -> Result<Vec<LogEntry>, Error> {
        self.read(|connection| append_logs::read(connection, name, after, count))
    }

    fn save_snapshot(&self, name: &str, snapshot: &[u8]) -> Result<(), Error> {
        self.write(|connection| append_logs::save_snapshot(connection, name, snapshot))
    }

    fn load_snapshot(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        self.read(|connection| append_logs::load_snapshot(connection, name))
    }

    fn script_files(&self) -> Result<Vec<String>, Error> {
        self.read(scripts::files)
    }

    fn secret_fingerprint(&self) -> Result<Option<[u8; 16]>, Error> {
        self.read(secret_fingerprint)
    }

    fn replace_secret_fingerprint(&self, fingerprint: [u8; 16]) -> Result<(), Error> {
        self.write(|connection| {
            connection.execute("INSERT OR REPLACE INTO meta VALUES ('secret', ?)", [fingerprint])?;
            Ok(connection.execute_batch("DELETE FROM bots")?)
        })
    }

    fn has_unfinished(&self) -> Result<bool, Error> {
        self.read(|connection| Ok(connection.prepare(UNFINISHED)?.exists([])?))
    }

    /// The last connection to close moves the write-ahead log into the file.
    fn close(&self) {
        for reader in &self.readers {
            *reader.lock() = None;
        }
        if let Some(writer) = self.writer.lock().take() {
            let _ = writer.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct InTempDir(tempfile::TempDir);

    impl crate::store::contract::TestStorage for InTempDir {
        type Store = Sqlite;

        fn new() -> Self {
            Self(tempfile::tempdir().unwrap())
        }

        fn open(&self) -> Sqlite {
            Sqlite::open(&self.0.path().join("referee.db")).unwrap()
        }

        fn take_over(store: &Sqlite) -> (WriterId, Vec<Record>) {
            let (writer_id, games) = store.claim().unwrap();
            (writer_id, games.intact)
        }

        fn second_writer(&self, store: &Sqlite) -> WriterId {
            store.claim().unwrap().0
        }
    }

    crate::store::contract::suite!(InTempDir);
}
