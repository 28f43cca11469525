//! What a player says of its own search. Nothing checks it.
//!
//! These types are also their stored form, so add to them only with `#[serde(default)]`, and rename nothing.

use serde::{Deserialize, Serialize};

/// Numbers are cut to this either way, which keeps each event of a log small.
const MAX: i64 = i16::MAX as i64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evaluation {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<EngineScore>,
    /// In plies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub depth: Option<u16>,
}

/// From the mover's point of view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EngineScore {
    #[serde(rename = "cp")]
    Centipawns(i16),
    /// The moves until the mover wins or, if not above 0, until it loses.
    Mate(i16),
}

/// A move as a player sent it.
#[derive(Clone, Copy)]
pub struct SentMove<'a> {
    pub text: &'a str,
    pub evaluation: Evaluation,
}

impl Evaluation {
    pub fn new(score: Option<EngineScore>, depth: Option<i64>) -> Self {
        Self { score, depth: depth.map(|depth| depth.clamp(0, MAX) as u16) }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl EngineScore {
    pub fn centipawns(value: i64) -> Self {
        Self::Centipawns(value.clamp(-MAX, MAX) as i16)
    }

    pub fn mate(moves: i64) -> Self {
        Self::Mate(moves.clamp(-MAX, MAX) as i16)
    }

    /// In centipawns, with a mate beyond any other score.
    pub fn value(self) -> i32 {
        match self {
            Self::Centipawns(value) => value.into(),
            Self::Mate(1..) => i32::MAX,
            Self::Mate(_) => -i32::MAX,
        }
    }
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for SentMove<'a> {
    fn from(text: &'a T) -> Self {
        Self { text: text.as_ref(), evaluation: Evaluation::default() }
    }
}
