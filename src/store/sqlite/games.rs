//! The SQL that writes and reads games.

use std::collections::{BTreeSet, VecDeque};

use rusqlite::{Connection, OptionalExtension, Params, params};
use uuid::Uuid;

use super::{results, scripts};
use crate::game::{GameId, Record, Setup};
use crate::store::tags::tags_of;
use crate::store::{Commit, Error, PartialLoad, WriterId, format, time_to_sql};

/// A few milliseconds of reading.
const EVENTS_AT_A_TIME: usize = 2048;

/// SQLite checks the shape of its pages, but not what they hold.
pub fn checksum(game: GameId, offset: i64, record: &str) -> i64 {
    let mut bytes = [0; 8];
    blake3::Hasher::new()
        .update(game.0.as_bytes())
        .update(&offset.to_le_bytes())
        .update(record.as_bytes())
        .finalize_xof()
        .fill(&mut bytes);
    i64::from_le_bytes(bytes)
}

/// Returns the games that it refuses.
pub fn append(
    connection: &Connection,
    WriterId(writer_id): WriterId,
    commits: &[Commit],
) -> Result<Vec<GameId>, Error> {
    let is_latest: bool = connection
        .prepare_cached("SELECT value <= ? FROM meta WHERE key = 'epoch'")?
        .query_row([writer_id], |row| row.get(0))?;
    let mut is_fenced = connection.prepare_cached("SELECT 1 FROM games WHERE id = ? AND epoch > ?")?;
    let mut insert = connection.prepare_cached("INSERT OR IGNORE INTO log VALUES (?, ?, ?, ?)")?;
    let mut is_there =
        connection.prepare_cached("SELECT 1 FROM log WHERE game = ? AND event_offset = ? AND checksum = ?")?;
    let mut refused = BTreeSet::new();

    for commit in commits {
        let game = commit.setup.id;
        let id = game.0.as_bytes();
        let offset = commit.offset as i64;
        let record = format::encode(commit)?;
        let checksum = checksum(game, offset, &record);

        let may_write = !refused.contains(&game)
            && (is_latest || !is_fenced.exists(params![id, writer_id])?)
            && (offset > 0 || insert_game(connection, writer_id, &commit.setup)?);
        if !may_write {
            refused.insert(game);
            continue;
        }

        let is_inserted = insert.execute(params![id, offset, checksum, record])? == 1;
        // The same record is there already if a commit whose result was unknown is being retried.
        if is_inserted || is_there.exists(params![id, offset, checksum])? {
            record_end(connection, commit)?;
        } else {
            refused.insert(game);
        }
    }
    Ok(refused.into_iter().collect())
}

/// Adds a new game's row, tags and script. Returns `false` if another game has its request id.
fn insert_game(connection: &Connection, writer_id: i64, setup: &Setup) -> Result<bool, Error> {
    let id = setup.id.0.as_bytes();
    let request_id = setup.idempotency_key.map(|key| key.request_id);
    let mut insert_row = connection.prepare_cached("INSERT OR IGNORE INTO games VALUES (?, ?, ?, NULL)")?;
    if insert_row.execute(params![id, writer_id, request_id])? == 0 {
        return Ok(connection.prepare_cached("SELECT 1 FROM games WHERE id = ?")?.exists([id])?);
    }

    let mut insert_tag = connection.prepare_cached("INSERT OR IGNORE INTO tags VALUES (?, ?)")?;
    for tag in tags_of(setup) {
        insert_tag.execute(params![tag, id])?;
    }
    if let Some(script) = setup.rules.script() {
        scripts::save(connection, script)?;
    }
    Ok(true)
}

/// If `commit` ends its game, stores the time, numbers the result, and fills the game's slot in its tournament.
fn record_end(connection: &Connection, commit: &Commit) -> Result<(), Error> {
    let id = commit.setup.id.0.as_bytes();
    if let Some(time) = commit.end_time() {
        connection
            .prepare_cached("UPDATE games SET ended_us = ? WHERE id = ?")?
            .execute(params![time_to_sql(time), id])?;
        results::append(connection, commit.setup.id)?;
    }
    if let Some(slot) = commit.filled_slot() {
        let mut fill = connection.prepare_cached("INSERT OR REPLACE INTO tournament_games VALUES (?, ?, ?)")?;
        fill.execute(params![slot.tournament.0.as_bytes(), slot.number, id])?;
    }
    Ok(())
}

