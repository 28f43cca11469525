//! Games between remote players, their streams, and checks on refusals.

use std::collections::HashMap;
use std::fmt::Debug;
use std::time::{Duration, Instant};

use referee::Client;
use referee::proto::game_event::Kind;
use referee::proto::watch_game_response::Update;
use referee::proto::{
    self, AbortGameRequest, Code, CreateGameRequest, EndReason, Game, GameEvent, GameFinished, GetGameRequest, Outcome,
    Player, ResignRequest, Side, Status, Streaming, SubmitMoveRequest, SubmitMoveResponse, TimeControl, Turn,
    WatchGameRequest, WatchGameResponse,
};
use tonic::Response;
use tonic::transport::Channel;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_types::{ErrorInfo, StatusExt};

use crate::support::{PATIENCE, Server};

pub const SERVICE: &str = "referee.v1.RefereeService";

/// A limit that no test reaches.
pub const AMPLE: Duration = Duration::from_secs(600);

/// A limit for a test to wait out.
pub const BRIEF: Duration = Duration::from_millis(50);

/// X wins on the diagonal with its third move.
pub const X_WINS: [&str; 5] = ["a1", "a2", "b2", "a3", "c3"];

pub fn per_move(limit: Duration) -> TimeControl {
    TimeControl { move_timeout: Some(limit.into()), ..Default::default() }
}

pub fn unlimited() -> TimeControl {
    TimeControl { unlimited: true, ..Default::default() }
}

pub fn timed(control: TimeControl) -> CreateGameRequest {
    CreateGameRequest { time_control: Some(control), ..Default::default() }
}

/// Tic-tac-toe between remote players, who have ample time.
pub fn unhurried() -> CreateGameRequest {
    timed(per_move(AMPLE))
}

pub fn with_takebacks(illegal_moves_allowed: u32) -> CreateGameRequest {
    CreateGameRequest { illegal_moves_allowed, ..unhurried() }
}

pub fn with_join_timeout(limit: Duration) -> CreateGameRequest {
    CreateGameRequest { join_timeout: Some(limit.into()), ..unhurried() }
}

pub fn with_request_id(request_id: &str) -> CreateGameRequest {
    CreateGameRequest { request_id: request_id.into(), ..unhurried() }
}

pub fn with_rules(spec: &str) -> CreateGameRequest {
    CreateGameRequest { rules: spec.into(), ..unhurried() }
}

pub fn with_opening(moves: &[&str]) -> CreateGameRequest {
    CreateGameRequest { opening: moves.iter().map(|&text| text.into()).collect(), ..unhurried() }
}

pub fn bot(name: &str) -> Option<Player> {
    Some(Player { bot: name.into(), ..Default::default() })
}

pub fn named(name: &str) -> Option<Player> {
    Some(Player { name: name.into(), ..Default::default() })
}

#[track_caller]
pub fn span(duration: Option<proto::Duration>) -> Duration {
    duration.unwrap().try_into().unwrap()
}

/// A created game, with its tokens by side.
#[derive(Clone, Debug)]
pub struct TestGame {
    pub client: Client,
    pub id: String,
    pub x: String,
    pub o: String,
    pub organizer: String,
    /// As CreateGame returned it.
    pub created: Game,
}

impl TestGame {
    pub async fn create(server: &Server, request: CreateGameRequest) -> Self {
        Self::try_create(&server.client().await, request).await.unwrap()
    }

    pub async fn try_create(client: &Client, request: CreateGameRequest) -> Result<Self, Status> {
        let mut client = client.clone();
        let response = client.create_game(request).await?.into_inner();
        let created = response.game.unwrap();
        let (x, o) = match created.player1.as_ref().unwrap().side() {
            Side::X => (response.player1_token, response.player2_token),
            _ => (response.player2_token, response.player1_token),
        };
        Ok(Self { client, id: created.id.clone(), x, o, organizer: response.organizer_token, created })
    }

