//! Tests through the real binary: real servers on port 0, and real bot processes.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod any_game;
mod cli;
#[cfg(feature = "cluster-tests")]
mod cluster;
mod contest;
mod course;
mod engines;
mod layout;
#[cfg(target_os = "linux")]
mod machine;
mod network;
mod processes;
mod recovery;
mod sandbox;
mod scripts;
mod service;
mod store;
mod support;
mod tournaments;
