//! The work that a game needs from its rules script, and what the game keeps while it waits.

use std::sync::Arc;
use std::time::Duration;

use super::{AcceptedMove, EndReason, PlayerFailure, State};
use crate::random::Rng;
use crate::rules::script::{ScriptError, time_spent};
use crate::rules::{Move, MoveError, Position, Rules, Side, SideSet, Step, Viewer};

/// The most moves that are tried, to find the last player who could have avoided a script error.
const MAX_MOVES_TRIED: usize = 1000;

/// For each of the two searches for that player. A program that hangs takes seconds for each try.
const MAX_TIME_TO_BLAME: Duration = Duration::from_secs(20);

/// How many other moves of a side are tried for that, if they are free text.
const SUGGESTIONS_TRIED: u64 = 8;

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

/// The move that broke a script.
pub struct Blame {
    pub side: Side,
    pub(super) text: String,
}

impl ScriptTask {
    /// Runs the script on this thread. Give the result to [`Game::apply_script_result`](super::Game::apply_script_result).
    pub fn run(&self) -> Result<ScriptResult, ScriptError> {
        match &self.work {
            ScriptWork::Replay => self.position.replay(&self.rules).map(ScriptResult::Position),
            ScriptWork::Check(sent) => Ok(ScriptResult::Checked(self.position.judge(sent.side, &sent.text)?.map(drop))),
            ScriptWork::Play(step) => self.after(step).map(ScriptResult::Position),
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

    /// The move that broke the script, given that [`Self::run`] has failed. It is the last move whose player could have
    /// avoided the error, so that nobody can set a trap. Runs the script on this thread.
    pub fn blame(&self, opening_plies: u32) -> Option<Blame> {
        match &self.work {
            ScriptWork::Replay => None,
            // A failure that does not repeat, as when a program is killed, is no move's doing.
            _ if self.run().is_ok() => None,
            ScriptWork::Check(sent) => Some(Blame { side: sent.side, text: sent.text.to_string() }),
            ScriptWork::Play(step) if !step.leavers.is_empty() => {
                // Nobody can foresee a departure, so a move is blamed only if it fails without that too.
                let mut trials = (0..SUGGESTIONS_TRIED).map(|trial| self.without_leavers(step, trial));
                let fails_anyway = trials.all(|trial| trial.is_some_and(|it| self.after(&it).is_err()));
                if fails_anyway { self.blame_within(step) } else { None }
            }
            ScriptWork::Play(step) => self.blame_within(step).or_else(|| self.blame_earlier(opening_plies)),
        }
    }

    /// The step as it would be had nobody left. A leaver that owed a move makes another in each `trial`.
    fn without_leavers(&self, step: &Step, trial: u64) -> Option<Step> {
        let mut moves = Vec::new();
        for side in self.position.movers().iter() {
            let text = match step.move_of(side) {
                Some(text) => text.into(),
                None => match self.position.legal_moves(side).get(trial as usize) {
                    Some(listed) => listed.as_str().into(),
                    None => self.position.random_move(side, &mut Rng::new(trial, 0)).ok()??.into(),
                },
            };
            moves.push((side, text));
        }
        Some(Step { moves, leavers: SideSet::EMPTY })
    }

    fn blame_within(&self, step: &Step) -> Option<Blame> {
        let time_limit = time_spent() + MAX_TIME_TO_BLAME;
        for (index, (side, text)) in step.moves.iter().enumerate() {
            let suggest = |seed| self.position.random_move(*side, &mut Rng::new(seed, 0)).ok().flatten();
            let mut others = self.position.legal_moves(*side);
            if others.is_empty() {
                others.extend((0..SUGGESTIONS_TRIED).map_while(suggest));
            }
            let mut changed = step.clone();
            for other in others.into_iter().take_while(|_| time_spent() < time_limit) {
                changed.moves[index].1 = other.into();
                if self.after(&changed).is_ok() {
                    return Some(Blame { side: *side, text: text.to_string() });
                }
            }
        }
        None
    }

    /// Goes back a ply at a time, looking for another move that ends the game or gets past the failed ply.
    fn blame_earlier(&self, opening_plies: u32) -> Option<Blame> {
        let kind = self.position.terms().kind;
        if kind.is_simultaneous || kind.has_free_text || !self.position.left().is_empty() {
            return None;
        }
        let failed_ply = self.position.ply();
        let mut moves_left = MAX_MOVES_TRIED;
        let time_limit = time_spent() + MAX_TIME_TO_BLAME;
        for ply in (opening_plies..failed_ply).rev() {
            let played = self.position.at(ply + 1).last_move(Viewer::Replay(None))?;
            let position = self.position.at(ply).replay(&self.rules).ok()?;
            let is_unplayed = |other: &Move| position.notation(*other) != played.text;
            let others = position.moves().into_iter().filter(is_unplayed);
            let mut to_try: Vec<_> = others.map(|other| (position.clone(), other)).collect();
            while let Some((mut position, next)) = to_try.pop() {
                moves_left = moves_left.checked_sub(1).filter(|_| time_spent() < time_limit)?;
                if position.play(next).is_err() {
                    continue;
                }
                if position.ply() > failed_ply || position.ending().is_some() {
                    return Some(Blame { side: played.side, text: played.text });
                }
                to_try.extend(position.moves().into_iter().map(|reply| (position.clone(), reply)));
            }
        }
        None
    }

    fn after(&self, step: &Step) -> Result<Position, ScriptError> {
        let mut position = self.position.clone();
        position.play_step(step)?;
        Ok(position)
    }
}
