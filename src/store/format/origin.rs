//! The stored form of a game's origin: the challenge, key or ladder that created it.

use serde::{Deserialize, Serialize};

use crate::game::CreatedBy;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredOrigin {
    Challenge(String),
    Key(String),
    Ladder {
        name: String,
        /// Empty, and never read. Nodes of the release before cannot read a record without it.
        instances: [Vec<u64>; 2],
    },
}

impl From<CreatedBy> for StoredOrigin {
    fn from(origin: CreatedBy) -> Self {
        match origin {
            CreatedBy::Challenge(team) => Self::Challenge(team),
            CreatedBy::Key(name) => Self::Key(name),
            CreatedBy::Ladder(name) => Self::Ladder { name, instances: Default::default() },
        }
    }
}

impl From<StoredOrigin> for CreatedBy {
    fn from(stored: StoredOrigin) -> Self {
        match stored {
            StoredOrigin::Challenge(team) => Self::Challenge(team),
            StoredOrigin::Key(name) => Self::Key(name),
            StoredOrigin::Ladder { name, .. } => Self::Ladder(name),
        }
    }
}
