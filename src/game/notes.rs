//! What a bot's driver knows that helps to explain a loss.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Failure;
use crate::text;

const STDERR_TAIL_BYTES: usize = 4096;

/// Shared between the driver and the game, which may end without the driver's help.
#[derive(Clone, Debug, Default)]
pub struct Notes(Arc<Mutex<Pad>>);

#[derive(Debug, Default)]
struct Pad {
    stderr: VecDeque<u8>,
    advice: Advice,
}

#[derive(Clone, Debug, Default)]
pub struct Advice {
    /// Added to the message of a loss on time.
    pub on_timeout: Option<Cow<'static, str>>,
    /// Added to the message that rejects text which is no move.
    pub on_malformed: Option<Cow<'static, str>>,
    /// What the bot has said is wrong. If its time runs out, it loses for this.
    pub complaint: Option<Failure>,
}

impl Advice {
    pub const fn on_timeout(text: &'static str) -> Self {
        Self { on_timeout: Some(Cow::Borrowed(text)), on_malformed: None, complaint: None }
    }
}

impl Notes {
    pub fn append_stderr(&self, bytes: &[u8]) {
        let stderr = &mut self.0.lock().stderr;
        let kept = &bytes[bytes.len().saturating_sub(STDERR_TAIL_BYTES)..];
        stderr.drain(..(stderr.len() + kept.len()).saturating_sub(STDERR_TAIL_BYTES));
        stderr.extend(kept);
    }

    pub fn stderr_tail(&self) -> String {
        let mut pad = self.0.lock();
        let tail = text::from_bytes(pad.stderr.make_contiguous());
        // Escapes are longer than the bytes that they stand for.
        tail[tail.ceil_char_boundary(tail.len().saturating_sub(STDERR_TAIL_BYTES))..].to_owned()
    }

    pub fn advise(&self, advice: Advice) {
        self.0.lock().advice = advice;
    }

    pub(super) fn advice(&self) -> Advice {
        self.0.lock().advice.clone()
    }
}
