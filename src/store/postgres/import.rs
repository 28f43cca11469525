//! Copies a SQLite store into PostgreSQL. Each game, bot's name, tournament and log entry arrives whole or not at all,
//! and none is ever replaced, so an import can be repeated.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::batch::CommitBatch;
use super::membership::NO_OWNER;
use super::pool::{ConnectionPool, STATEMENT_TIMEOUT, SqlParameters, timeout_for};
use super::{append_logs, results, secret, tournaments};
use crate::game::{Filter, GameId};
use crate::store::{
    Commit, Error, GameCursor, GamePage, LogEntry, ReadOnlyStore, SavedTournament, SqliteReader, time_to_sql,
};
use crate::text::quoted;

/// `append.sql` with no lease, and for whole games only.
const INSERT_GAMES: &str = "WITH with_connected_bot AS MATERIALIZED (
        SELECT game FROM unnest($11::uuid[], $12::bytea[]) AS seats(game, bot)
        WHERE (SELECT true FROM bots WHERE name = seats.bot)
    ), inserted AS (
        INSERT INTO games
        SELECT id, $1, tournament IS NOT NULL OR (id IN (SELECT game FROM with_connected_bot)) IS TRUE,
            starts, ended_us, request_id
        FROM unnest(
            $6::uuid[], $7::integer[], $8::boolean[], $9::bigint[], $10::uuid[],
            $13::uuid[], $14::integer[], $15::boolean[]
        ) AS sent(id, first_offset, starts, ended_us, request_id, tournament, number, counts)
        ON CONFLICT (id) DO NOTHING RETURNING id
    ), logged AS (
        INSERT INTO log SELECT * FROM unnest($2::uuid[], $3::integer[], $4::integer[], $5::text[]) AS sent(game)
        WHERE (game IN (SELECT id FROM inserted)) IS TRUE
    ), tagged AS (
        INSERT INTO tags SELECT * FROM unnest($16::uuid[], $17::uuid[]) AS sent(tag, game)
        WHERE (game IN (SELECT id FROM inserted)) IS TRUE ON CONFLICT DO NOTHING
    ), scripted AS (
        INSERT INTO scripts SELECT * FROM unnest($18::text[], $19::uuid[], $20::text[], $21::bytea[]) ON CONFLICT DO NOTHING
    )
    SELECT id FROM inserted";

const INSERT_TOURNAMENT: &str = "WITH inserted AS (INSERT INTO tournaments VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING id),
    slots_filled AS (
        INSERT INTO tournament_games SELECT id, number, game FROM inserted, unnest($5::integer[], $6::uuid[]) AS slots(number, game)
        ON CONFLICT DO NOTHING
    )
    SELECT FROM inserted";

/// What an import has done.
#[derive(Debug, Default)]
pub struct ImportReport {
    pub games: usize,
    /// How many of `games` are unfinished.
    pub unfinished: usize,
    pub games_there_already: usize,
    pub tournaments: usize,
    pub bots: usize,
    /// Each names a record that could not be read, and was left out.
    pub damaged: Vec<Error>,
}

/// Bots' names come first, so that their games are marked as needing the coordinator. Tournaments and ladders come
/// last, so that none resumes without its games.
pub fn run(pool: &ConnectionPool, file: &SqliteReader) -> Result<ImportReport, Error> {
    if let Some(fingerprint) = file.secret_fingerprint()?
        && secret::set_if_absent(pool, fingerprint)? != fingerprint
    {
        let why = "has another secret than the file, whose tokens would not work there; import into an empty database";
        return Err(Error::Unsuitable(why.into()));
    }

    // Refuses a conflicting history before anything is copied.
    let log_names = file.append_logs()?;
    for name in &log_names {
        new_entries(pool, name, 0, file.entries(name, 0)?)?;
    }

    let bots = file.bots()?;
    let mut report = ImportReport { damaged: bots.damaged, ..ImportReport::default() };
    for bot in bots.intact {
        let insert = "INSERT INTO bots VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1";
        report.bots += pool.query(insert, &[&bot.name.as_bytes(), &bot.to_json()?])?.len();
    }

    let mut cursor = GameCursor::oldest_first(Filter::default(), None);
    while let Some(page) = file.next_page(&mut cursor)? {
        import_games(pool, file, page, &mut report)?;
    }
    results::continue_log_of(pool, file)?;

    let mut before = None;
    while let Some((saved, slots)) = file.tournament(before)? {
        if import_tournament(pool, &saved, &slots)? {
            report.tournaments += 1;
        }
        before = Some(saved.id);
    }

    for name in &log_names {
        import_append_log(pool, file, name)?;
    }
    Ok(report)
}

