//! Measures the cost of a call and of a move over gRPC, against an echo server.

use std::time::Instant;

use referee::Client;
use referee::proto::SubmitMoveRequest;

use crate::binary::Binary;
use crate::floors::{ECHO_ROLE, ROUTED_ECHO_ROLE};
use crate::games::{Game, IN_FLIGHT, LONG_TIMEOUT, MOVES, repeat};
use crate::play_bot::{self, Script};
use crate::process::Server;
use crate::report::{self, median};
use crate::store::Store;

const GAMES: usize = 2048;
const CALLS: usize = GAMES * (1 + MOVES.len());
pub const IN_FLIGHT_WITH_STORE: usize = 1024;

/// Many short runs, since the machine's noisy spells last about a second.
const RUNS: usize = 11;

/// Each cost is the server's CPU time for a call or a move, in microseconds.
struct Run {
    routed_echo: f64,
    unary: f64,
    echo: f64,
    brief: f64,
    long: f64,
    watched: f64,
    in_memory: Throughput,
    stored: Throughput,
}

pub struct Throughput {
    pub moves_per_second: f64,
    cost: f64,
}

pub async fn run() {
    let store = Store::empty();
    let echo = Server::helper(ECHO_ROLE, &[]);
    let routed_echo = Server::helper(ROUTED_ECHO_ROLE, &[]);
    let unary = Server::referee(&[]);
    let watched = Server::referee(&[]);
    let brief = Server::referee(&[]);
    let stored = store.serve(&Binary::measured());
    let mut runs = Vec::new();
    for _ in 0..RUNS {
        runs.push(Run {
            routed_echo: cost(&routed_echo, echoes).await,
            unary: cost(&unary, unary_games::<IN_FLIGHT>).await,
            echo: cost(&echo, echoes).await,
            brief: cost(&brief, async |client| brief_turns(client, Script::tictactoe()).await).await,
            long: cost(&brief, async |client| brief_turns(client, Script::gomoku()).await).await,
            watched: cost(&watched, watched_games).await,
            in_memory: throughput(&unary).await,
            stored: throughput(&stored).await,
        });
    }

    let median_of = |figure: &dyn Fn(&Run) -> f64| median(runs.iter().map(figure));
    let compare_with_echo = |what, unit, cost: fn(&Run) -> f64| {
        let ratio = median_of(&|run| cost(run) / run.echo);
        let time = median_of(&cost);
        let routed = median_of(&|run| cost(run) / run.routed_echo);
        let measured = format!("{time:.1} µs a {unit}, {ratio:.2}× the echo ({routed:.2}× the one with a router)");
        report::figure(what, measured);
    };
    report::figure("the echo", format!("{:.1} µs a call", median_of(&|run| run.echo)));
    report::figure("the echo with a router", format!("{:.1} µs a call", median_of(&|run| run.routed_echo)));
    compare_with_echo("CreateGame and SubmitMove", "call", |run| run.unary);
    compare_with_echo("with both seats watching", "move", |run| run.watched);
    compare_with_echo("brief turns over Play", "move", |run| run.brief);
    compare_with_echo("the same in 15×15 games of 61 moves", "move", |run| run.long);

    let describe = |of: fn(&Run) -> &Throughput| {
        let rate = median_of(&|run| of(run).moves_per_second);
        let cost = median_of(&|run| of(run).cost);
        format!("{rate:.0} moves a second, {cost:.1} µs a call")
    };
    report::figure(&format!("{IN_FLIGHT_WITH_STORE} in flight"), describe(|run| &run.in_memory));
    let share = median_of(&|run| run.stored.moves_per_second / run.in_memory.moves_per_second);
    let measured = format!("{}, {share:.2}× the rate", describe(|run| &run.stored));
    report::figure("the same with a store", measured);
}

pub async fn cost(server: &Server, load: impl AsyncFnOnce(Client) -> usize) -> f64 {
    let client = server.client().await;
    server.cost_of(load(client)).await
}

pub async fn throughput(server: &Server) -> Throughput {
    let start = Instant::now();
    let cost = cost(server, unary_games::<IN_FLIGHT_WITH_STORE>).await;
    Throughput { moves_per_second: (GAMES * MOVES.len()) as f64 / start.elapsed().as_secs_f64(), cost }
}

async fn echoes(client: Client) -> usize {
    let call = |mut client: Client, _| async move {
        // As long as a real id, token and move.
        let strings = [36, 64, 2].map(|length| "x".repeat(length));
        let [game_id, seat_token, r#move] = strings.clone();
        let answer = client
            .submit_move(SubmitMoveRequest { game_id, seat_token, r#move, ply: Some(1), ..Default::default() })
            .await;
        assert_eq!(answer.unwrap().into_inner().board.unwrap().rows, strings);
    };
    repeat(&client, CALLS, IN_FLIGHT, call).await.len()
}

pub async fn unary_games<const AT_ONCE: usize>(client: Client) -> usize {
    let play = |mut client, _| async move { Game::new(&mut client).await.play_to_end(&mut client).await };
    repeat(&client, GAMES, AT_ONCE, play).await;
    CALLS
}

pub async fn watched_games(client: Client) -> usize {
    let play = |mut client: Client, _| async move {
        let game = Game::new(&mut client).await;
        tokio::join!(game.take_seat(client.clone(), 0), game.take_seat(client, 1));
    };
    repeat(&client, GAMES, IN_FLIGHT, play).await.len() * MOVES.len()
}

pub async fn brief_turns(client: Client, script: Script) -> usize {
    // A move costs less here, so it takes more of them to measure.
    let count = 2 * GAMES * MOVES.len() / script.moves.len();
    assert_eq!(play_bot::play(client, &script, count, LONG_TIMEOUT).await, 0);
    count * script.moves.len()
}
