//! The gRPC service.

mod builtins;
mod clocks;
mod creating;
mod discovery;
mod ending;
pub mod fixture;
mod joining;
mod limits;
mod moving;
mod refusals;
mod retries;
mod shutdown;
mod stalls;
mod tokens;
mod watching;
