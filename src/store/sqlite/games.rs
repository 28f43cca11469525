//! The SQL that writes, reads and finds games.

use rusqlite::{Connection, Params, params};
use uuid::Uuid;

use crate::game::{EventKind, Filter, GameId, Labels, Record, Setup, WallTime};
use crate::rules::RulesPattern;
use crate::store::{Commit, Epoch, Error, format};

/// SQLite checks the shape of its pages, but not what they hold.
fn checksum(game: GameId, offset: i64, record: &str) -> i64 {
    let mut bytes = [0; 8];
    blake3::Hasher::new()
        .update(game.0.as_bytes())
        .update(&offset.to_le_bytes())
        .update(record.as_bytes())
        .finalize_xof()
        .fill(&mut bytes);
    i64::from_le_bytes(bytes)
}

pub fn signed(time: WallTime) -> i64 {
    time.0.0.try_into().unwrap_or(i64::MAX)
}

/// The key's length keeps `a=b`:`c` apart from `a`:`b=c`.
fn label_tags(labels: &Labels) -> impl Iterator<Item = String> {
    labels.iter().map(|(key, value)| format!("label:{}:{key}={value}", key.len()))
}

fn tags_of(setup: &Setup) -> impl Iterator<Item = String> {
    let bots = setup.entrants.iter().filter_map(|entrant| Some(format!("bot:{}", entrant.bot.as_ref()?)));
    let rules = [RulesPattern::Exactly(setup.rules.clone()), RulesPattern::family_of(&setup.rules)];
    label_tags(&setup.labels).chain(bots).chain(rules.into_iter().map(|pattern| format!("rules:{pattern}")))
}

fn tags_wanted(filter: &Filter) -> Vec<String> {
    let bot = filter.bot.iter().map(|bot| format!("bot:{bot}"));
    label_tags(&filter.labels).chain(bot).chain(filter.rules.iter().map(|pattern| format!("rules:{pattern}"))).collect()
}

/// Every statement may be repeated, for the retry of a commit whose fate is unknown.
pub fn append(connection: &Connection, Epoch(epoch): Epoch, commits: &[Commit]) -> Result<(), Error> {
    let is_latest: bool = connection
        .prepare_cached("SELECT value <= ? FROM meta WHERE key = 'epoch'")?
        .query_row([epoch], |row| row.get(0))?;
    let mut is_fenced = connection.prepare_cached("SELECT 1 FROM games WHERE id = ? AND epoch > ?")?;
    let mut insert = connection.prepare_cached("INSERT OR REPLACE INTO log VALUES (?, ?, ?, ?)")?;
    for commit in commits {
        let (game, offset) = (commit.setup.id, commit.offset as i64);
        if !is_latest && is_fenced.exists(params![game.0.as_bytes(), epoch])? {
            return Err(Error::Fenced(game));
        }
        let record = format::encode(commit).map_err(|error| Error::Unavailable(error.to_string()))?;
        insert.execute(params![game.0.as_bytes(), offset, checksum(game, offset, &record), record])?;
        update_lists(connection, epoch, commit)?;
    }
    Ok(())
}

/// Follows a game's first commit, and its last.
fn update_lists(connection: &Connection, epoch: i64, commit: &Commit) -> Result<(), Error> {
    let (setup, id) = (&commit.setup, commit.setup.id.0.as_bytes());
    if commit.offset == 0 {
        let request_id = setup.receipt.map(|receipt| receipt.request_id);
        connection
            .prepare_cached("INSERT OR IGNORE INTO games VALUES (?, ?, ?, NULL)")?
            .execute(params![id, epoch, request_id])?;
        let mut insert = connection.prepare_cached("INSERT OR IGNORE INTO tags VALUES (?, ?)")?;
        tags_of(setup).try_for_each(|tag| insert.execute(params![tag, id]).map(drop))?;
    }
    if let Some(last) = commit.events.last().filter(|last| matches!(last.kind, EventKind::Finished(_))) {
        connection
            .prepare_cached("UPDATE games SET ended_us = ? WHERE id = ?")?
            .execute(params![signed(last.time), id])?;
        if let Some(slot) =
            setup.slot.filter(|_| matches!(&last.kind, EventKind::Finished(finish) if finish.outcome.counts()))
        {
            connection.prepare_cached("INSERT OR IGNORE INTO tournament_games VALUES (?, ?, ?)")?.execute(params![
                slot.tournament.0.as_bytes(),
                slot.number,
                id
            ])?;
        }
    }
    Ok(())
}

