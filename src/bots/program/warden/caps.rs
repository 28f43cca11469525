//! Limits on all of a program's processes together.

use super::census::Census;
use crate::game::Failure;
use crate::text;

/// No more are looked at, unless `processes` allows more. So a sandbox with more could not be kept paused.
const MOST_TASKS: usize = 4096;

#[derive(Clone, Copy, Debug, Default)]
pub struct Caps {
    pub total_memory_bytes: Option<u64>,
    /// Threads count too.
    pub processes: Option<usize>,
}

impl Caps {
    /// With the limit that a sandbox needs if it is to be paused.
    pub fn for_pausing(self) -> Self {
        Self { processes: self.processes.or(Some(MOST_TASKS)), ..self }
    }

    /// Enough to see a breach.
    pub(super) fn tasks_to_count(&self) -> usize {
        self.processes.unwrap_or(MOST_TASKS) + 1
    }

    pub(super) fn breach(&self, census: &Census) -> Option<Failure> {
        if let Some(limit) = self.processes.filter(|&limit| census.tasks() > limit) {
            return Some(Failure::new(
                "too_many_processes",
                format!("ran more than the {limit} processes and threads allowed"),
            ));
        }
        let limit = self.total_memory_bytes.filter(|&limit| census.memory_at_most().kept > limit)?;
        // Twice, since a page is counted more than once if one of those who share it ends meanwhile.
        let measure = || Some(census.measure_memory().kept).filter(|&used| used > limit);
        let used = measure().and_then(|_| measure())?;
        let why = format!("used {} of memory, over the {} allowed", text::bytes(used), text::bytes(limit));
        Some(Failure::new("out_of_memory", why))
    }
}
