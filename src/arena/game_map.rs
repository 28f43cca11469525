//! The map of the games in memory, and how long finished ones stay in it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::games_by_key::GamesByKey;
use super::limits::Limits;
use super::live_game::LiveGame;
use crate::compute::Changes;
use crate::error::{Error, Limit};
use crate::game::{GameId, IdempotencyKey, Phase, Record, Setup, Tick, TournamentId};

type GamesById = BTreeMap<GameId, Arc<LiveGame>>;

pub struct GameMap {
    /// Counts the games whose end callers can see.
    pub endings: Changes,
    index: Mutex<GameIndex>,
    max_unfinished: usize,
    max_finished: usize,
    keep_finished: Duration,
}

#[derive(Default)]
struct GameIndex {
    by_id: GamesById,
    /// The games that callers can see, by the phase in which they see them.
    by_phase: [GamesById; 3],
    by_request_id: BTreeMap<u128, GameId>,
    by_key: GamesByKey,
    /// Each with the time of its end, oldest first.
    finished: VecDeque<(Tick, GameId)>,
    /// How many games have left the front of `finished`.
    dropped: usize,
    is_closed: bool,
}

impl GameMap {
    pub(super) fn new(limits: &Limits) -> Self {
        Self {
            endings: Changes::default(),
            index: Mutex::default(),
            max_unfinished: limits.max_games,
            max_finished: limits.max_finished,
            keep_finished: limits.keep_finished,
        }
    }

    pub fn unfinished(&self) -> usize {
        self.index.lock().unfinished()
    }

    /// Whether the game is in memory, and is not being handed over to another node.
    pub fn owns(&self, id: GameId) -> bool {
        self.get(id).is_some_and(|game| !game.has_stopped_storing())
    }

    /// Scans all games, so it is only for a tournament that has just been restored.
    pub fn unfinished_games_of(&self, tournament: TournamentId) -> Vec<Arc<Setup>> {
        let mut games = self.all();
        games.retain(|game| game.setup.slot.is_some_and(|slot| slot.tournament == tournament));
        games.retain(|game| !game.read(|state| state.game.is_finished()));
        games.iter().map(|game| game.setup.clone()).collect()
    }

    /// How many finished games have been dropped, and up to `count` that are kept, from the number `from` on. Games
    /// are numbered from 1, in the order of their end.
    pub fn finished_from(&self, from: usize, count: usize) -> (usize, Vec<(usize, Arc<Setup>)>) {
        let index = self.index.lock();
        let skipped = from.saturating_sub(index.dropped + 1).min(index.finished.len());
        let numbered = (index.dropped + 1 + skipped..).zip(index.finished.range(skipped..));
        let kept = numbered.filter_map(|(number, (_, id))| Some((number, index.by_id.get(id)?.setup.clone())));
        (index.dropped, kept.take(count).collect())
    }

    /// A copy of the game, as callers see it.
    pub fn record_of(&self, id: GameId) -> Option<Record> {
        Some(self.get(id)?.read(|state| state.record()))
    }

    pub(super) fn get(&self, id: GameId) -> Option<Arc<LiveGame>> {
        self.index.lock().by_id.get(&id).cloned()
    }

    pub(super) fn all(&self) -> Vec<Arc<LiveGame>> {
        self.index.lock().by_id.values().cloned().collect()
    }

    pub(super) fn count(&self, phase: Phase) -> usize {
        self.index.lock().by_phase[phase as usize].len()
    }

    /// The game that an earlier copy of this request made. Fails if another request had the same id.
    pub(super) fn find_by_request(&self, key: IdempotencyKey) -> Result<Option<Arc<LiveGame>>, Error> {
        let index = self.index.lock();
        let Some(id) = index.by_request_id.get(&request_id_of(key)) else { return Ok(None) };
        match index.by_id.get(id) {
            Some(game) if game.setup.idempotency_key != Some(key) => Err(Error::RequestIdReused),
            found => Ok(found.cloned()),
        }
    }

    /// Lends `scan` the games that are older than `before`, newest first. The map is locked meanwhile.
    pub(super) fn scan_by_age<T>(
        &self,
        before: Option<GameId>,
        phase: Option<Phase>,
        scan: impl FnOnce(&mut dyn Iterator<Item = &Arc<LiveGame>>) -> T,
    ) -> T {
        let index = self.index.lock();
        let games = match phase {
            Some(phase) => &index.by_phase[phase as usize],
            None => &index.by_id,
        };
        let end = before.map_or(Bound::Unbounded, Bound::Excluded);
        scan(&mut games.range((Bound::Unbounded, end)).rev().map(|(_, game)| game))
    }

