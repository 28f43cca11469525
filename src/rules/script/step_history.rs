//! How a rules program came to a position, so that it can be brought there again.

use std::fmt;
use std::sync::Arc;

use super::view::ReplyDigest;
use crate::rules::{Deal, Step};

/// A program keeps a game for as long as its position is held.
#[derive(Debug)]
pub struct ProgramPosition(pub Arc<StepHistory>);

/// A call that changed a game, in a chain that goes back to the game's start.
pub struct StepHistory {
    /// `None` at the start.
    pub before: Option<Arc<StepHistory>>,
    pub change: GameChange,
    /// Of the program's reply, which must be the same each time.
    pub digest: ReplyDigest,
}

pub enum GameChange {
    Start {
        params: serde_json::Value,
        side_count: usize,
        /// `None` in a game with no chance, so that rules which draw all the same fail at once.
        deal: Option<Deal>,
    },
    /// A search has copied the game, with draws of its own.
    Copy(Deal),
    Step(Step),
}

impl StepHistory {
    /// The whole chain, from the game's start.
    pub fn in_order(&self) -> Vec<&Self> {
        let mut chain: Vec<_> = std::iter::successors(Some(self), |link| link.before.as_deref()).collect();
        chain.reverse();
        chain
    }
}

impl Drop for StepHistory {
    /// Drops the chain in a loop, because recursion would overflow the stack.
    fn drop(&mut self) {
        let mut before = self.before.take();
        while let Some(mut link) = before.and_then(Arc::into_inner) {
            before = link.before.take();
        }
    }
}

impl PartialEq for ProgramPosition {
    fn eq(&self, other: &Self) -> bool {
        self.0.digest == other.0.digest
    }
}

impl fmt::Debug for StepHistory {
    /// Keeps hidden moves out of logs.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StepHistory")
    }
}
