//! Callers other than players: holders of API keys, connected bots and dashboards.

use std::process::Command;

use futures_util::stream;
use referee::Client;
use referee::proto::play_request::Message;
use referee::proto::{
    BotInfo, CreateGameRequest, Game, GameEvent, GameFilter, Heartbeat, Hello, ListBotsRequest, ListGamesRequest,
    PlayRequest, PlayResponse, RefereeServiceClient, Status, Streaming, WatchGamesRequest, WatchGamesResponse,
    play_response, watch_games_response,
};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tonic::transport::Channel;

use super::fixture::unhurried;
use crate::support::{PATIENCE, Server, referee};

pub const ORGANIZER: &str = "organizer-key-for-tests";
pub const OTHER_ORGANIZER: &str = "other-organizer-key-for-tests";
pub const SPECTATOR: &str = "spectator-key-for-tests";
/// May connect as alice and as bob.
pub const BOT: &str = "connected-bot-key-for-tests";
pub const WRONG: &str = "unknown-key-for-tests";

/// `referee serve` with the keys above.
pub fn serve_with_keys(args: &[&str]) -> Command {
    let keys = format!("organizer:{ORGANIZER},organizer:{OTHER_ORGANIZER},spectator:{SPECTATOR},bot=alice+bob:{BOT}");
    let mut command = referee(&["serve", "--no-web"]);
    command.args(args).env("REFEREE_LISTEN", "127.0.0.1:0").env("REFEREE_API_KEYS", keys);
    command
}

pub fn keyed_server(args: &[&str]) -> Server {
    Server::spawn(&mut serve_with_keys(args))
}

pub async fn holder(server: &Server, key: &str) -> Client {
    Client::builder(&server.url).api_key(key).connect().await.unwrap()
}

/// A client that takes only a few kilobytes of a stream until they are read.
pub async fn narrow_client(server: &Server) -> RefereeServiceClient<Channel> {
    let endpoint = Channel::from_shared(server.url.clone()).unwrap().initial_stream_window_size(4096);
    RefereeServiceClient::new(endpoint.connect().await.unwrap())
}

pub fn with_labels(labels: &[(&str, &str)]) -> CreateGameRequest {
    CreateGameRequest { labels: labels.iter().map(|&(key, value)| (key.into(), value.into())).collect(), ..unhurried() }
}

pub fn filter(bot: &str, rules: &str, labels: &[(&str, &str)]) -> GameFilter {
    GameFilter { bot: bot.into(), rules: rules.into(), labels: with_labels(labels).labels }
}

/// The first page.
pub async fn list_games(client: &Client) -> Result<Vec<Game>, Status> {
    Ok(client.clone().list_games(ListGamesRequest::default()).await?.into_inner().games)
}

pub async fn list_bots(client: &Client) -> Result<Vec<BotInfo>, Status> {
    Ok(client.clone().list_bots(ListBotsRequest {}).await?.into_inner().bots)
}

pub fn hello(name: &str) -> Hello {
    Hello { name: name.into(), secret: format!("{name}'s secret"), ..Default::default() }
}

/// A Play stream that has been welcomed.
#[derive(Debug)]
pub struct BotStream {
    requests: mpsc::Sender<PlayRequest>,
    responses: Streaming<PlayResponse>,
}

impl BotStream {
    pub async fn open(client: &Client, hello: Hello) -> Result<Self, Status> {
        let (requests, mut queued) = mpsc::channel(1);
        requests.send(PlayRequest { message: Some(Message::Hello(hello)) }).await.unwrap();
        let responses = client.clone().play(stream::poll_fn(move |context| queued.poll_recv(context))).await?;
        let mut opened = Self { requests, responses: responses.into_inner() };
        assert!(matches!(opened.next().await?, play_response::Update::Welcome(_)));
        Ok(opened)
    }

    pub async fn send(&self, message: Message) {
        self.requests.send(PlayRequest { message: Some(message) }).await.unwrap();
    }

    /// Skips heartbeats.
    pub async fn next(&mut self) -> Result<play_response::Update, Status> {
        let read = async {
            loop {
                match self.responses.message().await?.expect("the stream has ended").update.unwrap() {
                    play_response::Update::Heartbeat(_) => {}
                    update => return Ok(update),
                }
            }
        };
        timeout(PATIENCE, read).await.expect("nothing but heartbeats")
    }
}

/// A WatchGames stream, past its opening heartbeat.
#[derive(Debug)]
pub struct Feed(Streaming<WatchGamesResponse>);

impl Feed {
    pub async fn open(client: &Client, filter: GameFilter) -> Result<Self, Status> {
        let stream = client.clone().watch_games(WatchGamesRequest { filter: Some(filter) }).await?;
        Ok(Self::of(stream.into_inner()).await)
    }

    pub async fn of(mut stream: Streaming<WatchGamesResponse>) -> Self {
        let first = stream.message().await.unwrap().unwrap().update;
        assert_eq!(first, Some(watch_games_response::Update::Heartbeat(Heartbeat::default())));
        Self(stream)
    }

    /// `None` for `fell_behind`. Skips heartbeats.
    pub async fn next(&mut self) -> Result<Option<GameEvent>, Status> {
        let read = async {
            loop {
                match self.0.message().await?.expect("the stream has ended").update.unwrap() {
                    watch_games_response::Update::Event(event) => return Ok(Some(event)),
                    watch_games_response::Update::FellBehind(_) => return Ok(None),
                    _ => {}
                }
            }
        };
        timeout(PATIENCE, read).await.expect("nothing but heartbeats")
    }

    pub async fn take(&mut self, count: usize) -> Vec<GameEvent> {
        let mut events = Vec::new();
        while events.len() < count {
            events.push(self.next().await.unwrap().expect("the reader fell behind"));
        }
        events
    }

    /// The events before the next `fell_behind`.
    pub async fn until_behind(&mut self) -> Vec<GameEvent> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await.unwrap() {
            events.push(event);
        }
        events
    }
}
