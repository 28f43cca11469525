//! Keeps heavy work off the clock's thread.
//!
//! [`ThreadPool`] runs work on other threads, and [`Memo`] runs it once for many callers. Work that must stay on the
//! clock's thread takes turns at a [`Throttle`], and a [`BatchNotify`] wakes many tasks a batch at a time.
//!
//! `Executor::run` chooses among those from an estimate of the work's cost. Split long work into short jobs, so that it
//! takes turns with other callers' jobs and stops when its caller goes. Charge work that a caller causes to its
//! `CallerShares`. In a task that handles moves, wrap a long wait in `WhenWoken`.
//!
//! The other threads are:
//!
//! - `commits` for commits, and `writes` for the store's other writes.
//! - `look-ups` for steps through an index, and `loads` for reading a finished game.
//! - `heavy`, at a lower priority, for lists, rating fits, checks of plans, and large requests and replies.
//! - `search` and `solver` for `minimax` on large and small boards, and `challenges` for it in teams' unrated games.
//! - `rules`, `rules-search` and `rules-openings` for each script's live moves, searches and openings.
//! - `freezes`, which tells a freeze of the process from a stall.
//! - `games`, one for each share of the cores, in a local run with no store, view, script or `minimax`.
//! - `openings` for long random openings, and `spawner` for starting programs.
//! - `ladders` for pairing and rating.
//! - `lease`, `elections`, `takeover` and `owner-lookup` for a cluster's database calls, and `postgres` for their I/O.
//! - `process-monitor` for measuring and pausing programs, and `ptrace-stop` for each program that wakes itself.

mod batch_notify;
mod changes;
mod memo;
mod pool;
mod throttle;
mod when_woken;

pub use batch_notify::{BatchNotify, BatchWaiter};
pub use changes::Changes;
pub use memo::Memo;
pub use pool::{ThreadPool, ThreadPriority};
pub use throttle::{Cost, Throttle, WorkBudget};
pub use when_woken::WhenWoken;

use crate::error::Error;

/// Two, so that one long job holds up no other.
const HEAVY_THREADS: usize = 2;

/// Work up to this cost runs at once, since the call that asks for it has already cost as much.
const MAX_UNTHROTTLED_COST: Cost = 32;

/// Work up to this cost stays on the caller's thread, since a handover to another would add much to its cost.
const MAX_INLINE_COST: Cost = 256;

/// Runs the work that a node's callers ask for, without holding up moves. Cheap to clone.
#[derive(Clone)]
pub struct Executor {
    pub heavy: ThreadPool,
    pub throttle: Throttle,
}

impl Executor {
    pub fn new(max_jobs: usize) -> Self {
        Self {
            heavy: ThreadPool::new("heavy", HEAVY_THREADS, ThreadPriority::Low, max_jobs),
            throttle: Throttle::default(),
        }
    }

    /// Runs `work` at once, after a wait at the throttle, or on another thread, depending on its estimated `cost`.
    pub async fn run<T: Send + 'static>(
        &self,
        cost: Cost,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        if cost > MAX_INLINE_COST {
            return self.heavy.run(work).await;
        }
        self.wait_for_turn(cost).await;
        work()
    }

    /// Waits at the throttle, before work that must be done on this thread.
    pub async fn wait_for_turn(&self, cost: Cost) {
        if cost > MAX_UNTHROTTLED_COST {
            self.throttle.budget().spend(cost).await;
        }
    }
}
