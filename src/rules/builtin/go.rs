//! Go, by the Tromp-Taylor rules without suicide. X is Black.

mod grid;
mod history;
mod position;
mod suggestions;
#[cfg(test)]
mod tests;

use self::position::GoPosition;
use crate::rules::family::{GameFamily, WOOD, black, white};
use crate::rules::parameter::Parameter;
use crate::rules::{CompiledPosition, Look, Move, Point, Ruleset, Side};

/// The columns' letters, from the left. There is no I.
const COLUMNS: &str = "abcdefghjklmnopqrstuvwxyz";
const MAX_SIZE: u8 = COLUMNS.len() as u8;

/// Any other move is the index of its point in the grid.
const PASS: Move = Move(0);

pub static FAMILY: GameFamily = GameFamily {
    name: "go",
    look: Look {
        title: "Go",
        side_styles: &[black(Side::X), white(Side::O)],
        board_style: "lines",
        board_colour: WOOD,
    },
    description: "Surround stones to capture them. After two passes, the larger area wins. X is Black.",
    example_spec: "go:size=9,komi=6.5",
    example_move: "e5",
    parameters: &[
        Parameter::between(2, MAX_SIZE, "size", "The number of rows and of columns.", Some(19)),
        Parameter::halves(MAX_SIZE as i32 * MAX_SIZE as i32, "komi", "The points that are added to White's area.", 15),
    ],
    build: |values| Ok(Box::new(Go { size: values[0] as u8, komi_halves: values[1] })),
};

/// The size of the board, and the komi.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Go {
    pub size: u8,
    komi_halves: i32,
}

impl Go {
    pub fn komi(self) -> f64 {
        f64::from(self.komi_halves) / 2.0
    }

    /// Where a move puts its stone. `None` for a pass.
    pub fn point_of(played: Move) -> Option<Point> {
        (played != PASS).then(|| grid::point_at(played.0))
    }

    /// Black's area, less White's and the komi. `moves` must be a game under these rules, from its start.
    pub fn margin_after(self, moves: &[Move]) -> f64 {
        let mut position = GoPosition::new(self);
        for &played in moves {
            position.play(played);
        }
        position.margin()
    }

    /// A game that has this many moves is scored as it stands, since superko alone allows games that never end in practice.
    fn max_plies(self) -> u16 {
        20 * u16::from(self.size).pow(2)
    }
}

impl Ruleset for Go {
    fn start(&self) -> Box<dyn CompiledPosition> {
        Box::new(GoPosition::new(*self))
    }

    fn notation(&self, played: Move) -> String {
        Self::point_of(played).map_or_else(|| "pass".into(), vertex)
    }

    fn as_go(&self) -> Option<Go> {
        Some(*self)
    }
}

/// The index of the column whose letter would be I.
const NINTH_COLUMN: u8 = 8;

/// A point's name in GTP, in lower case.
fn vertex(point: Point) -> String {
    Point { column: point.column + u8::from(point.column >= NINTH_COLUMN), ..point }.name()
}
