//! One program, as its driver, its game and the warden all see it.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::Pid;
use tokio_util::sync::CancellationToken;

use super::caps::Caps;
use super::census::{Census, Root, Survey};
use super::turns::Turns;
use crate::bots::program::kernel;
use crate::bots::program::process::Family;
use crate::game::{Activity, Failure, Gauge, Usage};

/// A program with fewer is read once more as its game ends, on the clock's thread.
const FEW_TASKS: usize = 32;

/// In less, a program cannot have touched much more memory. Its clocks are then all that is read.
const LITTLE_CPU: Duration = Duration::from_millis(5);

pub struct Ward {
    pub(super) family: Arc<Family>,
    /// The sandbox's first process, if it has one.
    pub(super) init: Option<Pid>,
    pub(super) caps: Caps,
    pub(super) turns: Mutex<Turns>,
    meter: Mutex<Meter>,
    breach: OnceLock<Failure>,
    breached: CancellationToken,
}

#[derive(Default)]
struct Meter {
    /// Where a census starts. Outside a sandbox, a process must be remembered in case its parent ends.
    roots: Arc<[Root]>,
    tasks: usize,
    /// Of the latest census, if it had few: each process with its CPU time, and the CPU time of them all.
    clocks: Option<(Vec<(Pid, Duration)>, Duration)>,
    /// `None` without `/proc`.
    cpu: Option<Duration>,
    cpu_in_earlier_games: Duration,
    peak_memory_bytes: u64,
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
            meter: Mutex::new(Meter {
                roots: root.into_iter().collect(),
                cpu: root.map(|_| Duration::ZERO),
                ..Meter::default()
            }),
            breach: OnceLock::new(),
            breached: CancellationToken::new(),
        }
    }

    /// For an engine that is reused.
    pub fn begin_game(&self) {
        *self.turns.lock() = Turns::default();
        let mut meter = self.meter.lock();
        meter.cpu_in_earlier_games = meter.cpu.unwrap_or_default();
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

    pub(super) fn roots(&self) -> Arc<[Root]> {
        self.meter.lock().roots.clone()
    }

    pub(super) fn set_roots(&self, roots: Arc<[Root]>) {
        self.meter.lock().roots = roots;
    }

    pub(super) fn peak_memory_bytes(&self) -> u64 {
        self.meter.lock().peak_memory_bytes
    }

    /// `together` is what its processes have resident between them, if that was measured.
    pub(super) fn record(&self, census: &Census, together: Option<u64>) {
        let (cpu, tasks) = (census.cpu(), census.tasks());
        let peak = census.footprints().map(|(_, footprint)| footprint.peak).chain(together).max();
        let mut meter = self.meter.lock();
        meter.tasks = tasks;
        let clocks = census.members.iter().map(|member| (member.id, member.cpu));
        meter.clocks = (tasks < FEW_TASKS).then(|| (clocks.collect(), cpu));
        meter.cpu = meter.cpu.map(|earlier| earlier.max(cpu));
        meter.peak_memory_bytes = meter.peak_memory_bytes.max(peak.unwrap_or_default());
    }
}

impl Meter {
    /// Brings the CPU time up to date, if little else can have changed.
    fn needs_census(&mut self) -> bool {
        let Some((clocks, cpu)) = &self.clocks else { return self.tasks < FEW_TASKS };
        let since = |&(id, then): &(Pid, Duration)| kernel::cpu_time(id).ok()?.checked_sub(then);
        let Some(more) = clocks.iter().map(since).sum::<Option<Duration>>().filter(|&more| more < LITTLE_CPU) else {
            return true;
        };
        self.cpu = self.cpu.map(|known| known.max(*cpu + more));
        false
    }
}

impl Gauge for Ward {
    fn usage(&self) -> Option<Usage> {
        if self.meter.lock().needs_census() {
            let survey = Survey { roots: &self.roots(), init: self.init, most_tasks: FEW_TASKS, times_waits: false };
            self.record(&survey.take(|_, _| {}), None);
        }
        let (core_wait, meter) = (self.turns.lock().core_wait(), self.meter.lock());
        Some(Usage {
            cpu_time: meter.cpu?.saturating_sub(meter.cpu_in_earlier_games),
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
