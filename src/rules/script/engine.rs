//! What the referee asks of a game's rules. A Luau VM is one implementation, and a rules program is the other.

use super::error::ScriptError;
use super::evaluated::EvaluatedState;
use super::manifest::Manifest;
use super::terms::{GameTerms, PointRange};
use super::view::FrameViews;
use crate::rules::{Draws, Ending, MoveError, Point, Side, SideSet, Step, Verdict};

pub type Result<T> = std::result::Result<T, ScriptError>;

/// Each method may block. None changes a position, so any position can be used again, with any engine of its rules.
pub trait RulesEngine {
    /// `settings` has a value for each parameter.
    fn start(&mut self, game: ScriptGame<'_>, settings: &[i32], views: ViewsNeeded) -> Result<PlayedStep>;

    fn play(
        &mut self,
        game: ScriptGame<'_>,
        from: &EvaluatedState,
        step: &Step,
        views: ViewsNeeded,
    ) -> Result<PlayedStep>;

    /// For searches: the position after a step, and its value to `side`. The step draws from the deal of `game`, which
    /// is not that of `from`.
    fn explore(
        &mut self,
        game: ScriptGame<'_>,
        from: &EvaluatedState,
        step: &Step,
        side: Side,
    ) -> Result<(EvaluatedState, f64)>;

    /// Whether free text is a legal move.
    fn check(
        &mut self,
        game: ScriptGame<'_>,
        at: &EvaluatedState,
        side: Side,
        text: &str,
    ) -> Result<std::result::Result<(), MoveError>>;

    /// A legal move, where moves are free text. `draws` are the bot's own, and never the game's.
    fn suggest(&mut self, game: ScriptGame<'_>, at: &EvaluatedState, side: Side, draws: Draws) -> Result<String>;

    /// The position's value to `side`.
    fn worth(&mut self, game: ScriptGame<'_>, at: &EvaluatedState, side: Side) -> Result<f64>;

    /// For each legal move of `side`, the points that a person can click to play it. Empty if the rules do not say.
    fn click_points(&mut self, game: ScriptGame<'_>, at: &EvaluatedState, side: Side) -> Result<Vec<Vec<Point>>>;

    /// Only for rules that define `point_range`.
    fn point_range(&mut self, game: ScriptGame<'_>, settings: &[i32]) -> Result<PointRange>;
}

/// An engine may give the views even if they are not needed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ViewsNeeded {
    Yes,
    No,
}

/// The position at the start, or after a step.
#[derive(Debug, PartialEq)]
pub struct PlayedStep {
    pub position: EvaluatedState,
    /// In a hidden game, what the others are told of each of the step's moves.
    pub announcements: Vec<(Side, Box<str>)>,
    pub views: Option<FrameViews>,
}

impl From<EvaluatedState> for PlayedStep {
    fn from(position: EvaluatedState) -> Self {
        Self { position, announcements: Vec::new(), views: None }
    }
}

/// The game that a call of the rules belongs to.
#[derive(Clone, Copy)]
pub struct ScriptGame<'a> {
    pub manifest: &'a Manifest,
    pub terms: &'a GameTerms,
}

impl ScriptGame<'_> {
    /// For a game with no `turn`: the side after the one that has just moved.
    pub fn next_in_order(self, movers: SideSet, left: SideSet) -> Side {
        let staying = self.terms.sides() - left;
        let later = staying.iter().find(|&side| Some(side) > movers.first());
        later.or(staying.first()).unwrap_or(Side::X)
    }

    /// The draw that ends a game at `max_plies`.
    pub fn verdict_on_length(self, plies: u32) -> Option<Verdict> {
        let max_plies = self.manifest.max_plies;
        if plies < max_plies {
            return None;
        }
        let why = format!("the game has reached its limit of {max_plies} moves");
        Some(Verdict { ending: Ending::Draw, points: None, detail: "max_plies".into(), why, line: Vec::new() })
    }
}
