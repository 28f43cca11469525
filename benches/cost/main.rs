//! What the referee costs, beside the bare transport. It drives the release binary from this
//! process, over loopback, and checks every game's result. It reads `/proc`, so it needs Linux.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod commands;
mod loads;
mod server;

use std::time::Duration;

use server::Server;

const RUNS: usize = 5;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The server's CPU time for each operation that `load` counts, in microseconds, and operations a second.
async fn cost(server: Server, load: impl AsyncFnOnce(&Server) -> usize) -> [f64; 2] {
    let (cpu, start) = (server.cpu_time(), std::time::Instant::now());
    let operations = load(&server).await as f64;
    [(server.cpu_time() - cpu).as_secs_f64() * 1e6 / operations, operations / start.elapsed().as_secs_f64()]
}

async fn calls() {
    let mut runs = Vec::new();
    // Interleaved, so that a noisy spell of the machine's falls on the floor too.
    for _ in 0..RUNS {
        let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let store = dir.path().join("referee.db");
        runs.push([
            cost(Server::echo(), loads::echo).await[0],
            cost(Server::referee(&[]), async |server| loads::unary(server, 256).await).await[0],
            cost(Server::referee(&[]), loads::watched).await[0],
            cost(Server::referee(&[]), loads::brief_turns).await[0],
            cost(Server::referee(&[]), async |server| loads::unary(server, 1024).await).await[1],
            cost(Server::referee(&["--store", store.to_str().unwrap()]), async |server| {
                loads::unary(server, 1024).await
            })
            .await[1],
        ]);
    }
    let [echo, unary, watched, brief, in_memory, stored] =
        std::array::from_fn(|column| median(runs.iter().map(|run| run[column]).collect()));
    println!("echo: {echo:.1} µs a call");
    println!("CreateGame and SubmitMove: {unary:.1} µs a call, {:.2}× the echo", unary / echo);
    println!("with both seats watching: {watched:.1} µs a move, {:.2}× the echo", watched / echo);
    println!("brief turns over Play: {brief:.1} µs a move, {:.2}× the echo", brief / echo);
    println!("with a store: {stored:.0} calls a second, {:.2}× the {in_memory:.0} without", stored / in_memory);
}

async fn idle_games() {
    const GAMES: usize = 100_000;
    const REST: Duration = Duration::from_secs(5);
    let server = Server::referee(&[]);
    let empty = server.resident_bytes();
    loads::create_idle(&server, GAMES).await;
    let (full, cpu) = (server.resident_bytes(), server.cpu_time());
    tokio::time::sleep(REST).await;
    let share = (server.cpu_time() - cpu).div_duration_f64(REST);
    println!("{GAMES} idle games: {} bytes each, {:.2}% of a core", (full - empty) / GAMES, 100.0 * share);
    println!(
        "CreateGame and SubmitMove beside them: {:.1} µs a call",
        cost(server, async |server| loads::unary(server, 256).await).await[0]
    );
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    if std::env::args().any(|argument| argument == server::ECHO_FLAG) {
        return server::serve_echo().await;
    }
    calls().await;
    idle_games().await;
    commands::simulate();
    commands::one_game();
}
