//! Many games, while one server after another is killed.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use oorandom::Rand32;
use referee::Client;
use referee::proto::game_event::Kind;
use referee::proto::watch_game_response::Update;
use referee::proto::{
    CreateGameRequest, EndReason, GameEvent, Hello, ListGamesRequest, Status, SubmitMoveRequest, SubmitMoveResponse,
    Turn, WatchGameRequest,
};
use tokio::sync::watch;

use super::{Home, terminate};
use crate::network::play_bot::{PlayBot, choose, wait_out};
use crate::network::play_stream::with_capacity;
use crate::network::proxy::Proxy;
use crate::network::{await_streams, between};
use crate::service::fixture::{TestGame, ending, per_move, poll_until, timed};
use crate::support::{PATIENCE, Server};

const SEED: u64 = 4341;
const RESTARTS: usize = 20;

/// Each has one game at a time.
const ORGANIZERS: usize = 24;

/// An empty name is a remote player.
const PLAYERS: [&str; 6] = ["", "random", "", "stateless", "", "stateful"];
const RULES: [&str; 3] = ["tictactoe", "tictactoe:size=5", "mnk:width=4,height=4,k=3"];

/// Only a failing run takes this long.
const TIME_FOR_ALL: Duration = Duration::from_secs(300);

/// What the clients share.
struct Load {
    /// A connection to the current server, if there is one.
    client: watch::Sender<Option<Client>>,
    moves_acknowledged: watch::Sender<usize>,
    games_begun: Cell<usize>,
    is_ending: Cell<bool>,
    calls_repeated: Cell<usize>,
}

/// All that the servers told the clients of one game.
struct Testimony {
    game: TestGame,
    answers: Vec<(String, SubmitMoveResponse)>,
    views: Vec<Vec<GameEvent>>,
}

impl Load {
    async fn client(&self) -> Client {
        self.client.subscribe().wait_for(Option::is_some).await.unwrap().clone().unwrap()
    }

    async fn until_answered<T>(&self, call: impl AsyncFn(Client) -> Result<T, Status>) -> T {
        loop {
            match call(self.client().await).await {
                Ok(answer) => return answer,
                Err(status) => wait_out(&status).await,
            }
            self.calls_repeated.update(|count| count + 1);
        }
    }

    async fn organize(&self) -> Vec<Testimony> {
        let mut testimonies = Vec::new();
        while !self.is_ending.get() {
            testimonies.push(self.run_game(self.games_begun.replace(self.games_begun.get() + 1)).await);
        }
        testimonies
    }

    async fn run_game(&self, number: usize) -> Testimony {
        let request = CreateGameRequest {
            request_id: format!("game {number}"),
            rules: RULES[number / 36 % 3].into(),
            ..between([PLAYERS[number % 6], PLAYERS[number / 6 % 6]], timed(per_move(PATIENCE)))
        };
        let game = self.until_answered(async |client| TestGame::try_create(&client, request.clone()).await).await;
        let answers = RefCell::default();
        let tokens = [&*game.x, &*game.o].into_iter().filter(|token| !token.is_empty()).chain([""]);
        let views = join_all(tokens.map(|token| self.witness(&game.id, token, &answers))).await;
        Testimony { game, answers: answers.into_inner(), views }
    }

    /// Follows a game to its end, and plays the seat if there is a token.
    async fn witness(
        &self,
        id: &str,
        token: &str,
        answers: &RefCell<Vec<(String, SubmitMoveResponse)>>,
    ) -> Vec<GameEvent> {
        let mut seen = Vec::new();
        loop {
            let read_on = async {
                let request = WatchGameRequest {
                    game_id: id.into(),
                    after_sequence: seen.len() as u64,
                    seat_token: token.into(),
                };
                let mut stream = self.client().await.watch_game(request).await?.into_inner();
                while let Some(response) = stream.message().await? {
                    if let Some(Update::Turn(turn)) = &response.update {
                        let answer = self.play(turn, token).await;
                        answers.borrow_mut().push(answer);
                    } else if let Some(Update::Event(event)) = response.update {
                        seen.push(event);
                    }
                }
                Ok(())
            };
            match read_on.await {
                Ok(()) => return seen,
                Err(status) => wait_out(&status).await,
            }
        }
    }

