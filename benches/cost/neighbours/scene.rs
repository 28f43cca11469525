//! What a load is given: the server, the say over when it begins, and a place for what it finds.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::process::Server;

/// How long the games are played with no neighbour.
const ALONE: Duration = Duration::from_secs(2);

/// How long a load keeps starting more work.
pub const BESIDE: Duration = Duration::from_secs(4);

/// The default `--max-games`, less room for the players.
const MOST_GAMES: usize = 190_000;

pub struct Scene<'a> {
    pub server: &'a Server,
    /// How many times its usual size the load is to be.
    pub scale: usize,
    pub is_set_up: CancellationToken,
    pub is_over: CancellationToken,
    pub findings: Mutex<Findings>,
    began: OnceLock<Instant>,
}

#[derive(Default)]
pub struct Findings {
    pub notes: Vec<String>,
    pub faults: Vec<String>,
}

impl<'a> Scene<'a> {
    pub fn new(server: &'a Server, scale: usize) -> Self {
        let (is_set_up, is_over) = Default::default();
        Self { server, scale, is_set_up, is_over, findings: Mutex::default(), began: OnceLock::new() }
    }

    /// As near to the scale as the limit on unfinished games allows.
    pub fn scaled_games(&self, usual: usize) -> usize {
        MOST_GAMES.min(usual * self.scale)
    }

    /// A load calls this once it has set the server up. The games are played alone until it returns.
    pub async fn begin(&self) {
        self.is_set_up.cancel();
        tokio::time::sleep(ALONE).await;
        self.began.set(Instant::now()).unwrap();
    }

    pub fn has_begun(&self) -> bool {
        self.began.get().is_some()
    }

    pub fn time_left(&self) -> Duration {
        self.began.get().map_or(BESIDE, |began| BESIDE.saturating_sub(began.elapsed()))
    }

    pub fn has_time_left(&self) -> bool {
        !self.time_left().is_zero()
    }

    pub fn note(&self, note: String) {
        self.findings.lock().notes.push(note);
    }

    pub fn fault(&self, fault: String) {
        self.findings.lock().faults.push(fault);
    }
}
