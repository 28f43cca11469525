//! Answers, refusals and server-sent events.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde_json::json;
use tonic::Code;

use crate::error::{Error, Limit};
use crate::node::{Node, Outbound, Replies, to_the_end};
use crate::wire::{classify, json_line, refusal_message};

const JSON: [(header::HeaderName, &str); 1] = [(header::CONTENT_TYPE, "application/json")];

pub type Answer = Result<Response, Refusal>;

pub struct Refusal(Error);

impl<E: Into<Error>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl Refusal {
    fn body(&self) -> Bytes {
        let (code, reason) = classify(&self.0);
        json_line(&json!({ "code": code as i32, "reason": reason, "message": refusal_message(&self.0) }))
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
        let wait = self.0.retry_after().map(|wait| (header::RETRY_AFTER, wait.as_secs().max(1)));
        (status, JSON, AppendHeaders(wait), self.body()).into_response()
    }
}

/// `line` is one line of JSON.
pub fn json(node: &Node, line: Bytes) -> Answer {
    let length = [(header::CONTENT_LENGTH, line.len())];
    let body = if Outbound::is_small(&line) { line.into() } else { Body::from_stream(node.outbound.deliver(line)) };
    Ok((JSON, length, body).into_response())
}

/// Each reply is one event, with the id that `id` gives.
pub fn events<T: Serialize + Send + 'static>(
    replies: impl Stream<Item = Result<T, Error>> + Send + 'static,
    id: fn(&T) -> Option<u64>,
) -> Answer {
    let event = move |reply| [start_of_event(id(&reply)), json_line(&reply), Bytes::from_static(b"\n")].concat().into();
    event_stream(replies.map_ok(event).boxed())
}

/// Like [`events`], for lines of JSON that may be large and shared. Each comes with its id.
pub fn shared_events(
    node: Arc<Node>,
    lines: impl Stream<Item = Result<(Option<u64>, Bytes), Error>> + Send + 'static,
) -> Answer {
    let event = move |(id, line)| {
        let [start, end] = [start_of_event(id), Bytes::from_static(b"\n")].map(|piece| stream::iter([Ok(piece)]));
        start.chain(node.outbound.deliver(line)).chain(end)
    };
    event_stream(lines.map_ok(event).try_flatten().boxed())
}

fn start_of_event(id: Option<u64>) -> Bytes {
    id.map_or(Bytes::from_static(b"data: "), |id| format!("id: {id}\ndata: ").into())
}

/// The stream closes with an `end` or a `refusal` event, so that a client can tell those from a broken connection.
fn event_stream(pieces: Replies<Bytes>) -> Answer {
    let last_event = |end| match end {
        Ok(()) => Some(Bytes::from_static(b"event: end\ndata: {}\n\n")),
        // That comes in the middle of an event, which must not look complete.
        Err(Error::LimitReached { limit: Limit::BufferedBytes, .. }) => None,
        Err(error) => Some([b"event: refusal\ndata: ", &*Refusal(error).body(), b"\n"].concat().into()),
    };
    let pieces = to_the_end(pieces.map_ok(Some), last_event).filter_map(std::future::ready);
    let body = Body::from_stream(pieces.map(Ok::<_, Infallible>));
    Ok(([(header::CONTENT_TYPE, "text/event-stream")], body).into_response())
}
