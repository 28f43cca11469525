//! A Luau VM that gives a script no access to the system, keeps nothing between runs, and limits its time and memory.

use std::cell::Cell;
use std::io::Write;
use std::rc::Rc;

use mlua::chunk::{ChunkMode, Compiler};
use mlua::{Function, IntoLuaMulti, Lua, LuaString, Table, Thread, Value, VmState};

use super::budget::ScriptBudget;
use super::error::ScriptError;
use super::random::{self, DrawSlot};
use super::source::ScriptSource;
use crate::rules::Draws;
use crate::text::{self, printable};

const MAX_MEMORY_BYTES: usize = 32 << 20;

/// How much garbage may build up before a full collection is forced.
const MAX_GARBAGE_BYTES: usize = 4 << 20;

const MAX_PRINTED_BYTES: usize = 1000;
const PRELUDE: &str = "prelude";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VmPurpose {
    Play,
    /// The script's `print` writes to stderr.
    Check,
    /// No function is inlined, which would give an error the wrong line.
    Diagnosis,
}

pub struct LuauSandbox {
    pub lua: Lua,
    file: String,
    /// The compiled script.
    chunk: Function,
    /// From the prelude. Returns the script's line numbers on a failed coroutine's stack.
    stack_lines: Function,
    budget: Rc<ScriptBudget>,
    draws: DrawSlot,
}

impl LuauSandbox {
    pub fn new(source: &ScriptSource, purpose: VmPurpose) -> Result<Self, ScriptError> {
        Self::build(source, purpose).map_err(|error| {
            let message = message_of(&error);
            let (line, problem) = split_line_number(&message, &source.file);
            ScriptError::new(&source.file, line, problem)
        })
    }

    fn build(source: &ScriptSource, purpose: VmPurpose) -> mlua::Result<Self> {
        let lua = Lua::new();
        let log = if purpose == VmPurpose::Check { Some(lua.create_function(print)?) } else { None };
        let prelude = lua.load(include_str!("prelude.luau")).set_name(format!("={PRELUDE}"));
        let draws = DrawSlot::default();
        let stack_lines = prelude.call((&*source.file, log, random::function(&lua, draws.clone())?))?;
        freeze(&lua)?;

        let chunk = lua.load(&source.text).set_name(format!("={}", source.file)).set_mode(ChunkMode::Text);
        let optimization = if purpose == VmPurpose::Diagnosis { 1 } else { 2 };
        let chunk = chunk.set_compiler(Compiler::new().set_optimization_level(optimization)).into_function()?;

        let budget = Rc::new(ScriptBudget::new());
        enforce_limits(&lua, budget.clone())?;
        Ok(Self { lua, file: source.file.clone(), chunk, stack_lines, budget, draws })
    }

    /// Runs the script's file, which resets its variables, and returns the file's result. Also resets the budget, which
    /// this run shares with the calls that follow.
    pub fn begin(&self) -> Result<Value, ScriptError> {
        self.budget.reset();
        self.call(&self.chunk, ())
    }

    /// Resets the budget without running the file again.
    pub fn reset_budget(&self) {
        self.budget.reset();
    }

    pub fn call(&self, function: &Function, arguments: impl IntoLuaMulti) -> Result<Value, ScriptError> {
        // A coroutine keeps its stack after an error of any kind, so the line can still be found.
        let thread = self.lua.create_thread(function.clone()).map_err(|error| self.explain(&error, &[]))?;
        thread.resume(arguments).map_err(|error| {
            let is_over_budget = self.budget.check().is_err();
            let mut error = self.explain(&error, &self.lines_in(thread).unwrap_or_default());
            error.is_over_budget = is_over_budget;
            error
        })
    }

    /// Lets `math.random` take from `draws` during `work`.
    pub fn with_draws<T>(&self, draws: &mut Option<Draws>, work: impl FnOnce() -> T) -> T {
        self.draws.set(*draws);
        let result = work();
        *draws = self.draws.take();
        result
    }

    pub fn collect_garbage_if_large(&self) {
        if self.lua.used_memory() > MAX_GARBAGE_BYTES {
            let _ = self.lua.gc_collect();
        }
    }

    /// The error for a bad value that `function` returned. `None` stands for a value that the file returned.
    pub fn bad_value_error(&self, function: Option<&Function>, error: &mlua::Error) -> ScriptError {
        self.explain(error, function.and_then(|function| function.info().line_defined).as_slice())
    }

