//! The commits that are waiting for the store, and whether the store is working.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use super::live_game::LiveGame;
use crate::error::Error;
use crate::game::GameId;
use crate::store::Commit;

/// Keeps one transaction, and the burst of answers that follows it, short.
pub(super) const MAX_GROUP: usize = 4096;

/// So that a slow link carries a group well within its timeout. A single commit may be larger.
const MAX_GROUP_BYTES: usize = 512 * 1024;

/// The [committer](super::committer) empties it.
pub struct CommitQueue {
    /// Without a store, nothing is ever queued.
    pub has_store: bool,
    pub(super) has_work: Arc<Notify>,
    /// Why the store is unavailable, while it is.
    pub(super) outage: watch::Sender<Option<String>>,
    /// Bounded by the games in memory: a game stays there until its end is stored, and no game is made in an outage.
    queue: Mutex<VecDeque<(Arc<LiveGame>, Commit)>>,
    /// When the queue was first seen to hold a full group, while it does.
    full_since: Mutex<Option<Instant>>,
}

impl CommitQueue {
    pub(super) fn new(has_store: bool) -> Self {
        Self {
            has_store,
            has_work: Arc::default(),
            outage: watch::Sender::new(None),
            queue: Mutex::default(),
            full_since: Mutex::default(),
        }
    }

    /// Fails during an outage.
    pub fn check_store(&self) -> Result<(), Error> {
        if self.has_store
            && let Some(why) = &*self.outage.borrow()
        {
            return Err(Error::StoreUnavailable(why.clone()));
        }
        Ok(())
    }

    /// The receiver holds why the store is unavailable, while it is.
    pub fn watch_outage(&self) -> watch::Receiver<Option<String>> {
        self.outage.subscribe()
    }

    pub(super) fn push(&self, live_game: Arc<LiveGame>, commit: Commit) {
        self.queue.lock().push_back((live_game, commit));
        self.has_work.notify_one();
    }

    /// Takes the commits for one transaction, and their games.
    pub(super) fn take_group(&self) -> (Vec<Arc<LiveGame>>, Vec<Commit>) {
        let mut queue = self.queue.lock();
        let mut scripts = HashSet::new();
        let mut bytes = 0;
        let mut count = 0;
        for (_, commit) in queue.iter().take(MAX_GROUP) {
            bytes += commit.bytes();
            // A new game's script is sent too, once for each group.
            if commit.offset == 0
                && let Some(script) = commit.setup.rules.script()
                && scripts.insert(&script.hash)
            {
                bytes += script.text.len();
            }
            if bytes > MAX_GROUP_BYTES && count > 0 {
                break;
            }
            count += 1;
        }
        queue.drain(..count).unzip()
    }

    pub(super) fn discard_commits_of(&self, games: &BTreeSet<GameId>) {
        self.queue.lock().retain(|(live_game, _)| !games.contains(&live_game.setup.id));
    }

    /// Wakes the callers who are waiting for a queued commit.
    pub(super) fn wake_waiters(&self) {
        for (live_game, _) in self.queue.lock().iter() {
            live_game.wake_all();
        }
    }

    /// For how long a full group has been waiting; call this often. A slow disk that keeps up has no lag.
    pub(super) fn lag(&self) -> Duration {
        let is_full = self.queue.lock().len() >= MAX_GROUP;
        let mut full_since = self.full_since.lock();
        if is_full {
            return full_since.get_or_insert_with(Instant::now).elapsed();
        }
        *full_since = None;
        Duration::ZERO
    }
}

impl Drop for CommitQueue {
    /// Lets the committer's task end.
    fn drop(&mut self) {
        self.has_work.notify_one();
    }
}
