//! In a cluster, forwards the dashboard's requests that another node must answer.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use axum::{Extension, Router};
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use tower::ServiceExt;

use super::WebState;
use super::api::CallerExtension;
use super::replies::WebResult;
use crate::error::Error;
use crate::node::{PageHandler, Target};
use crate::wire::{decode, peer};

const HEADERS_PASSED_ON: [&str; 5] =
    ["authorization", "seat-token", "content-type", "retry-after", "x-accel-buffering"];

fn target_of(path: &str) -> Option<Target> {
    let (page, rest) = path.strip_prefix("/page/").map(|rest| rest.split_once('/').unwrap_or((rest, "")))?;
    match page {
        "hints" | "record" => decode::game_id(rest).ok().map(Target::Game),
        "overview" | "tournaments" | "matches" => Some(Target::Coordinator),
        _ => None,
    }
}

pub async fn forward(
    State(state): State<Arc<WebState>>,
    Extension(caller): CallerExtension,
    request: Request,
    next: Next,
) -> WebResult {
    let Some(target) = target_of(request.uri().path()) else {
        return Ok(next.run(request).await);
    };
    let game_id = if let Target::Game(id) = target { id.to_string() } else { String::new() };
    let path = request.uri().path_and_query().map(ToString::to_string).unwrap_or_default();
    let asked = peer::GetPageRequest { path, headers: to_wire(request.headers()).collect(), game_id };
    let Some(mut parts) = state.node.router.fetch_page(&caller, target, asked).await? else {
        return Ok(next.run(request).await);
    };
    let head = parts.try_next().await?.unwrap_or_default();
    let mut response = Response::new(Body::from_stream(parts.map_ok(|part| part.body)));
    *response.status_mut() = StatusCode::from_u16(head.status as u16).unwrap_or(StatusCode::BAD_GATEWAY);
    *response.headers_mut() = from_wire(head.headers);
    Ok(response)
}

/// Answers forwarded requests. The node that took the request has already checked where it came from.
pub fn answer_with(router: Router) -> PageHandler {
    Arc::new(move |asked| {
        let mut request = Request::new(Body::empty());
        *request.uri_mut() = asked.path.parse().unwrap_or_default();
        *request.headers_mut() = from_wire(asked.headers);
        let answer = router.clone().oneshot(request).map(|answer| {
            let response = answer.unwrap_or_else(|never| match never {});
            let status = response.status().as_u16().into();
            let headers = to_wire(response.headers()).collect();
            let body = response.into_body().into_data_stream().map_err(|error| Error::Internal(error.to_string()));
            let head = peer::GetPageResponse { status, headers, ..Default::default() };
            stream::iter([Ok(head)])
                .chain(body.map_ok(|body| peer::GetPageResponse { body, ..Default::default() }))
                .boxed()
        });
        answer.boxed()
    })
}

fn to_wire(headers: &HeaderMap) -> impl Iterator<Item = (String, Bytes)> {
    HEADERS_PASSED_ON
        .into_iter()
        .filter_map(|name| Some((name.into(), Bytes::copy_from_slice(headers.get(name)?.as_bytes()))))
}

fn from_wire(headers: impl IntoIterator<Item = (String, Bytes)>) -> HeaderMap {
    let header = |(name, value): (String, Bytes)| {
        Some((HeaderName::try_from(name).ok()?, HeaderValue::from_maybe_shared(value).ok()?))
    };
    headers.into_iter().filter_map(header).collect()
}
