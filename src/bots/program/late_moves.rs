//! Counts the moves that only just lost on time.
//!
//! Such a move is waited for a little longer: a quarter of its limit, but from 0.1 to 1 s. The counts are not stored,
//! so a report covers only the latest run.

use std::time::Duration;

use parking_lot::Mutex;

#[derive(Default)]
pub struct LateMoves(Mutex<LateMoveTotals>);

#[derive(Default)]
struct LateMoveTotals {
    count: u32,
    max_lateness: Duration,
}

impl LateMoves {
    /// How long after its deadline a move is still waited for, if its turn had `limit`.
    pub(super) fn grace(limit: Duration) -> Duration {
        (limit / 4).clamp(Duration::from_millis(100), Duration::from_secs(1))
    }

    pub(super) fn add(&self, lateness: Duration) {
        let mut totals = self.0.lock();
        totals.count += 1;
        totals.max_lateness = totals.max_lateness.max(lateness);
    }

    /// How many moves came within the grace period, and the greatest lateness. `None` if no move did.
    pub fn summary(&self) -> Option<(u32, Duration)> {
        let totals = self.0.lock();
        if totals.count == 0 { None } else { Some((totals.count, totals.max_lateness)) }
    }
}
