-- Appends a batch of commits, and returns the games that it accepts. It is one statement, so it is one round trip,
-- and a node that freezes cannot be caught half way.
--
-- `sent` has a row for each commit, and `touched` a row for each game. A game is accepted if this statement creates it
-- (`created`), or if this node owns it and its commits neither leave a gap nor conflict with the log (`continued`).
--
-- Each `IS TRUE` makes its test a look-up in a hash table. As a join, it would be planned for ten rows.
WITH lease AS MATERIALIZED (
    -- The lock makes whoever marks this node dead wait, and so see these rows when it loads the games.
    SELECT lease_end > clock_timestamp() AS is_current FROM nodes WHERE id = $1 AND NOT is_dead FOR SHARE
), sent AS MATERIALIZED (
    SELECT * FROM unnest($2::uuid[], $3::integer[], $4::integer[], $5::text[]) AS sent(game, event_offset, event_end, record)
), touched AS MATERIALIZED (
    SELECT *
    FROM unnest(
        $6::uuid[], $7::integer[], $8::boolean[], $9::bigint[], $10::uuid[],
        $13::uuid[], $14::integer[], $15::boolean[]
    ) AS touched(id, first_offset, starts, ended_us, request_id, tournament, number, counts)
    WHERE (SELECT is_current FROM lease)
), with_connected_bot AS MATERIALIZED (
    SELECT game FROM unnest($11::uuid[], $12::bytea[]) AS seats(game, bot)
    WHERE (SELECT true FROM bots WHERE name = seats.bot)
), created AS (
    INSERT INTO games
    SELECT id, $1, tournament IS NOT NULL OR (id IN (SELECT game FROM with_connected_bot)) IS TRUE,
        starts, ended_us, request_id
    FROM touched WHERE first_offset = 0
    -- In a fixed order, so that two nodes with copies of the same requests cannot deadlock.
    ORDER BY request_id
    ON CONFLICT DO NOTHING RETURNING id
), owned AS MATERIALIZED (
    SELECT id, first_offset,
        (SELECT event_end FROM log WHERE game = touched.id ORDER BY event_offset DESC LIMIT 1) AS log_end
    FROM touched WHERE (SELECT owner FROM games WHERE games.id = touched.id) = $1
), conflicting AS (
    -- A batch whose result was unknown is being retried. These games disagree with what is stored.
    SELECT game FROM sent
    WHERE (game IN (SELECT id FROM owned WHERE log_end > first_offset)) IS TRUE
    AND (SELECT record FROM log WHERE log.game = sent.game AND log.event_end > sent.event_offset ORDER BY event_offset LIMIT 1) <> record
), continued AS MATERIALIZED (
    SELECT id FROM owned WHERE log_end >= first_offset AND id NOT IN (SELECT game FROM conflicting)
), accepted AS MATERIALIZED (
    SELECT id FROM created UNION ALL SELECT id FROM continued
), logged AS (
    INSERT INTO log SELECT * FROM sent WHERE (game IN (SELECT id FROM accepted)) IS TRUE ON CONFLICT DO NOTHING
), phase_updated AS (
    -- Each of these rows exists, so this only updates.
    INSERT INTO games
    SELECT id, $1, false, starts, ended_us FROM touched
    WHERE (starts OR ended_us IS NOT NULL) AND (id IN (SELECT id FROM continued)) IS TRUE
    ON CONFLICT (id) DO UPDATE
    SET has_started = games.has_started OR excluded.has_started, ended_us = coalesce(games.ended_us, excluded.ended_us)
), tagged AS (
    INSERT INTO tags SELECT * FROM unnest($16::uuid[], $17::uuid[]) AS tags(tag, game)
    WHERE (game IN (SELECT id FROM created)) IS TRUE ON CONFLICT DO NOTHING
), scripted AS (
    INSERT INTO scripts SELECT * FROM unnest($18::text[], $19::uuid[], $20::text[], $21::bytea[]) ORDER BY 1
    ON CONFLICT DO NOTHING
), slots_filled AS (
    INSERT INTO tournament_games
    SELECT DISTINCT ON (tournament, number) tournament, number, id FROM touched
    WHERE counts AND (id IN (SELECT id FROM accepted)) IS TRUE ORDER BY tournament, number, id DESC
    ON CONFLICT (tournament, number) DO UPDATE SET game = excluded.game
)
SELECT (SELECT is_current FROM lease), ARRAY(SELECT id FROM accepted)
