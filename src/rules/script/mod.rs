//! Games that are written in Luau. See `docs/writing-games.md` for what a script must do.
//!
//! Each call of a script is a pure function of a packed state, within limits on steps, time and memory. Its results
//! are kept: a [`Frame`] holds the move and the view for good, and a [`ScriptPosition`] holds the state and the legal
//! moves until the next move.

mod budget;
pub mod check;
mod error;
pub mod file;
mod frame;
mod luau_values;
mod manifest;
mod observation;
mod packing;
pub mod perft;
mod position;
mod random;
mod return_values;
mod sampling;
mod sandbox;
pub mod shipped;
mod source;
mod terms;
#[cfg(test)]
mod tests;
mod view;
mod view_values;
mod vm;

use std::collections::BTreeMap;
use std::num::NonZero;
use std::ops::Deref;
use std::path::Path;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

pub use budget::cpu_time;
pub use error::ScriptError;
pub use frame::{Frame, FrameMove, StepEnd};
pub use manifest::SideStyle;
pub use position::ScriptPosition;
pub use source::ScriptSource;
pub use terms::{GameTerms, PointRange};
pub use view::{FrameViews, ScriptView};

use self::manifest::Manifest;
use self::vm::{ScriptCall, ScriptGame};
use super::parameter::{self, Parameter, ParameterValues, SpecError};
use super::{Deal, GameKind, Step};
use crate::compute::{ThreadPool, ThreadPriority};
use crate::text::quoted;

/// For a script's moves, and for its openings. More threads would only let a looping script use more of the machine.
const MAX_THREADS: usize = 4;

/// For each script. A range that has been dropped is worked out again.
const MAX_POINT_RANGES: usize = 1024;

/// One version of one script file. Each script has its own threads, so a slow script delays no other.
pub struct Script {
    source: ScriptSource,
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
        let script = Arc::new(Self::new(source));
        in_use.retain(|_, script| script.strong_count() > 0);
        in_use.insert(script.hash.clone(), Arc::downgrade(&script));
        script
    }

    fn new(source: ScriptSource) -> Self {
        let spare_cores = std::thread::available_parallelism().map_or(1, NonZero::get) - 1;
        let pool = |name, threads: usize| ThreadPool::new(name, threads.max(1), ThreadPriority::Low, usize::MAX);
        Self {
            source,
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

    /// Likely mistakes in what the script declares. The first call runs the script.
    pub fn warnings(&self) -> &[String] {
        self.manifest().map_or(&[], |manifest| &manifest.warnings)
    }

    /// The first call runs the script.
    pub fn kind(&self) -> GameKind {
        self.manifest().map_or(GameKind::CLASSIC, |manifest| manifest.kind)
    }

    /// The first call runs the script.
    pub(super) fn manifest(&self) -> Result<&Manifest, ScriptError> {
        self.manifest.get_or_init(|| sampling::complete_manifest(&self.source)).as_ref().map_err(Clone::clone)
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
        let (script_position, views) = self.begin(&terms, |call| call.views())?;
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
        // The last views are requested in the same call as their move, as in play. A separate call would unpack the
        // state again, which may change the order of a table's keys, and that may show in a view.
        let views_if_last =
            |ply| move |call: &ScriptCall<'_>| if ply == last.ply() { call.views().map(Some) } else { Ok(None) };
        let (mut position, mut views) = self.begin(&last.terms, views_if_last(0))?;
        let mut step = Step::default();
        for frame in last.since(0) {
            if !position.movers.contains(frame.mover) {
                return Err(differs(format!("{} is not to move at ply {}", frame.mover, frame.ply() - 1)));
            }
            let text = frame.true_text();
            if !text.is_empty() {
                position.parse(frame.mover, text).map_err(|_| differs(format!("{} is not legal", quoted(text))))?;
                step.moves.push((frame.mover, text.into()));
            }
            if frame.ends_a_step() {
                step.leavers = frame.left - position.progress.left;
                let (played, new_views) = position.run_step(&last.terms, &step, views_if_last(frame.ply()))?;
                position.evaluated = played.position;
                views = new_views;
                step = Step::default();
            }
        }
        if views.as_ref() != Some(last.views()) || position.movers != last.next || position.verdict.is_some() {
            return Err(differs("it comes to another position".into()));
        }
        Ok(position)
    }

    /// The starting position, and the result of `query` on it.
    fn begin<T>(
        &self,
        terms: &Arc<GameTerms>,
        query: impl Fn(&ScriptCall<'_>) -> Result<T, ScriptError>,
    ) -> Result<(ScriptPosition, T), ScriptError> {
        let game = ScriptGame { manifest: self.script.manifest()?, terms };
        let (evaluated, extra) = vm::with(&self.script, |vm| vm.start(game, &self.values()?, query))?;
        Ok((ScriptPosition { script: self.script.clone(), terms: terms.clone(), evaluated }, extra))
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
        let range = vm::with(script, |vm| sampling::point_range(vm, script.manifest()?, &self.values()?, side_count))?;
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
