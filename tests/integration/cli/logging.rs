//! The log of `serve` and of `connect`.

use serde_json::Value;

use super::connect_alice;
use crate::support::*;

fn entries(log: &str) -> Vec<Value> {
    log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Plays a game, and returns its id and the log that tells of its end.
async fn log_of_a_game(args: &[&str]) -> (String, String) {
    let server = Server::start(args);
    let game = TestGame::create(&server, unhurried()).await;
    game.play(&X_WINS).await;
    let is_complete = |log: &String| log.contains("wins") && log.ends_with('\n');
    (game.id, eventually("the result", || Some(server.log()).filter(is_complete)))
}

#[tokio::test]
async fn json_has_an_object_a_line_with_the_game_id_in_the_span() {
    let (id, log) = log_of_a_game(&["--log-format", "json"]).await;
    let entry = entries(&log).pop().unwrap();
    assert_eq!(entry["message"], "player1 (X) wins: 3 in a row (a1 b2 c3)");
    assert_eq!(entry["span"], serde_json::json!({ "name": "game", "game_id": id }));
    assert_eq!((&entry["level"], &entry["detail"]), (&"INFO".into(), &"line".into()));
    humantime::parse_rfc3339(entry["timestamp"].as_str().unwrap()).unwrap();
}

#[tokio::test]
async fn text_has_the_game_id_in_the_span() {
    let (id, log) = log_of_a_game(&[]).await;
    assert!(log.contains(&format!("INFO game{{game_id={id}}}: player1 (X) wins")), "{log}");
}

#[tokio::test]
async fn a_quieter_level_leaves_entries_out_but_not_the_game_id() {
    let server = Server::start(&[]);
    let args = ["--log-format", "json", "--log-level", "warn"];
    let mut alice = Process::start(&mut connect_alice(&server.url, &args, "echo boom >&2; exit 3"));
    let is_listed = || run(&["bots", "--server", &server.url]).stdout.contains("alice").then_some(());
    eventually("alice", is_listed);
    let id = server.start_game(["alice", "random"], unhurried()).await;
    alice.wait_for_stderr("| boom").await;
    for entry in entries(&alice.interrupt().await.stderr) {
        assert_eq!((&entry["level"], &entry["span"]["game_id"]), (&"WARN".into(), &id.as_str().into()), "{entry}");
    }
}
