//! Spawned bots.
