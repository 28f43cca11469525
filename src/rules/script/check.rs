//! Tests a script or a program with random games, for `referee rules check`.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::budget::time_spent;
use super::engine::{PlayedStep, RulesEngine, ScriptGame, ViewsNeeded};
use super::evaluated::EvaluatedState;
use super::manifest::Manifest;
use super::position::frames_of_step;
use super::vm::Vm;
use super::vm::file_variables::{FileVariableCheck, StateHandling};
use super::{Frame, GameTerms, PointRange, Script, ScriptError, Scripted, sampling};
use crate::random::Rng;
use crate::rules::{Board, Deal, Ending, Side, SpecError, Step, Verdict, Viewer};
use crate::text::quoted;

/// Statistics from the random games under one spec, with one number of sides.
#[derive(Debug, Default)]
pub struct ScriptCheckStats {
    /// Indexed by side.
    pub wins: [u32; Side::MAX],
    /// Games in which no side was first alone.
    pub draws: u32,
    /// How many of the draws reached `max_plies`.
    pub cut_short: u32,
    pub plies: u32,
    /// The total for all moves.
    pub time: Duration,
    pub slowest_move: Duration,
    /// 0 for a program, which keeps its states itself.
    pub largest_state_bytes: usize,
    /// What forfeits give, if the script has points but no `point_range`.
    pub guessed_point_range: Option<PointRange>,
    pub sample: Option<SamplePosition>,
}

/// The first game after a few moves. It is shown because some mistakes only the script's author can spot.
#[derive(Debug)]
pub struct SamplePosition {
    pub moves: Vec<String>,
    pub board: Board,
    /// In a hidden game, the moves as the public sees them.
    pub announced: Option<Vec<String>>,
    /// `None` if the game is over.
    pub turn: Option<SampleTurn>,
}

/// What the first side to move is told.
#[derive(Debug)]
pub struct SampleTurn {
    pub side: Side,
    /// Only in a hidden game.
    pub board: Option<Board>,
    /// `None` if the move is free text.
    pub legal: Option<Vec<String>>,
    pub observation: Option<String>,
}

const SAMPLE_PLIES: u32 = 2;

/// In the games that test `leave`, a side leaves in about one step of this many.
const STEPS_PER_LEAVER: u64 = 6;

/// This many games get the checks that cost several times what the games do, such as junk moves.
const THOROUGH_GAMES: u32 = 3;

/// A program may have to play the game again for each of those checks, so it gets them only this early in a game.
const THOROUGH_PROGRAM_PLIES: u32 = 40;

/// An error in a script, with the moves that led to it.
#[derive(Debug)]
pub struct ScriptCheckFailure {
    pub error: ScriptError,
    /// The game from its start. The script failed on the last move.
    pub moves: Vec<String>,
}

/// The rules to test, with no repeats. If `settings` is empty, they are the defaults, each parameter at its minimum and
/// its maximum, and then all parameters at their minimums and at their maximums.
pub fn variants(script: &Arc<Script>, settings: &str) -> Result<Vec<Arc<Scripted>>, SpecError> {
    let parameters = &script.manifest()?.parameters;
    let mut all_settings = vec![settings.to_owned()];
    if settings.trim().is_empty() {
        let extremes: Vec<_> = parameters.iter().map(|parameter| parameter.extremes()).collect();
        let minimums: Vec<_> = extremes.iter().map(|[min, _]| min.as_str()).collect();
        let maximums: Vec<_> = extremes.iter().map(|[_, max]| max.as_str()).collect();
        all_settings.extend(extremes.iter().flatten().cloned());
        all_settings.push(minimums.join(","));
        all_settings.push(maximums.join(","));
    }

    let mut variants = Vec::new();
    let mut seen = BTreeSet::new();
    for settings in all_settings {
        let variant = Scripted::new(script.clone(), &settings, None)?;
        if seen.insert(variant.spec.clone()) {
            variants.push(variant);
        }
    }
    Ok(variants)
}

