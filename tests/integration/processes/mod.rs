//! Spawned bots, well-behaved and otherwise.

mod cleanup;
mod diagnostics;
mod engines;
mod gomocup;
mod json;
mod misbehaviour;
mod on_a_server;
mod quirks;
#[cfg(target_os = "linux")]
mod resources;
mod reuse;
mod stderr_turns;
