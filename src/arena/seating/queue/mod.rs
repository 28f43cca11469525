//! The one queue for bots' seats. It knows which bots are present, and decides which game gets them next.
//!
//! A game takes all its seats at once or waits, first come first served. A team's challenge waits behind all other
//! games, and is preempted when one of those needs its seat.

mod state;
#[cfg(test)]
mod tests;
mod waiting_list;

use std::convert::Infallible;
use std::sync::Arc;

use futures_util::future::select_all;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

pub use self::state::Pool;
use self::state::{Challenge, QueueState, WaitingGame};
use self::waiting_list::PoolId;
pub use self::waiting_list::{QueuePosition, QueuePriority};
use crate::rules::{BySide, Side, SideSet};

/// `None` for a player who needs no seat.
pub type Pools = BySide<Option<Pool>>;

/// How many of a game's seats are in `pool`.
pub fn seats_in(pools: &Pools, pool: &Pool) -> usize {
    pools.iter().flatten().filter(|&other| other == pool).count()
}

#[derive(Clone, Default)]
pub struct SeatQueue(Arc<Mutex<QueueState>>);

/// The seats of a game that has been admitted.
pub struct Admitted<'a> {
    pub permits: BySide<Option<SeatPermit<'a>>>,
    pub preemption: Preemption,
}

/// Tells a challenge that it must end.
pub struct Preemption(Option<Arc<Challenge>>);

/// Given back when dropped.
pub struct SeatPermit<'a> {
    queue: &'a SeatQueue,
    pool: PoolId,
    side: Side,
    challenge: Option<Arc<Challenge>>,
}

/// A game that waits. Dropping it leaves the line, or gives back what it was just granted.
struct QueuedGame<'a> {
    queue: &'a SeatQueue,
    position: QueuePosition,
    /// `None` once its seats have been handed on.
    waiter: Option<WaitingGame>,
}

impl SeatQueue {
    pub fn capacity(&self, pool: &Pool) -> usize {
        let mut state = self.0.lock();
        let id = state.id_of(pool);
        state.waiting.capacity(id)
    }

    pub fn taken(&self, pool: &Pool) -> usize {
        let mut state = self.0.lock();
        let id = state.id_of(pool);
        state.waiting.taken(id)
    }

    /// Whether it has a seat that is free, or that only a challenge holds.
    pub fn has_room(&self, pool: &Pool) -> bool {
        let mut state = self.0.lock();
        let id = state.id_of(pool);
        state.waiting.taken_for(id, QueuePriority::Normal) < state.waiting.capacity(id)
    }

    pub fn bots_present(&self) -> usize {
        self.0.lock().bots_present
    }

    pub fn set_capacity(&self, pool: &Pool, capacity: usize) {
        self.change(|state| state.set_capacity(pool, capacity));
    }

    /// The future is ready once `pool` has become large enough for a game, or too small, since this call.
    pub fn next_presence_change(&self, pool: Option<&Pool>) -> impl Future<Output = ()> + use<> {
        let change = pool.map(|pool| self.0.lock().presence_of(pool).next());
        async {
            match change {
                Some(change) => change.await,
                None => std::future::pending().await,
            }
        }
    }

    /// A bot is away while its pool is too small for the game.
    pub fn absences(&self, pools: &Pools) -> SideSet {
        let is_too_small = |pool: &Pool| self.capacity(pool) < seats_in(pools, pool);
        pools.sides().filter(|&side| pools[side].as_ref().is_some_and(is_too_small)).collect()
    }

    /// Tells `report` who is away whenever that changes.
    pub async fn report_absences(&self, pools: &Pools, mut report: impl FnMut(SideSet)) -> Infallible {
        let mut reported = SideSet::EMPTY;
        loop {
            let changes: Vec<_> = pools.iter().map(|pool| Box::pin(self.next_presence_change(pool.as_ref()))).collect();
            let away = self.absences(pools);
            if away != reported {
                reported = away;
                report(away);
            }
            select_all(changes).await;
        }
    }

    /// Waits until the game has its seats, and any challenge that had them has ended. Cancel-safe.
    pub async fn take(&self, position: QueuePosition, pools: &Pools) -> Admitted<'_> {
        let waiter = self.waiter(position, pools);
        let Some(need) = waiter.need() else { return self.hold(waiter) };
        if self.0.lock().take_at_once(need, position, &waiter) {
            return self.hold(waiter);
        }
        let (admit, admitted) = oneshot::channel();
        let mut queued = QueuedGame { queue: self, position, waiter: Some(waiter.clone()) };
        self.change(|state| state.waiting.join(need, position, (waiter.clone(), admit)));
        for preempted in admitted.await.unwrap_or_default() {
            preempted.has_ended.cancelled().await;
        }
        queued.waiter = None;
        self.hold(waiter)
    }

    /// For a game that had its seats before a restart: it takes them again, free or not.
    pub fn take_back(&self, position: QueuePosition, pools: &Pools) -> Admitted<'_> {
        let waiter = self.waiter(position, pools);
        self.change(|state| state.take_back(position, &waiter));
        self.hold(waiter)
    }

    fn waiter(&self, position: QueuePosition, pools: &Pools) -> WaitingGame {
        WaitingGame {
            pools: pools.map(|pool| pool.as_ref().map(|pool| self.0.lock().id_of(pool))),
            challenge: (position.priority == QueuePriority::Challenge).then(|| Arc::new(Challenge::new(position.game))),
        }
    }

    fn hold(&self, WaitingGame { pools, challenge }: WaitingGame) -> Admitted<'_> {
        let seat = |side| Some(SeatPermit { queue: self, pool: pools[side]?, side, challenge: challenge.clone() });
        Admitted { permits: pools.sides().map(seat).collect(), preemption: Preemption(challenge) }
    }

    fn change(&self, change: impl FnOnce(&mut QueueState)) {
        let mut state = self.0.lock();
        change(&mut state);
        if !state.is_behind
            && state.admit_some()
            && let Ok(runtime) = Handle::try_current()
        {
            state.is_behind = true;
            drop(state);
            runtime.spawn(self.clone().catch_up());
        }
    }

    async fn catch_up(self) {
        loop {
            tokio::task::yield_now().await;
            let mut state = self.0.lock();
            state.is_behind = state.admit_some();
            if !state.is_behind {
                return;
            }
        }
    }
}

impl Preemption {
    /// Never returns for a game that is no challenge.
    pub async fn requested(&self) {
        match &self.0 {
            Some(challenge) => challenge.must_end.cancelled().await,
            None => std::future::pending().await,
        }
    }
}

impl Drop for Preemption {
    fn drop(&mut self) {
        if let Some(challenge) = &self.0 {
            challenge.has_ended.cancel();
        }
    }
}

impl Drop for SeatPermit<'_> {
    fn drop(&mut self) {
        self.queue.change(|state| state.give_back(self.pool, self.side, self.challenge.as_deref()));
    }
}

impl Drop for QueuedGame<'_> {
    fn drop(&mut self) {
        let Some(waiter) = self.waiter.take() else { return };
        let mut has_left = false;
        self.queue.change(|state| {
            has_left = waiter.need().is_some_and(|need| state.waiting.leave(need, self.position).is_some());
        });
        if !has_left {
            drop(self.queue.hold(waiter));
        }
    }
}
