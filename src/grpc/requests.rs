//! Reads the messages of a call.

use std::error::Error as _;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures_util::{Stream, TryStreamExt};
use http_body_util::BodyExt;
use tonic::body::Body;
use tonic::codec::{BufferSettings, DecodeBuf, Decoder};
use tonic::codegen::http::HeaderMap;
use tonic::metadata::MetadataValue;
use tonic::{Code, Status, Streaming};

use crate::error::Error;
use crate::node::{Cadence, Node};

/// Leaves a message as its bytes.
struct Undecoded;

impl Decoder for Undecoded {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, message: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(message.copy_to_bytes(message.remaining())))
    }

    fn buffer_settings(&self) -> BufferSettings {
        const USUAL_REQUEST_BYTES: usize = 256;
        BufferSettings::new(USUAL_REQUEST_BYTES, USUAL_REQUEST_BYTES)
    }
}

/// Refuses compression, as gRPC's own rules say to.
pub fn check_encoding(headers: &HeaderMap) -> Result<(), Status> {
    if headers.get("grpc-encoding").is_none_or(|encoding| encoding == "identity") {
        return Ok(());
    }
    let mut status = Status::unimplemented("this server takes no compressed messages");
    status.metadata_mut().insert("grpc-accept-encoding", MetadataValue::from_static("identity"));
    Err(status)
}

/// The body, ended with a refusal if it stops halfway.
pub fn in_time(
    node: &Node,
    body: Body,
    cadence: Cadence,
) -> impl http_body::Body<Data = Bytes, Error = Status> + use<> {
    node.inbound.watch(body, cadence).map_err(|error| {
        let mut status = Status::from(error.clone());
        status.set_source(Arc::new(error));
        status
    })
}

pub async fn only_message(node: &Node, body: Body) -> Result<Bytes, Status> {
    let limit = Some(node.arena.limits.max_message_bytes);
    let mut messages = Streaming::new_request(Undecoded, in_time(node, body, Cadence::WholeBody), None, limit);
    let reword = |status: Status| refusal_in(node, &status).map_or(status, Status::from);
    let message = messages.message().await.map_err(reword)?;
    let is_alone = messages.message().await.map_err(reword)?.is_none();
    let message =
        message.filter(|_| is_alone).ok_or_else(|| Status::internal("this call takes exactly one message"))?;
    Ok(node.inbound.accept(message)?)
}

pub fn stream(node: Arc<Node>, body: Body) -> impl Stream<Item = Result<Bytes, Error>> + Unpin {
    let limit = Some(node.arena.limits.max_message_bytes);
    Streaming::new_request(Undecoded, in_time(&node, body, Cadence::EachMessage), None, limit).map_err(move |status| {
        let unreadable = || Error::invalid("message", format!("cannot be read: {}", status.message()));
        refusal_in(&node, &status).unwrap_or_else(unreadable)
    })
}

fn refusal_in(node: &Node, status: &Status) -> Option<Error> {
    // tonic's decoder has this code for nothing else.
    if status.code() == Code::OutOfRange {
        return Some(node.oversized_message());
    }
    status.source()?.downcast_ref().cloned()
}
