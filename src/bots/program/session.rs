//! Talks to a program's process in its protocol, for one game.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::hints::{FailureEvidence, FailureHint, FailureKind, ProgramFacts};
use super::monitor::{MonitoredProcess, ProgramState};
use super::process::{Process, ReadLineError, SkippedLines, StopUrgency};
use crate::bots::protocol::{Awaited, CurrentTurn, Dialogue, NonMoveLine, ParsedLine};
use crate::game::{Advice, Evaluation, Notes, PlayerFailure};
use crate::rules::{MoveError, Transcript};
use crate::text::{self, quoted};

/// How often to check whether a new process has read its input. No event announces that.
const INPUT_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// How long an engine that has refused its handshake has to say `OK` after all, in addition to its `startup`.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(2);

const USE_STDERR: &str = "stdout is for moves, so write anything else to stderr";
const END_THE_LINE: &str = "it wrote part of a line, but an answer must end with a newline";

/// A running program and the state of the protocol with it.
pub struct ProgramSession {
    pub process: Process,
    pub monitored: Arc<MonitoredProcess>,
    pauses: bool,
    dialogue: Box<dyn Dialogue>,
    /// Used to explain a failure before the first move. `None` once the process has made a move.
    facts: Option<ProgramFacts>,
}

pub enum ProgramAnswer {
    Move(String, Evaluation),
    BadMove(String, MoveError),
    Resignation,
    Failure(PlayerFailure),
    /// [`ProgramSession::diagnose`] says why.
    NoLine(ReadLineError),
}

/// Likely reasons why a program has not answered. Each field is a list, joined by semicolons.
struct JoinedHints {
    /// What the program wrote in place of an answer, and the mistakes that could explain that.
    general: Option<String>,
    /// The mistakes that would leave the program asleep.
    if_idle: Option<String>,
}

impl ProgramSession {
    pub fn new(
        mut process: Process,
        monitored: Arc<MonitoredProcess>,
        dialogue: Box<dyn Dialogue>,
        facts: ProgramFacts,
        pauses: bool,
    ) -> Self {
        process.quirks = dialogue.quirks();
        Self { process, monitored, pauses, dialogue, facts: Some(facts) }
    }

    /// Prepares for another game with the same process.
    pub fn reuse_for(&mut self, dialogue: Box<dyn Dialogue>, notes: &Notes) {
        self.dialogue = dialogue;
        self.monitored.begin_game();
        notes.set_usage_source(self.monitored.clone());
    }

    /// Call this whenever the program has nothing to answer. Before its first move it may still be starting up, so it
    /// is left to run.
    pub fn pause_if_has_moved(&self, urgency: StopUrgency) {
        if self.has_moved() {
            self.pause(urgency);
        }
    }

    /// Ends the turn and, if the program is to be paused, begins a pause that lasts until it is next asked. Before the
    /// first move, the caller must make up for a stop with [`Self::finish_starting`].
    pub fn pause(&self, urgency: StopUrgency) {
        self.monitored.end_turn();
        if self.pauses {
            self.process.groups().pause(urgency);
        }
    }

    fn resume_and_send(&mut self, lines: &str) {
        // Resume first, so that the program's work on the answer is never taken for work in the pause.
        self.process.groups().resume();
        self.process.send(lines);
    }

    /// Lets a program that was stopped while it started up run on, until it waits for input. Waits without a limit.
    pub async fn finish_starting(&mut self) {
        self.process.groups().resume();
        loop {
            self.process.drain_while(self.monitored.wait_until(|state| state == ProgramState::WaitingForInput)).await;
            if !self.process.has_unread_input() {
                return;
            }
            self.process.drain_while(sleep(INPUT_POLL_INTERVAL)).await;
        }
    }

