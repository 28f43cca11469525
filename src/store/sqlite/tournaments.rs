//! The SQL for tournaments.

use rusqlite::{Connection, ToSql, params};
use uuid::Uuid;

use super::games;
use crate::game::{Micros, Record, TournamentId, WallTime};
use crate::store::{Error, SavedTournament, Which};

pub fn save(connection: &Connection, saved: &SavedTournament) -> Result<(), Error> {
    let values = params![saved.id.0.as_bytes(), saved.request_id, saved.ended.map(games::signed), saved.record];
    Ok(connection.execute("INSERT OR REPLACE INTO tournaments VALUES (?, ?, ?, ?)", values).map(drop)?)
}

pub fn find(connection: &Connection, which: Which) -> Result<Vec<SavedTournament>, Error> {
    let (condition, key, count) = match which {
        Which::Id(id) => ("id = ?", id.0, 1),
        Which::RequestId(id) => ("request_id = ?", Uuid::from_bytes(id), 1),
        Which::Unfinished => ("id < ? AND ended_us IS NULL", Uuid::max(), i64::MAX),
        Which::Page { before, count } => ("id < ?", before.map_or(Uuid::max(), |id| id.0), count as i64),
    };
    let mut select = connection.prepare(&format!(
        "SELECT id, request_id, ended_us, record FROM tournaments WHERE {condition} ORDER BY id DESC LIMIT ?"
    ))?;
    let rows = select.query_map([key.as_bytes() as &dyn ToSql, &count], |row| {
        let (id, request_id, ended, record): (_, _, Option<i64>, _) = row.try_into()?;
        let ended = ended.map(|micros| WallTime(Micros(micros.cast_unsigned())));
        Ok(SavedTournament { id: TournamentId(Uuid::from_bytes(id)), request_id, ended, record })
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}

pub fn games(connection: &Connection, id: TournamentId, from: u32, count: usize) -> Result<Vec<Record>, Error> {
    let select = "SELECT game FROM tournament_games WHERE tournament = ? AND number >= ? ORDER BY number LIMIT ?";
    let ids = games::ids(connection, select, params![id.0.as_bytes(), from, count as i64])?;
    ids.into_iter().map(|game| games::load_listed(connection, game)).collect()
}

/// Deletes the tournaments that ended before `time`, which leaves their games free to be pruned.
pub fn prune(connection: &Connection, time: WallTime) -> Result<(), Error> {
    let cutoff = [games::signed(time)];
    connection.execute(
        "DELETE FROM tournament_games WHERE tournament IN (SELECT id FROM tournaments WHERE ended_us < ?)",
        cutoff,
    )?;
    Ok(connection.execute("DELETE FROM tournaments WHERE ended_us < ?", cutoff).map(drop)?)
}
