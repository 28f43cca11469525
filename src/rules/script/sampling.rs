//! Learns from random games what a script does not declare: whether it has points or simultaneous moves, and the range
//! of its points. The games are seeded, so only a very slow script gets different answers from time to time.

use std::time::Duration;

use super::budget::cpu_time;
use super::error::ScriptError;
use super::manifest::Manifest;
use super::source::ScriptSource;
use super::terms::{GameTerms, PointRange};
use super::vm::{EvaluatedState, ScriptGame, Vm};
use crate::random::Rng;
use crate::rules::{Deal, Draws, Side, Step};

/// Sampling stops at whichever of these comes first. Only a slow script reaches the limit on time.
const MAX_GAMES: u64 = 200;
const MAX_PLIES: u32 = 20_000;
const MAX_CPU_TIME: Duration = Duration::from_millis(500);

/// Reads a script's manifest, and completes it from sample games. An error in those is left for real games to report.
pub fn complete_manifest(source: &ScriptSource) -> Result<Manifest, ScriptError> {
    let mut vm = Vm::new(source, false)?;
    let mut manifest = vm.read_manifest()?;
    let settings = manifest.defaults();
    let mut sampler = Sampler::new(&mut vm, &manifest, &settings, manifest.kind.usual_side_count());
    let example_move = sampler.example_move().ok().flatten().unwrap_or_default();

    // A script that never mentions points gives none, which saves most scripts the sample game.
    let may_give_points = !manifest.has_point_range && source.text.contains("points");
    let mut gives_points = manifest.has_point_range;
    if may_give_points || manifest.kind.has_own_order {
        sampler.stops_at_simultaneous_moves = !may_give_points;
        let mut endings = std::iter::from_fn(|| sampler.play_game());
        // A game that is cut short by `max_plies` has no points, whatever the script gives.
        let verdict = endings.find_map(|end| end.verdict.filter(|verdict| verdict.detail != "max_plies"));
        gives_points |= verdict.is_some_and(|verdict| verdict.points.is_some());
    }

    manifest.kind.is_simultaneous = sampler.has_seen_simultaneous_moves;
    manifest.kind.gives_points = gives_points;
    manifest.example_move = example_move;
    Ok(manifest)
}

/// What the script's `point_range` gives, or else a guess from its sample games. Real games can go beyond those, and a
/// forfeit must never pay, so the guessed minimum is lower than theirs by their whole spread.
pub fn point_range(
    vm: &mut Vm,
    manifest: &Manifest,
    settings: &[i32],
    side_count: usize,
) -> Result<Option<PointRange>, ScriptError> {
    let mut sampler = Sampler::new(vm, manifest, settings, side_count);
    if manifest.has_point_range {
        let game = ScriptGame { manifest, terms: &sampler.terms };
        return sampler.vm.run(game, |call| call.point_range(settings)).map(Some);
    }
    let endings = std::iter::from_fn(|| sampler.play_game());
    let all_points = endings.filter_map(|end| end.verdict?.points).flatten();
    let ranges = all_points.map(|points| PointRange { min: points, max: points });
    let seen = ranges.reduce(|all, one| PointRange { min: all.min.min(one.min), max: all.max.max(one.max) });
    Ok(seen.map(|PointRange { min, max }| PointRange { min: min - (max - min), max }))
}

/// A listed move, or one that the script suggests. `None` unless `side` is to move.
pub fn random_move(
    at: &EvaluatedState,
    side: Side,
    rng: &mut Rng,
    suggest: impl FnOnce(Draws) -> Result<String, ScriptError>,
) -> Result<Option<String>, ScriptError> {
    let Some(options) = at.options_of(side) else { return Ok(None) };
    match &options.legal {
        Some(listed) => Ok(rng.pick(&listed.moves().collect::<Vec<_>>()).map(|&legal| listed.text(legal).into())),
        None => suggest(Draws::new(Deal::new(rng.next_seed(), 0))).map(Some),
    }
}

struct Sampler<'a> {
    vm: &'a mut Vm,
    manifest: &'a Manifest,
    settings: &'a [i32],
    terms: GameTerms,
    games: u64,
    plies: u32,
    cpu_limit: Duration,
    has_seen_simultaneous_moves: bool,
    stops_at_simultaneous_moves: bool,
}

impl<'a> Sampler<'a> {
    fn new(vm: &'a mut Vm, manifest: &'a Manifest, settings: &'a [i32], side_count: usize) -> Self {
        Self {
            vm,
            manifest,
            settings,
            terms: GameTerms { side_count, kind: manifest.kind, deal: Deal::FIXED, point_range: None },
            games: 0,
            plies: 0,
            cpu_limit: cpu_time() + MAX_CPU_TIME,
            has_seen_simultaneous_moves: false,
            stops_at_simultaneous_moves: false,
        }
    }

    fn example_move(&mut self) -> Result<Option<String>, ScriptError> {
        let start = self.start()?;
        let Some(side) = start.movers.first() else { return Ok(None) };
        match start.listed(side) {
            Some(listed) => Ok(listed.texts().next().map(Into::into)),
            None => self.random_move(&start, side, &mut Rng::new(0, 0)),
        }
    }

    /// The last position of one more game. `None` once a limit is reached, or the script has failed.
    fn play_game(&mut self) -> Option<EvaluatedState> {
        if self.games == MAX_GAMES {
            return None;
        }
        self.games += 1;
        self.terms.deal = Deal::new(0, self.games);
        let mut rng = Rng::new(0, self.games);
        let mut position = self.start().ok()?;
        while position.verdict.is_none() {
            self.has_seen_simultaneous_moves |= position.movers.len() > 1;
            self.plies += position.movers.len() as u32;
            let has_seen_enough = self.has_seen_simultaneous_moves && self.stops_at_simultaneous_moves;
            if has_seen_enough || self.plies > MAX_PLIES || cpu_time() > self.cpu_limit {
                return None;
            }
            let mut step = Step::default();
            for side in position.movers.iter() {
                step.moves.push((side, self.random_move(&position, side, &mut rng).ok()??.into()));
            }
            let game = ScriptGame { manifest: self.manifest, terms: &self.terms };
            position = self.vm.play(game, &position, &step, |_| Ok(())).ok()?.0.position;
        }
        Some(position)
    }

    fn start(&mut self) -> Result<EvaluatedState, ScriptError> {
        let game = ScriptGame { manifest: self.manifest, terms: &self.terms };
        Ok(self.vm.start(game, self.settings, |_| Ok(()))?.0)
    }

    fn random_move(&mut self, at: &EvaluatedState, side: Side, rng: &mut Rng) -> Result<Option<String>, ScriptError> {
        let game = ScriptGame { manifest: self.manifest, terms: &self.terms };
        random_move(at, side, rng, |draws| self.vm.inspect(game, at, |call| call.suggest(side, draws)))
    }
}
