//! Creates, finds, lists and cancels the tournaments of one node.
//!
//! Loading a tournament and starting it are separate steps. A read only loads. A server's tournament is started by
//! [`Director::create`] or [`Director::resume`].

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use uuid::Uuid;

use super::background::BackgroundTournaments;
use super::game_loop::default_concurrency;
use super::registry::{LoadResult, RegistryLookup, TournamentRegistry};
use super::storage::TournamentStorage;
use super::stored_header::{TournamentEndState, TournamentHeader};
use super::{Plan, ProgramHashes, Revision, Tournament, check, game_list};
use crate::arena::Arena;
use crate::compute::Executor;
use crate::error::{Error, Limit};
use crate::game::{IdempotencyKey, TournamentId, TraceParent};
use crate::runner::Runner;
use crate::store::{StoreHandle, TournamentSelector};
use crate::wire::{encode, pb};

/// The default for agents that all run elsewhere, where the number of the referee's cores does not matter.
const REMOTE_CONCURRENCY: usize = 64;

/// The time between checks of a store that may be failing.
const STORE_CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Each load holds a whole tournament in memory, and continues if its caller goes away.
const MAX_CONCURRENT_LOADS: usize = 4;

/// The entry point to a node's tournaments, whether they are in memory or in the store.
pub struct Director {
    arena: Arc<Arena>,
    background: Arc<BackgroundTournaments>,
    storage: Option<Arc<TournamentStorage>>,
    executor: Executor,
    /// Only a server plays the unfinished tournaments that a server created.
    is_server: bool,
    registry: Mutex<TournamentRegistry>,
    /// Held while a tournament is created, so that two copies of a request cannot both create one.
    creating: Arc<tokio::sync::Mutex<()>>,
    load_permits: Arc<Semaphore>,
}

impl Director {
    pub fn new(runner: Runner, store: Option<StoreHandle>, executor: Executor, is_server: bool) -> Arc<Self> {
        let storage = store.map(|store| Arc::new(TournamentStorage::new(store)));
        Arc::new(Self {
            arena: runner.arena.clone(),
            background: BackgroundTournaments::new(runner, storage.clone()),
            storage,
            executor,
            is_server,
            registry: Mutex::default(),
            creating: Arc::default(),
            load_permits: Arc::new(Semaphore::new(MAX_CONCURRENT_LOADS)),
        })
    }

    /// Creates and starts a tournament among the arena's named bots. A `concurrency` of 0 is the default.
    pub async fn create(
        self: &Arc<Self>,
        plan: Arc<Plan>,
        concurrency: usize,
        idempotency_key: Option<IdempotencyKey>,
        trace: Option<TraceParent>,
    ) -> Result<Arc<Tournament>, Error> {
        let arena = self.arena.clone();
        let unchecked = plan.clone();
        let threads = match plan.rules.script() {
            Some(script) if plan.has_openings() => &script.search_pool,
            _ => &self.executor.heavy,
        };
        Limit::Jobs.check("jobs that are waiting", threads.pending_jobs(), self.arena.limits.max_jobs)?;
        // A failed check is reported later, since a retry gets its tournament whatever has changed in the meantime.
        let has_local_agent = threads.run(move || Ok(check::check_playable(&arena, &unchecked))).await?;

        let creating = self.creating.clone().lock_owned().await;
        if let Some(earlier) = self.find_by_request_id(idempotency_key).await? {
            drop(creating);
            let earlier = self.get(earlier).await?;
            if earlier.header.lock().idempotency_key() != idempotency_key {
                return Err(Error::RequestIdReused);
            }
            // The first request may have saved the tournament and then failed.
            self.background.start(&earlier);
            return Ok(earlier);
        }

        self.arena.check_open()?;
        let concurrency = match (concurrency, has_local_agent?) {
            (0, true) => default_concurrency(&self.arena.limits.cores),
            (0, false) => REMOTE_CONCURRENCY,
            (given, _) => given,
        };
        let running = self.registry.lock().older_than(None).filter(|tournament| tournament.is_running()).count();
        Limit::Tournaments.check("running tournaments", running + 1, self.arena.limits.max_tournaments)?;

        let id = TournamentId(Uuid::now_v7());
        let mut header =
            TournamentHeader::new(plan, Some(concurrency), idempotency_key, self.arena.clock.command_time().wall);
        header.traceparent = trace;
        let director = self.clone();
        let start = move |saved: &LoadResult| match saved {
            Ok(tournament) => director.background.start(tournament),
            Err(_) => {
                tokio::spawn(director.start_if_saved(id));
            }
        };
        self.register(id, self.clone().save_new(id, header), creating, start).wait().await
    }

