//! The SQL for the log of results. A file has one writer, so a game gets its number in the commit that ends it.

use rusqlite::{Connection, OptionalExtension, Row, params};
use uuid::Uuid;

use super::recently_ended::has_tags;
use crate::game::{Filter, GameId};
use crate::store::tags::tags_wanted;
use crate::store::{Error, PruningMark, RESULTS_PER_SCAN, ResultRow, ResultScan};

/// The marks keep a pruned number from being used again.
const APPEND: &str = "INSERT OR IGNORE INTO results VALUES (
    1 + max(coalesce((SELECT max(number) FROM results), 0), coalesce((SELECT max(number) FROM result_prunings), 0)),
    ?,
    random()
)";

/// Does nothing if the game has its number already, as when a commit is retried.
pub fn append(connection: &Connection, game: GameId) -> Result<(), Error> {
    connection.prepare_cached(APPEND)?.execute([game.0.as_bytes()])?;
    Ok(())
}

pub fn scan(connection: &Connection, from: i64, filter: &Filter) -> Result<ResultScan, Error> {
    let log_id =
        connection.prepare_cached("SELECT value FROM meta WHERE key = 'results'")?.query_row([], |row| row.get(0))?;
    let read_mark =
        |row: &Row<'_>| Ok(PruningMark { generation: row.get(0)?, number: row.get(1)?, stamp: row.get(2)? });
    let prunings = connection
        .prepare_cached("SELECT generation, number, stamp FROM result_prunings")?
        .query_map([], read_mark)?
        .collect::<Result<_, _>>()?;

    let tags = tags_wanted(filter);
    let mut select =
        connection.prepare_cached("SELECT number, stamp, game FROM results WHERE number >= ? ORDER BY number")?;
    let mut found = select.query([from])?;
    let mut rows = Vec::new();
    while rows.len() < RESULTS_PER_SCAN
        && let Some(row) = found.next()?
    {
        // A damaged id becomes the nil id, which names no game.
        let game = GameId(row.get(2).map_or(Uuid::nil(), Uuid::from_bytes));
        let matches_filter = has_tags(connection, game, &tags)?;
        rows.push(ResultRow { number: row.get(0)?, stamp: row.get(1)?, game, matches_filter });
    }
    Ok(ResultScan { log_id, imported_log_id: None, prunings, has_more: rows.len() == RESULTS_PER_SCAN, rows })
}

/// Deletes the results of `games`, and leaves a mark at the highest.
pub fn delete(connection: &Connection, games: &[GameId]) -> Result<(), Error> {
    let mut delete = connection.prepare_cached("DELETE FROM results WHERE game = ? RETURNING number, stamp")?;
    let mut highest: Option<(i64, i64)> = None;
    for game in games {
        highest = highest.max(delete.query_row([game.0.as_bytes()], |row| row.try_into()).optional()?);
    }
    if let Some((number, stamp)) = highest {
        let mark = "INSERT INTO result_prunings SELECT coalesce(max(generation), 0) + 1, ?, ? FROM result_prunings";
        connection.execute(mark, params![number, stamp])?;
        connection.execute("DELETE FROM result_prunings WHERE number < ?", [number])?;
    }
    Ok(())
}
