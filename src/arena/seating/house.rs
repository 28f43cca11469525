//! Games between two instant bots. They would take all of the clock's thread, and nobody is waiting for
//! their moves, so only a few are played at once.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

use crate::arena::time::overload;
use crate::error::Error;

/// A move in each of these takes well under a millisecond, and makes a short commit.
const TABLES: usize = 128;

/// A line that stays this long is an overload.
const LONG_LINE: usize = 1024;

pub struct House {
    tables: Semaphore,
    in_line: AtomicUsize,
    long_since: Mutex<Option<Instant>>,
}

struct InLine<'a>(&'a House);

impl Default for House {
    fn default() -> Self {
        Self { tables: Semaphore::new(TABLES), in_line: AtomicUsize::new(0), long_since: Mutex::new(None) }
    }
}

impl House {
    /// First come, first served. The table is free again when the permit is dropped.
    pub async fn table(&self) -> Option<SemaphorePermit<'_>> {
        if self.in_line.fetch_add(1, Relaxed) + 1 == LONG_LINE {
            *self.long_since.lock() = Some(Instant::now());
        }
        let _in_line = InLine(self);
        self.tables.acquire().await.ok()
    }

    /// Fails while another such game would add to an overload.
    pub fn check(&self, max_lag: Duration) -> Result<(), Error> {
        let lag = self.long_since.lock().map(|since| since.elapsed());
        lag.filter(|&lag| lag > max_lag).map_or(Ok(()), |lag| Err(overload::refusal(lag)))
    }
}

impl Drop for InLine<'_> {
    fn drop(&mut self) {
        if self.0.in_line.fetch_sub(1, Relaxed) == LONG_LINE {
            *self.0.long_since.lock() = None;
        }
    }
}
