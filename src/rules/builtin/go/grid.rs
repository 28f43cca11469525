//! The stones on a Go board: chains, liberties, captures and areas.

use smallvec::SmallVec;

use super::MAX_SIZE;
use crate::rules::{Point, Side, SidePair};

/// A place in the grid, which has walls around the board so that no step needs a test for the edge.
pub type GridIndex = u16;

/// One wall serves as the right edge of a row and the left edge of the next.
const STRIDE: GridIndex = MAX_SIZE as GridIndex + 1;
pub const GRID_LEN: usize = STRIDE as usize * (MAX_SIZE as usize + 2);

pub type GridIndexes = SmallVec<[GridIndex; 32]>;

pub fn index_of(point: Point) -> GridIndex {
    (GridIndex::from(point.row) + 1) * STRIDE + GridIndex::from(point.column) + 1
}

/// `index` must not be a wall's.
pub fn point_at(index: GridIndex) -> Point {
    Point { column: (index % STRIDE - 1) as u8, row: (index / STRIDE - 1) as u8 }
}

/// `index` must not be a wall's.
pub fn neighbours(index: GridIndex) -> [GridIndex; 4] {
    [index - 1, index + 1, index - STRIDE, index + STRIDE]
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intersection {
    Black,
    White,
    Empty,
    Wall,
}

impl From<Side> for Intersection {
    fn from(side: Side) -> Self {
        if side == Side::X { Self::Black } else { Self::White }
    }
}

/// A set of places in the grid.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct GridSet([u64; GRID_LEN.div_ceil(64)]);

impl GridSet {
    pub fn contains(&self, index: GridIndex) -> bool {
        self.0[usize::from(index / 64)] >> (index % 64) & 1 != 0
    }

    /// Returns whether it is new.
    pub fn insert(&mut self, index: GridIndex) -> bool {
        let is_new = !self.contains(index);
        self.0[usize::from(index / 64)] |= 1 << (index % 64);
        is_new
    }

    pub fn toggle(&mut self, index: GridIndex) {
        self.0[usize::from(index / 64)] ^= 1 << (index % 64);
    }
}

#[derive(Clone)]
pub struct Grid {
    size: u8,
    intersections: [Intersection; GRID_LEN],
}

impl Grid {
    pub fn new(size: u8) -> Self {
        let mut grid = Self { size, intersections: [Intersection::Wall; GRID_LEN] };
        for index in grid.indexes() {
            grid.set(index, Intersection::Empty);
        }
        grid
    }

    /// Every point of the board, row after row from `a1`.
    pub fn indexes(&self) -> impl Iterator<Item = GridIndex> + use<> {
        let size = GridIndex::from(self.size);
        (1..size + 1).flat_map(move |row| row * STRIDE + 1..row * STRIDE + 1 + size)
    }

    pub fn at(&self, index: GridIndex) -> Intersection {
        self.intersections[usize::from(index)]
    }

    pub fn set(&mut self, index: GridIndex, to: Intersection) {
        self.intersections[usize::from(index)] = to;
    }

    /// The stones that `side` would capture by playing on the empty point `index`.
    pub fn captures(&self, index: GridIndex, side: Side) -> GridIndexes {
        let mut captured = GridIndexes::new();
        for next in neighbours(index) {
            if self.at(next) == (!side).into() && !self.touches_liberty(next, index) && !captured.contains(&next) {
                let mut chain = GridIndexes::new();
                if self.count_liberties(next, (!side).into(), index, 1, &mut chain) == 0 {
                    captured.extend_from_slice(&chain);
                }
            }
        }
        captured
    }

    /// Whether a stone of `side` on the empty point `index` would have a liberty, without capturing.
    pub fn would_have_liberty(&self, index: GridIndex, side: Side) -> bool {
        self.touches_liberty(index, index) || self.liberties(index, side, index, 1) > 0
    }

    /// The liberties other than `filled` of the chain that has, or would have, a stone of `side` on `start`.
    /// Counts no further than `enough`.
    pub fn liberties(&self, start: GridIndex, side: Side, filled: GridIndex, enough: u32) -> u32 {
        self.count_liberties(start, side.into(), filled, enough, &mut GridIndexes::new())
    }

    fn touches_liberty(&self, index: GridIndex, filled: GridIndex) -> bool {
        neighbours(index).into_iter().any(|next| next != filled && self.at(next) == Intersection::Empty)
    }

    /// If the count is less than `enough`, `chain` gets all of the chain's stones.
    fn count_liberties(
        &self,
        start: GridIndex,
        colour: Intersection,
        filled: GridIndex,
        enough: u32,
        chain: &mut GridIndexes,
    ) -> u32 {
        let mut seen = GridSet::default();
        seen.insert(start);
        seen.insert(filled);
        chain.push(start);
        let mut liberties = 0;
        let mut visited = 0;
        while let Some(&stone) = chain.get(visited) {
            visited += 1;
            for next in neighbours(stone) {
                let found = self.at(next);
                if found == colour && seen.insert(next) {
                    chain.push(next);
                } else if found == Intersection::Empty && seen.insert(next) {
                    liberties += 1;
                    if liberties == enough {
                        return liberties;
                    }
                }
            }
        }
        liberties
    }

    /// Each side's stones, and the empty points from which only its stones can be reached.
    pub fn areas(&self) -> SidePair<u32> {
        let black = self.reach(Side::X);
        let white = self.reach(Side::O);
        let count_only = |own: &GridSet, rival: &GridSet| {
            self.indexes().filter(|&index| own.contains(index) && !rival.contains(index)).count() as u32
        };
        SidePair { x: count_only(&black, &white), o: count_only(&white, &black) }
    }

    /// A side's stones, and the empty points that a path of empty points joins to them.
    fn reach(&self, side: Side) -> GridSet {
        let mut reached = GridSet::default();
        let mut unvisited: Vec<_> = self.indexes().filter(|&index| self.at(index) == side.into()).collect();
        while let Some(index) = unvisited.pop() {
            if reached.insert(index) {
                unvisited.extend(neighbours(index).into_iter().filter(|&next| self.at(next) == Intersection::Empty));
            }
        }
        reached
    }
}
