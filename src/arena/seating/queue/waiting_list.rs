//! Decides which waiting game gets its seats next.
//!
//! Games with the same pools stand in one line, and only the first of each line counts. Of those, the
//! earliest that fits is next. One that does not fit closes the pools that it is short of to later games,
//! and keeps its seats in the others, so that it cannot starve. One that is behind a closed pool, or whose
//! bot is away, keeps nothing: it would only hold others up.
//!
//! Challenges stand behind all other games. To those, a seat that a challenge holds counts as free.
//!
//! Each pool remembers where it is closed. So a change is worked out in the pools that it touches, in
//! a step for each line of theirs, and spreads only to pools that it makes a difference to.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};

use foldhash::HashMap;

use crate::game::GameId;
use crate::rules::Side;

/// The earlier goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum QueuePriority {
    Normal,
    Challenge,
}

/// Where a game stands in line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueuePosition {
    pub priority: QueuePriority,
    pub game: GameId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PoolId(usize);

/// The pool of each of a game's seats, sorted, and then [`NO_SEAT`] for each side that it lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SeatsNeeded([u32; Side::MAX]);

const NO_SEAT: u32 = u32::MAX;

/// Each waiting game has a value, which is handed back when it is admitted.
pub struct WaitingList<T> {
    pools: Vec<SeatPool>,
    /// Each oldest first.
    lines: HashMap<SeatsNeeded, BTreeMap<QueuePosition, T>>,
    /// Pools whose `open_to` may be out of date, from the first game that it may matter to.
    stale: BTreeSet<(OpenTo, PoolId)>,
    /// Includes every game that fits, once nothing is stale.
    candidates: BTreeSet<(QueuePosition, SeatsNeeded)>,
    #[cfg(test)]
    recomputations: usize,
}

struct SeatPool {
    capacity: usize,
    /// By priority. May exceed a capacity that has shrunk.
    taken: [usize; 2],
    /// The first game of each line that needs this pool.
    queue_heads: BTreeMap<QueuePosition, SeatsNeeded>,
    open_to: OpenTo,
}

/// Which games a pool is open to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum OpenTo {
    /// Its bot is away.
    Nobody,
    /// The first game that it has too few seats for, and earlier ones.
    UpTo(QueuePosition),
    Everyone,
}

impl SeatPool {
    /// The seats that a game of this priority cannot have.
    fn taken_for(&self, priority: QueuePriority) -> usize {
        self.taken[..=priority as usize].iter().sum()
    }
}

impl SeatsNeeded {
    /// `None` for a game that needs no seat.
    pub fn of(pools: impl IntoIterator<Item = PoolId>) -> Option<Self> {
        let mut seats = [NO_SEAT; Side::MAX];
        for (seat, pool) in seats.iter_mut().zip(pools) {
            *seat = pool.0 as u32;
        }
        seats.sort_unstable();
        (seats[0] != NO_SEAT).then_some(Self(seats))
    }

    pub fn seats(self) -> impl Iterator<Item = PoolId> {
        self.0.into_iter().take_while(|&seat| seat != NO_SEAT).map(|seat| PoolId(seat as usize))
    }

    fn seats_in(self, pool: PoolId) -> usize {
        self.seats().filter(|&other| other == pool).count()
    }

    fn other_than(self, pool: PoolId) -> impl Iterator<Item = PoolId> {
        self.seats().filter(move |&other| other != pool)
    }
}

impl<T> Default for WaitingList<T> {
    fn default() -> Self {
        Self {
            pools: Vec::new(),
            lines: HashMap::default(),
            stale: BTreeSet::new(),
            candidates: BTreeSet::new(),
            #[cfg(test)]
            recomputations: 0,
        }
    }
}

impl<T> WaitingList<T> {
    pub fn add_pool(&mut self) -> PoolId {
        self.pools.push(SeatPool { capacity: 0, taken: [0; 2], queue_heads: BTreeMap::new(), open_to: OpenTo::Nobody });
        PoolId(self.pools.len() - 1)
    }

    pub fn capacity(&self, pool: PoolId) -> usize {
        self.pools[pool.0].capacity
    }

    pub fn taken(&self, pool: PoolId) -> usize {
        self.taken_for(pool, QueuePriority::Challenge)
    }

    /// The seats that a game of this priority cannot have.
    pub fn taken_for(&self, pool: PoolId, priority: QueuePriority) -> usize {
        self.pools[pool.0].taken_for(priority)
    }

    pub fn set_capacity(&mut self, pool: PoolId, capacity: usize) {
        self.pools[pool.0].capacity = capacity;
        self.stale.insert((OpenTo::Nobody, pool));
        // A game with several seats here may have become too large, or small enough, for its other pools to serve.
        for (&game, &need) in self.pools[pool.0].queue_heads.iter().filter(|(_, need)| need.seats_in(pool) > 1) {
            self.stale.extend(need.other_than(pool).map(|other| (OpenTo::UpTo(game), other)));
        }
    }

