//! What a search needs of a position, under compiled rules and under a script.

use std::sync::Arc;

use crate::rules::script::ScriptPosition;
use crate::rules::{CompiledPosition, Deal, Ending, Move, MoveList, Side, Step};

/// A position in the search tree.
pub trait SearchNode: Sized {
    /// Ends a search before the clock does, so that with time to spare one seed gives one game.
    const MAX_POSITIONS: u32;

    /// Whether positions are so costly to compute that leaves also count towards `MAX_POSITIONS`.
    const IS_EXPENSIVE: bool;

    fn to_move(&self) -> Side;

    fn ending(&self) -> Option<Ending>;

    /// The moves worth searching, each with a guess at what it gains.
    fn candidates(&self) -> Vec<(Move, i32)>;

    /// The position's value to the side to move, in addition to the gains of the moves that led here.
    fn evaluation(&self) -> i32;

    /// `None` if the rules fail.
    fn after(&self, legal: Move) -> Option<Self>;
}

impl SearchNode for Box<dyn CompiledPosition> {
    const MAX_POSITIONS: u32 = 4_000;
    const IS_EXPENSIVE: bool = false;

    fn to_move(&self) -> Side {
        (**self).to_move()
    }

    fn ending(&self) -> Option<Ending> {
        (**self).ending()
    }

    fn candidates(&self) -> Vec<(Move, i32)> {
        let mut candidates = Vec::new();
        self.promising_moves(&mut candidates);
        candidates
    }

    fn evaluation(&self) -> i32 {
        (**self).evaluation()
    }

    fn after(&self, legal: Move) -> Option<Self> {
        Some((**self).after(legal))
    }
}

/// A position under a script, with the script's evaluation of it.
pub struct ScriptNode {
    script_position: Arc<ScriptPosition>,
    evaluation: f64,
}

impl ScriptNode {
    pub fn new(script_position: Arc<ScriptPosition>) -> Self {
        Self { script_position, evaluation: 0.0 }
    }
}

impl SearchNode for ScriptNode {
    const MAX_POSITIONS: u32 = 3_000;
    const IS_EXPENSIVE: bool = true;

    fn to_move(&self) -> Side {
        self.script_position.movers.first().unwrap_or(Side::X)
    }

    fn ending(&self) -> Option<Ending> {
        self.script_position.ending()
    }

    fn candidates(&self) -> Vec<(Move, i32)> {
        let listed = self.script_position.listed(self.to_move());
        listed.into_iter().flat_map(MoveList::moves).map(|legal| (legal, 0)).collect()
    }

    /// In hundredths, and always less than a win.
    fn evaluation(&self) -> i32 {
        (self.evaluation.clamp(-1e6, 1e6) * 100.0) as i32
    }

    fn after(&self, legal: Move) -> Option<Self> {
        let mover = self.to_move();
        let step = Step::single(mover, self.script_position.listed(mover)?.text(legal));
        let (script_position, evaluation) = self.script_position.explore(&step, Deal::FIXED, !mover).ok()?;
        Some(Self { script_position: script_position.into(), evaluation })
    }
}
