//! Makes calls to a rules program, and starts it again after it has failed.

use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::description::DeclaredTerms;
use super::process::{RulesCommand, RulesProcess};
use crate::rules::script::budget::add_time_in_program;
use crate::rules::script::error::ScriptError;
use crate::text::{self, quoted};

/// For the first reply, which may have to wait for large imports.
const START_TIMEOUT: Duration = Duration::from_secs(60);

const DEFAULT_TIMEOUT_SECONDS: u64 = 10;
const MAX_TIMEOUT_SECONDS: u64 = 600;

pub struct RulesChannel {
    pub command: RulesCommand,
    /// What errors call the program.
    pub label: String,
    shows_stderr: bool,
    process: Option<RulesProcess>,
    /// Those of its first process.
    terms: Option<DeclaredTerms>,
    calls: u64,
    /// For each call but the first.
    timeout: Duration,
}

impl RulesChannel {
    /// Does not start the program.
    pub fn new(command: RulesCommand, label: String, shows_stderr: bool) -> Self {
        Self { command, label, shows_stderr, process: None, terms: None, calls: 0, timeout: Duration::ZERO }
    }

    /// False if the program has to be [started](Self::start), and so has none of its games.
    pub fn is_ready(&mut self) -> bool {
        if self.process.as_mut().is_some_and(|process| !process.is_idle()) {
            tracing::warn!("{}", self.error("it ended or wrote a line between two calls, so it is started again"));
            self.process = None;
        }
        self.process.is_some()
    }

    /// Returns the program's description of its game.
    pub fn start(&mut self) -> Result<Json, ScriptError> {
        self.process = None;
        let process = RulesProcess::spawn(&self.command, self.shows_stderr);
        self.process = Some(process.map_err(|problem| self.error(&problem))?);
        let description = self.exchange(json!({ "call": "describe" }), START_TIMEOUT);
        let description = description.and_then(|description| self.accept(&description).map(|()| description));
        description.inspect_err(|_| self.process = None)
    }

    fn accept(&mut self, description: &Json) -> Result<(), ScriptError> {
        let terms = DeclaredTerms::of(description);
        if *self.terms.get_or_insert_with(|| terms.clone()) != terms {
            return Err(self.error("it was started again, and now describes another game; reload the server"));
        }
        let given = &description["timeout_seconds"];
        let seconds = if given.is_null() { Some(DEFAULT_TIMEOUT_SECONDS) } else { given.as_u64() };
        let Some(seconds @ 1..=MAX_TIMEOUT_SECONDS) = seconds else {
            return Err(
                self.error(&format!("`timeout_seconds` must be a whole number from 1 to {MAX_TIMEOUT_SECONDS}"))
            );
        };
        self.timeout = Duration::from_secs(seconds);
        Ok(())
    }

    /// `request` is an object. So is the reply.
    pub fn call(&mut self, request: Json) -> Result<Json, ScriptError> {
        let began = Instant::now();
        let reply = self.exchange(request, self.timeout);
        add_time_in_program(began.elapsed());
        reply
    }

    /// Includes what the program wrote to stderr during its latest call.
    pub fn error(&self, problem: &str) -> ScriptError {
        let stderr = self.process.as_ref().map_or(&[][..], RulesProcess::stderr_tail);
        ScriptError::new(&self.label, None, problem).with_stderr(stderr)
    }

    fn exchange(&mut self, mut request: Json, timeout: Duration) -> Result<Json, ScriptError> {
        let Some(process) = &mut self.process else { return Err(self.error("it is not running")) };
        self.calls += 1;
        request["id"] = self.calls.into();
        let line = request.to_string() + "\n";
        match process.exchange(line.as_bytes(), timeout).and_then(|reply| parse_reply(&reply, self.calls)) {
            Ok(reply) => match &reply["error"] {
                Json::Null => Ok(reply),
                Json::String(problem) => Err(self.error(problem)),
                other => Err(self.error(&other.to_string())),
            },
            Err(problem) => {
                let error = self.error(&problem);
                self.process = None;
                Err(error)
            }
        }
    }
}

/// The id keeps a stray line from shifting every later reply to the wrong game.
fn parse_reply(line: &[u8], id: u64) -> Result<Json, String> {
    let shown = || quoted(text::from_bytes(line).trim());
    let Ok(Json::Object(mut reply)) = serde_json::from_slice(line) else {
        return Err(format!("it wrote {}, which is not one JSON object on one line", shown()));
    };
    if reply.remove("id").is_none_or(|echoed| echoed.as_f64() != Some(id as f64)) {
        return Err(format!("its reply {} lacks the call's `id`, which is {id}", shown()));
    }
    Ok(reply.into())
}
