//! Importing SQLite stores into PostgreSQL, and migrating the databases of earlier releases. Both kinds of fixture are
//! in `tests/data/store/`.

use std::fs;
use std::path::{Path, PathBuf};

use referee::proto::{CreateGameRequest, Hello, Player, Side};
use serde_json::Value;

use super::Cluster;
use crate::support::*;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/store").join(name)
}

/// An empty database, and beside it a copy of this SQLite fixture and of the secret that the fixtures share.
fn cluster_with_store(store: &str) -> Cluster {
    let cluster = Cluster::new();
    for (original, name) in [(store, STORE), ("format-1.db.secret", SECRET)] {
        cluster.workdir.write(name, fs::read(fixture(original)).unwrap());
    }
    cluster
}

fn run_import(cluster: &Cluster) -> CommandOutput {
    cluster.run(&["import", "--store", STORE])
}

fn restore_dump(cluster: &Cluster, name: &str) {
    cluster.database.write("dump", &fs::read_to_string(fixture(name)).unwrap());
    cluster.database.psql(&["--file=dump"]);
}

#[track_caller]
fn assert_has_the_stores_games(cluster: &Cluster) {
    let stored = cluster.workdir.run(&["export", "--store", STORE]).success().stdout;
    assert!(!stored.is_empty());
    assert_eq!(cluster.run(&["export"]).success().stdout, stored);
}

#[test]
fn every_format_is_imported_whole() {
    for format in 1..=9 {
        let store = &format!("format-{format}.db");
        let cluster = cluster_with_store(store);
        run_import(&cluster).success();
        assert_has_the_stores_games(&cluster);
        assert_eq!(fs::read(cluster.workdir.path(STORE)).unwrap(), fs::read(fixture(store)).unwrap());
    }
}

#[tokio::test]
async fn live_games_keep_their_tokens_and_a_second_import_undoes_nothing() {
    let cluster = Cluster::new();
    let server = cluster.workdir.serve(&[]);
    let game = game_in_progress(&server).await;
    let requested = TestGame::create(&server, with_request_id("once")).await;
    let tournament = watch_to_end(&server, &start_tournament(&server, round_robin(&["random", "random"])).await).await;
    let _alice = PlayStream::open(&server, hello("alice")).await;
    run_import(&cluster).assert_fails(1, "is in use");
    drop(server);
    assert!(run_import(&cluster).success().stdout.contains("(2 unfinished), 1 tournaments and 1 bots"));

    let [first, second] = cluster.nodes(&[]).await;
    let game = game_via(&second, &game).await;
    game.play(&X_WINS[1..3]).await;
    assert!(run_import(&cluster).success().stdout.starts_with("Imported 0 games"));
    assert_eq!(game.play(&X_WINS[3..]).await.outcome.unwrap().winner(), Side::X);
    assert_eq!(TestGame::create(&first, with_request_id("once")).await.x, requested.x);
    assert_eq!(get_tournament(&second, &tournament.id).await.unwrap(), tournament);
    let impostor = PlayStream::try_open(&game.client, Hello { secret: "a guess".into(), ..hello("alice") }).await;
    assert_eq!(referee::refusal_reason(&impostor.unwrap_err()).as_deref(), Some("BOT_NAME_TAKEN"));
}

#[tokio::test]
async fn an_import_that_is_cut_short_can_be_repeated() {
    /// In bytes: after the first page of games, and before the last.
    const CUT: u32 = 1_500_000;
    let cluster = Cluster::new();
    let server = cluster.workdir.serve(&[]);
    let request =
        referee::proto::CreateTournamentRequest { games_per_pair: 1000, ..round_robin(&["random", "random"]) };
    watch_to_end(&server, &start_tournament(&server, request).await).await;
    terminate(server).await;
    let proxy = Proxy::flaky(&format!("127.0.0.1:{}", cluster.database.port), 1, CUT..CUT + 1).await;
    let url = cluster.database.url_at(proxy.port());
    let mut import =
        Process::start(&mut cluster.workdir.referee(&["import", "--store", STORE, "--database-url", &url]));
    poll_until("a cut", async || (proxy.cuts() > 0).then_some(())).await;
    proxy.go_down();
    import.finish().await.assert_fails(1, "the database");

    let report = run_import(&cluster).success().stdout;
    assert!(!report.contains("Imported 0 games"), "{report}");
    assert!(!report.contains("; 0 games were there"), "{report}");
    assert_has_the_stores_games(&cluster);
}

#[test]
fn a_database_with_another_secret_takes_no_import() {
    let cluster = cluster_with_store("format-1.db");
    cluster.workdir.write(SECRET, "7".repeat(64));
    cluster.node(&[]);
    run_import(&cluster).assert_fails(1, "another secret");
    assert_eq!(cluster.run(&["export"]).success().stdout, "");
}

