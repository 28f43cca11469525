//! Wakes those who wait for the same news a batch at a time, so that a crowd holds up no game.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tokio::sync::Notify;

/// A few milliseconds of work, and enough for each connection to write many messages at once.
const BATCH: usize = 512;

#[derive(Default)]
pub struct Crowd {
    /// Wakes in the order of waiting.
    pub news: Notify,
    size: AtomicUsize,
    /// How many are still to be woken, while a task is at it.
    unwoken: Mutex<Option<usize>>,
}

/// Counts as one of a crowd until it is dropped.
pub struct Spectator(pub Arc<Crowd>);

impl Crowd {
    pub fn join(self: &Arc<Self>) -> Spectator {
        self.size.fetch_add(1, Relaxed);
        Spectator(self.clone())
    }

    pub fn wake(self: &Arc<Self>) {
        let size = self.size.load(Relaxed);
        if size == 0 {
            return;
        }
        if size <= BATCH {
            return self.news.notify_waiters();
        }
        // No more than `size` are waiting now, and whoever waits later queues behind them.
        if self.unwoken.lock().replace(size).is_none() {
            tokio::spawn(self.clone().wake_in_batches());
        }
    }

    async fn wake_in_batches(self: Arc<Self>) {
        while self.take_batch() {
            (0..BATCH).for_each(|_| self.news.notify_one());
            tokio::task::yield_now().await;
        }
    }

    fn take_batch(&self) -> bool {
        let mut unwoken = self.unwoken.lock();
        *unwoken = unwoken.filter(|&count| count > 0).map(|count| count.saturating_sub(BATCH));
        unwoken.is_some()
    }
}

impl Drop for Spectator {
    fn drop(&mut self) {
        self.0.size.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn news_that_comes_thick_and_fast_still_wakes_all_a_batch_at_a_time() {
        let crowd = Arc::<Crowd>::default();
        let spectators: Vec<_> = (0..4 * BATCH + 1).map(|_| crowd.join()).collect();
        for _ in 0..2 {
            let mut asleep: Vec<_> = spectators.iter().map(|_| Box::pin(crowd.news.notified())).collect();
            asleep.retain_mut(|waiting| waiting.now_or_never().is_none());
            (0..10).for_each(|_| crowd.wake());
            for _ in 0..20 {
                let before = asleep.len();
                tokio::task::yield_now().await;
                asleep.retain_mut(|waiting| waiting.now_or_never().is_none());
                assert!(before - asleep.len() <= BATCH);
            }
            assert!(asleep.is_empty());
        }
    }
}
