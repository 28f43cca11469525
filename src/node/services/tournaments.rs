//! The calls on tournaments.

use std::sync::Arc;

use async_stream::try_stream;
use bytes::Bytes;
use tokio::sync::Semaphore;

use super::finalists::Finalists;
use super::idempotency_key;
use super::page_limiter::PageLimiter;
use super::teams::TeamBots;
use crate::arena::Shutdown;
use crate::auth::{Caller, Secret, StreamQuota, TokenGrant};
use crate::compute::Executor;
use crate::error::Error;
use crate::game::{IdempotencyKey, TournamentId};
use crate::ladder::Ladders;
use crate::node::catalogue::CurrentCatalogue;
use crate::node::rpc::RpcRequest;
use crate::node::streams::{self, Replies};
use crate::tournament::{CrossTableDetail, Director, Plan, Tournament, TournamentSnapshot};
use crate::wire::{Format, decode, pb, trace_context};

/// How many new tournaments are checked at once. A decoded request may be many times the size of its bytes.
const MAX_PLANS_AT_ONCE: usize = 4;

pub struct TournamentService {
    pub(in crate::node) director: Arc<Director>,
    pub(in crate::node) ladders: Arc<Ladders>,
    pub(in crate::node) catalogue: CurrentCatalogue,
    pub(in crate::node) secret: Secret,
    pub(in crate::node) teams: Arc<TeamBots>,
    pub(in crate::node) pages: Arc<PageLimiter>,
    pub(in crate::node) streams: Arc<StreamQuota>,
    pub(in crate::node) executor: Executor,
    pub(in crate::node) shutdown: Arc<Shutdown>,
    pub(in crate::node) max_agents: usize,
    pub(in crate::node) planning: Semaphore,
}

/// A `CreateTournamentRequest` that has been parsed.
struct NewTournament {
    plan: Plan,
    finalists: Option<Finalists>,
    concurrency: usize,
    key: Option<IdempotencyKey>,
    meetings: CrossTableDetail,
}

impl TournamentService {
    pub(in crate::node) fn planning_permits() -> Semaphore {
        Semaphore::new(MAX_PLANS_AT_ONCE)
    }

    pub async fn create_tournament(
        self: &Arc<Self>,
        mut request: RpcRequest<'_, pb::CreateTournamentRequest>,
    ) -> Result<Bytes, Error> {
        let service = self.clone();
        let scope = request.caller.scope();
        let planning = self.planning.acquire().await;
        let new = request.parse(move |message| service.parse_new(scope, message)).await?;
        let meetings = new.meetings;
        let tournament = self.start(new).await?;
        drop(planning);

        let format = request.format;
        let organizer_token = self.secret.token(TokenGrant::Tournament(tournament.id));
        let encode = move |tournament| {
            format.encode(&pb::CreateTournamentResponse { tournament: Some(tournament), organizer_token })
        };
        let report = tournament.report(meetings);
        let encode_report = encode.clone();
        match self.executor.heavy.run(move || Ok(encode_report(report()))).await {
            Ok(reply) => Ok(reply),
            // The tournament has started, so its caller must get the token even if there is no room for the standings.
            Err(_) => Ok(encode(tournament.summary())),
        }
    }

    pub async fn get_tournament(&self, mut request: RpcRequest<'_, pb::GetTournamentRequest>) -> Result<Bytes, Error> {
        let message = request.message().await?;
        let tournament = self.readable_tournament(request.caller, &message.tournament_id).await?;
        self.encode_current(&tournament, message.omit_meetings, request.format).await
    }

    pub async fn list_tournaments(
        &self,
        mut request: RpcRequest<'_, pb::ListTournamentsRequest>,
    ) -> Result<Bytes, Error> {
        let message = request.message().await?;
        let before = decode::page_token(&message.page_token)?.map(TournamentId);
        let count = decode::page_size(message.page_size);
        let _permit = self.pages.acquire(count).await;
        let page = self.director.list(before, count).await?;
        let format = request.format;
        self.executor.run(4 * page.tournaments.len(), move || Ok(format.encode(&page))).await
    }

    pub async fn list_tournament_games(
        &self,
        mut request: RpcRequest<'_, pb::ListTournamentGamesRequest>,
    ) -> Result<Bytes, Error> {
        let message = request.message().await?;
        let tournament = self.readable_tournament(request.caller, &message.tournament_id).await?;
        let from = decode::page_token(&message.page_token)?.unwrap_or(0);
        let count = decode::page_size(message.page_size);
        let format = request.format;
        let encode = move |games, next: Option<u32>| {
            let next_page_token = next.map(|number| number.to_string()).unwrap_or_default();
            format.encode(&pb::ListTournamentGamesResponse { games, next_page_token })
        };
        let _permit = self.pages.acquire(count).await;
        self.director.games(&tournament, from, count, encode).await
    }

