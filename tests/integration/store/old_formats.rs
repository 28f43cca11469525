//! Stores that earlier versions wrote, in `tests/data/store/`.

use std::fs;
use std::path::{Path, PathBuf};

use referee::proto::{CreateGameRequest, GameEvent, GameFilter, GameState, Hello, ListGamesRequest, Side};
use serde_json::Value;

use super::helpers::run_export;
use crate::support::*;

pub(super) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/store").join(name)
}

pub(super) fn copy_of_format_1() -> Workdir {
    copy_of("format-1.db")
}

/// A folder with a copy of this fixture as its store, and the secret that the fixtures share.
pub(super) fn copy_of(store: &str) -> Workdir {
    let workdir = Workdir::new();
    for (original, name) in [(store, STORE), ("format-1.db.secret", SECRET)] {
        fs::write(workdir.path(name), fs::read(fixture(original)).unwrap()).unwrap();
    }
    workdir
}

pub(super) fn values(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The JSON lines of a fixture.
pub(super) fn expected(name: &str) -> Vec<Value> {
    values(&fs::read_to_string(fixture(name)).unwrap())
}

/// The game with this `case` label, with the tokens that it was given then.
pub(super) async fn old_game(server: &Server, case: &str) -> (TestGame, CreateGameRequest) {
    let call =
        expected("format-1.calls.jsonl").into_iter().find(|call| call["request"]["labels"]["case"] == case).unwrap();
    (TestGame::from_fixture(server, &call).await, serde_json::from_value(call["request"].clone()).unwrap())
}

#[test]
fn format_1_exports_as_it_did() {
    assert_extends(&values(&run_export(&copy_of_format_1(), &[]).success().stdout), &expected("format-1.export.jsonl"));
}

#[tokio::test]
async fn format_1_serves_its_finished_games_with_all_their_events() {
    let workdir = copy_of_format_1();
    let server = workdir.serve(&[]);
    let games = expected("format-1.export.jsonl");
    assert_eq!(list_game_ids(&server, in_pages_of(4)).await.len(), games.len());
    let mut events = Vec::new();
    for game in games.iter().filter(|game| game["state"] == "GAME_STATE_FINISHED") {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let id = text(&game["id"]);
        assert_extends(&[serde_json::to_value(server.game(&id).await).unwrap()], std::slice::from_ref(game));
        events.extend(server.events(&id).await.iter().map(|event| serde_json::to_value(event).unwrap()));

        let labels = serde_json::from_value(game["labels"].clone()).unwrap();
        let filter = GameFilter {
            bot: text(&game["player1"]["bot"]),
            rules: text(&game["rules"]),
            labels,
            ..Default::default()
        };
        assert_eq!(list_game_ids(&server, ListGamesRequest { filter: Some(filter), ..in_pages_of(4) }).await, [id]);
    }
    // Through the message type, since proto3 JSON has several ways to write one time.
    let normalize = |event| serde_json::to_value(serde_json::from_value::<GameEvent>(event).unwrap()).unwrap();
    assert_extends(&events, &expected("format-1.events.jsonl").into_iter().map(normalize).collect::<Vec<_>>());
}

#[tokio::test]
async fn format_1_keeps_its_tokens_request_ids_and_names() {
    assert_keeps_tokens_request_ids_and_names(&copy_of_format_1()).await;
}

#[tokio::test]
async fn format_3_opens_whole() {
    let workdir = copy_of("format-3.db");
    let export = expected("format-3.export.jsonl");
    assert_extends(&values(&run_export(&workdir, &[]).success().stdout), &export);
    assert_keeps_tokens_request_ids_and_names(&workdir).await;

    let then: Value = serde_json::from_slice(&fs::read(fixture("format-3.tournament.json")).unwrap()).unwrap();
    let now = get_tournament(&workdir.serve(&[]), then["id"].as_str().unwrap()).await.unwrap();
    assert_extends(&[serde_json::to_value(now).unwrap()], &[then]);
}

#[tokio::test]
async fn format_4_opens_whole_and_goes_on_under_a_script_that_only_it_has() {
    let workdir = copy_of("format-4.db");
    assert_extends(&values(&run_export(&workdir, &[]).success().stdout), &expected("format-4.export.jsonl"));

    let server = workdir.serve(&[]);
    let calls = expected("format-4.calls.jsonl");
    let played = TestGame::from_fixture(&server, &calls[0]).await.play(&["4 from 2"]).await;
    assert_eq!(played.outcome.unwrap().message, "player2 (O) wins: it took the last stone");
    let tournament = get_tournament(&server, calls[1]["id"].as_str().unwrap()).await.unwrap();
    assert_eq!(&*tournament.rules, "nim");
    assert_eq!(tournament.games_played, 2);
}

#[tokio::test]
async fn format_5_keeps_its_keys_and_ratings_and_finishes_its_pairing() {
    let workdir = copy_of("format-5.db");
    let export = || run_export(&workdir, &[]).success().stdout;
    assert_extends(&values(&export()), &expected("format-5.export.jsonl"));
    workdir.write(CONFIG, contest_config("paused = true"));
    let (ladder, results) = assert_has_format_5_contest(&workdir.serve(FORMAT_5_FLAGS)).await;
    assert_each_game_counts_once(&ladder, &results, &export());
}

#[tokio::test]
async fn format_6_keeps_its_moderation_versions_and_script_faults() {
    let workdir = copy_of("format-6.db");
    let export = expected("format-6.export.jsonl");
    assert_extends(&values(&run_export(&workdir, &[]).success().stdout), &export);
    assert_has_format_6_contest(&workdir.serve(&set_up_format_6_contest(&workdir))).await;
}

#[tokio::test]
async fn format_6_keeps_its_untimed_seats() {
    assert_exports_and_serves("format-6-untimed.db", "format-6-untimed.export.jsonl").await;
}

#[tokio::test]
async fn format_7_opens_whole() {
    assert_exports_and_serves("format-7.db", "format-7.export.jsonl").await;
    let workdir = copy_of("format-7.db");
    assert_has_format_6_contest(&workdir.serve(&set_up_format_6_contest(&workdir))).await;
}

#[tokio::test]
async fn format_8_opens_whole_and_keeps_its_sealed_moves_and_deals() {
    let workdir = copy_of("format-8.db");
    assert_extends(&values(&run_export(&workdir, &[]).success().stdout), &expected("format-8.export.jsonl"));
    assert_has_format_8_contest(&workdir.serve(&set_up_format_8_contest(&workdir))).await;
}

#[tokio::test]
async fn format_9_opens_whole_and_keeps_its_cursors_traceparents_and_service_key() {
    let workdir = copy_of("format-9.db");
    assert_extends(&values(&run_export(&workdir, &[]).success().stdout), &expected("format-9.export.jsonl"));
    assert_has_format_9_results(&keyed_server(&["--store", &workdir.arg(STORE)])).await;
}

#[tokio::test]
async fn format_9_keeps_start_positions_evaluations_and_adjudication() {
    assert_exports_and_serves("format-9-chess.db", "format-9-chess.export.jsonl").await;
}

/// Checks the export before and after a server has opened the store, and that the server gives the same games.
async fn assert_exports_and_serves(store: &str, export: &str) {
    let workdir = copy_of(store);
    let games = expected(export);
    assert_extends(&values(&run_export(&workdir, &[]).success().stdout), &games);

    let server = workdir.serve(&[]);
    for game in &games {
        let served = server.game(game["id"].as_str().unwrap()).await;
        assert_extends(&[serde_json::to_value(served).unwrap()], std::slice::from_ref(game));
    }
    assert_extends(&values(&run_export(&workdir, &[]).success().stdout), &games);
}

async fn assert_keeps_tokens_request_ids_and_names(workdir: &Workdir) {
    let server = workdir.serve(&[]);
    for case in ["line", "running"] {
        let (game, request) = old_game(&server, case).await;
        let again = TestGame::create(&server, request).await;
        assert_eq!(again.id, game.id);
        assert_eq!(again.x, game.x);
        assert_eq!(again.o, game.o);
        assert_eq!(again.organizer, game.organizer);
    }

    let (running, _) = old_game(&server, "running").await;
    assert_eq!(running.play(&["b2", "a3", "c3"]).await.outcome.unwrap().winner(), Side::X);

    let (waiting, _) = old_game(&server, "waiting").await;
    assert_eq!(waiting.get().await.state(), GameState::Waiting);
    let mut x = waiting.join(&waiting.x).await;
    let _o = waiting.join(&waiting.o).await;
    assert_eq!(x.turn().await.ply, 0);
    waiting.play(&["b2"]).await;
    assert_eq!(waiting.stop().await.detail, "organizer");

    let alice = bot_info(&server, "alice").await.unwrap();
    assert!(!alice.available);
    assert!(alice.takes_opening);
    assert_eq!(alice.rules, ["tictactoe:*"]);
    let impostor = PlayStream::try_open(&waiting.client, Hello { secret: "a guess".into(), ..hello("alice") }).await;
    assert_eq!(referee::refusal_reason(&impostor.unwrap_err()).as_deref(), Some("BOT_NAME_TAKEN"));
    PlayStream::open(&server, Hello { secret: "alice's secret".into(), ..hello("alice") }).await;
}
