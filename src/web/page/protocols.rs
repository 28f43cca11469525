//! The protocols in which a program can play a game, for the command that joins a ladder.

use std::sync::Arc;

use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::json;

use crate::bots::{GameInfo, Protocol};
use crate::rules::{GameKind, Rules};
use crate::web::WebState;
use crate::web::replies::{self, WebResult};
use crate::wire::json_line;

#[derive(Deserialize)]
pub struct ProtocolsQuery {
    rules: String,
}

/// The usual protocol comes first. The game is taken to be classic, since only json carries any other.
pub async fn list(State(state): State<Arc<WebState>>, Query(query): Query<ProtocolsQuery>) -> WebResult {
    let rules = Rules::parse_or_unknown(&query.rules)?;
    let carries = |protocol: &Protocol| protocol.dialogue(GameInfo::sample(&rules, GameKind::CLASSIC)).is_ok();
    let usual = Protocol::usual_for("", &rules, GameKind::CLASSIC);
    let mut protocols: Vec<_> = Protocol::all().filter(carries).collect();
    protocols.sort_by_key(|&protocol| (protocol != usual, protocol != Protocol::JSON));
    let describe = |protocol: &Protocol| json!({ "name": protocol.name, "takesOpening": protocol.takes_position });
    replies::json(&state.node, json_line(&Vec::from_iter(protocols.iter().map(describe))))
}
