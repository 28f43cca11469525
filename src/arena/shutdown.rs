//! Stops an arena: leaves to the next server the games that it can go on with, and aborts the rest.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::live_game::{LiveGame, LiveState};
use super::players;
use super::seating::roster::Roster;
use super::updater::GameUpdater;
use crate::compute::Throttle;
use crate::game::GameId;

/// How long a stopping server waits for its store.
const LAST_COMMIT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Shutdown {
    updater: Arc<GameUpdater>,
    roster: Arc<Roster>,
    bot_tasks: TaskTracker,
    bulk_work: Throttle,
    stopped: CancellationToken,
}

impl Shutdown {
    pub(super) fn new(
        updater: Arc<GameUpdater>,
        roster: Arc<Roster>,
        bot_tasks: TaskTracker,
        bulk_work: Throttle,
    ) -> Self {
        Self { updater, roster, bot_tasks, bulk_work, stopped: CancellationToken::new() }
    }

    /// Refuses new games from now on. Returns how many games [`Self::run`] would abort.
    pub fn refuse_new_games(&self) -> usize {
        self.updater.games.close();
        self.unresumable_games().len()
    }

    /// Waits for the end of the games that [`Self::run`] would abort.
    pub async fn drained(&self) {
        for live_game in self.unresumable_games() {
            live_game.finished().await;
        }
    }

    /// Leaves the resumable games to the store, aborts the rest, and waits until all bots have left their seats.
    pub async fn run(&self) {
        self.updater.games.close();
        self.bot_tasks.close();
        let games = self.updater.games.all();
        for live_game in &games {
            self.abort_if_unresumable(live_game);
            live_game.stop_storing();
        }

        let is_done = |state: &LiveState| state.is_fully_published() || self.updater.commits.check_store().is_err();
        let all_committed = async {
            for live_game in &games {
                live_game.wait_for(|state| is_done(state).then_some(())).await;
            }
        };
        let _ = tokio::time::timeout(LAST_COMMIT_TIMEOUT, all_committed).await;
        for live_game in &games {
            live_game.stop_waiting_for_store();
        }
        self.bot_tasks.wait().await;
        self.stopped.cancel();
    }

    /// Whether [`Self::run`] has begun, so that bots have left, or are leaving, their seats.
    pub fn has_begun(&self) -> bool {
        self.bot_tasks.is_closed()
    }

    /// Waits until [`Self::run`] has done its work.
    pub async fn stopped(&self) {
        self.stopped.cancelled().await;
    }

    pub(super) fn stopped_token(&self) -> CancellationToken {
        self.stopped.clone()
    }

    /// For a node that is leaving its cluster. Refuses new games, and releases each game that another node can resume
    /// once its commits are done. Returns those games.
    ///
    /// An unresumable game is aborted if it needs the coordinator, and is otherwise left to end here.
    pub async fn release_resumable_games(&self) -> Vec<GameId> {
        self.updater.games.close();
        let mut budget = self.bulk_work.budget();
        let mut sealed = Vec::new();
        for live_game in self.updater.games.all() {
            budget.spend(2).await;
            if self.is_unresumable(&live_game) {
                let needs_coordinator = live_game.setup.slot.is_some() || live_game.has_connected_bot();
                if !needs_coordinator {
                    continue;
                }
                self.updater.abort_for_shutdown(&live_game);
            }
            live_game.stop_storing();
            sealed.push(live_game);
        }

        let mut released = Vec::new();
        for live_game in sealed {
            budget.spend(2).await;
            let has_ended = live_game.wait_for_end(|state| state.is_fully_published().then_some(())).await.is_some();
            if !has_ended {
                self.updater.release(&live_game);
                released.push(live_game.setup.id);
            }
        }
        released
    }

    /// For a node that has been marked dead. Nothing more is stored.
    pub fn release_all_games(&self) {
        self.updater.games.close();
        for live_game in self.updater.games.all() {
            self.updater.release(&live_game);
        }
    }

    /// Whether a game has left memory unfinished since this was last asked. The store may still list it as this node's.
    pub fn take_released_flag(&self) -> bool {
        self.updater.take_released_flag()
    }

    pub(super) fn abort_if_unresumable(&self, live_game: &Arc<LiveGame>) {
        if self.is_unresumable(live_game) {
            self.updater.abort_for_shutdown(live_game);
        }
    }

    fn unresumable_games(&self) -> Vec<Arc<LiveGame>> {
        let mut games = self.updater.games.all();
        games.retain(|live_game| self.is_unresumable(live_game));
        games
    }

    /// Whether the game is unfinished, and no other server could go on with it.
    fn is_unresumable(&self, live_game: &LiveGame) -> bool {
        if live_game.read(|state| state.game.is_finished()) {
            return false;
        }
        let has_started = live_game.read(|state| !state.game.is_in_lobby());
        let left = live_game.read(|state| state.game.state().left());
        !self.updater.commits.has_store
            || players::bots_to_resume(&self.roster, &live_game.setup, has_started, left).is_err()
    }
}
