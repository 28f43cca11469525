//! What a program has used, from one census after another.

use std::collections::HashMap;
use std::time::Duration;

use rustix::process::Pid;

use super::census::Census;
use crate::bots::program::kernel;

/// A program with fewer is read once more as its game ends, on the clock's thread.
pub const FEW_TASKS: usize = 32;

/// In less, a program cannot have touched much more memory. Its clocks are then all that is read.
const LITTLE_CPU: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct Meter {
    pub cpu: Duration,
    pub peak_memory_bytes: u64,
    tasks: usize,
    /// What each process of the latest census had used by then. A sandbox's first is left out.
    clocks: HashMap<Pid, Duration>,
    /// What `cpu` was then.
    cpu_at_census: Duration,
    /// When the newest process that has been seen was started.
    newest: u64,
}

impl Meter {
    pub fn record(&mut self, census: &Census) {
        // A child that nobody waits for takes its time with it, so what each was seen to gain is added up too.
        let mut gained = Duration::ZERO;
        for member in census.own() {
            let if_unknown = if member.stat.started >= self.newest { Duration::ZERO } else { member.cpu };
            gained += member.cpu.saturating_sub(self.clocks.get(&member.id).copied().unwrap_or(if_unknown));
        }
        let latest = |id, cpu: Duration| cpu.max(self.clocks.get(&id).copied().unwrap_or_default());
        self.clocks = census.own().map(|member| (member.id, latest(member.id, member.cpu))).collect();
        self.newest = census.own().map(|member| member.stat.started).fold(self.newest, u64::max);
        self.cpu_at_census = census.cpu().max(self.cpu_at_census + gained);
        self.cpu = self.cpu.max(self.cpu_at_census);
        self.tasks = census.tasks();
        self.peak_memory_bytes = census.footprints().map(|(_, it)| it.peak).fold(self.peak_memory_bytes, u64::max);
    }

    /// Whether a quick one is worth taking. If little can have changed, this brings the CPU time up to date itself.
    pub fn wants_census(&mut self) -> bool {
        if self.tasks >= FEW_TASKS || self.clocks.is_empty() {
            return self.tasks < FEW_TASKS;
        }
        let since = |(&id, &then): (&Pid, &Duration)| kernel::cpu_time(id).ok()?.checked_sub(then);
        let more = self.clocks.iter().map(since).sum::<Option<Duration>>().filter(|&more| more < LITTLE_CPU);
        self.cpu = self.cpu.max(self.cpu_at_census + more.unwrap_or_default());
        more.is_none()
    }
}
