//! The migration to format 7, and reading a file of an older format without changing it.

use std::fs;

use referee::proto::{CreateGameRequest, Player};
use rusqlite::params;
use uuid::Uuid;

use super::helpers::{backup_of, checksum, export_command, file_contents, format_of, run_export};
use super::old_formats::{copy_of, fixture};
use crate::support::*;

const UNTIMED: &str = r#""untimed":true"#;
const UNLIMITED: &str = concat!(
    r#""untimed":false,"time_control":{"move_timeout":null,"initial":null,"#,
    r#""increment":{"secs":0,"nanos":0},"margin":{"secs":0,"nanos":0}}"#
);

const PAGE_BYTES: usize = 4096;

const OLD_STORES: [&str; 10] = [
    "format-1.db",
    "format-2.db",
    "format-2-unstarted.db",
    "format-3.db",
    "format-3-odds.db",
    "format-4.db",
    "format-5.db",
    "format-5-unpaused.db",
    "format-6.db",
    "format-6-untimed.db",
];

fn with_untimed_player() -> CreateGameRequest {
    let player = Player { time_control: Some(unlimited()), ..Player::default() };
    // A label that looks like the flag must stay as it is.
    let labels = [(UNTIMED.into(), UNTIMED.into())].into();
    CreateGameRequest { player1: Some(player), labels, ..basic_request() }
}

/// Rewrites the store as format 6 had it. Each of `games` must have a player with an unlimited time control.
fn downgrade_to_format_6(workdir: &Workdir, games: &[&TestGame]) {
    let sql = workdir.sql();
    for game in games {
        let id: Uuid = game.id.parse().unwrap();
        let record = workdir.records_of(&game.id)[0].replace(UNLIMITED, UNTIMED);
        assert!(record.contains(UNTIMED), "{record}");
        let update = "UPDATE log SET record = ?, checksum = ? WHERE game = ? AND event_offset = 0";
        assert_eq!(sql.execute(update, params![record, checksum(id, 0, &record), id.as_bytes()]), Ok(1));
    }
    sql.execute_batch("DROP TABLE results; DROP TABLE result_prunings; DELETE FROM meta WHERE key = 'results'")
        .unwrap();
    sql.pragma_update(None, "user_version", 6).unwrap();
}