    /// Waits for the program to say that it is ready, if its protocol has a handshake. There is no timeout unless the
    /// program refuses.
    pub async fn handshake(&mut self, startup: Duration) -> Result<(), PlayerFailure> {
        let Some(greeting) = self.dialogue.handshake() else { return Ok(()) };
        self.resume_and_send(&greeting);

        let time_limit = REFUSAL_TIMEOUT.saturating_add(startup);
        let mut deadline = None;
        loop {
            let read = match deadline {
                None => Ok(self.process.read_line().await),
                Some(deadline) => timeout_at(deadline, self.process.read_line()).await,
            };
            let line = match read {
                Ok(Ok(line)) => line,
                Ok(Err(error)) => return Err(self.diagnose(error).await),
                Err(_) => return Err(self.handshake_timeout(time_limit, FailureKind::Failed)),
            };
            match self.dialogue.interpret(line.clone()) {
                ParsedLine::Ready => break,
                ParsedLine::Reply(text) => self.process.send(&text),
                ParsedLine::Noted => {}
                ParsedLine::Failure(failure) => return Err(failure),
                ParsedLine::Refusal => {
                    deadline = deadline.or(Instant::now().checked_add(time_limit));
                    self.process.skip(line, NonMoveLine::Error);
                }
                _ => self.process.skip(line, NonMoveLine::Stray),
            }
        }
        self.process.skipped_lines = SkippedLines::default();
        self.process.is_in_play = true;
        Ok(())
    }

    pub fn handshake_timeout(&mut self, time_limit: Duration, kind: FailureKind) -> PlayerFailure {
        let time_limit = text::duration(time_limit);
        let why = match self.dialogue.awaited() {
            Some(Awaited { request, answer }) => format!("did not answer {request} with {answer} within {time_limit}"),
            None => format!("was not ready within {time_limit}"),
        };
        self.explain(PlayerFailure::new("start_timeout", why), kind)
    }

    /// Returns whether a program that has played a game is ready for another. Waits without a limit.
    pub async fn restart(&mut self) -> bool {
        let Some(request) = self.dialogue.restart() else { return !self.process.has_closed_output() };
        self.process.is_in_play = false;
        self.resume_and_send(&request);
        while let Ok(line) = self.process.read_line().await {
            match self.dialogue.interpret(line) {
                ParsedLine::Ready => {
                    // Whatever came before the answer is left over from the last game.
                    self.process.collect_stderr();
                    self.process.skipped_lines = SkippedLines::default();
                    self.process.is_in_play = true;
                    return true;
                }
                ParsedLine::Reply(text) => self.process.send(&text),
                ParsedLine::Refusal | ParsedLine::Failure(_) => break,
                _ => {}
            }
        }
        false
    }

    pub fn has_moved(&self) -> bool {
        self.facts.is_none()
    }

    pub fn begin(&mut self) {
        self.process.send(&self.dialogue.begin());
    }

    pub fn prompt(&mut self, turn: &dyn CurrentTurn, ply: u32) {
        // What the program wrote after its last move explains nothing about this move.
        if self.has_moved() {
            self.process.skipped_lines = SkippedLines::default();
        }
        self.process.begin_turn();
        self.process.notes().begin_turn(ply);
        let prompt = self.dialogue.prompt(turn);
        self.resume_and_send(&prompt);
    }

    /// Returns as soon as the answer has been read. Cancel-safe.
    pub async fn answer(&mut self) -> ProgramAnswer {
        let answer = loop {
            match self.next_line().await.map(|line| self.dialogue.interpret(line)) {
                Ok(ParsedLine::Move(text)) => break ProgramAnswer::Move(text, self.process.skipped_lines.evaluation()),
                Ok(ParsedLine::BadMove(text, error)) => break ProgramAnswer::BadMove(text, error),
                Ok(ParsedLine::Resignation) => break ProgramAnswer::Resignation,
                Ok(ParsedLine::Failure(failure)) => break ProgramAnswer::Failure(failure),
                Ok(ParsedLine::Reply(text)) => self.process.send(&text),
                Ok(ParsedLine::Ready | ParsedLine::Noted | ParsedLine::Refusal | ParsedLine::Nothing) => {}
                Err(error) => return ProgramAnswer::NoLine(error),
            }
        };

        let on_malformed = match (&answer, self.facts.take()) {
            // Such a protocol cannot take other output for a move.
            _ if self.process.quirks.classify_non_move.is_some() => None,
            (ProgramAnswer::Move(text, _), Some(facts)) => Some(advice_on_first_move(&facts, text)),
            _ => Some(Cow::Borrowed(USE_STDERR)),
        };
        self.process.skipped_lines = SkippedLines::default();
        self.process.notes().set_advice(Advice { on_malformed, ..Advice::default() });
        answer
    }

