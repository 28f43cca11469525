//! The positions that a Go game has had, for the superko rule.
//!
//! A hash finds the earlier positions that may be the same. The log of changes then decides, so a collision changes no
//! result. Together they take about 12 bytes a move.

use std::sync::LazyLock;

use super::grid::{GRID_LEN, GridIndex, GridSet};
use crate::random::{Rng, fresh_seed};
use crate::rules::Side;

/// A Zobrist key for each [`StoneChange`]. They differ in each process, so that no player can aim for slow look-ups.
static KEYS: LazyLock<[u32; 2 * GRID_LEN]> = LazyLock::new(|| {
    let mut rng = Rng::new(fresh_seed(), 0);
    std::array::from_fn(|_| rng.next_seed() as u32)
});

/// A stone that was put on the board or taken from it.
#[derive(Clone, Copy)]
struct StoneChange(u16);

impl StoneChange {
    fn new(index: GridIndex, side: Side) -> Self {
        Self(index * 2 + u16::from(side != Side::X))
    }

    fn key(self) -> u32 {
        KEYS[usize::from(self.0)]
    }
}

#[derive(Clone, Copy)]
struct PastPosition {
    hash: u32,
    /// How many changes led to it.
    change_count: u32,
}

#[derive(Clone, Default)]
pub struct GoHistory {
    hash: u32,
    changes: Vec<StoneChange>,
    /// Sorted by hash. The empty board is left out, since no move leads to it.
    positions: Vec<PastPosition>,
    /// Where each side has had a stone.
    played: [GridSet; 2],
}

impl GoHistory {
    /// Whether a stone of `side` on `index`, which captures `captured`, would bring back an earlier position.
    pub fn would_repeat(&self, side: Side, index: GridIndex, captured: &[GridIndex]) -> bool {
        if !self.played[side.index()].contains(index) {
            return false;
        }
        let hash = changes(side, index, captured).fold(self.hash, |hash, change| hash ^ change.key());
        let mut alike = self.positions[self.rank_of(hash)..].iter().take_while(|past| past.hash == hash);
        alike.any(|past| {
            let since = self.changes[past.change_count as usize..].iter().copied();
            cancel_out(since.chain(changes(side, index, captured)))
        })
    }

    pub fn record(&mut self, side: Side, index: GridIndex, captured: &[GridIndex]) {
        for change in changes(side, index, captured) {
            self.hash ^= change.key();
            self.changes.push(change);
        }
        self.played[side.index()].insert(index);
        let position = PastPosition { hash: self.hash, change_count: self.changes.len() as u32 };
        self.positions.insert(self.rank_of(self.hash), position);
    }

    fn rank_of(&self, hash: u32) -> usize {
        self.positions.partition_point(|past| past.hash < hash)
    }
}

fn changes(side: Side, index: GridIndex, captured: &[GridIndex]) -> impl Iterator<Item = StoneChange> {
    captured.iter().map(move |&stone| StoneChange::new(stone, !side)).chain([StoneChange::new(index, side)])
}

/// Whether the board is the same after `changes` as before them.
fn cancel_out(changes: impl Iterator<Item = StoneChange>) -> bool {
    let mut changed = [GridSet::default(); 2];
    for StoneChange(code) in changes {
        changed[usize::from(code % 2)].toggle(code / 2);
    }
    changed == [GridSet::default(); 2]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_with_the_same_hash_is_no_repetition() {
        let mut history = GoHistory::default();
        history.record(Side::X, 30, &[]);
        history.record(Side::O, 31, &[30]);
        assert!(history.would_repeat(Side::X, 30, &[31]));

        let forged = history.hash ^ StoneChange::new(30, Side::X).key();
        for past in &mut history.positions {
            past.hash = forged;
        }
        assert!(!history.would_repeat(Side::X, 30, &[]));
    }
}
