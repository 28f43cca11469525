//! Positions, moves, notation and who has won. Knows nothing of time, players or I/O.

mod board;
mod builtin;
mod by_side;
mod catalogue;
mod compiled;
mod deal;
pub mod drawing;
mod family;
mod kind;
mod look;
mod move_list;
mod opening;
mod opening_line;
mod parameter;
mod pattern;
mod position;
pub mod script;
mod side;
pub mod solve;
mod spec;
mod step;
mod viewer;

use std::borrow::Cow;

pub use board::{Board, Point};
pub use builtin::chess::ChessPosition;
pub use builtin::go::Go;
pub use builtin::mnk::Mnk;
pub use by_side::{BySide, SidePair};
pub use catalogue::{Catalogue, RulesSummary, is_built_in};
pub use compiled::Compiled;
pub use deal::{Deal, Draws};
pub use kind::GameKind;
pub use look::{Look, SideStyle};
pub use move_list::{MAX_FREE_TEXT_BYTES, MoveList, PASS};
pub use opening::{Opening, OpeningError};
pub use opening_line::OpeningLine;
pub use parameter::SpecError;
pub use pattern::RulesPattern;
pub use position::{Ply, Position, Transcript};
pub use side::{Side, SideSet};
pub use spec::Rules;
pub use step::{ParsedMove, Step};
pub use viewer::{SeenMove, Viewer};

const NO_POSITIONS: &str = "cannot be used, since only chess can start from one; give the moves instead";

/// One compiled game with its parameters fixed.
pub trait Ruleset: Send + Sync {
    fn start(&self) -> Box<dyn CompiledPosition>;

    fn first_mover(&self) -> Side {
        Side::X
    }

    /// How many moves the start says were played before it.
    fn plies_before_start(&self) -> u32 {
        0
    }

    /// The same rules with another start. The error continues the sentence `the position "..." ...`.
    fn starting_from(&self, _position: &str) -> Result<Box<dyn Ruleset>, String> {
        Err(NO_POSITIONS.into())
    }

    /// The canonical text of the start. `None` for the usual one.
    fn start_position(&self) -> Option<String> {
        None
    }

    /// The canonical text of a move.
    fn notation(&self, played: Move) -> String;

    /// Whether a search of the whole game tree takes only milliseconds.
    fn is_solvable(&self) -> bool {
        false
    }

    /// The board and the winning length, if this is a game of K in a line.
    fn as_mnk(&self) -> Option<Mnk> {
        None
    }

    /// The board and the komi, if this is Go.
    fn as_go(&self) -> Option<Go> {
        None
    }

    /// The pairs of points that a drawing of the board joins, each along a row or a column.
    fn drawn_lines(&self) -> Vec<(Point, Point)> {
        Vec::new()
    }
}

/// A position in a compiled game: the board, and the side to move.
pub trait CompiledPosition: Send + Sync {
    fn to_move(&self) -> Side;

    /// How the game ended, or `None` while it goes on.
    fn ending(&self) -> Option<Ending>;

    /// Why the game ended, or `None` while it goes on.
    fn verdict(&self) -> Option<Verdict>;

    /// False if no series of legal moves could win for `side`. Its opponent then draws by running out of time.
    fn can_win(&self, _side: Side) -> bool {
        true
    }

    /// Replaces the contents of `moves`. There is at least one unless the game has ended.
    fn legal_moves(&self, moves: &mut Vec<Move>);

    /// Replaces the contents of `moves` with those worth searching, each with an estimate of
    /// its gain. They include an immediate win if there is one, and otherwise every move that
    /// blocks an immediate win for the opponent.
    fn promising_moves(&self, moves: &mut Vec<(Move, i32)>);

    /// A search's estimate of the position for the side to move, beyond the gains of the moves that led here.
    fn evaluation(&self) -> i32 {
        0
    }

    /// Checks a player's text against the rules, ignoring letter case and outer white space.
    fn parse(&self, text: &str) -> Result<Move, MoveError>;

    /// Like [`Self::parse`], but also reads the notations that only people and books use, such as SAN.
    fn parse_written(&self, text: &str) -> Result<Move, MoveError> {
        self.parse(text)
    }

    /// `legal` must have come from this position.
    fn play(&mut self, legal: Move);

    fn board(&self) -> Board;

    fn duplicate(&self) -> Box<dyn CompiledPosition>;
}

impl dyn CompiledPosition + '_ {
    /// The position that `legal` leads to.
    pub fn after(&self, legal: Move) -> Box<dyn CompiledPosition> {
        let mut next = self.duplicate();
        next.play(legal);
        next
    }

    pub fn moves(&self) -> Vec<Move> {
        let mut moves = Vec::new();
        self.legal_moves(&mut moves);
        moves
    }
}

/// A move that is legal in some position, in a code that only that position can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Move(u16);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Win(Side),
    /// No side is first alone.
    Draw,
}

/// An [`Ending`], with its reason.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub ending: Ending,
    /// If the game gives points, they rank the sides. More is better.
    pub points: Option<BySide<f64>>,
    /// A stable code, such as `line`.
    pub detail: Cow<'static, str>,
    /// For people, such as `3 in a row (a1 b2 c3)`.
    pub why: String,
    /// The winning line, if the game has one.
    pub line: Vec<Point>,
}

/// Why a player's text is not a legal move.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MoveError {
    pub fault: MoveFault,
    /// Continues the sentence "alice played b2, ...".
    pub why: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveFault {
    /// Not a move in this notation.
    Malformed,
    /// A move, but against the rules.
    Illegal,
}

impl MoveError {
    fn malformed(why: impl Into<String>) -> Self {
        Self { fault: MoveFault::Malformed, why: why.into() }
    }

    fn illegal(why: impl Into<String>) -> Self {
        Self { fault: MoveFault::Illegal, why: why.into() }
    }

    fn not_legal_here() -> Self {
        Self::illegal("which is not legal here")
    }
}
