//! Turns a batch of commits into the array parameters of `append.sql`, one array for each column.

use std::collections::{BTreeMap, BTreeSet};

use tokio_postgres::types::ToSql;
use uuid::Uuid;

use super::tags::{self, TagColumns};
use crate::game::{EventKind, GameId};
use crate::rules::Ply;
use crate::rules::script::ScriptSource;
use crate::store::{Commit, Error, format, time_to_sql};

/// The commits that one statement appends.
#[derive(Default)]
pub struct CommitBatch<'a> {
    records: RecordColumns,
    games: GameColumns<'a>,
    tags: TagColumns,
    scripts: ScriptColumns<'a>,
}

#[derive(Default)]
struct RecordColumns {
    games: Vec<Uuid>,
    offsets: Vec<i32>,
    ends: Vec<i32>,
    texts: Vec<String>,
}

#[derive(Default)]
struct GameColumns<'a> {
    ids: Vec<Uuid>,
    first_offsets: Vec<i32>,
    starts: Vec<bool>,
    ends: Vec<Option<i64>>,
    request_ids: Vec<Option<Uuid>>,
    tournaments: Vec<Option<Uuid>>,
    numbers: Vec<Option<i32>>,
    counts: Vec<bool>,
    /// These two have an item for each bot of each new game.
    bots_games: Vec<Uuid>,
    bots: Vec<&'a [u8]>,
}

#[derive(Default)]
struct ScriptColumns<'a> {
    hashes: Vec<&'a str>,
    tags: Vec<Uuid>,
    files: Vec<&'a str>,
    texts: Vec<&'a [u8]>,
}

impl<'a> CommitBatch<'a> {
    pub fn of(commits: &'a [Commit]) -> Result<Self, Error> {
        let mut batch = Self::default();
        let mut by_game = BTreeMap::<_, Vec<_>>::new();
        for commit in commits {
            let records = &mut batch.records;
            records.games.push(commit.setup.id.0);
            records.offsets.push(commit.offset as i32);
            records.ends.push((commit.offset + commit.events.len()) as i32);
            records.texts.push(format::encode(commit)?);
            by_game.entry(commit.setup.id).or_default().push(commit);
        }
        for commits in by_game.values() {
            batch.add_game(commits);
        }
        Ok(batch)
    }

    /// `commits` are all those of one game, in order.
    fn add_game(&mut self, commits: &[&'a Commit]) {
        let Some(&first) = commits.first() else { return };
        let last = commits[commits.len() - 1];
        let setup = &*first.setup;
        let is_new = first.offset == 0;

        let games = &mut self.games;
        games.ids.push(setup.id.0);
        games.first_offsets.push(first.offset as i32);
        games.starts.push(commits.iter().any(|commit| starts_play(commit)));
        games.ends.push(last.end_time().map(time_to_sql));
        games.tournaments.push(setup.slot.map(|slot| slot.tournament.0));
        games.numbers.push(setup.slot.map(|slot| slot.number.cast_signed()));
        games.counts.push(last.filled_slot().is_some());

        // The rest is needed only to insert a new game.
        if !is_new {
            games.request_ids.push(None);
            return;
        }
        games.request_ids.push(setup.idempotency_key.map(|key| Uuid::from_bytes(key.request_id)));
        for bot in setup.entrants.iter().filter_map(|entrant| entrant.bot.as_ref()) {
            games.bots_games.push(setup.id.0);
            games.bots.push(bot.as_bytes());
        }
        self.tags.add_game(setup);
        if let Some(script) = setup.rules.script() {
            self.add_script(script);
        }
    }

    fn add_script(&mut self, ScriptSource { file, text, hash }: &'a ScriptSource) {
        if !self.scripts.hashes.contains(&hash.as_str()) {
            self.scripts.hashes.push(hash);
            self.scripts.tags.push(tags::of_script(hash));
            self.scripts.files.push(file);
            self.scripts.texts.push(text.as_bytes());
        }
    }

    /// The rough size of the parameters.
    pub fn bytes(&self) -> usize {
        let records: usize = self.records.texts.iter().map(String::len).sum();
        let scripts: usize = self.scripts.texts.iter().map(|text| text.len()).sum();
        records + scripts + 2 * size_of_val(&self.tags.tags[..])
    }

    /// Stores no request id for these games, although their setup has one.
    pub fn drop_request_ids(&mut self, games: &BTreeSet<GameId>) {
        for (&id, request_id) in self.games.ids.iter().zip(&mut self.games.request_ids) {
            if games.contains(&GameId(id)) {
                *request_id = None;
            }
        }
    }

    pub fn games_except(&self, accepted: Vec<Uuid>) -> Vec<GameId> {
        let accepted = BTreeSet::from_iter(accepted);
        self.games.ids.iter().filter(|id| !accepted.contains(id)).copied().map(GameId).collect()
    }

    /// In the order of `append.sql`.
    pub fn parameters<'p>(&'p self, writer: &'p i64) -> [&'p (dyn ToSql + Sync); 21] {
        let Self { records, games, tags, scripts } = self;
        [
            writer,
            &records.games,
            &records.offsets,
            &records.ends,
            &records.texts,
            &games.ids,
            &games.first_offsets,
            &games.starts,
            &games.ends,
            &games.request_ids,
            &games.bots_games,
            &games.bots,
            &games.tournaments,
            &games.numbers,
            &games.counts,
            &tags.tags,
            &tags.games,
            &scripts.hashes,
            &scripts.tags,
            &scripts.files,
            &scripts.texts,
        ]
    }
}

/// Whether the commit has the game's first turn, or a turn that starts afresh. Every other turn follows a move.
fn starts_play(commit: &Commit) -> bool {
    let has = |is_kind: fn(&EventKind) -> bool| commit.events.iter().any(|event| is_kind(&event.kind));
    has(|kind| matches!(kind, EventKind::TurnStarted { .. })) && (commit.offset == 0 || !has(is_a_move))
}

/// The ply of a side that has left is no move, and may come before the game's first turn.
fn is_a_move(kind: &EventKind) -> bool {
    match kind {
        EventKind::MovePlayed { played: Ply::Scripted(frame), .. } => !frame.true_text().is_empty(),
        other => matches!(other, EventKind::MovePlayed { .. }),
    }
}
