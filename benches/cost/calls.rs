//! What a call and a move cost over gRPC, beside the echo.

use std::time::Instant;

use referee::Client;
use referee::proto::SubmitMoveRequest;
use referee::proto::watch_game_response::Update;

use crate::games::{self, Game, IN_FLIGHT, MOVES, UNHURRIED, repeat};
use crate::process::{Server, folder_on_disk, helper};
use crate::report::{self, RUNS, interleaved};
use crate::{floors, play_bot};

const GAMES: usize = 4096;
const CALLS: usize = GAMES * (1 + MOVES.len());
const IN_FLIGHT_WITH_STORE: usize = 1024;

pub async fn run() {
    let [echo, unary, watched, brief, in_memory, stored] = interleaved(RUNS, async || {
        let folder = folder_on_disk();
        let store = folder.path().join("referee.db");
        [
            cost(Server::start(&mut helper(floors::ECHO_ROLE)), echoes).await,
            cost(Server::referee(&[]), async |client| unary_games(client, IN_FLIGHT).await).await,
            cost(Server::referee(&[]), watched_games).await,
            cost(Server::referee(&[]), brief_turns).await,
            moves_a_second(Server::referee(&[])).await,
            moves_a_second(Server::referee(&["--store", store.to_str().unwrap()])).await,
        ]
    })
    .await;
    report::figure("the echo", format!("{echo:.1} µs a call"));
    for (what, cost, unit, most) in [
        ("CreateGame and SubmitMove", unary, "call", 1.3),
        ("with both seats watching", watched, "move", 3.0),
        ("brief turns over Play", brief, "move", 0.5),
    ] {
        let measured = format!("{cost:.1} µs a {unit}, {:.2}× the echo", cost / echo);
        report::target(what, measured, &format!("at most {most}×"), cost / echo <= most);
    }
    let measured = format!("{stored:.0} moves a second, {:.2}× the {in_memory:.0} without", stored / in_memory);
    report::target("with a store", measured, "at least 0.6×", stored / in_memory >= 0.6);
}

async fn cost(server: Server, load: impl AsyncFnOnce(Client) -> usize) -> f64 {
    let client = server.client().await;
    server.cost_of(load(client)).await
}

async fn moves_a_second(server: Server) -> f64 {
    let (client, start) = (server.client().await, Instant::now());
    unary_games(client, IN_FLIGHT_WITH_STORE).await;
    (GAMES * MOVES.len()) as f64 / start.elapsed().as_secs_f64()
}

async fn echoes(client: Client) -> usize {
    let call = |mut client: Client, _| async move {
        // As long as a real id, token and move.
        let strings = [36, 64, 2].map(|length| "x".repeat(length));
        let [game_id, seat_token, r#move] = strings.clone();
        let answer = client.submit_move(SubmitMoveRequest { game_id, seat_token, r#move, ply: Some(1) }).await;
        assert_eq!(answer.unwrap().into_inner().board.unwrap().rows, strings);
    };
    repeat(&client, CALLS, IN_FLIGHT, call).await.len()
}

async fn unary_games(client: Client, in_flight: usize) -> usize {
    let play = |mut client, _| async move { Game::new(&mut client).await.play_to_end(&mut client).await };
    repeat(&client, GAMES, in_flight, play).await;
    CALLS
}

async fn watched_games(client: Client) -> usize {
    let play = |mut client: Client, _| async move {
        let game = Game::new(&mut client).await;
        tokio::join!(take_seat(client.clone(), &game, 0), take_seat(client, &game, 1));
    };
    repeat(&client, GAMES, IN_FLIGHT, play).await.len() * MOVES.len()
}

async fn take_seat(mut client: Client, game: &Game, seat: usize) {
    let (mut updates, mut events) = (games::watch(&mut client, &game.id, &game.tokens[seat]).await, 0);
    while let Some(response) = updates.message().await.unwrap() {
        match response.update {
            Some(Update::Turn(turn)) => game.submit(&mut client, turn.ply as usize).await.unwrap(),
            Some(Update::Event(_)) => events += 1,
            _ => {}
        }
    }
    assert_eq!(events, 2 + 2 * MOVES.len());
}

async fn brief_turns(client: Client) -> usize {
    // These games cost less, so it takes more of them to measure.
    const COUNT: usize = 3 * GAMES;
    assert!(play_bot::play(client, COUNT, UNHURRIED).await.is_empty());
    COUNT * MOVES.len()
}
