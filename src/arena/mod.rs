//! The games in memory, with their timers, tokens, watchers, limits and retention. Knows nothing
//! of gRPC, HTTP or any kind of bot.

mod create;
mod crowd;
mod feed;
mod games;
mod handle;
mod journal;
mod lifecycle;
mod limits;
mod listing;
mod metrics;
mod seating;
#[cfg(test)]
mod store_tests;
mod table;
#[cfg(test)]
mod tests;
mod time;
mod tokens;
mod watch;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use create::{Created, GameRequest, Player, RetryKey, check_fit};
pub use feed::{FeedReader, FeedUpdate};
pub use handle::GameHandle;
pub use lifecycle::UNRESUMABLE;
pub use limits::Limits;
pub use listing::{Page, Query};
pub use seating::bot::{Bot, BotKind, Connections, Seat, SeatHandle, Terms};
pub use seating::places::Pool;
pub use time::clock::{Clock, Stamp};
pub use tokens::Secret;
pub use watch::{Update, Watch};

use self::feed::Feed;
use self::games::Games;
use self::journal::Journal;
use self::metrics::Metrics;
use self::seating::places::Places;
use self::table::{Live, Table};
use self::time::overload::Overload;
use self::time::timer::{self, Alarms};
use self::tokens::Role;
use crate::error::{Error, Limit};
use crate::game::{Attendance, Finish, Game, GameId, Record, State, TournamentId};
use crate::rules::{Board, Side};
use crate::store::{Epoch, Store};
use crate::text;

/// How much of an organizer's reason for an abort is kept.
const MAX_ABORT_MESSAGE_BYTES: usize = 1024;

pub struct Arena {
    limits: Limits,
    secret: Secret,
    clock: Clock,
    alarms: Alarms,
    games: Mutex<Games>,
    overload: Mutex<Overload>,
    journal: Option<Journal>,
    bots: RwLock<BTreeMap<String, Arc<dyn Bot>>>,
    places: Places,
    hosts: TaskTracker,
    streams: Arc<Semaphore>,
    feed: Feed,
    metrics: Metrics,
    searching: tokio::sync::Mutex<()>,
    stopped: CancellationToken,
}

pub struct Submission<'a> {
    pub game: GameId,
    pub seat_token: &'a str,
    pub text: &'a str,
    pub ply: Option<u32>,
}

#[derive(Debug, PartialEq)]
pub struct Played {
    pub ply: u32,
    pub board: Board,
    /// Set if the move ended the game.
    pub end: Option<Ended>,
}

#[derive(Debug, PartialEq)]
pub struct Ended {
    pub finish: Arc<Finish>,
    pub player1_side: Side,
}

impl Arena {
    /// Starts an arena that keeps its games in memory alone, on the current runtime.
    pub fn start(limits: Limits, secret: Secret) -> Arc<Self> {
        Self::start_with(limits, secret, None)
    }

    /// Starts one that shows nothing until `store` has it. Finished games leave memory at once.
    pub fn start_with_store(limits: Limits, secret: Secret, store: Arc<dyn Store>, epoch: Epoch) -> Arc<Self> {
        Self::start_with(Limits { max_finished: 0, ..limits }, secret, Some(Journal::new(store, epoch)))
    }

    fn start_with(limits: Limits, secret: Secret, journal: Option<Journal>) -> Arc<Self> {
        let arena = Arc::new(Self {
            secret,
            clock: Clock::new(),
            alarms: Alarms::default(),
            games: Mutex::default(),
            overload: Mutex::default(),
            journal,
            bots: RwLock::default(),
            places: Places::default(),
            hosts: TaskTracker::new(),
            streams: Arc::new(Semaphore::new(limits.max_streams.min(Semaphore::MAX_PERMITS))),
            feed: Feed::default(),
            metrics: Metrics::default(),
            searching: tokio::sync::Mutex::default(),
            stopped: CancellationToken::new(),
            limits,
        });
        arena.set_capacity(Pool::Processes, arena.limits.max_processes);
        tokio::spawn(timer::run(Arc::downgrade(&arena)));
        tokio::spawn(journal::run(Arc::downgrade(&arena)));
        arena
    }

    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    pub fn add_bot(&self, name: &str, bot: Arc<dyn Bot>) {
        self.bots.write().insert(name.into(), bot);
    }

    /// In order of name.
    pub fn bots(&self) -> Vec<(String, Arc<dyn Bot>)> {
        self.bots.read().iter().map(|(name, bot)| (name.clone(), bot.clone())).collect()
    }

