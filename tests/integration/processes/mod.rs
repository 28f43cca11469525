//! Spawned bots, well-behaved and otherwise.

mod cleanup;
mod engines;
mod gomocup;
mod habits;
mod misbehaviour;
#[cfg(target_os = "linux")]
mod resources;
mod reuse;
mod served;
mod slips;
