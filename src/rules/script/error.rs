//! The error type for a script that fails.

use crate::rules::SpecError;
use crate::text::{self, printable};

const MAX_PROBLEM_BYTES: usize = 400;

/// Reads as `nim.luau:12: ...`, on one line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ScriptError {
    message: String,
    /// The script used up its steps or its time, so a retry would only do the same.
    pub(super) is_over_budget: bool,
    is_before_the_move: bool,
}

impl ScriptError {
    pub(super) fn new(file: &str, line: Option<usize>, problem: &str) -> Self {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        let message = format!("{}{line}: {}", printable(file), printable(text::cut(problem, MAX_PROBLEM_BYTES)));
        Self { message, is_over_budget: false, is_before_the_move: false }
    }

    /// Whether a program failed before it was given the move, as in starting again or in replaying the game.
    pub fn is_before_the_move(&self) -> bool {
        self.is_before_the_move
    }

    pub(super) fn before_the_move(self) -> Self {
        Self { is_before_the_move: true, ..self }
    }

    /// Adds the end of what a program wrote to its stderr, if it wrote anything.
    pub(super) fn with_stderr(mut self, stderr: &[u8]) -> Self {
        let stderr = text::from_bytes(stderr);
        let lines: Vec<_> = stderr.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        if !lines.is_empty() {
            self.message += &format!("; its stderr ends: {}", printable(&lines.join(" | ")));
        }
        self
    }

    pub(in crate::rules) fn missing(game: &str) -> Self {
        Self::new(game, None, "its script is not at hand")
    }
}

impl From<ScriptError> for SpecError {
    fn from(error: ScriptError) -> Self {
        Self::BadScript(error.message)
    }
}
