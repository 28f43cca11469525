//! Describes a compiled game, and builds its rules from values for its parameters.

use std::borrow::Cow;

use super::parameter::Parameter;
use super::script::SideStyle;
use super::{Ruleset, Side};

/// A compiled game whose parameters have not been chosen yet.
pub struct GameFamily {
    pub name: &'static str,
    /// Empty if the name serves.
    pub title: &'static str,
    pub description: &'static str,
    pub example_spec: &'static str,
    /// A legal first move under `example_spec`.
    pub example_move: &'static str,
    pub parameters: &'static [Parameter],
    pub side_styles: &'static [SideStyle],
    /// Gets a checked value for each of `parameters`, in order. A flag is 0 or 1, and halves are counted.
    pub build: fn(&[i32]) -> RulesetResult,
}

/// The error says why the values do not make a game.
pub type RulesetResult = Result<Box<dyn Ruleset>, String>;

pub const fn white(side: Side) -> SideStyle {
    SideStyle { side, name: Cow::Borrowed("White"), colour: Cow::Borrowed("#f5f5f0") }
}

pub const fn black(side: Side) -> SideStyle {
    SideStyle { side, name: Cow::Borrowed("Black"), colour: Cow::Borrowed("#1c1c1c") }
}
