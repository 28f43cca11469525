//! One tournament in memory.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::games_in_play::GamesInPlay;
use super::progress::TournamentProgress;
use super::report::{self, AgentRatings, CrossTableDetail};
use super::result::GameResult;
use super::scoreboard::TopScore;
use super::stored_header::TournamentHeader;
use super::{MatchStats, Plan, UsageTotals};
use crate::arena::ScriptFaults;
use crate::compute::{Changes, Memo, ThreadPool};
use crate::error::Error;
use crate::game::{GameId, TournamentId};
use crate::wire::{Format, pb};

/// A tournament or a match in memory: its header, its results so far, and cached reports.
pub struct Tournament {
    pub id: TournamentId,
    /// Announces each result, and the end.
    pub changes: Changes,
    /// Cancelling this aborts the open games, and starts no more.
    pub stop: CancellationToken,
    pub in_play: GamesInPlay,
    pub(super) script_faults: Arc<ScriptFaults>,
    pub(super) header: Mutex<TournamentHeader>,
    pub(super) progress: Mutex<TournamentProgress>,
    /// Whether the tournament is this process's to play, even if it has not been resumed yet.
    pub(super) is_played_here: bool,
    /// Whether a server has spawned the task that plays it.
    pub(super) is_started: AtomicBool,
    /// Whether it was read from the store.
    pub(super) is_restored: bool,
    /// The results, for listing its games. `None` if the store has them, or if they are never listed.
    pub(super) results: Option<Mutex<BTreeMap<u32, GameResult>>>,
    /// How many of its games are damaged in the store, and are not being played again.
    pub(super) games_lost: usize,
    ratings: Arc<Mutex<Option<CachedRatings>>>,
    /// Indexed by [`CrossTableDetail`], and then by [`Format`].
    snapshots: [[Memo<TournamentSnapshot>; 2]; 3],
}

/// Ratings, with the number of games that they are from.
type CachedRatings = (u32, Arc<AgentRatings>);

/// A tournament's report at one moment, shared by all who ask.
#[derive(Clone)]
pub struct TournamentSnapshot {
    /// An encoded `GetTournamentResponse`, which is also a `WatchTournamentResponse` and a `CancelTournamentResponse`.
    pub reply: Bytes,
    pub is_running: bool,
    pub games_played: u32,
}

impl Tournament {
    /// A tournament with no results yet. With three or more players a game, call it off the clock's thread.
    pub(super) fn new(id: TournamentId, header: TournamentHeader, is_played_here: bool) -> Self {
        let script_faults = Arc::<ScriptFaults>::default();
        for (agent, &game) in &header.script_faults {
            script_faults.restore(agent, GameId(game));
        }
        Self {
            script_faults,
            id,
            changes: Changes::default(),
            stop: CancellationToken::new(),
            in_play: GamesInPlay::default(),
            progress: Mutex::new(TournamentProgress::new(header.plan.clone())),
            header: Mutex::new(header),
            is_played_here,
            is_started: AtomicBool::new(false),
            is_restored: false,
            results: None,
            games_lost: 0,
            ratings: Arc::default(),
            snapshots: Default::default(),
        }
    }

    pub fn plan(&self) -> Arc<Plan> {
        self.header.lock().plan.clone()
    }

    /// Also true for a server's unfinished tournament that is about to be resumed, so that its watchers keep waiting.
    pub fn is_running(&self) -> bool {
        self.is_played_here && self.header.lock().end.is_none()
    }

    /// Whether more games count now than when the tournament ended. That happens to a stored match whose SPRT or
    /// trial games had ended it under an earlier release's statistics, and no longer do.
    pub fn has_games_after_its_end(&self) -> bool {
        let played = self.progress.lock().scoreboard.played;
        self.header.lock().end.as_ref().is_some_and(|end| played > end.games_played)
    }

    pub fn match_stats<T>(&self, look: impl FnOnce(&MatchStats) -> T) -> Option<T> {
        self.progress.lock().match_stats.as_ref().map(look)
    }

    pub fn usage_totals(&self) -> UsageTotals {
        self.progress.lock().scoreboard.usage_totals.clone()
    }

    /// An agent with the best score, and that score.
    pub fn leader(&self) -> Option<(String, TopScore)> {
        self.progress.lock().scoreboard.leader()
    }

    pub fn summary(&self) -> pb::Tournament {
        let games_played = self.progress.lock().scoreboard.played;
        let mut summary = report::summary(self.id, &self.header.lock(), self.is_played_here, games_played);
        if self.games_lost > 0 {
            let note = format!("the standings leave out the games that are damaged in the store: {}", self.games_lost);
            summary.message = if summary.message.is_empty() { note } else { format!("{}; {note}", summary.message) };
        }
        summary
    }

    /// Captures the current state. The returned function builds the report, and must run off the clock's thread.
    pub fn report(&self, meetings: CrossTableDetail) -> impl FnOnce() -> pb::Tournament + Send + use<> {
        let summary = self.summary();
        let scoreboard = self.progress.lock().scoreboard.clone();
        let fitted = self.ratings.clone();
        move || {
            let ratings = {
                // Locked during the fit, so that a report of another kind waits for this fit and does not repeat it.
                let mut latest = fitted.lock();
                match &*latest {
                    Some((played, ratings)) if *played == scoreboard.played => ratings.clone(),
                    _ => {
                        let ratings = Arc::new(report::fit_ratings(&scoreboard));
                        *latest = Some((scoreboard.played, ratings.clone()));
                        ratings
                    }
                }
            };
            report::in_full(summary, &scoreboard, &ratings, meetings)
        }
    }

    /// Returns a snapshot that includes all [`Self::changes`] up to `version`, and the snapshot's own version.
    pub async fn snapshot(
        &self,
        version: u64,
        meetings: CrossTableDetail,
        format: Format,
        pool: &ThreadPool,
    ) -> Result<(u64, TournamentSnapshot), Error> {
        let prepare = || {
            let report = self.report(meetings);
            let encode = move || {
                let tournament = report();
                TournamentSnapshot {
                    is_running: tournament.state() == pb::TournamentState::Running,
                    games_played: tournament.games_played,
                    reply: format.encode(&pb::GetTournamentResponse { tournament: Some(tournament) }),
                }
            };
            (self.changes.version(), encode)
        };
        self.snapshots[meetings as usize][format as usize].get(version, pool, prepare).await
    }

    pub(super) fn add(&self, result: GameResult) {
        if let Some(results) = &self.results {
            results.lock().insert(result.number, GameResult { stderr_tails: Vec::new(), ..result.clone() });
        }
        self.progress.lock().add(result);
        self.changes.announce();
    }
}
