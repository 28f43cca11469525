//! What a bot implements, and the seat through which it plays.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::{Clock, Pool, Stamp, Update, Watch};
use crate::game::{Attendance, Failure, Game, Notes, Now, Refusal, Setup, State};
use crate::rules::{MoveError, Rules, Side};

/// The detail of a game that was aborted for a bug in a bot's driver.
pub const LOST_DRIVER: &str = "internal";

pub trait Bot: Send + Sync {
    fn terms(&self) -> Terms;

    /// Says why it cannot play such a game, as the rest of the sentence "the bot ...".
    fn check(&self, _rules: &Rules, _has_opening: bool) -> Result<(), String> {
        Ok(())
    }

    /// Plays one game, and returns once that has finished and the bot has been cleared away.
    fn play(&self, seat: Seat) -> BoxFuture<'_, ()>;
}

#[derive(Clone, Debug, Default)]
pub struct Terms {
    /// Extra time on its first move.
    pub startup: Duration,
    /// Whether it can try again after an illegal move.
    pub takes_back: bool,
    /// Where each of its games takes a place. With a pool, a game waits for [`Seat::ready`].
    pub pool: Option<Pool>,
}

pub struct Seat {
    watch: Watch,
    side: Side,
}

impl Seat {
    pub(super) fn new(watch: Watch, side: Side) -> Self {
        Self { watch, side }
    }

    pub fn side(&self) -> Side {
        self.side
    }

    pub fn setup(&self) -> &Arc<Setup> {
        &self.watch.table.setup
    }

    /// The game as far as this seat has read.
    pub fn state(&self) -> &State {
        self.watch.state()
    }

    pub fn clock(&self) -> &Clock {
        &self.watch.arena.clock
    }

    /// Reads on to this seat's turn. `false` if the game finished first. Cancel-safe.
    pub async fn next_turn(&mut self) -> bool {
        while let Some(update) = self.watch.next().await {
            if matches!(update, Update::Turn { .. }) {
                return true;
            }
        }
        false
    }

    /// Waits until the game has started, or has ended without starting.
    pub async fn started(&self) {
        self.watch.table.wait_until(|game| !game.is_waiting()).await;
    }

    pub async fn finished(&self) {
        self.watch.table.wait_until(Game::is_finished).await;
    }

    /// Reports that the bot has started up.
    pub fn ready(&self) {
        self.command(|game, now| game.attend(self.side, Attendance::Ready, now));
    }

    /// Call this on handing the turn to the bot. Returns the time left, if there is a limit.
    pub fn start_clock(&self) -> Option<Duration> {
        self.command(|game, now| {
            game.hand_over(self.side, now.tick);
            game.time_left(now.tick)
        })
    }

    /// Holds off a loss on time, for a bot that has failed in a way still to be found out.
    pub fn stop_clock(&self) {
        self.update(|game| game.stop_clock(self.side));
    }

    /// Answers the turn that [`Self::next_turn`] returned.
    pub fn submit(&self, text: &str, stamp: Stamp<'_>) -> Result<u32, Refusal> {
        self.update(|game| game.submit(self.side, text, None, stamp.now()))
    }

    /// Answers with text that the bot's protocol has found to be no move.
    pub fn submit_bad(&self, text: &str, error: MoveError, stamp: Stamp<'_>) {
        self.update(|game| game.submit_bad(self.side, text, error, stamp.now()));
    }

    pub fn fail(&self, failure: Failure) {
        self.command(|game, now| game.fail(self.side, failure, now));
    }

    /// Ends the game with no loser, for a fault of the referee's own.
    pub fn abort(&self, detail: &'static str, why: &str) {
        let _ = self.command(|game, now| game.abort(detail, why, now));
    }

    pub fn notes(&self) -> Notes {
        self.update(|game| game.notes(self.side))
    }

    fn command<T>(&self, command: impl FnOnce(&mut Game, Now) -> T) -> T {
        let now = self.clock().now();
        self.update(|game| command(game, now))
    }

    fn update<T>(&self, command: impl FnOnce(&mut Game) -> T) -> T {
        self.watch.arena.update(&self.watch.table, command)
    }
}

impl Drop for Seat {
    /// No clock runs for a seat whose driver is gone, so its game would never end.
    fn drop(&mut self) {
        self.abort(LOST_DRIVER, "the referee lost the driver of a bot");
    }
}
