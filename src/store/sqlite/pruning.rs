//! The SQL that deletes old games and tournaments.

use rusqlite::{Connection, params};

use super::games::{self, ids, uuids};
use super::{results, scripts};
use crate::game::{GameId, WallTime};
use crate::store::tags::tags_of;
use crate::store::{Error, time_to_sql};

/// Commits wait for the same connection, so these keep one transaction short.
const GAMES_AT_A_TIME: i64 = 256;
const ROWS_AT_A_TIME: usize = 2048;

/// This scans past all old games of the tournaments that are kept, so do not run it on the connection that writes.
pub fn old_games(connection: &Connection, time: WallTime) -> Result<Vec<GameId>, Error> {
    let select = "SELECT id FROM games WHERE ended_us < ? AND length(id) = 16 \
                  AND id NOT IN (SELECT game FROM tournament_games) ORDER BY ended_us LIMIT ?";
    ids(connection, select, [time_to_sql(time), GAMES_AT_A_TIME])
}

/// Frees some games of an old tournament, to be pruned like any others. Returns whether there was such a tournament.
/// Its own row goes first, so that nobody reads half of it, and `meta` holds its id until all its games are free.
pub fn free_tournament_games(connection: &Connection, time: WallTime) -> Result<bool, Error> {
    connection.execute(
        "INSERT OR IGNORE INTO meta SELECT 'pruning', id FROM tournaments WHERE ended_us < ? AND length(id) = 16 LIMIT 1",
        [time_to_sql(time)],
    )?;
    let Some(id) = uuids(connection, "SELECT value FROM meta WHERE key = 'pruning'", [])?.pop() else {
        return Ok(false);
    };
    connection.execute("DELETE FROM tournaments WHERE id = ?", [id.as_bytes()])?;
    let freed = connection.execute(
        "DELETE FROM tournament_games WHERE tournament = ?1 \
         AND number IN (SELECT number FROM tournament_games WHERE tournament = ?1 LIMIT ?2)",
        params![id.as_bytes(), ROWS_AT_A_TIME as i64],
    )?;
    if freed < ROWS_AT_A_TIME {
        connection.execute("DELETE FROM meta WHERE key = 'pruning'", [])?;
    }
    Ok(true)
}

/// Deletes `games` in order, until enough rows have gone for one transaction.
pub fn delete_games(connection: &Connection, games: &[GameId]) -> Result<(), Error> {
    let mut records = 0;
    let mut deleted = 0;
    for &game in games {
        let id = game.0.as_bytes();
        // The tags of a damaged game stay behind, and match nothing.
        if let Ok(Some(start)) = games::first_records(connection, game, 1) {
            for tag in tags_of(&start.setup) {
                connection.prepare_cached("DELETE FROM tags WHERE tag = ? AND game = ?")?.execute(params![tag, id])?;
            }
        }
        records += connection.prepare_cached("DELETE FROM log WHERE game = ?")?.execute([id])?;
        connection.prepare_cached("DELETE FROM games WHERE id = ?")?.execute([id])?;
        deleted += 1;
        if records >= ROWS_AT_A_TIME {
            break;
        }
    }
    results::delete(connection, &games[..deleted])?;
    scripts::delete_unused(connection)
}
