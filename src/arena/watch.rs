//! A cursor into a game's log. A slow watcher costs no memory, delays nobody and misses nothing.

use std::sync::Arc;
use std::time::Duration;

use super::live_game::LiveGame;
use super::updater::GameUpdater;
use crate::compute::BatchWaiter;
use crate::game::{Event, State};
use crate::rules::Side;

pub struct Watch {
    updater: Arc<GameUpdater>,
    live_game: Arc<LiveGame>,
    state: State,
    seat: Option<Side>,
    /// Set if there is no seat.
    spectator: Option<BatchWaiter>,
    /// The latest event that asked the seat to move, and whose turn has been returned.
    last_turn_at: u64,
}

pub enum WatchUpdate {
    /// [`Watch::state`] includes it.
    Event(Event),
    /// The seat, which plays this side, has caught up and is to move.
    Turn(Side),
}

impl Watch {
    /// Starts after the events that `state` includes.
    pub(super) fn new(updater: Arc<GameUpdater>, live_game: Arc<LiveGame>, state: State, seat: Option<Side>) -> Self {
        let spectator = seat.is_none().then(|| live_game.add_spectator());
        Self { updater, live_game, state, seat, spectator, last_turn_at: 0 }
    }

    /// The game as of the latest event returned or skipped.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// How many events it could return without waiting.
    pub fn backlog(&self) -> usize {
        self.live_game.read(|live| live.events().len()).saturating_sub(self.state.sequence as usize)
    }

    /// For the seat's turn, if it has a limit.
    pub fn time_left(&self) -> Option<Duration> {
        self.live_game.read(|live| live.game.time_left(self.seat?, self.updater.clock.tick()))
    }

    /// Whether the turn that was last returned is still the seat's to answer.
    pub(super) fn is_turn_open(&self) -> bool {
        self.seat.is_some_and(|side| self.live_game.read(|live| live.asked_at(side)) == Some(self.last_turn_at))
    }

    /// `None` once no event is left: the game has finished, or has been left for the next server.
    /// Cancel-safe.
    pub fn next(&mut self) -> impl Future<Output = Option<WatchUpdate>> {
        self.next_where(|_| true)
    }

    /// Like [`Self::next`], but skips the events that are not wanted.
    pub(super) async fn next_where(&mut self, is_wanted: impl Fn(&Event) -> bool) -> Option<WatchUpdate> {
        let update = self.live_game.wait_as(self.spectator.as_ref(), |live| {
            while let Some(event) = live.events().get(self.state.sequence as usize) {
                self.state.apply(event);
                if is_wanted(event) {
                    return Some(Some(WatchUpdate::Event(event.clone())));
                }
            }
            if self.state.finish.is_some() {
                return Some(None);
            }
            let side = self.seat?;
            let asked_at = live.asked_at(side)?;
            (self.last_turn_at < asked_at).then(|| {
                self.last_turn_at = asked_at;
                self.state.position.copy_script_state_from(&live.game.state().position);
                Some(WatchUpdate::Turn(side))
            })
        });
        update.await.flatten()
    }
}
