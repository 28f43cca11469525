//! One ladder, and what callers can ask of it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::log::LadderLog;
use super::report::LadderReport;
use super::settings::LadderSettings;
use crate::arena::ScriptFaults;
use crate::compute::{Memo, ThreadPool};
use crate::error::Error;
use crate::game::{Micros, WallTime};
use crate::wire::{Format, pb};

/// How long a caller waits for the append log to be read, after a start.
const LOAD_TIMEOUT: Duration = Duration::from_secs(10);

/// One ladder: its settings, its log, and its cached standings.
pub struct Ladder {
    settings: Mutex<Arc<LadderSettings>>,
    /// `false` once a reload has removed the ladder, which then only finishes its open pairings.
    is_offered: AtomicBool,
    pub(super) log: LadderLog,
    pub(super) script_faults: Arc<ScriptFaults>,
    pub(super) role: watch::Sender<LadderRole>,
    heavy: ThreadPool,
    /// Indexed by [`Format`].
    standings: [Memo<Bytes>; 2],
}

/// What this node does for the ladder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LadderRole {
    Loading,
    /// Another node makes the pairings.
    Following,
    /// This node makes the pairings.
    Leading,
}

impl Ladder {
    pub(super) fn new(settings: LadderSettings, log: LadderLog, heavy: ThreadPool) -> Self {
        Self {
            settings: Mutex::new(Arc::new(settings)),
            is_offered: AtomicBool::new(true),
            log,
            script_faults: Arc::default(),
            role: watch::Sender::new(LadderRole::Loading),
            heavy,
            standings: Default::default(),
        }
    }

    pub fn settings(&self) -> Arc<LadderSettings> {
        self.settings.lock().clone()
    }

    pub(super) fn is_offered(&self) -> bool {
        self.is_offered.load(Relaxed)
    }

    /// `None` removes the ladder.
    pub(super) fn configure(&self, settings: Option<LadderSettings>) {
        self.is_offered.store(settings.is_some(), Relaxed);
        if let Some(settings) = settings {
            *self.settings.lock() = Arc::new(settings);
        }
        self.log.changes.announce();
    }

    /// An encoded `GetLadderResponse`, shared by all who ask.
    pub async fn standings(&self, format: Format) -> Result<Bytes, Error> {
        self.until_loaded().await?;
        let changes = &self.log.changes;
        let prepare = || {
            let settings = self.settings();
            let state = self.log.state.clone();
            let encode = move || {
                let ladder = LadderReport { settings: &settings, state: &state.lock() }.in_full();
                format.encode(&pb::GetLadderResponse { ladder: Some(ladder) })
            };
            (changes.version(), encode)
        };
        let (_, standings) = self.standings[format as usize].get(changes.version(), &self.heavy, prepare).await?;
        Ok(standings)
    }

    pub async fn summary(&self) -> Result<pb::Ladder, Error> {
        self.report(|report| report.summary()).await
    }

    /// The bots that have a score, best first.
    pub async fn ranking(&self) -> Result<Vec<String>, Error> {
        self.report(|report| report.ranking()).await
    }

    /// An encoded `GetLadderBotResponse`.
    pub async fn bot_details(&self, bot: String, format: Format) -> Result<Bytes, Error> {
        self.report(move |report| match report.bot_details(&bot) {
            Some(details) => Ok(format.encode(&details)),
            None => Err(Error::NotOnLadder(bot)),
        })
        .await?
    }

    /// An encoded `ListLadderGamesResponse`, with the first `count` results whose entries come after number `after`.
    pub async fn results(&self, after: u64, count: usize, format: Format) -> Result<Bytes, Error> {
        let stored = match &self.log.stored {
            Some(stored) => stored.results(after, count + 1).await?,
            None => Vec::new(),
        };
        let page = move |report: LadderReport<'_>| {
            let in_memory = report.state.latest_results.iter().flatten().skip_while(|(number, _)| *number <= after);
            format.encode(&report.page(stored.iter().chain(in_memory), count))
        };
        self.report(page).await
    }

    /// True for every bot until this node leads the ladder, since only then has it read the whole append log.
    pub(super) async fn may_have_open_pairing(&self, bot: &str) -> bool {
        let is_leading = *self.role.borrow() == LadderRole::Leading;
        !is_leading || self.log.has_open_pairing(bot).await
    }

    pub(super) async fn oldest_pairing(&self) -> Result<Option<WallTime>, Error> {
        let oldest_us =
            self.report(|report| report.state.history.open.values().map(|pairing| pairing.time_us).min()).await?;
        Ok(oldest_us.map(|micros| WallTime(Micros(micros))))
    }

    pub(super) async fn report<T: Send + 'static>(
        &self,
        look: impl FnOnce(LadderReport<'_>) -> T + Send + 'static,
    ) -> Result<T, Error> {
        self.until_loaded().await?;
        let settings = self.settings();
        let state = self.log.state.clone();
        self.heavy.run(move || Ok(look(LadderReport { settings: &settings, state: &state.lock() }))).await
    }

    pub(super) async fn until_loaded(&self) -> Result<(), Error> {
        let mut role = self.role.subscribe();
        let loaded = tokio::time::timeout(LOAD_TIMEOUT, role.wait_for(|&role| role != LadderRole::Loading)).await;
        match loaded {
            Ok(_) => Ok(()),
            Err(_) => Err(Error::StoreUnavailable("has yet to give the ladder's history".into())),
        }
    }
}
