//! Middleware that puts each request through the node's admission.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::FutureExt;

use super::replies::{RefusalReason, WebResult};
use super::{WebState, api};
use crate::node::AuthRequirement;
use crate::wire::trace_context;

/// For requests with no body. Their handlers find the caller among the extensions.
pub async fn admit(State(state): State<Arc<WebState>>, mut request: Request, next: Next) -> WebResult {
    let node = &state.node;
    let headers = request.headers().clone();
    let path = request.uri().path().to_owned();
    let connection = request.extensions().get().cloned();
    let pending = node.admission.identify_caller(&headers, connection.as_ref(), AuthRequirement::RoleOrToken).await?;
    let of_page = path.strip_prefix("/page/hints/").or(path.strip_prefix("/page/record/"));
    let game = of_page.or_else(|| path.strip_prefix("/api/games/")?.strip_suffix("/events"));
    let has_token = || game.is_some_and(|game| node.games.is_seat_token(game, api::text_of(&headers, "seat-token")));
    request.extensions_mut().insert(node.admission.admit(pending, has_token).await?);
    Ok(next.run(request).await)
}

/// For what needs no key.
pub async fn admit_keyless(State(state): State<Arc<WebState>>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    state.node.admission.admit_keyless(&head.headers, head.extensions.get()).await;
    next.run(Request::from_parts(head, body)).await
}

pub async fn count_refusals(State(state): State<Arc<WebState>>, request: Request, next: Next) -> Response {
    let response = next.run(request).await;
    if let Some(RefusalReason(reason)) = response.extensions().get() {
        state.node.admission.count_refusal(reason);
    }
    response
}

pub async fn trace_call(request: Request, next: Next) -> Response {
    trace_context::scope(trace_context::of_request(request.headers()), next.run(request).boxed()).await
}
