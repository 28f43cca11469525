//! Checks a program's reply to `start` or `step`, and converts it to a position.

use std::sync::Arc;

use serde_json::Value as Json;

use super::json_values::JsonPart;
use crate::rules::script::engine::{PlayedStep, ScriptGame};
use crate::rules::script::evaluated::{EvaluatedState, MoverOptions, RulesState, ScriptProgress};
use crate::rules::script::step_history::ProgramPosition;
use crate::rules::script::values::{self, Result, RulesValue, refuse};
use crate::rules::script::view::{FrameViews, ReplyDigest};
use crate::rules::script::{observation, return_values, view_values};
use crate::rules::{MoveList, Side, SideSet, Step};

const KEYS: [&str; 7] = ["turn", "moves", "observations", "view", "views", "announcements", "result"];

pub struct PositionReply<'a> {
    game: ScriptGame<'a>,
    reply: &'a Json,
}

impl<'a> PositionReply<'a> {
    pub fn new(game: ScriptGame<'a>, reply: &'a Json) -> Result<Self> {
        values::fields("a position", JsonPart::Value(reply), KEYS)?;
        Ok(Self { game, reply })
    }

    pub fn at_start(&self, position: Arc<ProgramPosition>) -> Result<PlayedStep> {
        let played = self.read(position, ScriptProgress::at_start(self.game.terms), Side::X)?;
        if played.position.verdict.is_some() {
            return refuse("the game has a `result` before anyone has moved");
        }
        Ok(played)
    }

    pub fn after(&self, from: &EvaluatedState, step: &Step, position: Arc<ProgramPosition>) -> Result<PlayedStep> {
        let kind = self.game.terms.kind;
        let mut progress = from.progress.clone();
        progress.ply += from.movers.len() as u32;
        progress.left = progress.left | step.leavers;
        // Only the program knows, so a search takes each step for one that draws.
        progress.draws_taken += u64::from(kind.has_chance);

        let mut announcements = Vec::new();
        for (side, text) in &step.moves {
            progress.count_text(*side, text);
            if kind.is_hidden {
                announcements.push((*side, return_values::announcement(self.of_side("announcements", *side))?));
            }
        }
        let next_in_order = self.game.next_in_order(from.movers, progress.left);
        Ok(PlayedStep { announcements, ..self.read(position, progress, next_in_order)? })
    }

    fn read(
        &self,
        position: Arc<ProgramPosition>,
        progress: ScriptProgress,
        next_in_order: Side,
    ) -> Result<PlayedStep> {
        let verdict = return_values::verdict(self.part("result"), self.game.terms.side_count, progress.left)?;
        let verdict = verdict.or_else(|| self.game.verdict_on_length(progress.ply));
        let movers = match &verdict {
            Some(_) if self.game.terms.kind.has_own_order => SideSet::EMPTY,
            Some(_) => next_in_order.into(),
            None => self.movers(progress.left, next_in_order)?,
        };
        let options = movers.iter().filter(|_| verdict.is_none()).map(|side| self.options_of(side));
        let views = self.views(position.0.digest)?;
        let position = EvaluatedState {
            state: RulesState::Program(position),
            progress,
            movers,
            options: options.collect::<Result<_>>()?,
            must_pass: false,
            verdict: verdict.map(Box::new),
        };
        Ok(PlayedStep { position, announcements: Vec::new(), views: Some(views) })
    }

    fn movers(&self, left: SideSet, next_in_order: Side) -> Result<SideSet> {
        let has_own_order = self.game.terms.kind.has_own_order;
        let turn = self.part("turn");
        if turn.is_nil() && !has_own_order {
            return Ok(next_in_order.into());
        }
        let movers = return_values::movers(turn, self.game.terms.side_count, left)?;
        if !has_own_order && movers != next_in_order.into() {
            let fix = "give its description `\"turn\": true`";
            return refuse(format_args!("`turn` names {movers}, but {next_in_order} is next in order; {fix}"));
        }
        Ok(movers)
    }

    fn options_of(&self, side: Side) -> Result<MoverOptions> {
        // A game of free text may still list a move that is forced, such as a pass.
        let is_free_text = self.game.terms.kind.has_free_text && self.of_side("moves", side).is_nil();
        let legal = if is_free_text { None } else { Some(self.moves_of(side)?) };
        let observed = Some(&self.reply["observations"][side.name()]).filter(|observed| !observed.is_null());
        let observation = observed.map(|observed| observed.to_string().into_boxed_str());
        if observation.as_ref().is_some_and(|json| json.len() > observation::MAX_BYTES) {
            let limit = observation::MAX_BYTES / 1024;
            return refuse(format_args!("the observation of {side} is over the limit of {limit} KiB"));
        }
        Ok(MoverOptions { legal, observation })
    }

    fn moves_of(&self, side: Side) -> Result<MoveList> {
        let listed = values::optional(self.of_side("moves", side), |listed| return_values::moves(listed, false))?;
        match listed {
            Some(moves) if moves.moves().len() > 0 => Ok(moves),
            _ => refuse(format_args!("{side} is to move, but `moves` lists nothing for it")),
        }
    }

    fn views(&self, digest: ReplyDigest) -> Result<FrameViews> {
        let side_count = self.game.terms.side_count;
        let public = view_values::view(self.part("view"), side_count)?;
        if !self.game.terms.kind.is_hidden {
            return Ok(FrameViews { public, private: None, digest: Some(digest) });
        }
        let read = |_, view| view_values::view(view, side_count).map(Arc::new);
        let private = values::by_side("`views`", self.part("views"), side_count, read)?;
        Ok(FrameViews { public, private: Some(Box::new(private)), digest: Some(digest) })
    }

    fn part(&self, key: &str) -> JsonPart<'a> {
        JsonPart::Value(&self.reply[key])
    }

    fn of_side(&self, key: &str, side: Side) -> JsonPart<'a> {
        self.part(key).field(side.name())
    }
}
