#!/usr/bin/env python3
"""Records each result of $REFEREE_SERVER exactly once, in results.db. Either program may be killed at any time."""

import sqlite3

import referee

db = sqlite3.connect("results.db")
db.execute("CREATE TABLE IF NOT EXISTS results (game_id, message, cursor)")
last = db.execute("SELECT cursor FROM results ORDER BY rowid DESC LIMIT 1").fetchone()

for cursor, game in referee.Client().results(after=last[0] if last else None):
    # The cursor is saved in the same transaction as its result.
    with db:
        db.execute("INSERT INTO results VALUES (?, ?, ?)", (game.id, game.outcome.message, cursor))
