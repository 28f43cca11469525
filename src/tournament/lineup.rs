//! The agents of one game.

use std::ops::{Deref, DerefMut};

use crate::rules::Side;

/// An index for each side of a game, in the order of the sides. It needs no allocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Lineup {
    indices: [usize; Side::MAX],
    len: usize,
}

impl Lineup {
    /// Each side, with its index.
    pub fn seats(self) -> impl Iterator<Item = (Side, usize)> {
        Side::first(self.len).zip(self.indices)
    }
}

impl FromIterator<usize> for Lineup {
    fn from_iter<I: IntoIterator<Item = usize>>(indices: I) -> Self {
        let mut lineup = Self::default();
        for (slot, index) in lineup.indices.iter_mut().zip(indices) {
            *slot = index;
            lineup.len += 1;
        }
        lineup
    }
}

impl Deref for Lineup {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.indices[..self.len]
    }
}

impl DerefMut for Lineup {
    fn deref_mut(&mut self) -> &mut [usize] {
        &mut self.indices[..self.len]
    }
}
