//! The sides of a game, and sets of them.

use std::fmt;
use std::ops::{BitOr, Not, Sub};

use serde::{Deserialize, Serialize};

/// A game with N sides has the first N of these. In a game of two, X is blue and O is orange.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Side {
    X,
    O,
    A,
    B,
    C,
    D,
    E,
    F,
}

impl Side {
    pub const ALL: [Self; 8] = [Self::X, Self::O, Self::A, Self::B, Self::C, Self::D, Self::E, Self::F];

    /// The sides of a game of two.
    pub const BOTH: [Self; 2] = [Self::X, Self::O];

    /// The most sides that a game can have.
    pub const MAX: usize = Self::ALL.len();

    /// The sides of a game that has `count` of them.
    pub fn first(count: usize) -> impl ExactSizeIterator<Item = Self> + DoubleEndedIterator + Clone {
        Self::ALL.into_iter().take(count)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|side| side.name() == name)
    }

    pub fn index(self) -> usize {
        self as usize
    }

    pub fn name(self) -> &'static str {
        ["X", "O", "A", "B", "C", "D", "E", "F"][self.index()]
    }

    pub fn mark(self) -> char {
        self.name().as_bytes()[0].into()
    }

    pub fn colour(self) -> &'static str {
        ["blue", "orange", "green", "purple", "red", "teal", "yellow", "pink"][self.index()]
    }
}

/// The opponent. Use it only in a game of two sides.
impl Not for Side {
    type Output = Self;

    fn not(self) -> Self {
        if self == Self::X { Self::O } else { Self::X }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(f)
    }
}

/// A set of sides, which is listed in the order of [`Side::ALL`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct SideSet(u8);

impl SideSet {
    pub const EMPTY: Self = Self(0);

    pub fn contains(self, side: Side) -> bool {
        self.0 & Self::from(side).0 != 0
    }

    pub fn insert(&mut self, side: Side) {
        *self = *self | side.into();
    }

    pub fn remove(&mut self, side: Side) {
        *self = *self - side.into();
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    pub fn first(self) -> Option<Side> {
        Side::ALL.get(self.0.trailing_zeros() as usize).copied()
    }

    /// How many members come before `side`.
    pub fn count_before(self, side: Side) -> usize {
        Self(self.0 & (Self::from(side).0 - 1)).len()
    }

    pub fn iter(mut self) -> impl Iterator<Item = Side> + Clone {
        std::iter::from_fn(move || {
            let side = self.first()?;
            self.remove(side);
            Some(side)
        })
    }
}

impl From<Side> for SideSet {
    fn from(side: Side) -> Self {
        Self(1 << side.index())
    }
}

impl FromIterator<Side> for SideSet {
    fn from_iter<I: IntoIterator<Item = Side>>(sides: I) -> Self {
        sides.into_iter().fold(Self::EMPTY, |set, side| set | side.into())
    }
}

impl BitOr for SideSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Sub for SideSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// Reads as "X, O and A".
impl fmt::Display for SideSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::text::listed(self.iter().map(Side::name)).fmt(f)
    }
}

impl fmt::Debug for SideSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
