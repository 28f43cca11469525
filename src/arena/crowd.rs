//! Wakes a game's spectators a batch at a time, so that a crowd holds up neither its players nor other games.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tokio::sync::Notify;

/// A few milliseconds of work, and enough for each connection to write many messages at once.
const BATCH: usize = 512;

#[derive(Default)]
pub(super) struct Crowd {
    /// Wakes in the order of waiting.
    pub news: Notify,
    size: AtomicUsize,
}

/// Counts as one of a crowd until it is dropped.
pub(super) struct Spectator(pub Arc<Crowd>);

impl Crowd {
    pub fn join(self: &Arc<Self>) -> Spectator {
        self.size.fetch_add(1, Relaxed);
        Spectator(self.clone())
    }

    pub fn wake(self: &Arc<Self>) {
        let size = self.size.load(Relaxed);
        if size <= BATCH {
            return self.news.notify_waiters();
        }
        let crowd = self.clone();
        // No more than `size` are waiting now, and whoever waits later queues behind them.
        tokio::spawn(async move {
            for _ in 0..size.div_ceil(BATCH) {
                (0..BATCH).for_each(|_| crowd.news.notify_one());
                tokio::task::yield_now().await;
            }
        });
    }
}

impl Drop for Spectator {
    fn drop(&mut self) {
        self.0.size.fetch_sub(1, Relaxed);
    }
}
