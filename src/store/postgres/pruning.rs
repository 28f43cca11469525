//! The SQL that deletes old games and tournaments.

use super::coordinator::{CoordinatorWriter, coordinated};
use super::pool::STATEMENT_TIMEOUT;
use super::tags::TagColumns;
use super::{games, results};
use crate::game::WallTime;
use crate::store::{Error, time_to_sql};

const GAMES_AT_A_TIME: i64 = 256;
const SLOTS_AT_A_TIME: i64 = 2048;

const OLD_GAMES: &str = "SELECT id FROM games WHERE ended_us < $1 \
    AND (SELECT 1 FROM tournament_games WHERE game = id LIMIT 1) IS NULL ORDER BY ended_us LIMIT $2";

const DELETE_GAMES: &str = coordinated!(
    ", chosen AS (SELECT $2::uuid[] AS ids FROM term),
    untagged AS (
        DELETE FROM tags WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM tags WHERE tag = old.tag AND game = old.game)
            FROM term, unnest($3::uuid[], $4::uuid[]) AS old(tag, game)
        ))
    ),
    unlogged AS (DELETE FROM log WHERE game = ANY ((SELECT ids FROM chosen)::uuid[])),
    unnumbered AS (DELETE FROM results WHERE game = ANY ((SELECT ids FROM chosen)::uuid[]) RETURNING number, stamp),
    highest AS (SELECT * FROM unnumbered ORDER BY number DESC LIMIT 1),
    marked AS (
        INSERT INTO result_prunings
        SELECT (SELECT coalesce(max(generation), 0) + 1 FROM result_prunings), number, stamp FROM highest
    ),
    unmarked AS (DELETE FROM result_prunings WHERE number < (SELECT number FROM highest)),
    unlisted AS (DELETE FROM games WHERE id = ANY ((SELECT ids FROM chosen)::uuid[]))
    SELECT FROM term"
);

/// A tournament's own row goes first, so that nobody reads half of it. `meta` holds its id until its games are free.
const DELETE_TOURNAMENT: &str = coordinated!(
    ", named AS (
        INSERT INTO meta SELECT 'pruning', uuid_send(id) FROM term, tournaments WHERE ended_us < $2 LIMIT 1
        ON CONFLICT DO NOTHING RETURNING value
    ),
    deleted AS (DELETE FROM tournaments WHERE id = (SELECT encode(value, 'hex')::uuid FROM named))
    SELECT FROM term"
);

/// Frees some games of that tournament, to be pruned like any others. Returns whether there is such a tournament.
const FREE_GAMES: &str = coordinated!(
    ", named AS (SELECT encode(value, 'hex')::uuid AS id FROM term, meta WHERE key = 'pruning'),
    freed AS (
        DELETE FROM tournament_games
        WHERE ctid = ANY (ARRAY(SELECT ctid FROM tournament_games WHERE tournament = (SELECT id FROM named) LIMIT $2))
        RETURNING 1
    ),
    done AS (DELETE FROM meta WHERE key = 'pruning' AND EXISTS (SELECT FROM named) AND (SELECT count(*) FROM freed) < $2)
    SELECT EXISTS (SELECT FROM named) FROM term"
);

/// The lock waits for appends, whose new games may use a script that is about to look unused.
const DELETE_SCRIPTS: &str = "SET LOCAL lock_timeout = '100ms'; LOCK scripts IN SHARE ROW EXCLUSIVE MODE; \
    DELETE FROM scripts WHERE (SELECT 1 FROM tags WHERE tags.tag = scripts.tag LIMIT 1) IS NULL";

/// Does one batch of pruning, and returns whether there may be more.
pub fn prune(writer: &CoordinatorWriter<'_>, time: WallTime) -> Result<bool, Error> {
    let pool = writer.pool;
    let old_games = pool.game_ids(OLD_GAMES, &[&time_to_sql(time), &GAMES_AT_A_TIME])?;
    // A game that went with no number would leave no mark, and a reader would miss it without being told.
    if !old_games.is_empty() && results::number_new(pool)?.has_more {
        return Ok(true);
    }

    let mut tags = TagColumns::default();
    let mut has_scripts = false;
    for (_, record) in games::load_all(pool, &old_games)? {
        // The tags of a damaged game stay behind, and match nothing.
        let Ok(record) = record else { continue };
        tags.add_game(&record.setup);
        has_scripts |= record.setup.rules.script().is_some();
    }

    let ids: Vec<_> = old_games.iter().map(|id| id.0).collect();
    writer.run(DELETE_GAMES, &[&ids, &tags.tags, &tags.games])?;
    if has_scripts {
        // If this fails, the scripts are deleted along with a later game.
        let _ = pool.run_script(STATEMENT_TIMEOUT, DELETE_SCRIPTS);
    }

    writer.run(DELETE_TOURNAMENT, &[&time_to_sql(time)])?;
    let has_freed_games: bool = writer.run(FREE_GAMES, &[&SLOTS_AT_A_TIME])?.try_get(0)?;
    Ok(has_freed_games || !old_games.is_empty())
}
