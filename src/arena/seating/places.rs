//! Limited capacity. A game takes both its places at once or waits, first come first served.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use crate::game::GameId;
use crate::rules::BySide;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pool {
    /// Shared by all spawned bots.
    Processes,
    /// A connected bot's own.
    Bot(Arc<str>),
}

/// A game's pools, sorted, with one entry for each place.
type Need = Vec<Pool>;

fn places_in(need: &Need, pool: &Pool) -> usize {
    need.iter().filter(|&other| other == pool).count()
}

#[derive(Default)]
pub struct Places {
    book: Mutex<Book>,
    pub capacity_changed: Arc<Notify>,
}

#[derive(Default)]
struct Book {
    pools: BTreeMap<Pool, Usage>,
    /// The games that wait, oldest first. Only the first of each line can be next.
    lines: BTreeMap<Need, BTreeMap<GameId, oneshot::Sender<()>>>,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    capacity: usize,
    /// May exceed a capacity that has shrunk.
    taken: usize,
}

/// Given back when dropped.
pub struct Place<'a> {
    places: &'a Places,
    pool: Pool,
}

/// A place in a line. Dropping it leaves the line, or gives back what it was just granted.
struct Ticket<'a> {
    places: &'a Places,
    need: Need,
    game: GameId,
}

impl Places {
    pub fn capacity(&self, pool: &Pool) -> usize {
        self.book.lock().usage(pool).capacity
    }

    pub fn taken(&self, pool: &Pool) -> usize {
        self.book.lock().usage(pool).taken
    }

    pub fn set_capacity(&self, pool: Pool, capacity: usize) {
        let mut book = self.book.lock();
        book.pools.entry(pool).or_default().capacity = capacity;
        book.admit();
        self.capacity_changed.notify_waiters();
    }

    /// Cancel-safe.
    pub async fn take(&self, game: GameId, pools: &BySide<Option<Pool>>) -> BySide<Option<Place<'_>>> {
        let mut need: Need = pools.iter().flatten().cloned().collect();
        need.sort();
        if !need.is_empty() && !self.book.lock().take_at_once(&need) {
            let (grant, granted) = oneshot::channel();
            self.book.lock().join(need.clone(), game, grant);
            let mut ticket = Ticket { places: self, need, game };
            let _ = granted.await;
            ticket.need.clear();
        }
        self.hold(pools)
    }

    /// For a game that had its places before a restart: it takes them again, free or not.
    pub fn take_back(&self, pools: &BySide<Option<Pool>>) -> BySide<Option<Place<'_>>> {
        self.book.lock().take(pools.iter().flatten());
        self.hold(pools)
    }

    fn hold(&self, pools: &BySide<Option<Pool>>) -> BySide<Option<Place<'_>>> {
        BySide::from_fn(|side| pools[side].clone().map(|pool| Place { places: self, pool }))
    }
}

impl Book {
    fn usage(&self, pool: &Pool) -> Usage {
        self.pools.get(pool).copied().unwrap_or_default()
    }

    /// Spares a game the line, if nobody is in it and there is room.
    fn take_at_once(&mut self, need: &Need) -> bool {
        let has_room = |pool| self.usage(pool).taken + places_in(need, pool) <= self.usage(pool).capacity;
        let is_free = self.lines.is_empty() && need.iter().all(has_room);
        if is_free {
            self.take(need);
        }
        is_free
    }

