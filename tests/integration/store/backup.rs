//! Backing a store up and restoring it, as `docs/reference/store.md` describes.

use std::fs;

use super::helpers::{backup_of, copy_secret, file_contents, workdir_with_games};
use crate::support::*;

#[tokio::test]
async fn a_backup_made_beside_a_server_restores_that_moment_over_a_crashed_store() {
    let workdir = Workdir::new();
    let server = workdir.serve(&[]);
    let game = game_in_progress(&server).await;
    let backup = backup_of(&workdir);
    game.play(&X_WINS[1..]).await;
    let later = game_in_progress(&server).await;
    drop(server);

    for name in ["referee.db-wal", "referee.db-shm"] {
        fs::remove_file(workdir.path(name)).unwrap();
    }
    fs::copy(backup.path(STORE), workdir.path(STORE)).unwrap();
    let server = workdir.serve(&[]);
    refused(game_via(&server, &later).await.try_get().await, "GAME_NOT_FOUND");
    let game = game_via(&server, &game).await;
    assert_eq!(notations(&game.get().await), X_WINS[..1]);
    game.play(&X_WINS[1..]).await;
    assert_eq!(workdir.sql().pragma_query_value(None, "journal_mode", |row| row.get(0)), Ok("wal".to_owned()));
}

#[tokio::test]
async fn a_server_that_stops_cleanly_leaves_everything_in_the_one_file() {
    let (workdir, _, game) = workdir_with_games().await;
    assert_eq!(file_contents(&workdir).into_keys().collect::<Vec<_>>(), [STORE, SECRET]);
    let copy = Workdir::new();
    fs::copy(workdir.path(STORE), copy.path(STORE)).unwrap();
    copy_secret(&workdir, &copy);
    let server = copy.serve(&[]);
    game_via(&server, &game).await.play(&X_WINS[1..]).await;
}

#[tokio::test]
async fn a_backup_replaces_no_file() {
    let (workdir, ..) = workdir_with_games().await;
    let before = file_contents(&workdir);
    for name in [STORE, SECRET] {
        workdir.run(&["backup", "--store", STORE, name]).assert_fails(1, "already exists");
    }
    workdir.run(&["backup", "--store", STORE, "absent/copy.db"]).assert_fails(1, "cannot write absent/copy.db");
    assert_eq!(file_contents(&workdir), before);
}
