//! Watches a game on a server, across broken connections.

use tonic::{Status, Streaming};

use super::Client;
use super::retry::Backoff;
use crate::wire::pb;
use crate::wire::pb::watch_game_response::Update;

/// A `WatchGame` stream that reconnects, and resumes after the last event that it received.
pub struct GameFollower {
    client: Client,
    request: pb::WatchGameRequest,
    stream: Option<Streaming<pb::WatchGameResponse>>,
    has_finished: bool,
}

impl GameFollower {
    /// `seat_token` is empty for a spectator.
    pub fn new(client: &Client, game_id: &str, seat_token: &str) -> Self {
        let request =
            pb::WatchGameRequest { game_id: game_id.into(), seat_token: seat_token.into(), ..Default::default() };
        Self::with_request(client, request)
    }

    pub fn with_request(client: &Client, request: pb::WatchGameRequest) -> Self {
        Self { client: client.clone(), request, stream: None, has_finished: false }
    }

    /// Shows this side's view of a hidden game that has ended.
    pub fn viewing_as(mut self, side: i32) -> Self {
        self.request.view_as = side;
        self
    }

    /// `None` once the game has finished. Cancel-safe.
    pub async fn next(&mut self) -> Result<Option<Update>, Status> {
        let mut backoff = Backoff::for_reconnecting();
        while !self.has_finished {
            match self.read().await {
                Ok(Some(update)) => return Ok(Some(update)),
                Ok(None) => {}
                Err(status) => {
                    self.stream = None;
                    backoff.wait_to_retry(status).await?;
                }
            }
        }
        Ok(None)
    }

    /// `None` for an update that only a newer client would know.
    async fn read(&mut self) -> Result<Option<Update>, Status> {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            None => self.stream.insert(self.client.watch_game(self.request.clone()).await?.into_inner()),
        };
        let Some(pb::WatchGameResponse { update }) = stream.message().await? else {
            return Err(Status::unavailable("the stream ended before the game did"));
        };
        if let Some(Update::Event(event)) = &update {
            self.request.after_sequence = event.sequence;
            self.has_finished = matches!(event.kind, Some(pb::game_event::Kind::GameFinished(_)));
        }
        Ok(update)
    }
}
