//! The one game that the loads play, and the calls that play it.

use std::time::{Duration, SystemTime};

use referee::Client;
use referee::proto::game_event::Kind;
use referee::proto::watch_game_response::Update;
use referee::proto::{
    CreateGameRequest, CreateGameResponse, EndReason, GameEvent, Outcome, Player, Status, Streaming, SubmitMoveRequest,
    SubmitMoveResponse, TimeControl, Timestamp, WatchGameRequest, WatchGameResponse,
};
use tokio::task::JoinSet;
use tonic_types::StatusExt;

/// A draw, so that every game has nine moves.
pub const MOVES: [&str; 9] = ["b2", "a1", "a2", "c2", "b1", "b3", "a3", "c1", "c3"];

pub const IN_FLIGHT: usize = 256;

/// A timeout that no measurement reaches.
pub const LONG_TIMEOUT: Duration = Duration::from_mins(10);

const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// Runs `job` for each number below `count`, with `in_flight` running at once.
pub async fn repeat<T: Send + 'static, F: Future<Output = T> + Send>(
    client: &Client,
    count: usize,
    in_flight: usize,
    job: impl Fn(Client, usize) -> F + Clone + Send + 'static,
) -> Vec<T> {
    let mut running = JoinSet::new();
    for first in 0..in_flight {
        let client = client.clone();
        let job = job.clone();
        running.spawn(async move {
            let mut results = Vec::new();
            for number in (first..count).step_by(in_flight) {
                results.push(job(client.clone(), number).await);
            }
            results
        });
    }
    running.join_all().await.into_iter().flatten().collect()
}

/// A 3×3 game with `bot` in both seats; an empty name is a remote player.
pub fn request(bot: &str, move_timeout: Duration) -> CreateGameRequest {
    let player = Some(Player { bot: bot.into(), ..Default::default() });
    let time_control = Some(TimeControl { move_timeout: Some(move_timeout.into()), ..Default::default() });
    CreateGameRequest { player1: player.clone(), player2: player, time_control, ..Default::default() }
}

/// A 3×3 game with a long timeout, in which the first of `bots` has X.
pub fn request_between(bots: [&str; 2]) -> CreateGameRequest {
    CreateGameRequest { player2: request(bots[1], LONG_TIMEOUT).player2, ..request(bots[0], LONG_TIMEOUT) }
}

/// Like [`request`], with the moves before `ply` as its opening.
pub fn request_at_ply(ply: usize, bot: &str, move_timeout: Duration) -> CreateGameRequest {
    CreateGameRequest { opening: MOVES[..ply].iter().map(ToString::to_string).collect(), ..request(bot, move_timeout) }
}

pub fn is_overload(status: &Status) -> bool {
    status
        .get_details_error_info()
        .is_some_and(|info| info.metadata.get("limit").is_some_and(|limit| limit == "max-lag"))
}

/// Creates a game. Retries while the server is overloaded, as any client should.
pub async fn create(client: &mut Client, request: CreateGameRequest) -> CreateGameResponse {
    loop {
        match client.create_game(request.clone()).await {
            Err(status) if is_overload(&status) => tokio::time::sleep(RETRY_PAUSE).await,
            answer => return answer.unwrap().into_inner(),
        }
    }
}

pub fn assert_drawn(outcome: &Outcome) {
    assert!(outcome.draw && outcome.reason() == EndReason::Rules, "{outcome:?}");
}

/// A game between two remote players.
pub struct Game {
    pub id: String,
    pub tokens: [String; 2],
    next_ply: usize,
}

impl Game {
    pub async fn new(client: &mut Client) -> Self {
        Self::at_ply(client, 0, LONG_TIMEOUT).await
    }

    pub async fn at_ply(client: &mut Client, ply: usize, move_timeout: Duration) -> Self {
        Self::created(create(client, request_at_ply(ply, "", move_timeout)).await, ply)
    }

    /// `ply` is the length of its opening.
    pub fn created(created: CreateGameResponse, ply: usize) -> Self {
        Self { id: created.game.unwrap().id, tokens: [created.player1_token, created.player2_token], next_ply: ply }
    }

    pub fn is_over(&self) -> bool {
        self.next_ply == MOVES.len()
    }

    pub async fn submit(&self, client: &mut Client, ply: usize) -> Result<SubmitMoveResponse, Status> {
        let request = SubmitMoveRequest {
            game_id: self.id.clone(),
            seat_token: self.tokens[ply % 2].clone(),
            r#move: MOVES[ply].into(),
            ply: Some(ply as u32),
            ..Default::default()
        };
        let answer = client.submit_move(request).await?.into_inner();
        if let Some(outcome) = &answer.outcome {
            assert_drawn(outcome);
        }
        let is_last_move = ply + 1 == MOVES.len();
        assert_eq!(answer.outcome.is_some(), is_last_move);
        Ok(answer)
    }

    pub async fn play_move(&mut self, client: &mut Client) -> Result<(), Status> {
        let ply = self.next_ply;
        self.next_ply += 1;
        self.submit(client, ply).await?;
        Ok(())
    }

    /// Watches the game to its end, and moves whenever the seat is told to.
    pub async fn take_seat(&self, mut client: Client, seat: usize) {
        let mut updates = watch(&mut client, &self.id, &self.tokens[seat]).await;
        let mut events = 0;
        while let Some(response) = updates.message().await.unwrap() {
            match response.update {
                Some(Update::Turn(turn)) => {
                    self.submit(&mut client, turn.ply as usize).await.unwrap();
                }
                Some(Update::Event(_)) => events += 1,
                _ => {}
            }
        }
        assert_eq!(events, 2 + 2 * MOVES.len());
    }

    pub async fn play_to_end(mut self, client: &mut Client) {
        while !self.is_over() {
            self.play_move(client).await.unwrap();
        }
    }
}

/// `seat_token` is empty for a spectator.
pub async fn watch(client: &mut Client, game_id: &str, seat_token: &str) -> Streaming<WatchGameResponse> {
    let request = WatchGameRequest { game_id: game_id.into(), seat_token: seat_token.into(), ..Default::default() };
    client.watch_game(request).await.unwrap().into_inner()
}

/// Skips turns and heartbeats.
pub async fn next_event(updates: &mut Streaming<WatchGameResponse>) -> Option<GameEvent> {
    loop {
        if let Some(Update::Event(event)) = updates.message().await.unwrap()?.update {
            return Some(event);
        }
    }
}

pub fn outcome_of(event: &GameEvent) -> Option<&Outcome> {
    match &event.kind {
        Some(Kind::GameFinished(finished)) => finished.outcome.as_ref(),
        _ => None,
    }
}

pub fn wall_time(time: Timestamp) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(time.seconds as u64, time.nanos as u32)
}