    /// Starts the unfinished server tournaments in the store, except those that have been started already.
    /// Call it once their games have been given to [`GameCreator::resume`](crate::arena::GameCreator::resume).
    pub async fn resume(self: &Arc<Self>) -> Result<(), Error> {
        let Some(storage) = &self.storage else { return Ok(()) };
        for id in storage.find(TournamentSelector::Unfinished).await? {
            match self.resume_one(storage, id).await {
                Ok(()) | Err(Error::StoreDamaged(_) | Error::TournamentNotFound(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Loads the tournament if it is not in memory, and never starts it. Concurrent callers share one load.
    pub async fn get(self: &Arc<Self>, id: TournamentId) -> Result<Arc<Tournament>, Error> {
        let known = self.registry.lock().find(id);
        if let Some(lookup) = known {
            return lookup.wait().await;
        }

        let permit = self.load_permits.clone().acquire_owned().await;
        // Another caller may have begun to load it during that wait.
        let known = self.registry.lock().find(id);
        let lookup = match known {
            Some(lookup) => {
                drop(permit);
                lookup
            }
            None => self.register(id, self.clone().load(id), permit, |_| {}),
        };
        lookup.wait().await
    }

    /// A page of summaries, newest first. Tournaments whose headers are damaged are left out.
    pub async fn list(
        self: &Arc<Self>,
        mut before: Option<TournamentId>,
        count: usize,
    ) -> Result<pb::ListTournamentsResponse, Error> {
        let mut tournaments = Vec::new();
        let mut budget = self.executor.throttle.budget();
        // Finding one more than the page holds shows that there is another page.
        while tournaments.len() <= count {
            let wanted = count + 1 - tournaments.len();
            let ids = match &self.storage {
                Some(storage) => storage.find(TournamentSelector::Page { before, count: wanted }).await?,
                None => self.registry.lock().older_than(before).take(wanted).map(|kept| kept.id).collect(),
            };
            for &id in &ids {
                budget.spend(2).await;
                tournaments.extend(self.summary(id).await?);
                before = Some(id);
            }
            if ids.len() < wanted {
                break;
            }
        }

        let is_full = tournaments.len() > count;
        tournaments.truncate(count);
        let has_more = encode::truncate_to_message_limit(&mut tournaments) || is_full;
        let next_page_token = match tournaments.last() {
            Some(last) if has_more => last.id.clone(),
            _ => String::new(),
        };
        Ok(pb::ListTournamentsResponse { tournaments, next_page_token })
    }

    /// Newest first.
    pub fn running(&self) -> Vec<Arc<Tournament>> {
        self.registry.lock().older_than(None).filter(|tournament| tournament.is_running()).cloned().collect()
    }

    /// Calls `finish` with a page of the games that count, starting at game number `from`, and with the `from` of the
    /// next page. `finish` may run on another thread.
    pub async fn games<T: Send + 'static>(
        &self,
        tournament: &Tournament,
        from: u32,
        count: usize,
        finish: impl FnOnce(Vec<pb::TournamentGame>, Option<u32>) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let results = match (&tournament.results, &self.storage) {
            (None, Some(storage)) => storage.results(tournament.id, from, count).await?,
            _ => {
                self.executor.wait_for_turn(count / 2).await;
                game_list::results_in_memory(tournament, from, count)
            }
        };
        game_list::make_page(&self.executor, tournament, results, finish).await
    }

    /// Returns once the tournament has ended.
    pub async fn cancel(&self, tournament: &Arc<Tournament>) -> Result<(), Error> {
        tournament.stop.cancel();
        // A tournament that has not been resumed has no task to abort its open games and save its end. One that is
        // started after the stop does only that.
        self.background.start(tournament);
        loop {
            let change = tournament.changes.next();
            if !tournament.is_running() {
                return Ok(());
            }
            self.arena.commits.check_store()?;
            tokio::select! {
                _ = tokio::time::timeout(STORE_CHECK_INTERVAL, change) => {}
                () = self.arena.shutdown.stopped() => return Err(Error::ShuttingDown),
            }
        }
    }

    pub async fn finish(&self, tournament: &Tournament) -> Result<(), Error> {
        self.background.end(tournament, TournamentEndState::Finished).await
    }

    pub async fn fail(&self, tournament: &Tournament, why: String) -> Result<(), Error> {
        self.background.end(tournament, TournamentEndState::Failed(why)).await
    }

    /// Creates a local tournament: one whose agents are a command's, and which only that command plays. The caller
    /// must [`run`](super::run) it, and then call [`Self::finish`].
    pub async fn create_local(self: &Arc<Self>, plan: Plan) -> Result<Arc<Tournament>, Error> {
        let header = TournamentHeader::new(plan.into(), None, None, self.arena.clock.command_time().wall);
        let id = TournamentId(Uuid::now_v7());
        self.register(id, self.clone().save_new(id, header), (), |_| {}).wait().await
    }

    /// The store's newest local tournament, and its plan.
    pub async fn latest_local(&self) -> Result<Option<(TournamentId, Arc<Plan>)>, Error> {
        match &self.storage {
            Some(storage) => storage.latest_local().await,
            None => Ok(None),
        }
    }

    /// Loads a local tournament with the games that it has played. A match that is given a `longer` plan is no longer
    /// over.
    pub async fn reopen_local(
        self: &Arc<Self>,
        id: TournamentId,
        longer: Option<Plan>,
    ) -> Result<Arc<Tournament>, Error> {
        let storage = self.storage_for(id)?;
        let mut header = storage.header(id).await?;
        if let Some(plan) = longer {
            header.plan = plan.into();
            header.end = None;
            self.background.save(id, header.clone()).await?;
        }
        let tournament = storage.restore(id, header, true).await;
        self.register(id, async { tournament }, (), |_| {}).wait().await
    }

    /// The hashes that were saved with a local tournament. If it has ended, no agent is still being replayed.
    pub async fn program_hashes(&self, id: TournamentId) -> Result<ProgramHashes, Error> {
        let header = self.storage_for(id)?.header(id).await?;
        let mut program_hashes = Arc::unwrap_or_clone(header.program_hashes.unwrap_or_default());
        if header.end.is_some() {
            program_hashes.replaying.clear();
        }
        Ok(program_hashes)
    }

    pub async fn save_program_hashes(
        &self,
        tournament: &Tournament,
        program_hashes: &ProgramHashes,
    ) -> Result<(), Error> {
        let mut header = tournament.header.lock().clone();
        if header.program_hashes.as_deref() != Some(program_hashes) {
            header.program_hashes = Some(program_hashes.clone().into());
            self.background.save(tournament.id, header.clone()).await?;
            *tournament.header.lock() = header;
        }
        Ok(())
    }

    /// Changes a local tournament's agents in the store. Call it before [`Self::reopen_local`].
    pub async fn revise(&self, id: TournamentId, revision: Revision) -> Result<(), Error> {
        self.storage_for(id)?.revise(id, revision, self.arena.clock.command_time().wall).await
    }

    fn storage_for(&self, id: TournamentId) -> Result<&TournamentStorage, Error> {
        self.storage.as_deref().ok_or_else(|| Error::TournamentNotFound(id.to_string()))
    }

    async fn resume_one(self: &Arc<Self>, storage: &TournamentStorage, id: TournamentId) -> Result<(), Error> {
        if let Some(tournament) = self.in_memory(id) {
            self.background.start(&tournament);
        } else if self.is_server && storage.header(id).await?.awaits_a_server() {
            self.background.start(&self.get(id).await?);
        }
        Ok(())
    }

    /// Finishes a [`Self::create`] whose save failed. The write may have reached the store all the same, and the
    /// tournament would then be listed as running, with nothing to play it.
    async fn start_if_saved(self: Arc<Self>, id: TournamentId) {
        loop {
            tokio::time::sleep(STORE_CHECK_INTERVAL).await;
            if self.arena.shutdown.has_begun() {
                return;
            }
            match self.get(id).await {
                Ok(tournament) => {
                    self.background.start(&tournament);
                    return;
                }
                Err(Error::StoreUnavailable(_) | Error::LimitReached { .. }) => {}
                Err(_) => return,
            }
        }
    }

    fn in_memory(&self, id: TournamentId) -> Option<Arc<Tournament>> {
        self.registry.lock().get(id).cloned()
    }

    /// `None` if the tournament has been deleted, or its header is damaged.
    async fn summary(self: &Arc<Self>, id: TournamentId) -> Result<Option<pb::Tournament>, Error> {
        if let Some(tournament) = self.in_memory(id) {
            return Ok(Some(tournament.summary()));
        }
        let Some(storage) = &self.storage else { return Ok(None) };
        let stored = match storage.summary(id).await {
            Ok(stored) => stored,
            Err(Error::StoreDamaged(_) | Error::TournamentNotFound(_)) => return Ok(None),
            Err(error) => return Err(error),
        };
        if !(stored.awaits_a_server && self.is_server) {
            return Ok(Some(stored.summary));
        }

        // Only its games can show whether the tournament is able to continue.
        match self.get(id).await {
            Ok(tournament) => Ok(Some(tournament.summary())),
            Err(damage @ Error::StoreDamaged(_)) => {
                let state = pb::TournamentState::Failed.into();
                Ok(Some(pb::Tournament { state, message: damage.to_string(), ..stored.summary }))
            }
            Err(error) => Err(error),
        }
    }

    async fn find_by_request_id(&self, key: Option<IdempotencyKey>) -> Result<Option<TournamentId>, Error> {
        let Some(IdempotencyKey { request_id, .. }) = key else { return Ok(None) };
        let has_id = |kept: &&Arc<Tournament>| {
            kept.header.lock().idempotency_key().is_some_and(|key| key.request_id == request_id)
        };
        let in_memory = self.registry.lock().older_than(None).find(has_id).map(|tournament| tournament.id);
        match (in_memory, &self.storage) {
            (None, Some(storage)) => Ok(storage.find(TournamentSelector::RequestId(request_id)).await?.pop()),
            _ => Ok(in_memory),
        }
    }

    async fn save_new(self: Arc<Self>, id: TournamentId, header: TournamentHeader) -> Result<Tournament, Error> {
        let keeps_results = self.storage.is_none() && header.concurrency.is_some();
        let has_tables = header.plan.players_per_game > 2;
        let to_save = header.clone();
        let new = move || Tournament::new(id, header, true);
        let mut tournament = if has_tables { self.executor.heavy.run(|| Ok(new())).await? } else { new() };
        self.background.save(id, to_save).await?;
        tournament.results = keeps_results.then(Mutex::default);
        Ok(tournament)
    }

    async fn load(self: Arc<Self>, id: TournamentId) -> Result<Tournament, Error> {
        let storage = self.storage_for(id)?;
        let header = storage.header(id).await?;
        let is_played_here = self.is_server && header.awaits_a_server();
        storage.restore(id, header, is_played_here).await
    }

    /// Adds the result of `loading` to the registry, and then gives it to `on_done`. Every tournament enters memory
    /// this way, and callers who ask for `id` in the meantime wait for it.
    ///
    /// The work has a task of its own, so a caller who hangs up cannot leave a tournament saved but not started.
    /// The task holds `guard` until it ends.
    fn register(
        self: &Arc<Self>,
        id: TournamentId,
        loading: impl Future<Output = Result<Tournament, Error>> + Send + 'static,
        guard: impl Send + 'static,
        on_done: impl FnOnce(&LoadResult) + Send + 'static,
    ) -> RegistryLookup {
        let director = self.clone();
        let task = tokio::spawn(async move {
            let _guard = guard;
            let loaded = loading.await.map(Arc::new);
            let evicted = director.registry.lock().finish_load(id, &loaded, director.arena.limits.max_tournaments);
            if let Some(tournament) = evicted {
                director.executor.heavy.discard(tournament);
            }
            on_done(&loaded);
            loaded
        });
        let pending = task.map(|done| done.unwrap_or(Err(Error::ShuttingDown))).boxed().shared();
        self.registry.lock().begin_load(id, pending.clone());
        RegistryLookup::Loading(pending)
    }
}
