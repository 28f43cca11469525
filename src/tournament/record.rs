//! The stored form of a tournament. Add to it only with `#[serde(default)]`, and rename nothing.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Plan;

pub(super) const HEADER_VERSION: u32 = 1;

/// All that is stored of a tournament. Its standings come from its games.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Header {
    pub v: u32,
    pub plan: Arc<Plan>,
    pub created_us: u64,
    /// `None` if its agents are a command line's, so that no server can go on with it.
    pub concurrency: Option<usize>,
    /// The keyed hashes of the request's id and of the request.
    pub receipt: Option<[Uuid; 2]>,
    pub end: Option<End>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct End {
    pub state: EndState,
    pub games_played: u32,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum EndState {
    Finished,
    Cancelled,
    Failed(String),
}
