//! What the spawned bots of one game share: its cores, the turn to use them, and the turn to start up.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tokio::sync::{Mutex, MutexGuard, OwnedSemaphorePermit, Semaphore};

/// The numbers of some cores.
pub type CoreSet = Arc<[usize]>;

/// How the machine is divided among the games that have a spawned bot.
#[derive(Clone, Debug)]
pub struct CoreShares {
    /// All of one size. With none, games run anywhere and never wait.
    pub sets: Vec<CoreSet>,
    pub sharing: Sharing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// A game waits until it can have a set to itself, first come first served.
    Exclusive,
    /// A game gets the set that has the fewest games, and the bots on one set take turns.
    InTurns,
    /// As `InTurns`, but only for the games of ladders and tournaments. Other games run anywhere.
    RatedGamesInTurns,
}

/// Gives each game a set of cores.
pub struct CoreAllocator {
    shares: Vec<Arc<SharedCoreSet>>,
    sharing: Sharing,
    /// `None` if games never wait.
    free_sets: Option<Arc<Semaphore>>,
}

struct SharedCoreSet {
    cores: CoreSet,
    games: AtomicUsize,
    turn: Mutex<()>,
}

/// One game's right to some cores. They are free again when it is dropped.
pub struct CoreLease {
    assignment: Option<CoreAssignment>,
    has_several_programs: bool,
    /// For a game with no `assignment`.
    turn: Mutex<()>,
    starting: Mutex<()>,
}

struct CoreAssignment {
    share: Arc<SharedCoreSet>,
    /// `None` if other games may get the same share.
    exclusive_use: Option<OwnedSemaphorePermit>,
}

impl CoreShares {
    pub const NONE: Self = Self { sets: Vec::new(), sharing: Sharing::InTurns };

    /// How many games can have cores at one time, if there is a limit.
    pub fn max_games(&self) -> Option<usize> {
        (self.sharing == Sharing::Exclusive && !self.sets.is_empty()).then_some(self.sets.len())
    }
}

impl CoreAllocator {
    pub fn new(cores: &CoreShares) -> Self {
        let share =
            |cores: &CoreSet| SharedCoreSet { cores: cores.clone(), games: AtomicUsize::new(0), turn: Mutex::new(()) };
        Self {
            shares: cores.sets.iter().map(share).map(Arc::new).collect(),
            sharing: cores.sharing,
            free_sets: cores.max_games().map(Semaphore::new).map(Arc::new),
        }
    }

    /// For a game with this many spawned bots. Cancel-safe.
    pub async fn take(&self, programs: usize, is_rated: bool) -> CoreLease {
        let gets_cores = is_rated || self.sharing != Sharing::RatedGamesInTurns;
        let assignment = if gets_cores { self.assign().await } else { None };
        CoreLease { assignment, has_several_programs: programs > 1, turn: Mutex::new(()), starting: Mutex::new(()) }
    }

    async fn assign(&self) -> Option<CoreAssignment> {
        let exclusive_use = match &self.free_sets {
            Some(free_sets) => Some(free_sets.clone().acquire_owned().await.ok()?),
            None => None,
        };
        let share = self.shares.iter().min_by_key(|share| share.games.load(Relaxed))?.clone();
        share.games.fetch_add(1, Relaxed);
        Some(CoreAssignment { share, exclusive_use })
    }
}

impl CoreLease {
    pub fn cores(&self) -> Option<&CoreSet> {
        self.assignment.as_ref().map(|assignment| &assignment.share.cores)
    }

    /// Whether another game has the same cores.
    pub fn is_crowded(&self) -> bool {
        self.assignment.as_ref().is_some_and(|assignment| assignment.share.games.load(Relaxed) > 1)
    }

    pub fn may_be_crowded(&self) -> bool {
        self.assignment.as_ref().is_some_and(|assignment| assignment.exclusive_use.is_none())
    }

    /// Paused bots use their cores one at a time. `None` for a bot that has nobody to share them with.
    pub async fn turn_on_cores(&self) -> Option<MutexGuard<'_, ()>> {
        match &self.assignment {
            Some(assignment) if self.may_be_crowded() => Some(assignment.share.turn.lock().await),
            _ if self.has_several_programs => Some(self.turn.lock().await),
            _ => None,
        }
    }

    /// Paused bots start up one after the other, so that neither can slow the other's start.
    pub async fn turn_to_start(&self) -> MutexGuard<'_, ()> {
        self.starting.lock().await
    }
}

impl Drop for CoreAssignment {
    fn drop(&mut self) {
        self.share.games.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    fn core_allocator(sharing: Sharing) -> CoreAllocator {
        CoreAllocator::new(&CoreShares { sets: vec![[0, 1].into(), [2, 3].into()], sharing })
    }

    fn first_core(core_lease: &CoreLease) -> Option<usize> {
        core_lease.cores().map(|cores| cores[0])
    }

    #[test]
    fn no_two_games_share_a_core_and_one_that_stops_waiting_loses_none() {
        let core_allocator = core_allocator(Sharing::Exclusive);
        let [first, second] = [(); 2].map(|()| core_allocator.take(2, false).now_or_never().unwrap());
        assert_eq!([&first, &second].map(first_core), [Some(0), Some(2)]);
        let mut gives_up = core_allocator.take(2, false).boxed();
        let mut waits = pin!(core_allocator.take(2, false));
        assert!((&mut gives_up).now_or_never().is_none());
        assert!((&mut waits).now_or_never().is_none());
        drop((second, gives_up));
        assert_eq!(first_core(&waits.now_or_never().unwrap()), Some(2));
    }

    #[test]
    fn more_games_than_sets_are_spread_out_and_take_turns() {
        let core_allocator = core_allocator(Sharing::RatedGamesInTurns);
        let games = [true, false, true, true].map(|is_rated| core_allocator.take(1, is_rated).now_or_never().unwrap());
        assert_eq!(games.each_ref().map(first_core), [Some(0), None, Some(2), Some(0)]);
        let has_turn = |core_lease: &CoreLease| core_lease.turn_on_cores().now_or_never().is_some();
        let turn = games[0].turn_on_cores().now_or_never().unwrap();
        assert_eq!(games.each_ref().map(has_turn), [false, true, true, false]);
        drop(turn);
        assert!(has_turn(&games[3]));
    }
}
