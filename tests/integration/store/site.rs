//! A store in a directory of its own, and ways to use and to damage it.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Stdio};

use referee::proto::{CreateGameRequest, Game, ListGamesRequest};
use rusqlite::Connection;
use rusqlite::config::DbConfig;
use rustix::process::Signal;
use tempfile::TempDir;

use crate::service::fixture::{TestGame, X_WINS, unhurried};
use crate::support::{Run, Server, eventually, referee, signal};

pub const STORE: &str = "referee.db";
pub const SECRET: &str = "referee.db.secret";

pub struct Site(TempDir);

impl Site {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A store that was closed in good order, with a game that X won and one in which O is to move.
    pub async fn with_games() -> (Self, TestGame, TestGame) {
        let site = Self::new();
        let server = site.serve(&[]);
        let (finished, running) = (won(&server, unhurried()).await, under_way(&server).await);
        stop(server).await;
        (site, finished, running)
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    pub fn serve_command(&self, store: &str, flags: &[&str]) -> Command {
        let mut command = referee(&["serve", "--listen", "127.0.0.1:0", "--no-web", "--store", store]);
        command.args(flags).current_dir(&self.0);
        command
    }

    pub fn serve(&self, flags: &[&str]) -> Server {
        Server::spawn(&mut self.serve_command(STORE, flags))
    }

    /// Checks that a server exits with status 1, says `why`, and changes no data.
    #[track_caller]
    pub fn assert_refused(&self, store: &str, why: &str) {
        let before = self.data();
        let mut command = self.serve_command(store, &[]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        if !first_line(&mut child).is_empty() {
            child.kill().unwrap();
        }
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && stderr.contains(why) && stderr.contains(store),
            "wanted {why:?}, not {}: {stderr}",
            output.status
        );
        assert!(self.data() == before, "the refusal changed a file: {stderr}");
    }

    /// Each file that holds something, apart from SQLite's shared memory.
    pub fn data(&self) -> BTreeMap<String, Vec<u8>> {
        let names = fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let with_bytes = |name: String| Some((name.clone(), fs::read(self.path(&name)).ok()?));
        names.filter_map(with_bytes).filter(|(name, bytes)| !bytes.is_empty() && !name.ends_with("-shm")).collect()
    }

    pub fn export_command(&self, flags: &[&str]) -> Command {
        let mut command = referee(&["export", "--store", STORE]);
        command.args(flags).current_dir(&self.0);
        command
    }

    pub fn export(&self, flags: &[&str]) -> Run {
        Run::of(&mut self.export_command(flags), "")
    }

    /// Leaves a write-ahead log where it is.
    pub fn sql(&self) -> Connection {
        let connection = Connection::open(self.path(STORE)).unwrap();
        let has_log = fs::metadata(self.path("referee.db-wal")).is_ok_and(|log| log.len() > 0);
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log).unwrap();
        connection
    }

    /// Turns the move a1 into another that is just as legal, so that only a checksum can tell.
    pub fn alter(&self, game: &TestGame) {
        let update = r#"UPDATE log SET record = replace(record, '"text":"a1"', '"text":"c1"')
            WHERE game = unhex(?, '-') AND instr(record, '"text":"a1"')"#;
        assert_eq!(self.sql().execute(update, [&game.id]), Ok(1));
    }

    /// Another site, with the backup that the manual describes as its store, and with no secret.
    pub fn backup(&self) -> Self {
        let copy = Self::new();
        self.sql().execute("VACUUM INTO ?", [copy.path(STORE).to_str()]).unwrap();
        copy
    }

    pub fn take_secret_of(&self, other: &Self) {
        fs::copy(other.path(SECRET), self.path(SECRET)).unwrap();
    }
}

/// Empty if the process exits without one. Closes its stdout.
pub fn first_line(child: &mut std::process::Child) -> String {
    let mut line = String::new();
    std::io::BufRead::read_line(&mut std::io::BufReader::new(child.stdout.take().unwrap()), &mut line).unwrap();
    line
}

/// With SIGTERM. The test's connections run meanwhile, so that the server need not wait for them.
pub async fn stop(mut server: Server) {
    signal(server.process_id(), Signal::TERM);
    assert!(tokio::task::spawn_blocking(move || server.exit_status()).await.unwrap().success());
}

pub async fn won(server: &Server, request: CreateGameRequest) -> TestGame {
    let game = TestGame::create(server, request).await;
    game.play(&X_WINS).await;
    game
}

/// X has played the first of [`X_WINS`].
pub async fn under_way(server: &Server) -> TestGame {
    let game = TestGame::create(server, unhurried()).await;
    game.play(&X_WINS[..1]).await;
    game
}

/// The same game and tokens, on another server.
pub async fn on(server: &Server, game: &TestGame) -> TestGame {
    TestGame { client: server.client().await, ..game.clone() }
}

/// The ids on every page, of which only the last may be short.
pub async fn listed(server: &Server, mut request: ListGamesRequest) -> Vec<String> {
    let (mut client, mut ids) = (server.client().await, Vec::new());
    loop {
        let page = client.list_games(request.clone()).await.unwrap().into_inner();
        ids.extend(page.games.iter().map(|game| game.id.clone()));
        if page.next_page_token.is_empty() {
            return ids;
        }
        assert_eq!(page.games.len(), request.page_size as usize);
        request.page_token = page.next_page_token;
    }
}

pub fn in_pages_of(page_size: u32) -> ListGamesRequest {
    ListGamesRequest { page_size, ..Default::default() }
}

pub fn games_in(export: &Run) -> Vec<Game> {
    export.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
pub fn await_log(server: &Server, words: &str) {
    eventually(words, || server.log().contains(words).then_some(()));
}
