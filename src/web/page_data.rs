//! What only the dashboard's own script asks for. These routes change with it.

use std::sync::Arc;

use async_stream::stream;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Site;
use super::api::{self, Answer, Parameters, json_response};
use crate::error::Error;
use crate::node::until_next_snapshot;
use crate::rules::Rules;
use crate::rules::solve::losing_move;
use crate::wire::{decode, pb};

const LIVE_GAMES_SHOWN: u32 = 24;
const RESULTS_SHOWN: u32 = 15;
const TOURNAMENTS_SHOWN: u32 = 8;

pub async fn overview(State(site): State<Arc<Site>>, Query(parameters): Parameters, headers: HeaderMap) -> Answer {
    site.caller(&headers)?.may_read()?;
    let filter = api::filter(parameters)?;
    site.node.arena.limits.check_filter(&decode::filter(Some(filter.clone()))?)?;
    let permit = site.node.streams.take()?;
    let snapshots = stream! {
        let _permit = permit;
        loop {
            let activity = site.node.arena.next_activity();
            yield snapshot(&site, &headers, filter.clone()).await;
            until_next_snapshot(activity).await;
        }
    };
    api::events(snapshots, |_| None)
}

async fn snapshot(site: &Site, headers: &HeaderMap, filter: pb::GameFilter) -> Result<Value, Error> {
    let (node, caller) = (&site.node, site.caller(headers)?);
    let list = async |state: pb::GameState, page_size| {
        let message = pb::ListGamesRequest {
            filter: Some(filter.clone()),
            state: state.into(),
            page_size,
            page_token: String::new(),
        };
        node.list_games(caller, message).await
    };
    let tournaments = pb::ListTournamentsRequest { page_size: TOURNAMENTS_SHOWN, page_token: String::new() };
    Ok(json!({
        "isReadOnly": site.is_read_only,
        "unfinished": node.arena.unfinished(),
        "live": list(pb::GameState::Running, LIVE_GAMES_SHOWN).await?,
        "results": list(pb::GameState::Finished, RESULTS_SHOWN).await?,
        "bots": node.list_bots(caller, pb::ListBotsRequest {}).await?.bots,
        "tournaments": node.list_tournaments(caller, tournaments).await?.tournaments,
    }))
}

#[derive(Deserialize)]
pub struct LinesQuery {
    rules: String,
}

/// The pairs of points that a drawing of the board joins.
pub async fn lines(Query(query): Query<LinesQuery>) -> Answer {
    let rules: Rules = query.rules.parse().map_err(Error::from)?;
    Ok(json_response(
        &rules.drawn_lines().into_iter().map(|(from, to)| [from.to_string(), to.to_string()]).collect::<Vec<_>>(),
    ))
}

/// What takes the rules to work out: the legal moves, and the move that lost.
pub async fn hints(State(site): State<Arc<Site>>, Path(game_id): Path<String>, headers: HeaderMap) -> Answer {
    let seat_token = api::text_of(&headers, "seat-token");
    let (game, _) = site.node.readable_game(site.caller(&headers)?, &game_id, seat_token).await?;
    let state = game.record().state();
    let rules = &state.setup.rules;
    let blunder = losing_move(rules, &state.moves)
        .map(|blunder| json!({ "ply": blunder.ply, "holding": rules.notations(&blunder.holding) }));
    Ok(json_response(
        &json!({ "ply": state.ply(), "legalMoves": rules.notations(&state.position.moves()), "losingMove": blunder }),
    ))
}
