//! Many games through a proxy that keeps cutting connections.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::join_all;
use referee::Client;
use referee::proto::game_event::Kind;
use referee::proto::watch_game_response::Update;
use referee::proto::{
    CreateGameRequest, EndReason, Game, GameEvent, Hello, Status, SubmitMoveRequest, Turn, WatchGameRequest,
};
use uuid::Uuid;

use super::connector::Connector;
use super::play_bot::{PlayBot, choose, client_of, wait_out};
use super::play_stream::with_capacity;
use super::proxy::Proxy;
use super::{await_streams, between};
use crate::service::fixture::{TestGame, poll_until, with_request_id};
use crate::support::{Server, notations, referee_bot};

const GAMES: usize = 500;
const SEED: u64 = 4341;

/// Each has a connection of its own, and one game at a time.
const ORGANIZERS: usize = 25;

/// Only a failing run takes this long.
const TIME_FOR_ALL: Duration = Duration::from_secs(300);

const REMOTE: &str = "";
const STATELESS: &str = "stateless";
const STATEFUL: &str = "stateful";
const PROGRAM: &str = "program";
const PLAYERS: [&str; 4] = [REMOTE, STATELESS, STATEFUL, PROGRAM];

/// What the cuts did to the callers.
#[derive(Debug, Default)]
struct Damage {
    watches_resumed_in_mid_game: Cell<usize>,
    moves_sent_again: Cell<usize>,
}

/// A game, and the events that each of its watchers got.
struct Witnessed {
    game_id: String,
    views: Vec<Vec<GameEvent>>,
}

struct Organizer<'a> {
    client: Client,
    damage: &'a Damage,
}

impl Organizer<'_> {
    /// Creates a game, plays its remote seats and watches it, all through the proxy.
    async fn run_game(&self, players: [&str; 2]) -> Witnessed {
        let request = between(players, with_request_id(&Uuid::new_v4().to_string()));
        let game = self.create(request).await;
        let seat_tokens = [&*game.x, &*game.o].into_iter().filter(|token| !token.is_empty());
        let views = join_all(seat_tokens.chain([""]).map(|token| self.follow(&game.id, token))).await;
        Witnessed { game_id: game.id, views }
    }

    async fn create(&self, request: CreateGameRequest) -> TestGame {
        loop {
            match TestGame::try_create(&self.client, request.clone()).await {
                Ok(game) => return game,
                Err(status) => wait_out(&status).await,
            }
        }
    }

    async fn follow(&self, game_id: &str, seat_token: &str) -> Vec<GameEvent> {
        let mut events = Vec::new();
        while let Err(status) = self.follow_until_cut(game_id, seat_token, &mut events).await {
            let has_moves = events.iter().any(|event| matches!(event.kind, Some(Kind::MovePlayed(_))));
            let has_ended = events.iter().any(|event| matches!(event.kind, Some(Kind::GameFinished(_))));
            self.damage.watches_resumed_in_mid_game.update(|count| count + usize::from(has_moves && !has_ended));
            wait_out(&status).await;
        }
        events
    }

    async fn follow_until_cut(&self, game_id: &str, token: &str, events: &mut Vec<GameEvent>) -> Result<(), Status> {
        let after_sequence = events.last().map_or(0, |event| event.sequence);
        let request = WatchGameRequest { game_id: game_id.into(), after_sequence, seat_token: token.into() };
        let mut stream = self.client.clone().watch_game(request).await?.into_inner();
        while let Some(response) = stream.message().await? {
            match response.update {
                Some(Update::Event(event)) => events.push(event),
                Some(Update::Turn(turn)) => self.submit(&turn, token).await,
                _ => {}
            }
        }
        Ok(())
    }

    async fn submit(&self, turn: &Turn, seat_token: &str) {
        let request = SubmitMoveRequest {
            game_id: turn.game_id.clone(),
            seat_token: seat_token.into(),
            r#move: choose(&turn.game_id, &turn.legal_moves).into(),
            ply: Some(turn.ply),
        };
        loop {
            match self.client.clone().submit_move(request.clone()).await {
                Ok(response) => return assert_eq!(response.into_inner().ply, turn.ply),
                Err(status) => wait_out(&status).await,
            }
            self.damage.moves_sent_again.update(|count| count + 1);
        }
    }
}

fn players_of(game: &Game) -> [&str; 2] {
    [&game.player1, &game.player2].map(|seat| &*seat.as_ref().unwrap().bot)
}

