//! The stored form of a tournament. Add to it only with `#[serde(default)]`, and change no stored name.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Plan, ProgramHashes, Scoring};
use crate::game::{IdempotencyKey, TournamentId, TraceParent, WallTime};
use crate::random::fresh_seed;
use crate::store::{self, SavedTournament};

/// The version for two players of a classic game who are scored by wins. Every release reads it.
const CLASSIC_VERSION: u32 = 1;

/// The version for any other tournament. A release that would ignore its settings refuses it instead.
const ANY_GAME_VERSION: u32 = 2;

/// All that is stored about a tournament, apart from its games. Its standings are computed from those.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TournamentHeader {
    #[serde(rename = "v")]
    version: u32,
    pub plan: Arc<Plan>,
    pub created_us: u64,
    /// `None` for a local tournament, whose agents are a command's, so that no server can resume it.
    pub concurrency: Option<usize>,
    /// The keyed hashes of the request's id and of the request.
    #[serde(rename = "receipt")]
    idempotency_key: Option<[Uuid; 2]>,
    pub end: Option<TournamentEnd>,
    /// Only a local tournament has these.
    #[serde(rename = "ledger", default, skip_serializing_if = "Option::is_none")]
    pub program_hashes: Option<Arc<ProgramHashes>>,
    /// The game in which each of these agents first broke the rules' script.
    #[serde(rename = "pardons", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub script_faults: BTreeMap<String, Uuid>,
    /// Fixes the deals that all agents share, in a server's tournament of a game of one. In a local tournament whose agents
    /// have changed, it makes the new deals differ from the old. It is never shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deal_secret: Option<u64>,
    /// That of the request which created it. Each of its games gets it too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<TraceParent>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TournamentEnd {
    pub state: TournamentEndState,
    pub games_played: u32,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum TournamentEndState {
    Finished,
    Cancelled,
    Failed(String),
}

impl TournamentHeader {
    pub fn new(
        plan: Arc<Plan>,
        concurrency: Option<usize>,
        idempotency_key: Option<IdempotencyKey>,
        created: WallTime,
    ) -> Self {
        let idempotency_key = idempotency_key.map(|key| [key.request_id, key.request].map(Uuid::from_bytes));
        let is_classic = plan.rules.kind().is_classic() && plan.scoring == Scoring::Wins;
        let shares_deals = concurrency.is_some() && plan.players_per_game == 1 && plan.has_duplicate_deals();
        Self {
            version: if is_classic { CLASSIC_VERSION } else { ANY_GAME_VERSION },
            deal_secret: shares_deals.then(fresh_seed),
            plan,
            created_us: created.0.0,
            concurrency,
            idempotency_key,
            end: None,
            traceparent: None,
            program_hashes: None,
            script_faults: BTreeMap::new(),
        }
    }

    pub fn idempotency_key(&self) -> Option<IdempotencyKey> {
        self.idempotency_key
            .map(|[id, request]| IdempotencyKey { request_id: id.into_bytes(), request: request.into_bytes() })
    }

    /// Whether this is an unfinished server tournament, which a server should be playing.
    pub fn awaits_a_server(&self) -> bool {
        self.concurrency.is_some() && self.end.is_none()
    }

    pub fn to_saved(&self, id: TournamentId, now: WallTime) -> Result<SavedTournament, store::Error> {
        Ok(SavedTournament {
            id,
            request_id: self.idempotency_key().map(|key| key.request_id),
            ended: self.end.as_ref().map(|_| now),
            record: serde_json::to_string(self).map_err(|error| store::Error::Unavailable(error.to_string()))?,
        })
    }

    /// The openings were checked when the tournament was created, and are not played again.
    pub fn from_saved(saved: &SavedTournament) -> Result<Self, store::Error> {
        match serde_json::from_str::<Self>(&saved.record) {
            Ok(header)
                if matches!(header.version, CLASSIC_VERSION | ANY_GAME_VERSION) && header.plan.is_well_formed() =>
            {
                Ok(header)
            }
            _ => Err(store::Error::Damaged("its record cannot be read".into())),
        }
    }
}
