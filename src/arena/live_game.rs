//! One game in memory, and those who wait for it to change.

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use super::feed::FeedCache;
use super::script_faults::ScriptFaults;
use crate::auth::CallerShares;
use crate::compute::{BatchNotify, BatchWaiter};
use crate::game::{Event, Game, Phase, Record, Setup, Tick};
use crate::rules::{Side, SideSet};

/// A few milliseconds of work, and enough for each connection to write many messages at once.
const SPECTATORS_PER_BATCH: usize = 512;

/// How often a timeout that is [deferred](Game::is_timeout_deferred) is checked again.
pub const TIMEOUT_RECHECK_INTERVAL: Duration = Duration::from_millis(20);

pub(super) struct LiveGame {
    pub setup: Arc<Setup>,
    /// The game came from the store.
    pub is_restored: bool,
    /// The game was in play when an earlier server stopped.
    pub is_resumed: bool,
    state: Mutex<LiveState>,
    changed: Notify,
    /// For those who wait only for the end, and so need not be woken by each move.
    may_have_ended: Notify,
    /// Made for the first spectator.
    spectators: OnceLock<Arc<BatchNotify>>,
}

/// The game runs ahead of the store. Callers see only the events that have been published.
pub(super) struct LiveState {
    pub game: Game,
    /// How many events have been queued for the store.
    pub queued: usize,
    /// How many events are committed, and so may be seen.
    pub published: usize,
    /// The game is being left for the next server, so nothing more is stored.
    pub has_stopped_storing: bool,
    pub alarm: Option<Tick>,
    /// The alarm is set for a moment from now, which may be after the deadline.
    pub is_alarm_postponed: bool,
    /// The latest event that asked a remote player to move, and whose turn has been sent.
    pub last_queued_turn: u64,
    pub feed_cache: FeedCache,
    /// Whose share of the disk the game's events take.
    pub payer: Option<Arc<CallerShares>>,
    /// Set by the game's ladder or tournament.
    pub script_faults: Option<Arc<ScriptFaults>>,
    connected_bots: SideSet,
    /// The sides that have a move held until it is known whether it is late.
    holding_late_moves: SideSet,
}

impl LiveState {
    /// The events that callers can see.
    pub fn events(&self) -> &[Event] {
        &self.game.log()[..self.published]
    }

    /// The events that the store has, or is about to have.
    pub fn queued_events(&self) -> &[Event] {
        &self.game.log()[..self.queued]
    }

    /// `None` until callers can see the game.
    pub fn phase(&self) -> Option<Phase> {
        (self.published > 0).then(|| Phase::after(self.events()))
    }

    pub fn record(&self) -> Record {
        Record { setup: self.game.setup().clone(), events: self.events().into() }
    }

    /// The sides that are to move, and whose moves may have to pass through another node.
    pub fn networked_movers(&self) -> SideSet {
        let is_networked = |&side: &Side| self.connected_bots.contains(side) || self.game.setup().is_remote(side);
        self.game.awaited_movers().iter().filter(is_networked).collect()
    }

    /// The sequence of the event that asked `side` for the move that it may now make, once callers can see it.
    pub fn asked_at(&self, side: Side) -> Option<u64> {
        self.game.asked_at(side).filter(|&sequence| sequence <= self.published as u64)
    }

    /// Whether callers can see the game as it stands.
    pub fn is_fully_published(&self) -> bool {
        self.published == self.game.log().len()
    }

    /// Whether this node will publish nothing more, although callers have not seen the game end.
    fn is_abandoned(&self) -> bool {
        let is_end_published = self.is_fully_published() && self.game.is_finished();
        self.has_stopped_storing && self.published == self.queued && !is_end_published
    }
}

impl LiveGame {
    /// The first `stored` events of `game` came from the store.
    pub fn new(game: Game, stored: usize) -> Arc<Self> {
        Arc::new(Self {
            setup: game.setup().clone(),
            is_restored: stored > 0,
            is_resumed: stored > 0 && !game.is_in_lobby(),
            state: Mutex::new(LiveState {
                game,
                queued: stored,
                published: stored,
                has_stopped_storing: false,
                alarm: None,
                is_alarm_postponed: false,
                last_queued_turn: 0,
                feed_cache: FeedCache::default(),
                payer: None,
                script_faults: None,
                connected_bots: SideSet::EMPTY,
                holding_late_moves: SideSet::EMPTY,
            }),
            changed: Notify::new(),
            may_have_ended: Notify::new(),
            spectators: OnceLock::new(),
        })
    }

