//! Limited capacity. A game takes both its places at once or waits, first come first served.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::rules::BySide;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pool {
    /// Shared by all spawned bots.
    Processes,
}

/// A game's pools, sorted, with one entry for each place.
type Need = Vec<Pool>;

#[derive(Default)]
pub(super) struct Places(Mutex<Book>);

#[derive(Default)]
struct Book {
    /// Negative while more are taken than a reduced capacity allows.
    free: BTreeMap<Pool, isize>,
    /// The games that wait, by ticket. Only the first of each line can be next.
    lines: BTreeMap<Need, BTreeMap<u64, oneshot::Sender<()>>>,
    next_ticket: u64,
}

/// Given back when dropped.
pub(super) struct Place<'a> {
    places: &'a Places,
    pool: Pool,
}

/// A place in a line. Dropping it leaves the line, or gives back what it was just granted.
struct Ticket<'a> {
    places: &'a Places,
    need: Need,
    number: u64,
}

impl Places {
    pub fn add(&self, pool: Pool, change: isize) {
        let mut book = self.0.lock();
        book.add(pool, change);
        book.admit();
    }

    /// Cancel-safe.
    pub async fn take(&self, pools: BySide<Option<Pool>>) -> BySide<Option<Place<'_>>> {
        let mut need: Need = pools.iter().flatten().cloned().collect();
        need.sort();
        if !need.is_empty() {
            let (grant, granted) = oneshot::channel();
            let mut ticket = Ticket { places: self, number: self.0.lock().join(need.clone(), grant), need };
            let _ = granted.await;
            ticket.need.clear();
        }
        BySide::from_fn(|side| pools[side].clone().map(|pool| Place { places: self, pool }))
    }
}

impl Book {
    fn add(&mut self, pool: Pool, change: isize) {
        let free = self.free.remove(&pool).unwrap_or(0) + change;
        if free != 0 {
            self.free.insert(pool, free);
        }
    }

    fn join(&mut self, need: Need, grant: oneshot::Sender<()>) -> u64 {
        self.next_ticket += 1;
        self.lines.entry(need).or_default().insert(self.next_ticket, grant);
        self.admit();
        self.next_ticket
    }

    fn leave(&mut self, need: &Need, number: u64) -> Option<oneshot::Sender<()>> {
        let line = self.lines.get_mut(need)?;
        let grant = line.remove(&number);
        if line.is_empty() {
            self.lines.remove(need);
        }
        grant
    }

    fn admit(&mut self) {
        while let Some((number, need)) = self.next_to_admit() {
            if let Some(grant) = self.leave(&need, number) {
                let _ = grant.send(());
            }
            need.into_iter().for_each(|pool| self.add(pool, -1));
        }
    }

    /// The earliest game that fits. One that does not fit closes the pools that it is short of to
    /// later games, and keeps its places in the others, so that it cannot starve. One that is
    /// itself behind a closed pool keeps nothing, so that a long line holds up only its own pool.
    fn next_to_admit(&self) -> Option<(u64, Need)> {
        let firsts = self.lines.iter().filter_map(|(need, line)| Some((*line.keys().next()?, need)));
        let mut closed = BTreeSet::new();
        let mut kept = BTreeMap::<&Pool, isize>::new();
        for (number, need) in firsts.collect::<BTreeSet<_>>() {
            if need.iter().any(|pool| closed.contains(pool)) {
                continue;
            }
            need.iter().for_each(|pool| *kept.entry(pool).or_default() += 1);
            let closed_before = closed.len();
            closed.extend(need.iter().filter(|&pool| kept.get(pool) > Some(self.free.get(pool).unwrap_or(&0))));
            if closed.len() == closed_before {
                return Some((number, need.clone()));
            }
        }
        None
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.places.add(self.pool.clone(), 1);
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let mut book = self.places.0.lock();
        if book.leave(&self.need, self.number).is_none() {
            self.need.drain(..).for_each(|pool| book.add(pool, 1));
        }
        book.admit();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn processes(count: usize) -> BySide<Option<Pool>> {
        BySide { x: Some(Pool::Processes), o: (count == 2).then_some(Pool::Processes) }
    }

    #[test]
    fn a_later_game_does_not_take_the_place_that_an_earlier_one_waits_to_pair() {
        let places = Places::default();
        places.add(Pool::Processes, 2);
        let first = places.take(processes(1)).now_or_never().unwrap();
        let mut pair = places.take(processes(2)).boxed();
        let mut single = places.take(processes(1)).boxed();
        assert!((&mut pair).now_or_never().is_none());
        assert!((&mut single).now_or_never().is_none());

        drop(first);
        assert!((&mut single).now_or_never().is_none());
        drop(pair.now_or_never().unwrap());
        assert!(single.now_or_never().is_some());
    }

    #[test]
    fn a_game_that_stops_waiting_loses_no_place() {
        let places = Places::default();
        let mut in_line = places.take(processes(2)).boxed();
        let mut granted_unawares = places.take(processes(1)).boxed();
        assert!((&mut in_line).now_or_never().is_none());
        assert!((&mut granted_unawares).now_or_never().is_none());
        places.add(Pool::Processes, 1);
        drop((in_line, granted_unawares));

        let held = places.take(processes(1)).now_or_never();
        assert!(held.is_some() && places.take(processes(1)).now_or_never().is_none());
    }
}
