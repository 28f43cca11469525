//! Rules that are written in Rust. They are fast, and cannot fail.

use std::ops::Deref;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use super::builtin::{self, chess, tictactoe};
use super::family::GameFamily;
use super::parameter::{self, ParameterValues, SpecError};
use super::{CompiledPosition, Look, Move, Ruleset, Side};

/// A compiled game's [`Ruleset`], with its canonical spec. Cheap to clone.
#[derive(Clone)]
pub struct Compiled(Arc<CompiledInner>);

struct CompiledInner {
    family: &'static GameFamily,
    spec: String,
    ruleset: Box<dyn Ruleset>,
    /// Copies of what the ruleset says, since each move needs them.
    first_mover: Side,
    start_position: Option<String>,
}

impl Compiled {
    pub(super) fn new(family: &'static GameFamily, settings: &str) -> Result<Self, SpecError> {
        let refuse = |problem| SpecError::BadParameters {
            name: family.name.into(),
            example: family.example_spec.into(),
            problem,
        };
        let ParameterValues { spec, values } =
            ParameterValues::read(family.name, family.parameters, settings).map_err(refuse)?;
        let ruleset = (family.build)(&values).map_err(refuse)?;
        Ok(Self::of(family, spec, ruleset))
    }

    fn of(family: &'static GameFamily, spec: String, ruleset: Box<dyn Ruleset>) -> Self {
        let first_mover = ruleset.first_mover();
        let start_position = ruleset.start_position();
        Self(Arc::new(CompiledInner { family, spec, ruleset, first_mover, start_position }))
    }

    /// These rules, with the same spec and another start. Fails as [`Ruleset::starting_from`] does.
    pub fn starting_from(&self, position: &str) -> Result<Self, String> {
        Ok(Self::of(self.0.family, self.0.spec.clone(), self.0.ruleset.starting_from(position)?))
    }

    /// `None` for the usual start.
    pub fn start_position(&self) -> Option<&str> {
        self.0.start_position.as_deref()
    }

    /// In every compiled game, the two sides take turns.
    pub fn mover_at(&self, ply: usize) -> Side {
        if ply.is_multiple_of(2) { self.0.first_mover } else { !self.0.first_mover }
    }

    pub fn spec(&self) -> &str {
        &self.0.spec
    }

    pub fn is_chess(&self) -> bool {
        self.0.family.name == chess::FAMILY.name
    }

    /// A move in the game's notation. It may not be legal under these parameters.
    pub fn example_move(&self) -> &'static str {
        self.0.family.example_move
    }

    pub fn look(&self) -> Look<'static> {
        self.0.family.look
    }

    /// `moves` must be a game under these rules, from its start.
    pub fn position_after(&self, moves: &[Move]) -> Box<dyn CompiledPosition> {
        let mut position = self.start();
        for &played in moves {
            position.play(played);
        }
        position
    }

    pub fn notations(&self, moves: &[Move]) -> Vec<String> {
        moves.iter().map(|&played| self.notation(played)).collect()
    }
}

impl Default for Compiled {
    /// 3×3 tic-tac-toe.
    fn default() -> Self {
        static CLASSIC: LazyLock<Compiled> =
            LazyLock::new(|| Compiled::of(&tictactoe::FAMILY, tictactoe::FAMILY.name.into(), tictactoe::classic()));
        CLASSIC.clone()
    }
}

impl Deref for Compiled {
    type Target = dyn Ruleset;

    fn deref(&self) -> &Self::Target {
        &*self.0.ruleset
    }
}

impl FromStr for Compiled {
    type Err = SpecError;

    fn from_str(spec: &str) -> Result<Self, SpecError> {
        let (name, settings) = parameter::split(spec);
        let Some(family) = builtin::family(&name) else {
            let known: Vec<_> = builtin::FAMILIES.iter().map(|family| family.name).collect();
            return Err(SpecError::UnknownName { name, known: known.join(", ") });
        };
        Self::new(family, settings)
    }
}
