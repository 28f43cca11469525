//! Spawned bots, well-behaved and otherwise.

mod cleanup;
mod gomocup;
mod habits;
mod misbehaviour;
#[cfg(target_os = "linux")]
mod resources;
mod reuse;
mod served;
