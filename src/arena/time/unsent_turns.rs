//! The turns that are on their way to networked players, whose clocks have yet to start.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::arena::live_game::LiveGame;
use crate::rules::Side;

/// The task in [`turn_start`](super::turn_start) empties it in each of the runtime's rounds.
#[derive(Default)]
pub(in crate::arena) struct UnsentTurns {
    pub(super) added: Mutex<Vec<UnsentTurn>>,
    pub(super) has_work: Arc<Notify>,
}

pub(super) struct UnsentTurn {
    pub live_game: Arc<LiveGame>,
    pub side: Side,
    /// The event that asked the side to move. After another such event, the turn is out of date.
    pub asked_at: u64,
}

impl UnsentTurns {
    pub fn add(&self, live_game: Arc<LiveGame>, side: Side, asked_at: u64) {
        let mut added = self.added.lock();
        if added.is_empty() {
            self.has_work.notify_one();
        }
        added.push(UnsentTurn { live_game, side, asked_at });
    }
}

impl Drop for UnsentTurns {
    /// Lets the task end.
    fn drop(&mut self) {
        self.has_work.notify_one();
    }
}
