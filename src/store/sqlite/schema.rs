//! The tables, and the migrations from each format to the next.

use rusqlite::{Connection, TransactionBehavior};

use super::{format_7, format_9};
use crate::store::Error;

/// "Rfre", in the file's header.
pub const APPLICATION_ID: u32 = 0x5266_7265;

/// The step from one format to the next.
#[derive(Clone, Copy)]
pub enum Migration {
    Sql(&'static str),
    /// Reads the file, and returns the statements to run. It is called before any of the pending migrations has run,
    /// so the file may have any earlier format.
    Generated(fn(&Connection) -> Result<Vec<String>, Error>),
}

/// Format N is what the first N of these make. Never change one that has been released: add another.
pub const MIGRATIONS: &[Migration] = &[
    Migration::Sql(
        "
    CREATE TABLE meta (key TEXT PRIMARY KEY, value ANY NOT NULL) STRICT, WITHOUT ROWID;
    INSERT INTO meta VALUES ('epoch', 0);

    CREATE TABLE games (
        id BLOB PRIMARY KEY,
        epoch INTEGER NOT NULL,
        request_id BLOB,
        ended_us INTEGER
    ) STRICT, WITHOUT ROWID;
    CREATE INDEX unfinished_games ON games (id) WHERE ended_us IS NULL;
    CREATE INDEX games_by_end ON games (ended_us) WHERE ended_us IS NOT NULL;
    CREATE INDEX games_by_request_id ON games (request_id) WHERE request_id IS NOT NULL;

    CREATE TABLE log (
        game BLOB,
        event_offset INTEGER,
        checksum INTEGER NOT NULL,
        record TEXT NOT NULL,
        PRIMARY KEY (game, event_offset)
    ) STRICT, WITHOUT ROWID;

    CREATE TABLE tags (tag TEXT, game BLOB, PRIMARY KEY (tag, game)) STRICT, WITHOUT ROWID;

    CREATE TABLE bots (name TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT, WITHOUT ROWID;
",
    ),
    Migration::Sql(
        "
    CREATE TABLE tournaments (id BLOB PRIMARY KEY, request_id BLOB, ended_us INTEGER, record TEXT NOT NULL) STRICT;
    CREATE INDEX tournaments_by_request_id ON tournaments (request_id) WHERE request_id IS NOT NULL;

    CREATE TABLE tournament_games (
        tournament BLOB,
        number INTEGER,
        game BLOB NOT NULL,
        PRIMARY KEY (tournament, number)
    ) STRICT, WITHOUT ROWID;
    CREATE INDEX tournament_games_by_game ON tournament_games (game);
",
    ),
    // Of the games that one request id made, an unfinished one keeps it, or else the oldest.
    Migration::Sql(
        "
    UPDATE games SET request_id = NULL WHERE id IN (
        SELECT id FROM (
            SELECT id, row_number() OVER (PARTITION BY request_id ORDER BY ended_us IS NOT NULL, id) AS rank
            FROM games
            WHERE request_id IN (
                SELECT request_id FROM games WHERE request_id IS NOT NULL GROUP BY request_id HAVING count(*) > 1
            )
        ) WHERE rank > 1
    );
    DROP INDEX games_by_request_id;
    CREATE UNIQUE INDEX games_by_request_id ON games (request_id) WHERE request_id IS NOT NULL;
",
    ),
    Migration::Sql("CREATE TABLE scripts (hash TEXT PRIMARY KEY, file TEXT NOT NULL, text TEXT NOT NULL) STRICT;"),
    Migration::Sql(
        "
    CREATE TABLE chronicles (
        name TEXT,
        number INTEGER,
        record TEXT NOT NULL,
        PRIMARY KEY (name, number)
    ) STRICT, WITHOUT ROWID;
",
    ),
    Migration::Sql("CREATE TABLE snapshots (name TEXT PRIMARY KEY, snapshot BLOB NOT NULL) STRICT;"),
    Migration::Generated(format_7::statements),
    // The tables stay as they are. Earlier releases must not open the file, since they cannot read its new kinds of game.
    Migration::Sql(""),
    Migration::Generated(format_9::statements),
];

/// The file's format, unless it is too new for `migrations`.
pub fn format(connection: &Connection, migrations: &[Migration]) -> Result<usize, Error> {
    let found: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if found as usize > migrations.len() {
        return Err(Error::TooNew { found, known: migrations.len() as u32 });
    }
    Ok(found as usize)
}

/// Runs the pending migrations in one transaction, so a failure leaves the old format intact. No other connection may
/// be writing.
pub fn migrate(connection: &mut Connection, migrations: &[Migration]) -> Result<(), Error> {
    let pending = &migrations[format(connection, migrations)?..];
    if pending.is_empty() {
        return Ok(());
    }

    // This reads outside the transaction, since SQLite commits no transaction that has read a damaged page.
    let mut statements = Vec::new();
    for migration in pending {
        match *migration {
            Migration::Sql(sql) => statements.push(sql.to_owned()),
            Migration::Generated(generate) => statements.extend(generate(connection)?),
        }
    }

    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for sql in &statements {
        transaction.execute_batch(sql)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
    Ok(transaction.commit()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_migration_keeps_the_rows_and_a_failed_one_changes_nothing() {
        let mut connection = Connection::open_in_memory().unwrap();
        migrate(&mut connection, MIGRATIONS).unwrap();
        connection.execute("INSERT INTO bots VALUES ('alice', '{}')", []).unwrap();

        let widen = Migration::Sql("ALTER TABLE bots ADD COLUMN rating INTEGER DEFAULT 7");
        assert!(migrate(&mut connection, &[MIGRATIONS, &[widen, Migration::Sql("nonsense")]].concat()).is_err());
        assert_eq!(format(&connection, MIGRATIONS), Ok(MIGRATIONS.len()));

        migrate(&mut connection, &[MIGRATIONS, &[widen]].concat()).unwrap();
        assert_eq!(
            connection.query_row("SELECT name || rating FROM bots", [], |row| row.get(0)),
            Ok("alice7".to_owned())
        );
        assert!(matches!(migrate(&mut connection, MIGRATIONS), Err(Error::TooNew { .. })));
    }
}
