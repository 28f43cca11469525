//! Bots that are local programs.

mod cores;
mod departures;
mod driver;
mod folder;
mod idle;
pub mod inventory;
mod kernel;
mod lateness;
mod launch;
mod process;
pub mod relay;
mod sandbox;
mod session;
mod slips;
mod spec;
mod warden;

pub use cores::divide_cores;
pub use launch::variables;
pub use process::{CommandLine, Direction, Party, Tracer, raise_limits};
pub use sandbox::{Bubblewrap, SandboxSettings};
pub use spec::{Program, Submission};
pub use warden::Caps;
