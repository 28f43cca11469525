//! What a program wrote in place of an answer.

use crate::bots::protocol::Aside;
use crate::game::Failure;
use crate::text::quoted;

#[derive(Default)]
pub struct Remarks {
    complaint: Option<String>,
    /// The last stray line, unless a complaint came after it.
    stray: Option<String>,
}

impl Remarks {
    pub fn note(&mut self, line: String, aside: Aside) {
        match aside {
            Aside::Chatter => {}
            Aside::Stray => self.stray = Some(line),
            Aside::Complaint => *self = Self { complaint: Some(line), stray: None },
        }
    }

    pub fn stray(&self) -> Option<&str> {
        self.stray.as_deref()
    }

    pub fn complaint(&self) -> Option<Failure> {
        self.complaint.as_ref().map(|line| Failure::new("engine_error", format!("answered {}", quoted(line))))
    }
}
