//! Bots that are local programs.

pub mod build;
mod command_diagnosis;
mod core_guard;
mod cores;
mod cpu_behaviour;
mod directory;
mod driver;
mod exit_classifier;
pub mod file_hashes;
pub mod game_relay;
mod hints;
mod idle_engines;
mod kernel;
mod late_moves;
mod launch;
mod monitor;
mod option_check;
mod process;
mod sandbox;
mod session;
mod spec;

pub use cores::{divide_cores, equal_core_sets, pin_this_thread};
pub use idle_engines::IdleBudget;
pub use launch::variables;
pub use monitor::ResourceLimits;
pub use option_check::check_options;
pub use process::{CommandLine, LineDirection, TracedSeat, Tracer, raise_limits};
pub use sandbox::{Bubblewrap, SYSTEM_PATH, SandboxSettings};
pub use spec::{Program, Submission};