pub fn load(connection: &Connection, game: GameId) -> Result<Option<Record>, Error> {
    let damaged = |why: String| Error::Damaged(format!("game {game}: {why}"));
    let mut select = connection
        .prepare_cached("SELECT event_offset, checksum, record FROM log WHERE game = ? ORDER BY event_offset")?;
    let mut records = Vec::new();
    for row in select.query_map([game.0.as_bytes()], |row| <(i64, i64, String)>::try_from(row))? {
        let (offset, expected, record) = row?;
        if checksum(game, offset, &record) != expected {
            return Err(damaged("a record does not match its checksum".into()));
        }
        records.push((offset as usize, record));
    }
    format::decode(game, records).map_err(damaged)
}

/// For a game that the `games` table has.
pub fn load_listed(connection: &Connection, game: GameId) -> Result<Record, Error> {
    load(connection, game)?.ok_or_else(|| Error::Damaged(format!("game {game} has no records")))
}

pub fn ids(connection: &Connection, select: &str, parameters: impl Params) -> Result<Vec<GameId>, Error> {
    let mut select = connection.prepare_cached(select)?;
    let ids = select.query_map(parameters, |row| row.get(0).map(|id| GameId(Uuid::from_bytes(id))))?;
    Ok(ids.collect::<Result<_, _>>()?)
}

pub fn list_finished(
    connection: &Connection,
    filter: &Filter,
    before: Option<GameId>,
    count: usize,
) -> Result<Vec<Record>, Error> {
    let tags = tags_wanted(filter);
    let (mut records, mut before) = (Vec::new(), before.map_or(Uuid::max(), |id| id.0));
    while records.len() < count
        && let Some(id) = newest_finished(connection, &tags, before)?
    {
        match load_listed(connection, id) {
            Err(error @ Error::Damaged(_)) => tracing::error!("a game is left out of a list, since the store {error}"),
            loaded => records.push(loaded?),
        }
        before = id.0;
    }
    Ok(records)
}

/// The newest finished game before `before` that has all of `tags`. Each condition in turn skips
/// back to the next game that meets it, so the search costs no more than its rarest one allows.
fn newest_finished(connection: &Connection, tags: &[String], before: Uuid) -> Result<Option<GameId>, Error> {
    const TAGGED: &str = "SELECT game FROM tags WHERE tag = ? AND game <= ? ORDER BY game DESC LIMIT 1";
    const FINISHED: &str = "SELECT id FROM games WHERE id <= ? AND ended_us IS NOT NULL ORDER BY id DESC LIMIT 1";
    let Some(mut candidate) = before.as_u128().checked_sub(1).map(Uuid::from_u128) else { return Ok(None) };
    let mut conditions_met = 0;
    for tag in tags.iter().map(Some).chain([None]).cycle() {
        let mut found = match tag {
            Some(tag) => ids(connection, TAGGED, params![tag, candidate.as_bytes()])?,
            None => ids(connection, FINISHED, [candidate.as_bytes()])?,
        };
        let Some(GameId(found)) = found.pop() else { break };
        conditions_met = if std::mem::replace(&mut candidate, found) == found { conditions_met + 1 } else { 1 };
        if conditions_met > tags.len() {
            return Ok(Some(GameId(found)));
        }
    }
    Ok(None)
}

pub fn prune(connection: &Connection, time: WallTime, count: usize) -> Result<usize, Error> {
    let old = ids(
        connection,
        "SELECT id FROM games WHERE ended_us < ? AND id NOT IN (SELECT game FROM tournament_games) ORDER BY ended_us LIMIT ?",
        [signed(time), count as i64],
    )?;
    for game in &old {
        let id = game.0.as_bytes();
        // The tags of a damaged game stay behind, and match nothing.
        for tag in load(connection, *game).ok().flatten().iter().flat_map(|record| tags_of(&record.setup)) {
            connection.prepare_cached("DELETE FROM tags WHERE tag = ? AND game = ?")?.execute(params![tag, id])?;
        }
        connection.prepare_cached("DELETE FROM log WHERE game = ?")?.execute([id])?;
        connection.prepare_cached("DELETE FROM games WHERE id = ?")?.execute([id])?;
    }
    Ok(old.len())
}
