//! An opening as text, which the rules have yet to check.

use serde::{Deserialize, Serialize, Serializer};

/// A position to start from, and the moves that follow it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "StoredLine")]
pub struct OpeningLine {
    /// `None` for the usual start.
    pub start_position: Option<String>,
    pub moves: Vec<String>,
}

/// The stored form, in a tournament's plan.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredLine {
    Moves(Vec<String>),
    FromPosition { position: String, moves: Vec<String> },
}

impl OpeningLine {
    /// An empty `start_position` stands for the usual one, as it does in messages.
    pub fn new(start_position: String, moves: Vec<String>) -> Self {
        Self { start_position: (!start_position.is_empty()).then_some(start_position), moves }
    }

    /// Whether play begins at the usual start.
    pub fn is_empty(&self) -> bool {
        self.start_position.is_none() && self.moves.is_empty()
    }
}

impl From<Vec<String>> for OpeningLine {
    fn from(moves: Vec<String>) -> Self {
        Self { start_position: None, moves }
    }
}

impl From<StoredLine> for OpeningLine {
    fn from(stored: StoredLine) -> Self {
        match stored {
            StoredLine::Moves(moves) => moves.into(),
            StoredLine::FromPosition { position, moves } => Self::new(position, moves),
        }
    }
}

impl Serialize for OpeningLine {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.start_position.clone() {
            None => self.moves.serialize(serializer),
            Some(position) => StoredLine::FromPosition { position, moves: self.moves.clone() }.serialize(serializer),
        }
    }
}