/// `pg_dump` of a node that was killed after it had taken format 4's store in, and gone on with it.
#[tokio::test]
async fn postgresql_format_1_opens_whole_and_goes_on() {
    let cluster = cluster_with_store("format-4.db");
    let read = |name| fs::read_to_string(fixture(name)).unwrap();
    let values = |lines: &str| Vec::from_iter(lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    restore_dump(&cluster, "postgres-1.sql");
    assert_extends(&values(&cluster.run(&["export"]).success().stdout), &values(&read("postgres-1.export.jsonl")));

    let [node] = cluster.nodes(&["--lease", "1s"]).await;
    let calls = values(&read("format-4.calls.jsonl"));
    let played = TestGame::from_fixture(&node, &calls[0]).await.play(&["4 from 2"]).await;
    assert_eq!(played.outcome.unwrap().message, "player2 (O) wins: it took the last stone");
    assert_eq!(get_tournament(&node, calls[1]["id"].as_str().unwrap()).await.unwrap().games_played, 2);
    assert!(bot_info(&node, "alice").await.is_some());
}

/// `pg_dump` of a database that had taken format 5's store in.
#[tokio::test]
async fn postgresql_format_2_keeps_its_keys_and_ratings_and_finishes_its_pairing() {
    let cluster = cluster_with_store("format-5.db");
    restore_dump(&cluster, "postgres-2.sql");
    assert_has_the_stores_games(&cluster);
    cluster.workdir.write(CONFIG, contest_config("paused = true"));
    let (ladder, results) = assert_has_format_5_contest(&cluster.node(FORMAT_5_FLAGS)).await;
    assert_each_game_counts_once(&ladder, &results, &cluster.run(&["export"]).success().stdout);
}

#[tokio::test]
async fn postgresql_format_3_keeps_its_moderation_versions_and_script_faults() {
    let cluster = cluster_with_store("format-6.db");
    restore_dump(&cluster, "postgres-3.sql");
    assert_has_the_stores_games(&cluster);
    assert_has_format_6_contest(&cluster.node(&set_up_format_6_contest(&cluster.workdir))).await;
}

#[tokio::test]
async fn postgresql_format_4_opens_whole() {
    let cluster = cluster_with_store("format-6.db");
    restore_dump(&cluster, "postgres-4.sql");
    assert_has_the_stores_games(&cluster);
    assert_has_format_6_contest(&cluster.node(&set_up_format_6_contest(&cluster.workdir))).await;
}

#[tokio::test]
async fn postgresql_format_5_opens_whole_and_keeps_its_sealed_moves_and_deals() {
    let cluster = cluster_with_store("format-8.db");
    restore_dump(&cluster, "postgres-5.sql");
    assert_has_the_stores_games(&cluster);
    assert_has_format_8_contest(&cluster.node(&set_up_format_8_contest(&cluster.workdir))).await;
}

#[tokio::test]
async fn the_games_of_postgresql_format_5_are_results() {
    let cluster = cluster_with_store("format-8.db");
    restore_dump(&cluster, "postgres-5.sql");
    let finished =
        cluster.database.sql("SELECT id FROM referee.games WHERE ended_us IS NOT NULL ORDER BY ended_us, id");
    let finished: Vec<_> = finished.lines().collect();
    assert!(!finished.is_empty());
    assert_eq!(results_after(&cluster.node(&[]), "").await.0[..finished.len()], finished);
}

#[tokio::test]
async fn postgresql_format_7_opens_whole_and_keeps_its_cursors_traceparents_and_service_key() {
    let cluster = cluster_with_store("format-9.db");
    restore_dump(&cluster, "postgres-7.sql");
    assert_has_the_stores_games(&cluster);
    let node = Server::spawn(cluster.command(&[]).env("REFEREE_API_KEYS", format!("organizer:{ORGANIZER_KEY}")));
    assert_has_format_9_results(&node).await;
}

/// SQL for `record` as earlier releases wrote it, if its X has an unlimited time control.
const OLD_RECORD: &str =
    r#"regexp_replace(record, '"untimed":false,"time_control":.*?"margin":[^}]*[}][}]', '"untimed":true')"#;

#[tokio::test]
async fn a_seat_that_an_older_node_stored_as_untimed_keeps_its_time_control() {
    let cluster = Cluster::new();
    let node = cluster.node(&[]);
    let player = Player { time_control: Some(unlimited()), ..Player::default() };
    let game = won_game(&node, CreateGameRequest { player1: Some(player), ..basic_request() }).await;
    let before = game.get().await;
    terminate(node).await;
    let exported = cluster.run(&["export"]).success().stdout;

    cluster.database.sql(&format!("UPDATE referee.log SET record = {OLD_RECORD}"));
    let count_old_records = r#"SELECT count(*) FROM referee.log WHERE strpos(record, '"untimed":true') > 0"#;
    assert_eq!(cluster.database.sql(count_old_records), "1");
    assert_eq!(cluster.run(&["export"]).success().stdout, exported);
    assert_eq!(cluster.node(&[]).game(&game.id).await, before);

    // Older nodes cannot read a seat without this field.
    assert_eq!(
        cluster
            .database
            .sql("SELECT record::json #>> '{setup,seats,1,untimed}' FROM referee.log WHERE event_offset = 0"),
        "false"
    );
}
