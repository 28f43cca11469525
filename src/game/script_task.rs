//! The work that a game needs from its rules script, and what the game keeps while it waits.

use std::sync::Arc;

use super::blame::{Blame, BlameSearch};
use super::{AcceptedMove, EndReason, PlayerFailure, State};
use crate::rules::script::ScriptError;
use crate::rules::{MoveError, Position, Rules, Side, Step};

/// The state of a game that is waiting for its script's next position. No clock runs meanwhile.
pub(super) struct PendingScript {
    /// The step's moves, in the order of their sides. `None` while the earlier steps are being replayed.
    pub moves: Option<Vec<Arc<AcceptedMove>>>,
    is_task_taken: bool,
    /// Losses that came after the step, and so count only if it does not end the game. At most one for each side.
    pub forfeits: Vec<(Side, EndReason, PlayerFailure)>,
}

impl PendingScript {
    pub fn new(moves: Option<Vec<Arc<AcceptedMove>>>) -> Box<Self> {
        Box::new(Self { moves, is_task_taken: false, forfeits: Vec::new() })
    }

    /// `None` after the first call.
    pub fn take_work(&mut self, state: &State) -> Option<ScriptWork> {
        if std::mem::replace(&mut self.is_task_taken, true) {
            return None;
        }
        let Some(moves) = &self.moves else { return Some(ScriptWork::Replay) };
        Some(ScriptWork::Play(Step {
            moves: moves.iter().map(|accepted| (accepted.side, accepted.text.clone())).collect(),
            leavers: state.left() - state.position.left(),
        }))
    }
}

pub struct ScriptTask {
    pub(super) rules: Rules,
    pub(super) position: Position,
    pub(super) work: ScriptWork,
}

pub(super) enum ScriptWork {
    /// Rebuild the position by playing its moves again.
    Replay,
    /// Say whether this free text is legal.
    Check(Arc<AcceptedMove>),
    Play(Step),
}

pub enum ScriptResult {
    Position(Position),
    Checked(Result<(), MoveError>),
}

impl ScriptTask {
    /// Runs the script on this thread. Give the result to [`Game::apply_script_result`](super::Game::apply_script_result).
    pub fn run(&self) -> Result<ScriptResult, ScriptError> {
        match &self.work {
            ScriptWork::Replay => self.position.replay(&self.rules).map(ScriptResult::Position),
            ScriptWork::Check(sent) => Ok(ScriptResult::Checked(self.position.judge(sent.side, &sent.text)?.map(drop))),
            ScriptWork::Play(step) => self.position.after(step).map(ScriptResult::Position),
        }
    }

    pub fn is_a_replay(&self) -> bool {
        matches!(self.work, ScriptWork::Replay)
    }

    /// Says where the script failed, as the rest of the sentence "the rules failed ...".
    pub(super) fn place(&self) -> String {
        let describe = |side: Side, text: &str| format!("{side}'s move {}", crate::text::cut(text, 256));
        match &self.work {
            ScriptWork::Check(sent) => format!(" at {}", describe(sent.side, &sent.text)),
            ScriptWork::Play(step) if !step.moves.is_empty() => {
                format!(" at {}", crate::text::listed(step.moves.iter().map(|(side, text)| describe(*side, text))))
            }
            ScriptWork::Replay | ScriptWork::Play(_) => String::new(),
        }
    }

    /// The move that broke the script, given that [`Self::run`] has failed. Runs the script on this thread.
    pub fn blame(&self, opening_plies: u32) -> Option<Blame> {
        // A failure that does not repeat, as when a program is killed, is no move's doing.
        if self.is_a_replay() || self.run().err()?.is_before_the_move() {
            return None;
        }
        match &self.work {
            ScriptWork::Replay => None,
            ScriptWork::Check(sent) => Some(Blame { side: sent.side, text: sent.text.to_string() }),
            ScriptWork::Play(step) => BlameSearch::new(&self.rules, &self.position).run(step, opening_plies),
        }
    }
}
