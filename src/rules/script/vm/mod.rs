//! Runs a script on a thread's VM.

mod call;
mod evaluated;
pub mod file_variables;

use std::cell::RefCell;

pub use self::call::{PlayedStep, ScriptCall};
pub use self::evaluated::EvaluatedState;
use super::error::ScriptError;
use super::manifest::Manifest;
use super::sandbox::{LuauSandbox, VmPurpose};
use super::source::ScriptSource;
use super::terms::GameTerms;
use crate::rules::Step;

type Result<T> = std::result::Result<T, ScriptError>;

/// Runs one script, on one thread.
pub struct Vm {
    source: ScriptSource,
    sandbox: LuauSandbox,
    /// For `referee rules check`: shows what the script prints, and refuses harmless mistakes too.
    is_checking: bool,
}

/// The game that a call of a script belongs to.
#[derive(Clone, Copy)]
pub struct ScriptGame<'a> {
    pub manifest: &'a Manifest,
    pub terms: &'a GameTerms,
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
            Manifest::read(&call::run_file(sandbox)?).map_err(|error| sandbox.bad_value_error(None, &error))
        })
    }

    /// `settings` has a value for each parameter. `query` is run on the new position.
    pub fn start<T>(
        &mut self,
        game: ScriptGame<'_>,
        settings: &[i32],
        query: impl Fn(&ScriptCall<'_>) -> Result<T>,
    ) -> Result<(EvaluatedState, T)> {
        self.run(game, |mut call| Ok((call.start(settings)?, query(&call)?)))
    }

    /// `query` is run on the new position.
    pub fn play<T>(
        &mut self,
        game: ScriptGame<'_>,
        from: &EvaluatedState,
        step: &Step,
        query: impl Fn(&ScriptCall<'_>) -> Result<T>,
    ) -> Result<(PlayedStep, T)> {
        self.run(game, |mut call| {
            call.restore(&from.state)?;
            Ok((call.play(from, step)?, query(&call)?))
        })
    }

    /// Runs `query` on a position without playing a move.
    pub fn inspect<T>(
        &mut self,
        game: ScriptGame<'_>,
        at: &EvaluatedState,
        query: impl Fn(&ScriptCall<'_>) -> Result<T>,
    ) -> Result<T> {
        self.run(game, |mut call| {
            call.restore(&at.state)?;
            query(&call)
        })
    }

    /// Runs the file, and then `work`, which is given no state.
    pub fn run<T>(&mut self, game: ScriptGame<'_>, work: impl Fn(ScriptCall<'_>) -> Result<T>) -> Result<T> {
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