    /// Lends `scan` the finished games, the last to end first. Games are numbered in the order of their end, and only
    /// those below `before` are given. The map is locked meanwhile.
    pub(super) fn scan_by_end<T>(
        &self,
        before: usize,
        scan: impl FnOnce(&mut dyn Iterator<Item = (usize, &Arc<LiveGame>)>) -> T,
    ) -> T {
        let index = self.index.lock();
        let count = before.saturating_sub(index.dropped).min(index.finished.len());
        let latest_first = index.finished.range(..count).enumerate().rev();
        scan(&mut latest_first.filter_map(|(offset, (_, id))| Some((index.dropped + offset, index.by_id.get(id)?))))
    }

    /// Fails if the key that is creating this game has `limit` unfinished games already.
    pub(super) fn check_key_limit(&self, setup: &Setup, limit: Option<u32>) -> Result<(), Error> {
        self.index.lock().by_key.check_limit(setup, limit)
    }

    /// Fails if the map is closed or full.
    pub(super) fn insert_new(&self, game: Arc<LiveGame>) -> Result<(), Error> {
        let mut index = self.index.lock();
        if index.is_closed {
            return Err(Error::ShuttingDown);
        }
        Limit::Games.check("unfinished games", index.unfinished() + 1, self.max_unfinished)?;
        index.insert(game);
        Ok(())
    }

    /// No limit applies, since the game exists already.
    pub(super) fn insert_restored(&self, game: &Arc<LiveGame>, phase: Phase) {
        self.index.lock().insert(game.clone());
        self.change_phase(game, None, phase);
    }

    /// `from` is `None` for a game that callers could not see before.
    pub(super) fn change_phase(&self, game: &Arc<LiveGame>, from: Option<Phase>, to: Phase) {
        let by_phase = &mut self.index.lock().by_phase;
        let id = game.setup.id;
        let moved = from.and_then(|from| by_phase[from as usize].remove(&id));
        by_phase[to as usize].insert(id, moved.unwrap_or_else(|| game.clone()));
    }

    /// For a game that has not been marked finished. Does nothing if the game has been loaded again since.
    pub(super) fn remove(&self, game: &Arc<LiveGame>) {
        let mut index = self.index.lock();
        let id = game.setup.id;
        if !index.by_id.get(&id).is_some_and(|current| Arc::ptr_eq(current, game)) {
            return;
        }
        for games in &mut index.by_phase {
            games.remove(&id);
        }
        index.by_key.remove(&game.setup);
        index.remove_by_id(id);
    }

    pub(super) fn mark_finished(&self, setup: &Setup, now: Tick) {
        let mut index = self.index.lock();
        index.by_key.remove(setup);
        index.finished.push_back((now, setup.id));
        self.drop_expired_from(&mut index, now);
        drop(index);
        self.endings.announce();
    }

    /// Drops the finished games that are too old, or too many.
    pub(super) fn drop_expired(&self, now: Tick) {
        self.drop_expired_from(&mut self.index.lock(), now);
    }

    fn drop_expired_from(&self, index: &mut GameIndex, now: Tick) {
        while let Some(&(ended, id)) = index.finished.front()
            && (index.finished.len() > self.max_finished || now.since(ended) >= self.keep_finished)
        {
            index.finished.pop_front();
            index.dropped += 1;
            index.by_phase[Phase::Finished as usize].remove(&id);
            index.remove_by_id(id);
        }
    }

    /// Refuses new games from now on.
    pub(super) fn close(&self) {
        self.index.lock().is_closed = true;
    }

    pub(super) fn is_closed(&self) -> bool {
        self.index.lock().is_closed
    }
}

impl GameIndex {
    fn unfinished(&self) -> usize {
        self.by_id.len() - self.finished.len()
    }

    fn insert(&mut self, game: Arc<LiveGame>) {
        if let Some(key) = game.setup.idempotency_key {
            self.by_request_id.insert(request_id_of(key), game.setup.id);
        }
        self.by_key.add(&game.setup);
        self.by_id.insert(game.setup.id, game);
    }

    /// Also forgets the game's request id.
    fn remove_by_id(&mut self, id: GameId) {
        if let Some(game) = self.by_id.remove(&id)
            && let Some(key) = game.setup.idempotency_key
        {
            self.by_request_id.remove(&request_id_of(key));
        }
    }
}

fn request_id_of(key: IdempotencyKey) -> u128 {
    u128::from_ne_bytes(key.request_id)
}
