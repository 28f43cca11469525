//! What the referee costs, beside the bare transport. It drives the release binary from this
//! process, over loopback, and checks every game's result. It reads `/proc`, so it needs Linux.
//!
//! `cargo bench -- calls watchers` runs only the parts named. `BENCH_BINARY` names a referee to
//! measure in place of the one that Cargo built.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod binary;
mod bots;
mod calls;
mod clock;
#[path = "../../src/wire/codec.rs"]
mod codec;
mod commands;
mod engine;
mod floors;
mod games;
mod growth;
mod overload;
mod play_bot;
mod process;
mod report;
#[path = "../../src/wire/socket.rs"]
mod socket;
mod watchers;

use std::process::ExitCode;
use std::sync::Once;
use std::time::Instant;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

/// The binary's, so that the floors have it too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Part = fn() -> LocalBoxFuture<'static, ()>;

const PARTS: [(&str, Part); 13] = [
    ("bots", || bots::run().boxed_local()),
    ("calls", || calls::run().boxed_local()),
    ("match", || async { commands::engine_match() }.boxed_local()),
    ("one-game", || async { commands::one_game() }.boxed_local()),
    ("simulate", || async { commands::simulate() }.boxed_local()),
    ("idle", || growth::idle_games().boxed_local()),
    ("deadlines", || clock::deadlines().boxed_local()),
    ("watchers", || watchers::run().boxed_local()),
    ("busy", || clock::busy_machine().boxed_local()),
    ("live", || growth::live_games().boxed_local()),
    ("finished", || growth::finished_games().boxed_local()),
    ("stored", || growth::stored_games().boxed_local()),
    ("overload", || overload::run().boxed_local()),
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match arguments.first().map(String::as_str) {
        Some(floors::ECHO_ROLE) => floors::serve_echo(false).await,
        Some(floors::ROUTED_ECHO_ROLE) => floors::serve_echo(true).await,
        Some(bots::bare::ROLE) => bots::bare::serve(&arguments[1]).await,
        Some(floors::PIPE_ROLE) => floors::exchange_lines().await,
        Some(engine::ROLE) => engine::play(),
        _ => return measure(&arguments).await,
    }
    ExitCode::SUCCESS
}

async fn measure(wanted: &[String]) -> ExitCode {
    let names = PARTS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("there is no part named {unknown:?}; the parts are {}", names.join(", "));
        return ExitCode::from(2);
    }
    // One fault fails thousands of tasks alike.
    let (report_panic, first) = (std::panic::take_hook(), Once::new());
    std::panic::set_hook(Box::new(move |panic| first.call_once(|| report_panic(panic))));
    let start = Instant::now();
    for (name, part) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("{name} (at {} s)", start.elapsed().as_secs());
            part().await;
        }
    }
    println!("done in {} s", start.elapsed().as_secs());
    ExitCode::SUCCESS
}
