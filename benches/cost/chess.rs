//! A match of Stockfish at one node a move, beside the same match in fastchess.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use cozy_chess::{Board, GameStatus};
use serde_json::Value;

use crate::binary::Binary;
use crate::process::run_to_end;
use crate::report::{self, interleaved};

/// The path of the fastchess to compare with.
pub const PEER_VARIABLE: &str = "BENCH_FASTCHESS";

const STOCKFISH: &str = "/usr/games/stockfish";

/// Makes the second engine play other moves than the first, so that the Elo is not 0.
const WEAKER: &str = "option.Use NNUE=false";

const PAIRS: usize = 500;
const RUNS: usize = 3;

/// How long a match took, and what it reported.
struct TimedMatch {
    seconds: f64,
    /// The pairs by the first engine's points.
    pairs: Vec<u64>,
    /// The value, and half the width of its interval.
    elo: String,
}

/// Positions after four or five random moves, in FEN.
fn book() -> String {
    let mut rng = oorandom::Rand32::new(1);
    let mut random_position = |plies| {
        let mut board = Board::default();
        for _ in 0..plies {
            let mut moves = Vec::new();
            board.generate_moves(|of_piece| {
                moves.extend(of_piece);
                false
            });
            board.play(*moves.get(rng.rand_range(0..moves.len().max(1) as u32) as usize)?);
        }
        (board.status() == GameStatus::Ongoing).then(|| format!("{board}\n"))
    };
    [4, 5].into_iter().cycle().filter_map(&mut random_position).take(PAIRS).collect()
}

fn timed(command: &mut Command) -> (String, f64) {
    let start = Instant::now();
    let (output, _) = run_to_end(command);
    (output, start.elapsed().as_secs_f64())
}

fn own_match(book: &Path, concurrency: &str) -> TimedMatch {
    let mut command = Binary::measured().command(&["match", STOCKFISH, STOCKFISH, "--rules", "chess", "--json"]);
    command.args(["--set", "nodes=1", "--set", &format!("b.{WEAKER}"), "--concurrency", concurrency]);
    command.args(["--games", &(2 * PAIRS).to_string(), "--openings"]).arg(book);
    let (output, seconds) = timed(&mut command);
    let report: Value = serde_json::from_str(&output).unwrap();
    let [value, low, high] = ["value", "low", "high"].map(|key| report["elo"][key].as_f64().unwrap());
    let pairs = serde_json::from_value(report["pairs"].clone()).unwrap();
    TimedMatch { seconds, pairs, elo: format!("{value:.2} +/- {:.2}", (high - low) / 2.0) }
}

fn peers_match(peer: &Binary, book: &Path, concurrency: &str) -> TimedMatch {
    let engine = format!("cmd={STOCKFISH}");
    let mut command = Command::new(&peer.path);
    // It saves its state in its directory.
    command.current_dir(book.parent().unwrap());
    command.args(["-engine", &engine, "name=a", "-engine", &engine, "name=b", WEAKER, "-each", "nodes=1"]);
    command.args(["-openings", &format!("file={}", book.display()), "format=epd", "-repeat"]);
    command.args(["-rounds", &PAIRS.to_string(), "-concurrency", concurrency]);
    let (output, seconds) = timed(&mut command);
    let last = |start, end| output.rsplit_once(start).unwrap().1.split_once(end).unwrap().0;
    let pairs = last("Ptnml(0-2): [", ']').split(", ").map(|count| count.parse().unwrap()).collect();
    TimedMatch { seconds, pairs, elo: last("\nElo: ", ',').into() }
}

pub async fn run() {
    let Some(peer) = Binary::named_by(PEER_VARIABLE) else { return };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("book.epd");
    std::fs::write(&path, book()).unwrap();

    for concurrency in ["1", "2"] {
        let mut elos = String::new();
        let [own, peers, ratio] = interleaved(RUNS, async || {
            let own = own_match(&path, concurrency);
            let peers = peers_match(&peer, &path, concurrency);
            assert_eq!(own.pairs, peers.pairs);
            elos = format!("{}, and {} by fastchess", own.elo, peers.elo);
            [own.seconds, peers.seconds, own.seconds / peers.seconds]
        })
        .await;
        let measured = format!("{own:.1} s, {ratio:.2}× fastchess's {peers:.1} s; Elo {elos}");
        report::figure(&format!("{} games at concurrency {concurrency}", 2 * PAIRS), measured);
    }
}