/// Plays each game in two VMs or processes at once, which must agree. If the game can go on after a forfeit, as many games again are
/// played in which sides leave. Stops at the first failure.
pub fn play_at_random(
    rules: &Scripted,
    side_count: usize,
    games: u32,
    seed: u64,
) -> Result<ScriptCheckStats, ScriptCheckFailure> {
    let mut checker = ScriptChecker::new(rules).map_err(|error| ScriptCheckFailure { error, moves: Vec::new() })?;
    for game in 0..u64::from(games) {
        checker.check_game(side_count, Deal::new(seed, game), Rng::new(seed, game))?;
    }
    let findings = std::mem::take(&mut checker.findings);
    if checker.manifest.kind.survives_forfeits && side_count > 2 {
        checker.has_leavers = true;
        for game in 0..u64::from(games) {
            checker.check_game(side_count, Deal::new(seed, game), Rng::new(seed, game))?;
        }
    }
    Ok(findings)
}

struct ScriptChecker<'a> {
    rules: &'a Scripted,
    manifest: &'a Manifest,
    /// Only the first shows what the rules print.
    engines: [Box<dyn RulesEngine>; 2],
    /// `None` for a program.
    comparison: Option<FileVariableCheck>,
    /// The two engines have disagreed, so the script is not deterministic and no other comparison means anything.
    has_differed: bool,
    has_leavers: bool,
    games_checked: u32,
    findings: ScriptCheckStats,
}

fn describe(steps: &[Step]) -> Vec<String> {
    let mut texts = Vec::new();
    for step in steps {
        texts.extend(step.leavers.iter().map(|side| format!("({side} leaves)")));
        texts.extend(step.moves.iter().map(|(_, text)| text.to_string()));
    }
    texts
}

impl<'a> ScriptChecker<'a> {
    fn new(rules: &'a Scripted) -> Result<Self, ScriptError> {
        let script = &rules.script;
        let engine = |shows_output| -> Result<Box<dyn RulesEngine>, ScriptError> {
            if script.is_program() {
                Ok(Box::new(script.program()?.in_new_process(shows_output)))
            } else {
                Ok(Box::new(Vm::new(script, shows_output)?))
            }
        };
        Ok(Self {
            rules,
            manifest: script.manifest()?,
            engines: [engine(true)?, engine(false)?],
            comparison: if script.is_program() { None } else { Some(FileVariableCheck::new(script)?) },
            has_differed: false,
            has_leavers: false,
            games_checked: 0,
            findings: ScriptCheckStats::default(),
        })
    }

    fn check_game(&mut self, side_count: usize, deal: Deal, rng: Rng) -> Result<(), ScriptCheckFailure> {
        let terms = self.rules.terms(side_count, deal);
        let terms = terms.map_err(|error| ScriptCheckFailure { error, moves: Vec::new() })?;
        if !self.manifest.has_point_range {
            self.findings.guessed_point_range = terms.point_range;
        }
        let game = ScriptGame { manifest: self.manifest, terms: &terms };
        self.games_checked += 1;
        let mut steps = Vec::new();
        let played = self.play(game, rng, &mut steps);
        // Checked first, because state in a file's variable would be the cause of any other failure.
        self.check_file_variables(game, &steps, played.as_ref().err())?;
        played.map_err(|error| ScriptCheckFailure { error, moves: describe(&steps) })
    }

    /// `failure` is the error that ended the game after these `steps`, if there was one.
    fn check_file_variables(
        &self,
        game: ScriptGame<'_>,
        steps: &[Step],
        failure: Option<&ScriptError>,
    ) -> Result<(), ScriptCheckFailure> {
        let Some(comparison) = self.comparison.as_ref().filter(|_| !self.has_differed) else { return Ok(()) };
        let Ok(settings) = self.rules.values() else { return Ok(()) };

        let mistakes = [
            (
                StateHandling::Packed,
                "it keeps state in a variable of the file",
                "keep all that the game must remember in the state",
            ),
            (
                StateHandling::Kept,
                "its state holds a table that is a variable of the file",
                "give the state a copy, and compare values",
            ),
        ];
        for (handling, mistake, fix) in mistakes {
            let Some(difference) = comparison.first_difference(game, &settings, steps, handling) else { continue };
            let effect = match (difference.part, failure) {
                (Some(part), _) => format!("that changes the game's {part}"),
                (None, Some(error)) => format!("it then fails with {error}"),
                (None, None) => "that decides whether it fails".into(),
            };
            let problem = format!("{mistake}, but the file is run afresh for each move, and {effect}; {fix}");
            return Err(ScriptCheckFailure {
                error: self.rules.script.error(problem),
                moves: describe(&steps[..difference.steps]),
            });
        }
        Ok(())
    }

