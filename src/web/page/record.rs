//! A game as a file to download.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use serde_json::json;

use crate::auth::StderrAccess;
use crate::compute::Cost;
use crate::export::{pgn, sgf};
use crate::web::replies::{self, WebResult};
use crate::web::{WebState, api};
use crate::wire::{encode, json_line};

/// Each move is checked again, and written out.
const COST_PER_EVENT: Cost = 2;

/// In the game's own format if it has one, and else as JSON. It has no stderr, since such a file gets passed on.
pub async fn get(
    State(state): State<Arc<WebState>>,
    Extension(caller): api::CallerExtension,
    Path(game_id): Path<String>,
    headers: HeaderMap,
) -> WebResult {
    let seat_token = api::text_of(&headers, "seat-token");
    let (game, seat) = state.node.games.readable_game(&caller, &game_id, seat_token).await?;
    let record = game.record();
    let cost = COST_PER_EVENT * record.events.len();
    let write = move || {
        let game = encode::game(&record, seat.into(), &StderrAccess::Hidden);
        let (ending, text) = if let Some(text) = pgn::game(&game) {
            ("pgn", text)
        } else if let Some(text) = sgf::game(&game) {
            ("sgf", text + "\n")
        } else {
            ("json", json!(game).to_string() + "\n")
        };
        Ok(json_line(&json!({ "fileName": format!("{}.{ending}", game.id), "text": text })))
    };
    replies::json(&state.node, state.node.executor.run(cost, write).await?)
}
