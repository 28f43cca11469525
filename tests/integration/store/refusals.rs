//! Files that a server must refuse, and leave as they were.

use std::fs;
use std::os::unix::fs::symlink;

use referee::proto::Code;

use crate::support::*;

const PAGE_BYTES: usize = 4096;

#[tokio::test]
async fn a_second_server_is_refused_by_any_path_and_the_first_goes_on() {
    let site = Site::new();
    let server = site.serve(&[]);
    let game = under_way(&server).await;
    symlink(STORE, site.path("link.db")).unwrap();
    symlink(".", site.path("here")).unwrap();
    for path in [STORE, "link.db", "here/referee.db"] {
        site.assert_refused(path, "is in use by another referee");
    }
    assert!(game.play(&X_WINS[1..]).await.outcome.is_some());
}

#[test]
fn a_link_to_a_store_that_is_yet_to_be_made_is_followed() {
    let (site, volume) = (Site::new(), Site::new());
    symlink(volume.path(STORE), site.path(STORE)).unwrap();
    let _server = site.serve(&[]);
    assert!(site.path(STORE).is_symlink() && volume.path(SECRET).is_file());
    volume.assert_refused(STORE, "is in use by another referee");
}

#[test]
fn a_file_that_is_not_ours_is_refused_and_gets_no_neighbours() {
    let site = Site::new();
    site.sql().execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE games (title TEXT)").unwrap();
    fs::write(site.path("short.txt"), "x").unwrap();
    fs::write(site.path("long.txt"), "Dear diary,\n".repeat(1000)).unwrap();
    fs::create_dir(site.path("folder")).unwrap();
    let names = [STORE, "short.txt", "long.txt", "folder"];
    for name in names {
        site.assert_refused(name, "is not a referee's store");
    }
    site.export(&[]).assert_fails(1, "is not a referee's store");
    let entries = |name| fs::read_dir(site.path(name)).unwrap().count();
    assert_eq!((entries("."), entries("folder")), (names.len(), 0));
}

#[test]
fn a_directory_that_does_not_exist_is_not_made() {
    let site = Site::new();
    site.assert_refused("nowhere/referee.db", "cannot be used");
    assert!(!site.path("nowhere").exists());
}

#[tokio::test]
async fn a_file_that_is_cut_short_or_overwritten_is_refused() {
    let (site, ..) = Site::with_games().await;
    let whole = fs::read(site.path(STORE)).unwrap();
    let cut = [100, PAGE_BYTES, whole.len() / 2, whole.len() - PAGE_BYTES].map(|length| whole[..length].to_vec());
    let later_pages = (PAGE_BYTES..whole.len()).step_by(PAGE_BYTES).map(|start| start..start + PAGE_BYTES);
    let overwritten = [0..16, 100..PAGE_BYTES].into_iter().chain(later_pages).map(|range| {
        let mut bytes = whole.clone();
        bytes[range].fill(0xa5);
        bytes
    });
    for bytes in cut.into_iter().chain(overwritten) {
        fs::write(site.path(STORE), bytes).unwrap();
        site.assert_refused(STORE, "is damaged");
    }
}

#[tokio::test]
async fn a_changed_record_of_a_live_game_is_refused_however_the_file_was_left() {
    let (closed, _, game) = Site::with_games().await;
    let copied = closed.backup();
    copied.take_secret_of(&closed);
    let crashed = Site::new();
    let interrupted = under_way(&crashed.serve(&[])).await;
    for (site, game) in [(closed, &game), (copied, &game), (crashed, &interrupted)] {
        site.alter(game);
        site.assert_refused(STORE, &format!("is damaged (game {}", game.id));
    }
}

#[tokio::test]
async fn a_damaged_record_of_a_bot_is_refused() {
    let (site, ..) = Site::with_games().await;
    site.sql().execute("INSERT INTO bots VALUES ('alice', '{')", []).unwrap();
    site.assert_refused(STORE, "is damaged (a bot's record");
}

#[tokio::test]
async fn a_log_without_its_database_is_not_taken_for_a_new_store() {
    let site = Site::new();
    under_way(&site.serve(&[])).await;
    fs::remove_file(site.path(STORE)).unwrap();
    site.assert_refused(STORE, "put the file back");
}

#[tokio::test]
async fn a_newer_format_is_refused() {
    let (site, ..) = Site::with_games().await;
    site.sql().pragma_update(None, "user_version", 1000).unwrap();
    site.assert_refused(STORE, "has format 1000, from a newer referee");
    site.export(&[]).assert_fails(1, "has format 1000, from a newer referee");
}

#[tokio::test]
async fn a_damaged_finished_game_harms_no_other() {
    let site = Site::new();
    let server = site.serve(&[]);
    let older = won(&server, unhurried()).await;
    let damaged = won(&server, with_request_id("once")).await;
    let running = under_way(&server).await;
    let before = older.get().await;
    terminate(server).await;
    site.alter(&damaged);

    let server = site.serve(&[]);
    let damaged = on(&server, &damaged).await;
    let refusals = [
        damaged.try_get().await.unwrap_err(),
        damaged.watch("", 0).await.unwrap_err(),
        damaged.submit(&damaged.x, "a1", Some(0)).await.unwrap_err(),
        damaged.client.clone().create_game(with_request_id("once")).await.unwrap_err(),
    ];
    for status in refusals {
        assert_eq!((status.code(), referee::refusal_reason(&status)), (Code::DataLoss, Some("STORE_DAMAGED".into())));
        assert!(status.message().contains(&damaged.id), "{status}");
    }
    assert_eq!(server.game(&older.id).await, before);
    assert!(on(&server, &running).await.play(&X_WINS[1..]).await.outcome.is_some());
    assert_eq!(listed(&server, in_pages_of(1)).await, [running.id, older.id]);
    await_log(&server, "a game is left out of a list");
}
