//! A step: the moves that the rules take in together. In most games it is one move.

use super::{Move, Side, SideSet};

/// What happens between one position and the next.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// The legal moves in canonical form, in the order of the sides. That of a leaver is not played, if it has one.
    pub moves: Vec<(Side, Box<str>)>,
    /// The sides that have forfeited since the last step.
    pub leavers: SideSet,
}

impl Step {
    pub fn single(side: Side, text: &str) -> Self {
        Self { moves: vec![(side, text.into())], leavers: SideSet::EMPTY }
    }

    pub fn move_of(&self, side: Side) -> Option<&str> {
        self.moves.iter().find(|(mover, _)| *mover == side).map(|(_, text)| &**text)
    }
}

/// A player's text, as far as it can be judged without running a script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParsedMove {
    Compiled(Move),
    /// One of the moves that a script listed, in its spelling.
    Listed(Box<str>),
    /// Free text, which the script has yet to check.
    Unchecked(Box<str>),
}
