//! Games that are not compiled in: Luau scripts (`docs/reference/scripts.md`) and rules programs
//! (`docs/reference/rules-programs.md`). Outside this folder both are a [`Script`]. Inside it, each is a `RulesEngine`.
//!
//! What the rules answer is kept: a [`Frame`] holds the move and the view for good, and a [`ScriptPosition`] holds the
//! state and the legal moves until the next move.

mod budget;
pub mod check;
mod engine;
mod error;
mod evaluated;
pub mod file;
mod frame;
mod luau_values;
mod manifest;
mod observation;
mod packing;
pub mod perft;
mod position;
pub mod program;
mod random;
mod return_values;
mod sampling;
mod sandbox;
pub mod shipped;
mod source;
mod step_history;
mod terms;
#[cfg(test)]
mod tests;
mod values;
mod view;
mod view_values;
mod vm;

use std::collections::BTreeMap;
use std::num::NonZero;
use std::ops::Deref;
use std::path::Path;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

pub use budget::time_spent;
pub use error::ScriptError;
pub use frame::{Frame, FrameMove, StepEnd};
pub use position::ScriptPosition;
pub use source::{ScriptSource, check_game_name};
pub use terms::{GameTerms, PointRange};
pub use view::{FrameViews, ReplyDigest, ScriptView};

use self::engine::{RulesEngine, ScriptGame, ViewsNeeded};
use self::manifest::Manifest;
use self::program::RulesProgram;
use self::sampling::OpenQuestions;
use self::vm::Vm;
use super::parameter::{self, Parameter, ParameterValues, SpecError};
use super::{Deal, GameKind, Look, Step};
use crate::compute::{ThreadPool, ThreadPriority};
use crate::text::quoted;

/// For a script's moves, and for its openings. More threads would only let a looping script use more of the machine.
const MAX_THREADS: usize = 4;

/// For each script. A range that has been dropped is worked out again.
const MAX_POINT_RANGES: usize = 1024;

/// One version of one script file, or of one program. Each script has its own threads, so a slow script delays no other.
pub struct Script {
    source: ScriptSource,
    /// Unset for a Luau script, and for a program from a store until one of its games goes on.
    program: OnceLock<RulesProgram>,
    manifest: OnceLock<Result<Manifest, ScriptError>>,
    /// By spec and number of sides.
    point_ranges: Mutex<BTreeMap<(String, usize), Option<PointRange>>>,
    /// The latest game's. Games that start alike share it, which keeps an idle game small.
    first_frame: Mutex<Weak<Frame>>,
    /// Runs the moves of live games.
    pub move_pool: ThreadPool,
    /// Runs searches, and other work that no live game waits for.
    pub search_pool: ThreadPool,
    /// Plays new games' openings, so that they delay no live game and no search.
    pub opening_pool: ThreadPool,
}

impl Script {
    /// Returns the script that is already in use for `source`, or else a new one. Does not run the script.
    pub fn shared(source: ScriptSource) -> Arc<Self> {
        static IN_USE: Mutex<BTreeMap<String, Weak<Script>>> = Mutex::new(BTreeMap::new());
        let mut in_use = IN_USE.lock();
        if let Some(script) = in_use.get(&source.hash).and_then(Weak::upgrade) {
            return script;
        }
        let script = Arc::new(Self::new(source, None));
        in_use.retain(|_, script| script.strong_count() > 0);
        in_use.insert(script.hash.clone(), Arc::downgrade(&script));
        script
    }

    fn new(source: ScriptSource, program: Option<RulesProgram>) -> Self {
        let spare_cores = std::thread::available_parallelism().map_or(1, NonZero::get) - 1;
        let pool = |name, threads: usize| ThreadPool::new(name, threads.max(1), ThreadPriority::Low, usize::MAX);
        Self {
            source,
            program: program.map(OnceLock::from).unwrap_or_default(),
            manifest: OnceLock::new(),
            point_ranges: Mutex::default(),
            first_frame: Mutex::default(),
            move_pool: pool("rules", spare_cores.min(MAX_THREADS)),
            search_pool: pool("rules-search", spare_cores),
            opening_pool: pool("rules-openings", spare_cores.min(MAX_THREADS)),
        }
    }

