//! Limits the steps and the CPU time that a script may use for one move.

use std::cell::Cell;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

use crate::text;

/// A step is a call, a return or an iteration of a loop.
const MAX_STEPS: u32 = 5_000_000;

/// Stops a script whose steps are few but slow. CPU time is used because a busy machine would use up wall time.
const MAX_CPU_TIME: Duration = Duration::from_secs(1);

const STEPS_PER_CHECK: u32 = 16;

/// CPU time is not measured until a call has run this long, which saves a typical move a system call.
const MEASURE_CPU_AFTER: Duration = Duration::from_millis(5);

/// What a script has used of its limits since the last [`Self::reset`].
pub struct ScriptBudget {
    steps: Cell<u32>,
    began: Cell<Instant>,
    first_cpu_reading: Cell<Option<Duration>>,
}

impl ScriptBudget {
    pub fn new() -> Self {
        Self { steps: Cell::new(0), began: Cell::new(Instant::now()), first_cpu_reading: Cell::new(None) }
    }

    pub fn reset(&self) {
        self.steps.set(0);
        self.began.set(Instant::now());
        self.first_cpu_reading.set(None);
    }

    /// Counts one step, and returns whether it is time to call [`Self::check`].
    #[inline]
    pub fn count_step(&self) -> bool {
        self.steps.set(self.steps.get() + 1);
        self.steps.get().is_multiple_of(STEPS_PER_CHECK)
    }

    /// Fails if a limit has been exceeded, and says which.
    pub fn check(&self) -> Result<(), String> {
        if self.steps.get() >= MAX_STEPS {
            let millions = MAX_STEPS / 1_000_000;
            return Err(format!("it was still running after {millions} million steps, as an endless loop would be"));
        }

        // After the first reading, CPU time cannot be over the limit until wall time is. So a loop of cheap steps,
        // which the step limit soon ends, makes no more system calls.
        let elapsed = self.began.get().elapsed();
        if elapsed < MEASURE_CPU_AFTER || (elapsed < MAX_CPU_TIME && self.first_cpu_reading.get().is_some()) {
            return Ok(());
        }
        let now = cpu_time();
        let first = self.first_cpu_reading.get().unwrap_or(now);
        self.first_cpu_reading.set(Some(first));
        if now.saturating_sub(first) > MAX_CPU_TIME {
            return Err(format!("it was still running after {} of CPU time", text::duration(MAX_CPU_TIME)));
        }
        Ok(())
    }
}

thread_local! {
    static TIME_IN_PROGRAMS: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// This thread's CPU time, plus the time that rules programs have taken to answer it.
pub fn time_spent() -> Duration {
    cpu_time() + TIME_IN_PROGRAMS.get()
}

pub fn add_time_in_program(time: Duration) {
    TIME_IN_PROGRAMS.set(TIME_IN_PROGRAMS.get() + time);
}

/// The CPU time that this thread has used.
fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
