//! The live events of all games: one ring that every reader shares, and that no game waits for.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use tokio::sync::broadcast::error::RecvError;
use tokio::sync::broadcast::{self, Receiver, Sender};

use super::Arena;
use super::table::Table;
use crate::game::{Event, Filter, State};

/// An event, by its game and its index in that game's log.
type Entry = (Arc<Table>, usize);

/// The ring is made for its first reader.
#[derive(Default)]
pub(super) struct Feed(OnceLock<Sender<Entry>>);

pub struct FeedReader {
    entries: Receiver<Entry>,
    filter: Filter,
}

pub enum FeedUpdate {
    /// The state includes the event.
    Event(Event, State),
    /// Events were skipped. The reader goes on from the present.
    FellBehind,
}

impl Feed {
    pub fn announce(&self, table: &Arc<Table>, indices: Range<usize>) {
        if let Some(ring) = self.0.get() {
            indices.for_each(|index| drop(ring.send((table.clone(), index))));
        }
    }
}

impl Arena {
    /// The future is ready once any game has had an event, or any bot has come or gone, since this call.
    pub fn next_activity(&self) -> impl Future<Output = ()> + use<> {
        let (mut events, bots) =
            (self.watch_all(Filter::default()).entries, self.places.capacity_changed.clone().notified_owned());
        async move {
            tokio::select! {
                _ = events.recv() => {}
                () = bots => {}
            }
        }
    }

    pub fn watch_all(&self, filter: Filter) -> FeedReader {
        let ring = self.feed.0.get_or_init(|| broadcast::Sender::new(self.limits.max_feed_backlog));
        FeedReader { entries: ring.subscribe(), filter }
    }
}

impl FeedReader {
    /// Whether every announced event has been read.
    pub fn is_caught_up(&self) -> bool {
        self.entries.is_empty()
    }

    /// Cancel-safe.
    pub async fn next(&mut self) -> Option<FeedUpdate> {
        loop {
            match self.entries.recv().await {
                Ok((table, index)) if self.filter.matches(&table.setup) => {
                    return table.read(|live| {
                        let events = live.events().get(..=index)?;
                        Some(FeedUpdate::Event(events.last()?.clone(), State::after(&table.setup, events)))
                    });
                }
                Ok(_) => {}
                Err(RecvError::Closed) => return None,
                Err(RecvError::Lagged(_)) => {
                    self.entries = self.entries.resubscribe();
                    return Some(FeedUpdate::FellBehind);
                }
            }
        }
    }
}
