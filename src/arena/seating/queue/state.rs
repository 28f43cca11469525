//! What the queue keeps behind its lock: the pools, their lines, and the challenges that hold seats.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::waiting_list::{PoolId, QueuePosition, QueuePriority, SeatsNeeded, WaitingList};
use crate::compute::Changes;
use crate::game::GameId;
use crate::rules::{BySide, Side};

/// More games than this, as when a bot with a long line comes back, are admitted over several rounds.
pub const ADMISSIONS_PER_ROUND: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Pool {
    /// Shared by all spawned bots.
    Processes,
    /// A connected bot's own.
    Bot(Arc<str>),
}

#[derive(Default)]
pub struct QueueState {
    /// Each with a signal for when its capacity changes, unless it stays enough for any game.
    pools: HashMap<Pool, (PoolId, Changes)>,
    pub waiting: WaitingList<(WaitingGame, AdmissionSender)>,
    /// The seats that challenges hold in each pool. The key has the seat's side, as a number.
    challenges: HashMap<PoolId, BTreeMap<(GameId, usize), Arc<Challenge>>>,
    /// Connected bots with any capacity.
    pub bots_present: usize,
    /// A task is going on with the admissions.
    pub is_behind: bool,
}

/// Admits a game, and names the challenges that have been preempted for it.
type AdmissionSender = oneshot::Sender<Vec<Arc<Challenge>>>;

#[derive(Clone)]
pub struct WaitingGame {
    pub pools: BySide<Option<PoolId>>,
    pub challenge: Option<Arc<Challenge>>,
}

/// A team's unrated game. It is ended if a rated game needs one of its seats.
pub struct Challenge {
    game: GameId,
    pub must_end: CancellationToken,
    /// Its bots have been told of its end.
    pub has_ended: CancellationToken,
}

impl WaitingGame {
    pub fn need(&self) -> Option<SeatsNeeded> {
        SeatsNeeded::of(self.pools.iter().flatten().copied())
    }
}

impl Challenge {
    pub fn new(game: GameId) -> Self {
        Self { game, must_end: CancellationToken::new(), has_ended: CancellationToken::new() }
    }
}

impl QueueState {
    pub fn id_of(&mut self, pool: &Pool) -> PoolId {
        self.entry(pool).0
    }

    pub fn presence_of(&mut self, pool: &Pool) -> &Changes {
        &self.entry(pool).1
    }

    fn entry(&mut self, pool: &Pool) -> &(PoolId, Changes) {
        self.pools.entry(pool.clone()).or_insert_with(|| (self.waiting.add_pool(), Changes::default()))
    }

    pub fn set_capacity(&mut self, pool: &Pool, capacity: usize) {
        let id = self.id_of(pool);
        let earlier = self.waiting.capacity(id);
        if earlier.min(Side::MAX) != capacity.min(Side::MAX) {
            self.presence_of(pool).announce();
        }
        if matches!(pool, Pool::Bot(_)) {
            self.bots_present = self.bots_present + capacity.min(1) - earlier.min(1);
        }
        self.waiting.set_capacity(id, capacity);
    }

    pub fn take_at_once(&mut self, need: SeatsNeeded, position: QueuePosition, waiter: &WaitingGame) -> bool {
        let is_admitted = self.waiting.take_at_once(need, position.priority);
        if is_admitted {
            self.note_if_challenge(waiter);
        }
        is_admitted
    }

    pub fn take_back(&mut self, position: QueuePosition, waiter: &WaitingGame) {
        for &pool in waiter.pools.iter().flatten() {
            self.waiting.take(pool, position.priority);
        }
        self.note_if_challenge(waiter);
    }

    pub fn give_back(&mut self, pool: PoolId, side: Side, challenge: Option<&Challenge>) {
        let Some(challenge) = challenge else { return self.waiting.give_back(pool, QueuePriority::Normal) };
        // A seat that was preempted has gone to another game already.
        if self.challenges.entry(pool).or_default().remove(&(challenge.game, side as usize)).is_some() {
            self.waiting.give_back(pool, QueuePriority::Challenge);
        }
    }

    /// Returns whether there may be more to admit.
    pub fn admit_some(&mut self) -> bool {
        for _ in 0..ADMISSIONS_PER_ROUND {
            let Some((waiter, admit)) = self.waiting.admit_next() else { return false };
            let mut preempted = Vec::new();
            for &pool in waiter.pools.iter().flatten() {
                while let Some(challenge) = self.preempt_one(pool) {
                    preempted.push(challenge);
                }
            }
            self.note_if_challenge(&waiter);
            let _ = admit.send(preempted);
        }
        true
    }

    /// Takes a seat from the newest challenge, which has had the least play, if `pool` is overfull.
    fn preempt_one(&mut self, pool: PoolId) -> Option<Arc<Challenge>> {
        if self.waiting.taken(pool) <= self.waiting.capacity(pool) {
            return None;
        }
        let (_, challenge) = self.challenges.get_mut(&pool)?.pop_last()?;
        self.waiting.give_back(pool, QueuePriority::Challenge);
        challenge.must_end.cancel();
        Some(challenge)
    }

    fn note_if_challenge(&mut self, waiter: &WaitingGame) {
        let Some(challenge) = &waiter.challenge else { return };
        for side in waiter.pools.sides() {
            if let Some(pool) = waiter.pools[side] {
                self.challenges.entry(pool).or_default().insert((challenge.game, side as usize), challenge.clone());
            }
        }
    }
}
