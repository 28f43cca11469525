//! What the page of one game needs beside its events.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use serde::Deserialize;
use serde_json::json;

use crate::compute::Cost;
use crate::error::Error;
use crate::rules::Rules;
use crate::rules::solve::losing_move;
use crate::web::replies::{self, Answer};
use crate::web::{Site, api};
use crate::wire::json_line;

#[derive(Deserialize)]
pub struct LinesQuery {
    rules: String,
}

/// The pairs of points that a drawing of the board joins.
pub async fn lines(State(site): State<Arc<Site>>, Query(query): Query<LinesQuery>) -> Answer {
    let rules: Rules = query.rules.parse().map_err(Error::from)?;
    let lines: Vec<_> = rules.drawn_lines().into_iter().map(|(from, to)| [from.to_string(), to.to_string()]).collect();
    replies::json(&site.node, json_line(&lines))
}

/// What is in no event: the legal moves, the move that lost, and whom it waits for.
pub async fn hints(State(site): State<Arc<Site>>, Path(game_id): Path<String>, headers: HeaderMap) -> Answer {
    let seat_token = api::text_of(&headers, "seat-token");
    let (game, _) = site.node.readable_game(site.caller(&headers)?, &game_id, seat_token).await?;
    let (record, awaited) = (game.record(), game.awaited());
    // A person in play may be waiting with the clock running, and only a finished game is solved.
    let cost = if record.outcome().is_some() { Cost::MAX } else { 128 };
    let work_out = move || {
        let state = record.state();
        let rules = &state.setup.rules;
        let blunder = losing_move(rules, &state.moves)
            .map(|blunder| json!({ "ply": blunder.ply, "holding": rules.notations(&blunder.holding) }));
        let legal_moves = rules.notations(&state.position.moves());
        Ok(json_line(
            &json!({ "ply": state.ply(), "legalMoves": legal_moves, "losingMove": blunder, "awaited": awaited }),
        ))
    };
    replies::json(&site.node, site.node.readers.run(cost, work_out).await?)
}
