//! Plays a server's tournaments in the background, and saves the changes to any tournament's header.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tracing::Instrument;

use super::Tournament;
use super::game_loop::{self, TournamentStop};
use super::storage::TournamentStorage;
use super::stored_header::{TournamentEnd, TournamentEndState, TournamentHeader};
use crate::arena::Player;
use crate::error::Error;
use crate::game::TournamentId;
use crate::runner::Runner;

const SAVE_RETRY_DELAY: Duration = Duration::from_secs(1);

pub(super) struct BackgroundTournaments {
    runner: Runner,
    storage: Option<Arc<TournamentStorage>>,
}

impl BackgroundTournaments {
    pub fn new(runner: Runner, storage: Option<Arc<TournamentStorage>>) -> Arc<Self> {
        Arc::new(Self { runner, storage })
    }

    /// Spawns the task that plays `tournament`. Does nothing if the tournament is local, is not running, or already
    /// has that task.
    pub fn start(self: &Arc<Self>, tournament: &Arc<Tournament>) {
        let Some(concurrency) = tournament.header.lock().concurrency else { return };
        if !tournament.is_running() || tournament.is_started.swap(true, Relaxed) {
            return;
        }
        let traceparent = tournament.header.lock().traceparent.map(tracing::field::display);
        let span = tracing::info_span!(parent: None, "tournament", tournament_id = %tournament.id, traceparent);
        tokio::spawn(self.clone().play_to_end(tournament.clone(), concurrency).instrument(span));
    }

    /// Saves the tournament's end, and then tells its watchers.
    pub async fn end(&self, tournament: &Tournament, state: TournamentEndState) -> Result<(), Error> {
        let games_played = tournament.progress.lock().scoreboard.played;
        let mut header = tournament.header.lock().clone();
        header.end = Some(TournamentEnd { state, games_played });
        self.save(tournament.id, header.clone()).await?;

        *tournament.header.lock() = header;
        tournament.changes.announce();
        self.runner.arena.activity.announce();
        Ok(())
    }

    /// Does nothing without a store.
    pub async fn save(&self, id: TournamentId, header: TournamentHeader) -> Result<(), Error> {
        match &self.storage {
            Some(storage) => storage.save(id, header, self.runner.arena.clock.command_time().wall).await,
            None => Ok(()),
        }
    }

    async fn play_to_end(self: Arc<Self>, tournament: Arc<Tournament>, concurrency: usize) {
        let plan = tournament.plan();
        let players: Vec<_> =
            plan.agents.iter().map(|agent| Player { bot: Some(agent.bot.clone()), ..Player::default() }).collect();
        let played = tokio::select! {
            played = game_loop::run(&self.runner, &tournament, &players, concurrency) => played,
            never = self.keep_saving_script_faults(&tournament) => match never {},
        };

        let state = match played {
            Ok(()) => TournamentEndState::Finished,
            Err(TournamentStop::Requested) => TournamentEndState::Cancelled,
            Err(TournamentStop::Failed(why) | TournamentStop::RulesFailed(why)) => TournamentEndState::Failed(why),
            Err(TournamentStop::ShuttingDown) => return,
        };
        while self.end(&tournament, state.clone()).await.is_err() {
            // The next server, or coordinator, finds that the tournament is over.
            if self.runner.arena.shutdown.has_begun() {
                return;
            }
            tokio::time::sleep(SAVE_RETRY_DELAY).await;
        }
        tracing::info!("the tournament has ended");
    }

    /// An agent's first script fault is forgiven. Each is saved, so that a restart does not forgive a second.
    async fn keep_saving_script_faults(&self, tournament: &Tournament) -> Infallible {
        let mut saved = 0;
        loop {
            tournament.script_faults.changes.since(saved).await;
            let version = tournament.script_faults.changes.version();
            let script_faults = tournament.script_faults.all().into_iter().map(|(agent, game)| (agent, game.0));
            tournament.header.lock().script_faults = script_faults.collect();
            tournament.changes.announce();

            let header = tournament.header.lock().clone();
            match self.save(tournament.id, header).await {
                Ok(()) => saved = version,
                Err(_) => tokio::time::sleep(SAVE_RETRY_DELAY).await,
            }
        }
    }
}
