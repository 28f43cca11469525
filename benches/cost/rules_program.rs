//! What a step of a rules program costs the referee. The program's own time is not counted.

use std::io::{BufRead, Write};

use foldhash::HashMap;
use serde_json::{Value, json};

use crate::games::LONG_TIMEOUT;
use crate::play_bot::{self, Script};
use crate::process::Server;
use crate::report::{self, RUNS, interleaved};

pub const ROLE: &str = "serve-rules";

/// X fills the first column of this board in 43 moves.
const SIZE: usize = 7;
const PLIES: usize = SIZE * (SIZE - 1) + 1;

pub async fn run() {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("referee.toml");
    let command = shlex::try_join([std::env::current_exe().unwrap().to_str().unwrap(), ROLE]).unwrap();
    std::fs::write(&config, format!("[rules.rows]\ncommand = {}", Value::from(command))).unwrap();
    let server = Server::referee(&["--config", config.to_str().unwrap()]);

    const GAMES: usize = 256;
    let script = Script::row_by_row("rows", SIZE, PLIES);
    let [step] = interleaved(RUNS, async || {
        let client = server.client().await;
        let steps = async {
            assert_eq!(play_bot::play(client, &script, GAMES, LONG_TIMEOUT).await, 0);
            GAMES * PLIES
        };
        [server.cost_of(steps).await]
    })
    .await;
    report::figure("a step of a rules program on 7×7, with its move over Play", format!("{step:.0} µs"));
}

/// The rules of a game that is played row by row.
pub fn serve() {
    let mut plies = HashMap::default();
    let mut output = std::io::stdout().lock();
    for line in std::io::stdin().lock().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let mut reply = match request["call"].as_str().unwrap() {
            "describe" => json!({ "api": 1, "name": "rows", "max_plies": 99, "gives_points": false }),
            "start" | "step" => {
                let game = plies.entry(request["game"].as_u64().unwrap());
                position(*game.and_modify(|ply| *ply += 1).or_insert(0))
            }
            _ => json!({}),
        };
        reply["id"] = request["id"].clone();
        output.write_all(format!("{reply}\n").as_bytes()).unwrap();
    }
}

fn position(ply: usize) -> Value {
    let mark = |point| if point < ply { ['X', 'O'][point % 2] } else { '.' };
    let rows: Vec<String> = (0..SIZE).rev().map(|row| (row * SIZE..(row + 1) * SIZE).map(mark).collect()).collect();
    if ply == PLIES {
        return json!({ "view": { "rows": rows }, "result": { "winner": "X", "detail": "line" } });
    }
    let name = |point| format!("{}{}", char::from(b'a' + (point % SIZE) as u8), point / SIZE + 1);
    let moves: Vec<_> = (ply..SIZE * SIZE).map(name).collect();
    let side = ["X", "O"][ply % 2];
    json!({ "view": { "rows": rows }, "moves": { side: moves } })
}
