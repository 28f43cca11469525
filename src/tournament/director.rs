//! The tournaments of one arena: in memory, and in its store if it has one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;
use uuid::Uuid;

use super::progress::{GameResult, Progress};
use super::record::{End, EndState, HEADER_VERSION, Header};
use super::{Plan, Stop, Tournament, check, default_concurrency, report, runner};
use crate::arena::{Arena, Player};
use crate::error::Error;
use crate::game::{Receipt, TournamentId};
use crate::store::{SavedTournament, StoreHandle, Which};
use crate::wire::pb;

const GAMES_PER_READ: usize = 500;

/// For agents that run elsewhere, where the referee's cores are no measure.
const REMOTE_CONCURRENCY: usize = 64;

const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub struct Director {
    arena: Arc<Arena>,
    store: Option<StoreHandle>,
    /// The running tournaments, and as many of the others as the limit allows.
    tournaments: Mutex<BTreeMap<TournamentId, Arc<Tournament>>>,
    /// So that two copies of a request cannot both find it new.
    creating: tokio::sync::Mutex<()>,
}

impl Director {
    pub fn new(arena: Arc<Arena>, store: Option<StoreHandle>) -> Arc<Self> {
        Arc::new(Self { arena, store, tournaments: Mutex::default(), creating: tokio::sync::Mutex::default() })
    }

    /// Starts a tournament among the arena's named bots. A `concurrency` of 0 is the default.
    pub async fn create(
        self: &Arc<Self>,
        plan: Plan,
        concurrency: usize,
        receipt: Option<Receipt>,
    ) -> Result<Arc<Tournament>, Error> {
        let director = self.clone();
        // On a task of its own, so that a caller who hangs up leaves nothing stored but unstarted.
        let creation = tokio::spawn(async move {
            let _alone = director.creating.lock().await;
            if let Some(earlier) = director.made_by(receipt).await? {
                return Ok(earlier);
            }
            let running = director.tournaments.lock().values().filter(|tournament| tournament.is_running()).count();
            let has_local_agent = check::admit(&director.arena, &plan, running)?;
            let concurrency = match concurrency {
                0 if has_local_agent => default_concurrency(),
                0 => REMOTE_CONCURRENCY,
                given => given,
            };
            let tournament = director.begin(plan, Some(concurrency), receipt).await?;
            director.launch(tournament.clone());
            Ok(tournament)
        });
        creation.await.unwrap_or(Err(Error::ShuttingDown))
    }

    /// Registers a tournament that the caller will [`run`](super::run), and then [`Self::finish`].
    pub async fn create_local(&self, plan: Plan) -> Result<Arc<Tournament>, Error> {
        self.begin(plan, None, None).await
    }

    /// The store's newest such tournament, with the games that it has played.
    pub async fn latest_local(&self) -> Result<Option<Arc<Tournament>>, Error> {
        let mut before = None;
        while let page = self.saved(Which::Page { before, count: 64 }).await?
            && let Some(&(oldest, _)) = page.last()
        {
            if let Some((id, header)) = page.into_iter().find(|(_, header)| header.concurrency.is_none()) {
                return self.restore(id, header, true).await.map(Some);
            }
            before = Some(oldest);
        }
        Ok(None)
    }

    /// Goes on with the server's own unfinished tournaments. Call it once their games have been
    /// given to [`Arena::resume`].
    pub async fn resume(self: &Arc<Self>) -> Result<(), Error> {
        for (id, header) in self.saved(Which::Unfinished).await? {
            if header.concurrency.is_some() {
                self.launch(self.restore(id, header, true).await?);
            }
        }
        Ok(())
    }

    pub async fn get(&self, id: TournamentId) -> Result<Arc<Tournament>, Error> {
        if let Some(tournament) = self.tournaments.lock().get(&id) {
            return Ok(tournament.clone());
        }
        let (_, header) =
            self.saved(Which::Id(id)).await?.pop().ok_or_else(|| Error::TournamentNotFound(id.to_string()))?;
        self.restore(id, header, false).await
    }