/// The log is one turn and one move for each ply, with nothing rejected, and each view is that log.
fn assert_whole(game: &Game, log: &[GameEvent], views: &[Vec<GameEvent>]) {
    assert_eq!(game.outcome.as_ref().unwrap().reason(), EndReason::Rules, "{game:?}");
    assert!(log.iter().map(|event| event.sequence).eq(1..=2 * game.moves.len() as u64 + 2), "{log:?}");
    views.iter().for_each(|view| assert_eq!(view, log));
}

/// Each move is the one that its player chose. The program's choices are checked apart.
fn assert_as_chosen(game: &Game) {
    let mut free: Vec<_> =
        ["a", "b", "c"].iter().flat_map(|column| (1..=3).map(move |row| format!("{column}{row}"))).collect();
    for (text, player) in notations(game).into_iter().zip(players_of(game).into_iter().cycle()) {
        assert!(player == PROGRAM || text == choose(&game.id, &free), "{game:?}");
        free.retain(|point| point != text);
    }
}

/// The record holds what each of the program's processes said, and there was one for each seat.
fn assert_as_said(games: &[Game], connector: &Connector) {
    let moves_of = |game: &Game, side: usize| notations(game).into_iter().skip(side).step_by(2).collect::<String>();
    let mut recorded: Vec<_> = games
        .iter()
        .flat_map(|game| (0..2).filter(|&side| players_of(game)[side] == PROGRAM).map(|side| moves_of(game, side)))
        .collect();
    let files = std::fs::read_dir(connector.dir.path()).unwrap().map(|file| file.unwrap().file_name());
    let names = files.map(|name| name.into_string().unwrap()).filter(|name| name.starts_with("said"));
    let mut said: Vec<_> = names.map(|name| connector.read(&name)).collect();
    recorded.sort();
    said.sort();
    assert_eq!(said, recorded);
}

#[tokio::test]
async fn five_hundred_games_survive_a_proxy_that_cuts_connections() {
    let server = Server::start(&["--bot-join-timeout", "600"]);
    let proxy = Proxy::flaky(&server.url, SEED, 1..12_000).await;
    let stateless = [(); 2].map(|()| PlayBot::start(&proxy.url, with_capacity(STATELESS, 6)));
    let stateful = PlayBot::start(&proxy.url, Hello { keeps_state: true, ..with_capacity(STATEFUL, 12) });
    let script = format!(
        "said=$(mktemp said.XXXXXX); {} | while read m; do printf $m >> $said; echo $m; done",
        referee_bot("random")
    );
    let connector = Connector::start(&proxy.url, PROGRAM, &["--concurrency", "12"], &script);
    for (name, streams) in [(STATELESS, 2), (STATEFUL, 1), (PROGRAM, 1)] {
        await_streams(&server, name, streams).await;
    }

    let (damage, next_game) = (Damage::default(), Cell::new(0));
    let organize = async |_| {
        let (organizer, mut witnessed) = (Organizer { client: client_of(&proxy.url).await, damage: &damage }, vec![]);
        while let number @ ..GAMES = next_game.replace(next_game.get() + 1) {
            witnessed.push(organizer.run_game([PLAYERS[number % 4], PLAYERS[number / 4 % 4]]).await);
        }
        witnessed
    };
    let all = tokio::time::timeout(TIME_FOR_ALL, join_all((0..ORGANIZERS).map(organize)));
    let mut games = Vec::new();
    for Witnessed { game_id, views } in all.await.expect("some games never ended").into_iter().flatten() {
        let game = server.game(&game_id).await;
        assert_whole(&game, &server.events(&game_id).await, &views);
        assert_as_chosen(&game);
        games.push(game);
    }
    assert_eq!(games.len(), GAMES);
    assert_as_said(&games, &connector);
    for game in games.iter().filter(|game| players_of(game).contains(&STATEFUL)) {
        let told = poll_until("a result", async || stateful.diary().outcomes.get(&game.id).cloned()).await;
        assert_eq!(Some(told), game.outcome);
    }

    let suffered = [
        ("cuts", proxy.cuts()),
        ("watches resumed in mid-game", damage.watches_resumed_in_mid_game.get()),
        ("moves submitted again", damage.moves_sent_again.get()),
        // Counted together: a stateless bot answers so fast that few cuts find it owing a move.
        (
            "turns repeated to Play bots",
            stateless.iter().chain([&stateful]).map(|bot| bot.diary().repeated_turns).sum(),
        ),
        ("reconnects of the program", connector.read("log").matches("connected as").count() - 1),
    ];
    println!("{suffered:?}");
    assert!(suffered.iter().all(|&(_, count)| count >= 5), "too few cuts fell in mid-game: {suffered:?}");
}
