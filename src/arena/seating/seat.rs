//! The seat through which a bot follows and plays one game.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use super::core_lease::CoreLease;
use crate::arena::limits::Limits;
use crate::arena::live_game::{LiveGame, TIMEOUT_RECHECK_INTERVAL};
use crate::arena::shutdown::Shutdown;
use crate::arena::time::clock::{Clock, Stamp};
use crate::arena::updater::GameUpdater;
use crate::arena::watch::{Watch, WatchUpdate};
use crate::game::run_error::LOST_DRIVER;
use crate::game::{
    Absence, Attendance, Event, EventKind, Game, Notes, Now, PlayerFailure, Refusal, SentMove, Setup, State, Tick,
};
use crate::rules::{MoveError, Side};

/// Follows a game for one side. The game is aborted if this is dropped before it is over for that side.
pub struct Seat {
    watch: Watch,
    handle: SeatHandle,
    core_lease: Option<Arc<CoreLease>>,
}

/// Acts for one side.
#[derive(Clone)]
pub struct SeatHandle {
    pub(super) limits: Arc<Limits>,
    pub(super) updater: Arc<GameUpdater>,
    pub(super) shutdown: Arc<Shutdown>,
    pub(super) live_game: Arc<LiveGame>,
    pub(super) side: Side,
}

impl Seat {
    pub(super) fn new(handle: SeatHandle, core_lease: Option<Arc<CoreLease>>) -> Self {
        let start = State::new(handle.setup().clone());
        let watch = Watch::new(handle.updater.clone(), handle.live_game.clone(), start, Some(handle.side));
        Self { watch, handle, core_lease }
    }

    /// Only a game with a seat in [`Pool::Processes`](super::queue::Pool::Processes) has one.
    pub fn core_lease(&self) -> Option<&CoreLease> {
        self.core_lease.as_deref()
    }

    /// The game as far as this seat has read.
    pub fn state(&self) -> &State {
        self.watch.state()
    }

    /// This seat's next turn, or any side's next rejected move. `None` once the game has finished. Cancel-safe.
    pub fn next_turn_or_rejection(&mut self) -> impl Future<Output = Option<WatchUpdate>> {
        self.watch.next_where(|event| matches!(event.kind, EventKind::MoveRejected(_)))
    }

    /// Reads on to this seat's turn. `false` if the game finished first, or the side has left it. Cancel-safe.
    pub async fn next_turn(&mut self) -> bool {
        let side = self.side();
        if self.state().departure_of(side).is_some() {
            return false;
        }
        let is_own_departure = |event: &Event| matches!(&event.kind, EventKind::SideLeft(left) if left.side == side);
        matches!(self.watch.next_where(is_own_departure).await, Some(WatchUpdate::Turn(_)))
    }

    /// The ply of the move that this seat has been asked for.
    pub fn ply(&self) -> u32 {
        self.state().position.ply_of(self.side())
    }

    /// Whether the turn that was last read has yet to be answered.
    pub fn owes_move(&self) -> bool {
        self.watch.is_turn_open()
    }
}

impl Deref for Seat {
    type Target = SeatHandle;

    fn deref(&self) -> &SeatHandle {
        &self.handle
    }
}

impl Drop for Seat {
    /// No clock runs for a seat whose driver is gone, so its game would never end.
    fn drop(&mut self) {
        if self.state().finish.is_none() {
            self.abort(LOST_DRIVER, "the referee lost the driver of a bot");
        }
    }
}

impl SeatHandle {
    pub fn side(&self) -> Side {
        self.side
    }

    pub fn setup(&self) -> &Arc<Setup> {
        &self.live_game.setup
    }

    /// Gives the entries that are logged within it the game's id.
    pub fn span(&self) -> tracing::Span {
        self.live_game.span()
    }

    pub fn clock(&self) -> &Clock {
        &self.updater.clock
    }

    /// If the game was in play when an earlier server stopped: the time allowed for reconnecting.
    pub fn resume_grace(&self) -> Option<Duration> {
        self.live_game.is_resumed.then_some(self.limits.resume_grace)
    }

    /// Waits until the game has started, or is over for this side without having started.
    pub async fn started(&self) {
        self.live_game.wait_until(|game| !game.is_in_lobby() || game.is_over_for(self.side)).await;
    }

    /// Waits until the game has finished, or this side has left it.
    pub async fn finished(&self) {
        self.live_game.over_for(self.side).await;
    }

    /// Whether this side has forfeited a game that did not end at once.
    pub fn has_left(&self) -> bool {
        self.live_game.read(|live| live.game.state().departure_of(self.side).is_some())
    }

    /// Reports that the bot has started up.
    pub fn ready(&self) {
        self.command(|game, now| game.set_attendance(self.side, Attendance::Ready, now));
    }

    /// Whether the game is waiting for [`Self::ready`].
    pub fn is_awaited(&self) -> bool {
        self.live_game.read(|live| {
            matches!(live.game.attendance(self.side), Some(Attendance::Preparing | Attendance::Absent { .. }))
        })
    }

    /// Whether the game has yet to start, and this seat is still in it.
    pub fn is_starting(&self) -> bool {
        self.is_awaited() || self.live_game.read(|live| live.game.attendance(self.side) == Some(&Attendance::Ready))
    }

    /// Makes the bot a no-show unless it is ready in time. Calling this again gains it none.
    pub fn expect_soon(&self) {
        let patience = self.setup().join_timeout.unwrap_or_default().max(self.limits.bot_join_timeout);
        self.mark_absent(Absence::StartingUp, patience);
    }

