//! A store for a server under measurement, and the finished games that fill it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use referee::proto::{CreateGameRequest, GameFilter};
use tempfile::TempDir;

use crate::binary::Binary;
use crate::games::{self, IN_FLIGHT, LONG_TIMEOUT, MOVES, repeat};
use crate::process::Server;

pub const GAMES_WHEN_FULL: usize = 1_000_000;

const KEY: &str = "an-organizers-key-for-benchmarks";

const LABELS: [&str; 2] = ["even", "odd"];

/// A temporary folder for a store, which is deleted when this is dropped.
pub struct Store(TempDir);

impl Store {
    /// The folder is under `target/`, since `/tmp` may be in memory, where a sync costs nothing.
    pub fn empty() -> Self {
        Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    pub async fn full() -> Self {
        let store = Self::empty();
        let server = store.serve(&Binary::measured());
        finish_games(&server, GAMES_WHEN_FULL, filler).await;
        server.shut_down();
        store
    }

    pub fn serve(&self, binary: &Binary) -> Server {
        Server::of(binary, &["--store", self.file().to_str().unwrap()])
    }

    pub fn serve_with_rules(&self, rules_dir: &str) -> Server {
        Server::referee(&["--store", self.file().to_str().unwrap(), "--rules-dir", rules_dir])
    }

    /// Starts a server with a ladder, an organizer's key, and `--public`.
    pub fn serve_contest(&self, binary: &Binary, rules_dir: &str) -> Server {
        let config = self.0.path().join("contest.toml");
        let ladder = "[ladders.main]\nrules = 'tictactoe'\ntimeout = '1m'";
        std::fs::write(&config, format!("[keys.host]\nkey = '{KEY}'\nrole = 'organizer'\n{ladder}")).unwrap();
        Server::of(
            binary,
            &[
                "--store",
                self.file().to_str().unwrap(),
                "--config",
                config.to_str().unwrap(),
                "--public",
                "--rules-dir",
                rules_dir,
            ],
        )
        .with_key(KEY)
    }

    pub fn bytes(&self) -> usize {
        self.file().metadata().unwrap().len() as usize
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("referee.db")
    }
}

/// A game to fill a store with. Built-in bots play it from an opening that leaves only the drawing move, so it takes
/// one call.
pub fn filler(number: usize) -> CreateGameRequest {
    let labels = [(LABELS[number % 2].into(), String::new())].into();
    CreateGameRequest { labels, ..games::request_at_ply(MOVES.len() - 1, "random", LONG_TIMEOUT) }
}

/// Asks for both labels. Each filler game has only one, so a list must scan them all to find nothing.
pub fn slowest_filter() -> GameFilter {
    GameFilter { labels: LABELS.map(|label| (label.into(), String::new())).into(), ..Default::default() }
}

/// Creates games between built-in bots, and returns once all have ended on the board.
pub async fn finish_games(server: &Server, count: usize, request: fn(usize) -> CreateGameRequest) {
    let ended_on_the_board = || server.endings().remove("rules").unwrap_or(0);
    let expected = ended_on_the_board() + count;
    let start = move |mut client, number| async move {
        games::create(&mut client, request(number)).await;
    };
    repeat(&server.client().await, count, 4 * IN_FLIGHT, start).await;
    let deadline = Instant::now() + Duration::from_secs(30);
    while ended_on_the_board() != expected {
        assert!(Instant::now() < deadline, "some games did not end on the board");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
