//! Rules that run as a program of their own, which speaks the protocol of `docs/reference/rules-programs.md`.

mod channel;
pub(super) mod description;
mod json_values;
mod open_games;
mod position_reply;
mod process;

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde_json::{Value as Json, json};

use self::channel::RulesChannel;
use self::description::DeclaredTerms;
use self::json_values::JsonPart;
use self::open_games::{OpenGames, side_names};
use self::position_reply::PositionReply;
pub use self::process::RulesCommand;
use super::engine::{PlayedStep, Result, RulesEngine, ScriptGame, ViewsNeeded};
use super::evaluated::{EvaluatedState, RulesState};
use super::source::{ScriptSource, check_game_name};
use super::step_history::{GameChange, ProgramPosition};
use super::terms::PointRange;
use super::values::{self, BadValue, RulesValue};
use super::{Script, ScriptError, return_values};
use crate::rules::parameter::ParameterKind;
use crate::rules::{Draws, MoveError, MoveList, Point, Side, Step};
use crate::text::quoted;

/// The programs that may still be running, oldest first.
static LOADED: Mutex<Vec<LoadedProgram>> = Mutex::new(Vec::new());

struct LoadedProgram {
    name: String,
    terms: DeclaredTerms,
    games: Weak<Mutex<OpenGames>>,
}

/// Starts a program, and asks it about its game. `name` takes the place of the one that the program gives. Blocks.
pub fn load(command: RulesCommand, name: Option<&str>) -> Result<Arc<Script>> {
    let label = name.map_or("the rules program".into(), |name| ScriptSource::of_program(name, String::new()).file);
    let mut channel = RulesChannel::new(command, label, false);
    let mut description = channel.start()?;
    let Some(name) = name.or(description["name"].as_str()).map(str::to_lowercase) else {
        return Err(channel.error("its description needs a `name`, as a string"));
    };
    check_game_name(&name)
        .map_err(|rule| channel.error(&format!("its game is named {}, but {rule}", quoted(&name))))?;
    channel.label = ScriptSource::of_program(&name, String::new()).file;

    let mut program = RulesProgram::new(channel);
    let completed = description::complete(&mut program, &mut description);
    completed.map_err(|BadValue(problem)| program.0.lock().channel.error(&problem))?;

    let mut loaded = LOADED.lock();
    loaded.retain(|program| program.games.strong_count() > 0);
    let terms = DeclaredTerms::of(&description);
    loaded.push(LoadedProgram { name: name.clone(), terms, games: Arc::downgrade(&program.0) });
    Ok(Arc::new(Script::new(ScriptSource::of_program(&name, description.to_string()), Some(program))))
}

/// One process, which serves all the games of its rules, a call at a time. Clones share it.
#[derive(Clone)]
pub(super) struct RulesProgram(Arc<Mutex<OpenGames>>);

impl RulesProgram {
    fn new(channel: RulesChannel) -> Self {
        Self(Arc::new(Mutex::new(OpenGames::new(channel))))
    }

    /// The latest running program that has the name of a stored game's, and describes the same game.
    pub fn for_stored(source: &ScriptSource) -> Result<Self> {
        let name = source.name();
        let terms = DeclaredTerms::of_source(source);
        let mut problem = "no program of this name is running here";
        for loaded in LOADED.lock().iter().rev().filter(|loaded| loaded.name == name) {
            match loaded.games.upgrade() {
                Some(games) if loaded.terms == terms => return Ok(Self(games)),
                Some(_) => problem = "the program of this name now describes another game",
                None => {}
            }
        }
        Err(source.error(problem).before_the_move())
    }

    /// The same program, which shares no game with this one.
    pub fn in_new_process(&self, shows_stderr: bool) -> Self {
        let channel = &self.0.lock().channel;
        Self::new(RulesChannel::new(channel.command.clone(), channel.label.clone(), shows_stderr))
    }

    /// Makes the calls of `exchange`, and converts what they return with `read`.
    fn run<R, T>(
        &self,
        exchange: impl FnOnce(&mut OpenGames) -> Result<R>,
        read: impl FnOnce(R) -> values::Result<T>,
    ) -> Result<T> {
        let mut games = self.0.lock();
        games.prepare()?;
        read(exchange(&mut games)?).map_err(|BadValue(problem)| games.channel.error(&problem))
    }

