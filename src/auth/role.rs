//! The roles of API keys.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a key may do. This is also its stored form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Creates and aborts games, makes keys, and reads everything.
    Organizer,
    /// Creates games and tournaments, and reads all of them, without bots' stderr.
    Service,
    /// Reads everything but bots' stderr.
    Spectator,
    /// Connects under these names.
    Bot(Vec<String>),
    /// Connects under its key's name, makes challenges, and reads the contest and its own bot's stderr.
    Team,
}

impl Role {
    pub fn new(name: &str, bots: Vec<String>) -> Result<Self, String> {
        match (name.trim().to_ascii_lowercase().as_str(), bots.is_empty()) {
            ("organizer", true) => Ok(Self::Organizer),
            ("service", true) => Ok(Self::Service),
            ("spectator", true) => Ok(Self::Spectator),
            ("team", true) => Ok(Self::Team),
            ("bot", false) => Ok(Self::Bot(bots)),
            ("bot", true) => Err("a key with the bot role must name the bots that it may connect as".into()),
            ("organizer" | "service" | "spectator" | "team", false) => {
                Err("only a key with the bot role names bots".into())
            }
            // The text is not repeated, since a misplaced key could be in it.
            _ => Err("the role must be organizer, service, spectator or bot, or team in a contest".into()),
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Organizer => "organizer",
            Self::Service => "service",
            Self::Spectator => "spectator",
            Self::Bot(_) => "bot",
            Self::Team => "team",
        })
    }
}
