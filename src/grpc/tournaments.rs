//! `TournamentService`.

use std::sync::Arc;

use async_stream::stream;
use prost::Message;
use tonic::Request;

use super::service::{Referee, Reply};
use super::streams::{self, Replies};
use crate::arena::RetryKey;
use crate::error::Error;
use crate::game::TournamentId;
use crate::random::fresh_seed;
use crate::rules::Rules;
use crate::tournament::{Agent, Format, GroupDraw, Openings, Plan, Tournament};
use crate::wire::pb::tournament_service_server::TournamentService;
use crate::wire::{decode, pb};

fn tournament_id(text: &str) -> Result<TournamentId, Error> {
    text.parse().map(TournamentId).map_err(|_| Error::TournamentNotFound(text.into()))
}

fn plan(request: pb::CreateTournamentRequest) -> Result<Plan, Error> {
    let format = match pb::TournamentFormat::try_from(request.format)
        .map_err(|_| Error::invalid("format", "is not a TournamentFormat"))?
    {
        pb::TournamentFormat::Unspecified | pb::TournamentFormat::Groups => Format::Groups,
        pb::TournamentFormat::RoundRobin => Format::RoundRobin,
        pb::TournamentFormat::Gauntlet => Format::Gauntlet,
    };
    let openings = match (request.openings.is_empty(), request.random_opening_plies) {
        (true, 0) => Openings::None,
        (true, plies) => Openings::RandomPlies(plies),
        (false, 0) => Openings::List(request.openings.into_iter().map(|opening| opening.moves).collect()),
        (false, _) => return Err(Error::invalid("random_opening_plies", "excludes openings; give one or the other")),
    };
    let agent = |pb::Agent { name, bot }| Agent { name: if name.is_empty() { bot.clone() } else { name }, bot };
    Ok(Plan {
        name: request.name,
        format,
        agents: request.agents.into_iter().map(agent).collect(),
        groups: request.groups.into_iter().map(|pb::GroupDraw { name, agents }| GroupDraw { name, agents }).collect(),
        rules: decode::given(&request.rules).map_or_else(|| Ok(Rules::default()), str::parse)?,
        time_control: decode::time_control(request.time_control.unwrap_or_default())?,
        games_per_pair: if request.games_per_pair == 0 { 2 } else { request.games_per_pair },
        openings,
        random_assignment: request.random_assignment,
        seed: request.seed.unwrap_or_else(fresh_seed),
    })
}

impl Referee {
    async fn readable<T>(
        &self,
        request: Request<T>,
        id: impl FnOnce(&T) -> &str,
    ) -> Result<(Arc<Tournament>, T), Error> {
        let (caller, request) = self.open(request)?;
        caller.may_read()?;
        Ok((self.director.get(tournament_id(id(&request))?).await?, request))
    }
}

#[tonic::async_trait]
impl TournamentService for Referee {
    async fn create_tournament(
        &self,
        request: Request<pb::CreateTournamentRequest>,
    ) -> Reply<pb::CreateTournamentResponse> {
        let (caller, request) = self.open(request)?;
        caller.may_organize()?;
        let retry_key = decode::given(&request.request_id).map(|id| RetryKey {
            scoped_id: [&caller.scope(), id.as_bytes()].concat(),
            request: request.encode_to_vec(),
        });
        let concurrency = request.concurrency as usize;
        let tournament = self.director.create(plan(request)?, concurrency, retry_key).await?;
        let organizer_token = self.arena.tournament_token(tournament.id);
        Ok(pb::CreateTournamentResponse { tournament: Some(tournament.in_full().await), organizer_token }.into())
    }

    async fn get_tournament(&self, request: Request<pb::GetTournamentRequest>) -> Reply<pb::GetTournamentResponse> {
        let (tournament, _) = self.readable(request, |request| &request.tournament_id).await?;
        Ok(pb::GetTournamentResponse { tournament: Some(tournament.in_full().await) }.into())
    }

    async fn list_tournaments(
        &self,
        request: Request<pb::ListTournamentsRequest>,
    ) -> Reply<pb::ListTournamentsResponse> {
        let (caller, request) = self.open(request)?;
        caller.may_read()?;
        let before = decode::page_token(&request.page_token)?.map(TournamentId);
        let (tournaments, next) = self.director.list(before, decode::page_size(request.page_size)).await?;
        Ok(pb::ListTournamentsResponse {
            tournaments,
            next_page_token: next.map(|id| id.to_string()).unwrap_or_default(),
        }
        .into())
    }

    async fn list_tournament_games(
        &self,
        request: Request<pb::ListTournamentGamesRequest>,
    ) -> Reply<pb::ListTournamentGamesResponse> {
        let (tournament, request) = self.readable(request, |request| &request.tournament_id).await?;
        let from = decode::page_token(&request.page_token)?.unwrap_or(0);
        let (games, next) = self.director.games(&tournament, from, decode::page_size(request.page_size)).await?;
        Ok(pb::ListTournamentGamesResponse {
            games,
            next_page_token: next.map(|number| number.to_string()).unwrap_or_default(),
        }
        .into())
    }

    type WatchTournamentStream = Replies<pb::WatchTournamentResponse>;

    async fn watch_tournament(
        &self,
        request: Request<pb::WatchTournamentRequest>,
    ) -> Reply<Self::WatchTournamentStream> {
        let (tournament, _) = self.readable(request, |request| &request.tournament_id).await?;
        let (arena, permit) = (self.arena.clone(), self.arena.open_stream()?);
        let updates: Self::WatchTournamentStream = Box::pin(stream! {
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
            yield Err(Error::ShuttingDown.into());
        });
        Ok(updates.into())
    }

    async fn cancel_tournament(
        &self,
        request: Request<pb::CancelTournamentRequest>,
    ) -> Reply<pb::CancelTournamentResponse> {
        let (caller, request) = self.open(request)?;
        let token = caller.organizer_token(&request.organizer_token)?;
        let tournament = self.director.cancel(tournament_id(&request.tournament_id)?, token).await?;
        Ok(pb::CancelTournamentResponse { tournament: Some(tournament.in_full().await) }.into())
    }
}
