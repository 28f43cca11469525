//! The line protocols that bot programs speak on stdin and stdout. They do no I/O of their own.

pub mod cs4341;
mod dialogue;
mod engine_options;
pub mod gomocup;
mod gtp;
pub mod json;
mod spec;
mod uci;

use std::ops::Deref;
use std::path::Path;
use std::str::FromStr;

pub use dialogue::{Awaited, CurrentTurn, Dialogue, GameInfo, NonMoveLine, ParsedLine, ProtocolQuirks, TurnDetails};
pub use engine_options::{BAD_OPTION, EngineOptions, LineEnd};
pub use spec::{Handshake, NewDialogue, ProtocolSpec, Reuse};

use crate::rules::{GameKind, Rules};
use crate::text::{self, quoted};

/// If several are usual for a program, the first wins.
static PROTOCOLS: &[&ProtocolSpec] = &[&gomocup::SPEC, &uci::UCI, &uci::UGI, &gtp::SPEC, &cs4341::SPEC, &json::SPEC];

/// One of the protocols.
#[derive(Clone, Copy)]
pub struct Protocol(&'static ProtocolSpec);

impl Protocol {
    pub const CS4341: Self = Self(&cs4341::SPEC);
    pub const GOMOCUP: Self = Self(&gomocup::SPEC);
    pub const JSON: Self = Self(&json::SPEC);

    pub fn all() -> impl Iterator<Item = Self> {
        PROTOCOLS.iter().copied().map(Self)
    }

    /// What `program` is taken to speak, if no protocol is named. `kind` is that of `rules`.
    pub fn usual_for(program: &str, rules: &Rules, kind: GameKind) -> Self {
        let name = Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let is_usual = |protocol: &Self| protocol.carries(kind) && (protocol.is_usual_for)(name, rules);
        Self::all().find(is_usual).unwrap_or(Self::JSON)
    }

    /// Such as "the uci and ugi protocols".
    pub fn describe_those(test: impl Fn(&ProtocolSpec) -> bool) -> String {
        let names: Vec<_> = Self::all().filter(|protocol| test(protocol)).map(|protocol| protocol.name).collect();
        let noun = if names.len() == 1 { "protocol" } else { "protocols" };
        format!("the {} {noun}", text::listed(names))
    }

    /// A game that it carries.
    pub fn sample_rules(self) -> Rules {
        let pattern = self.usual_rules.first().copied().unwrap_or_default();
        pattern.trim_end_matches(":*").parse().unwrap_or_default()
    }

    /// Says why the protocol cannot carry these rules, as the rest of "the bot ...".
    pub fn check(self, rules: &Rules) -> Result<(), String> {
        self.dialogue(GameInfo::sample(rules, rules.kind())).map(drop)
    }

    /// Whether it can carry games of this kind. It may still be only for some of them.
    pub fn carries(self, kind: GameKind) -> bool {
        self.carries_all_kinds || kind.is_classic()
    }

    /// Fails as [`Self::check`] does.
    pub fn dialogue(self, game_info: GameInfo) -> NewDialogue {
        if !self.carries(game_info.kind) {
            let why = game_info.kind.why_not_classic().unwrap_or_default();
            let rules = &game_info.rules;
            return Err(format!(
                "speaks {}, which cannot carry {rules} since it {why}; use the json protocol",
                self.name
            ));
        }
        (self.0.dialogue)(game_info)
    }
}

impl Deref for Protocol {
    type Target = ProtocolSpec;

    fn deref(&self) -> &ProtocolSpec {
        self.0
    }
}

impl PartialEq for Protocol {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl FromStr for Protocol {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::all().find(|protocol| protocol.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            format!("there is no protocol named {}; there are {}", quoted(name), Self::describe_those(|_| true))
        })
    }
}
