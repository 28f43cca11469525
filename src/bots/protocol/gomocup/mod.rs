//! The Gomocup (pbrain) protocol of gomoku engines.

mod engine;
mod manager;
mod words;

pub use engine::play_as_engine;
pub(super) use manager::Manager;
pub use words::{is_spoken_in, to_point};
