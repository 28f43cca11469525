//! One tournament in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::progress::{GameResult, Progress};
use super::record::Header;
use super::{Duel, Plan, report};
use crate::game::TournamentId;
use crate::wire::pb;

pub struct Tournament {
    pub id: TournamentId,
    pub(super) header: Mutex<Header>,
    /// Also signals the end.
    pub(super) progress: watch::Sender<Progress>,
    /// Whether this process is playing it.
    pub(super) is_driven: bool,
    /// `None` if the store has them, or nobody will ask.
    pub(super) results: Option<Mutex<BTreeMap<u32, GameResult>>>,
    pub stop: CancellationToken,
}

impl Tournament {
    pub fn plan(&self) -> Arc<Plan> {
        self.header.lock().plan.clone()
    }

    pub fn is_running(&self) -> bool {
        self.is_driven && self.header.lock().end.is_none()
    }

    pub fn duel<T>(&self, look: impl FnOnce(&Duel) -> T) -> Option<T> {
        self.progress.borrow().duel.as_ref().map(look)
    }

    /// The future is ready once the tournament has changed since this call.
    pub fn next_change(&self) -> impl Future<Output = ()> + use<> {
        let mut changes = self.progress.subscribe();
        async move { changes.changed().await.unwrap_or(()) }
    }

    pub fn summary(&self) -> pb::Tournament {
        let games_played = self.progress.borrow().played;
        report::summary(self.id, &self.header.lock(), self.is_driven, games_played)
    }

    pub async fn in_full(&self) -> pb::Tournament {
        // The summary is read first: one that says "finished" must not come with earlier standings.
        let (summary, progress) = (self.summary(), self.progress.borrow().clone());
        let summary = pb::Tournament { games_played: progress.played, ..summary };
        tokio::task::spawn_blocking(move || report::in_full(summary, &progress))
            .await
            .unwrap_or_else(|_| self.summary())
    }

    pub(super) fn add(&self, result: GameResult) {
        if let Some(results) = &self.results {
            results.lock().insert(result.number, result.clone());
        }
        self.progress.send_modify(|progress| progress.add(result));
    }
}
