//! How late the moves were that only just lost on time.

use std::time::Duration;

use parking_lot::Mutex;

#[derive(Default)]
pub struct LateMoves(Mutex<(u32, Duration)>);

impl LateMoves {
    /// How long after its deadline a move is still waited for, if its turn had `limit`.
    pub(super) fn hair(limit: Duration) -> Duration {
        (limit / 4).clamp(Duration::from_millis(100), Duration::from_secs(1))
    }

    pub(super) fn add(&self, lateness: Duration) {
        let (count, latest) = &mut *self.0.lock();
        (*count, *latest) = (*count + 1, lateness.max(*latest));
    }

    /// How many came within a hair, and the lateness of the latest.
    pub fn summary(&self) -> Option<(u32, Duration)> {
        Some(*self.0.lock()).filter(|&(count, _)| count > 0)
    }
}
