//! Answers, refusals and server-sent events.

use std::convert::Infallible;
use std::fmt::Display;
use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde_json::json;
use tonic::Code;

use crate::auth::Caller;
use crate::error::{Error, Limit};
use crate::node::{Node, Outbound, Replies, to_the_end};
use crate::wire::{classify, json_line, refusal_message};

const JSON: [(header::HeaderName, &str); 1] = [(header::CONTENT_TYPE, "application/json")];

pub type WebResult = Result<Response, WebRefusal>;

/// The id of the `end` of a stream of snapshots, whose own ids cannot tell the last from the one before.
pub const LAST_ID: &str = "end";

pub struct WebRefusal(Error);

/// Among the extensions of a refusal's response.
#[derive(Clone)]
pub struct RefusalReason(pub String);

impl<E: Into<Error>> From<E> for WebRefusal {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl WebRefusal {
    fn body(&self) -> Bytes {
        let (code, reason) = classify(&self.0);
        json_line(&json!({ "code": code as i32, "reason": reason, "message": refusal_message(&self.0) }))
    }
}

impl IntoResponse for WebRefusal {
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
        let wait = self.0.retry_after().map(|wait| (header::RETRY_AFTER, wait.as_secs().max(1)));
        (status, JSON, AppendHeaders(wait), Extension(RefusalReason(classify(&self.0).1.into())), self.body())
            .into_response()
    }
}

/// `line` is one line of JSON.
pub fn json(node: &Node, line: Bytes) -> WebResult {
    let length = [(header::CONTENT_LENGTH, line.len())];
    let body = if Outbound::is_small(&line) { line.into() } else { Body::from_stream(node.outbound.deliver(line)) };
    Ok((JSON, length, body).into_response())
}

/// Each reply is one event, with the id that `id` gives.
pub fn events<T: Serialize + Send + 'static>(
    caller: &Caller,
    replies: Replies<T>,
    id: fn(&T) -> Option<u64>,
) -> WebResult {
    let event = move |reply| [start_of_event(id(&reply)), json_line(&reply), Bytes::from_static(b"\n")].concat().into();
    event_stream(caller.until_access_ends(replies).map_ok(event).boxed(), None)
}

/// Like [`events`], for lines of JSON that may be large and shared. Each comes with its id.
pub fn shared_events<I: Display + Send + 'static>(
    node: Arc<Node>,
    caller: &Caller,
    lines: Replies<(Option<I>, Bytes)>,
) -> WebResult {
    let event = move |(id, line)| {
        let [start, end] = [start_of_event(id), Bytes::from_static(b"\n")].map(|piece| stream::iter([Ok(piece)]));
        start.chain(node.outbound.deliver(line)).chain(end)
    };
    event_stream(caller.until_access_ends(lines).map_ok(event).try_flatten().boxed(), Some(LAST_ID))
}

/// An `EventSource` comes back after any end of its stream, until it is told this.
pub fn nothing_more() -> WebResult {
    Ok(StatusCode::NO_CONTENT.into_response())
}

fn start_of_event(id: Option<impl Display>) -> Bytes {
    id.map_or(Bytes::from_static(b"data: "), |id| format!("id: {id}\ndata: ").into())
}

/// The stream closes with an `end` or a `refusal` event, so that a client can tell those from a broken connection.
fn event_stream(pieces: Replies<Bytes>, last_id: Option<&str>) -> WebResult {
    let id_line = last_id.map(|id| format!("id: {id}\n")).unwrap_or_default();
    let last_event = move |end| match end {
        Ok(()) => Some(format!("{id_line}event: end\ndata: {{}}\n\n").into()),
        // That comes in the middle of an event, which must not look complete.
        Err(Error::LimitReached { limit: Limit::BufferedBytes, .. }) => None,
        Err(error) => Some([b"event: refusal\ndata: ", &*WebRefusal(error).body(), b"\n"].concat().into()),
    };
    let pieces = to_the_end(pieces.map_ok(Some), last_event).filter_map(std::future::ready);
    let body = Body::from_stream(pieces.map(Ok::<_, Infallible>));
    // Or nginx would hold events back until it had a buffer full.
    Ok(([("content-type", "text/event-stream"), ("x-accel-buffering", "no")], body).into_response())
}
