//! Detects a script that keeps state in file-level variables, which are reset for each move.
//!
//! A game is played twice and compared: once with the file run again for each move, and once with a single run.

use super::call::ScriptCall;
use crate::rules::script::engine::{Result, ScriptGame};
use crate::rules::script::evaluated::EvaluatedState;
use crate::rules::script::sandbox::{LuauSandbox, VmPurpose};
use crate::rules::script::source::ScriptSource;
use crate::rules::script::view::FrameViews;
use crate::rules::{Point, Step};

/// What happens to the state between moves, in both games.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StateHandling {
    /// The state is packed and unpacked, as in a real game.
    Packed,
    /// The state stays in the VM, so that a file-level table inside it is not replaced by a copy.
    Kept,
}

/// Where the two games first differ.
pub struct FirstDifference {
    /// How many steps had been played.
    pub steps: usize,
    /// Such as "legal moves". `None` if one of the games fails.
    pub part: Option<&'static str>,
}

/// Plays the two games, each in its own sandbox.
pub struct FileVariableCheck {
    sandboxes: [LuauSandbox; 2],
}

struct ComparedGame<'a> {
    call: ScriptCall<'a>,
    position: EvaluatedState,
    views: FrameViews,
}

impl FileVariableCheck {
    pub fn new(source: &ScriptSource) -> Result<Self> {
        Ok(Self { sandboxes: [LuauSandbox::new(source, VmPurpose::Play)?, LuauSandbox::new(source, VmPurpose::Play)?] })
    }

    pub fn first_difference(
        &self,
        game: ScriptGame<'_>,
        settings: &[i32],
        steps: &[Step],
        handling: StateHandling,
    ) -> Option<FirstDifference> {
        let mut rerun = ComparedGame::start(&self.sandboxes[0], game, settings).ok()?;
        let mut single_run = ComparedGame::start(&self.sandboxes[1], game, settings).ok()?;
        for (steps, step) in (1..).zip(steps) {
            // Both have the same legal moves, or they would have differed before.
            if !rerun.allows(step) {
                return None;
            }
            let rerun_result = rerun.call.run_file_again().and_then(|()| rerun.play(step, handling));
            single_run.call.sandbox.reset_budget();
            let single_run_result = single_run.play(step, handling);

            match (rerun_result, single_run_result) {
                (Ok(()), Ok(())) => {
                    if let Some(part) = rerun.part_that_differs(&single_run, handling) {
                        return Some(FirstDifference { steps, part: Some(part) });
                    }
                }
                (Err(_), Err(_)) => return None,
                _ => return Some(FirstDifference { steps, part: None }),
            }
        }
        None
    }
}

impl<'a> ComparedGame<'a> {
    fn start(sandbox: &'a LuauSandbox, game: ScriptGame<'a>, settings: &[i32]) -> Result<Self> {
        sandbox.collect_garbage_if_large();
        let mut call = ScriptCall::begin(sandbox, game, false)?;
        let state = call.first_state(settings)?;
        Ok(Self { position: call.evaluate_start(state)?, views: call.views()?, call })
    }

    fn allows(&self, step: &Step) -> bool {
        step.moves.iter().all(|(side, text)| match self.position.options_of(*side) {
            Some(options) => options.legal.as_ref().is_none_or(|listed| listed.find(text).is_ok()),
            None => false,
        })
    }

    fn play(&mut self, step: &Step, handling: StateHandling) -> Result<()> {
        if handling == StateHandling::Packed {
            self.call.restore(self.position.state.packed())?;
        }
        self.position = self.call.play(&self.position, step)?.position;
        self.views = self.call.views()?;
        Ok(())
    }

    fn part_that_differs(&self, other: &Self, handling: StateHandling) -> Option<&'static str> {
        if let Some(part) = self.position.part_that_differs(&other.position) {
            Some(part)
        } else if self.views != other.views {
            Some("view")
        } else if handling == StateHandling::Kept {
            // Equal states may pack differently here, because they share different tables.
            None
        } else if self.position.state != other.position.state {
            Some("state")
        } else if self.worth_and_points() != other.worth_and_points() {
            Some("`worth` or `points`")
        } else {
            None
        }
    }

    /// The results of `worth` and `points`. The file is not run again first, so its variables are as `play` left them.
    fn worth_and_points(&self) -> Option<(f64, Vec<Vec<Point>>)> {
        if self.position.verdict.is_some() {
            return None;
        }
        let side = self.position.movers.first()?;
        self.call.sandbox.reset_budget();
        Some((self.call.worth(side).ok()?, self.call.click_points(&self.position, side).ok()?))
    }
}
