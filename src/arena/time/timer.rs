//! One task that keeps every game's deadline, and the clock's pulse.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::clock::{Clock, PULSE};
use crate::arena::Arena;
use crate::arena::table::Table;
use crate::game::{GameId, Tick};

/// A move crosses this many tasks at most between its socket and its stamp.
const READ_ROUNDS: usize = 3;

/// The rest wait for the next look, a millisecond later, so that a mass of deadlines is no stall.
const ALARMS_A_LOOK: usize = 64;

/// At most one alarm a game. An alarm may be earlier than its game's deadline, which saves moving
/// it on every turn.
#[derive(Default)]
pub(in crate::arena) struct Alarms {
    schedule: Mutex<Schedule>,
    brought_forward: Arc<Notify>,
}

#[derive(Default)]
struct Schedule {
    alarms: BTreeMap<(Tick, GameId), Arc<Table>>,
    next_look: Tick,
}

impl Alarms {
    pub fn replace(&self, clock: &Clock, table: &Arc<Table>, old: Option<Tick>, new: Option<Tick>) {
        let mut schedule = self.schedule.lock();
        if let Some(old) = old {
            schedule.alarms.remove(&(old, table.setup.id));
        }
        let Some(new) = new else { return };
        schedule.alarms.insert((new, table.setup.id), table.clone());
        if new < schedule.next_look {
            schedule.next_look = new;
            clock.set_next_look(new);
            self.brought_forward.notify_one();
        }
    }

    fn any_before(&self, tick: Tick) -> bool {
        self.schedule.lock().alarms.first_key_value().is_some_and(|(&(due, _), _)| due < tick)
    }

    fn pop_before(&self, tick: Tick) -> Option<Arc<Table>> {
        Some(self.schedule.lock().alarms.first_entry().filter(|first| first.key().0 < tick)?.remove())
    }

    fn plan_next_look(&self, clock: &Clock, earliest: Tick, latest: Tick) -> Tick {
        let mut schedule = self.schedule.lock();
        schedule.next_look =
            schedule.alarms.first_key_value().map_or(latest, |(&(due, _), _)| due.min(latest)).max(earliest);
        clock.set_next_look(schedule.next_look);
        schedule.next_look
    }
}

/// Runs until the arena is dropped.
pub async fn run(arena: Weak<Arena>) {
    let mut last_look = Instant::now();
    while let Some(arena) = arena.upgrade() {
        let elapsed = last_look.elapsed();
        last_look += elapsed;
        // This task waits in the same queue as the moves do.
        let lag = elapsed.saturating_sub(PULSE).max(arena.store_lag());
        arena.overload.lock().observe(elapsed, lag, arena.limits.max_lag);
        if let Some(stall) = arena.clock.pulse() {
            arena.metrics.stalls.observe(stall.as_secs_f64());
            tracing::debug!(?stall, "the referee stalled; no player is charged for it");
        }
        let woke = arena.clock.tick();
        let mut rung = 0;
        if arena.alarms.any_before(woke) {
            for _ in 0..READ_ROUNDS {
                tokio::task::yield_now().await;
            }
            let settled = arena.clock.settled_by(woke);
            for table in std::iter::from_fn(|| arena.alarms.pop_before(settled.tick)).take(ALARMS_A_LOOK) {
                arena.ring(&table, settled);
                rung += 1;
            }
        }
        arena.games.lock().drop_expired(woke, &arena.limits);

        // Alarms that were left on purpose do not make the timer overdue, which would backdate moves.
        let earliest = if rung == ALARMS_A_LOOK { arena.clock.tick() } else { Tick::default() };
        let next_look = arena.alarms.plan_next_look(&arena.clock, earliest, woke + PULSE);
        let pause = next_look.since(arena.clock.tick()) + Tick::STEP;
        let brought_forward = arena.alarms.brought_forward.clone();
        drop(arena);
        let _ = tokio::time::timeout(pause, brought_forward.notified()).await;
    }
}