    /// The game may end on time at any moment, so its notes are kept up to date while this waits.
    async fn next_line(&mut self) -> Result<String, ReadLineError> {
        loop {
            if let Some(line) = self.process.buffered_line() {
                return line;
            }

            let is_starting = !self.has_moved() && !self.process.has_read_input();
            let hints = self.hints(FailureKind::OutOfTime);
            self.process.notes().set_advice(Advice {
                on_timeout: hints.general.map(Cow::Owned),
                on_idle_timeout: hints.if_idle.map(Cow::Owned),
                reported_error: self.process.skipped_lines.complaint(),
                on_malformed: None,
            });

            if is_starting {
                let _ = timeout(INPUT_POLL_INTERVAL, self.process.read_more()).await;
            } else {
                self.process.read_more().await;
            }
        }
    }

    /// Finds out why no line came.
    pub async fn diagnose(&mut self, error: ReadLineError) -> PlayerFailure {
        let failure = self.process.diagnose(error).await;
        if error == ReadLineError::Ended { self.explain(failure, FailureKind::Failed) } else { failure }
    }

    /// Adds the hints, and any complaint that the program made, to the failure's message.
    fn explain(&mut self, failure: PlayerFailure, kind: FailureKind) -> PlayerFailure {
        let hints = self.hints(kind);
        let mut why = failure.why;
        for text in [hints.general, hints.if_idle].into_iter().flatten() {
            why += &format!("; {text}");
        }
        match self.process.skipped_lines.complaint() {
            Some(complaint) => PlayerFailure::new(complaint.detail, format!("{}, and then {why}", complaint.why)),
            None => PlayerFailure::new(failure.detail, why),
        }
    }

    fn hints(&mut self, kind: FailureKind) -> JoinedHints {
        let has_read_input = !self.has_moved() && self.process.has_read_input();
        let process = &self.process;
        let line = process.skipped_lines.stray();
        let is_in_play = process.is_in_play;

        let hints = if kind == FailureKind::OutOfTime && process.has_partial_answer() {
            // The part of a line may be the prompt of a program that is not in its mode for engines.
            let handshake_hint = self.facts.as_ref().and_then(|facts| facts.handshake_hint(is_in_play));
            [END_THE_LINE].into_iter().chain(handshake_hint).map(FailureHint::general).collect()
        } else if let Some(facts) = &self.facts {
            let has_written = process.has_written();
            let complains_of_json = kind == FailureKind::Failed && mentions_json(&process.notes().stderr_tail());
            facts.hints(&FailureEvidence { kind, line, has_read_input, has_written, is_in_play, complains_of_json })
        } else {
            Vec::new()
        };

        let wanted = self.dialogue.awaited().map_or("a move", |awaited| awaited.answer);
        let last_line = line.map(|line| format!("its last line was {}, which is not {wanted}", quoted(line)));
        let mut general = Vec::new();
        let mut if_idle = Vec::new();
        if let Some(last_line) = &last_line {
            general.push(last_line.as_str());
        }
        for hint in hints {
            if hint.is_only_if_idle {
                if_idle.push(hint.text);
            } else {
                general.push(hint.text);
            }
        }
        JoinedHints { general: join_hints(&general), if_idle: join_hints(&if_idle) }
    }

    /// Returns once the program, and all that it started, is gone.
    pub async fn end(mut self, moves: &(impl Transcript + Sync)) {
        let last_message = self.dialogue.end(moves);
        self.resume_and_send(&last_message);
        if !self.process.close_and_wait().await {
            self.monitored.discover_groups().await;
            self.process.terminate().await;
        }
        self.monitored.kill_leftovers().await;
        self.process.kill().await;
    }
}

/// What to tell the program's author if `text`, its first answer, turns out to be malformed.
fn advice_on_first_move(facts: &ProgramFacts, text: &str) -> Cow<'static, str> {
    if let Some(hint) = facts.wrong_protocol(Some(text)) {
        return Cow::Borrowed(hint);
    }
    match &facts.mistake {
        Some(mistake) => Cow::Owned(format!("{USE_STDERR}; also, {mistake}")),
        None => Cow::Borrowed(USE_STDERR),
    }
}

/// The name of a file such as `weights.json` is no mention.
fn mentions_json(stderr: &str) -> bool {
    stderr.to_ascii_lowercase().replace(".json", "").contains("json")
}

fn join_hints(hints: &[&str]) -> Option<String> {
    if hints.is_empty() { None } else { Some(hints.join("; ")) }
}
