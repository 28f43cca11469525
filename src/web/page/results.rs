//! Pages of results, and the filter that the home page has.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Query, State};
use serde_json::{Value, json};

use crate::error::{Error, Limit};
use crate::game::{Filter, Micros, WallTime};
use crate::node::{Node, ResultsQuery};
use crate::web::WebState;
use crate::web::api::{self, CallerExtension, QueryParameters};
use crate::web::replies::{self, WebResult};
use crate::wire::{encode, json_line};

const PAGE_SIZE: usize = 15;

/// The latest games keep their last boards, which a page shows while few games are in play.
const BOARDS_KEPT: usize = 6;

/// Each page finds all the games before it.
const MAX_PAGE: usize = 10_000;

pub const ANY_TIME: WallTime = WallTime(Micros(u64::MAX));

fn take(parameters: &mut Vec<(String, String)>, key: &str) -> Option<String> {
    let value = parameters.extract_if(.., |(given, _)| given == key).last()?.1;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// As the API's, but with `name`, and rules with no parameters stand for all of their kind.
pub fn filter(node: &Node, mut parameters: Vec<(String, String)>) -> Result<Filter, Error> {
    let name = take(&mut parameters, "name");
    Limit::NameBytes.check(
        "bytes in the filter's name",
        name.as_ref().map_or(0, String::len),
        node.arena.limits.max_name_bytes,
    )?;
    if let Some(rules) = take(&mut parameters, "rules") {
        let pattern = if rules.contains(':') { rules } else { rules + ":*" };
        parameters.push(("rules".into(), pattern));
    }
    Ok(Filter { name: name.map(|name| name.to_lowercase()), ..api::filter(node, parameters)? })
}

/// `page` counts from 1. Its `until` pins the later pages to this one.
pub async fn page(node: &Node, filter: Filter, until: WallTime, page: usize) -> Result<Value, Error> {
    let results = node
        .game_lists
        .results(ResultsQuery { filter, until, skipped: (page - 1) * PAGE_SIZE, count: PAGE_SIZE })
        .await?;
    let latest_end = results.games.iter().map(|&(_, end)| end).max();
    let until = if page == 1 { latest_end.unwrap_or(until) } else { until };
    let rows = results.games.into_iter().enumerate().map(|(index, (mut game, end))| {
        // Labels can be large, and no row shows them.
        game.labels.clear();
        if page > 1 || index >= BOARDS_KEPT {
            game.board = None;
        }
        json!({ "game": game, "endTime": encode::timestamp(end) })
    });
    let has_more = results.has_more && page < MAX_PAGE;
    Ok(json!({ "rows": Vec::from_iter(rows), "hasMore": has_more, "until": until.0.0.to_string() }))
}

pub async fn get(
    State(state): State<Arc<WebState>>,
    Query(mut parameters): QueryParameters,
    Extension(caller): CallerExtension,
) -> WebResult {
    caller.may_read()?;
    let number = match take(&mut parameters, "page").map(|text| text.parse()) {
        None => 1,
        Some(Ok(number @ 1..=MAX_PAGE)) => number,
        Some(_) => return Err(Error::invalid("page", format!("must be a number from 1 to {MAX_PAGE}")).into()),
    };
    let until = match take(&mut parameters, "until").map(|text| text.parse()) {
        None => ANY_TIME,
        Some(Ok(micros)) => WallTime(Micros(micros)),
        Some(Err(_)) => return Err(Error::invalid("until", "must be a time in microseconds since 1970").into()),
    };
    let page = page(&state.node, filter(&state.node, parameters)?, until, number).await?;
    replies::json(&state.node, json_line(&page))
}
