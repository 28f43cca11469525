//! What a bot's driver records to explain a loss: stderr, hints, usage and the bot's version.

use std::borrow::Cow;
use std::sync::Arc;

use parking_lot::Mutex;

use super::stderr::StderrBuffer;
use super::{Activity, Micros, PlayerFailure, StderrTail, Usage, UsageSource};

const UNFLUSHED_HINT: &str = ", as when it has not flushed its answer";

/// One seat's diagnostics. The driver and the game share them, since the game may end without the driver's help.
#[derive(Clone, Debug, Default)]
pub struct Notes(Arc<Mutex<NotesInner>>);

#[derive(Debug, Default)]
struct NotesInner {
    stderr: StderrBuffer,
    /// Whatever is appended next replaces `stderr`.
    is_stderr_provisional: bool,
    advice: Advice,
    usage_source: Option<Arc<dyn UsageSource>>,
    version: Option<Arc<str>>,
    timed_out_while: Option<Activity>,
}

/// Hints for the messages that a bot's author reads.
#[derive(Clone, Debug, Default)]
pub struct Advice {
    /// Added to the message of a loss on time.
    pub on_timeout: Option<Cow<'static, str>>,
    /// Added after `on_timeout`, unless the bot was seen computing or waiting for a core.
    pub on_idle_timeout: Option<Cow<'static, str>>,
    /// Added to the message that rejects a malformed move.
    pub on_malformed: Option<Cow<'static, str>>,
    /// An error that the bot has reported. If the bot then runs out of time, it loses for this error.
    pub reported_error: Option<PlayerFailure>,
}

impl Advice {
    pub const fn on_timeout(text: &'static str) -> Self {
        Self { on_timeout: Some(Cow::Borrowed(text)), on_idle_timeout: None, on_malformed: None, reported_error: None }
    }

    /// The clauses that explain a loss on time, each after a semicolon. A bot that has moved is known to flush.
    pub(super) fn explain_timeout(&self, activity: Option<Activity>, has_moved: bool) -> String {
        let is_busy = matches!(activity, Some(Activity::Computing | Activity::WaitingForCore));
        let idle_hint = if is_busy { &None } else { &self.on_idle_timeout };
        let hints: String =
            [&self.on_timeout, idle_hint].into_iter().flatten().map(|hint| format!("; {hint}")).collect();
        let Some(activity) = activity else { return hints };
        let guess = if !is_busy && !has_moved && hints.is_empty() { UNFLUSHED_HINT } else { "" };
        format!("; {}{guess}{hints}", activity.describe())
    }
}

impl NotesInner {
    fn stderr_to_append_to(&mut self) -> &mut StderrBuffer {
        if std::mem::take(&mut self.is_stderr_provisional) {
            self.stderr = StderrBuffer::default();
        }
        &mut self.stderr
    }
}

impl Notes {
    /// What is appended to stderr from now on belongs to the turn at `ply`.
    pub fn begin_turn(&self, ply: u32) {
        self.0.lock().stderr.current_ply = Some(ply);
    }

    pub fn append_stderr(&self, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.0.lock().stderr_to_append_to().append(bytes);
        }
    }

    pub fn append_stderr_tail(&self, tail: &StderrTail) {
        if !tail.text.is_empty() {
            self.0.lock().stderr_to_append_to().append_tail(tail);
        }
    }

    /// Replaces the stderr so far, until more is appended.
    pub fn set_provisional_stderr(&self, tail: &StderrTail) {
        let mut notes = self.0.lock();
        notes.stderr = StderrBuffer::default();
        notes.stderr.append_tail(tail);
        notes.is_stderr_provisional = true;
    }

    pub fn stderr(&self) -> StderrTail {
        self.0.lock().stderr.tail()
    }

    pub fn stderr_tail(&self) -> String {
        self.stderr().text
    }

    pub fn set_advice(&self, advice: Advice) {
        self.0.lock().advice = advice;
    }

    pub fn set_version(&self, version: Arc<str>) {
        self.0.lock().version = Some(version);
    }

    pub(super) fn version(&self) -> Option<Arc<str>> {
        self.0.lock().version.clone()
    }

    pub fn set_usage_source(&self, source: Arc<dyn UsageSource>) {
        self.0.lock().usage_source = Some(source);
    }

    /// Times are rounded down to whole microseconds, as they are stored.
    pub fn usage(&self) -> Option<Usage> {
        let usage = self.usage_source()?.usage()?;
        Some(Usage {
            cpu_time: Micros::from(usage.cpu_time).into(),
            core_wait: Micros::from(usage.core_wait).into(),
            timed_out_while: self.0.lock().timed_out_while.or(usage.timed_out_while),
            ..usage
        })
    }

    pub fn activity(&self) -> Option<Activity> {
        self.usage_source()?.activity()
    }

    /// Call it when the bot has run out of time. Returns what it was doing, and keeps that for its usage.
    pub(super) fn record_timeout(&self) -> Option<Activity> {
        let activity = self.activity();
        self.0.lock().timed_out_while = activity;
        activity
    }

    fn usage_source(&self) -> Option<Arc<dyn UsageSource>> {
        self.0.lock().usage_source.clone()
    }

    pub(super) fn advice(&self) -> Advice {
        self.0.lock().advice.clone()
    }
}