    /// Whether the script defines `points`, for [`ScriptPosition::click_points`]. False until the script has been run.
    pub fn has_click_points(&self) -> bool {
        matches!(self.manifest.get(), Some(Ok(Manifest { has_click_points: true, .. })))
    }

    /// Whether a random move can be found in each position. The first call runs the script.
    pub fn has_random_moves(&self) -> bool {
        self.manifest().ok().is_none_or(|manifest| manifest.has_suggest || !manifest.kind.has_free_text)
    }

    /// Whether a search can branch from a position. The first call runs the script.
    pub fn can_be_searched(&self) -> bool {
        self.manifest().ok().is_none_or(|manifest| manifest.can_be_searched)
    }

    /// Likely mistakes in what the script declares. The first call runs the script.
    pub fn warnings(&self) -> &[String] {
        self.manifest().map_or(&[], |manifest| &manifest.warnings)
    }

    /// The first call runs the script.
    pub fn kind(&self) -> GameKind {
        self.manifest().map_or(GameKind::CLASSIC, |manifest| manifest.kind)
    }

    /// The first call runs the script.
    pub fn look(&self) -> Look<'_> {
        self.manifest().map(Manifest::look).unwrap_or_default()
    }

    /// The first call runs the script.
    pub(super) fn manifest(&self) -> Result<&Manifest, ScriptError> {
        self.manifest.get_or_init(|| self.read_manifest()).as_ref().map_err(Clone::clone)
    }

    /// Empty until the manifest has been read.
    pub(super) fn example_move(&self) -> &str {
        match self.manifest.get() {
            Some(Ok(manifest)) => &manifest.example_move,
            _ => "",
        }
    }

    fn read_manifest(&self) -> Result<Manifest, ScriptError> {
        if self.is_program() {
            return program::description::manifest_of(&self.source);
        }
        let mut vm = Vm::new(&self.source, false)?;
        let mut manifest = vm.read_manifest()?;
        // A script that never mentions points gives none, which saves most scripts the sample games.
        let questions = OpenQuestions { may_give_points: self.text.contains("points"), may_be_simultaneous: true };
        sampling::complete_manifest(&mut vm, &mut manifest, questions);
        Ok(manifest)
    }

    fn with_engine<T>(
        &self,
        work: impl FnOnce(&mut dyn RulesEngine) -> Result<T, ScriptError>,
    ) -> Result<T, ScriptError> {
        if self.is_program() { work(&mut self.program()?) } else { vm::with(&self.source, |vm| work(vm)) }
    }

    /// A store holds no command, so a stored game goes on under the program that has its name now.
    fn program(&self) -> Result<RulesProgram, ScriptError> {
        if let Some(program) = self.program.get() {
            return Ok(program.clone());
        }
        let running = RulesProgram::for_stored(&self.source)?;
        Ok(self.program.get_or_init(|| running).clone())
    }
}

impl Deref for Script {
    type Target = ScriptSource;

    fn deref(&self) -> &ScriptSource {
        &self.source
    }
}

/// A script with its parameters fixed.
pub struct Scripted {
    pub script: Arc<Script>,
    pub spec: String,
    /// The script's file. `None` for a built-in script, and for one that was loaded from a store.
    pub path: Option<Arc<Path>>,
}

impl Scripted {
    pub(super) fn new(script: Arc<Script>, settings: &str, path: Option<Arc<Path>>) -> Result<Arc<Self>, SpecError> {
        let name = script.name();
        let parameters = &script.manifest()?.parameters;
        match ParameterValues::read(&name, parameters, settings) {
            Ok(ParameterValues { spec, .. }) => Ok(Arc::new(Self { script, spec, path })),
            Err(problem) => {
                let example = match parameters.first().map(Parameter::extremes) {
                    Some([_, max]) => format!("{name}:{max}"),
                    None => name.clone(),
                };
                Err(SpecError::BadParameters { name, example, problem })
            }
        }
    }

    /// For a `spec` that was checked when it was stored. Does not run the script.
    pub fn stored(source: ScriptSource, spec: String) -> Arc<Self> {
        Arc::new(Self { script: Script::shared(source), spec, path: None })
    }

