//! The gRPC calls as JSON, and their streams as server-sent events.

use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use bytes::{Bytes, BytesMut};
use futures_util::{StreamExt, TryStreamExt, stream};
use http_body_util::BodyExt;
use serde::Deserialize;

use super::WebState;
use super::replies::{self, LAST_ID, WebResult};
use crate::auth::Caller;
use crate::error::Error;
use crate::game::Filter;
use crate::node::rpc::{self, RpcEffect};
use crate::node::{AuthRequirement, DeadlineScope, Node, ResultSubscription};
use crate::rules::Side;
use crate::text::quoted;
use crate::tournament::CrossTableDetail;
use crate::wire::{Format, decode, encode, pb};

pub type CallerExtension = Extension<Caller>;

pub type QueryParameters = Query<Vec<(String, String)>>;

pub fn text_of<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub async fn call(State(state): State<Arc<WebState>>, Path(name): Path<String>, request: Request) -> WebResult {
    let node = &state.node;
    let (head, body) = request.into_parts();
    let identify = async {
        let rpc = rpc::find_unary(&name);
        // A call with an unknown name is admitted first, so that it counts against its caller.
        let requirement = rpc.map_or(AuthRequirement::Role(|_| Ok(())), |rpc| rpc.auth());
        let pending = node.admission.identify_caller(&head.headers, head.extensions.get(), requirement).await?;
        let rpc = rpc.ok_or_else(|| unknown_method(&name))?;
        if state.settings.is_read_only && rpc.effect() != RpcEffect::Reads {
            return Err(Error::RoleNotAllowed("this view only shows what its command is playing".into()));
        }
        Ok((pending, rpc))
    };
    let (pending, rpc) = match identify.await {
        Ok(identified) => identified,
        Err(refusal) => {
            node.inbound.discard(&head.headers, body).await;
            return Err(refusal.into());
        }
    };
    let mut call = read_body(node, body).await.map(|bytes| rpc.receive(Format::Json, bytes));
    let caller = node.admission.admit(pending, || call.as_mut().is_ok_and(|call| call.has_valid_token(node))).await?;
    let reply = rpc::answer(node, &caller, &mut *call?).await?;
    replies::json(node, reply.into_message()?)
}

fn unknown_method(name: &str) -> Error {
    let known: Vec<_> = rpc::all_unary().map(|rpc| rpc.name()).collect();
    Error::invalid("method", format!("{} is not one of {}", quoted(name), known.join(", ")))
}

async fn read_body(node: &Node, body: Body) -> Result<Bytes, Error> {
    let mut pieces = node.inbound.limit(body, DeadlineScope::WholeBody).into_data_stream();
    let mut whole = BytesMut::new();
    while let Some(piece) = pieces.try_next().await? {
        if whole.len() + piece.len() > node.arena.limits.max_message_bytes {
            return Err(node.arena.limits.message_too_large());
        }
        whole.extend_from_slice(&piece);
    }
    node.inbound.accept(whole.freeze())
}

pub async fn game(
    State(state): State<Arc<WebState>>,
    Extension(caller): CallerExtension,
    Path(game_id): Path<String>,
    Query(parameters): QueryParameters,
    headers: HeaderMap,
) -> WebResult {
    let view_as = match parameters.iter().find(|(name, _)| name == "view_as") {
        Some((_, name)) => {
            Side::named(name).map(encode::side).ok_or(Error::invalid("view_as", "must be a side, such as X"))?
        }
        None => 0,
    };
    let after_sequence = match text_of(&headers, "last-event-id") {
        "" => 0,
        id => id.parse().map_err(|_| Error::invalid("Last-Event-ID", "must be an event's id"))?,
    };
    let id = decode::game_id(&game_id);
    let message =
        pb::WatchGameRequest { game_id, after_sequence, seat_token: text_of(&headers, "seat-token").into(), view_as };
    let updates = state.node.router.watch_game(&caller, message, Format::Json).await?;
    if after_sequence > 0 && state.node.finder.game(id?).await.is_ok_and(|game| game.has_ended_with(after_sequence)) {
        return replies::nothing_more();
    }
    replies::events(&caller, updates, |reply| match &reply.update {
        Some(pb::watch_game_response::Update::Event(event)) => Some(event.sequence),
        _ => None,
    })
}