    pub fn set_capacity(&self, pool: Pool, capacity: usize) {
        self.places.set_capacity(pool, capacity);
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Stands for whoever can give `proof`, and is safe to keep.
    pub fn identity(&self, proof: &[u8]) -> [u8; 16] {
        self.secret.identity(proof)
    }

    pub async fn submit(&self, submission: Submission<'_>, stamp: Stamp<'_>) -> Result<Played, Error> {
        let (now, in_memory) = (stamp.now(), self.games.lock().get(submission.game));
        // A stamp holds the timer back, so it must not be kept while the store is waited for.
        let stamp = in_memory.is_some().then_some(stamp);
        let table = match in_memory {
            Some(table) => table,
            // Boxed, so that the usual call does not carry this future.
            None => Box::pin(self.table(submission.game)).await?,
        };
        let side = self.seat_of(submission.game, submission.seat_token)?;
        let answer = self.commit(&table, |game| {
            let ply = game.submit(side, submission.text, submission.ply, now)?;
            let (board, finish) = game.result_of(ply);
            Ok(Played { ply, board, end: finish.map(|finish| table.ended(finish)) })
        });
        drop(stamp);
        answer.await
    }

    pub async fn resign(&self, id: GameId, seat_token: &str) -> Result<Ended, Error> {
        let table = self.table(id).await?;
        let side = self.seat_of(id, seat_token)?;
        let now = self.clock.now();
        self.commit(&table, |game| Ok(table.ended(game.resign(side, now)?))).await
    }

    /// `organizer_token` is `None` for a caller who needs none.
    pub async fn abort(&self, id: GameId, organizer_token: Option<&str>, why: &str) -> Result<Ended, Error> {
        let table = self.table(id).await?;
        if organizer_token.is_some_and(|token| !self.secret.grants(token, id, Role::Organizer)) {
            return Err(Error::BadOrganizerToken);
        }
        if table.setup.slot.is_some() {
            return Err(Error::TournamentGame);
        }
        let why = if why.is_empty() { "its organizer stopped it" } else { text::cut(why, MAX_ABORT_MESSAGE_BYTES) };
        let now = self.clock.now();
        self.commit(&table, |game| Ok(table.ended(game.abort("organizer", why, now)?))).await
    }

    pub async fn get(&self, id: GameId) -> Result<Record, Error> {
        Ok(self.table(id).await?.read(Live::record))
    }

    /// Waits for a game's end.
    pub async fn finished(&self, id: GameId) -> Result<Record, Error> {
        GameHandle { arena: self, table: self.table(id).await? }.finished().await
    }

    /// With a seat token, this also joins the game.
    pub async fn watch(
        self: &Arc<Self>,
        id: GameId,
        after_sequence: u64,
        seat_token: Option<&str>,
    ) -> Result<Watch, Error> {
        let table = self.table(id).await?;
        let seat = seat_token.map(|token| self.seat_of(id, token)).transpose()?;
        let state = table.read(|live| {
            let seen = usize::try_from(after_sequence).ok().and_then(|count| live.events().get(..count));
            let out_of_range = Error::SequenceOutOfRange { given: after_sequence, last: live.events().len() as u64 };
            seen.map(|events| State::after(&table.setup, events)).ok_or(out_of_range)
        })?;
        if let Some(side) = seat {
            let now = self.clock.now();
            self.update(&table, |game| game.attend(side, Attendance::Ready, now));
        }
        Ok(Watch::new(self.clone(), table, state, seat))
    }

    pub fn tournament_token(&self, id: TournamentId) -> String {
        self.secret.token(GameId(id.0), Role::Tournament)
    }

    /// `token` is `None` for a caller who needs none.
    pub fn check_tournament_token(&self, id: TournamentId, token: Option<&str>) -> Result<(), Error> {
        let is_granted = token.is_none_or(|token| self.secret.grants(token, GameId(id.0), Role::Tournament));
        is_granted.then_some(()).ok_or(Error::BadOrganizerToken)
    }

    pub fn unfinished(&self) -> usize {
        self.games.lock().unfinished()
    }

    pub fn has_store(&self) -> bool {
        self.journal.is_some()
    }

    /// Fails once the arena takes no new games.
    pub fn check_open(&self) -> Result<(), Error> {
        if self.games.lock().is_closed { Err(Error::ShuttingDown) } else { self.check_store() }
    }

    /// Counts one of a caller's streams against the limit, until the permit is dropped.
    pub fn open_stream(&self) -> Result<OwnedSemaphorePermit, Error> {
        self.streams
            .clone()
            .try_acquire_owned()
            .map_err(|_| Limit::Streams.reached(format!("all {} streams are in use", self.limits.max_streams)))
    }

    /// A finished game that has left memory gets a table of its own, which no command can change.
    async fn table(&self, id: GameId) -> Result<Arc<Table>, Error> {
        if let Some(table) = self.games.lock().get(id) {
            return Ok(table);
        }
        let stored = self.with_store(move |store| store.load(id)).await?.filter(|record| record.outcome().is_some());
        let record = stored.ok_or_else(|| Error::GameNotFound(id.to_string()))?;
        let events = record.events.len();
        Ok(Table::new(Game::restore(record, self.limits.idle_timeout), events))
    }

    pub fn seat_of(&self, id: GameId, token: &str) -> Result<Side, Error> {
        match self.secret.role_of(token, id, &Side::BOTH.map(Role::Seat)) {
            Some(Role::Seat(side)) => Ok(side),
            _ => Err(Error::BadSeatToken),
        }
    }

    pub fn bot(&self, name: &str) -> Result<Arc<dyn Bot>, Error> {
        let bots = self.bots.read();
        bots.get(name).cloned().ok_or_else(|| {
            let known: Vec<_> = bots.keys().take(10).map(String::as_str).collect();
            Error::UnknownBot { name: name.into(), known: known.join(", ") }
        })
    }
}
