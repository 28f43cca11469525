//! Describes a compiled game, and builds its rules from values for its parameters.

use std::borrow::Cow;

use super::parameter::Parameter;
use super::{Look, Ruleset, Side, SideStyle};

/// A compiled game whose parameters have not been chosen yet.
pub struct GameFamily {
    pub name: &'static str,
    pub look: Look<'static>,
    pub description: &'static str,
    pub example_spec: &'static str,
    /// A legal first move under `example_spec`.
    pub example_move: &'static str,
    pub parameters: &'static [Parameter],
    /// Gets a checked value for each of `parameters`, in order. A flag is 0 or 1, and halves are counted.
    pub build: fn(&[i32]) -> RulesetResult,
}

/// The error says why the values do not make a game.
pub type RulesetResult = Result<Box<dyn Ruleset>, String>;

/// The colour of a wooden board.
pub const WOOD: &str = "#e2b96f";

pub const fn side_style(side: Side, name: &'static str, colour: &'static str) -> SideStyle {
    SideStyle { side, name: Cow::Borrowed(name), colour: Cow::Borrowed(colour) }
}

pub const fn white(side: Side) -> SideStyle {
    side_style(side, "White", "#f5f5f0")
}

pub const fn black(side: Side) -> SideStyle {
    side_style(side, "Black", "#1c1c1c")
}
