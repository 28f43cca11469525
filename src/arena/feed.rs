//! The live events of all games: one ring that every reader shares, and that no game waits for.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Arena;
use crate::game::{Event, Filter, Setup, State};

/// An event, and its game as of that event.
pub struct News {
    pub event: Event,
    pub state: State,
}

pub(super) struct Feed {
    ring: Mutex<Ring>,
    max_backlog: usize,
}

#[derive(Default)]
struct Ring {
    /// Each with the number of readers that have yet to pass it, or that have left without doing so.
    entries: VecDeque<(Arc<News>, usize)>,
    /// The number of the first entry.
    start: u64,
    readers: usize,
}

/// A game as of its latest announced event, so that no event costs a replay of those before it.
/// It is kept only while the feed has readers.
#[derive(Default)]
pub(super) struct Bookmark(Option<Box<State>>);

pub struct FeedReader {
    arena: Arc<Arena>,
    filter: Filter,
    next: u64,
}

pub enum FeedUpdate {
    Event(Arc<News>),
    /// An event that the filter leaves out.
    Other,
    /// Events were skipped. The reader goes on from the present.
    FellBehind,
}

impl Feed {
    pub fn new(max_backlog: usize) -> Self {
        Self { ring: Mutex::default(), max_backlog: max_backlog.next_power_of_two() }
    }

    /// Announces those of a game's `events` that come after the first `known`.
    pub fn announce(&self, bookmark: &mut Bookmark, setup: &Arc<Setup>, events: &[Event], known: usize) {
        let ring = &mut *self.ring.lock();
        let state = bookmark.0.take();
        if ring.readers == 0 {
            return;
        }
        let mut state = state.unwrap_or_else(|| State::after(setup, &events[..known]).into());
        for event in &events[known..] {
            state.apply(event);
            if ring.entries.len() == self.max_backlog {
                ring.drop_first(1);
            }
            ring.entries
                .push_back((Arc::new(News { event: event.clone(), state: State::clone(&state) }), ring.readers));
        }
        bookmark.0 = Some(state).filter(|state| state.finish.is_none());
    }
}

impl Ring {
    fn end(&self) -> u64 {
        self.start + self.entries.len() as u64
    }

    fn drop_first(&mut self, count: usize) {
        self.entries.drain(..count);
        self.start += count as u64;
    }
}

impl FeedReader {
    /// Starts at the present.
    pub fn new(arena: Arc<Arena>, filter: Filter) -> Self {
        let next = {
            let mut ring = arena.feed.ring.lock();
            ring.readers += 1;
            ring.end()
        };
        Self { arena, filter, next }
    }

    /// `None` once it has caught up. [`Arena::activity`] tells when to ask again.
    pub fn try_next(&mut self) -> Option<FeedUpdate> {
        let mut ring = self.arena.feed.ring.lock();
        let Some(index) = self.next.checked_sub(ring.start).map(|index| index as usize) else {
            self.next = ring.end();
            return Some(FeedUpdate::FellBehind);
        };
        let (news, unread_by) = ring.entries.get_mut(index)?;
        let update =
            if self.filter.matches(&news.state.setup) { FeedUpdate::Event(news.clone()) } else { FeedUpdate::Other };
        self.next += 1;
        *unread_by -= 1;
        // Whoever still needed an earlier entry would need this one too.
        if *unread_by == 0 {
            ring.drop_first(index + 1);
        }
        Some(update)
    }
}

impl Drop for FeedReader {
    fn drop(&mut self) {
        let mut ring = self.arena.feed.ring.lock();
        ring.readers -= 1;
        if ring.readers == 0 {
            let all = ring.entries.len();
            ring.drop_first(all);
        }
    }
}
