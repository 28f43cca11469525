//! Tells a lasting overload from a burst of work, or a stall.

use std::time::Duration;

use crate::error::{Error, Limit};
use crate::text;

/// How much longer the referee must have been behind than on time.
const PATIENCE: Duration = Duration::from_millis(150);

/// The most that one look counts for, so that no single stall uses the patience up.
const LONGEST_STEP: Duration = Duration::from_millis(50);

/// Once an overload is over, the patience is back within this long.
const MEMORY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Overload {
    /// The time spent behind, less the time spent on schedule since.
    strain: Duration,
    /// How far behind the latest look found the referee, if that was too far.
    excess_lag: Option<Duration>,
}

impl Overload {
    /// Follows a look, `elapsed` after the one before, which found work waiting for `lag`.
    pub fn observe(&mut self, elapsed: Duration, lag: Duration, max_lag: Duration) {
        self.excess_lag = (lag > max_lag).then_some(lag);
        self.strain = match self.excess_lag {
            Some(_) => (self.strain + elapsed.min(LONGEST_STEP)).min(MEMORY),
            None => self.strain.saturating_sub(elapsed),
        };
    }

    /// Fails while a new game would add to an overload.
    pub fn check(&self) -> Result<(), Error> {
        self.excess_lag.filter(|_| self.strain >= PATIENCE).map_or(Ok(()), |lag| Err(refusal(lag)))
    }
}

pub fn refusal(lag: Duration) -> Error {
    let lag = text::duration(Duration::from_millis(lag.as_millis().try_into().unwrap_or(u64::MAX)));
    Limit::Lag
        .reached(format!("the server is {lag} behind with its work, so it takes no new game; try again in a moment"))
}