    pub(super) fn start(&self, side_count: usize, deal: Deal) -> Result<(Arc<Frame>, ScriptPosition), ScriptError> {
        let terms = self.terms(side_count, deal)?.shared();
        let (script_position, views) = self.begin(&terms, ViewsNeeded::Yes)?;
        let views = views.unwrap_or_default();
        let mut latest = self.script.first_frame.lock();
        let same = latest.upgrade().filter(|frame| frame.is_first_of(&terms, script_position.movers, &views));
        let frame = same.unwrap_or_else(|| Frame::first(terms, script_position.movers, views));
        *latest = Arc::downgrade(&frame);
        Ok((frame, script_position))
    }

    /// Plays the moves up to `last` again, with the same draws. Fails unless they are still legal, and lead to the
    /// same views.
    pub(super) fn replay(&self, last: &Arc<Frame>) -> Result<ScriptPosition, ScriptError> {
        let differs = |what| self.script.error(format!("when it plays the game again, {what}"));
        let views_at = |ply| if ply == last.ply() { ViewsNeeded::Yes } else { ViewsNeeded::No };
        let check = |position: &ScriptPosition, views: Option<FrameViews>, frame: &Frame| {
            let has_same_views = views.is_none_or(|views| views == *frame.views());
            if has_same_views && position.movers == frame.next && position.verdict.is_none() {
                return Ok(());
            }
            Err(differs(format!("it comes to another position at ply {}", frame.ply())))
        };
        let (mut position, views) = self.begin(&last.terms, views_at(0))?;
        check(&position, views, last.at(0))?;
        let mut step = Step::default();
        for frame in last.since(0) {
            let text = frame.true_text();
            if !text.is_empty() {
                position.parse(frame.mover, text).map_err(|_| differs(format!("{} is not legal", quoted(text))))?;
                step.moves.push((frame.mover, text.into()));
            }
            if frame.ends_a_step() {
                step.leavers = frame.left - position.progress.left;
                let played = position.run_step(&step, views_at(frame.ply()))?;
                position.evaluated = played.position;
                check(&position, played.views, frame)?;
                step = Step::default();
            }
        }
        Ok(position)
    }

    fn begin(
        &self,
        terms: &Arc<GameTerms>,
        views: ViewsNeeded,
    ) -> Result<(ScriptPosition, Option<FrameViews>), ScriptError> {
        let game = ScriptGame { manifest: self.script.manifest()?, terms };
        let start = self.script.with_engine(|engine| engine.start(game, &self.values()?, views))?;
        Ok((
            ScriptPosition { script: self.script.clone(), terms: terms.clone(), evaluated: start.position },
            start.views,
        ))
    }

    fn terms(&self, side_count: usize, deal: Deal) -> Result<GameTerms, ScriptError> {
        let kind = self.script.manifest()?.kind;
        Ok(GameTerms {
            side_count,
            kind,
            deal: if kind.has_chance { deal } else { Deal::FIXED },
            point_range: if kind.gives_points { self.point_range(side_count)? } else { None },
        })
    }

    fn point_range(&self, side_count: usize) -> Result<Option<PointRange>, ScriptError> {
        let script = &self.script;
        let key = (self.spec.clone(), side_count);
        if let Some(&known) = script.point_ranges.lock().get(&key) {
            return Ok(known);
        }
        let manifest = script.manifest()?;
        let range =
            script.with_engine(|engine| sampling::point_range(engine, manifest, &self.values()?, side_count))?;
        let mut known = script.point_ranges.lock();
        if known.len() == MAX_POINT_RANGES {
            known.pop_first();
        }
        Ok(*known.entry(key).or_insert(range))
    }

    /// The value of each of the script's parameters, in order.
    fn values(&self) -> Result<Vec<i32>, ScriptError> {
        let (name, settings) = parameter::split(&self.spec);
        let settings = ParameterValues::read(&name, &self.script.manifest()?.parameters, settings);
        settings.map(|settings| settings.values).map_err(|problem| self.script.error(problem))
    }
}
