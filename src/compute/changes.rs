//! A count of changes, which any number of tasks can wait on.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;

use super::Crowd;

/// Clones share the count.
#[derive(Clone, Default)]
pub struct Changes {
    version: Arc<AtomicU64>,
    crowd: Arc<Crowd>,
}

impl Changes {
    pub fn version(&self) -> u64 {
        self.version.load(Relaxed)
    }

    /// Call it on the clock's thread.
    pub fn announce(&self) {
        self.version.fetch_add(1, Relaxed);
        self.crowd.wake();
    }

    /// The future is ready once there has been a change since this call.
    pub fn next(&self) -> impl Future<Output = ()> + use<> {
        self.since(self.version())
    }

    /// The future may be woken late, but is ready whenever it is polled after a change.
    pub fn since(&self, version: u64) -> impl Future<Output = ()> + use<> {
        let changes = self.clone();
        async move {
            let _member = changes.crowd.join();
            let mut news = pin!(changes.crowd.news.notified());
            poll_fn(|context| {
                while changes.version() == version {
                    if news.as_mut().poll(context).is_pending() {
                        return Poll::Pending;
                    }
                    news.set(changes.crowd.news.notified());
                }
                Poll::Ready(())
            })
            .await;
        }
    }
}
