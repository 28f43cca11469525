//! Calls a script's functions in the right order, and adds the referee's own rules: the order of turns, forced passes
//! and `max_plies`.

use std::sync::Arc;

use mlua::{Function, IntoLuaMulti, Table, Value};

use crate::rules::move_list::PASS;
use crate::rules::parameter::ParameterKind;
use crate::rules::script::engine::{PlayedStep, Result, ScriptGame, ViewsNeeded};
use crate::rules::script::evaluated::{EvaluatedState, MoverOptions, RulesState, ScriptProgress};
use crate::rules::script::sandbox::LuauSandbox;
use crate::rules::script::terms::PointRange;
use crate::rules::script::view::{FrameViews, ScriptView};
use crate::rules::script::{observation, packing, return_values, values, view_values};
use crate::rules::{Draws, MoveError, MoveList, Point, Side, SideSet, Step, Verdict};

/// One run of the script's file, and the position that its functions are called with.
pub struct ScriptCall<'a> {
    pub(super) sandbox: &'a LuauSandbox,
    /// The table that the file returned.
    functions: Table,
    game: ScriptGame<'a>,
    state: Value,
    /// `None` in a game with no chance.
    draws: Option<Draws>,
    is_strict: bool,
}

pub(super) fn run_file(sandbox: &LuauSandbox) -> Result<Table> {
    match sandbox.begin()? {
        Value::Table(table) => Ok(table),
        other => values::mismatch("what the file returns", "a table", &other)
            .map_err(|error| sandbox.bad_value_error(None, &error.into())),
    }
}

impl<'a> ScriptCall<'a> {
    pub(super) fn begin(sandbox: &'a LuauSandbox, game: ScriptGame<'a>, is_strict: bool) -> Result<Self> {
        let draws = game.terms.kind.has_chance.then(|| Draws::new(game.terms.deal));
        Ok(Self { sandbox, functions: run_file(sandbox)?, game, state: Value::Nil, draws, is_strict })
    }

    /// Resets the file's variables, and keeps the state.
    pub(super) fn run_file_again(&mut self) -> Result<()> {
        self.functions = run_file(self.sandbox)?;
        Ok(())
    }

    pub(super) fn start(&mut self, settings: &[i32]) -> Result<EvaluatedState> {
        let state = self.first_state(settings)?;
        // Continue from the unpacked state, as every later call does.
        self.restore(&state)?;
        self.evaluate_start(state)
    }

    /// Returns the state packed too.
    pub(super) fn first_state(&mut self, settings: &[i32]) -> Result<Box<[u8]>> {
        let arguments = self.start_arguments(settings)?;
        self.state = self.call_with_draws("start", arguments, |state| match state {
            Value::Nil => values::refuse("`start` must return the state"),
            state => Ok(state),
        })?;
        self.pack_after("start")
    }

    pub(super) fn evaluate_start(&self, state: Box<[u8]>) -> Result<EvaluatedState> {
        self.evaluate(state, ScriptProgress::at_start(self.game.terms), Side::X, None)
    }

    /// The state of `from` must already have been restored.
    ///
    /// Sides leave before the moves are played, so that a leaver cannot win by those. Only if that would make one of
    /// the moves illegal do they leave after them.
    pub(super) fn play(&mut self, from: &EvaluatedState, step: &Step) -> Result<PlayedStep> {
        let moves = step.moves.iter().filter(|(side, _)| !step.leavers.contains(*side));
        let mut progress = self.begin_step(from);
        for side in step.leavers.iter() {
            self.leave(side, &mut progress)?;
            let waiting_mover = (from.movers - progress.left).first();
            let to_move = waiting_mover.unwrap_or_else(|| self.game.next_in_order(from.movers, progress.left));
            if let Some(verdict) = self.result(&progress, to_move)? {
                return Ok(self.evaluate(self.pack_after("leave")?, progress, to_move, Some(verdict))?.into());
            }
        }
        if !step.leavers.is_empty() && !from.must_pass && !self.are_still_legal(moves.clone(), progress.left)? {
            self.restore(from.state.packed())?;
            progress = self.begin_step(from);
        }

        let mut announcements = Vec::new();
        let mut last_change = "leave";
        for (side, text) in moves.filter(|_| !from.must_pass) {
            if self.game.terms.kind.is_hidden {
                announcements.push((*side, self.announce(*side, text)?));
            }
            self.play_move(*side, text, &mut progress)?;
            last_change = "play";
        }
        for side in (step.leavers - progress.left).iter() {
            self.leave(side, &mut progress)?;
        }
        if last_change == "play" && self.game.terms.kind.has_own_order && self.function("resolve").is_some() {
            self.call_with_draws("resolve", self.state.clone(), |_| Ok(()))?;
            last_change = "resolve";
        }

        let state = self.pack_after(last_change)?;
        let next_in_order = self.game.next_in_order(from.movers, progress.left);
        let verdict = self.result(&progress, next_in_order)?.or_else(|| self.game.verdict_on_length(progress.ply));
        Ok(PlayedStep { position: self.evaluate(state, progress, next_in_order, verdict)?, announcements, views: None })
    }

