//! The [`Router`] of a node in a cluster: it answers a call locally, or forwards it to the node that should answer.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, Stream, StreamExt, stream};
use tokio::sync::oneshot;
use tonic::{Response, Status, Streaming};

use super::peer::{Peer, PeerClient};
use super::route_finder::{Destination, RouteFinder};
use super::stream_forwarder::StreamForwarder;
use super::view::ClusterView;
use super::{envelope, merged_feed};
use crate::auth::{Caller, StreamQuota};
use crate::error::Error;
use crate::game::Filter;
use crate::node::Node;
use crate::node::router::{LocalRouter, Router};
use crate::node::rpc::{Call, Reply, Target};
use crate::node::streams::{Replies, holding};
use crate::tournament::{CrossTableDetail, TournamentSnapshot};
use crate::wire::{Format, PlayReply, pb, peer};

pub struct ClusterRouter {
    pub(super) view: Arc<ClusterView>,
    pub(super) routes: Arc<RouteFinder>,
    pub(super) local: Arc<LocalRouter>,
    /// A stream that is only forwarded counts against this node's limit too.
    pub(super) streams: Arc<StreamQuota>,
    pub(super) forwarder: Arc<StreamForwarder>,
}

#[tonic::async_trait]
impl Router for ClusterRouter {
    fn answer<'a>(
        &'a self,
        node: &'a Node,
        caller: &'a Caller,
        call: &'a mut dyn Call,
    ) -> BoxFuture<'a, Result<Reply, Error>> {
        self.answer_with_retries(node, caller, call).boxed()
    }

    async fn watch_game(
        &self,
        caller: &Caller,
        request: pb::WatchGameRequest,
        format: Format,
    ) -> Result<Replies<pb::WatchGameResponse>, Error> {
        self.forwarder.watch_game(caller, request, format).await
    }

    async fn watch_games(
        &self,
        caller: &Caller,
        filter: Filter,
        format: Format,
    ) -> Result<Replies<pb::WatchGamesResponse>, Error> {
        merged_feed::open(self.forwarder.clone(), caller, filter, format).await
    }

    async fn watch_tournament(
        &self,
        caller: &Caller,
        id: &str,
        meetings: CrossTableDetail,
        format: Format,
    ) -> Result<Replies<TournamentSnapshot>, Error> {
        self.forwarder.watch_tournament(caller, id.into(), meetings, format).await
    }

    async fn play(&self, caller: &Caller, requests: Replies<Bytes>) -> Result<Replies<PlayReply>, Error> {
        caller.may_connect()?;
        let replies = match self.routes.search(Target::Coordinator).find().await? {
            Destination::Local => self.view.while_coordinator(self.local.play(caller, requests).await?),
            Destination::Peer(peer) => self.forward_play(&peer, caller, requests).await?,
        };
        Ok(caller.until_access_ends(replies))
    }

    async fn fetch_page(
        &self,
        caller: &Caller,
        target: Target,
        request: peer::GetPageRequest,
    ) -> Result<Option<Replies<peer::GetPageResponse>>, Error> {
        let mut search = self.routes.search(target);
        while let Destination::Peer(peer) = search.find().await? {
            let permit = self.streams.take(caller.account())?;
            let request = request.clone();
            self.view.metrics.streams_forwarded.inc();
            match peer.open_stream(|mut client: PeerClient| async move { client.get_page(request).await }).await {
                Ok(parts) => return Ok(Some(self.view.while_serving(holding(parts, permit)))),
                Err(error) => search.retry_after(error, true).await?,
            }
        }
        Ok(None)
    }
}

impl ClusterRouter {
    async fn answer_with_retries(&self, node: &Node, caller: &Caller, call: &mut dyn Call) -> Result<Reply, Error> {
        let route = call.route(node, caller).await?;
        let mut search = self.routes.search(route.target);
        loop {
            let answer = match search.find().await? {
                Destination::Local => call.handle(node, caller).await,
                // Boxed, to keep a local call's future small.
                Destination::Peer(peer) => Box::pin(self.forward(&peer, caller, call)).await,
            };
            match answer {
                Ok(reply) => return Ok(reply),
                Err(error) => search.retry_after(error, route.is_idempotent).await?,
            }
        }
    }

    async fn forward(&self, peer: &Peer, caller: &Caller, call: &dyn Call) -> Result<Reply, Error> {
        self.view.metrics.calls_forwarded.inc();
        let envelope = envelope::wrap(call.rpc().name(), caller, call.format(), call.bytes().clone());
        let request = peer::AnswerRequest { call: Some(envelope) };
        let response = peer.call(|mut client: PeerClient| async move { client.answer(request).await }).await?;
        Ok(Reply::Message(response.reply))
    }

    async fn forward_play(
        &self,
        peer: &Peer,
        caller: &Caller,
        mut requests: Replies<Bytes>,
    ) -> Result<Replies<PlayReply>, Error> {
        let permit = self.streams.take(caller.account())?;
        self.view.metrics.streams_forwarded.inc();

        // An error in the bot's own half of the stream is found on this node, and is given as the last reply.
        let (report_error, mut request_error) = oneshot::channel();
        let key_hash = caller.key_hash().into();
        let messages = async_stream::stream! {
            yield peer::PlayRequest { key_hash, ..Default::default() };
            while let Some(request) = requests.next().await {
                match request {
                    Ok(message) => yield peer::PlayRequest { message, ..Default::default() },
                    Err(error) => {
                        let _ = report_error.send(error);
                        break;
                    }
                }
            }
        };
        let replies = match peer.open_stream(|client| start_play(client, messages)).await {
            Ok(replies) => replies,
            Err(error) => return Err(request_error.try_recv().unwrap_or_else(|_| for_clients(error))),
        };
        let replies = holding(replies, permit).map(|reply| Format::Grpc.decode::<pb::PlayResponse>(reply?.message));
        let replies = replies.map(|reply| reply.map(PlayReply::from));
        let last = stream::once(async move { request_error.try_recv().ok().map(Err) }).filter_map(std::future::ready);
        Ok(self.view.while_serving(replies.chain(last)))
    }
}

/// Written inside an async function, this call cannot be proved to be `Send`.
fn start_play(
    mut client: PeerClient,
    messages: impl Stream<Item = peer::PlayRequest> + Send + 'static,
) -> BoxFuture<'static, Result<Response<Streaming<peer::PlayResponse>>, Status>> {
    async move { client.play(messages).await }.boxed()
}

/// Only nodes know what to do with `NotOwner`.
fn for_clients(error: Error) -> Error {
    match error {
        Error::NotOwner => Error::NodeUnavailable("the coordinator is changing".into()),
        other => other,
    }
}
