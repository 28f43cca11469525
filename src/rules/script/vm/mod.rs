//! Runs a script on a thread's VM.

mod call;
pub mod file_variables;

use std::cell::RefCell;

use mlua::Value;

use self::call::ScriptCall;
use super::engine::{PlayedStep, Result, RulesEngine, ScriptGame, ViewsNeeded};
use super::evaluated::EvaluatedState;
use super::manifest::Manifest;
use super::sandbox::{LuauSandbox, VmPurpose};
use super::source::ScriptSource;
use super::terms::PointRange;
use crate::rules::{Draws, MoveError, Point, Side, Step};

/// Runs one script, on one thread.
pub struct Vm {
    source: ScriptSource,
    sandbox: LuauSandbox,
    /// For `referee rules check`: shows what the script prints, and refuses harmless mistakes too.
    is_checking: bool,
}

/// Runs `work` on this thread's VM. A thread usually serves one script, so only its latest VM is cached.
pub fn with<T>(source: &ScriptSource, work: impl FnOnce(&mut Vm) -> Result<T>) -> Result<T> {
    thread_local!(static CACHED: RefCell<Option<Vm>> = const { RefCell::new(None) });
    CACHED.with_borrow_mut(|cached| {
        let reusable = cached.take().filter(|vm| vm.source.hash == source.hash);
        let vm = match reusable {
            Some(vm) => vm,
            None => Vm::new(source, false)?,
        };
        work(cached.insert(vm))
    })
}

impl Vm {
    pub fn new(source: &ScriptSource, is_checking: bool) -> Result<Self> {
        let purpose = if is_checking { VmPurpose::Check } else { VmPurpose::Play };
        Ok(Self { sandbox: LuauSandbox::new(source, purpose)?, source: source.clone(), is_checking })
    }

    pub fn read_manifest(&mut self) -> Result<Manifest> {
        self.retrying(|sandbox| {
            let game = Value::Table(call::run_file(sandbox)?);
            Manifest::of_script(&game).map_err(|error| sandbox.bad_value_error(None, &error.into()))
        })
    }

    /// Runs `query` on a position without playing a move.
    fn inspect<T>(
        &mut self,
        game: ScriptGame<'_>,
        at: &EvaluatedState,
        query: impl Fn(&ScriptCall<'_>) -> Result<T>,
    ) -> Result<T> {
        self.run(game, |mut call| {
            call.restore(at.state.packed())?;
            query(&call)
        })
    }

    /// Runs the file, and then `work`, which is given no state.
    fn run<T>(&mut self, game: ScriptGame<'_>, work: impl Fn(ScriptCall<'_>) -> Result<T>) -> Result<T> {
        let is_strict = self.is_checking;
        self.retrying(|sandbox| work(ScriptCall::begin(sandbox, game, is_strict)?))
    }

    /// Retries a failure in a fresh sandbox, which has no garbage from earlier calls and gives exact line numbers.
    fn retrying<T>(&mut self, work: impl Fn(&LuauSandbox) -> Result<T>) -> Result<T> {
        let mut result = work(&self.sandbox);
        if result.as_ref().is_err_and(|error| !error.is_over_budget) {
            result = work(&LuauSandbox::new(&self.source, VmPurpose::Diagnosis)?);
        }
        self.sandbox.collect_garbage_if_large();
        result
    }
}

// A step and what is asked of its position are one call. A second call would unpack the state again, which may change
// the order of a table's keys.
impl RulesEngine for Vm {
    fn start(&mut self, game: ScriptGame<'_>, settings: &[i32], views: ViewsNeeded) -> Result<PlayedStep> {
        self.run(game, |mut call| {
            let position = call.start(settings)?;
            call.with_views(position.into(), views)
        })
    }

    fn play(
        &mut self,
        game: ScriptGame<'_>,
        from: &EvaluatedState,
        step: &Step,
        views: ViewsNeeded,
    ) -> Result<PlayedStep> {
        self.run(game, |mut call| {
            call.restore(from.state.packed())?;
            let played = call.play(from, step)?;
            call.with_views(played, views)
        })
    }

    fn explore(
        &mut self,
        game: ScriptGame<'_>,
        from: &EvaluatedState,
        step: &Step,
        side: Side,
    ) -> Result<(EvaluatedState, f64)> {
        self.run(game, |mut call| {
            call.restore(from.state.packed())?;
            Ok((call.play(from, step)?.position, call.worth(side)?))
        })
    }

    fn check(
        &mut self,
        game: ScriptGame<'_>,
        at: &EvaluatedState,
        side: Side,
        text: &str,
    ) -> Result<std::result::Result<(), MoveError>> {
        self.inspect(game, at, |call| call.check(side, text))
    }

    fn suggest(&mut self, game: ScriptGame<'_>, at: &EvaluatedState, side: Side, draws: Draws) -> Result<String> {
        self.inspect(game, at, |call| call.suggest(side, draws))
    }

    fn worth(&mut self, game: ScriptGame<'_>, at: &EvaluatedState, side: Side) -> Result<f64> {
        self.inspect(game, at, |call| call.worth(side))
    }

    fn click_points(&mut self, game: ScriptGame<'_>, at: &EvaluatedState, side: Side) -> Result<Vec<Vec<Point>>> {
        self.inspect(game, at, |call| call.click_points(at, side))
    }

    fn point_range(&mut self, game: ScriptGame<'_>, settings: &[i32]) -> Result<PointRange> {
        self.run(game, |call| call.point_range(settings))
    }
}