    pub async fn cancel_tournament(
        &self,
        mut request: RpcRequest<'_, pb::CancelTournamentRequest>,
    ) -> Result<Bytes, Error> {
        let message = request.message().await?;
        let token = request.caller.organizer_token(&message.organizer_token)?;
        let tournament = self.director.get(decode::tournament_id(&message.tournament_id)?).await?;
        self.secret.check_organizer(TokenGrant::Tournament(tournament.id), token)?;
        self.director.cancel(&tournament).await?;
        self.encode_current(&tournament, message.omit_meetings, request.format).await
    }

    pub async fn watch_tournament(
        &self,
        caller: &Caller,
        id: &str,
        meetings: CrossTableDetail,
        format: Format,
    ) -> Result<Replies<TournamentSnapshot>, Error> {
        let tournament = self.readable_tournament(caller, id).await?;
        let permit = self.streams.take(caller.account())?;
        let shutdown = self.shutdown.clone();
        let executor = self.executor.clone();
        Ok(Box::pin(try_stream! {
            let _permit = permit;
            let changes = &tournament.changes;
            let mut min_version = changes.version();
            loop {
                executor.throttle.turn().await;
                let (version, snapshot) = tournament.snapshot(min_version, meetings, format, &executor.heavy).await?;
                let is_running = snapshot.is_running;
                yield snapshot;
                if !is_running {
                    return;
                }
                // The next snapshot must have the first change after this one, and need have no later change. So a
                // snapshot made for another watcher during the wait will do, however their waits are spread.
                min_version = version;
                let change = async {
                    changes.since(version).await;
                    min_version = changes.version();
                };
                tokio::select! {
                    () = streams::until_next_snapshot(change) => {}
                    () = shutdown.stopped() => break,
                }
                if !tournament.is_running() {
                    min_version = changes.version();
                }
            }
            Err(Error::ShuttingDown)?;
        }))
    }

    pub async fn readable_tournament(&self, caller: &Caller, id: &str) -> Result<Arc<Tournament>, Error> {
        caller.may_read()?;
        self.director.get(decode::tournament_id(id)?).await
    }

    pub fn is_organizer_token(&self, tournament_id: &str, token: &str) -> bool {
        let Ok(id) = decode::tournament_id(tournament_id) else { return false };
        self.secret.check_organizer(TokenGrant::Tournament(id), Some(token)).is_ok()
    }

    fn parse_new(&self, scope: [u8; 32], mut message: pb::CreateTournamentRequest) -> Result<NewTournament, Error> {
        // This field shapes only the reply, so a retry may change it.
        let meetings = CrossTableDetail::unless_omitted(std::mem::take(&mut message.omit_meetings));
        let key = idempotency_key(&self.secret, scope, &message.request_id, &message);
        let concurrency = message.concurrency as usize;
        let catalogue = self.catalogue.get();
        let finalists = Finalists::asked_for(&mut message, &self.ladders, &catalogue)?;
        let plan = Plan::from_request(message, &catalogue)?;
        Ok(NewTournament { plan, finalists, concurrency, key, meetings })
    }

    async fn start(&self, new: NewTournament) -> Result<Arc<Tournament>, Error> {
        let NewTournament { mut plan, finalists, concurrency, key, .. } = new;
        if let Some(finalists) = finalists {
            plan.agents = finalists.agents().await?;
        }
        let plan = Arc::new(plan);
        let bots = plan.agents.iter().take(self.max_agents).map(|agent| agent.bot.as_str()).collect();
        let created = match self.teams.reserve(bots).await {
            Ok(()) => self.director.create(plan.clone(), concurrency, key, trace_context::current()).await,
            Err(error) => Err(error),
        };
        // A refused plan may be far over the limits, and slow to drop.
        self.executor.heavy.discard(plan);
        created
    }

    async fn encode_current(
        &self,
        tournament: &Tournament,
        omit_meetings: bool,
        format: Format,
    ) -> Result<Bytes, Error> {
        let version = tournament.changes.version();
        let meetings = CrossTableDetail::unless_omitted(omit_meetings);
        let (_, snapshot) = tournament.snapshot(version, meetings, format, &self.executor.heavy).await?;
        Ok(snapshot.reply)
    }
}