    fn play(&mut self, game: ScriptGame<'_>, mut rng: Rng, steps: &mut Vec<Step>) -> Result<(), ScriptError> {
        let settings = self.rules.values()?;
        let [first, second] = self.run_in_both(|engine, _| engine.start(game, &settings, ViewsNeeded::Yes))?;
        let views = first.views.unwrap_or_default();
        let mut frame = Frame::first(game.terms.clone().shared(), first.position.movers, views);
        let mut positions = [first.position, second.position];
        while positions[0].verdict.is_none() {
            let step = self.choose_step(game, &positions[1], &mut rng)?;
            steps.push(step.clone());
            if self.rules.script.is_program() && self.is_thorough_at(&positions[1]) {
                self.play_other_games(game, &positions[1], &step, &mut rng)?;
            }
            let [mut first, second] =
                self.run_in_both(|engine, index| engine.play(game, &positions[index], &step, ViewsNeeded::Yes))?;
            frame = frames_of_step(&frame, &step, &mut first);
            frame.check_size().map_err(|problem| self.rules.script.error(problem))?;

            self.findings.plies += positions[0].movers.len() as u32;
            positions = [first.position, second.position];
            let position = &positions[0];
            if self.findings.sample.is_none() && (frame.ply() >= SAMPLE_PLIES || position.verdict.is_some()) {
                self.findings.sample = Some(sample(&frame, position, describe(steps)));
            }
        }
        positions[0].verdict.as_ref().map_or(Ok(()), |verdict| self.count_result(game, verdict))
    }

    fn is_thorough_at(&self, position: &EvaluatedState) -> bool {
        let is_too_late = self.rules.script.is_program() && position.progress.ply >= THOROUGH_PROGRAM_PLIES;
        self.games_checked <= THOROUGH_GAMES && !is_too_late
    }

    /// Has the second process play in a copy of the game, and start another. If its games share any state, this makes
    /// it differ from the first.
    fn play_other_games(
        &mut self,
        game: ScriptGame<'_>,
        at: &EvaluatedState,
        step: &Step,
        rng: &mut Rng,
    ) -> Result<(), ScriptError> {
        let terms = GameTerms { deal: Deal::new(rng.next_seed(), 0), ..game.terms.clone() };
        let other = ScriptGame { terms: &terms, ..game };
        let engine = &mut self.engines[1];
        if self.manifest.can_be_searched {
            engine.explore(other, at, step, Side::X)?;
        }
        engine.start(other, &self.rules.values()?, ViewsNeeded::No).map(drop)
    }

    /// Also calls the functions that no step needs, since they may fail too.
    fn choose_step(&mut self, game: ScriptGame<'_>, at: &EvaluatedState, rng: &mut Rng) -> Result<Step, ScriptError> {
        let mut step = Step::default();
        let mut staying: Vec<_> = (game.terms.sides() - at.progress.left).iter().collect();
        while self.has_leavers && staying.len() > 2 && rng.next_seed().is_multiple_of(STEPS_PER_LEAVER) {
            step.leavers = step.leavers | rng.take(&mut staying).into_iter().collect();
        }

        let tries_junk = self.is_thorough_at(at);
        let engine = &mut *self.engines[1];
        for side in (at.movers - step.leavers).iter() {
            engine.click_points(game, at, side)?;
            engine.worth(game, at, side)?;
            let suggest = |draws| engine.suggest(game, at, side, draws);
            let text = sampling::random_move(at, side, rng, suggest)?.unwrap_or_default();
            step.moves.push((side, text.trim().into()));
        }
        for index in (0..step.moves.len()).filter(|&index| at.listed(step.moves[index].0).is_none()) {
            check_free_text(engine, game, at, &step, index, tries_junk).map_err(|why| self.rules.script.error(why))?;
        }
        Ok(step)
    }

    fn count_result(&mut self, game: ScriptGame<'_>, verdict: &Verdict) -> Result<(), ScriptError> {
        match verdict.ending {
            Ending::Win(side) => self.findings.wins[side.index()] += 1,
            Ending::Draw => self.findings.draws += 1,
        }
        self.findings.cut_short += u32::from(verdict.detail == "max_plies");

        if self.manifest.has_point_range
            && let Some(PointRange { min, max }) = game.terms.point_range
            && let Some(points) = &verdict.points
            && let Some((side, outside)) = points.entries().find(|(_, points)| !(min..=max).contains(points))
        {
            let problem = format!("{side} gets {outside} points, but `point_range` is from {min} to {max}");
            return Err(self.rules.script.error(problem));
        }
        Ok(())
    }

