//! The SQL that finds the games that ended last.

use rusqlite::{Connection, params};
use uuid::Uuid;

use crate::game::{Filter, GameId, Micros, WallTime};
use crate::store::tags::tags_wanted;
use crate::store::{Error, SearchByEnd, format, time_to_sql};

/// A few milliseconds of searching.
const GAMES_AT_A_TIME: usize = 1024;

/// If a tag has at most this many games, they are all read and sorted by their end. For a more common tag, a scan of
/// all games finds matches soon enough.
const FEW_GAMES: usize = 4096;

const AMONG_ALL: &str = "SELECT ended_us, id FROM games INDEXED BY games_by_end \
    WHERE ended_us IS NOT NULL AND (ended_us, id) < (?1, ?2) AND length(id) = 16 ORDER BY ended_us DESC, id DESC";
const AMONG_TAGGED: &str = "SELECT ended_us, id FROM tags CROSS JOIN games ON id = game \
    WHERE tag = ?3 AND (ended_us, id) < (?1, ?2) AND length(id) = 16 ORDER BY ended_us DESC, id DESC";

pub fn advance(connection: &Connection, search: &mut SearchByEnd) -> Result<(), Error> {
    let tags = tags_wanted(&search.filter);
    let time = time_to_sql(search.before.0);
    let id = search.before.1.0.into_bytes();
    let rare_tag = rare_tag(connection, &tags)?;
    let mut select = connection.prepare_cached(if rare_tag.is_some() { AMONG_TAGGED } else { AMONG_ALL })?;
    let mut rows = match rare_tag {
        Some(tag) => select.query(params![time, id, tag])?,
        None => select.query(params![time, id])?,
    };

    for _ in 0..GAMES_AT_A_TIME {
        let row = match rows.next()? {
            Some(row) if search.found.len() < search.wanted => row,
            _ => {
                search.is_over = true;
                break;
            }
        };
        let (time, id): (i64, [u8; 16]) = row.try_into()?;
        let game = GameId(Uuid::from_bytes(id));
        if has_tags(connection, game, &tags)? && has_name(connection, game, &search.filter)? {
            search.found.push(game);
        }
        // A time before 1970 can only be damage, and no valid row comes after it in this order.
        let Ok(time) = time.try_into() else {
            search.is_over = true;
            break;
        };
        search.before = (WallTime(Micros(time)), game);
    }
    Ok(())
}

fn rare_tag<'a>(connection: &Connection, tags: &'a [String]) -> Result<Option<&'a String>, Error> {
    let mut is_common =
        connection.prepare_cached(&format!("SELECT 1 FROM tags WHERE tag = ? LIMIT 1 OFFSET {FEW_GAMES}"))?;
    for tag in tags {
        if !is_common.exists([tag])? {
            return Ok(Some(tag));
        }
    }
    Ok(None)
}

pub fn has_tags(connection: &Connection, game: GameId, tags: &[String]) -> Result<bool, Error> {
    for tag in tags {
        let mut select = connection.prepare_cached("SELECT 1 FROM tags WHERE tag = ? AND game = ?")?;
        if !select.exists(params![tag, game.0.as_bytes()])? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Names have no index, which would slow every commit for the sake of a rare search.
fn has_name(connection: &Connection, game: GameId, filter: &Filter) -> Result<bool, Error> {
    if filter.name.is_none() {
        return Ok(true);
    }
    let mut select = connection.prepare_cached("SELECT record FROM log WHERE game = ? AND event_offset = 0")?;
    let mut rows = select.query([game.0.as_bytes()])?;
    let record = rows.next()?.and_then(|row| row.get_ref(0).ok()?.as_str().ok());
    Ok(filter.has_name_among(record.map(format::names).unwrap_or_default()))
}
