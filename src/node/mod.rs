//! A whole referee: its services, assembled once for every command, and each call that it takes.

mod admission;
mod backend;
mod buffers;
mod catalogue;
mod cluster;
mod game_source;
mod health;
mod key_manager;
mod lifecycle;
mod live_config;
mod metrics;
mod pruning;
mod recovery;
mod result_source;
mod router;
pub mod rpc;
mod services;
mod streams;
#[cfg(test)]
mod tests;
mod topology;

use std::path::Path;
use std::sync::Arc;

pub use admission::{AddressSettings, Admission, AuthRequirement, Connection, ServerCertificate, listener};
pub use buffers::{DeadlineScope, Inbound, Outbound};
pub use cluster::{ClusterSettings, PROOF_HEADER, PageHandler, PeerHandler, PeerTrust};
pub use game_source::{GameDetail, ResultsQuery};
pub use lifecycle::{RunEnd, RunOptions};
pub use live_config::{ConfigInstaller, LiveConfig};
pub use recovery::{StartError, StoreFile};
pub use rpc::Target;
pub use services::ResultSubscription;
pub use streams::{Replies, to_the_end, until_next_snapshot};

use self::backend::Backend;
use self::health::Health;
use self::key_manager::KeyManager;
use self::lifecycle::Lifecycle;
use self::metrics::MetricsReport;
use self::recovery::Recovery;
use self::router::{LocalRouter, Router};
use self::services::{
    BotService, GameListService, GameService, KeyService, LadderService, PageLimiter, ResultService, TeamBots,
    TournamentService,
};
use self::topology::{Standalone, Topology};
use crate::arena::{Arena, GameFinder, Limits};
use crate::auth::{Keyring, Secret, StreamQuota};
use crate::bots::connected::ConnectedBots;
use crate::bots::{BuiltIn, Strategy};
use crate::compute::{Executor, Throttle};
use crate::ladder::Ladders;
use crate::runner::Runner;
use crate::tournament::Director;

/// The list of a referee's services. Each service holds only the others that it uses.
pub struct Node {
    pub arena: Arc<Arena>,
    pub finder: GameFinder,
    pub runner: Runner,
    pub director: Arc<Director>,

    // What a call passes through, in order.
    pub admission: Arc<Admission>,
    pub inbound: Inbound,
    pub streams: Arc<StreamQuota>,
    pub router: Arc<dyn Router>,
    pub executor: Executor,
    pub outbound: Outbound,

    // The handlers of the calls.
    pub games: Arc<GameService>,
    pub game_lists: Arc<GameListService>,
    pub results: Arc<ResultService>,
    pub tournaments: Arc<TournamentService>,
    bots: Arc<BotService>,
    ladders: LadderService,
    keys: KeyService,
    /// Only a node of a cluster takes calls from other nodes.
    pub peer_handler: Option<Arc<PeerHandler>>,

    // Running a server.
    pub topology: Arc<dyn Topology>,
    pub lifecycle: Lifecycle,
    pub health: Arc<Health>,
    pub config: ConfigInstaller,
    pub metrics: MetricsReport,
}

/// Where a server keeps its games.
#[derive(Clone)]
pub enum Storage {
    Memory,
    File(StoreFile),
    Cluster(Box<ClusterSettings>),
}

/// Who may call, and how much.
#[derive(Clone, Default)]
pub struct Access {
    pub keys: Arc<Keyring>,
    pub addresses: AddressSettings,
}

#[derive(Clone)]
pub struct ServerSettings {
    pub limits: Limits,
    pub access: Access,
    pub live_config: LiveConfig,
    pub storage: Storage,
}

impl Node {
    /// For a server. It goes on with all that an earlier server left in the store.
    pub async fn for_server(settings: ServerSettings) -> Result<Arc<Self>, StartError> {
        let ServerSettings { limits, access, live_config, storage } = settings;
        let (backend, recovery) = match storage {
            Storage::Memory => (Backend::memory(limits, Secret::generate()?), None),
            Storage::File(file) => {
                let (store, secret, recovery) = Recovery::for_server(file)?;
                (Backend::file(limits, secret, store, recovery.script_files.clone()), Some(recovery))
            }
            Storage::Cluster(settings) => {
                let joining = tokio::task::spawn_blocking(move || settings.join());
                (Backend::cluster(limits, joining.await.map_err(std::io::Error::other)??), None)
            }
        };
        let node = Self::assemble(backend, Some(access));
        node.keys.manager.load().await?;

        // Threads and shipped scripts are otherwise started on first use, which must not be on a running clock.
        node.executor.heavy.warm_up();
        BuiltIn::warm_up();
        live_config.catalogue.summaries().for_each(drop);

        for strategy in Strategy::ALL {
            node.arena.roster.add(strategy.name(), Arc::new(BuiltIn::new(strategy)));
        }
        node.config.install(live_config).await?;
        if let Some(recovery) = recovery {
            recovery.apply(&node.bots, &node.arena.creator);
            node.director.resume().await?;
        }
        Ok(node)
    }

