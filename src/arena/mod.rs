//! The games in memory, with their timer, watchers, commits and limits. This layer knows nothing of gRPC, HTTP,
//! tokens or any kind of bot.

mod commit_queue;
mod committer;
mod creator;
mod feed;
mod finder;
mod game_map;
mod games_by_key;
mod handle;
mod limits;
mod live_game;
mod metrics;
mod opening;
mod players;
mod request;
mod script_call;
mod script_faults;
mod search;
mod seating;
mod shutdown;
#[cfg(test)]
mod store_tests;
#[cfg(test)]
mod tests;
mod time;
mod updater;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use tokio_util::task::TaskTracker;

pub use commit_queue::CommitQueue;
pub use creator::{GameCreator, UNRESUMABLE, was_made_by};
pub use feed::{Feed, FeedReader, FeedUpdate};
pub use finder::GameFinder;
pub use game_map::GameMap;
pub use handle::{GameEnd, GameHandle, PlayedMove};
pub use limits::Limits;
pub use players::check_capacity;
pub use request::{GameRequest, Player, check_fit, player_field};
pub use script_faults::ScriptFaults;
pub use search::{FoundGame, GameQuery, search, search_by_end};
pub use seating::bot::{Bot, BotConnections, BotKind, BotTerms};
pub use seating::bot_runner::SEAT_NEEDED;
pub use seating::core_lease::{CoreLease, CoreSet, CoreShares, Sharing};
pub use seating::queue::{Pool, SeatQueue};
pub use seating::roster::Roster;
pub use seating::seat::{Seat, SeatHandle};
pub use shutdown::Shutdown;
pub use time::backlog::READ_ROUNDS;
pub use time::clock::{Clock, Stamp};
pub use time::cluster_clock::ClusterClock;
pub use time::heartbeat_gaps::HEARTBEAT_TIMEOUT;
pub use watch::{Watch, WatchUpdate};

use self::seating::bot_runner::BotRunner;
use self::seating::core_lease::CoreAllocator;
use self::seating::instant_games::InstantGameLimiter;
use self::time::{timer, turn_start};
use self::updater::GameUpdater;
use crate::compute::{Changes, Throttle};
use crate::error::Error;
use crate::game::GameId;
use crate::store::{StoreHandle, WriterId};

/// The services that keep one thread's live games. Each holds only the others that it uses.
pub struct Arena {
    pub limits: Arc<Limits>,
    pub clock: Arc<Clock>,
    pub games: Arc<GameMap>,
    pub creator: GameCreator,
    pub commits: Arc<CommitQueue>,
    pub feed: Arc<Feed>,
    pub roster: Arc<Roster>,
    pub queue: SeatQueue,
    pub instant_games: Arc<InstantGameLimiter>,
    pub shutdown: Arc<Shutdown>,
    /// For those who open or abort games by the thousand.
    pub bulk_work: Throttle,
    /// Counts games' events, and whatever else changes what a dashboard shows.
    pub activity: Changes,
    updater: Arc<GameUpdater>,
}

impl Arena {
    /// Starts on the current runtime. With a store, callers see an event only once it is committed, and a finished
    /// game leaves memory at once.
    pub fn start(limits: Limits, store: Option<StoreHandle>) -> Arc<Self> {
        Self::assemble(limits, store, Arc::new(Clock::new()), None)
    }

    /// Like [`Self::start`], for one node of a cluster. The node must tell the returned clock about its peers.
    pub fn start_in_cluster(
        limits: Limits,
        store: Option<StoreHandle>,
        node: WriterId,
        lease: Duration,
    ) -> (Arc<Self>, Arc<ClusterClock>) {
        let clock = Arc::new(Clock::new());
        let cluster_clock = Arc::new(ClusterClock::new(clock.clone(), node, lease));
        (Self::assemble(limits, store, clock, Some(cluster_clock.clone())), cluster_clock)
    }

    fn assemble(
        mut limits: Limits,
        store: Option<StoreHandle>,
        clock: Arc<Clock>,
        cluster_clock: Option<Arc<ClusterClock>>,
    ) -> Arc<Self> {
        if store.is_some() {
            limits.max_finished = 0;
        }
        let limits = Arc::new(limits);
        let roster = Arc::new(Roster::default());
        let bulk_work = Throttle::default();
        let bot_tasks = TaskTracker::new();
        let instant_games = Arc::new(InstantGameLimiter::default());
        let queue = SeatQueue::default();
        queue.set_capacity(&Pool::Processes, limits.process_capacity());

        let updater = GameUpdater::new(&limits, clock.clone(), cluster_clock, store.is_some());
        let shutdown = Arc::new(Shutdown::new(updater.clone(), roster.clone(), bot_tasks.clone(), bulk_work.clone()));
        let bot_runner = Arc::new(BotRunner {
            limits: limits.clone(),
            updater: updater.clone(),
            shutdown: shutdown.clone(),
            queue: queue.clone(),
            instant_games: instant_games.clone(),
            cores: CoreAllocator::new(&limits.cores),
            tasks: bot_tasks,
        });
        let overload = Arc::new(Mutex::default());
        let creator = GameCreator {
            limits: limits.clone(),
            updater: updater.clone(),
            roster: roster.clone(),
            bot_runner,
            overload: overload.clone(),
        };

        tokio::spawn(timer::run(Arc::downgrade(&updater), overload, limits.max_lag));
        tokio::spawn(turn_start::run(Arc::downgrade(&updater)));
        if let Some(store) = store {
            tokio::spawn(committer::run(Arc::downgrade(&updater), store, shutdown.stopped_token()));
        }
        Arc::new(Self {
            limits,
            clock,
            games: updater.games.clone(),
            creator,
            commits: updater.commits.clone(),
            feed: updater.feed.clone(),
            roster,
            queue,
            instant_games,
            shutdown,
            bulk_work,
            activity: updater.activity.clone(),
            updater,
        })
    }

    /// Creates a game. It may not be in the store yet: see [`GameHandle::until_created`].
    pub async fn open(&self, request: GameRequest) -> Result<GameHandle, Error> {
        self.creator.create(self.creator.prepare(request).await)
    }

    /// Only for compiled rules, under which nothing is waited for.
    #[cfg(test)]
    pub fn open_now(&self, request: GameRequest) -> Result<GameHandle, Error> {
        futures_util::FutureExt::now_or_never(self.open(request)).unwrap()
    }

    /// `None` for a game that is not in memory.
    pub fn game(&self, id: GameId) -> Option<GameHandle> {
        Some(GameHandle::new(&self.updater, self.games.get(id)?))
    }

    /// Fails while the arena takes no new games.
    pub fn check_open(&self) -> Result<(), Error> {
        if self.games.is_closed() {
            return Err(Error::ShuttingDown);
        }
        self.commits.check_store()
    }

    /// How many events callers have been shown, in all games together.
    pub fn events_published(&self) -> u64 {
        self.updater.metrics.events_published()
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        self.updater.metrics.register(registry, &self.games, &self.queue);
    }
}