    /// For a call about a position, whose reply has one `value`.
    fn ask<T>(
        &self,
        at: &EvaluatedState,
        request: Json,
        read: impl FnOnce(JsonPart<'_>) -> values::Result<T>,
    ) -> Result<T> {
        self.run(|games| games.ask(position_of(at)?, request), |reply| read(value_of(&reply)?))
    }
}

impl RulesEngine for RulesProgram {
    fn start(&mut self, game: ScriptGame<'_>, settings: &[i32], _: ViewsNeeded) -> Result<PlayedStep> {
        let params = params(game, settings);
        let deal = game.terms.kind.has_chance.then_some(game.terms.deal);
        let start = GameChange::Start { params, side_count: game.terms.side_count, deal };
        self.run(|games| games.start(start), |(position, reply)| PositionReply::new(game, &reply)?.at_start(position))
    }

    fn play(&mut self, game: ScriptGame<'_>, from: &EvaluatedState, step: &Step, _: ViewsNeeded) -> Result<PlayedStep> {
        self.run(
            |games| games.step(position_of(from)?, GameChange::Step(step.clone())),
            |(position, reply)| PositionReply::new(game, &reply)?.after(from, step, position),
        )
    }

    fn explore(
        &mut self,
        game: ScriptGame<'_>,
        from: &EvaluatedState,
        step: &Step,
        side: Side,
    ) -> Result<(EvaluatedState, f64)> {
        let step_in_a_copy = |games: &mut OpenGames| {
            let copy = games.copy(position_of(from)?, game.terms.deal)?;
            games.step(&copy, GameChange::Step(step.clone()))
        };
        let played = self
            .run(step_in_a_copy, |(position, reply)| PositionReply::new(game, &reply)?.after(from, step, position))?;
        let worth = match &played.views {
            Some(views) if !game.manifest.has_worth => views.public.lead_of(side),
            _ => self.worth(game, &played.position, side)?,
        };
        Ok((played.position, worth))
    }

    fn check(
        &mut self,
        _: ScriptGame<'_>,
        at: &EvaluatedState,
        side: Side,
        text: &str,
    ) -> Result<std::result::Result<(), MoveError>> {
        self.ask(at, json!({ "call": "check", "side": side, "move": text }), |value| return_values::judgement(value))
    }

    fn suggest(&mut self, game: ScriptGame<'_>, at: &EvaluatedState, side: Side, draws: Draws) -> Result<String> {
        if !game.manifest.has_suggest {
            let problem = "this game needs `suggest`, which gives a legal move, since it lists none";
            return Err(self.0.lock().channel.error(problem));
        }
        let request = json!({ "call": "suggest", "side": side, "seed": draws.deal.to_hex() });
        self.ask(at, request, |value| return_values::suggestion(value))
    }

    fn worth(&mut self, game: ScriptGame<'_>, at: &EvaluatedState, side: Side) -> Result<f64> {
        if !game.manifest.has_worth {
            return Ok(0.0);
        }
        self.ask(at, json!({ "call": "worth", "side": side }), |value| return_values::worth(value))
    }

    fn click_points(&mut self, game: ScriptGame<'_>, at: &EvaluatedState, side: Side) -> Result<Vec<Vec<Point>>> {
        if !game.manifest.has_click_points {
            return Ok(Vec::new());
        }
        let moves: Vec<_> = at.listed(side).into_iter().flat_map(MoveList::texts).collect();
        self.ask(at, json!({ "call": "points", "side": side, "moves": moves }), |by_move| {
            moves.iter().map(|text| return_values::points("what `points` returns", by_move.field(text))).collect()
        })
    }

    fn point_range(&mut self, game: ScriptGame<'_>, settings: &[i32]) -> Result<PointRange> {
        let sides = side_names(game.terms.side_count);
        let request = json!({ "call": "point_range", "params": params(game, settings), "sides": sides });
        self.run(|games| games.channel.call(request), |reply| return_values::point_range(value_of(&reply)?))
    }
}

fn position_of(state: &EvaluatedState) -> Result<&Arc<ProgramPosition>> {
    match &state.state {
        RulesState::Program(position) => Ok(position),
        RulesState::Packed(_) => Err(ScriptError::missing("this game")),
    }
}

/// Any other key is an error, since a `check` that lacks its `value` would accept the move.
fn value_of(reply: &Json) -> values::Result<JsonPart<'_>> {
    let [value] = values::fields("the reply", JsonPart::Value(reply), ["value"])?;
    Ok(value)
}

fn params(game: ScriptGame<'_>, settings: &[i32]) -> Json {
    let parameters = game.manifest.parameters.iter().zip(settings);
    let entries = parameters.map(|(parameter, &value)| match parameter.kind {
        ParameterKind::Flag => (&*parameter.key, Json::from(value != 0)),
        ParameterKind::Between(..) => (&*parameter.key, Json::from(value)),
        ParameterKind::Halves(_) => (&*parameter.key, Json::from(f64::from(value) / 2.0)),
    });
    entries.collect()
}