fn import_games(
    pool: &ConnectionPool,
    file: &SqliteReader,
    page: GamePage,
    report: &mut ImportReport,
) -> Result<(), Error> {
    let mut commits = Vec::new();
    let mut unfinished = BTreeSet::new();
    // Games that share their request id with another game, which has kept it.
    let mut duplicates = BTreeSet::new();
    for (id, record) in page {
        let record = match record {
            Ok(record) => record,
            Err(damage) => {
                report.damaged.push(damage);
                continue;
            }
        };
        if let Some(key) = record.setup.idempotency_key
            && file.find_by_request_id(key.request_id)? != Some(id)
        {
            duplicates.insert(id);
        }
        if record.outcome().is_none() {
            unfinished.insert(id.0);
        }
        commits.push(Commit { setup: record.setup, offset: 0, events: record.events });
    }

    let mut batch = CommitBatch::of(&commits)?;
    batch.drop_request_ids(&duplicates);
    let timeout = 5 * STATEMENT_TIMEOUT + timeout_for(batch.bytes());
    let inserted = pool.query_within(timeout, INSERT_GAMES, &batch.parameters(&NO_OWNER))?;

    report.games += inserted.len();
    report.games_there_already += commits.len() - inserted.len();
    for row in &inserted {
        if unfinished.contains(&row.try_get::<_, Uuid>(0)?) {
            report.unfinished += 1;
        }
    }
    Ok(())
}

/// Returns whether the tournament was new.
fn import_tournament(pool: &ConnectionPool, saved: &SavedTournament, slots: &[(u32, GameId)]) -> Result<bool, Error> {
    let (numbers, games) = tournaments::slot_columns(slots);
    let request_id = saved.request_id.map(Uuid::from_bytes);
    let ended = saved.ended.map(time_to_sql);
    let bytes = saved.record.len() + size_of_val(&games[..]);
    let parameters: SqlParameters<'_> = &[&saved.id.0, &request_id, &ended, &saved.record, &numbers, &games];
    Ok(!pool.query_large(bytes, INSERT_TOURNAMENT, parameters)?.is_empty())
}

fn import_append_log(pool: &ConnectionPool, file: &SqliteReader, name: &str) -> Result<(), Error> {
    let mut after = 0;
    loop {
        let page = file.entries(name, after)?;
        let Some(&(last, _)) = page.last() else { return Ok(()) };
        let new = new_entries(pool, name, after, page)?;
        // If another writer has appended meanwhile, this page is compared again.
        if append_logs::append(pool, name, last - new.len() as u64, &new)? {
            after = last;
        }
    }
}

/// The entries at the end of `page` that the database lacks. Fails if the database has different entries, since two
/// histories of the keys, or of one ladder, cannot be merged.
fn new_entries(pool: &ConnectionPool, name: &str, after: u64, page: Vec<LogEntry>) -> Result<Vec<String>, Error> {
    let known = append_logs::read(pool, name, after, page.len())?;
    if !page.starts_with(&known) {
        let why = format!("has another history of {} than the file; import into an empty database", quoted(name));
        return Err(Error::Unsuitable(why));
    }
    Ok(page[known.len()..].iter().map(|(_, record)| String::from_utf8_lossy(record).into()).collect())
}
