//! The services, over a node.

use std::sync::Arc;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use tonic::codegen::http::HeaderValue;
use tonic::codegen::http::header::AUTHORIZATION;
use tonic::{Request, Response, Status, Streaming};

use super::size_limit;
use crate::auth::Caller;
use crate::error::Error;
use crate::node::Node;
use crate::wire::pb;
use crate::wire::pb::referee_service_server::RefereeService;
use crate::wire::pb::tournament_service_server::TournamentService;

type Reply<T> = Result<Response<T>, Status>;

pub struct Services(pub Arc<Node>);

impl Services {
    fn caller<T>(&self, request: &Request<T>) -> Result<Caller<'_>, Error> {
        self.0.keys.identify(request.metadata().as_ref().get(AUTHORIZATION).map(HeaderValue::as_bytes))
    }
}

#[tonic::async_trait]
impl RefereeService for Services {
    async fn create_game(&self, request: Request<pb::CreateGameRequest>) -> Reply<pb::CreateGameResponse> {
        Ok(self.0.create_game(self.caller(&request)?, request.into_inner()).await?.into())
    }

    async fn submit_move(&self, request: Request<pb::SubmitMoveRequest>) -> Reply<pb::SubmitMoveResponse> {
        Ok(self.0.submit_move(self.caller(&request)?, request.into_inner()).await?.into())
    }

    async fn get_game(&self, request: Request<pb::GetGameRequest>) -> Reply<pb::GetGameResponse> {
        Ok(self.0.get_game(self.caller(&request)?, request.into_inner()).await?.into())
    }

    async fn resign(&self, request: Request<pb::ResignRequest>) -> Reply<pb::ResignResponse> {
        Ok(self.0.resign(self.caller(&request)?, request.into_inner()).await?.into())
    }

    async fn abort_game(&self, request: Request<pb::AbortGameRequest>) -> Reply<pb::AbortGameResponse> {
        Ok(self.0.abort_game(self.caller(&request)?, request.into_inner()).await?.into())
    }

    async fn list_rules(&self, request: Request<pb::ListRulesRequest>) -> Reply<pb::ListRulesResponse> {
        Ok(self.0.list_rules(self.caller(&request)?, request.into_inner()).await?.into())
    }

    async fn list_games(&self, request: Request<pb::ListGamesRequest>) -> Reply<pb::ListGamesResponse> {
        Ok(self.0.list_games(self.caller(&request)?, request.into_inner()).await?.into())
    }

    async fn list_bots(&self, request: Request<pb::ListBotsRequest>) -> Reply<pb::ListBotsResponse> {
        Ok(self.0.list_bots(self.caller(&request)?, request.into_inner()).await?.into())
    }

    type WatchGameStream = BoxStream<'static, Result<pb::WatchGameResponse, Status>>;

    async fn watch_game(&self, request: Request<pb::WatchGameRequest>) -> Reply<Self::WatchGameStream> {
        Ok(self.0.watch_game(self.caller(&request)?, request.into_inner()).await?.err_into().boxed().into())
    }

    type WatchGamesStream = BoxStream<'static, Result<pb::WatchGamesResponse, Status>>;

    async fn watch_games(&self, request: Request<pb::WatchGamesRequest>) -> Reply<Self::WatchGamesStream> {
        Ok(self.0.watch_games(self.caller(&request)?, request.into_inner()).await?.err_into().boxed().into())
    }

    type PlayStream = BoxStream<'static, Result<pb::PlayResponse, Status>>;

    async fn play(&self, request: Request<Streaming<pb::PlayRequest>>) -> Reply<Self::PlayStream> {
        let (caller, limit) = (self.caller(&request)?, self.0.arena.limits.max_message_bytes);
        let requests = request.into_inner().map_err(move |status| {
            let unreadable = || Error::invalid("message", format!("cannot be read: {}", status.message()));
            size_limit::refusal(&status, limit).unwrap_or_else(unreadable)
        });
        Ok(self.0.play(caller, requests).await?.err_into().boxed().into())
    }
}

#[tonic::async_trait]
impl TournamentService for Services {
    async fn create_tournament(
        &self,
        request: Request<pb::CreateTournamentRequest>,
    ) -> Reply<pb::CreateTournamentResponse> {
        Ok(self.0.create_tournament(self.caller(&request)?, request.into_inner()).await?.into())
    }

    async fn get_tournament(&self, request: Request<pb::GetTournamentRequest>) -> Reply<pb::GetTournamentResponse> {
        Ok(self.0.get_tournament(self.caller(&request)?, request.into_inner()).await?.into())
    }

    async fn list_tournaments(
        &self,
        request: Request<pb::ListTournamentsRequest>,
    ) -> Reply<pb::ListTournamentsResponse> {
        Ok(self.0.list_tournaments(self.caller(&request)?, request.into_inner()).await?.into())
    }

    async fn list_tournament_games(
        &self,
        request: Request<pb::ListTournamentGamesRequest>,
    ) -> Reply<pb::ListTournamentGamesResponse> {
        Ok(self.0.list_tournament_games(self.caller(&request)?, request.into_inner()).await?.into())
    }

    async fn cancel_tournament(
        &self,
        request: Request<pb::CancelTournamentRequest>,
    ) -> Reply<pb::CancelTournamentResponse> {
        Ok(self.0.cancel_tournament(self.caller(&request)?, request.into_inner()).await?.into())
    }

    type WatchTournamentStream = BoxStream<'static, Result<pb::WatchTournamentResponse, Status>>;

    async fn watch_tournament(
        &self,
        request: Request<pb::WatchTournamentRequest>,
    ) -> Reply<Self::WatchTournamentStream> {
        Ok(self.0.watch_tournament(self.caller(&request)?, request.into_inner()).await?.err_into().boxed().into())
    }
}
