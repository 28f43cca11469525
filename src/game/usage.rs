//! What a bot's processes took of the machine.

use std::fmt::Debug;
use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub cpu_time: Duration,
    pub peak_memory_bytes: u64,
    /// On its turns, while it was being looked at.
    pub core_wait: Duration,
    /// Set if it lost on time, and was seen in that turn.
    pub timed_out_while: Option<Activity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Computing,
    WaitingForCore,
    Asleep,
}

/// Is read as a game ends, so it must be quick.
pub trait Gauge: Debug + Send + Sync {
    fn usage(&self) -> Option<Usage>;

    /// In its latest turn.
    fn activity(&self) -> Option<Activity>;
}

/// What a bot says of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claimed {
    pub usage: Usage,
    pub activity: Option<Activity>,
}

impl Gauge for Claimed {
    fn usage(&self) -> Option<Usage> {
        Some(self.usage)
    }

    fn activity(&self) -> Option<Activity> {
        self.activity
    }
}

impl Activity {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Computing => "it was computing",
            Self::WaitingForCore => "it was waiting for a core, on a machine that was too busy",
            Self::Asleep => "it was asleep",
        }
    }
}
