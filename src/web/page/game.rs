//! What the page of one game needs beside its events.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Extension;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use serde::Deserialize;
use serde_json::json;

use crate::compute::Cost;
use crate::random::{Rng, fresh_seed};
use crate::rules::{PASS, Point, Position, Side};
use crate::web::look::look_of;
use crate::web::replies::{self, WebResult};
use crate::web::{WebState, api};
use crate::wire::json_line;

#[derive(Deserialize)]
pub struct LookQuery {
    rules: String,
}

/// How a game's boards are drawn. It needs no key, since a guest has only a seat.
pub async fn look(State(state): State<Arc<WebState>>, Query(query): Query<LookQuery>) -> WebResult {
    replies::json(&state.node, json_line(&look_of(&state.node.games.rules_named(&query.rules))))
}

/// What is in no event: the legal moves, a forced pass, the move that lost, and whom it waits for.
pub async fn hints(
    State(state): State<Arc<WebState>>,
    Extension(caller): api::CallerExtension,
    Path(game_id): Path<String>,
    headers: HeaderMap,
) -> WebResult {
    let seat_token = api::text_of(&headers, "seat-token");
    let (game, seat) = state.node.games.readable_game(&caller, &game_id, seat_token).await?;
    let position = game.position().await;
    let awaited = game.awaited();
    // In a hidden game, a side's legal moves are its secret.
    let is_hidden = game.setup().kind().is_hidden;
    let own_turn = seat.filter(|&side| position.movers().contains(side));
    let mover = if is_hidden { own_turn } else { own_turn.or(position.movers().first()) };
    let help = match own_turn {
        Some(side) => help_for(&position, side, state.node.arena.limits.max_jobs).await.unwrap_or_default(),
        None => MoveHelp::default(),
    };
    // A person in play may be waiting with the clock running, and only a finished game is solved.
    let cost = if position.ending().is_some() { Cost::MAX } else { 128 };
    // In a hidden game, an instant pass would tell the others that there was no choice.
    let passes_are_sent = !is_hidden && !game.has_ended();
    let work_out = move || {
        let legal_moves = mover.map(|side| position.legal_moves(side)).unwrap_or_default();
        let must_pass = passes_are_sent && own_turn.is_some() && legal_moves == [PASS];
        let script_position = position.script_position();
        let moves_again = script_position.and_then(|position| position.moves_again()).map(Side::name);
        let blunder = position.losing_move().map(|blunder| json!({ "ply": blunder.ply, "holding": blunder.holding }));
        Ok(json_line(&json!({
            "ply": own_turn.map_or(position.ply(), |side| position.ply_of(side)),
            "legalMoves": legal_moves,
            "forcedPass": must_pass.then(|| json!({ "movesAgain": moves_again })),
            "mayHaveToPassNext": passes_are_sent && own_turn.is_none() && script_position.is_some(),
            "points": help.points,
            "suggestion": help.suggestion,
            "losingMove": blunder,
            "awaited": awaited,
        })))
    };
    replies::json(&state.node, state.node.executor.run(cost, work_out).await?)
}

/// What a script offers a person who is to move. Without it, that person still has buttons or a text field.
#[derive(Default)]
struct MoveHelp {
    /// For each move, the points that stand for it.
    points: Option<BTreeMap<String, Vec<String>>>,
    /// A random legal move, if moves are free text.
    suggestion: Option<String>,
}

async fn help_for(position: &Position, side: Side, max_jobs: usize) -> Option<MoveHelp> {
    let script_position = position.script_position()?.clone();
    let script = script_position.script.clone();
    let is_free_text = script_position.listed(side).is_none();
    if !(is_free_text || script.has_click_points()) || script.move_pool.pending_jobs() > max_jobs {
        return None;
    }
    let position = position.clone();
    let ask = move || {
        if is_free_text {
            let suggestion = position.random_move(side, &mut Rng::new(fresh_seed(), 0)).ok()?;
            return Some(MoveHelp { points: None, suggestion });
        }
        let points = script_position.click_points(side).ok()?;
        let names = points.into_iter().map(|points| points.into_iter().map(Point::name).collect());
        Some(MoveHelp { points: Some(position.legal_moves(side).into_iter().zip(names).collect()), suggestion: None })
    };
    script.move_pool.run(move || Ok(ask())).await.ok()?
}