    pub async fn submit(&self, token: &str, text: &str, ply: Option<u32>) -> Result<SubmitMoveResponse, Status> {
        let request =
            SubmitMoveRequest { game_id: self.id.clone(), seat_token: token.into(), r#move: text.into(), ply };
        self.client.clone().submit_move(request).await.map(Response::into_inner)
    }

    /// Plays `moves` for both sides, from where the game stands. Returns the last answer.
    pub async fn play(&self, moves: &[&str]) -> SubmitMoveResponse {
        let mut answer = None;
        for (ply, text) in (self.get().await.moves.len() as u32..).zip(moves) {
            let token = if ply % 2 == 0 { &self.x } else { &self.o };
            answer = Some(self.submit(token, text, Some(ply)).await.unwrap());
        }
        answer.unwrap()
    }

    pub async fn resign(&self, token: &str) -> Result<Outcome, Status> {
        let request = ResignRequest { game_id: self.id.clone(), seat_token: token.into() };
        Ok(self.client.clone().resign(request).await?.into_inner().outcome.unwrap())
    }

    pub async fn abort(&self, token: &str, message: &str) -> Result<Outcome, Status> {
        let request =
            AbortGameRequest { game_id: self.id.clone(), organizer_token: token.into(), message: message.into() };
        Ok(self.client.clone().abort_game(request).await?.into_inner().outcome.unwrap())
    }

    /// Aborts the game as its organizer.
    pub async fn stop(&self) -> Outcome {
        self.abort(&self.organizer, "").await.unwrap()
    }

    pub async fn try_get(&self) -> Result<Game, Status> {
        let request = GetGameRequest { game_id: self.id.clone(), ..Default::default() };
        Ok(self.client.clone().get_game(request).await?.into_inner().game.unwrap())
    }

    pub async fn get(&self) -> Game {
        self.try_get().await.unwrap()
    }

    /// An empty token watches as a spectator.
    pub async fn watch(&self, token: &str, after_sequence: u64) -> Result<Watcher, Status> {
        let request = WatchGameRequest { game_id: self.id.clone(), after_sequence, seat_token: token.into() };
        Ok(Watcher(self.client.clone().watch_game(request).await?.into_inner()))
    }

    pub async fn join(&self, token: &str) -> Watcher {
        self.watch(token, 0).await.unwrap()
    }

    pub async fn spectate(&self) -> Watcher {
        self.join("").await
    }

    /// Waits for the game's end.
    pub async fn events(&self) -> Vec<GameEvent> {
        self.spectate().await.events().await
    }

    /// Waits for the game's end.
    pub async fn outcome(&self) -> Outcome {
        self.spectate().await.outcome().await
    }

    /// Waits until the referee's own clock leaves the seat to move at most `time_left`.
    pub async fn run_clock_down_to(&self, token: &str, time_left: Duration) {
        let has_run_down = async || (span(self.join(token).await.turn().await.time_left) <= time_left).then_some(());
        poll_until("the clock to run down", has_run_down).await;
    }

    /// Checks that `call` is refused for `reason`, and leaves the game as it was.
    pub async fn assert_harmless<T: Debug>(
        &self,
        call: impl Future<Output = Result<T, Status>>,
        reason: &str,
    ) -> Refusal {
        let before = self.get().await;
        let refusal = refused(call.await, reason);
        assert_eq!(self.get().await, before, "{reason} changed the game");
        refusal
    }
}

/// A WatchGame stream.
#[derive(Debug)]
pub struct Watcher(Streaming<WatchGameResponse>);

impl Watcher {
    /// `None` once the stream has ended with OK.
    pub async fn next_or_heartbeat(&mut self) -> Option<Update> {
        let message = tokio::time::timeout(PATIENCE, self.0.message()).await.expect("the stream is silent");
        message.unwrap().map(|response| response.update.unwrap())
    }

    pub async fn next(&mut self) -> Option<Update> {
        let start = Instant::now();
        loop {
            match self.next_or_heartbeat().await {
                Some(Update::Heartbeat(_)) => assert!(start.elapsed() < PATIENCE, "nothing but heartbeats"),
                update => return update,
            }
        }
    }

    /// Reads on to the next `turn`.
    pub async fn turn(&mut self) -> Turn {
        loop {
            if let Update::Turn(turn) = self.next().await.expect("the game ended with no turn") {
                return turn;
            }
        }
    }

    /// The next `count` updates, or as many as are left, in the words of [`outline`].
    pub async fn take(&mut self, count: usize) -> Vec<String> {
        let mut lines = Vec::new();
        while lines.len() < count
            && let Some(update) = self.next().await
        {
            lines.push(outline(&update));
        }
        lines
    }

    pub async fn rest(mut self) -> Vec<String> {
        self.take(usize::MAX).await
    }