    /// Newest first. Also returns the `before` of the next page, if there is one.
    pub async fn list(
        &self,
        before: Option<TournamentId>,
        count: usize,
    ) -> Result<(Vec<pb::Tournament>, Option<TournamentId>), Error> {
        let mut found = BTreeMap::new();
        for (id, header) in self.saved(Which::Page { before, count: count + 1 }).await? {
            let played = match &header.end {
                Some(end) => end.games_played,
                None => self.get(id).await?.summary().games_played,
            };
            found.insert(id, report::summary(id, &header, false, played));
        }
        let is_wanted = |id: &TournamentId| {
            before.is_none_or(|before| *id < before) && (self.store.is_none() || found.contains_key(id))
        };
        let in_memory: Vec<_> = self
            .tournaments
            .lock()
            .iter()
            .filter(|(id, _)| is_wanted(id))
            .map(|(&id, tournament)| (id, tournament.summary()))
            .collect();
        found.extend(in_memory);
        let next = found.keys().rev().nth(count - 1).copied().filter(|_| found.len() > count);
        Ok((found.into_values().rev().take(count).collect(), next))
    }

    /// The games that count, from the number `from` on. Also returns the `from` of the next page.
    pub async fn games(
        &self,
        tournament: &Tournament,
        from: u32,
        count: usize,
    ) -> Result<(Vec<pb::TournamentGame>, Option<u32>), Error> {
        let mut results = match &tournament.results {
            Some(results) => results.lock().range(from..).map(|(_, result)| result.clone()).take(count + 1).collect(),
            None => self.stored_results(tournament.id, from, count + 1).await?,
        };
        let progress = tournament.progress.borrow();
        // Games that ended after an SPRT had decided do not count.
        results.retain(|result| progress.duel.is_none() || result.number < progress.settled);
        let games = results.iter().take(count).filter_map(|result| report::game(&progress, result));
        Ok((games.collect(), results.get(count).map(|next| next.number)))
    }

    pub async fn cancel(&self, tournament: &Tournament) -> Result<(), Error> {
        tournament.stop.cancel();
        while let change = tournament.next_change()
            && tournament.is_running()
        {
            self.arena.check_store()?;
            tokio::select! {
                _ = tokio::time::timeout(RETRY_PAUSE, change) => {}
                () = self.arena.stopped() => return Err(Error::ShuttingDown),
            }
        }
        Ok(())
    }

    pub async fn finish(&self, tournament: &Tournament) -> Result<(), Error> {
        self.end(tournament, EndState::Finished).await
    }

    async fn end(&self, tournament: &Tournament, state: EndState) -> Result<(), Error> {
        let games_played = tournament.progress.borrow().played;
        let header = Header { end: Some(End { state, games_played }), ..tournament.header.lock().clone() };
        self.save(tournament.id, &header).await?;
        *tournament.header.lock() = header;
        tournament.progress.send_modify(|_| ());
        Ok(())
    }

    fn launch(self: &Arc<Self>, tournament: Arc<Tournament>) {
        let (director, span) =
            (self.clone(), tracing::info_span!(parent: None, "tournament", tournament_id = %tournament.id));
        let concurrency = tournament.header.lock().concurrency.unwrap_or(1);
        let players: Vec<_> = tournament
            .plan()
            .agents
            .iter()
            .map(|agent| Player { bot: Some(agent.bot.clone()), ..Player::default() })
            .collect();
        let drive = async move {
            let state = match runner::run(&director.arena, &tournament, &players, concurrency).await {
                Ok(()) => EndState::Finished,
                Err(Stop::Asked) => EndState::Cancelled,
                Err(Stop::Failed(why)) => EndState::Failed(why),
                Err(Stop::ShuttingDown) => return,
            };
            while director.end(&tournament, state.clone()).await.is_err() {
                tokio::time::sleep(RETRY_PAUSE).await;
            }
            tracing::info!("the tournament has ended");
        };
        tokio::spawn(drive.instrument(span));
    }

