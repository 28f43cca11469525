//! Creates games, and drives them as their remote players and their organizer would.

use std::fmt::Debug;
use std::time::Duration;

use referee::Client;
use referee::proto::{
    AbortGameRequest, CreateGameRequest, EndReason, Game, GameEvent, GetGameRequest, Outcome, ResignRequest, Side,
    Status, SubmitMoveRequest, SubmitMoveResponse, WatchGameRequest,
};
use tonic::Response;

use super::{
    Refusal, SHORT_LIMIT, Server, Watcher, basic_request, between, per_move, refused, timed, to_duration, wait_until,
};

/// X wins on the diagonal with its third move.
pub const X_WINS: [&str; 5] = ["a1", "a2", "b2", "a3", "c3"];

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

    /// Sends this game's further calls to another server.
    pub async fn switch_to(&mut self, server: &Server) {
        self.client = server.client().await;
    }

    pub async fn submit(&self, token: &str, text: &str, ply: Option<u32>) -> Result<SubmitMoveResponse, Status> {
        let request = SubmitMoveRequest {
            game_id: self.id.clone(),
            seat_token: token.into(),
            r#move: text.into(),
            ply,
            ..Default::default()
        };
        self.client.clone().submit_move(request).await.map(Response::into_inner)
    }

    /// Plays `moves` for both sides, from the current position. Returns the response to the last move.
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

    /// Opens a `WatchGame` stream. An empty token watches as a spectator.
    pub async fn watch(&self, token: &str, after_sequence: u64) -> Result<Watcher, Status> {
        let request =
            WatchGameRequest { game_id: self.id.clone(), after_sequence, seat_token: token.into(), view_as: 0 };
        Ok(Watcher(self.client.clone().watch_game(request).await?.into_inner()))
    }

    pub async fn join(&self, token: &str) -> Watcher {
        self.watch(token, 0).await.unwrap()
    }

    pub async fn spectate(&self) -> Watcher {
        self.join("").await
    }

    /// Waits for the game to end, and returns all its events.
    pub async fn events(&self) -> Vec<GameEvent> {
        self.spectate().await.events().await
    }

    /// Waits for the game to end, and returns its outcome.
    pub async fn outcome(&self) -> Outcome {
        self.spectate().await.outcome().await
    }

    /// Waits until the player with `token` has at most `time_left`, by the referee's own clock.
    pub async fn run_clock_down_to(&self, token: &str, time_left: Duration) {
        let has_run_down = async || {
            let turn = self.join(token).await.turn().await;
            to_duration(turn.time_left) <= time_left
        };
        wait_until("the clock to run down", has_run_down).await;
    }

    /// Checks that `call` is refused for `reason`, and leaves the game as it was.
    pub async fn assert_refused_without_effect<T: Debug>(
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

/// Creates `request` with these bots as X and O; an empty name is a remote player.
pub async fn create_game_between(server: &Server, bots: [&str; 2], request: CreateGameRequest) -> TestGame {
    TestGame::create(server, between(bots, request)).await
}

/// Creates a game with a long time limit, in which the bot `name` is X and a remote player is O.
pub async fn create_game_against(server: &Server, name: &str) -> TestGame {
    create_game_between(server, [name, ""], basic_request()).await
}

/// Creates `request`, and plays [`X_WINS`].
pub async fn won_game(server: &Server, request: CreateGameRequest) -> TestGame {
    let game = TestGame::create(server, request).await;
    game.play(&X_WINS).await;
    game
}

/// Creates a game, and plays the first move of [`X_WINS`].
pub async fn game_in_progress(server: &Server) -> TestGame {
    let game = TestGame::create(server, basic_request()).await;
    game.play(&X_WINS[..1]).await;
    game
}

/// A copy of `game` that sends its calls to `server`.
pub async fn game_via(server: &Server, game: &TestGame) -> TestGame {
    TestGame { client: server.client().await, ..game.clone() }
}

/// Waits until at least [`SHORT_LIMIT`] has passed on the server's own clock.
pub async fn let_short_limit_pass(server: &Server) {
    TestGame::create(server, timed(per_move(2 * SHORT_LIMIT))).await.outcome().await;
}

pub fn notations(game: &Game) -> Vec<&str> {
    game.moves.iter().map(|played| played.notation.as_str()).collect()
}

/// Who won, for what reason, and the detail.
pub fn outcome_summary(outcome: &Outcome) -> (Side, EndReason, &str) {
    (outcome.winner(), outcome.reason(), &outcome.detail)
}
