//! What the referee knows of a script's position: its packed state, whose move it is, and what they may play.

use smallvec::SmallVec;

use crate::rules::{BySide, MoveList, Side, SideSet, Verdict};

/// A packed state, with what the script said of it.
#[derive(Debug, PartialEq)]
pub struct EvaluatedState {
    pub(in crate::rules::script) state: Box<[u8]>,
    pub progress: ScriptProgress,
    pub movers: SideSet,
    /// One for each of the movers. Empty once the game has ended.
    pub(super) options: SmallVec<[MoverOptions; 1]>,
    /// The only legal move is a forced pass, for which the script's `play` is not called.
    pub(super) must_pass: bool,
    pub verdict: Option<Box<Verdict>>,
}

/// What the referee counts for a script from one step to the next.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ScriptProgress {
    pub ply: u32,
    /// How many of the deal's draws have been taken.
    pub draws_taken: u64,
    pub left: SideSet,
    /// The others must pass until this side has the move again.
    pub(super) moves_again: Option<Side>,
    /// The total length of each side's moves, if they are free text.
    pub text_bytes: Option<Box<BySide<usize>>>,
}

/// What a side that is to move is told.
#[derive(Debug, PartialEq, Eq)]
pub struct MoverOptions {
    /// `None` if the move is free text.
    pub legal: Option<MoveList>,
    /// As JSON.
    pub observation: Option<Box<str>>,
}

impl EvaluatedState {
    /// `None` unless `side` is to move.
    pub fn options_of(&self, side: Side) -> Option<&MoverOptions> {
        if self.movers.contains(side) { self.options.get(self.movers.count_before(side)) } else { None }
    }

    /// `None` unless `side` is to move, from a list.
    pub fn listed(&self, side: Side) -> Option<&MoveList> {
        self.options_of(side)?.legal.as_ref()
    }

    /// The name of the first part in which two positions differ, apart from their states.
    pub(in crate::rules::script) fn part_that_differs(&self, other: &Self) -> Option<&'static str> {
        let mut options = self.options.iter().zip(&other.options);
        if self.verdict != other.verdict {
            Some("result")
        } else if self.movers != other.movers {
            Some("order of turns")
        } else if options.clone().any(|(ours, theirs)| ours.legal != theirs.legal) {
            Some("legal moves")
        } else if options.any(|(ours, theirs)| ours.observation != theirs.observation) {
            Some("observation")
        } else if self.progress.draws_taken != other.progress.draws_taken {
            Some("draws")
        } else {
            None
        }
    }
}