    /// Makes the bot a no-show unless it is back within what is left of its time to join.
    pub fn expect_back(&self) {
        self.mark_absent(Absence::Away, self.setup().join_timeout.unwrap_or(self.limits.bot_join_timeout));
    }

    fn mark_absent(&self, kind: Absence, patience: Duration) {
        let absent = Attendance::Absent { kind, since: self.clock().tick(), timeout: patience };
        self.command(|game, now| game.set_attendance(self.side, absent, now));
    }

    /// The time left for this turn, if there is a limit.
    pub fn time_left(&self) -> Option<Duration> {
        let now = self.clock().tick();
        self.live_game.read(|live| live.game.time_left(self.side, now))
    }

    /// Call this on handing the turn to the bot. Returns the time left, if there is a limit.
    pub fn start_clock(&self) -> Option<Duration> {
        let now = self.clock().tick();
        self.update(|game| {
            game.start_clock(self.side, now);
            game.time_left(self.side, now)
        })
    }

    /// Like [`Self::start_clock`], for a turn that other tasks have yet to send over the network.
    pub fn start_clock_once_sent(&self) -> Option<Duration> {
        self.live_game.read(|live| {
            if let Some(asked_at) = live.game.asked_at(self.side) {
                self.updater.unsent_turns.add(self.live_game.clone(), self.side, asked_at);
            }
            // The time matters only for a turn that is sent again, and reading it is not free.
            let now = if live.game.is_clock_running(self.side) { self.clock().tick() } else { Tick::default() };
            live.game.time_left(self.side, now)
        })
    }

    /// Holds off a loss on time, for a bot that has failed in a way still to be found out.
    pub fn stop_clock(&self) {
        self.command(|game, now| game.stop_clock(self.side, now.tick));
    }

    /// The side whose move is, or is about to be, at `ply`.
    pub fn side_at(&self, ply: u32) -> Option<Side> {
        self.live_game.read(|live| live.game.state().position.side_at(ply))
    }

    /// Answers a turn. A repeated answer is refused, and not treated as a retry.
    pub fn submit(&self, sent: SentMove<'_>, ply: u32, stamp: Stamp<'_>) -> Result<u32, Refusal> {
        self.update(|game| game.play_move(self.side, sent, Some(ply), stamp.now()))
    }

    /// Like [`Self::submit`], for a move that may have been delayed in another node. If it is not yet known whether the
    /// move is late, it is held until it is, and only the game's events tell the result. Other moves are dropped meanwhile.
    pub fn submit_forwarded(&self, sent: SentMove<'_>, ply: u32, stamp: Stamp<'_>) -> Result<(), Refusal> {
        let side = self.side;
        let SentMove { text, evaluation } = sent;
        let try_to_answer = move |game: &mut Game, text: &str, now: Now| {
            if game.is_timeout_deferred(side, now.tick) && game.state().position.ply_of(side) == ply {
                return None;
            }
            Some(game.play_move(side, SentMove { text, evaluation }, Some(ply), now))
        };
        if let Some(answered) = self.update(|game| try_to_answer(game, text, stamp.now())) {
            return answered.map(drop);
        }
        if self.live_game.hold_late_move(side) {
            let seat = self.clone();
            let text = text.to_owned();
            tokio::spawn(async move {
                while seat.command(|game, now| try_to_answer(game, &text, now)).is_none()
                    && !seat.live_game.has_stopped_storing()
                {
                    tokio::time::sleep(TIMEOUT_RECHECK_INTERVAL).await;
                }
                seat.live_game.release_late_move(side);
            });
        }
        Ok(())
    }

    /// Answers with text that the bot's protocol has found to be no move.
    pub fn submit_bad(&self, text: &str, error: MoveError, stamp: Stamp<'_>) {
        self.update(|game| game.submit_bad(self.side, text, error, stamp.now()));
    }

    pub fn resign(&self) {
        self.command(|game, now| game.resign_or_defer(self.side, now));
    }

    pub fn fail(&self, failure: PlayerFailure) {
        self.command(|game, now| game.fail(self.side, failure, now));
    }

    /// Ends the game with no loser, for a fault of the referee's own. A side that has left has no say in that.
    pub fn abort(&self, detail: &'static str, why: &str) {
        if !self.has_left() {
            let _ = self.command(|game, now| game.abort(detail, why, now));
        }
    }

    /// Whether the result will outlast this process, or count in a tournament.
    pub fn is_recorded(&self) -> bool {
        self.updater.commits.has_store || self.setup().slot.is_some()
    }

    /// Whether the referee has been asked to stop.
    pub fn is_closing(&self) -> bool {
        self.updater.games.is_closed()
    }

    /// For a bot that went down with the referee. The game is left for the next server, or else aborted.
    pub fn leave_to_shutdown(&self) {
        self.shutdown.abort_if_unresumable(&self.live_game);
    }

    pub fn notes(&self) -> Notes {
        self.update(|game| game.notes(self.side))
    }

    fn command<T>(&self, command: impl FnOnce(&mut Game, Now) -> T) -> T {
        let now = self.clock().command_time();
        self.update(|game| command(game, now))
    }

    fn update<T>(&self, command: impl FnOnce(&mut Game) -> T) -> T {
        self.updater.update(&self.live_game, command)
    }
}
