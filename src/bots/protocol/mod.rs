//! The line protocols that bot programs speak on stdin and stdout. They do no I/O of their own.

pub mod cs4341;
mod dialogue;
pub mod gomocup;
pub mod json;

use std::path::Path;
use std::str::FromStr;

pub use dialogue::{
    CurrentTurn, Dialogue, EngineOptions, GameInfo, LineEnd, NonMoveLine, ParsedLine, ProtocolQuirks, TurnDetails,
};

use crate::game::TimeControl;
use crate::rules::{GameKind, Rules, Side};
use crate::text::quoted;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Cs4341,
    Gomocup,
    Json,
}

impl Protocol {
    /// Gomocup engines are named `pbrain-...`.
    pub fn usual_for(program: &str) -> Self {
        let name = Path::new(program).file_name().and_then(|name| name.to_str());
        if name.is_some_and(|name| name.starts_with("pbrain-")) { Self::Gomocup } else { Self::Cs4341 }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Cs4341 => "cs4341",
            Self::Gomocup => "gomocup",
            Self::Json => "json",
        }
    }

    /// Whether a program can be given a game that already has moves.
    pub fn takes_position(self) -> bool {
        match self {
            Self::Cs4341 => false,
            Self::Gomocup | Self::Json => true,
        }
    }

    /// Whether a match keeps a program's process for its next game, unless told otherwise.
    pub fn is_reused_by_default(self) -> bool {
        self == Self::Gomocup
    }

    /// Says why the protocol cannot carry these rules, as the rest of "the bot ...".
    pub fn check(self, rules: &Rules) -> Result<(), String> {
        self.check_as(rules, rules.kind())
    }

    /// Like [`Self::check`], for rules whose kind a server has given.
    pub fn check_as(self, rules: &Rules, kind: GameKind) -> Result<(), String> {
        self.dialogue(GameInfo {
            rules: rules.clone(),
            kind,
            side_count: kind.usual_side_count(),
            side: Side::X,
            time_control: TimeControl::UNLIMITED,
            has_position: false,
        })?;
        Ok(())
    }

    /// Whether it can carry games of this kind. It may still be only for some of them.
    pub fn carries(self, kind: GameKind) -> bool {
        self == Self::Json || kind.is_classic()
    }

    /// Fails as [`Self::check`] does.
    pub fn dialogue(self, game_info: GameInfo) -> Result<Box<dyn Dialogue>, String> {
        if !self.carries(game_info.kind) {
            let why = game_info.kind.why_not_classic().unwrap_or_default();
            let rules = &game_info.rules;
            return Err(format!(
                "speaks {}, which cannot carry {rules} since it {why}; use the json protocol",
                self.name()
            ));
        }
        Ok(match self {
            Self::Cs4341 => Box::new(cs4341::Cs4341Dialogue::new(game_info)),
            Self::Gomocup => Box::new(gomocup::GomocupManager::new(game_info)?),
            Self::Json => Box::new(json::JsonDialogue::new(game_info)),
        })
    }
}

impl FromStr for Protocol {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "cs4341" => Ok(Self::Cs4341),
            "gomocup" => Ok(Self::Gomocup),
            "json" => Ok(Self::Json),
            _ => Err(format!("there is no protocol named {}; they are cs4341, gomocup and json", quoted(name))),
        }
    }
}
