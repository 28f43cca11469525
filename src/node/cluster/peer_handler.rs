//! Answers the calls that other nodes send or forward to this one. It never forwards them again.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{Stream, StreamExt, TryStreamExt};
use prost::Message;

use super::envelope::{self, WATCH_GAME, WATCH_GAMES, WATCH_TOURNAMENT};
use super::heartbeats::Heartbeats;
use super::route_finder::RouteFinder;
use super::view::ClusterView;
use crate::auth::Caller;
use crate::compute::Executor;
use crate::error::Error;
use crate::node::Node;
use crate::node::key_manager::KeyManager;
use crate::node::router::{LocalRouter, Router};
use crate::node::rpc::{self, RpcRequest, Target};
use crate::node::streams::Replies;
use crate::tournament::{CrossTableDetail, TournamentSnapshot};
use crate::wire::{Format, PlayReply, decode, pb, peer};

/// Makes one of the dashboard's pages on this node.
pub type PageHandler =
    Arc<dyn Fn(peer::GetPageRequest) -> BoxFuture<'static, Replies<peer::GetPageResponse>> + Send + Sync>;

pub struct PeerHandler {
    pub(super) proof: blake3::Hash,
    pub(super) view: Arc<ClusterView>,
    pub(super) routes: Arc<RouteFinder>,
    pub(super) heartbeats: Arc<Heartbeats>,
    pub(super) local: Arc<LocalRouter>,
    pub(super) keys: Arc<KeyManager>,
}

impl PeerHandler {
    /// Whether `proof` shows that its sender has the cluster's secret.
    pub fn is_peer(&self, proof: &[u8]) -> bool {
        // Equality of BLAKE3 hashes takes constant time.
        blake3::Hash::from_hex(proof).is_ok_and(|given| given == self.proof)
    }

    pub fn heartbeat(&self, heartbeat: peer::BeatRequest) -> Result<(), Error> {
        self.heartbeats.receive(heartbeat)
    }

    pub async fn answer(&self, node: &Node, sent: peer::Call) -> Result<Bytes, Error> {
        let rpc = rpc::find_unary(&sent.method).ok_or_else(|| unknown_method(&sent.method))?;
        let caller = self.identify(&sent.key_hash).await?;
        let mut call = rpc.receive(envelope::format_of(&sent), sent.request);
        let route = call.route(node, &caller).await?;
        self.routes.check_is_local(route.target).await?;
        call.handle(node, &caller).await?.into_message()
    }

    pub async fn follow(
        &self,
        executor: &Executor,
        request: peer::FollowRequest,
    ) -> Result<Replies<peer::FollowResponse>, Error> {
        let sent = request.call.unwrap_or_default();
        let caller = &self.identify(&sent.key_hash).await?;
        // The request itself is always in protobuf.
        let format = envelope::format_of(&sent);
        match &*sent.method {
            WATCH_GAME => {
                let message: pb::WatchGameRequest =
                    RpcRequest::new(caller, Format::Grpc, &sent.request, executor).message().await?;
                self.routes.check_is_local(Target::Game(decode::game_id(&message.game_id)?)).await?;
                let updates = self.local.watch_game(caller, message, format).await?;
                Ok(self.view.while_serving(updates.map_ok(wrap_message)))
            }
            WATCH_GAMES => {
                let mut request = RpcRequest::new(caller, Format::Grpc, &sent.request, executor);
                let filter = self.local.game_lists.parse_feed_request(&mut request).await?;
                Ok(self.local.watch_games(caller, filter, format).await?.map_ok(wrap_message).boxed())
            }
            WATCH_TOURNAMENT => {
                let pb::WatchTournamentRequest { tournament_id, omit_meetings } =
                    RpcRequest::new(caller, Format::Grpc, &sent.request, executor).message().await?;
                let meetings = if request.only_small_cross_tables {
                    CrossTableDetail::SmallGroups
                } else {
                    CrossTableDetail::unless_omitted(omit_meetings)
                };
                self.routes.check_is_local(Target::Coordinator).await?;
                let snapshots = self.local.watch_tournament(caller, &tournament_id, meetings, format).await?;
                Ok(self.view.while_coordinator(snapshots.map_ok(wrap_snapshot).boxed()))
            }
            other => Err(unknown_method(other)),
        }
    }

    pub async fn play(
        &self,
        mut requests: impl Stream<Item = Result<peer::PlayRequest, Error>> + Unpin + Send + 'static,
    ) -> Result<Replies<PlayReply>, Error> {
        let key_hash = requests.try_next().await?.unwrap_or_default().key_hash;
        self.routes.check_is_local(Target::Coordinator).await?;
        let caller = self.identify(&key_hash).await?;
        let replies = self.local.play(&caller, requests.map_ok(|request| request.message).boxed()).await?;
        Ok(self.view.while_coordinator(replies))
    }

    pub async fn get_page(
        &self,
        pages: &PageHandler,
        request: peer::GetPageRequest,
    ) -> Result<Replies<peer::GetPageResponse>, Error> {
        match decode::game_id(&request.game_id) {
            Ok(game) => {
                self.routes.check_is_local(Target::Game(game)).await?;
                Ok(self.view.while_serving(pages(request).await))
            }
            Err(_) => {
                self.routes.check_is_local(Target::Coordinator).await?;
                Ok(self.view.while_coordinator(pages(request).await))
            }
        }
    }

    async fn identify(&self, key_hash: &[u8]) -> Result<Caller, Error> {
        if let Ok(caller) = self.keys.keyring.identify_by_hash(key_hash) {
            return Ok(caller);
        }
        // The other node may have heard of a new key first.
        Box::pin(self.keys.sync_with_other_nodes()).await;
        self.keys.keyring.identify_by_hash(key_hash)
    }
}

fn unknown_method(method: &str) -> Error {
    Error::NodeUnavailable(format!("another node's release has no {method}"))
}

fn wrap_message(message: impl Message) -> peer::FollowResponse {
    peer::FollowResponse { message: message.encode_to_vec().into(), ..Default::default() }
}

fn wrap_snapshot(snapshot: TournamentSnapshot) -> peer::FollowResponse {
    peer::FollowResponse {
        message: snapshot.reply,
        is_running: snapshot.is_running,
        games_played: snapshot.games_played,
    }
}