    fn begin_step(&mut self, from: &EvaluatedState) -> ScriptProgress {
        if let Some(draws) = &mut self.draws {
            draws.taken = from.progress.draws_taken;
        }
        ScriptProgress { ply: from.progress.ply + from.movers.len() as u32, ..from.progress.clone() }
    }

    fn are_still_legal<'m>(&self, moves: impl Iterator<Item = &'m (Side, Box<str>)>, left: SideSet) -> Result<bool> {
        let movers = if self.game.terms.kind.has_own_order { self.turn(left)? } else { self.game.terms.sides() };
        for (side, text) in moves {
            if !movers.contains(*side) {
                return Ok(false);
            }
            let is_legal = match self.list_moves(*side)? {
                Some(listed) => listed.find(text).is_ok(),
                None => self.check(*side, text)?.is_ok(),
            };
            if !is_legal {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn turn(&self, left: SideSet) -> Result<SideSet> {
        self.call("turn", &self.state, |named| return_values::movers(named, self.side_count(), left))
    }

    fn announce(&self, side: Side, text: &str) -> Result<Box<str>> {
        if self.function("announce").is_none() {
            return Ok("".into());
        }
        self.call("announce", (&self.state, side.name(), text), return_values::announcement)
    }

    fn play_move(&mut self, side: Side, text: &str, progress: &mut ScriptProgress) -> Result<()> {
        let has_own_order = self.game.terms.kind.has_own_order;
        let read = |returned| match return_values::moves_again(returned)? {
            true if has_own_order => values::refuse("`play` returns \"again\", but in this game `turn` decides"),
            moves_again => Ok(moves_again),
        };
        if self.call_with_draws("play", (self.state.clone(), side.name(), text), read)? {
            progress.moves_again = Some(side);
        }
        progress.count_text(side, text);
        Ok(())
    }

    fn leave(&mut self, side: Side, progress: &mut ScriptProgress) -> Result<()> {
        progress.left.insert(side);
        progress.moves_again.take_if(|again| *again == side);
        self.call_with_draws("leave", (self.state.clone(), side.name()), |_| Ok(()))
    }

    fn result(&self, progress: &ScriptProgress, next_in_order: Side) -> Result<Option<Verdict>> {
        let to_move = (!self.game.terms.kind.has_own_order).then(|| next_in_order.name());
        let read = |result| return_values::verdict(result, self.side_count(), progress.left);
        self.call("result", (&self.state, to_move), read)
    }

    /// Adds to a state who moves, and what they are told.
    fn evaluate(
        &self,
        state: Box<[u8]>,
        mut progress: ScriptProgress,
        next_in_order: Side,
        verdict: Option<Verdict>,
    ) -> Result<EvaluatedState> {
        progress.draws_taken = self.draws.map_or(0, |draws| draws.taken);
        progress.moves_again.take_if(|again| *again == next_in_order);
        let movers = match (self.game.terms.kind.has_own_order, &verdict) {
            (false, _) => next_in_order.into(),
            (true, Some(_)) => SideSet::EMPTY,
            (true, None) => self.turn(progress.left)?,
        };

        let mut must_pass = false;
        let mut options = smallvec::SmallVec::new();
        for side in movers.iter().filter(|_| verdict.is_none()) {
            let is_skipped = progress.moves_again.is_some();
            let mut legal = if is_skipped { Some(MoveList::default()) } else { self.list_moves(side)? };
            if legal.as_ref().is_some_and(|listed| listed.moves().len() == 0) {
                must_pass = true;
                legal = Some([PASS].into_iter().collect());
            }
            options.push(MoverOptions { legal, observation: self.observe(side)? });
        }
        let state = RulesState::Packed(state);
        Ok(EvaluatedState { state, progress, movers, options, must_pass, verdict: verdict.map(Box::new) })
    }

    /// `None` if the move is free text.
    fn list_moves(&self, side: Side) -> Result<Option<MoveList>> {
        let kind = self.game.terms.kind;
        if kind.has_free_text {
            return Ok(None);
        }
        self.call("moves", (&self.state, side.name()), |listed| {
            let moves = return_values::moves(listed, self.is_strict)?;
            if kind.has_own_order && moves.moves().len() == 0 {
                return values::refuse(format_args!("`turn` names {side}, but `moves` lists nothing for it"));
            }
            Ok(Some(moves))
        })
    }

    fn observe(&self, side: Side) -> Result<Option<Box<str>>> {
        if self.function("observe").is_none() {
            return Ok(None);
        }
        self.call("observe", (&self.state, side.name()), |observed| Ok(observation::to_json(observed)?))
    }

    /// Adds the views to `played`, if they are needed.
    pub fn with_views(&self, played: PlayedStep, views: ViewsNeeded) -> Result<PlayedStep> {
        match views {
            ViewsNeeded::Yes => Ok(PlayedStep { views: Some(self.views()?), ..played }),
            ViewsNeeded::No => Ok(played),
        }
    }

    pub fn views(&self) -> Result<FrameViews> {
        let public = self.view(None)?;
        if !self.game.terms.kind.is_hidden {
            return Ok(FrameViews { public, private: None, digest: None });
        }
        let private = Side::first(self.side_count()).map(|side| self.view(Some(side)).map(Arc::new));
        Ok(FrameViews { public, private: Some(Box::new(private.collect::<Result<_>>()?)), digest: None })
    }

    fn view(&self, side: Option<Side>) -> Result<ScriptView> {
        self.call("view", (&self.state, side.map(Side::name)), |view| view_values::view(view, self.side_count()))
    }

    /// The position's value to `side`. For a script with no `worth`, this is its lead in the view's scores.
    pub fn worth(&self, side: Side) -> Result<f64> {
        if self.function("worth").is_some() {
            return self.call("worth", (&self.state, side.name()), return_values::worth);
        }
        Ok(self.view(None)?.lead_of(side))
    }

    /// For each legal move of `side`, the points that a person can click to play it.
    pub fn click_points(&self, at: &EvaluatedState, side: Side) -> Result<Vec<Vec<Point>>> {
        if at.must_pass || self.function("points").is_none() {
            return Ok(Vec::new());
        }
        let read = |listed| return_values::points("what `points` returns", listed);
        let texts = at.listed(side).into_iter().flat_map(MoveList::texts);
        texts.map(|text| self.call("points", (&self.state, side.name(), text), read)).collect()
    }

    pub fn check(&self, side: Side, text: &str) -> Result<std::result::Result<(), MoveError>> {
        self.call("check", (&self.state, side.name(), text), return_values::judgement)
    }

    /// `draws` are the bot's own, and never the game's.
    pub fn suggest(&self, side: Side, draws: Draws) -> Result<String> {
        let suggest = || self.call("suggest", (&self.state, side.name()), return_values::suggestion);
        self.sandbox.with_draws(&mut Some(draws), suggest)
    }

    pub fn point_range(&self, settings: &[i32]) -> Result<PointRange> {
        self.call("point_range", self.start_arguments(settings)?, return_values::point_range)
    }

    pub(super) fn restore(&mut self, state: &[u8]) -> Result<()> {
        let state = packing::unpack(&self.sandbox.lua, state);
        self.state = state.map_err(|error| self.sandbox.bad_value_error(None, &error))?;
        Ok(())
    }

    /// An error gets the line of the function that last changed the state.
    fn pack_after(&self, function: &str) -> Result<Box<[u8]>> {
        packing::pack(&self.state)
            .map_err(|error| self.sandbox.bad_value_error(self.function(function).as_ref(), &error))
    }

    /// The parameters, and the list of sides.
    fn start_arguments(&self, settings: &[i32]) -> Result<(Table, Table)> {
        let parameters = self.game.manifest.parameters.iter().zip(settings);
        let params = parameters.map(|(parameter, &value)| match parameter.kind {
            ParameterKind::Flag => (&*parameter.key, Value::Boolean(value != 0)),
            ParameterKind::Between(..) => (&*parameter.key, Value::Number(value.into())),
            ParameterKind::Halves(_) => (&*parameter.key, Value::Number(f64::from(value) / 2.0)),
        });
        let lua = &self.sandbox.lua;
        let explain = |error| self.sandbox.bad_value_error(None, &error);
        let params = lua.create_table_from(params).map_err(explain)?;
        let sides = lua.create_sequence_from(Side::first(self.side_count()).map(Side::name)).map_err(explain)?;
        Ok((params, sides))
    }

    fn side_count(&self) -> usize {
        self.game.terms.side_count
    }

    fn function(&self, name: &str) -> Option<Function> {
        self.functions.raw_get(name).ok()
    }

    /// Like [`Self::call`], for a function that may use `math.random`.
    fn call_with_draws<T>(
        &mut self,
        name: &str,
        arguments: impl IntoLuaMulti,
        read: impl FnOnce(Value) -> values::Result<T>,
    ) -> Result<T> {
        let mut draws = self.draws;
        let result = self.sandbox.with_draws(&mut draws, || self.call(name, arguments, read));
        self.draws = draws;
        result
    }

    /// Calls one of the script's functions, and converts its result with `read`. An error from `read` gets the line of
    /// that function.
    fn call<T>(
        &self,
        name: &str,
        arguments: impl IntoLuaMulti,
        read: impl FnOnce(Value) -> values::Result<T>,
    ) -> Result<T> {
        let Some(function) = self.function(name) else {
            let purpose = if name == "suggest" { ", which gives a legal move, since it lists none" } else { "" };
            let missing = mlua::Error::runtime(format_args!("this game needs a function `{name}`{purpose}"));
            return Err(self.sandbox.bad_value_error(None, &missing));
        };
        let returned = self.sandbox.call(&function, arguments)?;
        read(returned).map_err(|error| self.sandbox.bad_value_error(Some(&function), &error.into()))
    }
}
