//! Reads configuration: the server's file, tournament files, opening files, and the same keys on a command line.

pub mod cores;
mod engine_options;
mod ladder;
pub mod local_agent;
pub mod openings;
mod program;
pub mod rules;
pub mod sandbox;
pub mod seating;
pub mod server;
pub mod set_flag;
pub mod submissions;
mod toml_file;
pub mod tournament;
pub mod values;
mod variables;

pub type Result<T = ()> = std::result::Result<T, Error>;

/// Everything that is wrong with a configuration, one problem on each line.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);
