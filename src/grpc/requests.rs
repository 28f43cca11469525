//! Reads the messages of a call.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use http_body::Frame;
use http_body_util::StreamBody;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::HeaderMap;
use tonic::metadata::MetadataValue;

use super::messages::{Messages, Unreadable};
use crate::error::Error;
use crate::node::{Cadence, Node};

/// Refuses compression, as gRPC's own rules say to.
pub fn check_encoding(headers: &HeaderMap) -> Result<(), Status> {
    if headers.get("grpc-encoding").is_none_or(|encoding| encoding == "identity") {
        return Ok(());
    }
    let mut status = Status::unimplemented("this server takes no compressed messages");
    status.metadata_mut().insert("grpc-accept-encoding", MetadataValue::from_static("identity"));
    Err(status)
}

pub async fn only_message(node: &Node, body: Body) -> Result<Bytes, Status> {
    let mut messages = read(node, body, Cadence::WholeBody).map_err(|unreadable| status(node, unreadable));
    let message = messages.try_next().await?;
    let is_alone = messages.try_next().await?.is_none();
    let message =
        message.filter(|_| is_alone).ok_or_else(|| Status::internal("this call takes exactly one message"))?;
    Ok(node.inbound.accept(message)?)
}

pub fn stream(node: Arc<Node>, body: Body) -> impl Stream<Item = Result<Bytes, Error>> + Unpin {
    read(&node, body, Cadence::EachMessage).map_err(move |unreadable| match unreadable {
        Unreadable::TooLarge => node.oversized_message(),
        Unreadable::Malformed(problem) => Error::invalid("message", format!("cannot be read: {problem}")),
        Unreadable::Refused(error) => error,
    })
}

/// The body for a service that decodes with tonic, which then sees only messages that have arrived whole.
pub fn in_whole_messages(node: Arc<Node>, body: Body, cadence: Cadence) -> Body {
    let frames = read(&node, body, cadence).map_ok(|message| {
        let length = u32::try_from(message.len()).unwrap_or(u32::MAX);
        Frame::data(Bytes::from([&[0][..], &length.to_be_bytes(), &message].concat()))
    });
    Body::new(StreamBody::new(frames.map_err(move |unreadable| status(&node, unreadable))))
}

fn status(node: &Node, unreadable: Unreadable) -> Status {
    match unreadable {
        Unreadable::TooLarge => node.oversized_message().into(),
        Unreadable::Malformed(problem) => Status::internal(problem),
        Unreadable::Refused(error) => error.into(),
    }
}

fn read(node: &Node, body: Body, cadence: Cadence) -> impl Stream<Item = Result<Bytes, Unreadable>> + Unpin + use<> {
    Messages::new(node.inbound.watch(body, cadence), node.arena.limits.max_message_bytes)
}
