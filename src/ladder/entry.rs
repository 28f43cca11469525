//! The entries of a ladder's append log. This is their stored form, so add to these types only with
//! `#[serde(default)]`, and change no stored name. What a ladder of two with no points writes must stay readable by
//! earlier releases, which may share its cluster.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::places::{GameScore, RatedPlaces};
use crate::rules::BySide;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LadderEntry {
    /// The bots are in the order of their sides in the first game.
    Paired {
        pairing: Uuid,
        bots: BySide<String>,
        time_us: u64,
        /// The spec of the ladder's rules. Empty in the oldest entries.
        #[serde(default)]
        rules: String,
    },
    Rated(RatedGame),
    /// The game is played again.
    Aborted {
        attempt: GameAttempt,
        /// The cause is a fault that is likely to recur, such as one in the rules' script.
        is_faulty: bool,
    },
    /// The game was aborted for a fault too many times, and is not rated.
    GivenUp {
        attempt: GameAttempt,
    },
    /// The game is played again, since it was the first in which this bot broke the rules' script.
    #[serde(rename = "pardoned")]
    FirstScriptFault {
        attempt: GameAttempt,
        bot: String,
        game: Uuid,
    },
    Disqualified {
        bot: String,
    },
    Reinstated {
        bot: String,
    },
    /// A copy of the result that no longer counts.
    Voided(RatedGame),
    Paused,
    Resumed,
}

/// One try at one of a pairing's games.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GameAttempt {
    pub pairing: Uuid,
    /// How many of the pairing's games came before. The sides are rotated by so many.
    #[serde(rename = "is_return", with = "stored_rotation")]
    pub rotation: u8,
    /// How many attempts at this game came before.
    pub number: u32,
}

/// The result of a game that counts for the ratings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RatedGame {
    pub attempt: GameAttempt,
    /// The game's position among the ladder's results, from 1.
    pub number: u64,
    pub game: Uuid,
    pub bots: BySide<String>,
    pub scores: BySide<GameScore>,
    /// `None` for a game of two with no points.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub places: Option<Arc<RatedPlaces>>,
    /// The name of a `pb::EndReason`.
    pub reason: String,
    pub detail: String,
    pub message: String,
    pub end_us: u64,
    /// The same for games with the same deal and moves. `None` for a forfeit, and in the oldest entries.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<u64>,
    #[serde(default = "no_versions")]
    pub versions: BySide<Option<Arc<str>>>,
}

/// The oldest entries have no versions, and two sides.
fn no_versions() -> BySide<Option<Arc<str>>> {
    [None, None].into()
}

/// The first two rotations are stored as `false` and `true`, as they were when a pairing had only two games.
mod stored_rotation {
    use serde::{Deserialize, Deserializer, Serializer};

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum StoredRotation {
        IsReturn(bool),
        Number(u8),
    }

    pub fn serialize<S: Serializer>(&rotation: &u8, serializer: S) -> Result<S::Ok, S::Error> {
        if rotation < 2 { serializer.serialize_bool(rotation == 1) } else { serializer.serialize_u8(rotation) }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u8, D::Error> {
        Ok(match StoredRotation::deserialize(deserializer)? {
            StoredRotation::IsReturn(is_return) => is_return.into(),
            StoredRotation::Number(rotation) => rotation,
        })
    }
}

impl LadderEntry {
    /// Whether the entry has bots, and one of everything for each. A damaged one may not.
    pub fn is_consistent(&self) -> bool {
        match self {
            Self::Paired { bots, .. } => bots.side_count() > 0,
            Self::Rated(game) | Self::Voided(game) => {
                let places = game.places.as_ref().map_or(2, |places| places.sides.side_count());
                places > 0
                    && [game.bots.side_count(), game.scores.side_count(), game.versions.side_count()] == [places; 3]
            }
            _ => true,
        }
    }

    /// The attempt whose end this entry records.
    pub fn attempt(&self) -> Option<GameAttempt> {
        match *self {
            Self::Rated(RatedGame { attempt, .. })
            | Self::Aborted { attempt, .. }
            | Self::GivenUp { attempt }
            | Self::FirstScriptFault { attempt, .. } => Some(attempt),
            _ => None,
        }
    }
}
