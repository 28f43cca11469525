//! Generates load: several organizers each play one game after another, and retry every call that fails.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures_util::future::join_all;
use referee::Client;
use referee::proto::game_event::Kind;
use referee::proto::watch_game_response::Update;
use referee::proto::{
    CreateGameRequest, GameEvent, Status, SubmitMoveRequest, SubmitMoveResponse, Turn, WatchGameRequest,
};
use tokio::sync::watch;

use super::{TestGame, deterministic_move, pause_before_retry, retry_until_ok};

/// The timeout for a whole run. Only a failing run takes this long.
const RUN_TIMEOUT: Duration = Duration::from_secs(300);

/// The load generator, with counts of what it has done and what it had to retry.
#[derive(Default)]
pub struct LoadGenerator {
    /// A client for each organizer. Empty while there is no server.
    clients: watch::Sender<Vec<Client>>,
    pub games_begun: Cell<usize>,
    pub moves_acknowledged: watch::Sender<usize>,
    pub creations_retried: Cell<usize>,
    pub moves_retried: Cell<usize>,
    pub watches_resumed_in_mid_game: Cell<usize>,
}

/// Everything that the server told the clients of one game.
pub struct ClientHistory {
    pub game: TestGame,
    /// Each move of a remote player, with the server's response.
    pub answers: Vec<(String, SubmitMoveResponse)>,
    /// The events that each remote player and one spectator received.
    pub views: Vec<Vec<GameEvent>>,
}

impl LoadGenerator {
    /// Makes one organizer for each of `clients`.
    pub fn new(clients: Vec<Client>) -> Self {
        Self { clients: watch::Sender::new(clients), ..Self::default() }
    }

    /// Holds further calls back until [`Self::reconnect`].
    pub fn disconnect(&self) {
        self.clients.send_replace(Vec::new());
    }

    pub fn reconnect(&self, clients: Vec<Client>) {
        self.clients.send_replace(clients);
    }

    /// Plays the games that `request` returns for 0, 1, 2 and so on, until it returns `None`.
    pub fn run(
        &self,
        request: impl Fn(usize) -> Option<CreateGameRequest>,
    ) -> impl Future<Output = Vec<ClientHistory>> {
        let organizers = self.clients.borrow().len();
        async move {
            let all = join_all((0..organizers).map(|index| Organizer { load: self, index }.run(&request)));
            let by_organizer = tokio::time::timeout(RUN_TIMEOUT, all).await.expect("a game never ended");
            by_organizer.into_iter().flatten().collect()
        }
    }
}

struct Organizer<'a> {
    load: &'a LoadGenerator,
    index: usize,
}

type Answers = RefCell<Vec<(String, SubmitMoveResponse)>>;

impl Organizer<'_> {
    async fn run(self, request: impl Fn(usize) -> Option<CreateGameRequest>) -> Vec<ClientHistory> {
        let mut histories = Vec::new();
        while let Some(request) = request(self.load.games_begun.get()) {
            self.load.games_begun.update(|count| count + 1);
            histories.push(self.run_game(request).await);
        }
        histories
    }

    async fn run_game(&self, request: CreateGameRequest) -> ClientHistory {
        let create = async |client| TestGame::try_create(&client, request.clone()).await;
        let game = self.retry_until_ok(create, &self.load.creations_retried).await;
        let answers = Answers::default();
        // A bot's seat has no token. The empty token at the end is the spectator's.
        let tokens = [&*game.x, &*game.o].into_iter().filter(|token| !token.is_empty()).chain([""]);
        let views = join_all(tokens.map(|token| self.follow(&game.id, token, &answers))).await;
        ClientHistory { game, answers: answers.into_inner(), views }
    }

    /// Follows a game to its end, and plays the seat if there is a token.
    async fn follow(&self, game_id: &str, token: &str, answers: &Answers) -> Vec<GameEvent> {
        let mut events = Vec::new();
        while let Err(status) = self.follow_until_disconnected(game_id, token, answers, &mut events).await {
            let has_moves = events.iter().any(|event| matches!(event.kind, Some(Kind::MovePlayed(_))));
            let has_ended = events.iter().any(|event| matches!(event.kind, Some(Kind::GameFinished(_))));
            if has_moves && !has_ended {
                self.load.watches_resumed_in_mid_game.update(|count| count + 1);
            }
            pause_before_retry(&status).await;
        }
        events
    }

    async fn follow_until_disconnected(
        &self,
        game_id: &str,
        token: &str,
        answers: &Answers,
        events: &mut Vec<GameEvent>,
    ) -> Result<(), Status> {
        let after_sequence = events.last().map_or(0, |event| event.sequence);
        let request =
            WatchGameRequest { game_id: game_id.into(), after_sequence, seat_token: token.into(), view_as: 0 };
        let mut stream = self.client().await.watch_game(request).await?.into_inner();
        while let Some(response) = stream.message().await? {
            match response.update {
                Some(Update::Event(event)) => events.push(event),
                // A stream that has followed its game to another node may ask again while the move is on its way.
                Some(Update::Turn(turn)) if answers.borrow().iter().any(|(_, answer)| answer.ply == turn.ply) => {}
                Some(Update::Turn(turn)) => {
                    if let Some(answer) = self.play(&turn, token).await {
                        answers.borrow_mut().push(answer);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Submits a move for `turn`. Returns `None` if the game has been lost on time meanwhile.
    async fn play(&self, turn: &Turn, token: &str) -> Option<(String, SubmitMoveResponse)> {
        let game_id = turn.game_id.clone();
        let text = deterministic_move(&turn.game_id, &turn.legal_moves).to_owned();
        let request = SubmitMoveRequest {
            game_id,
            seat_token: token.into(),
            r#move: text.clone(),
            ply: Some(turn.ply),
            ..Default::default()
        };
        let submit = async |mut client: Client| match client.submit_move(request.clone()).await {
            Err(status) if referee::refusal_reason(&status).as_deref() == Some("GAME_OVER") => Ok(None),
            answer => answer.map(Some),
        };
        let answer = self.retry_until_ok(submit, &self.load.moves_retried).await?.into_inner();
        assert_eq!(answer.ply, turn.ply);
        self.load.moves_acknowledged.send_modify(|count| *count += 1);
        Some((text, answer))
    }

    async fn retry_until_ok<T>(&self, call: impl AsyncFn(Client) -> Result<T, Status>, retries: &Cell<usize>) -> T {
        let attempt = async || {
            let result = call(self.client().await).await;
            if result.is_err() {
                retries.update(|count| count + 1);
            }
            result
        };
        retry_until_ok(attempt).await
    }

    /// This organizer's client. Waits while there is no server.
    async fn client(&self) -> Client {
        let mut receiver = self.load.clients.subscribe();
        let clients = receiver.wait_for(|clients| !clients.is_empty()).await.unwrap();
        clients[self.index].clone()
    }
}
