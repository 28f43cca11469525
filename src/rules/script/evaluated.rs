//! What the referee knows of a position: the rules' own state, whose move it is, and what they may play.

use std::sync::Arc;

use smallvec::SmallVec;

use super::step_history::ProgramPosition;
use super::terms::GameTerms;
use crate::rules::{BySide, MoveList, Side, SideSet, Verdict};

/// A state, with what the rules said of it.
#[derive(Debug, PartialEq)]
pub struct EvaluatedState {
    pub(super) state: RulesState,
    pub progress: ScriptProgress,
    pub movers: SideSet,
    /// One for each of the movers. Empty once the game has ended.
    pub(super) options: SmallVec<[MoverOptions; 1]>,
    /// The only legal move is a forced pass, for which the script's `play` is not called.
    pub(super) must_pass: bool,
    pub verdict: Option<Box<Verdict>>,
}

#[derive(Debug, PartialEq)]
pub(super) enum RulesState {
    Packed(Box<[u8]>),
    /// A program keeps its states itself.
    Program(Arc<ProgramPosition>),
}

impl RulesState {
    /// Empty for a program's state.
    pub fn packed(&self) -> &[u8] {
        if let Self::Packed(bytes) = self { bytes } else { &[] }
    }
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

impl ScriptProgress {
    pub(super) fn at_start(terms: &GameTerms) -> Self {
        let text_bytes = terms.kind.has_free_text.then(|| BySide::from_fn(terms.side_count, |_| 0).into());
        Self { text_bytes, ..Self::default() }
    }

    pub(super) fn count_text(&mut self, side: Side, text: &str) {
        if let Some(text_bytes) = &mut self.text_bytes {
            text_bytes[side] += text.len();
        }
    }
}

impl EvaluatedState {
    /// The side that has earned another move, for which the others must pass.
    pub fn moves_again(&self) -> Option<Side> {
        self.progress.moves_again
    }

    /// `None` unless `side` is to move.
    pub fn options_of(&self, side: Side) -> Option<&MoverOptions> {
        if self.movers.contains(side) { self.options.get(self.movers.count_before(side)) } else { None }
    }

    /// `None` unless `side` is to move, from a list.
    pub fn listed(&self, side: Side) -> Option<&MoveList> {
        self.options_of(side)?.legal.as_ref()
    }

    /// The name of the first part in which two positions differ, apart from their states.
    pub(super) fn part_that_differs(&self, other: &Self) -> Option<&'static str> {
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
