//! Writes the messages of a call, and its status.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use prost::Message;
use tonic::Status;
use tonic::body::Body;
use tonic::codec::{Codec, EncodeBody, Encoder};
use tonic::codegen::http::header::CONTENT_TYPE;
use tonic::codegen::http::{HeaderMap, Response};
use tonic::metadata::GRPC_CONTENT_TYPE;

use crate::error::Error;
use crate::node::{Admission, Node, Outbound, Replies, to_the_end};
use crate::wire::{SmallBufferCodec, refusal_reason};

/// `reply` is a whole frame.
pub fn one(node: &Node, reply: Bytes) -> Response<Body> {
    if !Outbound::is_small(&reply) {
        return encoded(node.outbound.deliver(reply));
    }
    let frames = [Frame::data(reply), trailers(&Status::ok(""))];
    with_body(Body::new(StreamBody::new(stream::iter(frames.map(Ok::<_, Infallible>)))))
}

/// `frames` may be cut anywhere.
pub fn encoded(frames: Replies<Bytes>) -> Response<Body> {
    let end = |end: Result<(), _>| trailers(&end.map_or_else(Status::from, |()| Status::ok("")));
    let frames = to_the_end(frames.map_ok(Frame::data), end);
    with_body(Body::new(StreamBody::new(frames.map(Ok::<_, Infallible>))))
}

/// For small messages, which are gathered into one write if they come together.
pub fn messages<M: Message + 'static>(
    messages: impl Stream<Item = Result<M, Error>> + Send + 'static,
) -> Response<Body> {
    messages_by(SmallBufferCodec::<M, ()>::default().encoder(), messages)
}

pub fn messages_by<E: Encoder<Error = Status> + Send + 'static>(
    encoder: E,
    messages: impl Stream<Item = Result<E::Item, Error>> + Send + 'static,
) -> Response<Body> {
    with_body(Body::new(EncodeBody::new_server(encoder, messages.err_into(), None, Default::default(), None)))
}

/// Counts the refusal, unless it is gRPC's own and has no reason.
pub fn refuse(admission: &Admission, status: Status) -> Status {
    if let Some(reason) = refusal_reason(&status) {
        admission.count_refusal(&reason);
    }
    status
}

fn trailers(status: &Status) -> Frame<Bytes> {
    let mut trailers = HeaderMap::with_capacity(1);
    // It fails only for text that no header can hold, and the message is escaped.
    let _ = status.add_header(&mut trailers);
    Frame::trailers(trailers)
}

fn with_body(body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, GRPC_CONTENT_TYPE);
    response
}
