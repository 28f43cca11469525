//! What a call and a move cost over gRPC, beside the echo.

use std::time::Instant;

use referee::Client;
use referee::proto::SubmitMoveRequest;
use referee::proto::watch_game_response::Update;

use crate::games::{self, Game, IN_FLIGHT, MOVES, UNHURRIED, repeat};
use crate::process::{Server, folder_on_disk, helper};
use crate::report::{self, interleaved};
use crate::{floors, play_bot};

const GAMES: usize = 2048;
const CALLS: usize = GAMES * (1 + MOVES.len());
const IN_FLIGHT_WITH_STORE: usize = 1024;

/// Many short runs, since the machine's noisy spells last about a second.
const RUNS: usize = 15;

pub async fn run() {
    let folder = folder_on_disk();
    let echo = Server::start(&mut helper(floors::ECHO_ROLE));
    let [unary, watched, brief] = [(); 3].map(|()| Server::referee(&[]));
    let stored = Server::referee(&["--store", folder.path().join("referee.db").to_str().unwrap()]);
    let [echo, unary, watched, brief, in_memory, stored, stored_cost] = interleaved(RUNS, async || {
        let (echo, unary_cost) = (cost(&echo, echoes).await, cost(&unary, unary_games::<IN_FLIGHT>).await);
        let (brief, watched) = (cost(&brief, brief_turns).await, cost(&watched, watched_games).await);
        let ([in_memory, _], [stored, stored_cost]) = (throughput(&unary).await, throughput(&stored).await);
        [echo, unary_cost, watched, brief, in_memory, stored, stored_cost]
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
    let share = stored / in_memory;
    let measured =
        format!("{stored:.0} moves a second, {share:.2}× the {in_memory:.0} without; {stored_cost:.1} µs a call");
    report::target("with a store", measured, "at least 0.6×", share >= 0.6);
}

async fn cost(server: &Server, load: impl AsyncFnOnce(Client) -> usize) -> f64 {
    let client = server.client().await;
    server.cost_of(load(client)).await
}

/// Moves a second, and the cost of a call.
async fn throughput(server: &Server) -> [f64; 2] {
    let start = Instant::now();
    let cost = cost(server, unary_games::<IN_FLIGHT_WITH_STORE>).await;
    [(GAMES * MOVES.len()) as f64 / start.elapsed().as_secs_f64(), cost]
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

async fn unary_games<const AT_ONCE: usize>(client: Client) -> usize {
    let play = |mut client, _| async move { Game::new(&mut client).await.play_to_end(&mut client).await };
    repeat(&client, GAMES, AT_ONCE, play).await;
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
    const COUNT: usize = 2 * GAMES;
    assert!(play_bot::play(client, COUNT, UNHURRIED).await.is_empty());
    COUNT * MOVES.len()
}
