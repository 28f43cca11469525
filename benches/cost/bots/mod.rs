//! What a move costs in the shape that real bots have, beside a bare server that sends the same messages.

pub mod bare;
mod recording;
pub mod tables;

use crate::process::Server;
use crate::report::{self, interleaved};

const RUNS: usize = 9;

pub async fn run() {
    let referee = Server::referee(&[]);
    let bare = Server::helper(bare::ROLE, &[&referee.address]);
    beside("by WatchGame and SubmitMove", tables::cost_by_watching, &referee, &bare).await;
    beside("by Play", tables::cost_by_play, &referee, &bare).await;
}

async fn beside(how: &str, cost_of_a_move: impl AsyncFn(&Server) -> f64, referee: &Server, bare: &Server) {
    let [cost, floor, ratio] = interleaved(RUNS, async || {
        let (cost, floor) = (cost_of_a_move(referee).await, cost_of_a_move(bare).await);
        [cost, floor, cost / floor]
    })
    .await;
    report::figure(
        &format!("{} games at a time, {how}", tables::COUNT),
        format!("{cost:.1} µs a move, {ratio:.2}× the bare server's {floor:.1} µs"),
    );
}
