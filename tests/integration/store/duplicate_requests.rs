//! One request id makes one game. In formats 1 and 2 it could make several, and the migration keeps them all.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use referee::proto::{CreateGameRequest, Game, GameState};
use rusqlite::{ErrorCode, params};
use uuid::Uuid;

use super::helpers::{checksum, copy_secret, format_of};
use super::old_formats::{copy_of_format_1, old_game};
use crate::support::*;

/// The finished game of `format-1.db` that has a request id.
const ORIGINAL: Uuid = uuid::uuid!("01a2abef-bae7-759e-acc7-7418d0366888");
const OLDER: Uuid = Uuid::from_u128(ORIGINAL.as_u128() - 1);
const NEWER: Uuid = Uuid::from_u128(ORIGINAL.as_u128() + 1);

/// A game can end and leave memory while a copy of its request is still looking in the store.
#[tokio::test]
async fn copies_of_a_request_make_one_game_even_if_it_ends_at_once() {
    const COPIES: usize = 6;
    const CALLERS: u32 = 8;
    const REQUESTS_EACH: u32 = 30;
    let workdir = Workdir::in_memory();
    let server = workdir.serve(&[]);
    let client = server.client().await;
    let nearly_over = between(["random"; 2], with_opening(&["a1", "b1", "c1", "b2", "a2", "a3", "c2"]));
    let call = async |caller| {
        for number in 0..REQUESTS_EACH {
            let request = CreateGameRequest { request_id: format!("{caller}.{number}"), ..nearly_over.clone() };
            let games = join_all((0..COPIES).map(|_| TestGame::try_create(&client, request.clone()))).await;
            let ids: BTreeSet<_> = games.into_iter().map(|game| game.unwrap().id).collect();
            assert_eq!(ids.len(), 1, "one request made {ids:?}");
        }
    };
    join_all((0..CALLERS).map(call)).await;
    assert_eq!(
        workdir.sql().query_row("SELECT count(*) FROM games", [], |row| row.get(0)),
        Ok(CALLERS * REQUESTS_EACH)
    );
}

/// The store of format 2, with the games and the secret of format 1 added, since those have request ids.
fn format_2_with_request_ids() -> Workdir {
    let workdir = Workdir::with_file(STORE, include_bytes!("../../data/store/format-2.db"));
    let older = copy_of_format_1();
    copy_secret(&older, &workdir);
    let sql = workdir.sql();
    sql.execute("ATTACH ? AS older", [older.arg(STORE)]).unwrap();
    for table in ["meta", "games", "log", "tags"] {
        sql.execute(&format!("INSERT OR REPLACE INTO main.{table} SELECT * FROM older.{table}"), []).unwrap();
    }
    workdir
}

/// Copies [`ORIGINAL`]: all of it, or only its start.
fn add_duplicate(workdir: &Workdir, duplicate: Uuid, is_finished: bool) {
    let sql = workdir.sql();
    let ids = params![duplicate.as_bytes(), ORIGINAL.as_bytes(), is_finished];
    sql.execute(
        "INSERT INTO games SELECT ?1, epoch, request_id, iif(?3, ended_us, NULL) FROM games WHERE id = ?2",
        ids,
    )
    .unwrap();
    sql.execute("INSERT INTO tags SELECT tag, ?1 FROM tags WHERE game = ?2", &ids[..2]).unwrap();
    let mut select =
        sql.prepare("SELECT event_offset, record FROM log WHERE game = ?2 AND (?3 OR event_offset = 0)").unwrap();
    let records: Vec<(i64, String)> =
        select.query_map(ids, |row| row.try_into()).unwrap().map(Result::unwrap).collect();
    for (offset, record) in records {
        let values = params![duplicate.as_bytes(), offset, checksum(duplicate, offset, &record), record];
        sql.execute("INSERT INTO log VALUES (?, ?, ?, ?)", values).unwrap();
    }
}

fn request_id_of(workdir: &Workdir, game: Uuid) -> Option<[u8; 16]> {
    workdir.sql().query_row("SELECT request_id FROM games WHERE id = ?", [game.as_bytes()], |row| row.get(0)).unwrap()
}

async fn check_migration(is_newer_finished: bool, keeper: Uuid) {
    let workdir = format_2_with_request_ids();
    add_duplicate(&workdir, OLDER, true);
    add_duplicate(&workdir, NEWER, is_newer_finished);
    let request_id = request_id_of(&workdir, ORIGINAL);

    let server = workdir.serve(&[]);
    let older = server.game(&OLDER.to_string()).await;
    let original = server.game(&ORIGINAL.to_string()).await;
    let newer = server.game(&NEWER.to_string()).await;
    assert_eq!(notations(&original).len(), 5);
    assert_eq!(older, Game { id: older.id.clone(), ..original.clone() });
    if is_newer_finished {
        assert_eq!(newer, Game { id: newer.id.clone(), ..original });
    } else {
        assert_eq!(newer.state(), GameState::Running);
        assert_eq!(newer.labels, original.labels);
    }

    for game in [OLDER, ORIGINAL, NEWER] {
        let expected = if game == keeper { request_id } else { None };
        assert_eq!(request_id_of(&workdir, game), expected, "{game}");
    }
    let (_, request) = old_game(&server, "line").await;
    assert_eq!(TestGame::create(&server, request).await.id, keeper.to_string());
    terminate(server).await;

    assert_eq!(format_of(&workdir), 9);
    let duplicate_again =
        workdir.sql().execute("UPDATE games SET request_id = ? WHERE id = ?", params![request_id, ORIGINAL.as_bytes()]);
    assert_eq!(duplicate_again.unwrap_err().sqlite_error_code(), Some(ErrorCode::ConstraintViolation));
}

#[tokio::test]
async fn of_finished_duplicates_in_format_2_the_oldest_keeps_the_request_id() {
    check_migration(true, OLDER).await;
}

#[tokio::test]
async fn an_unfinished_duplicate_in_format_2_keeps_the_request_id() {
    check_migration(false, NEWER).await;
}
