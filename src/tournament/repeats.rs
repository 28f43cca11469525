//! Tells which games repeat an earlier one move for move.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// At most this many distinct games are remembered, which bounds the memory used.
const MAX_GAMES: usize = 1 << 18;

#[derive(Default)]
pub(super) struct SeenGames(HashSet<(u64, u64)>);

impl SeenGames {
    /// Returns whether these agents, on these sides, have played a game with this fingerprint before.
    pub fn add(&mut self, agents: &[usize], fingerprint: Option<u64>) -> bool {
        let Some(fingerprint) = fingerprint else { return false };
        let mut hasher = DefaultHasher::new();
        agents.hash(&mut hasher);
        let game = (hasher.finish(), fingerprint);
        if self.is_full() { self.0.contains(&game) } else { !self.0.insert(game) }
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= MAX_GAMES
    }
}
