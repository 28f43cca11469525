//! A position from which a scripted game can continue.

use std::ops::Deref;
use std::sync::Arc;

use super::engine::{PlayedStep, RulesEngine, ScriptGame, ViewsNeeded};
use super::evaluated::EvaluatedState;
use super::frame::{Frame, FrameMove, StepEnd};
use super::terms::GameTerms;
use super::{Script, ScriptError, sampling};
use crate::random::Rng;
use crate::rules::{Deal, Ending, MAX_FREE_TEXT_BYTES, MoveError, ParsedMove, Point, Side, Step};
use crate::text::is_unprintable;

/// For all the free text of one game, in equal shares. A turn's history must fit in gRPC's default limit of 4 MiB, or
/// one player's long moves would cut another off.
const MAX_GAME_TEXT_BYTES: usize = 3 << 20;

/// Every method that can fail with a [`ScriptError`] runs the script.
pub struct ScriptPosition {
    pub script: Arc<Script>,
    pub(super) terms: Arc<GameTerms>,
    pub(super) evaluated: EvaluatedState,
}

impl Deref for ScriptPosition {
    type Target = EvaluatedState;

    fn deref(&self) -> &EvaluatedState {
        &self.evaluated
    }
}

/// Adds a frame to `frame` for each side that was to move. Takes the views out of `played`.
pub(super) fn frames_of_step(frame: &Arc<Frame>, step: &Step, played: &mut PlayedStep) -> Arc<Frame> {
    let views = played.views.take().unwrap_or_default();
    let mut end = Some(StepEnd { next: played.position.movers, left: played.position.progress.left, views });
    let mut last = frame.clone();
    for side in frame.next.iter() {
        let announcement = played.announcements.iter().find(|(mover, _)| *mover == side).map(|(_, text)| text.clone());
        let text = step.move_of(side).unwrap_or_default();
        // A move that was not played, such as a forced pass, has no announcement and is hidden all the same.
        let is_secret = frame.terms.kind.is_hidden && !text.is_empty();
        let played = FrameMove::new(text, is_secret.then(|| announcement.unwrap_or_default()));
        let ends_the_step = last.next.len() == 1;
        last = last.then(played, if ends_the_step { end.take() } else { None });
    }
    last
}

impl ScriptPosition {
    pub fn ending(&self) -> Option<Ending> {
        self.verdict.as_ref().map(|verdict| verdict.ending)
    }

    /// Checks a mover's text, as far as that needs no script.
    pub(in crate::rules) fn parse(&self, side: Side, text: &str) -> Result<ParsedMove, MoveError> {
        if let Some(listed) = &self.options_of(side).ok_or_else(MoveError::not_legal_here)?.legal {
            return Ok(ParsedMove::Listed(listed.text(listed.find(text)?).into()));
        }
        let text = text.trim();
        if text.is_empty() || text.len() > MAX_FREE_TEXT_BYTES || text.contains(is_unprintable) {
            return Err(MoveError::malformed(format!("but a move is one line of 1 to {MAX_FREE_TEXT_BYTES} bytes")));
        }
        let share = MAX_GAME_TEXT_BYTES / self.terms.side_count;
        if self.progress.text_bytes.as_ref().is_some_and(|sent| sent[side] + text.len() > share) {
            return Err(MoveError::illegal(format!("but one side's moves may have {} KiB in all", share / 1024)));
        }
        Ok(ParsedMove::Unchecked(text.into()))
    }

    /// Asks the script whether free text is a legal move.
    pub(in crate::rules) fn check(&self, side: Side, text: &str) -> Result<Result<(), MoveError>, ScriptError> {
        self.ask(&self.terms, |engine, game| engine.check(game, self, side, text))
    }

    pub(in crate::rules) fn random_move(&self, side: Side, rng: &mut Rng) -> Result<Option<String>, ScriptError> {
        let suggest = |draws| self.ask(&self.terms, |engine, game| engine.suggest(game, self, side, draws));
        sampling::random_move(self, side, rng, suggest)
    }

    /// Returns the next frame and position. `frame` must be this position's frame.
    pub(in crate::rules) fn play(&self, frame: &Arc<Frame>, step: &Step) -> Result<(Arc<Frame>, Self), ScriptError> {
        let mut played = self.run_step(step, ViewsNeeded::Yes)?;
        let frame = frames_of_step(frame, step, &mut played);
        frame.check_size().map_err(|problem| self.script.error(problem))?;
        Ok((frame, self.with_state(played.position)))
    }

    /// For searches: the position after a step, and its value to `side`. The step draws from `deal`, so a search never
    /// learns the game's own draws.
    pub fn explore(&self, step: &Step, deal: Deal, side: Side) -> Result<(Self, f64), ScriptError> {
        let terms = GameTerms { deal, ..GameTerms::clone(&self.terms) };
        let (position, worth) = self.ask(&terms, |engine, game| engine.explore(game, self, step, side))?;
        Ok((self.with_state(position), worth))
    }

    /// For each legal move of `side`, the points that a person can click to play it. Empty if the script has no
    /// `points`.
    pub fn click_points(&self, side: Side) -> Result<Vec<Vec<Point>>, ScriptError> {
        self.ask(&self.terms, |engine, game| engine.click_points(game, self, side))
    }

    pub(super) fn run_step(&self, step: &Step, views: ViewsNeeded) -> Result<PlayedStep, ScriptError> {
        self.ask(&self.terms, |engine, game| engine.play(game, self, step, views))
    }

    fn ask<T>(
        &self,
        terms: &GameTerms,
        call: impl FnOnce(&mut dyn RulesEngine, ScriptGame<'_>) -> Result<T, ScriptError>,
    ) -> Result<T, ScriptError> {
        let game = ScriptGame { manifest: self.script.manifest()?, terms };
        self.script.with_engine(|engine| call(engine, game))
    }

    fn with_state(&self, evaluated: EvaluatedState) -> Self {
        Self { script: self.script.clone(), terms: self.terms.clone(), evaluated }
    }
}
