//! The SQL that deletes old games and tournaments.

use rusqlite::{Connection, params};

use super::games::{self, ids, signed, tags_of};
use crate::game::WallTime;
use crate::store::Error;

/// Commits wait for the same connection, so these keep one transaction short.
const GAMES_AT_A_TIME: i64 = 256;
const RECORDS_AT_A_TIME: usize = 2048;

const OLD_GAMES: &str = "SELECT id FROM games WHERE ended_us < ? AND id NOT IN (SELECT game FROM tournament_games) ORDER BY ended_us LIMIT ?";

pub fn prune(connection: &Connection, time: WallTime) -> Result<usize, Error> {
    let cutoff = signed(time);
    // This leaves the games of old tournaments free to be pruned.
    connection.execute(
        "DELETE FROM tournament_games WHERE tournament IN (SELECT id FROM tournaments WHERE ended_us < ?)",
        [cutoff],
    )?;
    connection.execute("DELETE FROM tournaments WHERE ended_us < ?", [cutoff])?;

    let (mut pruned, mut records) = (0, 0);
    for game in ids(connection, OLD_GAMES, [cutoff, GAMES_AT_A_TIME])? {
        let id = game.0.as_bytes();
        // The tags of a damaged game stay behind, and match nothing.
        let opening = games::first_records(connection, game, 1).ok().flatten();
        for tag in opening.iter().flat_map(|record| tags_of(&record.setup)) {
            connection.prepare_cached("DELETE FROM tags WHERE tag = ? AND game = ?")?.execute(params![tag, id])?;
        }
        records += connection.prepare_cached("DELETE FROM log WHERE game = ?")?.execute([id])?;
        pruned += connection.prepare_cached("DELETE FROM games WHERE id = ?")?.execute([id])?;
        if records >= RECORDS_AT_A_TIME {
            break;
        }
    }
    Ok(pruned)
}