/// Reads `bot=NAME`, `ladder=NAME`, `rules=SPEC` and any number of `label.KEY=VALUE`.
pub fn filter(node: &Node, parameters: Vec<(String, String)>) -> Result<Filter, Error> {
    let mut filter = pb::GameFilter::default();
    for (name, value) in parameters {
        match (name.as_str(), name.strip_prefix("label.")) {
            ("bot", _) => filter.bot = value,
            ("ladder", _) => filter.ladder = value,
            ("rules", _) => filter.rules = value,
            (_, Some(key)) => {
                filter.labels.insert(key.into(), value);
            }
            _ => {
                return Err(Error::invalid(
                    "query",
                    format!("{} is not bot, rules or label.KEY, nor ladder", quoted(&name)),
                ));
            }
        }
    }
    node.game_lists.parse_filter(Some(filter))
}

/// The feed has no past to resume from, so a client that comes back is told that it fell behind.
pub async fn all_games(
    State(state): State<Arc<WebState>>,
    Extension(caller): CallerExtension,
    Query(parameters): QueryParameters,
    headers: HeaderMap,
) -> WebResult {
    let updates = state.node.router.watch_games(&caller, filter(&state.node, parameters)?, Format::Json).await?;
    let fell_behind =
        pb::WatchGamesResponse { update: Some(pb::watch_games_response::Update::FellBehind(pb::FellBehind {})) };
    let first = stream::iter(headers.contains_key("last-event-id").then_some(Ok(fell_behind)));
    replies::events(&caller, first.chain(updates).boxed(), |_| Some(0))
}

/// `Last-Event-ID` wins over `after_cursor`, since an `EventSource` comes back with the address that it started with.
pub async fn results(
    State(state): State<Arc<WebState>>,
    Extension(caller): CallerExtension,
    Query(mut parameters): QueryParameters,
    headers: HeaderMap,
) -> WebResult {
    let in_query = parameters.extract_if(.., |(name, _)| name == "after_cursor").last();
    let after_cursor = match headers.get("last-event-id") {
        Some(id) if !id.is_empty() => String::from_utf8_lossy(id.as_bytes()).into_owned(),
        _ => in_query.map(|(_, cursor)| cursor).unwrap_or_default(),
    };
    let allow_gaps = parameters.extract_if(.., |(name, _)| name == "allow_gaps").last();
    let allows_gaps = allow_gaps.map_or(Ok(false), |(_, flag)| flag.parse());
    let allows_gaps = allows_gaps.map_err(|_| Error::invalid("allow_gaps", "must be true or false"))?;
    let node = &state.node;
    let query = ResultSubscription::new(filter(node, parameters)?, &after_cursor, allows_gaps)?;
    let results = node.results.open(&caller, query, Format::Json).await?;
    replies::shared_events(node.clone(), &caller, results.map_ok(|(cursor, line)| (Some(cursor), line)).boxed())
}

#[derive(Deserialize)]
pub struct TournamentQuery {
    #[serde(default, alias = "omitMeetings")]
    omit_meetings: bool,
}

pub async fn tournament(
    State(state): State<Arc<WebState>>,
    Extension(caller): CallerExtension,
    Path(id): Path<String>,
    query: Result<Query<TournamentQuery>, QueryRejection>,
    headers: HeaderMap,
) -> WebResult {
    let query = query.map_err(|_| Error::invalid("omit_meetings", "must be true or false"))?;
    if text_of(&headers, "last-event-id") == LAST_ID {
        caller.may_read()?;
        return replies::nothing_more();
    }
    follow_tournament(&state, &caller, &id, CrossTableDetail::unless_omitted(query.omit_meetings)).await
}

pub async fn follow_tournament(state: &WebState, caller: &Caller, id: &str, meetings: CrossTableDetail) -> WebResult {
    let snapshots = state.node.router.watch_tournament(caller, id, meetings, Format::Json).await?;
    let lines = snapshots.map_ok(|snapshot| (Some(snapshot.games_played), snapshot.reply));
    replies::shared_events(state.node.clone(), caller, lines.boxed())
}

pub async fn health(State(state): State<Arc<WebState>>) -> impl IntoResponse {
    if state.node.health.is_healthy() {
        (StatusCode::OK, "serving\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "not serving\n")
    }
}

pub async fn metrics(State(state): State<Arc<WebState>>, Extension(caller): CallerExtension) -> WebResult {
    let kind = [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Ok((kind, state.node.metrics.render(&caller)?).into_response())
}
