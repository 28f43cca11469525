//! The SQL for the log of results.
//!
//! Nodes commit side by side, so a number that was drawn in a game's last commit could become visible after a higher
//! one. Instead, a trigger adds the game to `new_results`, which makes no commit wait for another. Whoever needs the
//! numbers then moves the committed rows to `results`, under the lock of the one row of `result_log`.

use tokio_postgres::Row;
use tokio_postgres::types::FromSqlOwned;

use super::pool::{ConnectionPool, SqlParameters};
use super::tags;
use crate::game::{Filter, GameId};
use crate::store::{Error, PruningMark, RESULTS_PER_SCAN, ResultRow, ResultScan, SqliteReader};

const NUMBERED_AT_A_TIME: i64 = 1024;

/// With no new results, it locks and writes nothing.
const NUMBER: &str = "WITH chosen AS MATERIALIZED (
        SELECT ctid AS place FROM new_results ORDER BY ended_us, game LIMIT $1
    ), head AS MATERIALIZED (
        SELECT highest_number FROM result_log WHERE EXISTS (SELECT FROM chosen) FOR UPDATE
    ), taken AS (
        DELETE FROM new_results WHERE ctid = ANY (ARRAY(SELECT place FROM chosen)) AND EXISTS (SELECT FROM head)
        RETURNING ended_us, game
    ), numbered AS (
        INSERT INTO results
        SELECT highest_number + row_number() OVER (ORDER BY ended_us, game), game, (random() * 9e18)::bigint
        FROM head, taken RETURNING number
    ), advanced AS (
        UPDATE result_log SET highest_number = (SELECT max(number) FROM numbered) WHERE EXISTS (SELECT FROM numbered)
    )
    SELECT greatest(highest_number, (SELECT highest_number FROM head), (SELECT max(number) FROM numbered)),
        (SELECT count(*) FROM chosen) = $1
    FROM result_log";

/// One statement, so that the rows and the marks are of the same moment.
const SCAN: &str = "SELECT id, imported_id, marks.*, page.* FROM result_log,
    (SELECT array_agg(generation), array_agg(number), array_agg(stamp) FROM result_prunings) AS marks,
    (
        SELECT array_agg(number), array_agg(stamp), array_agg(game), array_agg(
            cardinality($3::uuid[]) = 0
            OR (SELECT count(*) FROM tags WHERE tag = ANY ($3) AND tags.game = next.game) = cardinality($3)
        )
        FROM (SELECT * FROM results WHERE number >= $1 ORDER BY number LIMIT $2) AS next
    ) AS page";

/// A result whose game did not arrive as finished keeps its number, for a cursor that is at it, but names no game.
const CONTINUE_FILES_LOG: &str = "WITH head AS MATERIALIZED (
        SELECT FROM result_log WHERE highest_number = 0 FOR UPDATE
    ), taken AS (
        DELETE FROM new_results WHERE (game IN (SELECT unnest($5::uuid[]))) IS TRUE AND EXISTS (SELECT FROM head)
        RETURNING game
    ), numbered AS (
        INSERT INTO results
        SELECT number, coalesce(taken.game, '00000000-0000-0000-0000-000000000000'), stamp
        FROM head, unnest($3::bigint[], $4::bigint[], $5::uuid[]) AS sent(number, stamp, game)
        LEFT JOIN taken USING (game)
    ), marked AS (
        INSERT INTO result_prunings SELECT sent.* FROM head, unnest($6::bigint[], $7::bigint[], $8::bigint[]) AS sent
    )
    UPDATE result_log SET imported_id = $1, highest_number = $2 WHERE EXISTS (SELECT FROM head)";

/// How far [`number_new`] got.
pub struct ResultNumbering {
    pub highest_number: i64,
    /// If not, every game that had finished before the call has its number.
    pub has_more: bool,
}

pub fn number_new(pool: &ConnectionPool) -> Result<ResultNumbering, Error> {
    let row = pool.query_one(NUMBER, &[&NUMBERED_AT_A_TIME])?;
    Ok(ResultNumbering { highest_number: row.try_get(0)?, has_more: row.try_get(1)? })
}

pub fn scan(pool: &ConnectionPool, from: i64, filter: &Filter) -> Result<ResultScan, Error> {
    let numbering = number_new(pool)?;
    let row = pool.query_one(SCAN, &[&from, &(RESULTS_PER_SCAN as i64), &tags::wanted(filter)])?;

    let mut prunings = Vec::new();
    for ((generation, number), stamp) in array(&row, 2)?.zip(array(&row, 3)?).zip(array(&row, 4)?) {
        prunings.push(PruningMark { generation, number, stamp });
    }
    let mut rows = Vec::new();
    let numbers_and_stamps = array(&row, 5)?.zip(array(&row, 6)?);
    for (((number, stamp), game), matches_filter) in numbers_and_stamps.zip(array(&row, 7)?).zip(array(&row, 8)?) {
        rows.push(ResultRow { number, stamp, game: GameId(game), matches_filter });
    }
    rows.sort_unstable_by_key(|row| row.number);

    let has_more = numbering.has_more || rows.len() == RESULTS_PER_SCAN;
    Ok(ResultScan { log_id: row.try_get(0)?, imported_log_id: row.try_get(1)?, prunings, rows, has_more })
}

/// Gives an imported file's results the numbers that they had, so that its cursors work here. Call it once the games
/// are in. Does nothing if the database has numbered any result, and the file's then count as new ones.
pub fn continue_log_of(pool: &ConnectionPool, file: &SqliteReader) -> Result<(), Error> {
    let mut numbers = Vec::new();
    let mut stamps = Vec::new();
    let mut games = Vec::new();
    let last_page = loop {
        let page = file.results(numbers.last().map_or(0, |last| last + 1))?;
        for row in &page.rows {
            numbers.push(row.number);
            stamps.push(row.stamp);
            games.push(row.game.0);
        }
        if !page.has_more {
            break page;
        }
    };

    let of_marks = |field: fn(&PruningMark) -> i64| last_page.prunings.iter().map(field).collect::<Vec<_>>();
    let generations = of_marks(|mark| mark.generation);
    let pruned_numbers = of_marks(|mark| mark.number);
    let pruned_stamps = of_marks(|mark| mark.stamp);
    let highest = numbers.iter().chain(&pruned_numbers).copied().max().unwrap_or(0);
    let parameters: SqlParameters<'_> =
        &[&last_page.log_id, &highest, &numbers, &stamps, &games, &generations, &pruned_numbers, &pruned_stamps];
    pool.query_large(2 * size_of_val(&games[..]), CONTINUE_FILES_LOG, parameters)?;
    Ok(())
}

/// The items of an `array_agg`, which is null for no rows.
fn array<T: FromSqlOwned>(row: &Row, column: usize) -> Result<impl Iterator<Item = T>, Error> {
    Ok(row.try_get::<_, Option<Vec<T>>>(column)?.unwrap_or_default().into_iter())
}
