//! The store in PostgreSQL. The nodes of a cluster also use it for their leases and elections.
//!
//! This file has the methods of [`Postgres`]. Most of their SQL is in the other files, one for each subject.

mod abandoned_backends;
mod address;
mod append_logs;
mod batch;
mod connector;
mod coordinator;
mod games;
mod import;
mod membership;
mod pool;
mod pooler;
mod pruning;
mod results;
mod schema;
mod search;
mod secret;
mod tags;
#[cfg(test)]
#[cfg(feature = "cluster-tests")]
mod tests;
mod tournaments;

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use uuid::Uuid;

pub use address::DatabaseAddress;
pub use import::ImportReport;
pub use membership::{ClusterMember, NodeReport, NodeRow, OrphanKind, Renewal};
pub use pool::Database;

use self::address::WantedServer;
use self::coordinator::{CoordinatorWriter, coordinated};
use self::pool::ConnectionPool;
use super::{
    Commit, Error, GameCursor, GamePage, GameSearch, LogEntry, PartialLoad, ReadOnlyStore, ResultScan, SavedBot,
    SavedTournament, SearchByEnd, SqliteReader, Store, TournamentSelector, WriterId,
};
use crate::game::{Filter, GameId, Phase, Record, TournamentId, WallTime};

/// A PostgreSQL database with the referee's tables.
pub struct Postgres {
    pool: ConnectionPool,
    /// The id of the node that this store has joined as.
    node: AtomicI64,
}

impl Postgres {
    /// Makes the tables, or brings them up to date.
    pub fn open(mut database: Database) -> Result<Self, Error> {
        let wanted = &mut database.connector.address.wanted;
        if matches!(wanted, WantedServer::ReadOnly | WantedServer::Standby) {
            return Err(Error::Unsuitable("must be written to, which its target_session_attrs rules out".into()));
        }
        *wanted = WantedServer::ReadWrite;

        let store = Self::new(database)?;
        schema::migrate(&store.pool)?;
        Ok(store)
    }

    /// For use as a [`ReadOnlyStore`]. It changes nothing, so a standby will do.
    pub fn open_to_read(database: Database) -> Result<Self, Error> {
        let store = Self::new(database)?;
        if schema::format(&store.pool)? == 0 {
            return Err(Error::Unsuitable("has no tables of a referee's; the first node makes them".into()));
        }
        Ok(store)
    }

    fn new(database: Database) -> Result<Self, Error> {
        Ok(Self { pool: ConnectionPool::open(database)?, node: AtomicI64::new(membership::NO_OWNER) })
    }

    /// Joins the cluster as a new node. Call it once. The store then writes as that node.
    pub fn join(&mut self, address: &str, lease: Duration) -> Result<ClusterMember, Error> {
        let member = self.register(address, lease)?;
        self.pool.rename(&format!("referee node {}", member.id.0));
        Ok(member)
    }

    fn register(&self, address: &str, lease: Duration) -> Result<ClusterMember, Error> {
        let member = membership::register(&self.pool, address, lease)?;
        self.node.store(member.id.0, Relaxed);
        Ok(member)
    }

    /// Renews the node's lease. Returns `None` if the node is dead. It times out in time to retry within the lease.
    pub fn renew(&self, member: ClusterMember, report: &NodeReport) -> Result<Option<Renewal>, Error> {
        membership::renew(&self.pool, member, report)
    }

    /// Marks the nodes whose lease has ended as dead, and returns them.
    pub fn mark_expired_dead(&self, member: ClusterMember) -> Result<Vec<WriterId>, Error> {
        membership::mark_expired_dead(&self.pool, member)
    }

    /// Marks every node dead, unless some node still has its lease. Returns whether it did.
    pub fn mark_all_dead_if_idle(&self) -> Result<bool, Error> {
        membership::mark_all_dead_if_idle(&self.pool)
    }

    /// Marks this node dead, so that others can adopt its games.
    pub fn leave(&self, member: ClusterMember) -> Result<(), Error> {
        membership::leave(&self.pool, member)
    }

    /// Gives up these games and the coordinator's role. No commit of these games may be under way.
    pub fn hand_over(&self, member: ClusterMember, games: &[GameId]) -> Result<(), Error> {
        membership::hand_over(&self.pool, member, games)
    }

    /// Makes this node the coordinator, unless there is one. The next renewal shows which node is.
    pub fn try_to_become_coordinator(&self, member: ClusterMember) -> Result<(), Error> {
        membership::try_to_become_coordinator(&self.pool, member)
    }

    /// Takes up to `count` games of dead nodes.
    pub fn adopt(&self, member: ClusterMember, kind: OrphanKind, count: usize) -> Result<Vec<GameId>, Error> {
        membership::adopt(&self.pool, member, kind, count)
    }

    /// The unfinished games that this node owns.
    pub fn games_of(&self, member: ClusterMember) -> Result<Vec<GameId>, Error> {
        membership::games_of(&self.pool, member)
    }

    /// The owners of those `games` that are unfinished. An owner may be dead.
    pub fn owners_of(&self, games: &[GameId], timeout: Duration) -> Result<HashMap<GameId, WriterId>, Error> {
        membership::owners_of(&self.pool, games, timeout)
    }

    /// Returns the games that exist, in the order of `games`.
    pub fn load_all(&self, games: &[GameId]) -> Result<GamePage, Error> {
        games::load_all(&self.pool, games)
    }

    /// Advances the search by a few steps. With no `phase`, it finds games in any phase.
    pub fn find(&self, search: &mut GameSearch, phase: Option<Phase>) -> Result<(), Error> {
        search::advance(&self.pool, search, phase)
    }

