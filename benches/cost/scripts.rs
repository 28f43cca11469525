//! What a scripted game costs.

use referee::Client;
use referee::proto::{CreateGameRequest, CreateGameResponse, EndReason, SubmitMoveRequest};

use crate::binary::Binary;
use crate::calls::cost;
use crate::games::{self, IN_FLIGHT, LONG_TIMEOUT, repeat};
use crate::process::Server;
use crate::report::{self, RUNS, interleaved};
use crate::store::Store;

const IDLE_GAMES: usize = 50_000;

const RECORDED_GAMES: &str = include_str!("../../tests/data/games/othello.jsonl");

pub async fn run() {
    let store = Store::empty();
    let in_memory = Server::referee(&[]);
    let stored = store.serve(&Binary::measured());
    let [in_memory, stored] =
        interleaved(RUNS, async || [cost_of_a_move(&in_memory).await, cost_of_a_move(&stored).await]).await;
    report::figure("an Othello move by SubmitMove", format!("{in_memory:.0} µs, and {stored:.0} µs with a store"));

    let bytes = size_of_an_idle_game(&Binary::measured(), "othello").await;
    report::figure(&format!("{IDLE_GAMES} idle games of Othello"), format!("{bytes} bytes each"));
}

pub async fn cost_of_a_move(server: &Server) -> f64 {
    cost(server, async |client| repeat(&client, 2 * IN_FLIGHT, IN_FLIGHT, play_othello).await.iter().sum()).await
}

/// In bytes.
pub async fn size_of_an_idle_game(binary: &Binary, rules: &'static str) -> usize {
    let server = Server::of(binary, &[]);
    let client = server.client().await;
    let empty = server.resident_bytes();
    repeat(&client, IDLE_GAMES, IN_FLIGHT, move |mut client, _| async move {
        create(&mut client, rules).await;
    })
    .await;
    (server.resident_bytes() - empty) / IDLE_GAMES
}

pub async fn create(client: &mut Client, rules: &str) -> CreateGameResponse {
    games::create(client, CreateGameRequest { rules: rules.into(), ..games::request("", LONG_TIMEOUT) }).await
}

pub fn submission(created: &CreateGameResponse, ply: usize, text: &str) -> SubmitMoveRequest {
    SubmitMoveRequest {
        game_id: created.game.as_ref().unwrap().id.clone(),
        seat_token: [&created.player1_token, &created.player2_token][ply % 2].clone(),
        r#move: text.into(),
        ply: Some(ply as u32),
        ..Default::default()
    }
}

/// Plays one of the recorded games, and returns its length.
pub async fn play_othello(mut client: Client, number: usize) -> usize {
    let recorded: serde_json::Value =
        serde_json::from_str(RECORDED_GAMES.lines().cycle().nth(number % 40).unwrap()).unwrap();
    let moves = recorded["moves"].as_array().unwrap();
    let created = create(&mut client, "othello").await;
    let mut outcome = None;
    for (ply, text) in moves.iter().enumerate() {
        let request = submission(&created, ply, text.as_str().unwrap());
        outcome = client.submit_move(request).await.unwrap().into_inner().outcome;
    }
    let outcome = outcome.unwrap();
    let result = if outcome.draw { "draw" } else { &outcome.winner().as_str_name()["SIDE_".len()..] };
    assert_eq!(outcome.reason(), EndReason::Rules, "{outcome:?}");
    assert_eq!(recorded["result"], result, "{outcome:?}");
    moves.len()
}
