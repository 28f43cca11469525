//! The migration to format 7: a seat with the flag `untimed` gets a time control with no limits instead.
//!
//! It reads rows one at a time, and leaves damaged rows as they are.

use rusqlite::{Connection, OptionalExtension};
use uuid::Uuid;

use super::games::checksum;
use crate::game::GameId;
use crate::store::Error;
use crate::store::format::{UNLIMITED_TIME, UNTIMED_FLAG};

pub fn statements(connection: &Connection) -> Result<Vec<String>, Error> {
    let mut statements = Vec::new();
    for game in readable_games(connection)? {
        statements.extend(unless_damaged(replace_untimed(connection, game))?);
    }
    Ok(statements)
}

/// `None` if the game's first record has no such flag, or does not match its checksum.
fn replace_untimed(connection: &Connection, game: Uuid) -> Result<Option<String>, Error> {
    let select = "SELECT checksum, record FROM log WHERE game = ? AND event_offset = 0";
    let row: Option<(i64, String)> =
        connection.prepare_cached(select)?.query_row([game.as_bytes()], |row| row.try_into()).optional()?;
    let Some((old_checksum, record)) = row else { return Ok(None) };
    if !record.contains(UNTIMED_FLAG) || checksum(GameId(game), 0, &record) != old_checksum {
        return Ok(None);
    }
    let new_checksum = checksum(GameId(game), 0, &record.replace(UNTIMED_FLAG, UNLIMITED_TIME));
    Ok(Some(format!(
        "UPDATE log SET record = replace(record, '{UNTIMED_FLAG}', '{UNLIMITED_TIME}'), checksum = {new_checksum} \
         WHERE game = x'{}' AND event_offset = 0",
        game.simple()
    )))
}

/// If a page of the table is damaged, these are the games on either side of it.
pub fn readable_games(connection: &Connection) -> Result<Vec<Uuid>, Error> {
    let mut ids = Vec::new();
    if !connection.table_exists(None, "games")? {
        return Ok(ids);
    }
    match read_ids(connection, "SELECT id FROM games ORDER BY id", &mut ids) {
        Err(Error::Damaged(_)) => {
            unless_damaged(read_ids(connection, "SELECT id FROM games ORDER BY id DESC", &mut ids))?;
        }
        result => result?,
    }
    Ok(ids)
}

/// After an error, `ids` keeps those that were read before it.
fn read_ids(connection: &Connection, select: &str, ids: &mut Vec<Uuid>) -> Result<(), Error> {
    let mut select = connection.prepare_cached(select)?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        if let Ok(bytes) = row.get(0) {
            ids.push(Uuid::from_bytes(bytes));
        }
    }
    Ok(())
}

/// Turns damage into an empty result.
pub fn unless_damaged<T: Default>(result: Result<T, Error>) -> Result<T, Error> {
    match result {
        Err(Error::Damaged(_)) => Ok(T::default()),
        result => result,
    }
}