    /// Admits a game without queueing it, if nobody waits for its pools and there is room.
    pub fn take_at_once(&mut self, need: SeatsNeeded, priority: QueuePriority) -> bool {
        let is_free = need.seats().all(|pool| {
            self.pools[pool.0].queue_heads.is_empty() && self.taken(pool) + need.seats_in(pool) <= self.capacity(pool)
        });
        if is_free {
            for pool in need.seats() {
                self.take(pool, priority);
            }
        }
        is_free
    }

    pub fn take(&mut self, pool: PoolId, priority: QueuePriority) {
        self.pools[pool.0].taken[priority as usize] += 1;
        self.note_use_of(pool);
    }

    pub fn give_back(&mut self, pool: PoolId, priority: QueuePriority) {
        let taken = &mut self.pools[pool.0].taken[priority as usize];
        *taken = taken.saturating_sub(1);
        self.note_use_of(pool);
    }

    pub fn join(&mut self, need: SeatsNeeded, game: QueuePosition, value: T) {
        self.change_line(need, |line| line.insert(game, value));
    }

    /// `None` if the game is not in that line.
    pub fn leave(&mut self, need: SeatsNeeded, game: QueuePosition) -> Option<T> {
        self.change_line(need, |line| line.remove(&game))
    }

    /// Gives seats to the next game that fits. After any change, call it until there is none.
    pub fn admit_next(&mut self) -> Option<T> {
        while let Some((_, pool)) = self.stale.pop_first() {
            self.recompute(pool);
        }
        while let Some((game, need)) = self.candidates.pop_first() {
            let fits = |usage: &SeatPool| usage.open_to > OpenTo::UpTo(game) && usage.queue_heads.contains_key(&game);
            if need.seats().all(|pool| fits(&self.pools[pool.0])) && self.could_ever_fit(need) {
                for pool in need.seats() {
                    self.take(pool, game.priority);
                }
                return self.leave(need, game);
            }
        }
        None
    }

    /// Whether the game would fit if no seat were taken.
    fn could_ever_fit(&self, need: SeatsNeeded) -> bool {
        need.seats().all(|pool| need.seats_in(pool) <= self.capacity(pool))
    }

    fn note_use_of(&mut self, pool: PoolId) {
        if !self.pools[pool.0].queue_heads.is_empty() {
            self.stale.insert((OpenTo::Nobody, pool));
        }
    }

    fn change_line<R>(&mut self, need: SeatsNeeded, change: impl FnOnce(&mut BTreeMap<QueuePosition, T>) -> R) -> R {
        let line = self.lines.entry(need).or_default();
        let old_first = line.keys().next().copied();
        let changed = change(line);
        let new_first = line.keys().next().copied();
        if new_first.is_none() {
            self.lines.remove(&need);
        }
        if new_first != old_first {
            for pool in need.seats() {
                let usage = &mut self.pools[pool.0];
                if let Some(game) = old_first {
                    usage.queue_heads.remove(&game);
                }
                if let Some(game) = new_first {
                    usage.queue_heads.insert(game, need);
                }
                let earliest = old_first.into_iter().chain(new_first).min().map(OpenTo::UpTo);
                if let Some(earliest) = earliest
                    && earliest <= usage.open_to
                {
                    self.stale.insert((earliest, pool));
                }
            }
        }
        changed
    }

    /// Works out which games `pool` is open to, given which the other pools are open to.
    fn recompute(&mut self, pool: PoolId) {
        #[cfg(test)]
        (self.recomputations += 1);
        let usage = &self.pools[pool.0];
        let other_open_to = |need: SeatsNeeded| {
            let others = need.other_than(pool).map(|other| self.pools[other.0].open_to);
            others.min().unwrap_or(OpenTo::Everyone)
        };
        let mut kept = 0;
        let mut open_to = if usage.capacity == 0 { OpenTo::Nobody } else { OpenTo::Everyone };
        for (&game, &need) in usage.queue_heads.iter().take_while(|_| usage.capacity > 0) {
            let wanted = need.seats_in(pool);
            if !self.could_ever_fit(need) || other_open_to(need) < OpenTo::UpTo(game) {
                continue;
            }
            if usage.taken_for(game.priority) + kept + wanted > usage.capacity {
                open_to = OpenTo::UpTo(game);
                break;
            }
            kept += wanted;
            if other_open_to(need) > OpenTo::UpTo(game) {
                self.candidates.insert((game, need));
            }
        }
        let old_open_to = std::mem::replace(&mut self.pools[pool.0].open_to, open_to);
        self.propagate(pool, old_open_to.min(open_to), old_open_to.max(open_to));
    }

