//! Bots that are local programs.

mod driver;
mod idle;
mod process;
pub mod relay;
mod sandbox;
mod session;
mod spec;

pub use process::{CommandLine, Direction, Tracer, raise_limits};
pub use sandbox::{Bubblewrap, SandboxSettings};
pub use spec::{Program, variables};
