//! The commands that a game takes from outside its bots' seats.

use std::sync::Arc;
use std::time::Duration;

use super::seating::host;
use super::table::{Live, Table};
use super::{Arena, Stamp, Watch};
use crate::error::Error;
use crate::game::{Attendance, Finish, Game, Record, Setup, State};
use crate::rules::{Board, Side};

/// How long creation waits for a bot to start up, so that its remote opponent can move at once.
const START_UP_WAIT: Duration = Duration::from_millis(250);

/// It works for as long as it is held, even after the game has left the map.
#[derive(Clone)]
pub struct GameHandle {
    arena: Arc<Arena>,
    pub(super) table: Arc<Table>,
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

/// A player that a game has yet to start for.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Awaited {
    pub name: String,
    /// It has not joined or connected. If not, it is a bot that waits for a place, or is starting up.
    pub is_away: bool,
}

struct AbortOnDrop(GameHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.arena.abort_for_shutdown(&self.0.table);
    }
}

impl GameHandle {
    pub(super) fn new(arena: &Arc<Arena>, table: Arc<Table>) -> Self {
        Self { arena: arena.clone(), table }
    }

    pub fn setup(&self) -> &Arc<Setup> {
        &self.table.setup
    }

    pub fn record(&self) -> Record {
        self.table.read(Live::record)
    }

    /// How many events callers can see.
    pub fn events(&self) -> usize {
        self.table.read(|live| live.events().len())
    }

    /// Whether it has yet to start.
    pub fn is_waiting(&self) -> bool {
        self.table.read(|live| live.game.is_waiting())
    }

    /// While anyone is away, no bot is started up, so only those are given.
    pub fn awaited(&self) -> Vec<Awaited> {
        let awaited = |side: Side| {
            let is_away = self.table.read(|live| match live.game.attendance(side)? {
                Attendance::Absent { .. } => Some(true),
                Attendance::Preparing => Some(false),
                _ => None,
            })?;
            Some(Awaited { name: self.setup().entrants[side].name.clone(), is_away })
        };
        let mut both: Vec<_> = Side::BOTH.into_iter().filter_map(awaited).collect();
        if both.iter().any(|player| player.is_away) {
            both.retain(|player| player.is_away);
        }
        both
    }

    /// Waits until a new game is safe in the store and, for a moment, until its bots have started up.
    pub async fn established(&self) -> Result<(), Error> {
        let table = &self.table;
        let ((), events) = self.run(|_| ());
        self.arena.once_safe(table, events, Ok(())).await?;
        let is_starting_up = |game: &Game| game.is_waiting() && host::nobody_is_absent(game);
        let has_remote_seat = Side::BOTH.into_iter().any(|side| table.setup.is_remote(side));
        if has_remote_seat && table.read(|live| is_starting_up(&live.game)) {
            let started = table.wait_for(|live| (live.is_settled() && !is_starting_up(&live.game)).then_some(()));
            let _ = tokio::time::timeout(START_UP_WAIT, started).await;
        }
        Ok(())
    }

    /// Like each command, this takes effect at once, and its future waits for the store.
    pub fn submit<'a>(
        &'a self,
        side: Side,
        text: &str,
        ply: Option<u32>,
        stamp: Stamp<'_>,
    ) -> impl Future<Output = Result<Played, Error>> + use<'a> {
        let (answer, events) = self.run(|game| {
            let ply = game.submit(side, text, ply, stamp.now())?;
            let (board, finish) = game.result_of(ply);
            Ok(Played { ply, board, end: finish.map(|finish| self.ended(finish)) })
        });
        self.arena.once_safe(&self.table, events, answer)
    }

    pub fn resign(&self, side: Side) -> impl Future<Output = Result<Ended, Error>> {
        let now = self.arena.clock.now();
        let (answer, events) = self.run(|game| Ok(self.ended(game.resign(side, now)?)));
        self.arena.once_safe(&self.table, events, answer)
    }

    pub fn abort<'a>(
        &'a self,
        detail: &'static str,
        why: &str,
    ) -> impl Future<Output = Result<Ended, Error>> + use<'a> {
        let now = self.arena.clock.now();
        let (answer, events) = self.run(|game| Ok(self.ended(game.abort(detail, why, now)?)));
        self.arena.once_safe(&self.table, events, answer)
    }

    /// Ties the game to the task that made it.
    pub fn abort_on_drop(&self) -> impl Drop + use<> {
        AbortOnDrop(self.clone())
    }

    /// Watching as a `seat` also joins the game.
    pub fn watch(&self, after_sequence: u64, seat: Option<Side>) -> Result<Watch, Error> {
        let state = self.table.read(|live| {
            let seen = usize::try_from(after_sequence).ok().and_then(|count| live.events().get(..count));
            let out_of_range = Error::SequenceOutOfRange { given: after_sequence, last: live.events().len() as u64 };
            seen.map(|events| State::after(self.setup(), events)).ok_or(out_of_range)
        })?;
        if let Some(side) = seat {
            let now = self.arena.clock.now();
            self.arena.update(&self.table, |game| game.attend(side, Attendance::Ready, now));
        }
        Ok(Watch::new(self.arena.clone(), self.table.clone(), state, seat))
    }

    /// Waits for its end.
    pub async fn finished(&self) -> Result<Record, Error> {
        let record = self.table.wait_for_end(|live| live.is_settled().then(|| live.record()));
        record.await.ok_or(Error::ShuttingDown)
    }

    /// Also returns how many events the game then has.
    fn run<T>(&self, command: impl FnOnce(&mut Game) -> T) -> (T, usize) {
        self.arena.update(&self.table, |game| (command(game), game.log().len()))
    }

    fn ended(&self, finish: Arc<Finish>) -> Ended {
        Ended { finish, player1_side: self.setup().player1_side }
    }
}