    async fn made_by(&self, receipt: Option<Receipt>) -> Result<Option<Arc<Tournament>>, Error> {
        let Some(receipt) = receipt else { return Ok(None) };
        let [request_id, request] = [receipt.request_id, receipt.request].map(Uuid::from_bytes);
        let has_id =
            |tournament: &&Arc<Tournament>| tournament.header.lock().receipt.is_some_and(|[id, _]| id == request_id);
        let in_memory = self.tournaments.lock().values().find(has_id).cloned();
        let earlier = match in_memory {
            Some(tournament) => tournament,
            None => match self.saved(Which::RequestId(receipt.request_id)).await?.pop() {
                Some((id, _)) => self.get(id).await?,
                None => return Ok(None),
            },
        };
        let is_same = earlier.header.lock().receipt == Some([request_id, request]);
        if is_same { Ok(Some(earlier)) } else { Err(Error::RequestIdReused) }
    }

    async fn begin(
        &self,
        plan: Plan,
        concurrency: Option<usize>,
        receipt: Option<Receipt>,
    ) -> Result<Arc<Tournament>, Error> {
        let header = Header {
            v: HEADER_VERSION,
            plan: Arc::new(plan),
            created_us: self.arena.clock.now().wall.0.0,
            concurrency,
            receipt: receipt.map(|receipt| [receipt.request_id, receipt.request].map(Uuid::from_bytes)),
            end: None,
        };
        let id = TournamentId(Uuid::now_v7());
        self.save(id, &header).await?;
        Ok(self.keep(self.assemble(id, header, true)))
    }

    async fn restore(&self, id: TournamentId, header: Header, is_driven: bool) -> Result<Arc<Tournament>, Error> {
        let (tournament, mut from) = (self.assemble(id, header, is_driven), 0);
        while let results = self.stored_results(id, from, GAMES_PER_READ).await?
            && let Some(last) = results.last()
        {
            from = last.number + 1;
            results.into_iter().for_each(|result| tournament.add(result));
        }
        Ok(self.keep(tournament))
    }

    fn assemble(&self, id: TournamentId, header: Header, is_driven: bool) -> Tournament {
        Tournament {
            id,
            progress: watch::Sender::new(Progress::new(header.plan.clone())),
            results: (self.store.is_none() && header.concurrency.is_some()).then(Mutex::default),
            header: Mutex::new(header),
            is_driven,
            stop: CancellationToken::new(),
        }
    }

    fn keep(&self, tournament: Tournament) -> Arc<Tournament> {
        let (tournament, mut tournaments) = (Arc::new(tournament), self.tournaments.lock());
        if tournaments.len() >= self.arena.limits.max_tournaments
            && let Some(oldest_ended) = tournaments.values().find(|kept| !kept.is_running()).map(|kept| kept.id)
        {
            tournaments.remove(&oldest_ended);
        }
        tournaments.insert(tournament.id, tournament.clone());
        tournament
    }

    async fn stored_results(&self, id: TournamentId, from: u32, count: usize) -> Result<Vec<GameResult>, Error> {
        let Some(store) = &self.store else { return Ok(Vec::new()) };
        store
            .call(move |store| Ok(store.tournament_games(id, from, count)?.iter().filter_map(GameResult::of).collect()))
            .await
    }

    async fn save(&self, id: TournamentId, header: &Header) -> Result<(), Error> {
        let Some(store) = &self.store else { return Ok(()) };
        let saved = SavedTournament {
            id,
            request_id: header.receipt.map(|[id, _]| id.into_bytes()),
            ended: header.end.as_ref().map(|_| self.arena.clock.now().wall),
            record: serde_json::to_string(header).map_err(|error| Error::StoreUnavailable(error.to_string()))?,
        };
        store.call(move |store| store.save_tournament(&saved)).await
    }

    async fn saved(&self, which: Which) -> Result<Vec<(TournamentId, Header)>, Error> {
        let Some(store) = &self.store else { return Ok(Vec::new()) };
        let parse = |saved: SavedTournament| {
            let header = serde_json::from_str::<Header>(&saved.record)
                .ok()
                .filter(|header| header.v == HEADER_VERSION && header.plan.problems().is_empty());
            header
                .map(|header| (saved.id, header))
                .ok_or_else(|| Error::StoreDamaged(format!("is damaged: tournament {} cannot be read", saved.id)))
        };
        store.call(move |store| store.tournaments(which)).await?.into_iter().map(parse).collect()
    }
}
