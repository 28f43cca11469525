//! Reads a store file without changing it, perhaps while a server or a tournament writes to it.

use std::cell::RefCell;
use std::path::Path;

use rusqlite::{Connection, params};

use super::migrated_copy::MigratedCopy;
use super::schema::{self, MIGRATIONS};
use super::{append_logs, file, games, results, scripts, tournaments};
use crate::game::{Filter, GameId, Phase, Record, TournamentId};
use crate::store::tags::tags_wanted;
use crate::store::{
    Error, GameCursor, GamePage, LogEntry, PartialLoad, ReadOnlyStore, ResultScan, SavedBot, SavedTournament,
    TournamentSelector,
};

/// Each page is one read transaction, so that a slow reader does not keep a writer's log from shrinking.
const PAGE_SIZE: usize = 256;

/// A store file that is open only for reading.
pub struct SqliteReader {
    file: Connection,
    /// What is read in place of a file of an older format. The first read makes it, so a backup needs none.
    copy: RefCell<Option<MigratedCopy>>,
}

/// The games that fill a tournament's slots, in order, each with its number.
type FilledSlots = Vec<(u32, GameId)>;

impl SqliteReader {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = file::open_to_read(path)?;
        // Refuses a file that is no store, or is too new.
        schema::format(&file, MIGRATIONS)?;
        Ok(Self { file, copy: RefCell::default() })
    }

    pub fn bots(&self) -> Result<PartialLoad<SavedBot>, Error> {
        self.read(super::bots)
    }

    /// The names of the append logs.
    pub fn append_logs(&self) -> Result<Vec<String>, Error> {
        self.read(append_logs::names)
    }

    /// A page of one of the [`Self::append_logs`].
    pub fn entries(&self, append_log: &str, after: u64) -> Result<Vec<LogEntry>, Error> {
        self.read(|connection| append_logs::read(connection, append_log, after, PAGE_SIZE))
    }

    /// A page of all results, from the number `from` on.
    pub fn results(&self, from: i64) -> Result<ResultScan, Error> {
        self.read(|connection| results::scan(connection, from, &Filter::default()))
    }

    pub fn secret_fingerprint(&self) -> Result<Option<[u8; 16]>, Error> {
        self.read(super::secret_fingerprint)
    }

    pub fn find_by_request_id(&self, request_id: [u8; 16]) -> Result<Option<GameId>, Error> {
        self.read(|connection| games::find_by_request_id(connection, request_id))
    }

    /// Writes a backup to `path`, where there must be no file or an empty one. The backup has the file's own format,
    /// so the release that wrote the file can open it.
    pub fn copy_to(&self, path: &Path) -> Result<(), Error> {
        self.file.execute("VACUUM INTO CAST(? AS TEXT)", [path.as_os_str().as_encoded_bytes()])?;
        Ok(())
    }

    /// The game as it is now. Call this again to follow a game in play.
    pub fn game(&self, id: GameId) -> Result<Option<Record>, Error> {
        let record = self.read(|connection| games::load(connection, id))?;
        let has_ended = record.as_ref().is_some_and(|record| record.outcome().is_some());
        if !has_ended && self.discard_stale_copy()? {
            return self.read(|connection| games::load(connection, id));
        }
        Ok(record)
    }

    /// The newest tournament that is older than `before`.
    pub fn tournament(&self, before: Option<TournamentId>) -> Result<Option<(SavedTournament, FilledSlots)>, Error> {
        self.read(|connection| {
            let Some(id) = tournaments::find(connection, TournamentSelector::Page { before, count: 1 })?.pop() else {
                return Ok(None);
            };
            let slots = tournaments::games(connection, id, 0, u32::MAX as usize)?;
            Ok(tournaments::load(connection, id)?.map(|saved| (saved, slots)))
        })
    }

    /// Gives `work` a consistent view of the tables, in the current format.
    fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Error>) -> Result<T, Error> {
        let mut copy = self.copy.borrow_mut();
        // The format is read each time, since a server may have migrated the file meanwhile.
        if copy.is_none() && schema::format(&self.file, MIGRATIONS)? < MIGRATIONS.len() {
            *copy = Some(MigratedCopy::of(&self.file)?);
        }
        match &*copy {
            Some(copy) => work(&copy.connection),
            None => work(&*self.file.unchecked_transaction()?),
        }
    }

    /// Returns whether there was a copy that the file has changed since.
    fn discard_stale_copy(&self) -> Result<bool, Error> {
        let is_stale = match &*self.copy.borrow() {
            Some(copy) => copy.is_stale(&self.file)?,
            None => false,
        };
        if is_stale {
            self.copy.replace(None);
        }
        Ok(is_stale)
    }
}

impl ReadOnlyStore for SqliteReader {
    fn next_page(&self, cursor: &mut GameCursor) -> Result<Option<GamePage>, Error> {
        let (beyond, order) = if cursor.is_newest_first { ("<", "DESC") } else { (">", "ASC") };
        let select = format!(
            "SELECT id FROM games WHERE id {beyond} ?1 AND (?2 IS NULL OR ?2 = (ended_us IS NOT NULL)) AND NOT EXISTS (\
                SELECT 1 FROM json_each(?3) WHERE NOT EXISTS (SELECT 1 FROM tags WHERE tag = value AND game = games.id)\
            ) ORDER BY id {order} LIMIT {PAGE_SIZE}"
        );
        let has_ended = cursor.phase.map(|phase| phase == Phase::Finished);
        let tags = serde_json::Value::from(tags_wanted(&cursor.filter)).to_string();

        self.read(|connection| {
            let ids = games::ids(connection, &select, params![cursor.start().as_bytes(), has_ended, tags])?;
            let Some(&last) = ids.last() else { return Ok(None) };
            cursor.last = Some(last);
            let mut page = ids.into_iter().map(|id| (id, games::load_listed(connection, id))).collect();
            cursor.keep_wanted_phase(&mut page);
            Ok(Some(page))
        })
    }

    fn scripts(&self) -> Result<Vec<String>, Error> {
        self.read(scripts::files)
    }
}