    pub fn span(&self) -> tracing::Span {
        let traceparent = self.setup.trace().map(tracing::field::display);
        tracing::info_span!(parent: None, "game", game_id = %self.setup.id, traceparent)
    }

    /// Only the [updater](super::updater) may change the game itself.
    pub fn lock(&self) -> MutexGuard<'_, LiveState> {
        self.state.lock()
    }

    pub fn read<T>(&self, read: impl FnOnce(&LiveState) -> T) -> T {
        read(&self.state.lock())
    }

    pub fn add_spectator(&self) -> BatchWaiter {
        self.spectators.get_or_init(|| BatchNotify::new(SPECTATORS_PER_BATCH)).join()
    }

    /// Makes everyone who waits check again.
    pub fn wake_all(&self) {
        self.wake_watchers();
        self.may_have_ended.notify_waiters();
    }

    /// Leaves out those who wait only for the end.
    pub fn wake_watchers(&self) {
        self.changed.notify_waiters();
        if let Some(spectators) = self.spectators.get() {
            spectators.wake();
        }
    }

    /// Waits until `check` finds something. `None` if this node abandons the game first. Cancel-safe.
    pub fn wait_for<T>(&self, check: impl FnMut(&LiveState) -> Option<T>) -> impl Future<Output = Option<T>> {
        self.wait_on(&self.changed, check)
    }

    /// Like [`Self::wait_for`], but a spectator may be woken later than others.
    pub fn wait_as<'a, T>(
        &'a self,
        spectator: Option<&'a BatchWaiter>,
        check: impl FnMut(&LiveState) -> Option<T>,
    ) -> impl Future<Output = Option<T>> {
        let signal = match spectator {
            Some(spectator) => &spectator.0.notify,
            None => &self.changed,
        };
        self.wait_on(signal, check)
    }

    /// Like [`Self::wait_for`], but `check` sees only a game that has finished, published or not.
    pub fn wait_for_end<T>(&self, mut check: impl FnMut(&LiveState) -> Option<T>) -> impl Future<Output = Option<T>> {
        self.wait_on(&self.may_have_ended, move |state| if state.game.is_finished() { check(state) } else { None })
    }

    async fn wait_on<T>(&self, signal: &Notify, mut check: impl FnMut(&LiveState) -> Option<T>) -> Option<T> {
        loop {
            let changed = pin!(signal.notified());
            {
                let state = self.state.lock();
                let found = check(&state);
                if found.is_some() || state.is_abandoned() {
                    return found;
                }
            }
            changed.await;
        }
    }

    /// Also returns if this node abandons the game. `condition` sees unpublished events too.
    pub async fn wait_until(&self, condition: impl Fn(&Game) -> bool) {
        self.wait_for(|state| condition(&state.game).then_some(())).await;
    }

    /// Also returns if this node abandons the game. The end may not be published yet.
    pub async fn finished(&self) {
        self.wait_for_end(|_| Some(())).await;
    }

    /// Like [`Self::finished`], but also returns once `side` has left.
    pub async fn over_for(&self, side: Side) {
        self.wait_on(&self.may_have_ended, |state| state.game.is_over_for(side).then_some(())).await;
    }

    pub fn set_connected_bots(&self, sides: SideSet) {
        self.state.lock().connected_bots = sides;
    }

    pub fn has_connected_bot(&self) -> bool {
        !self.state.lock().connected_bots.is_empty()
    }

    pub fn set_script_faults(&self, script_faults: Arc<ScriptFaults>) {
        self.state.lock().script_faults = Some(script_faults);
        self.changed.notify_waiters();
    }

    /// Returns false if a move of this side is being held already.
    pub fn hold_late_move(&self, side: Side) -> bool {
        let holding = &mut self.state.lock().holding_late_moves;
        let is_first = !holding.contains(side);
        holding.insert(side);
        is_first
    }

    pub fn release_late_move(&self, side: Side) {
        self.state.lock().holding_late_moves.remove(side);
    }

    pub fn has_stopped_storing(&self) -> bool {
        self.state.lock().has_stopped_storing
    }

    /// From now on, no event of this game is queued for the store.
    pub fn stop_storing(&self) {
        self.state.lock().has_stopped_storing = true;
        self.wake_all();
    }

    /// Gives up on the events that are queued but not yet committed.
    pub fn stop_waiting_for_store(&self) {
        let mut state = self.state.lock();
        state.queued = state.published;
        self.wake_all();
    }
}
