//! Measures what the referee costs, against the bare transport. It drives the `dist` binary from this
//! process, over loopback, and checks every game's result. It reads `/proc`, so it needs Linux.
//!
//! `cargo bench -- calls watchers` runs only the parts named, and `neighbours:watchers` one load
//! of its part. `BENCH_BINARY` names a referee to measure in place of the one that Cargo built.
//!
//! CPU times cover all of a process's threads, with the log at its default level and sent to `/dev/null`. The floors
//! share the referee's runtime, allocator and build settings, including tokio's `test-util`, since Cargo builds the
//! binary with the tests' features. The `opponents` part needs `cc` and `bwrap`.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod binary;
mod bots;
mod calls;
mod chess;
mod clock;
mod cluster;
#[path = "../../src/wire/codec.rs"]
mod codec;
mod commands;
mod compare;
mod engine;
mod floors;
mod games;
mod growth;
mod neighbours;
mod opponents;
mod overload;
mod play_bot;
mod process;
mod report;
mod rules_program;
mod run_state;
mod scaling;
mod scripts;
mod simultaneous;
mod store;
#[path = "../../src/wire/unvectored_socket.rs"]
mod unvectored_socket;
mod watchers;

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::Instant;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use parking_lot::Mutex;

use crate::binary::Binary;
use crate::run_state::RunState;

/// The same allocator as the referee's, so that the floors are comparable.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Part = fn(&mut RunState) -> LocalBoxFuture<'_, ()>;

const PARTS: [(&str, Part); 19] = [
    ("bots", |_| bots::run().boxed_local()),
    ("calls", |_| calls::run().boxed_local()),
    ("match", |_| async { commands::engine_match() }.boxed_local()),
    ("cores", |_| scaling::run().boxed_local()),
    ("opponents", |_| opponents::run().boxed_local()),
    ("one-game", |_| async { commands::one_game() }.boxed_local()),
    ("simulate", |_| async { commands::simulate() }.boxed_local()),
    ("idle", |_| growth::idle_games().boxed_local()),
    ("scripts", |_| scripts::run().boxed_local()),
    ("simultaneous", |_| simultaneous::run().boxed_local()),
    ("rules-program", |_| rules_program::run().boxed_local()),
    ("deadlines", |_| clock::deadlines().boxed_local()),
    ("watchers", |_| watchers::run().boxed_local()),
    ("busy", |_| clock::busy_machine().boxed_local()),
    ("live", |_| growth::live_games().boxed_local()),
    ("finished", |_| growth::finished_games().boxed_local()),
    ("stored", |run_state| growth::stored_games(run_state).boxed_local()),
    ("overload", |_| overload::run().boxed_local()),
    // After `stored`, whose store it adds games to.
    (neighbours::PART, |run_state| neighbours::run(run_state, neighbours::PART, 1).boxed_local()),
];

const ONLY_WHEN_NAMED: [(&str, Part); 4] = [
    ("chess", |_| chess::run().boxed_local()),
    ("cluster", |_| cluster::run().boxed_local()),
    (neighbours::TENFOLD_PART, |run_state| neighbours::run(run_state, neighbours::TENFOLD_PART, 10).boxed_local()),
    ("compare", |_| compare::run().boxed_local()),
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
        Some(rules_program::ROLE) => rules_program::serve(),
        _ => return measure(RunState { wanted: arguments, ..Default::default() }).await,
    }
    ExitCode::SUCCESS
}

async fn measure(mut run_state: RunState) -> ExitCode {
    if let Err(error) = check_usage(&run_state) {
        eprintln!("{error}");
        return ExitCode::from(2);
    }
    report_each_panic_once();
    let is_wanted =
        |(name, _): &(&str, Part)| run_state.wanted.iter().any(|wanted| wanted.split(':').next() == Some(name));
    let parts: Vec<_> = if run_state.wanted.is_empty() {
        PARTS.into()
    } else {
        PARTS.into_iter().chain(ONLY_WHEN_NAMED).filter(is_wanted).collect()
    };

    let start = Instant::now();
    for (name, part) in parts {
        println!("{name} (at {} s)", start.elapsed().as_secs());
        part(&mut run_state).await;
    }
    println!("done in {} s", start.elapsed().as_secs());
    for fault in &run_state.faults {
        eprintln!("wrong: {fault}");
    }
    if run_state.faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn check_usage(run_state: &RunState) -> Result<(), String> {
    let parts = PARTS.iter().chain(&ONLY_WHEN_NAMED).map(|(name, _)| name.to_string());
    let names: Vec<_> = parts.chain(neighbours::load_names()).collect();
    if let Some(unknown) = run_state.wanted.iter().find(|name| !names.contains(name)) {
        return Err(format!("there is no part named {unknown:?}; the parts are {}", names.join(", ")));
    }
    if run_state.is_named("compare") && Binary::named_by(compare::BASELINE_VARIABLE).is_none() {
        return Err(format!("`compare` needs {}, the path of an older referee", compare::BASELINE_VARIABLE));
    }
    if run_state.is_named("chess") && Binary::named_by(chess::PEER_VARIABLE).is_none() {
        return Err(format!("`chess` needs {}, the path of fastchess", chess::PEER_VARIABLE));
    }
    Ok(())
}

/// One bug can make thousands of tasks panic at the same line, so only the first panic at each location is printed.
fn report_each_panic_once() {
    let report_panic = std::panic::take_hook();
    let locations = Mutex::new(BTreeSet::new());
    std::panic::set_hook(Box::new(move |panic| {
        if locations.lock().insert(panic.location().map(ToString::to_string)) {
            report_panic(panic);
        }
    }));
}
