//! Compares the measured binary's CPU time with that of an older binary, which `BENCH_BASELINE` names.

use referee::proto::{CreateGameRequest, GameFilter};

use crate::binary::Binary;
use crate::bots::tables;
use crate::calls::{self, IN_FLIGHT_WITH_STORE, brief_turns, unary_games, watched_games};
use crate::games::{self, IN_FLIGHT, LONG_TIMEOUT};
use crate::play_bot::Script;
use crate::process::{Server, cpu_time_of_children};
use crate::report::{self, interleaved, micros_each};
use crate::store::{Store, filler, finish_games};
use crate::{commands, growth, scripts};

pub const BASELINE_VARIABLE: &str = "BENCH_BASELINE";

const RUNS: usize = 9;

pub async fn run() {
    let binaries = [Binary::measured(), Binary::named_by(BASELINE_VARIABLE).unwrap()];
    in_memory(&binaries).await;
    with_stores(&binaries).await;
    idle_games(&binaries).await;
    compare("`match`, a move", &binaries, async |binary| commands::cost_of_an_engine_move(binary)).await;
    compare("`simulate`, a run", &binaries, async |binary| cost_of_a_run(binary, commands::run_simulation, 1)).await;
    compare("`tictactoe`, a game", &binaries, async |binary| cost_of_a_run(binary, commands::run_one_game, 60)).await;
}

async fn in_memory(binaries: &[Binary; 2]) {
    let fresh = || binaries.each_ref().map(|binary| Server::of(binary, &[]));
    compare("bots by WatchGame and SubmitMove, a move", &fresh(), tables::cost_by_watching).await;
    compare("bots by Play, a move", &fresh(), tables::cost_by_play).await;
    let unary = async |server: &Server| calls::cost(server, unary_games::<IN_FLIGHT>).await;
    compare("CreateGame and SubmitMove, a call", &fresh(), unary).await;
    compare("with both seats watching, a move", &fresh(), async |server| calls::cost(server, watched_games).await)
        .await;
    let brief = async |server: &Server| {
        calls::cost(server, async |client| brief_turns(client, Script::tictactoe()).await).await
    };
    compare("brief turns over Play, a move", &fresh(), brief).await;
    compare("built-in bots on 3×3, a game", &fresh(), cost_of_a_short_built_in_game).await;
    compare("built-in bots on 15×15, a game", &fresh(), cost_of_a_long_built_in_game).await;
    compare("Othello by SubmitMove, a move", &fresh(), scripts::cost_of_a_move).await;
}

async fn idle_games([measured, baseline]: &[Binary; 2]) {
    for rules in ["tictactoe", "othello"] {
        let now = scripts::size_of_an_idle_game(measured, rules).await;
        let before = scripts::size_of_an_idle_game(baseline, rules).await;
        report::figure(&format!("an idle game of {rules}"), format!("{now} bytes beside {before}"));
    }
}

async fn with_stores(binaries: &[Binary; 2]) {
    let stores = [Store::empty(), Store::empty()];
    let servers = [0, 1].map(|index| stores[index].serve(&binaries[index]));
    for server in &servers {
        finish_games(server, 10_000, filler).await;
    }
    compare("ListGames from a store, a page", &servers, cost_of_a_page).await;
    let unary = async |server: &Server| calls::cost(server, unary_games::<IN_FLIGHT_WITH_STORE>).await;
    compare("CreateGame and SubmitMove with a store, a call", &servers, unary).await;
}

/// `cost` is in microseconds.
async fn compare<T>(what: &str, [measured, baseline]: &[T; 2], cost: impl AsyncFn(&T) -> f64) {
    let mut is_baseline_first = false;
    let [now, before, ratio] = interleaved(RUNS, async || {
        // Alternate the order, in case going first helps or hurts.
        is_baseline_first = !is_baseline_first;
        let before;
        let now;
        if is_baseline_first {
            before = cost(baseline).await;
            now = cost(measured).await;
        } else {
            now = cost(measured).await;
            before = cost(baseline).await;
        }
        [now, before, now / before]
    })
    .await;
    report::figure(what, format!("{ratio:.2}× the baseline ({now:.1} µs beside {before:.1} µs)"));
}

fn cost_of_a_run(binary: &Binary, command: fn(&Binary), runs: usize) -> f64 {
    let before = cpu_time_of_children();
    for _ in 0..runs {
        command(binary);
    }
    micros_each(cpu_time_of_children() - before, runs)
}

async fn cost_of_a_short_built_in_game(server: &Server) -> f64 {
    cost_of_a_game(server, 8_000, |_| games::request("random", LONG_TIMEOUT)).await
}

async fn cost_of_a_long_built_in_game(server: &Server) -> f64 {
    // Seeded, so that both binaries play games of the same lengths.
    let request = |number| CreateGameRequest {
        rules: "gomoku".into(),
        seed: Some(number as u64),
        ..games::request("random", LONG_TIMEOUT)
    };
    cost_of_a_game(server, 1_000, request).await
}

async fn cost_of_a_game(server: &Server, count: usize, request: fn(usize) -> CreateGameRequest) -> f64 {
    let play = async {
        finish_games(server, count, request).await;
        count
    };
    server.cost_of(play).await
}

async fn cost_of_a_page(server: &Server) -> f64 {
    const PAGES: usize = 200;
    calls::cost(server, async |mut client| {
        for _ in 0..PAGES {
            growth::time_to_list(&mut client, GameFilter::default(), 50).await;
        }
        PAGES
    })
    .await
}