    /// The events up to the game's end.
    pub async fn events(mut self) -> Vec<GameEvent> {
        let mut events = Vec::new();
        while let Some(update) = self.next().await {
            if let Update::Event(event) = update {
                events.push(event);
            }
        }
        events
    }

    pub async fn outcome(self) -> Outcome {
        ending(&self.events().await).outcome.clone().unwrap()
    }
}

/// An update in a few words, such as `played b2`.
pub fn outline(update: &Update) -> String {
    match update {
        Update::Turn(turn) => format!("your turn {}", turn.ply),
        Update::Heartbeat(_) => "heartbeat".into(),
        Update::Event(event) => match event.kind.as_ref().unwrap() {
            Kind::GameCreated(_) => "created".into(),
            Kind::TurnStarted(turn) => format!("started {}", turn.ply),
            Kind::MovePlayed(played) => format!("played {}", played.r#move.as_ref().unwrap().notation),
            Kind::MoveRejected(rejected) => format!("rejected {}", rejected.text),
            Kind::GameFinished(_) => "finished".into(),
            other => format!("{other:?}"),
        },
        other => format!("{other:?}"),
    }
}

#[track_caller]
pub fn ending(events: &[GameEvent]) -> &GameFinished {
    match &events.last().unwrap().kind {
        Some(Kind::GameFinished(finished)) => finished,
        other => panic!("the last event is {other:?}"),
    }
}

/// Who won, for what reason, and the detail.
pub fn verdict(outcome: &Outcome) -> (Side, EndReason, &str) {
    (outcome.winner(), outcome.reason(), &outcome.detail)
}

#[derive(Debug, PartialEq)]
pub struct Refusal {
    pub message: String,
    pub metadata: HashMap<String, String>,
}

impl Refusal {
    #[track_caller]
    pub fn assert_says(&self, words: &str) {
        assert!(self.message.contains(words), "wanted {words:?} in {:?}", self.message);
    }
}

/// Checks a refusal's reason, its domain, and the code that goes with the reason.
#[track_caller]
pub fn refused<T: Debug>(answer: Result<T, Status>, wanted: &str) -> Refusal {
    let status = answer.expect_err(wanted);
    let ErrorInfo { reason, domain, metadata } =
        status.get_details_error_info().unwrap_or_else(|| panic!("no ErrorInfo in {status:?}"));
    assert_eq!((&*reason, &*domain, status.code()), (wanted, "referee", code_of(wanted)), "{}", status.message());
    assert_eq!(referee::refusal_reason(&status), Some(reason));
    Refusal { message: status.message().into(), metadata }
}

fn code_of(reason: &str) -> Code {
    match reason {
        "INVALID_FIELD" | "UNKNOWN_RULES" | "UNKNOWN_BOT" | "MALFORMED_MOVE" | "ILLEGAL_MOVE" => Code::InvalidArgument,
        "TOURNAMENT_GAME" => Code::FailedPrecondition,
        "GAME_NOT_FOUND" | "TOURNAMENT_NOT_FOUND" => Code::NotFound,
        "BAD_API_KEY" => Code::Unauthenticated,
        "BAD_SEAT_TOKEN" | "BAD_ORGANIZER_TOKEN" | "ROLE_NOT_ALLOWED" => Code::PermissionDenied,
        "GAME_NOT_STARTED" | "NOT_YOUR_TURN" | "GAME_OVER" => Code::FailedPrecondition,
        "PLY_MISMATCH" => Code::Aborted,
        "REQUEST_ID_REUSED" => Code::AlreadyExists,
        "SEQUENCE_OUT_OF_RANGE" => Code::OutOfRange,
        "LIMIT_REACHED" => Code::ResourceExhausted,
        "SHUTTING_DOWN" | "STORE_UNAVAILABLE" => Code::Unavailable,
        "STORE_DAMAGED" => Code::DataLoss,
        _ => panic!("{reason} is not a known reason"),
    }
}

/// A connection for the services that [`Client`] does not cover.
pub async fn channel(server: &Server) -> Channel {
    Channel::from_shared(server.url.clone()).unwrap().connect().await.unwrap()
}

pub async fn health(server: &Server, service: &str) -> Result<ServingStatus, Status> {
    let request = HealthCheckRequest { service: service.into() };
    Ok(HealthClient::new(channel(server).await).check(request).await?.into_inner().status())
}

/// Like `eventually`, but lets the test's connections run in between.
pub async fn poll_until<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
