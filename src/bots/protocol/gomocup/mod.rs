//! The Gomocup (pbrain) protocol of gomoku engines.

mod engine;
mod manager;
mod syntax;

pub use engine::play_as_engine;
pub(super) use manager::SPEC;
pub use syntax::{is_engine_output, to_point};
