//! What a step of simultaneous moves costs, and how a game's cost grows with its length.

use referee::Client;
use referee::proto::play_response::Update;
use referee::proto::{CreateGameRequest, EndReason, Hello, Player, Side, Turn};

use crate::games::{self, LONG_TIMEOUT};
use crate::play_bot::{Bot, hello};
use crate::process::Server;
use crate::report::{self, RUNS, interleaved};
use crate::store::Store;

const NAME: &str = "rider";
const GAMES_AT_ONCE: usize = 64;
const RULES_DIR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/cost/rules");

pub async fn run() {
    let server = Server::referee(&[]);
    let [step] = interleaved(RUNS, async || {
        let moves = play(server.client().await, "tron", 4, 4 * GAMES_AT_ONCE);
        [4.0 * server.cost_of(moves).await]
    })
    .await;
    report::figure("four moves of four-player tron, over Play", format!("{step:.0} µs"));

    let [time_ratio, size_ratio] = interleaved(3, async || {
        let [short_time, short_size] = cost_of_a_game(500).await;
        let [long_time, long_size] = cost_of_a_game(5000).await;
        [long_time / short_time, long_size / short_size]
    })
    .await;
    report::figure(
        "a hidden game of 10,000 plies, beside one of 1,000",
        format!("{time_ratio:.1}× the CPU time, {size_ratio:.1}× the room in the store"),
    );
}

/// The CPU time, and the bytes in a store.
async fn cost_of_a_game(steps: usize) -> [f64; 2] {
    const GAMES: usize = 16;
    let store = Store::empty();
    let server = store.serve_with_rules(RULES_DIR);
    let client = server.client().await;
    let games = async {
        play(client, &format!("long:steps={steps}"), 2, GAMES).await;
        GAMES
    };
    let time = server.cost_of(games).await;
    server.shut_down();
    [time, store.bytes() as f64]
}

/// Plays `count` games with one bot in every seat, and returns how many moves it made.
async fn play(client: Client, rules: &str, side_count: usize, count: usize) -> usize {
    let hello = Hello { brief_turns: true, all_kinds: true, ..hello(NAME, side_count * GAMES_AT_ONCE) };
    let mut bot = Bot::connect(client.clone(), hello).await;
    for seed in 0..count as u64 {
        let request = CreateGameRequest {
            rules: rules.into(),
            seed: Some(seed),
            more_players: vec![Player { bot: NAME.into(), ..Player::default() }; side_count - 2],
            ..games::request(NAME, LONG_TIMEOUT)
        };
        let mut client = client.clone();
        tokio::spawn(async move { games::create(&mut client, request).await });
    }

    let mut moves = 0;
    let mut seats_left = count * side_count;
    while seats_left > 0 {
        match bot.next_update().await {
            Update::Turn(turn) => {
                moves += 1;
                bot.answer_with(safe_direction(&turn).into(), turn);
            }
            Update::GameOver(over) => {
                assert_eq!(over.outcome.unwrap().reason(), EndReason::Rules);
                seats_left -= 1;
            }
            _ => {}
        }
    }
    moves
}

/// Each rider keeps to its own quarter for as long as it can, so that most steps have all four.
fn safe_direction(turn: &Turn) -> &'static str {
    let rows = &turn.board.as_ref().unwrap().rows;
    let mark = b"XOAB"[(turn.side - Side::X as i32) as usize];
    let head = rows.iter().enumerate().find_map(|(row, marks)| Some((row, marks.bytes().position(|at| at == mark)?)));
    let (row, column) = head.unwrap();
    let half = rows.len() / 2;
    let neighbours = [
        ("up", row.wrapping_sub(1), column),
        ("down", row + 1, column),
        ("left", row, column.wrapping_sub(1)),
        ("right", row, column + 1),
    ];
    let is_safe = |&(name, to_row, to_column): &(&str, usize, usize)| {
        turn.legal_moves.iter().any(|legal| legal == name)
            && rows.get(to_row).and_then(|marks| marks.as_bytes().get(to_column)) == Some(&b'.')
            && (to_row < half) == (row < half)
            && (to_column < half) == (column < half)
    };
    neighbours.into_iter().find(is_safe).map_or("up", |(name, ..)| name)
}