    /// The script's line numbers on the stack of `thread`, innermost first.
    fn lines_in(&self, thread: Thread) -> Option<Vec<usize>> {
        self.budget.reset();
        self.lua.set_memory_limit(2 * MAX_MEMORY_BYTES).ok()?;
        let lines = self.stack_lines.call(thread);
        self.lua.set_memory_limit(MAX_MEMORY_BYTES).ok()?;
        lines.ok()
    }

    /// Adds the line number, the caller's line, and advice for common mistakes.
    fn explain(&self, error: &mlua::Error, lines: &[usize]) -> ScriptError {
        let line = lines.first().copied();
        if matches!(root_cause(error), mlua::Error::MemoryError(_)) {
            let problem = format!("it needs more than the {} MiB of memory that it may use", MAX_MEMORY_BYTES >> 20);
            return ScriptError::new(&self.file, line, &problem);
        }

        let message = message_of(error);
        let (_, without_prelude) = split_line_number(&message, PRELUDE);
        let (own_line, problem) = split_line_number(without_prelude, &self.file);
        let line = own_line.or(line);
        let advice = match problem {
            "attempt to modify a readonly table" => "; globals cannot be set, so declare the name with `local`",
            "attempt to call a nil value" => "; is it misspelt, defined further down, or a method of Python's?",
            _ if problem.starts_with("attempt to perform arithmetic (add) on string") => "; strings are joined with ..",
            "stack overflow" | "C stack overflow" => ", as from a function that calls itself without end",
            _ => "",
        };
        let caller = lines.iter().find(|&&caller| Some(caller) != line);
        let caller = caller.map(|caller| format!(" (called from line {caller})")).unwrap_or_default();
        let problem = format!("{}{advice}{caller}", text::cut(problem, MAX_PRINTED_BYTES));
        ScriptError::new(&self.file, line, &problem)
    }
}

fn enforce_limits(lua: &Lua, budget: Rc<ScriptBudget>) -> mlua::Result<()> {
    lua.set_memory_limit(MAX_MEMORY_BYTES)?;
    let min_used = Cell::new(0);
    lua.set_interrupt(move |lua| {
        if budget.count_step() {
            budget.check().map_err(mlua::Error::runtime)?;
            // Luau's own collector falls behind large allocations, and does not catch up at the limit.
            min_used.set(min_used.get().min(lua.used_memory()));
            if lua.used_memory() > min_used.get() + MAX_GARBAGE_BYTES {
                lua.gc_collect()?;
                min_used.set(lua.used_memory());
            }
        }
        Ok(VmState::Continue)
    });
    Ok(())
}

/// Makes the globals and the standard libraries read-only.
fn freeze(lua: &Lua) -> mlua::Result<()> {
    let globals = lua.globals();
    let libraries = globals.pairs::<Value, Value>().filter_map(|pair| pair.ok()?.1.as_table().cloned());
    let tables: Vec<Table> = libraries.chain(lua.type_metatable::<LuaString>()).chain([globals.clone()]).collect();
    for table in &tables {
        table.set_readonly(true);
    }
    globals.set_safeenv(true);
    Ok(())
}

fn print(_: &Lua, line: LuaString) -> mlua::Result<()> {
    let bytes = line.as_bytes();
    let shown = text::from_bytes(&bytes[..bytes.len().min(MAX_PRINTED_BYTES)]);
    let _ = writeln!(std::io::stderr(), "{}", printable(&shown));
    Ok(())
}

fn root_cause(error: &mlua::Error) -> &mlua::Error {
    if let mlua::Error::CallbackError { cause, .. } = error { root_cause(cause) } else { error }
}

fn message_of(error: &mlua::Error) -> String {
    match root_cause(error) {
        mlua::Error::RuntimeError(message) | mlua::Error::SyntaxError { message, .. } => {
            message.split("\nstack traceback:").next().unwrap_or_default().into()
        }
        other => other.to_string(),
    }
}

/// Splits `file:12: ` off the front of Luau's message, and returns the line number and the rest.
fn split_line_number<'a>(message: &'a str, file: &str) -> (Option<usize>, &'a str) {
    if let Some(rest) = message.strip_prefix(file)
        && let Some(rest) = rest.strip_prefix(':')
        && let Some((line, problem)) = rest.split_once(": ")
        && let Ok(line) = line.parse()
    {
        return (Some(line), problem);
    }
    (None, message)
}
