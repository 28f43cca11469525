//! The migration to format 9: adds the log of results, with the games that have finished so far in the order of
//! their end.

use rusqlite::{Connection, OptionalExtension};
use uuid::Uuid;

use super::format_7::{readable_games, unless_damaged};
use crate::store::Error;

const TABLES: &str = "
    CREATE TABLE results (number INTEGER PRIMARY KEY, game BLOB NOT NULL UNIQUE, stamp INTEGER NOT NULL) STRICT;
    CREATE TABLE result_prunings (
        generation INTEGER PRIMARY KEY,
        number INTEGER NOT NULL,
        stamp INTEGER NOT NULL
    ) STRICT;
    INSERT INTO meta VALUES ('results', random());
";

const ROWS_PER_STATEMENT: usize = 256;

pub fn statements(connection: &Connection) -> Result<Vec<String>, Error> {
    let mut finished = Vec::new();
    for game in readable_games(connection)? {
        if let Some(end) = unless_damaged(end_of(connection, game))? {
            finished.push((end, game));
        }
    }
    finished.sort_unstable();
    finished.dedup();

    let mut statements = vec![TABLES.to_owned()];
    for chunk in finished.chunks(ROWS_PER_STATEMENT) {
        let rows: Vec<_> = chunk.iter().map(|(_, game)| format!("(x'{}', random())", game.simple())).collect();
        statements.push(format!("INSERT INTO results (game, stamp) VALUES {}", rows.join(", ")));
    }
    Ok(statements)
}

fn end_of(connection: &Connection, game: Uuid) -> Result<Option<i64>, Error> {
    let mut select = connection.prepare_cached("SELECT ended_us FROM games WHERE id = ? AND ended_us IS NOT NULL")?;
    Ok(select.query_row([game.as_bytes()], |row| row.get(0)).optional()?)
}
