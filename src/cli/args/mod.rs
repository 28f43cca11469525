//! Flags that several commands share.

pub mod adjudication;
pub mod database;
pub mod filter;
pub mod game;
pub mod logging;
pub mod pause;
pub mod players;
pub mod remote;
pub mod sandbox;
pub mod storage;
pub mod visual;
