//! The calls on tournaments.

use std::sync::Arc;

use async_stream::stream;

use super::Node;
use super::streams::{self, Replies};
use crate::auth::{Caller, Grant};
use crate::error::Error;
use crate::game::TournamentId;
use crate::tournament::Tournament;
use crate::wire::{decode, pb};

impl Node {
    async fn readable_tournament(&self, caller: Caller<'_>, id: &str) -> Result<Arc<Tournament>, Error> {
        caller.may_read()?;
        self.director.get(decode::tournament_id(id)?).await
    }

    pub async fn create_tournament(
        &self,
        caller: Caller<'_>,
        request: pb::CreateTournamentRequest,
    ) -> Result<pb::CreateTournamentResponse, Error> {
        caller.may_organize()?;
        let receipt = self.receipt(caller, &request.request_id, &request);
        let concurrency = request.concurrency as usize;
        let tournament = self.director.create(request.try_into()?, concurrency, receipt).await?;
        let organizer_token = self.secret.token(Grant::Tournament(tournament.id));
        Ok(pb::CreateTournamentResponse { tournament: Some(tournament.in_full().await), organizer_token })
    }

    pub async fn get_tournament(
        &self,
        caller: Caller<'_>,
        request: pb::GetTournamentRequest,
    ) -> Result<pb::GetTournamentResponse, Error> {
        let tournament = self.readable_tournament(caller, &request.tournament_id).await?;
        Ok(pb::GetTournamentResponse { tournament: Some(tournament.in_full().await) })
    }

    pub async fn list_tournaments(
        &self,
        caller: Caller<'_>,
        request: pb::ListTournamentsRequest,
    ) -> Result<pb::ListTournamentsResponse, Error> {
        caller.may_read()?;
        let before = decode::page_token(&request.page_token)?.map(TournamentId);
        let (tournaments, next) = self.director.list(before, decode::page_size(request.page_size)).await?;
        Ok(pb::ListTournamentsResponse {
            tournaments,
            next_page_token: next.map(|id| id.to_string()).unwrap_or_default(),
        })
    }

    pub async fn list_tournament_games(
        &self,
        caller: Caller<'_>,
        request: pb::ListTournamentGamesRequest,
    ) -> Result<pb::ListTournamentGamesResponse, Error> {
        let tournament = self.readable_tournament(caller, &request.tournament_id).await?;
        let from = decode::page_token(&request.page_token)?.unwrap_or(0);
        let (games, next) = self.director.games(&tournament, from, decode::page_size(request.page_size)).await?;
        Ok(pb::ListTournamentGamesResponse {
            games,
            next_page_token: next.map(|number| number.to_string()).unwrap_or_default(),
        })
    }

    pub async fn watch_tournament(
        &self,
        caller: Caller<'_>,
        request: pb::WatchTournamentRequest,
    ) -> Result<Replies<pb::WatchTournamentResponse>, Error> {
        let tournament = self.readable_tournament(caller, &request.tournament_id).await?;
        let (arena, permit) = (self.arena.clone(), self.streams.take()?);
        let updates = Box::pin(stream! {
            let _permit = permit;
            loop {
                let (change, snapshot) = (tournament.next_change(), tournament.in_full().await);
                let is_running = snapshot.state() == pb::TournamentState::Running;
                yield Ok(pb::WatchTournamentResponse { tournament: Some(snapshot) });
                if !is_running {
                    return;
                }
                tokio::select! {
                    () = streams::until_next_snapshot(change) => {}
                    () = arena.stopped() => break,
                }
            }
            yield Err(Error::ShuttingDown);
        });
        Ok(updates)
    }

    pub async fn cancel_tournament(
        &self,
        caller: Caller<'_>,
        request: pb::CancelTournamentRequest,
    ) -> Result<pb::CancelTournamentResponse, Error> {
        let token = caller.organizer_token(&request.organizer_token)?;
        let tournament = self.director.get(decode::tournament_id(&request.tournament_id)?).await?;
        self.secret.check_organizer(Grant::Tournament(tournament.id), token)?;
        self.director.cancel(&tournament).await?;
        Ok(pb::CancelTournamentResponse { tournament: Some(tournament.in_full().await) })
    }
}