    /// Runs `step` with each engine and its index, records its cost, and fails if their results differ.
    fn run_in_both(
        &mut self,
        step: impl Fn(&mut dyn RulesEngine, usize) -> Result<PlayedStep, ScriptError>,
    ) -> Result<[PlayedStep; 2], ScriptError> {
        let first = step(&mut *self.engines[0], 0)?;
        let began = time_spent();
        let second = step(&mut *self.engines[1], 1)?;
        let cost = time_spent().saturating_sub(began);

        let findings = &mut self.findings;
        findings.time += cost;
        findings.slowest_move = findings.slowest_move.max(cost);
        findings.largest_state_bytes = findings.largest_state_bytes.max(first.position.state.packed().len());

        let has_same_views = match (&first.views, &second.views) {
            (Some(ours), Some(theirs)) => ours.public == theirs.public && ours.private == theirs.private,
            _ => true,
        };
        let other_parts = [
            (has_same_views, "view"),
            (first.announcements == second.announcements, "announcement"),
            (first == second, "state"),
        ];
        let other_part = other_parts.into_iter().find(|(is_same, _)| !is_same).map(|(_, part)| part);
        let Some(part) = first.position.part_that_differs(&second.position).or(other_part) else {
            return Ok([first, second]);
        };
        self.has_differed = true;
        let same = if self.manifest.kind.has_chance { "the same moves and seed" } else { "the same moves" };
        let causes = if self.rules.script.is_program() {
            "anything outside the game's own state, such as an attribute of `self`, the time or unseeded random numbers"
        } else {
            "the address of a table, as `tostring` gives it, or on the order of keys that are tables"
        };
        let problem = format!("the game differs between two runs of {same}, in its {part}");
        Err(self.rules.script.error(format!("{problem}; it must not depend on {causes}")))
    }
}

/// `check` must accept the step's move with this `index`, which `suggest` gave. The script must also cope with what a
/// careless player might send in its place.
fn check_free_text(
    engine: &mut dyn RulesEngine,
    game: ScriptGame<'_>,
    at: &EvaluatedState,
    step: &Step,
    index: usize,
    tries_junk: bool,
) -> Result<(), String> {
    let (side, suggested) = &step.moves[index];
    let judge = |engine: &mut dyn RulesEngine, text: &str| {
        let judgement = engine.check(game, at, *side, text);
        judgement.map_err(|error| format!("`check` fails on {}, which a player may send: {error}", quoted(text)))
    };
    if suggested.is_empty() {
        return Err(format!("`suggest` gives {side} an empty move"));
    }
    if let Err(error) = judge(engine, suggested)? {
        return Err(format!("`suggest` gives {side} the move {}, {}", quoted(suggested), error.why));
    }

    let first_half = crate::text::cut(suggested, suggested.len().div_ceil(2)).trim();
    let junk = ["?", "0", "-1", "1.5", "nan", "zz99 é", first_half, &format!("{suggested} {suggested}")];
    for text in junk.into_iter().filter(|text| tries_junk && !text.is_empty()) {
        if judge(engine, text)?.is_ok() {
            let mut changed = step.clone();
            changed.moves[index].1 = text.into();
            let played = engine.play(game, at, &changed, ViewsNeeded::Yes);
            played.map_err(|error| format!("`check` accepts {}, which then fails: {error}", quoted(text)))?;
        }
    }
    Ok(())
}

fn sample(frame: &Arc<Frame>, position: &EvaluatedState, moves: Vec<String>) -> SamplePosition {
    let is_hidden = frame.terms.kind.is_hidden;
    let turn = |side| {
        let options = position.options_of(side)?;
        Some(SampleTurn {
            side,
            board: is_hidden.then(|| frame.view(Viewer::Seat(side)).board()),
            legal: options.legal.as_ref().map(|listed| listed.texts().map(Into::into).collect()),
            observation: options.observation.as_deref().map(Into::into),
        })
    };
    let announced = || frame.since(0).iter().map(|frame| frame.text(Viewer::Public).into()).collect();
    SamplePosition {
        moves,
        board: frame.view(Viewer::Public).board(),
        announced: is_hidden.then(announced),
        turn: position.movers.first().and_then(turn),
    }
}
