//! Suggests the likely causes when a program fails before its first move.

use crate::bots::protocol::{Handshake, LineEnd, Protocol, gomocup};
use crate::rules::Point;

const SPEAKS_GOMOCUP: &str =
    "it seems to speak the gomocup protocol, so set its `protocol`, as with --protocol gomocup";
const SPEAKS_CS4341: &str = "it seems to speak the cs4341 protocol, so set its `protocol`, as with --protocol cs4341";
const PERHAPS_JSON: &str = "if it reads JSON, set its `protocol`, as with --protocol json";
const ANSWERS_IN_JSON: &str = "the answer is the move as plain text, and not JSON";
const WANTS_A_COLOUR: &str = "if it expects a colour first, set `protocol` to cs4341";
const SLOW_START: &str = "it had not yet read its input, so if it is slow to start, give it more `startup`";
const NOT_FLUSHED: &str = "it wrote nothing, so if it did print an answer, it must flush its output";
const STILL_LOADING: &str = "if it was still loading, give it more `startup`";
const CRLF: &str = "if it cannot read lines that end with CRLF, set `line_end` to lf";
const PERHAPS_GOMOCUP: &str = "if it is a Gomocup engine, set `protocol` to gomocup";

/// What is known of a program before it runs.
pub struct ProgramFacts {
    /// Describes any part of its command that was meant for a shell or for Windows.
    pub mistake: Option<String>,
    pub protocol: Protocol,
    pub line_end: LineEnd,
    /// A word of its command is named as Gomocup engines are.
    pub is_named_as_engine: bool,
    /// The Gomocup protocol could carry its game.
    pub could_be_engine: bool,
    pub could_be_cs4341: bool,
}

/// What was observed of the program when it failed.
pub struct FailureEvidence<'a> {
    pub kind: FailureKind,
    /// The line that it sent in place of an answer.
    pub line: Option<&'a str>,
    pub has_read_input: bool,
    pub has_written: bool,
    /// The program is past its handshake, if its protocol has one.
    pub is_in_play: bool,
    /// The program has failed, and its stderr mentions JSON.
    pub complains_of_json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FailureKind {
    OutOfTime,
    /// The program exited, or sent something that loses.
    Failed,
}

#[derive(Clone, Copy)]
pub struct FailureHint<'a> {
    pub text: &'a str,
    /// The mistake would leave the program asleep, so it cannot explain a program that was seen to compute.
    pub is_only_if_idle: bool,
}

impl<'a> FailureHint<'a> {
    pub fn general(text: &'a str) -> Self {
        Self { text, is_only_if_idle: false }
    }

    fn if_idle(text: &'a str) -> Self {
        Self { text, is_only_if_idle: true }
    }
}

impl ProgramFacts {
    /// A hint that the program speaks another protocol, if `line` or its name suggests so.
    pub fn wrong_protocol(&self, line: Option<&str>) -> Option<&'static str> {
        if self.protocol == Protocol::JSON {
            match line? {
                line if line.starts_with(['"', '{']) => Some(ANSWERS_IN_JSON),
                // An engine's answer to a command that it does not know.
                line if self.could_be_engine && line.starts_with("UNKNOWN") => Some(SPEAKS_GOMOCUP),
                _ => None,
            }
        } else if self.protocol == Protocol::CS4341 {
            let speaks = self.could_be_engine && line.is_some_and(gomocup::is_engine_output);
            (speaks || self.is_named_as_engine).then_some(SPEAKS_GOMOCUP)
        } else {
            let speaks = self.could_be_cs4341 && line.is_some_and(|line| Point::parse(line).is_some());
            speaks.then_some(SPEAKS_CS4341)
        }
    }

    /// A hint that the program may not speak its protocol, unless it has shown that it does.
    pub fn handshake_hint(&self, is_in_play: bool) -> Option<&'static str> {
        if is_in_play || self.is_named_as_engine { None } else { self.protocol.handshake_hint }
    }

    /// The likeliest cause comes first.
    pub fn hints(&self, evidence: &FailureEvidence<'_>) -> Vec<FailureHint<'_>> {
        let is_gomocup = self.protocol == Protocol::GOMOCUP;
        let is_late = evidence.kind == FailureKind::OutOfTime;
        let has_proved_protocol = self.protocol.handshake != Handshake::Never && evidence.is_in_play;

        let mut hints = Vec::new();
        if let Some(mistake) = &self.mistake {
            hints.push(FailureHint::general(mistake));
        }
        if !has_proved_protocol && let Some(text) = self.wrong_protocol(evidence.line) {
            hints.push(FailureHint::general(text));
            return hints;
        }
        if !evidence.has_read_input {
            if is_late {
                hints.push(FailureHint::general(SLOW_START));
            }
            return hints;
        }

        if evidence.complains_of_json && self.protocol != Protocol::JSON && !has_proved_protocol {
            hints.push(FailureHint::general(PERHAPS_JSON));
            if self.protocol.handshake == Handshake::OnceLoaded {
                return hints;
            }
        }
        if is_late && has_proved_protocol && self.protocol.handshake == Handshake::Early {
            hints.push(FailureHint::general(STILL_LOADING));
        }
        if is_late && !evidence.has_written {
            hints.push(FailureHint::if_idle(NOT_FLUSHED));
        }
        if is_gomocup && self.line_end == LineEnd::CrLf {
            hints.push(FailureHint::if_idle(CRLF));
        }
        if is_late && self.protocol == Protocol::JSON && self.could_be_cs4341 {
            hints.push(FailureHint::if_idle(WANTS_A_COLOUR));
        }
        if self.protocol == Protocol::CS4341 && self.could_be_engine {
            hints.push(FailureHint::if_idle(PERHAPS_GOMOCUP));
        }
        if let Some(text) = self.handshake_hint(evidence.is_in_play) {
            hints.push(FailureHint::if_idle(text));
        }
        if is_late && !has_proved_protocol {
            hints.push(FailureHint::if_idle(STILL_LOADING));
        }
        hints
    }
}
