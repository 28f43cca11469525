//! A real `referee serve`, on a free port.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};

use referee::Client;
use referee::proto::watch_game_response::Update;
use referee::proto::{CreateGameRequest, Game, GameEvent, GetGameRequest, Player, WatchGameRequest};
use tempfile::NamedTempFile;

use super::{PATIENCE, eventually, referee};

/// Killed when dropped.
pub struct Server {
    pub url: String,
    child: Child,
    log: NamedTempFile,
}

impl Server {
    pub fn start(args: &[&str]) -> Self {
        Self::spawn(referee(&["serve", "--listen", "127.0.0.1:0", "--no-web"]).args(args))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut child =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log.reopen().unwrap()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let url = line.split(' ').find(|word| word.contains("://")).unwrap_or_default().to_owned();
        let server = Self { url, child, log };
        assert!(!server.url.is_empty(), "the server did not start: {}", server.log());
        server
    }

    pub fn process_id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn exit_status(&mut self) -> ExitStatus {
        eventually("the server to exit", || self.child.try_wait().unwrap())
    }

    pub async fn client(&self) -> Client {
        Client::connect(&self.url).await.unwrap()
    }

    /// Waits for the game's end.
    pub async fn events(&self, game_id: &str) -> Vec<GameEvent> {
        let request = WatchGameRequest { game_id: game_id.into(), ..Default::default() };
        let mut stream = self.client().await.watch_game(request).await.unwrap().into_inner();
        let mut events = Vec::new();
        let read_all = async {
            while let Some(response) = stream.message().await.unwrap() {
                if let Some(Update::Event(event)) = response.update {
                    events.push(event);
                }
            }
        };
        tokio::time::timeout(PATIENCE, read_all).await.expect("the game did not end");
        events
    }

    pub async fn game(&self, game_id: &str) -> Game {
        let request = GetGameRequest { game_id: game_id.into(), ..Default::default() };
        self.client().await.get_game(request).await.unwrap().into_inner().game.unwrap()
    }

    pub async fn finished_game(&self, game_id: &str) -> Game {
        self.events(game_id).await;
        self.game(game_id).await
    }

    /// Creates `request` with these bots in its seats; an empty name is a remote player.
    pub async fn start_game(&self, [first, second]: [&str; 2], request: CreateGameRequest) -> String {
        let player = |bot: &str| Some(Player { bot: bot.into(), ..Default::default() });
        let request = CreateGameRequest { player1: player(first), player2: player(second), ..request };
        self.client().await.create_game(request).await.unwrap().into_inner().game.unwrap().id
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