    /// `pool` has opened or closed to the games after `near`, as far as `far`. That matters to each other pool
    /// that is open to such a game.
    fn propagate(&mut self, pool: PoolId, near: OpenTo, far: OpenTo) {
        let start = match near {
            OpenTo::Nobody => Unbounded,
            OpenTo::UpTo(game) => Excluded(game),
            OpenTo::Everyone => return,
        };
        let games =
            self.pools[pool.0].queue_heads.range((start, Unbounded)).map(|(&game, &need)| (OpenTo::UpTo(game), need));
        for (game, need) in games.take_while(|&(game, _)| game <= far) {
            for other in need.other_than(pool).filter(|other| game <= self.pools[other.0].open_to) {
                self.stale.insert((game, other));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;
    use crate::random::Rng;

    type Waiting = (QueuePosition, SeatsNeeded);

    /// The rule at the top of this file, worked out afresh over all lines.
    fn next_by_the_rule(lines: &WaitingList<Waiting>) -> Option<Waiting> {
        let queue_heads: BTreeSet<_> = lines.lines.values().filter_map(|line| line.values().next().copied()).collect();
        let mut closed = BTreeSet::new();
        let mut kept = vec![0; lines.pools.len()];
        queue_heads.into_iter().find(|&(game, need)| {
            if need.seats().any(|pool| closed.contains(&pool) || lines.capacity(pool) < need.seats_in(pool)) {
                return false;
            }
            for pool in need.seats() {
                kept[pool.0] += 1;
            }
            let is_short = |pool: &PoolId| lines.taken_for(*pool, game.priority) + kept[pool.0] > lines.capacity(*pool);
            let short: Vec<_> = need.seats().filter(is_short).collect();
            closed.extend(short.iter().copied());
            short.is_empty()
        })
    }

    #[test]
    fn it_admits_what_the_rule_says_whatever_happens() {
        let mut admissions = 0;
        for seed in 0..60 {
            let mut lines = WaitingList::default();
            let mut rng = Rng::new(seed, 0);
            let pools: Vec<_> = (0..2 + seed % 7).map(|_| lines.add_pool()).collect();
            let mut waiting = Vec::<Waiting>::new();
            let mut held = Vec::new();
            for step in 0..600 {
                let [first, second, third] = [(); 3].map(|()| *rng.pick(&pools).unwrap());
                match rng.next_seed() % 10 {
                    0 => lines.set_capacity(first, rng.next_seed() as usize % 4),
                    1 => {
                        if let Some((game, need)) = rng.take(&mut waiting) {
                            lines.leave(need, game);
                        }
                    }
                    2..=5 => {
                        if let Some((pool, priority)) = rng.take(&mut held) {
                            lines.give_back(pool, priority);
                        }
                    }
                    kind => {
                        // Games do not always join in the order of their age.
                        let game = GameId(Uuid::from_u64_pair(step + rng.next_seed() % 50, step));
                        let priority = *rng.pick(&[QueuePriority::Normal, QueuePriority::Challenge]).unwrap();
                        let game = QueuePosition { priority, game };
                        let need =
                            SeatsNeeded::of([first, second, third, first].into_iter().take(kind as usize - 5)).unwrap();
                        lines.join(need, game, (game, need));
                        waiting.push((game, need));
                    }
                }
                // Admissions may lag behind the changes.
                while !rng.next_seed().is_multiple_of(8) {
                    let expected = next_by_the_rule(&lines);
                    assert_eq!(lines.admit_next(), expected, "seed {seed}, step {step}");
                    let Some((game, need)) = expected else { break };
                    held.extend(need.seats().map(|pool| (pool, game.priority)));
                    admissions += 1;
                }
            }
        }
        assert!(admissions > 2000, "{admissions}");
    }

    fn reviews_a_game_in_a_round_among(bots: usize) -> usize {
        let mut lines = WaitingList::default();
        let mut rng = Rng::new(1, 0);
        let pools: Vec<_> = (0..bots).map(|_| lines.add_pool()).collect();
        for &pool in &pools {
            lines.set_capacity(pool, 1);
        }
        let mut pairs: Vec<_> = (0..bots).flat_map(|x| (0..x).map(move |o| (x, o))).collect();
        rng.shuffle(&mut pairs);
        let mut playing = Vec::new();
        let mut played = 0;
        for (number, &(x, o)) in (0..).zip(&pairs) {
            let need = SeatsNeeded::of([pools[x], pools[o]]).unwrap();
            lines.join(
                need,
                QueuePosition { priority: QueuePriority::Normal, game: GameId(Uuid::from_u128(number)) },
                need,
            );
            playing.extend(std::iter::from_fn(|| lines.admit_next()));
        }
        while let Some(need) = rng.take(&mut playing) {
            played += 1;
            for pool in need.seats() {
                lines.give_back(pool, QueuePriority::Normal);
            }
            playing.extend(std::iter::from_fn(|| lines.admit_next()));
        }
        assert_eq!(played, pairs.len());
        lines.recomputations / played
    }

    #[test]
    fn a_game_concerns_a_few_pools_however_many_there_are() {
        for bots in [30, 120] {
            let recomputations = reviews_a_game_in_a_round_among(bots);
            assert!(recomputations <= 12, "{recomputations} among {bots}");
        }
    }
}
