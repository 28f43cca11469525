//! Data that is kept for each side.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use super::Side;

/// One value for each side of a game. Two values need no allocation.
///
/// Indexing panics for a side that the game lacks, so check a side from outside with [`Self::get`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BySide<T>(SmallVec<[T; 2]>);

impl<T> BySide<T> {
    pub fn from_fn(side_count: usize, value: impl FnMut(Side) -> T) -> Self {
        Side::first(side_count).map(value).collect()
    }

    pub fn side_count(&self) -> usize {
        self.0.len()
    }

    pub fn sides(&self) -> impl ExactSizeIterator<Item = Side> + Clone + use<T> {
        Side::first(self.side_count())
    }

    pub fn get(&self, side: Side) -> Option<&T> {
        self.0.get(side.index())
    }

    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.0.iter()
    }

    /// Each side, with its value.
    pub fn entries(&self) -> impl Iterator<Item = (Side, &T)> + Clone {
        Side::ALL.into_iter().zip(self.iter())
    }

    pub fn map<U>(&self, change: impl FnMut(&T) -> U) -> BySide<U> {
        self.iter().map(change).collect()
    }
}

/// Takes the values in the order of the sides.
impl<T> FromIterator<T> for BySide<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self(values.into_iter().take(Side::MAX).collect())
    }
}

impl<T, const COUNT: usize> From<[T; COUNT]> for BySide<T> {
    fn from(values: [T; COUNT]) -> Self {
        values.into_iter().collect()
    }
}

impl<T> IntoIterator for BySide<T> {
    type Item = T;
    type IntoIter = smallvec::IntoIter<[T; 2]>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// Stored as a list, in the order of the sides.
impl<T: Serialize> Serialize for BySide<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for BySide<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Vec::deserialize(deserializer)?.into_iter().collect())
    }
}

impl<T> Index<Side> for BySide<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        &self.0[side.index()]
    }
}

impl<T> IndexMut<Side> for BySide<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        &mut self.0[side.index()]
    }
}

/// One value for each side of a game that always has two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SidePair<T> {
    pub x: T,
    pub o: T,
}

impl<T> Index<Side> for SidePair<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        if side == Side::X { &self.x } else { &self.o }
    }
}

impl<T> IndexMut<Side> for SidePair<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        if side == Side::X { &mut self.x } else { &mut self.o }
    }
}
