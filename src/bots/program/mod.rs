//! Bots that are local programs.

mod departures;
mod driver;
mod idle;
mod lateness;
mod process;
pub mod relay;
mod sandbox;
mod session;
mod slips;
mod spec;

pub use process::{CommandLine, Direction, Party, Tracer, raise_limits};
pub use sandbox::{Bubblewrap, SandboxSettings};
pub use spec::{Program, variables};