    /// For a command that plays locally, and brings its own players.
    pub fn for_command(limits: Limits, store: Option<&Path>) -> Result<Arc<Self>, StartError> {
        // No token is given out here, so the store's own secret is neither needed nor touched.
        let secret = Secret::generate()?;
        let Some(path) = store else { return Ok(Self::assemble(Backend::memory(limits, secret), None)) };
        let (store, unfinished) = recovery::for_command(path)?;
        let node = Self::assemble(Backend::file(limits, secret, store, Vec::new()), None);
        for record in unfinished {
            node.arena.creator.resume(record);
        }
        Ok(node)
    }

    /// `access` is `None` for a command's node, which takes calls only from its own read-only dashboard.
    fn assemble(backend: Backend, access: Option<Access>) -> Arc<Self> {
        let thread_pools = backend.thread_pools();
        let Backend { arena, executor, store, game_source, result_source, cluster, secret, catalogue } = backend;
        let is_server = access.is_some();
        let Access { keys: keyring, addresses } = access.unwrap_or_default();
        let limits = &arena.limits;

        let finder = GameFinder::new(arena.clone(), store.clone());
        let runner = Runner::new(arena.clone(), finder.clone());
        let director = Director::new(runner.clone(), store.clone(), executor.clone(), is_server);
        let ladders = Arc::new(Ladders::new(store.clone(), executor.heavy.clone()));
        let connected_bots = Arc::new(ConnectedBots::new(arena.clone(), finder.clone(), store.clone(), secret.clone()));
        let key_store = if is_server { store.clone() } else { None };
        let key_manager = KeyManager::new(keyring.clone(), key_store, cluster.is_some());
        let admission = Admission::new(key_manager.clone(), addresses);
        let inbound = Inbound::new(limits.max_buffered_bytes);
        let streams = Arc::new(StreamQuota::new(limits.max_streams));
        let pages = Arc::new(PageLimiter::default());

        let teams = Arc::new(TeamBots {
            keys: key_manager.clone(),
            roster: arena.roster.clone(),
            connected_bots: connected_bots.clone(),
        });
        let games = Arc::new(GameService {
            arena: arena.clone(),
            finder: finder.clone(),
            catalogue: catalogue.clone(),
            secret: secret.clone(),
            teams: teams.clone(),
            streams: streams.clone(),
            executor: executor.clone(),
            player_executor: Executor { throttle: Throttle::default(), ..executor.clone() },
        });
        let game_lists = Arc::new(GameListService {
            arena: arena.clone(),
            source: game_source,
            catalogue: catalogue.clone(),
            pages: pages.clone(),
            streams: streams.clone(),
            executor: executor.clone(),
        });
        let results = Arc::new(ResultService {
            arena: arena.clone(),
            source: result_source,
            game_lists: game_lists.clone(),
            streams: streams.clone(),
            throttle: executor.throttle.clone(),
            reads: ResultService::read_permits(),
        });
        let tournaments = Arc::new(TournamentService {
            director: director.clone(),
            ladders: ladders.clone(),
            catalogue: catalogue.clone(),
            secret,
            teams,
            pages: pages.clone(),
            streams: streams.clone(),
            executor: executor.clone(),
            shutdown: arena.shutdown.clone(),
            max_agents: limits.max_agents,
            planning: TournamentService::planning_permits(),
        });
        let bots = Arc::new(BotService {
            arena: arena.clone(),
            connected_bots,
            keys: keyring.clone(),
            ladders: ladders.clone(),
            catalogue: catalogue.clone(),
            streams: streams.clone(),
            inbound: inbound.clone(),
            executor: executor.clone(),
            rejections: Throttle::default(),
        });
        let local_router = Arc::new(LocalRouter {
            games: games.clone(),
            game_lists: game_lists.clone(),
            tournaments: tournaments.clone(),
            bots: bots.clone(),
        });

        let (topology, router, peer_handler): (Arc<dyn Topology>, Arc<dyn Router>, _) = match cluster {
            None => (Arc::new(Standalone::default()), local_router, None),
            Some(link) => {
                let parts = cluster::assemble(link, &arena, local_router, &director, &key_manager, &streams);
                (parts.topology, parts.router, Some(parts.peer_handler))
            }
        };
        let health = Arc::new(Health::new(arena.clone(), topology.clone()));

        Arc::new(Self {
            outbound: Outbound::new(limits.max_buffered_bytes, executor.throttle.clone()),
            ladders: LadderService { ladders: ladders.clone(), pages },
            keys: KeyService {
                manager: key_manager.clone(),
                limits: arena.limits.clone(),
                roster: arena.roster.clone(),
                clock: arena.clock.clone(),
                heavy: executor.heavy.clone(),
            },
            config: ConfigInstaller {
                catalogue,
                roster: arena.roster.clone(),
                keys: keyring,
                ladders: ladders.clone(),
                topology: topology.clone(),
            },
            metrics: MetricsReport {
                arena: arena.clone(),
                admission: admission.clone(),
                director: director.clone(),
                streams: streams.clone(),
                topology: topology.clone(),
                thread_pools,
            },
            lifecycle: Lifecycle {
                shutdown: arena.shutdown.clone(),
                topology: topology.clone(),
                health: health.clone(),
                runner: runner.clone(),
                ladders,
                keys: key_manager,
                store,
            },
            arena,
            finder,
            runner,
            director,
            admission,
            inbound,
            streams,
            router,
            executor,
            games,
            game_lists,
            results,
            tournaments,
            bots,
            peer_handler,
            topology,
            health,
        })
    }
}
