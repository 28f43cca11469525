//! Reads `WatchResults`.

use std::collections::BTreeSet;

use referee::Client;
use referee::proto::watch_results_response::Update;
use referee::proto::{
    Game, GameFilter, GameState, GetTournamentRequest, ListGamesRequest, Status, Streaming, WatchResultsRequest,
    WatchResultsResponse,
};
use serde_json::Value;

use super::{Server, TestGame, WAIT_TIMEOUT, await_traced_line, client_with_key, in_pages_of, list_game_ids, refused};

#[derive(Debug)]
pub struct ResultStream {
    stream: Streaming<WatchResultsResponse>,
    /// That of the last response.
    pub cursor: String,
}

impl ResultStream {
    pub async fn try_open(client: &Client, filter: GameFilter, after_cursor: &str) -> Result<Self, Status> {
        let request =
            WatchResultsRequest { filter: Some(filter), after_cursor: after_cursor.into(), allow_gaps: false };
        Self::request(client, request).await
    }

    pub async fn request(client: &Client, request: WatchResultsRequest) -> Result<Self, Status> {
        let cursor = request.after_cursor.clone();
        Ok(Self { stream: client.clone().watch_results(request).await?.into_inner(), cursor })
    }

    /// With no filter.
    pub async fn after(server: &Server, cursor: &str) -> Result<Self, Status> {
        Self::try_open(&server.client().await, GameFilter::default(), cursor).await
    }

    /// `None` for a heartbeat.
    pub async fn next(&mut self) -> Result<Option<Game>, Status> {
        let response = tokio::time::timeout(WAIT_TIMEOUT, self.stream.message()).await.expect("no result came")?;
        let WatchResultsResponse { cursor, update } = response.expect("the stream ended with OK");
        self.cursor = cursor;
        Ok(if let Some(Update::Game(game)) = update { Some(game) } else { None })
    }

    pub async fn next_game(&mut self) -> Game {
        loop {
            if let Some(game) = self.next().await.unwrap() {
                return game;
            }
        }
    }

    /// The games before the next heartbeat.
    pub async fn catch_up(&mut self) -> Vec<Game> {
        let mut games = Vec::new();
        while let Some(game) = self.next().await.unwrap() {
            games.push(game);
        }
        games
    }
}

/// The ids of the results after `cursor`, and the cursor at which the reader has caught up.
pub async fn results_after(server: &Server, cursor: &str) -> (Vec<String>, String) {
    let mut stream = ResultStream::after(server, cursor).await.unwrap();
    let ids = stream.catch_up().await.into_iter().map(|game| game.id).collect();
    (ids, stream.cursor)
}

/// Asserts that `ids` has each of the server's finished games once, and no other.
pub async fn assert_are_the_finished_games(server: &Server, ids: &[String]) {
    let request = ListGamesRequest { state: GameState::Finished.into(), ..in_pages_of(500) };
    let finished = list_game_ids(server, request).await;
    assert!(!finished.is_empty());
    assert_eq!(BTreeSet::from_iter(ids), BTreeSet::from_iter(&finished));
    assert_eq!(ids.len(), finished.len());
}

/// For a server with API keys, on a store that has come from `format-9.db`.
pub async fn assert_has_format_9_results(server: &Server) {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/store/format-9.results.json");
    let then: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let client = client_with_key(server, &text(&then["service_key"])).await;
    let open = async |cursor: &Value| ResultStream::try_open(&client, GameFilter::default(), &text(cursor)).await;
    let read = async |cursor: &Value| {
        let games = open(cursor).await.unwrap().catch_up().await;
        games.into_iter().map(|game| game.id).collect::<Vec<_>>()
    };
    let results = then["results"].as_array().unwrap();
    let mut ids: Vec<_> = results.iter().map(|result| text(&result["id"])).collect();
    refused(open(&then["expired"]).await, "CURSOR_EXPIRED");
    assert_eq!(read(&then["at_pruned"]).await, ids);

    let running = TestGame::from_fixture(server, &then["running"]).await;
    running.stop().await;
    await_traced_line(server, &running.id).await;
    ids.push(running.id);
    assert_eq!(read(&results[0]["cursor"]).await, ids[1..]);
    let request = GetTournamentRequest { tournament_id: text(&then["tournament"]), ..Default::default() };
    let tournament = client.tournaments().get_tournament(request).await.unwrap().into_inner().tournament.unwrap();
    assert_eq!(tournament.games_played, 2);
}
