//! Takes each call to the node that should answer it. Outside a cluster, that is always this node.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;

use super::rpc::{Call, Reply, Target};
use super::services::{BotService, GameListService, GameService, TournamentService};
use super::{Node, Replies};
use crate::auth::Caller;
use crate::error::Error;
use crate::game::Filter;
use crate::tournament::{CrossTableDetail, TournamentSnapshot};
use crate::wire::{Format, PlayReply, pb, peer};

#[tonic::async_trait]
pub trait Router: Send + Sync {
    /// For a unary RPC.
    fn answer<'a>(
        &'a self,
        node: &'a Node,
        caller: &'a Caller,
        call: &'a mut dyn Call,
    ) -> BoxFuture<'a, Result<Reply, Error>>;

    async fn watch_game(
        &self,
        caller: &Caller,
        request: pb::WatchGameRequest,
        format: Format,
    ) -> Result<Replies<pb::WatchGameResponse>, Error>;

    async fn watch_games(
        &self,
        caller: &Caller,
        filter: Filter,
        format: Format,
    ) -> Result<Replies<pb::WatchGamesResponse>, Error>;

    async fn watch_tournament(
        &self,
        caller: &Caller,
        id: &str,
        meetings: CrossTableDetail,
        format: Format,
    ) -> Result<Replies<TournamentSnapshot>, Error>;

    /// Each of `requests` is a `PlayRequest`, in protobuf. The replies end if the caller's key is revoked.
    async fn play(&self, caller: &Caller, requests: Replies<Bytes>) -> Result<Replies<PlayReply>, Error>;

    /// Fetches one of the dashboard's pages from another node. `None` if this node should make the page itself.
    async fn fetch_page(
        &self,
        caller: &Caller,
        target: Target,
        request: peer::GetPageRequest,
    ) -> Result<Option<Replies<peer::GetPageResponse>>, Error>;
}

/// Answers every call on this node.
pub(super) struct LocalRouter {
    pub games: Arc<GameService>,
    pub game_lists: Arc<GameListService>,
    pub tournaments: Arc<TournamentService>,
    pub bots: Arc<BotService>,
}

#[tonic::async_trait]
impl Router for LocalRouter {
    fn answer<'a>(
        &'a self,
        node: &'a Node,
        caller: &'a Caller,
        call: &'a mut dyn Call,
    ) -> BoxFuture<'a, Result<Reply, Error>> {
        call.handle(node, caller)
    }

    async fn watch_game(
        &self,
        caller: &Caller,
        request: pb::WatchGameRequest,
        format: Format,
    ) -> Result<Replies<pb::WatchGameResponse>, Error> {
        self.games.watch_game(caller, request, format).await
    }

    async fn watch_games(
        &self,
        caller: &Caller,
        filter: Filter,
        format: Format,
    ) -> Result<Replies<pb::WatchGamesResponse>, Error> {
        self.game_lists.watch_games(caller, filter, format)
    }

    async fn watch_tournament(
        &self,
        caller: &Caller,
        id: &str,
        meetings: CrossTableDetail,
        format: Format,
    ) -> Result<Replies<TournamentSnapshot>, Error> {
        self.tournaments.watch_tournament(caller, id, meetings, format).await
    }

    async fn play(&self, caller: &Caller, requests: Replies<Bytes>) -> Result<Replies<PlayReply>, Error> {
        self.bots.play(caller, requests).await
    }

    async fn fetch_page(
        &self,
        _: &Caller,
        _: Target,
        _: peer::GetPageRequest,
    ) -> Result<Option<Replies<peer::GetPageResponse>>, Error> {
        Ok(None)
    }
}