    fn take<'a>(&mut self, pools: impl IntoIterator<Item = &'a Pool>) {
        pools.into_iter().for_each(|pool| self.pools.entry(pool.clone()).or_default().taken += 1);
    }

    fn give_back(&mut self, pools: &[Pool]) {
        for pool in pools {
            if let Some(usage) = self.pools.get_mut(pool) {
                usage.taken = usage.taken.saturating_sub(1);
            }
        }
        self.admit();
    }

    fn join(&mut self, need: Need, game: GameId, grant: oneshot::Sender<()>) {
        self.lines.entry(need).or_default().insert(game, grant);
        self.admit();
    }

    fn leave(&mut self, need: &Need, game: GameId) -> Option<oneshot::Sender<()>> {
        let line = self.lines.get_mut(need)?;
        let grant = line.remove(&game);
        if line.is_empty() {
            self.lines.remove(need);
        }
        grant
    }

    fn admit(&mut self) {
        while let Some((game, need)) = self.next_to_admit() {
            if let Some(grant) = self.leave(&need, game) {
                let _ = grant.send(());
            }
            self.take(&need);
        }
    }

    /// The earliest game that fits. One that does not fit closes the pools that it is short of to
    /// later games, and keeps its places in the others, so that it cannot starve. One that is
    /// behind a closed pool, or whose bot is away, keeps nothing: it would only hold others up.
    fn next_to_admit(&self) -> Option<(GameId, Need)> {
        let firsts = self.lines.iter().filter_map(|(need, line)| Some((*line.keys().next()?, need)));
        let mut closed = BTreeSet::new();
        let mut kept = BTreeMap::<&Pool, usize>::new();
        for (game, need) in firsts.collect::<BTreeSet<_>>() {
            let is_away = |pool| self.usage(pool).capacity < places_in(need, pool);
            if need.iter().any(|pool| closed.contains(pool) || is_away(pool)) {
                continue;
            }
            need.iter().for_each(|pool| *kept.entry(pool).or_default() += 1);
            let is_short =
                |&pool: &&Pool| self.usage(pool).taken + kept.get(pool).unwrap_or(&0) > self.usage(pool).capacity;
            let closed_before = closed.len();
            closed.extend(need.iter().filter(is_short));
            if closed.len() == closed_before {
                return Some((game, need.clone()));
            }
        }
        None
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.places.book.lock().give_back(std::slice::from_ref(&self.pool));
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let mut book = self.places.book.lock();
        let was_in_line = book.leave(&self.need, self.game).is_some();
        book.give_back(if was_in_line { &[] } else { &self.need });
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use futures_util::future::BoxFuture;

    use super::*;

    fn places(capacities: &[(&str, usize)]) -> Places {
        let places = Places::default();
        capacities.iter().for_each(|&(name, capacity)| places.set_capacity(Pool::Bot(name.into()), capacity));
        places
    }

    struct Game<'a>(BoxFuture<'a, BySide<Option<Place<'a>>>>, Option<BySide<Option<Place<'a>>>>);

    impl<'a> Game<'a> {
        /// An empty name is a player who needs no place.
        fn new(places: &'a Places, names: [&str; 2]) -> Self {
            let [x, o] = names.map(|name| (!name.is_empty()).then(|| Pool::Bot(name.into())));
            let mut game =
                Self(async { places.take(GameId(uuid::Uuid::now_v7()), &BySide { x, o }).await }.boxed(), None);
            game.is_admitted();
            game
        }

        fn is_admitted(&mut self) -> bool {
            self.1 = self.1.take().or_else(|| (&mut self.0).now_or_never());
            self.1.is_some()
        }
    }

    #[test]
    fn a_later_game_does_not_take_the_place_that_an_earlier_one_waits_to_pair() {
        let places = places(&[("a", 2)]);
        let [first, mut pair, mut single] = [["a", ""], ["a", "a"], ["a", ""]].map(|names| Game::new(&places, names));
        assert!(!pair.is_admitted() && !single.is_admitted());
        drop(first);
        assert!(pair.is_admitted() && !single.is_admitted());
        drop(pair);
        assert!(single.is_admitted());
    }

    #[test]
    fn a_long_line_for_one_bot_keeps_only_one_place_of_another() {
        let places = places(&[("slow", 1), ("b", 2), ("c", 1)]);
        let names = [["slow", ""], ["slow", "b"], ["slow", "b"], ["slow", "c"], ["b", "c"], ["b", ""]];
        let mut games = names.map(|names| Game::new(&places, names));
        assert_eq!(games.each_mut().map(Game::is_admitted), [true, false, false, false, true, false]);
    }

    #[test]
    fn games_of_an_absent_bot_hold_nobody_up_and_keep_their_order() {
        let places = places(&[("b", 1)]);
        let [mut first, mut second, mut other] =
            [["away", "b"], ["away", ""], ["b", ""]].map(|names| Game::new(&places, names));
        assert!(other.is_admitted());
        drop(other);
        places.set_capacity(Pool::Bot("away".into()), 1);
        assert!(!second.is_admitted() && first.is_admitted());
    }

    #[test]
    fn a_game_that_stops_waiting_loses_no_place() {
        let places = places(&[("a", 1)]);
        let [first, in_line, granted_unawares] = [["a", ""]; 3].map(|names| Game::new(&places, names));
        drop((in_line, first, granted_unawares));
        let mut games = [["a", ""]; 2].map(|names| Game::new(&places, names));
        assert_eq!(games.each_mut().map(Game::is_admitted), [true, false]);
    }
}