pub fn load(connection: &Connection, game: GameId) -> Result<Option<Record>, Error> {
    load_complete(connection, game).map_err(|error| match error {
        Error::Damaged(why) => Error::Damaged(format!("game {game}: {why}")),
        other => other,
    })
}

/// Also checks that the log and the `games` table agree.
fn load_complete(connection: &Connection, game: GameId) -> Result<Option<Record>, Error> {
    let record = first_records(connection, game, usize::MAX)?;
    if record.as_ref().is_some_and(|record| record.outcome().is_some()) {
        return Ok(record);
    }
    // No checksum shows that the last records are gone.
    let mut select = connection.prepare_cached("SELECT ended_us IS NULL FROM games WHERE id = ?")?;
    let is_unfinished: Option<bool> = select.query_row([game.0.as_bytes()], |row| row.get(0)).optional()?;
    match (record, is_unfinished) {
        (None, None) => Ok(None),
        (Some(record), Some(true)) => Ok(Some(record)),
        _ => Err(Error::Damaged("some of its records are missing".into())),
    }
}

pub fn load_unfinished(connection: &Connection, game: GameId) -> Result<Record, Error> {
    let record = load_listed(connection, game)?;
    if record.outcome().is_some() {
        return Err(Error::Damaged(format!("game {game} has ended, but is listed as unfinished")));
    }
    Ok(record)
}

/// The game as of its first `count` records.
pub fn first_records(connection: &Connection, game: GameId, count: usize) -> Result<Option<Record>, Error> {
    // With a parameter for LIMIT, SQLite would plan the query again on each use.
    let mut select = connection
        .prepare_cached("SELECT event_offset, checksum, record FROM log WHERE game = ? ORDER BY event_offset")?;
    let mut records = Vec::new();
    for row in select.query_map([game.0.as_bytes()], |row| <(i64, i64, String)>::try_from(row))?.take(count) {
        let (offset, expected, record) = row?;
        if checksum(game, offset, &record) != expected {
            return Err(Error::Damaged("a record does not match its checksum".into()));
        }
        records.push((offset as usize, record));
    }

    let mut script_error = None;
    let find_script = |hash: &str| match scripts::load(connection, hash) {
        Ok(source) => source,
        Err(error) => {
            script_error = Some(error);
            None
        }
    };
    let record = format::decode(game, records, find_script);
    match script_error {
        Some(error) => Err(error),
        None => record.map_err(Error::Damaged),
    }
}

pub fn load_some(connection: &Connection, games: &mut VecDeque<GameId>) -> Result<PartialLoad<Record>, Error> {
    let mut loaded = Vec::new();
    let mut events = 0;
    while events < EVENTS_AT_A_TIME
        && let Some(game) = games.pop_front()
    {
        match load(connection, game) {
            Ok(None) => events += 1,
            Ok(Some(record)) => {
                events += record.events.len();
                loaded.push(Ok(record));
            }
            // How much was read is unknown, so this ends the batch.
            Err(error) => {
                loaded.push(Err(error));
                break;
            }
        }
    }
    PartialLoad::of(loaded)
}

pub fn find_by_request_id(connection: &Connection, request_id: [u8; 16]) -> Result<Option<GameId>, Error> {
    Ok(ids(connection, "SELECT id FROM games WHERE request_id = ? LIMIT 1", [request_id])?.pop())
}

/// For a game that the `games` table has.
pub fn load_listed(connection: &Connection, game: GameId) -> Result<Record, Error> {
    load(connection, game)?.ok_or_else(|| Error::Damaged(format!("game {game} has no records")))
}

/// Skips any value that is not a valid id, since nothing could be done with its row.
pub fn uuids(connection: &Connection, select: &str, parameters: impl Params) -> Result<Vec<Uuid>, Error> {
    let mut select = connection.prepare_cached(select)?;
    let ids = select.query_map(parameters, |row| Ok(row.get(0).ok().map(Uuid::from_bytes)))?;
    Ok(ids.filter_map(Result::transpose).collect::<Result<_, _>>()?)
}

pub fn ids(connection: &Connection, select: &str, parameters: impl Params) -> Result<Vec<GameId>, Error> {
    Ok(uuids(connection, select, parameters)?.into_iter().map(GameId).collect())
}
