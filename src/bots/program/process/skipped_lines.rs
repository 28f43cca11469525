//! Remembers what a program wrote before its answer: reports on its search, and lines that may explain a failure.

use crate::bots::protocol::NonMoveLine;
use crate::game::{Evaluation, PlayerFailure};
use crate::text::quoted;

#[derive(Default)]
pub struct SkippedLines {
    complaint: Option<String>,
    /// The last stray line, unless a complaint came after it.
    stray: Option<String>,
    /// The last report that had a score.
    scored: Option<Evaluation>,
    latest_depth: Option<u16>,
}

impl SkippedLines {
    pub fn record(&mut self, line: String, kind: NonMoveLine) {
        match kind {
            NonMoveLine::Log => {}
            NonMoveLine::Search(Evaluation { score, depth }) => {
                self.latest_depth = depth.or(self.latest_depth);
                if score.is_some() {
                    self.scored = Some(Evaluation { score, depth: self.latest_depth });
                }
            }
            NonMoveLine::Stray => self.stray = Some(line),
            NonMoveLine::Error => {
                self.complaint = Some(line);
                self.stray = None;
            }
        }
    }

    pub fn evaluation(&self) -> Evaluation {
        self.scored.unwrap_or(Evaluation { score: None, depth: self.latest_depth })
    }

    pub fn stray(&self) -> Option<&str> {
        self.stray.as_deref()
    }

    pub fn complaint(&self) -> Option<PlayerFailure> {
        self.complaint.as_ref().map(|line| PlayerFailure::new("engine_error", format!("answered {}", quoted(line))))
    }
}
