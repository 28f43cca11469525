//! Serves one gRPC call of `referee.v1`. Generated server code is not used, because it would decode and encode every
//! message on the clock's thread, and copy a shared reply for each caller.

use std::sync::Arc;

use futures_util::{Stream, StreamExt, TryStreamExt};
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::{Request, Response};

use super::compression::Compression;
use super::replies;
use super::requests::{ArrivedMessage, RequestBody};
use crate::auth::Caller;
use crate::error::Error;
use crate::node::rpc::{self, Reply, Rpc, RpcShape};
use crate::node::{Connection, Node, Replies};
use crate::wire::pb::watch_game_response;
use crate::wire::{Format, PlayReplyEncoder, TurnTime};

/// `path` is such as `/referee.v1.RefereeService/SubmitMove`.
pub fn rpc_at(path: &str) -> Option<&'static dyn Rpc> {
    let (service, name) = path.strip_prefix('/')?.split_once('/')?;
    rpc::find(service, name)
}

pub async fn serve(rpc: &'static dyn Rpc, node: Arc<Node>, request: Request<Body>) -> Response<Body> {
    match try_serve(rpc, &node, request).await {
        Ok(response) => response,
        Err(status) => replies::refuse(&node.admission, status).into_http(),
    }
}

async fn try_serve(rpc: &'static dyn Rpc, node: &Arc<Node>, request: Request<Body>) -> Result<Response<Body>, Status> {
    let (mut head, body) = request.into_parts();
    let compression = Compression::of(&head.headers)?;
    let connection = head.extensions.remove::<Arc<Connection>>();
    let pending = match node.admission.identify_caller(&head.headers, connection.as_ref(), rpc.auth()).await {
        Ok(pending) => pending,
        Err(refusal) => {
            Box::pin(node.inbound.discard(&head.headers, body)).await;
            return Err(refusal.into());
        }
    };
    drop(head);
    let body = RequestBody { body, compression };
    if rpc.shape() == RpcShape::Play {
        let caller = node.admission.admit(pending, || false).await?;
        // Boxed, to keep other calls' futures small.
        return Ok(Box::pin(play(node, &caller, body, connection)).await?);
    }

    let (caller, mut call) = match body.only_message(node).await {
        Ok(ArrivedMessage::Plain(bytes)) => {
            let mut call = rpc.receive(Format::Grpc, bytes);
            (node.admission.admit(pending, || call.has_valid_token(node)).await?, call)
        }
        // A request that is large or unreadable counts against its address, whatever token it may have.
        other => {
            let caller = node.admission.admit(pending, || false).await?;
            (caller, rpc.receive(Format::Grpc, other?.into_plain(node).await?))
        }
    };
    let reply = rpc::answer(node, &caller, &mut *call).await?;
    Ok(respond(node, reply, connection))
}

async fn play(
    node: &Arc<Node>,
    caller: &Caller,
    body: RequestBody,
    connection: Option<Arc<Connection>>,
) -> Result<Response<Body>, Error> {
    let throttle = caller.account().map(|account| account.throttle.clone()).unwrap_or_default();
    let updates = node.router.play(caller, body.stream(node.clone(), throttle).boxed()).await?;
    let updates = keep_open_during_turns(node, connection, updates, |reply| reply.turn_time);
    Ok(replies::messages_by(PlayReplyEncoder, updates))
}

fn respond(node: &Arc<Node>, reply: Reply, connection: Option<Arc<Connection>>) -> Response<Body> {
    match reply {
        Reply::Message(frame) => replies::one(node, frame),
        Reply::Messages(frames) => {
            let node = node.clone();
            replies::encoded(frames.map_ok(move |frame| node.outbound.deliver(frame)).try_flatten().boxed())
        }
        Reply::GameUpdates(updates) => {
            replies::messages(keep_open_during_turns(node, connection, updates, |reply| match &reply.update {
                Some(watch_game_response::Update::Turn(turn)) => Some(turn.into()),
                _ => None,
            }))
        }
        Reply::FeedUpdates(updates) => replies::messages(updates),
    }
}

/// Keeps the connection open for as long as each turn on it may take, even if it answers no pings.
fn keep_open_during_turns<T: 'static>(
    node: &Node,
    connection: Option<Arc<Connection>>,
    replies: Replies<T>,
    turn_in: fn(&T) -> Option<TurnTime>,
) -> impl Stream<Item = Result<T, Error>> + use<T> {
    let idle_timeout = node.arena.limits.idle_timeout;
    replies.inspect_ok(move |reply: &T| {
        if let Some(connection) = &connection
            && let Some(TurnTime { left, margin }) = turn_in(reply)
        {
            connection.keep_open_for(left.unwrap_or(idle_timeout) + margin);
        }
    })
}
