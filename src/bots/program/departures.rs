//! Tells a program's own exit from one that is part of the referee's.
//!
//! A service manager signals every process, in any order. So a verdict on a program that has gone is
//! held back for a moment, in which the referee may get its own signal.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use super::process::Departure;
use crate::arena::SeatHandle;

const HOLD_IF_ASKED: Duration = Duration::from_secs(1);

/// A program may catch the signal, and exit as it likes.
const HOLD_IF_UNEXPLAINED: Duration = Duration::from_millis(250);

/// So that a program which always crashes as it starts costs little, the same exit is not held again for this long.
const RESPITE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Departures {
    /// The last exit before a first move that proved the program's own, and when.
    latest_false_start: Mutex<Option<(Departure, Instant)>>,
}

impl Departures {
    /// If not, the referee is stopping, or the game has ended anyway.
    pub async fn is_its_own(&self, departure: Departure, has_moved: bool, seat: &SeatHandle) -> bool {
        let is_the_same = |(earlier, when): (_, Instant)| earlier == departure && when.elapsed() < RESPITE;
        let hold = if departure.was_asked() {
            HOLD_IF_ASKED
        } else if seat.is_recorded() && (has_moved || !self.latest_false_start.lock().is_some_and(is_the_same)) {
            HOLD_IF_UNEXPLAINED
        } else {
            return !seat.is_closing();
        };
        if seat.is_closing() || timeout(hold, seat.finished()).await.is_ok() || seat.is_closing() {
            return false;
        }
        if !has_moved {
            *self.latest_false_start.lock() = Some((departure, Instant::now()));
        }
        true
    }
}
