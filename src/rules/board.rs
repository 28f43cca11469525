//! Points, and the board as every game presents it for display.

use std::fmt;
use std::sync::Arc;

use super::drawing::Drawing;
use super::{BySide, SidePair};

/// A point on a board, counted from 0 at the bottom left, which is written `a1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub column: u8,
    pub row: u8,
}

impl Point {
    /// Reads a letter and a number from 1 to 99, in either case.
    pub fn parse(text: &str) -> Option<Self> {
        let (letter, number) = match *text.as_bytes() {
            [letter, ones @ b'1'..=b'9'] => (letter, ones - b'0'),
            [letter, tens @ b'1'..=b'9', ones @ b'0'..=b'9'] => (letter, (tens - b'0') * 10 + (ones - b'0')),
            _ => return None,
        };
        if !letter.is_ascii_alphabetic() {
            return None;
        }
        Some(Self { column: letter.to_ascii_lowercase() - b'a', row: number - 1 })
    }

    /// The point as text, such as `a1`. Avoids `format!`, because every move on the wire needs this.
    pub fn name(self) -> String {
        let number = self.row.saturating_add(1);
        let mut name = String::with_capacity(3);
        name.push(b'a'.saturating_add(self.column).into());
        if number >= 10 {
            name.push((b'0' + number / 10).into());
        }
        name.push((b'0' + number % 10).into());
        name
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name())
    }
}

/// What a client needs to draw a position.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Board {
    /// Top row first: a side's mark, one of the drawing's pieces, `.` for an empty point, or a space for no point.
    pub rows: Vec<String>,
    /// Stones not yet placed, in games that limit them.
    pub hands: Option<SidePair<u32>>,
    /// Short texts to draw at points, even where `rows` has a space.
    pub labels: Vec<(Point, String)>,
    /// Pairs of points to join. Empty for a compiled game, whose lines are fixed in its [`Ruleset`](super::Ruleset).
    pub lines: Vec<(Point, Point)>,
    pub scores: Option<BySide<i32>>,
    pub drawing: Option<Arc<Drawing>>,
}

impl Board {
    pub const EMPTY: char = '.';

    pub(super) fn draw(width: u8, height: u8, mark: impl Fn(Point) -> char) -> Self {
        let draw_row = |row| {
            // `collect` allocates more slowly, and this runs for each row of each turn.
            let mut text = String::with_capacity(width.into());
            for column in 0..width {
                text.push(mark(Point { column, row }));
            }
            text
        };
        Self { rows: (0..height).rev().map(draw_row).collect(), ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_is_a_letter_and_a_number() {
        assert_eq!(Point::parse("a1"), Some(Point { column: 0, row: 0 }));
        assert_eq!(Point::parse("Z26").unwrap().to_string(), "z26");
        for bad in ["", "a", "1a", "a0", "a01", "a+1", "a100", "é1", "a 1", "11"] {
            assert_eq!(Point::parse(bad), None, "{bad}");
        }
    }
}