    async fn play(&self, turn: &Turn, token: &str) -> (String, SubmitMoveResponse) {
        let (game_id, text) = (turn.game_id.clone(), choose(&turn.game_id, &turn.legal_moves).to_owned());
        let request =
            SubmitMoveRequest { game_id, seat_token: token.into(), r#move: text.clone(), ply: Some(turn.ply) };
        let answer = self.until_answered(async |mut client| client.submit_move(request.clone()).await).await;
        assert_eq!(answer.get_ref().ply, turn.ply);
        self.moves_acknowledged.send_modify(|count| *count += 1);
        (text, answer.into_inner())
    }

    /// Lets a drawn number of moves be acknowledged. Every fifth server gets none, and so ends
    /// while its clients are still coming back.
    async fn await_moment(&self, restart: usize, dice: &mut Rand32) {
        let moves = if restart % 5 == 4 { 0 } else { dice.rand_range(20..200) as usize };
        let target = *self.moves_acknowledged.borrow() + moves;
        self.moves_acknowledged.subscribe().wait_for(|&count| count >= target).await.unwrap();
        tokio::time::sleep(Duration::from_millis(dice.rand_range(0..10).into())).await;
    }
}

impl Testimony {
    /// Returns how many of the game's turns were started afresh.
    fn assert_true_to(&self, log: &[GameEvent]) -> usize {
        assert!(log.iter().map(|event| event.sequence).eq(1..=log.len() as u64), "{log:?}");
        self.views.iter().for_each(|view| assert_eq!(view, log));
        let outcome = ending(log).outcome.as_ref().unwrap();
        assert_eq!(outcome.reason(), EndReason::Rules, "{}", outcome.message);

        let (mut moves, mut turns) = (Vec::new(), 0);
        for event in log {
            match event.kind.as_ref().unwrap() {
                Kind::GameCreated(created) => {
                    assert_eq!(created.game.as_ref().unwrap().create_time, self.game.created.create_time);
                }
                Kind::TurnStarted(_) => turns += 1,
                Kind::MovePlayed(played) => moves.push((played.r#move.as_ref().unwrap(), &played.board)),
                other => assert!(matches!(other, Kind::GameFinished(_)), "{other:?}"),
            }
        }
        assert!(moves.iter().map(|(played, _)| played.ply).eq(0..moves.len() as u32), "{log:?}");
        for (text, answer) in &self.answers {
            let (played, board) = moves[answer.ply as usize];
            assert_eq!((&played.notation, board), (text, &answer.board));
            assert_eq!(answer.outcome.as_ref(), (answer.ply as usize + 1 == moves.len()).then_some(outcome));
        }
        let is_remote = |ply: &u32| ![&self.game.x, &self.game.o][*ply as usize % 2].is_empty();
        // A player whose acknowledged move was lost would be asked again, and play the same.
        let mut answered: Vec<_> = self.answers.iter().map(|(_, answer)| answer.ply).collect();
        answered.sort_unstable();
        let remote_plies: Vec<_> = (0..moves.len() as u32).filter(is_remote).collect();
        assert_eq!(answered, remote_plies, "each move must be acknowledged once");
        turns - moves.len()
    }
}

async fn stored_ids(server: &Server) -> BTreeSet<String> {
    let (mut client, mut ids, mut request) = (server.client().await, BTreeSet::new(), ListGamesRequest::default());
    loop {
        let page = client.list_games(request.clone()).await.unwrap().into_inner();
        ids.extend(page.games.into_iter().map(|game| game.id));
        if page.next_page_token.is_empty() {
            return ids;
        }
        request.page_token = page.next_page_token;
    }
}

/// Has `end` stop a server under load, again and again, then checks the store against the clients.
async fn survive(end: impl AsyncFn(Server)) {
    let home = Home::new();
    let server = home.serve(&[]);
    let proxy = Proxy::steady(&server.url).await;
    let _bots = [("stateless", false), ("stateful", true)]
        .map(|(name, keeps_state)| PlayBot::start(&proxy.url, Hello { keeps_state, ..with_capacity(name, 8) }));
    for name in ["stateless", "stateful"] {
        await_streams(&server, name, 1).await;
    }
    let load = Load {
        client: watch::Sender::new(Some(server.client().await)),
        moves_acknowledged: watch::Sender::new(0),
        games_begun: Cell::new(0),
        is_ending: Cell::new(false),
        calls_repeated: Cell::new(0),
    };
    let disturb = async {
        let (mut server, mut dice, mut resumed) = (server, Rand32::new(SEED), Vec::new());
        for restart in 0..RESTARTS {
            load.await_moment(restart, &mut dice).await;
            load.client.send_replace(None);
            end(server).await;
            server = home.serve(&[]);
            proxy.lead_to(&server.url);
            resumed.push(unfinished_at_start(&server).await);
            load.client.send_replace(Some(server.client().await));
        }
        load.is_ending.set(true);
        (server, resumed)
    };
    let all = async { tokio::join!(disturb, join_all((0..ORGANIZERS).map(|_| load.organize()))) };
    let ((server, resumed), testimonies) = tokio::time::timeout(TIME_FOR_ALL, all).await.expect("a game never ended");

    let (server, mut ids, mut turns_restarted) = (home.crash(server, &[]), BTreeSet::new(), 0);
    for testimony in testimonies.iter().flatten() {
        turns_restarted += testimony.assert_true_to(&server.events(&testimony.game.id).await);
        ids.insert(testimony.game.id.clone());
    }
    assert_eq!(ids.len(), load.games_begun.get());
    assert_eq!(stored_ids(&server).await, ids, "a repeated request made a second game");

    let (moves, repeated) = (*load.moves_acknowledged.borrow(), load.calls_repeated.get());
    println!("{} games, {moves} moves, {repeated} calls repeated, {turns_restarted} turns restarted", ids.len());
    assert!(resumed.iter().all(|&games| games > 0), "a server ended with no game in play: {resumed:?}");
    assert!(turns_restarted >= RESTARTS && repeated > 0);
}

async fn unfinished_at_start(server: &Server) -> usize {
    let look = async || server.log().split_once("the store has ")?.1.split_once(" unfinished")?.0.parse().ok();
    poll_until("the count of unfinished games", look).await
}

#[tokio::test]
async fn nothing_acknowledged_is_lost_to_twenty_kills_under_load() {
    survive(async |server| drop(server)).await;
}

#[tokio::test]
async fn nor_to_twenty_shutdowns() {
    survive(terminate).await;
}
