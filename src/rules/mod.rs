//! Positions, moves, notation and who has won. Knows nothing of time, players or I/O.

mod board;
mod builtin;
mod catalogue;
mod family;
mod pattern;
mod side;
pub mod solve;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

pub use board::{Board, Point};
pub use builtin::mnk::Mnk;
pub use catalogue::{CATALOGUE, SpecError};
pub use family::Family;
pub use pattern::RulesPattern;
pub use side::{BySide, Side};

use self::builtin::tictactoe;

/// One game with its parameters fixed.
pub trait Ruleset: Send + Sync {
    fn start(&self) -> Box<dyn Position>;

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

    /// The pairs of points that a drawing of the board joins, each along a row or a column.
    fn drawn_lines(&self) -> Vec<(Point, Point)> {
        Vec::new()
    }
}

/// The state of a board, with the side to move.
pub trait Position: Send + Sync {
    fn to_move(&self) -> Side;

    /// How the game ended, or `None` while it goes on.
    fn ending(&self) -> Option<Ending>;

    /// Why the game ended, or `None` while it goes on.
    fn verdict(&self) -> Option<Verdict>;

    /// Replaces the contents of `moves`. There is at least one unless the game has ended.
    fn legal_moves(&self, moves: &mut Vec<Move>);

    /// Replaces the contents of `moves` with those worth searching, each with a guess at what
    /// it gains. They include a win in one if there is one, and otherwise any move that is
    /// needed to stop the opponent's.
    fn promising_moves(&self, moves: &mut Vec<(Move, i32)>);

    /// Checks a player's text against the rules, ignoring letter case and outer white space.
    fn parse(&self, text: &str) -> Result<Move, MoveError>;

    /// `legal` must have come from this position.
    fn play(&mut self, legal: Move);

    fn board(&self) -> Board;

    fn duplicate(&self) -> Box<dyn Position>;
}

impl dyn Position + '_ {
    /// The position that `legal` leads to.
    pub fn after(&self, legal: Move) -> Box<dyn Position> {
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

/// A checked move, in its rules' own code. Only a [`Position`] makes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Move(u16);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Win(Side),
    Draw,
}

/// The reason for an [`Ending`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub ending: Ending,
    /// A stable code, such as `line`.
    pub detail: &'static str,
    /// For people, such as `3 in a row (a1 b2 c3)`.
    pub why: String,
    pub line: Vec<Point>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MoveError {
    pub fault: Fault,
    /// Continues the sentence "alice played b2, ...".
    pub why: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Not a move in this notation.
    Malformed,
    /// A move, but against the rules.
    Illegal,
}

impl MoveError {
    fn malformed(why: impl Into<String>) -> Self {
        Self { fault: Fault::Malformed, why: why.into() }
    }

    fn illegal(why: impl Into<String>) -> Self {
        Self { fault: Fault::Illegal, why: why.into() }
    }
}

/// A checked spec such as `tictactoe:size=4`, and the game that it names. Cheap to clone.
#[derive(Clone)]
pub struct Rules(Arc<Named>);

struct Named {
    spec: String,
    ruleset: Box<dyn Ruleset>,
}

impl Rules {
    /// The spec in canonical form: keys in the catalogue's order, and none at its default.
    pub fn spec(&self) -> &str {
        &self.0.spec
    }

    /// `moves` must be a game under these rules, from its start.
    pub fn position_after(&self, moves: &[Move]) -> Box<dyn Position> {
        let mut position = self.start();
        moves.iter().for_each(|&played| position.play(played));
        position
    }

    pub fn notations(&self, moves: &[Move]) -> Vec<String> {
        moves.iter().map(|&played| self.notation(played)).collect()
    }
}

impl Default for Rules {
    /// 3×3 tic-tac-toe.
    fn default() -> Self {
        static CLASSIC: LazyLock<Rules> = LazyLock::new(|| {
            Rules(Arc::new(Named { spec: tictactoe::FAMILY.name.into(), ruleset: tictactoe::classic() }))
        });
        CLASSIC.clone()
    }
}

impl Deref for Rules {
    type Target = dyn Ruleset;

    fn deref(&self) -> &Self::Target {
        &*self.0.ruleset
    }
}

impl FromStr for Rules {
    type Err = SpecError;

    fn from_str(spec: &str) -> Result<Self, SpecError> {
        catalogue::look_up(spec).map(|named| Self(Arc::new(named)))
    }
}

impl PartialEq for Rules {
    fn eq(&self, other: &Self) -> bool {
        self.spec() == other.spec()
    }
}

impl Eq for Rules {}

impl Hash for Rules {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.spec().hash(hasher);
    }
}

impl fmt::Display for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.spec())
    }
}

impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