    /// Numbers the results that all nodes have committed, and returns the highest number so far.
    pub fn number_new_results(&self) -> Result<i64, Error> {
        Ok(results::number_new(&self.pool)?.highest_number)
    }

    /// Stores a secret's fingerprint, unless the database has one. Returns the fingerprint that it has afterwards.
    pub fn set_secret_if_absent(&self, fingerprint: [u8; 16]) -> Result<[u8; 16], Error> {
        secret::set_if_absent(&self.pool, fingerprint)
    }

    /// Copies a SQLite store into this database.
    pub fn import(&self, file: &SqliteReader) -> Result<ImportReport, Error> {
        import::run(&self.pool, file)
    }

    fn as_coordinator(&self) -> CoordinatorWriter<'_> {
        CoordinatorWriter { pool: &self.pool, node: self.node.load(Relaxed) }
    }
}

impl Store for Postgres {
    fn append(&self, writer_id: WriterId, commits: &[Commit]) -> Result<Vec<GameId>, Error> {
        games::append(&self.pool, writer_id, commits)
    }

    fn load(&self, game: GameId) -> Result<Option<Record>, Error> {
        match self.load_all(&[game])?.pop() {
            Some((_, record)) => Ok(Some(record?)),
            None => Ok(None),
        }
    }

    fn find_by_request_id(&self, request_id: [u8; 16]) -> Result<Option<GameId>, Error> {
        Ok(self.pool.game_ids("SELECT id FROM games WHERE request_id = $1", &[&Uuid::from_bytes(request_id)])?.pop())
    }

    fn load_some(&self, games: &mut VecDeque<GameId>) -> Result<PartialLoad<Record>, Error> {
        games::load_some(&self.pool, games)
    }

    fn find_finished(&self, search: &mut GameSearch) -> Result<(), Error> {
        self.find(search, Some(Phase::Finished))
    }

    fn find_by_end(&self, search: &mut SearchByEnd) -> Result<(), Error> {
        search::advance_by_end(&self.pool, search)
    }

    fn scan_results(&self, from: i64, filter: &Filter) -> Result<ResultScan, Error> {
        results::scan(&self.pool, from, filter)
    }

    fn prune(&self, time: WallTime) -> Result<bool, Error> {
        pruning::prune(&self.as_coordinator(), time)
    }

    fn save_tournament(&self, tournament: &SavedTournament) -> Result<(), Error> {
        tournaments::save(&self.as_coordinator(), tournament, None)
    }

    fn refill_tournament(&self, tournament: &SavedTournament, slots: &[(u32, GameId)]) -> Result<(), Error> {
        tournaments::save(&self.as_coordinator(), tournament, Some(slots))
    }

    fn find_tournaments(&self, which: TournamentSelector) -> Result<Vec<TournamentId>, Error> {
        tournaments::find(&self.pool, which)
    }

    fn load_tournament(&self, id: TournamentId) -> Result<Option<SavedTournament>, Error> {
        tournaments::load(&self.pool, id)
    }

    fn tournament_games(&self, id: TournamentId, from: u32, count: usize) -> Result<Vec<(u32, GameId)>, Error> {
        tournaments::games(&self.pool, id, from, count)
    }

    fn count_tournament_games(&self, id: TournamentId) -> Result<u32, Error> {
        tournaments::count_games(&self.pool, id)
    }

    fn bots(&self) -> Result<PartialLoad<SavedBot>, Error> {
        let parse =
            |record: String| serde_json::from_str(&record).map_err(|error| Error::Damaged(format!("a bot: {error}")));
        PartialLoad::of(self.pool.column("SELECT record FROM bots ORDER BY name", &[])?.into_iter().map(parse))
    }

    fn save_bot(&self, bot: &SavedBot) -> Result<(), Error> {
        let upsert = coordinated!(
            ", saved AS (INSERT INTO bots SELECT $2, $3 FROM term ON CONFLICT (name) DO UPDATE SET record = $3) \
             SELECT FROM term"
        );
        self.as_coordinator().run(upsert, &[&bot.name.as_bytes(), &bot.to_json()?])?;
        Ok(())
    }

    fn append_to_log(&self, name: &str, after: u64, records: &[String]) -> Result<bool, Error> {
        append_logs::append(&self.pool, name, after, records)
    }

    fn read_log(&self, name: &str, after: u64, count: usize) -> Result<Vec<LogEntry>, Error> {
        append_logs::read(&self.pool, name, after, count)
    }

    fn save_snapshot(&self, name: &str, snapshot: &[u8]) -> Result<(), Error> {
        append_logs::save_snapshot(&self.pool, name, snapshot)
    }

    fn load_snapshot(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        append_logs::load_snapshot(&self.pool, name)
    }

    fn script_files(&self) -> Result<Vec<String>, Error> {
        self.pool.column("SELECT DISTINCT file FROM scripts", &[])
    }

    fn secret_fingerprint(&self) -> Result<Option<[u8; 16]>, Error> {
        secret::fingerprint(&self.pool)
    }

    fn replace_secret_fingerprint(&self, fingerprint: [u8; 16]) -> Result<(), Error> {
        secret::replace(&self.pool, fingerprint)
    }

    fn has_unfinished(&self) -> Result<bool, Error> {
        Ok(!self.pool.query("SELECT FROM games WHERE ended_us IS NULL LIMIT 1", &[])?.is_empty())
    }

    fn close(&self) {
        self.pool.close();
    }
}

impl ReadOnlyStore for Postgres {
    fn next_page(&self, cursor: &mut GameCursor) -> Result<Option<GamePage>, Error> {
        games::next_page(&self.pool, cursor)
    }

    fn scripts(&self) -> Result<Vec<String>, Error> {
        self.script_files()
    }
}
