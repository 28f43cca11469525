//! Learns from random games what rules do not declare: whether it has points or simultaneous moves, and the range
//! of its points. The games are seeded, so only a very slow script gets different answers from time to time.

use std::time::Duration;

use super::budget::time_spent;
use super::engine::{RulesEngine, ScriptGame, ViewsNeeded};
use super::error::ScriptError;
use super::evaluated::{EvaluatedState, RulesState};
use super::manifest::Manifest;
use super::terms::{GameTerms, PointRange};
use crate::random::Rng;
use crate::rules::{Deal, Draws, Side, Step};

/// Sampling stops at whichever of these comes first. Only a slow script reaches the limit on time.
const MAX_GAMES: u64 = 200;
const MAX_PLIES: u32 = 20_000;
const MAX_TIME: Duration = Duration::from_millis(500);

/// A program may be much slower than a script, and without a whole game nobody learns that it gives points.
const MAX_TIME_FOR_A_PROGRAMS_FIRST_GAME: Duration = Duration::from_secs(5);

/// What only sample games can tell of some rules.
#[derive(Clone, Copy)]
pub struct OpenQuestions {
    pub may_give_points: bool,
    pub may_be_simultaneous: bool,
}

/// Completes a manifest from sample games. An error in those is left for real games to report.
pub fn complete_manifest(engine: &mut dyn RulesEngine, manifest: &mut Manifest, questions: OpenQuestions) {
    let settings = manifest.defaults();
    let mut sampler = Sampler::new(engine, manifest, &settings, manifest.kind.usual_side_count());
    let example_move = sampler.example_move().ok().flatten().unwrap_or_default();

    let mut gives_points = manifest.kind.gives_points;
    let may_give_points = questions.may_give_points && !gives_points;
    if may_give_points || (questions.may_be_simultaneous && manifest.kind.has_own_order) {
        sampler.stops_at_simultaneous_moves = !may_give_points;
        let mut endings = std::iter::from_fn(|| sampler.play_game());
        // A game that is cut short by `max_plies` has no points, whatever the script gives.
        let verdict = endings.find_map(|end| end.verdict.filter(|verdict| verdict.detail != "max_plies"));
        gives_points |= verdict.is_some_and(|verdict| verdict.points.is_some());
    }

    manifest.kind.is_simultaneous |= sampler.has_seen_simultaneous_moves;
    manifest.kind.gives_points = gives_points;
    manifest.example_move = example_move;
}

/// What the script's `point_range` gives, or else a guess from its sample games. Real games can go beyond those, and a
/// forfeit must never pay, so the guessed minimum is lower than theirs by their whole spread.
pub fn point_range(
    engine: &mut dyn RulesEngine,
    manifest: &Manifest,
    settings: &[i32],
    side_count: usize,
) -> Result<Option<PointRange>, ScriptError> {
    let mut sampler = Sampler::new(engine, manifest, settings, side_count);
    if manifest.has_point_range {
        let game = ScriptGame { manifest, terms: &sampler.terms };
        return sampler.engine.point_range(game, settings).map(Some);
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
    engine: &'a mut dyn RulesEngine,
    manifest: &'a Manifest,
    settings: &'a [i32],
    terms: GameTerms,
    games: u64,
    plies: u32,
    /// By [`time_spent`].
    began: Duration,
    has_seen_simultaneous_moves: bool,
    stops_at_simultaneous_moves: bool,
}

impl<'a> Sampler<'a> {
    fn new(engine: &'a mut dyn RulesEngine, manifest: &'a Manifest, settings: &'a [i32], side_count: usize) -> Self {
        Self {
            engine,
            manifest,
            settings,
            terms: GameTerms { side_count, kind: manifest.kind, deal: Deal::FIXED, point_range: None },
            games: 0,
            plies: 0,
            began: time_spent(),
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
        let is_a_programs_first = self.games == 1 && matches!(position.state, RulesState::Program(_));
        let max_time = if is_a_programs_first { MAX_TIME_FOR_A_PROGRAMS_FIRST_GAME } else { MAX_TIME };
        while position.verdict.is_none() {
            self.has_seen_simultaneous_moves |= position.movers.len() > 1;
            self.plies += position.movers.len() as u32;
            let has_seen_enough = self.has_seen_simultaneous_moves && self.stops_at_simultaneous_moves;
            if has_seen_enough || self.plies > MAX_PLIES || time_spent() > self.began + max_time {
                return None;
            }
            let mut step = Step::default();
            for side in position.movers.iter() {
                step.moves.push((side, self.random_move(&position, side, &mut rng).ok()??.into()));
            }
            let game = ScriptGame { manifest: self.manifest, terms: &self.terms };
            position = self.engine.play(game, &position, &step, ViewsNeeded::No).ok()?.position;
        }
        Some(position)
    }

    fn start(&mut self) -> Result<EvaluatedState, ScriptError> {
        let game = ScriptGame { manifest: self.manifest, terms: &self.terms };
        Ok(self.engine.start(game, self.settings, ViewsNeeded::No)?.position)
    }

    fn random_move(&mut self, at: &EvaluatedState, side: Side, rng: &mut Rng) -> Result<Option<String>, ScriptError> {
        let game = ScriptGame { manifest: self.manifest, terms: &self.terms };
        random_move(at, side, rng, |draws| self.engine.suggest(game, at, side, draws))
    }
}
