//! The gRPC calls as JSON, and their streams as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tonic::Code;

use super::{READ_TIMEOUT, Site};
use crate::error::{Error, Limit};
use crate::text::quoted;
use crate::wire::{classify, pb, refusal_message, to_json};

pub type Answer = Result<Response, Refusal>;
pub type Parameters = Query<Vec<(String, String)>>;

pub struct Refusal(Error);

impl<E: Into<Error>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl Refusal {
    fn body(&self) -> Value {
        let (code, reason) = classify(&self.0);
        json!({ "code": code as i32, "reason": reason, "message": refusal_message(&self.0) })
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match classify(&self.0).0 {
            Code::InvalidArgument | Code::FailedPrecondition | Code::OutOfRange => StatusCode::BAD_REQUEST,
            Code::Unauthenticated => StatusCode::UNAUTHORIZED,
            Code::PermissionDenied => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::Aborted | Code::AlreadyExists => StatusCode::CONFLICT,
            Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
            Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, json_response(&self.body())).into_response()
    }
}

pub fn json_response(value: &impl Serialize) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], to_json(value).unwrap_or_default() + "\n").into_response()
}

pub fn text_of<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn parse<T: DeserializeOwned + Default>(body: &[u8]) -> Result<T, Error> {
    if body.is_empty() {
        return Ok(T::default());
    }
    let parsed = serde_json::from_slice(body).map(without_nulls).and_then(serde_json::from_value);
    parsed.map_err(|error| Error::invalid("body", error.to_string()))
}

/// In proto3 JSON a null is the field's default.
fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(members) => members
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name, without_nulls(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        scalar => scalar,
    }
}

pub async fn call(State(site): State<Arc<Site>>, Path(method): Path<String>, headers: HeaderMap, body: Body) -> Answer {
    let (node, limit) = (&site.node, site.node.arena.limits.max_message_bytes);
    if site.is_read_only && !method.starts_with("Get") && !method.starts_with("List") {
        return Err(Error::RoleNotAllowed("this view only shows what its command is playing".into()).into());
    }
    let too_long = |_| Limit::MessageBytes.reached(format!("the message is over the limit of {limit} bytes"));
    let body = tokio::time::timeout(READ_TIMEOUT, axum::body::to_bytes(body, limit)).await;
    let body = body.map_err(|_| Error::invalid("body", "did not arrive in time"))?.map_err(too_long)?;
    macro_rules! dispatch {
        ($($name:literal => $call:ident),*) => {
            match method.as_str() {
                $($name => Ok(json_response(&node.$call(site.caller(&headers)?, parse(&body)?).await?)),)*
                _ => Err(Error::invalid("method", format!("{} is not one of {}", quoted(&method), [$($name),*].join(", "))).into()),
            }
        };
    }
    dispatch!(
        "CreateGame" => create_game, "SubmitMove" => submit_move, "GetGame" => get_game, "Resign" => resign,
        "AbortGame" => abort_game, "ListRules" => list_rules, "ListGames" => list_games, "ListBots" => list_bots,
        "CreateTournament" => create_tournament, "GetTournament" => get_tournament,
        "ListTournaments" => list_tournaments, "ListTournamentGames" => list_tournament_games,
        "CancelTournament" => cancel_tournament
    )
}

/// Each reply is one event. The stream closes with an `end` or a `refusal` event, so that a client
/// can tell those from a broken connection.
pub fn events<T: Serialize + Send + 'static>(
    replies: impl Stream<Item = Result<T, Error>> + Send + 'static,
    id: fn(&T) -> Option<u64>,
) -> Answer {
    let mut is_over = false;
    let events = replies.map(Some).chain(stream::iter([None])).filter_map(move |reply| {
        let is_last = !matches!(reply, Some(Ok(_)));
        let event = match reply {
            Some(Ok(reply)) => id(&reply)
                .iter()
                .fold(Event::default(), |event, id| event.id(id.to_string()))
                .data(to_json(&reply).unwrap_or_default()),
            Some(Err(error)) => Event::default().event("refusal").data(Refusal(error).body().to_string()),
            None => Event::default().event("end").data("{}"),
        };
        let was_over = std::mem::replace(&mut is_over, is_last);
        std::future::ready((!was_over).then_some(Ok::<_, Infallible>(event)))
    });
    Ok(Sse::new(events).into_response())
}

pub async fn game(State(site): State<Arc<Site>>, Path(game_id): Path<String>, headers: HeaderMap) -> Answer {
    let after_sequence = match text_of(&headers, "last-event-id") {
        "" => 0,
        id => id.parse().map_err(|_| Error::invalid("Last-Event-ID", "must be an event's id"))?,
    };
    let message = pb::WatchGameRequest { game_id, after_sequence, seat_token: text_of(&headers, "seat-token").into() };
    events(site.node.watch_game(site.caller(&headers)?, message).await?, |reply| match &reply.update {
        Some(pb::watch_game_response::Update::Event(event)) => Some(event.sequence),
        _ => None,
    })
}

/// Reads `bot=NAME`, `rules=SPEC` and any number of `label.KEY=VALUE`.
pub fn filter(parameters: Vec<(String, String)>) -> Result<pb::GameFilter, Error> {
    let mut filter = pb::GameFilter::default();
    for (name, value) in parameters {
        match (name.as_str(), name.strip_prefix("label.")) {
            ("bot", _) => filter.bot = value,
            ("rules", _) => filter.rules = value,
            (_, Some(key)) => _ = filter.labels.insert(key.into(), value),
            _ => return Err(Error::invalid("query", format!("{} is not bot, rules or label.KEY", quoted(&name)))),
        }
    }
    Ok(filter)
}

/// The feed has no past to resume from, so a client that comes back is told that it fell behind.
pub async fn all_games(State(site): State<Arc<Site>>, Query(parameters): Parameters, headers: HeaderMap) -> Answer {
    let message = pb::WatchGamesRequest { filter: Some(filter(parameters)?) };
    let replies = site.node.watch_games(site.caller(&headers)?, message).await?;
    let fell_behind =
        pb::WatchGamesResponse { update: Some(pb::watch_games_response::Update::FellBehind(pb::FellBehind {})) };
    events(stream::iter(headers.contains_key("last-event-id").then_some(Ok(fell_behind))).chain(replies), |_| Some(0))
}

pub async fn tournament(
    State(site): State<Arc<Site>>,
    Path(tournament_id): Path<String>,
    headers: HeaderMap,
) -> Answer {
    let replies =
        site.node.watch_tournament(site.caller(&headers)?, pb::WatchTournamentRequest { tournament_id }).await?;
    events(replies, |reply| Some(reply.tournament.as_ref()?.games_played.into()))
}

pub async fn metrics(State(site): State<Arc<Site>>, headers: HeaderMap) -> Answer {
    Ok((
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        site.node.metrics(site.caller(&headers)?).await?,
    )
        .into_response())
}
