//! Why a game ended, or a side forfeited.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndReason {
    Rules,
    Timeout,
    IllegalMove,
    PlayerFailed,
    NoShow,
    Resigned,
    Aborted,
}

/// Why a bot cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlayerFailure {
    pub detail: &'static str,
    /// Continues the sentence "alice (X) ...".
    pub why: String,
}

impl PlayerFailure {
    pub fn new(detail: &'static str, why: impl Into<String>) -> Self {
        Self { detail, why: why.into() }
    }
}
