//! One program, as its driver, its game and the warden all see it.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::Pid;
use tokio_util::sync::CancellationToken;

use super::caps::Caps;
use super::census::{Census, Root, Survey};
use super::meter::{FEW_TASKS, Meter};
use super::turns::Turns;
use crate::bots::program::process::Family;
use crate::game::{Activity, Failure, Gauge, Usage};

pub struct Ward {
    pub(super) family: Arc<Family>,
    /// The sandbox's first process, if it has one.
    pub(super) init: Option<Pid>,
    pub(super) caps: Caps,
    pub(super) turns: Mutex<Turns>,
    /// Where a census starts. Outside a sandbox, a process must be remembered in case its parent ends.
    pub(super) roots: Mutex<Arc<[Root]>>,
    /// In `/proc`, which only Linux has.
    is_visible: bool,
    meter: Mutex<Meter>,
    cpu_in_earlier_games: Mutex<Duration>,
    breach: OnceLock<Failure>,
    breached: CancellationToken,
}

/// Where a program's processes descend from.
#[derive(Clone, Copy)]
pub enum Origin {
    Program(Pid),
    Sandbox { init: Pid },
}

impl Ward {
    pub(super) fn new(family: Arc<Family>, origin: Origin, caps: Caps) -> Self {
        let (first, init) = match origin {
            Origin::Program(id) => (id, None),
            Origin::Sandbox { init } => (init, Some(init)),
        };
        let root = Root::of(first);
        Self {
            family,
            init,
            caps,
            turns: Mutex::default(),
            roots: Mutex::new(root.into_iter().collect()),
            is_visible: root.is_some(),
            meter: Mutex::default(),
            cpu_in_earlier_games: Mutex::default(),
            breach: OnceLock::new(),
            breached: CancellationToken::new(),
        }
    }

    /// For an engine that is reused.
    pub fn begin_game(&self) {
        *self.turns.lock() = Turns::default();
        let cpu = self.meter.lock().cpu;
        *self.cpu_in_earlier_games.lock() = cpu;
    }

    pub fn begin_turn(&self, limit: Option<Duration>) {
        self.turns.lock().begin(Instant::now(), limit);
    }

    pub fn end_turn(&self) {
        self.turns.lock().end();
    }

    /// Is ready once it has passed a limit, and before it is killed for that.
    pub async fn breach(self: Arc<Self>) -> Failure {
        self.breached.cancelled().await;
        match self.breach.get() {
            Some(failure) => failure.clone(),
            None => std::future::pending().await,
        }
    }

    pub(super) fn condemn(&self, failure: Failure) {
        self.breach.get_or_init(|| failure);
        self.breached.cancel();
        self.family.kill();
    }

    pub(super) fn peak_memory_bytes(&self) -> u64 {
        self.meter.lock().peak_memory_bytes
    }

    /// Returns its CPU time so far.
    pub(super) fn record(&self, census: &Census) -> Duration {
        let mut meter = self.meter.lock();
        meter.record(census);
        meter.cpu
    }

    /// Of what its processes have resident between them.
    pub(super) fn record_memory(&self, bytes: u64) {
        let mut meter = self.meter.lock();
        meter.peak_memory_bytes = meter.peak_memory_bytes.max(bytes);
    }
}

impl Gauge for Ward {
    fn usage(&self) -> Option<Usage> {
        if !self.is_visible {
            return None;
        }
        if self.meter.lock().wants_census() {
            let roots = self.roots.lock().clone();
            self.record(
                &Survey { roots: &roots, init: self.init, most_tasks: FEW_TASKS, times_waits: false }.take(|_, _| {}),
            );
        }
        let (core_wait, meter) = (self.turns.lock().core_wait(), self.meter.lock());
        Some(Usage {
            cpu_time: meter.cpu.saturating_sub(*self.cpu_in_earlier_games.lock()),
            peak_memory_bytes: meter.peak_memory_bytes,
            core_wait,
            timed_out_while: None,
        })
    }

    fn activity(&self) -> Option<Activity> {
        self.turns.lock().activity()
    }
}

impl fmt::Debug for Ward {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ward").finish_non_exhaustive()
    }
}