fn count(workdir: &Workdir, select: &str) -> u32 {
    workdir.sql().query_row(select, [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn an_untimed_seat_of_format_6_keeps_its_unlimited_time_control() {
    let workdir = Workdir::new();
    let server = workdir.serve(&[]);
    let finished = won_game(&server, with_untimed_player()).await;
    let running = TestGame::create(&server, with_untimed_player()).await;
    running.play(&X_WINS[..1]).await;
    let finished_before = finished.get().await;
    terminate(server).await;
    let exported = run_export(&workdir, &[]).success().stdout;
    let records = workdir.records_of(&finished.id);

    downgrade_to_format_6(&workdir, &[&finished, &running]);
    assert_eq!(run_export(&workdir, &[]).success().stdout, exported);
    assert_eq!(format_of(&workdir), 6);

    let server = workdir.serve(&[]);
    assert_eq!(format_of(&workdir), 9);
    assert_eq!(workdir.records_of(&finished.id), records);
    assert_eq!(server.game(&finished.id).await, finished_before);
    assert_eq!(server.game(&running.id).await.player1.unwrap().time_control, Some(unlimited()));
    game_via(&server, &running).await.play(&X_WINS[1..]).await;
}

#[tokio::test]
async fn a_damaged_record_does_not_stop_the_migration_and_stays_damaged() {
    let workdir = Workdir::new();
    let server = workdir.serve(&[]);
    let damaged = won_game(&server, with_untimed_player()).await;
    let not_utf8 = won_game(&server, with_untimed_player()).await;
    let intact = won_game(&server, with_untimed_player()).await;
    let intact_before = intact.get().await;
    terminate(server).await;

    downgrade_to_format_6(&workdir, &[&damaged, &not_utf8, &intact]);
    workdir.damage_game(&damaged.id);
    let append_byte = "UPDATE log SET record = record || x'ff' WHERE game = unhex(?, '-')";
    workdir.sql().execute(append_byte, [&not_utf8.id]).unwrap();
    workdir.sql().execute("INSERT INTO tournaments VALUES (randomblob(16), NULL, 1, '{')", []).unwrap();
    let records = workdir.records_of(&damaged.id);

    let server = workdir.serve(&[]);
    for game in [&damaged, &not_utf8] {
        refused(game_via(&server, game).await.try_get().await, "STORE_DAMAGED");
    }
    assert_eq!(workdir.records_of(&damaged.id), records);
    assert_eq!(server.game(&intact.id).await, intact_before);
}

#[tokio::test]
async fn a_match_leaves_out_a_game_that_could_not_start_and_counts_the_later_ones() {
    let workdir = Workdir::new();
    let command = ["match", "random", "random", "--games", "6", "--store", STORE];
    assert!(!workdir.run(&command).success().stdout.contains("Left out"));
    let select = "SELECT game, event_offset, record FROM log JOIN tournament_games USING (game) \
                  WHERE number = 0 ORDER BY event_offset DESC LIMIT 1";
    let (game, offset, record): (_, _, String) = workdir.sql().query_row(select, [], |row| row.try_into()).unwrap();
    let (before, rest) = record.split_once(r#""reason":"rules","detail":""#).unwrap();
    let (_, after) = rest.split_once('"').unwrap();
    let record = format!(r#"{before}"reason":"player_failed","detail":"cannot_start"{after}"#);
    let update = "UPDATE log SET record = ?, checksum = ? WHERE game = ? AND event_offset = ?";
    let new_checksum = checksum(Uuid::from_bytes(game), offset, &record);
    assert_eq!(workdir.sql().execute(update, params![record, new_checksum, game, offset]), Ok(1));
    downgrade_to_format_6(&workdir, &[]);

    assert!(workdir.run(&command).success().stdout.contains("Left out: 1 game in which a player could not be started"));
    assert_eq!(json(&workdir.run(&[&command[..], &["--json"]].concat()).success().stdout)["games"], 5);
}

#[test]
fn reading_an_old_file_changes_nothing_and_leaves_no_copy() {
    for store in OLD_STORES {
        let workdir = copy_of(store);
        let temporary = Workdir::new();
        let before = file_contents(&workdir);
        let mut export = export_command(&workdir, &[]);
        assert_ne!(CommandOutput::of(export.env("SQLITE_TMPDIR", temporary.as_ref()), "").success().stdout, "");
        assert!(file_contents(&workdir) == before, "the export changed {store}");
        assert_eq!(temporary.file_names(), [""; 0]);
    }
}

#[test]
fn a_backup_of_an_old_file_keeps_its_format() {
    for store in OLD_STORES {
        let workdir = copy_of(store);
        let backup = backup_of(&workdir);
        assert_eq!(fs::read(workdir.path(STORE)).unwrap(), fs::read(fixture(store)).unwrap());
        assert_eq!(format_of(&backup), format_of(&workdir));
        assert_eq!(run_export(&backup, &[]).success().stdout, run_export(&workdir, &[]).success().stdout);
    }
}

#[test]
fn an_old_file_with_a_damaged_page_still_exports_its_other_games() {
    let workdir = copy_of("format-6.db");
    let select = "SELECT max(pageno) FROM dbstat WHERE name = 'log' AND pagetype = 'leaf'";
    let start = (count(&workdir, select) as usize - 1) * PAGE_BYTES;
    let mut bytes = fs::read(workdir.path(STORE)).unwrap();
    bytes[start..start + PAGE_BYTES].fill(0xa5);
    fs::write(workdir.path(STORE), bytes).unwrap();

    let export = run_export(&workdir, &[]);
    export.assert_fails(1, "is left out");
    assert!(export.stdout.lines().count() > 10, "{export:?}");
}

#[tokio::test]
async fn watch_follows_a_game_that_an_older_server_is_writing() {
    let workdir = Workdir::new();
    let server = workdir.serve(&[]);
    let game = game_in_progress(&server).await;
    let older = backup_of(&workdir);
    downgrade_to_format_6(&older, &[]);

    let mut watch = Process::start(&mut older.referee(&["watch", "--store", STORE, &game.id]));
    watch.first_line();
    game.play(&X_WINS[1..]).await;
    // Today's server cannot write to the older tables, so its rows are copied there.
    let sql = older.sql();
    sql.execute("ATTACH ? AS newer", [workdir.arg(STORE)]).unwrap();
    let copy = "BEGIN; REPLACE INTO log SELECT * FROM newer.log; REPLACE INTO games SELECT * FROM newer.games; COMMIT";
    sql.execute_batch(copy).unwrap();
    assert_eq!(watch.exit_status().code(), Some(0));
}
