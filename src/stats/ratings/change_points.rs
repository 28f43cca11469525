//! Finds a change point: where a player's strength has jumped up or down, as when its program was replaced.
//!
//! Only results are used, so a player gains nothing by claiming to have changed.

use foldhash::HashMap;

use super::log_likelihood;
use crate::stats::ELO_PER_LOGIT;

/// The strengths that are tried before and after a change, in Elo from the current estimate. They stop at 300, so that
/// no single upset is much evidence.
const OFFSETS: [f64; 7] = [-300.0, -200.0, -100.0, 0.0, 100.0, 200.0, 300.0];

/// By how much a change point must raise the log-likelihood.
const THRESHOLD: f64 = 7.0;

/// A change point counts once this many games have followed it, so that a short run of luck or of forfeits cannot
/// decide a rank.
const MIN_GAMES_AFTER: f64 = 30.0;

/// A game that is repeated after a longer gap begins a new run, as when a player goes back to an old version.
const MAX_GAP_IN_RUN: f64 = 100.0;

/// One of the player's games, or its result against one opponent in a larger game.
pub struct Observation {
    pub score: f64,
    /// How much of a game it is.
    pub share: f64,
    /// How far ahead the player is thought to be, in log-odds.
    pub lead: f64,
    /// The index of the first game with the same moves, so a game and its repeats share it.
    pub original: usize,
}

#[derive(Clone, Copy)]
pub struct ChangePoint {
    /// The index of the first game after the change.
    pub index: usize,
    /// By how much the change raises the log-likelihood.
    pub evidence: f64,
    /// What to add to the player's strength before and after the change, in log-odds.
    pub corrections: [f64; 2],
}

/// A log-likelihood for each of `OFFSETS`.
type Likelihoods = [f64; OFFSETS.len()];

/// A game and its repeats.
struct RepeatRun {
    /// Indices of games.
    first: usize,
    last: usize,
    likelihoods: Likelihoods,
}

/// The likeliest change point in `games`, if they show one. A game that is played both before and after a point shows
/// no change there, so it counts on neither side.
pub fn find_change_point(games: &[Observation]) -> Option<ChangePoint> {
    let mut beginning_at = vec![Likelihoods::default(); games.len()];
    let mut ending_at = beginning_at.clone();
    let mut after = Likelihoods::default();
    for RepeatRun { first, last, likelihoods } in repeat_runs(games) {
        beginning_at[first] = likelihoods;
        ending_at[last] = likelihoods;
        after = sum(after, likelihoods);
    }

    let mut before = Likelihoods::default();
    let mut likeliest: Option<ChangePoint> = None;
    for index in 1..games.len() {
        after = sum(after, beginning_at[index - 1].map(|likelihood| -likelihood));
        before = sum(before, ending_at[index - 1]);
        let (fit_before, correction_before) = best(&before);
        let (fit_after, correction_after) = best(&after);
        let (fit_with_no_change, _) = best(&sum(before, after));
        let evidence = fit_before + fit_after - fit_with_no_change;
        // Of equally likely points, take the last, which is next to the first new game.
        if evidence >= likeliest.map_or(THRESHOLD, |change| change.evidence) {
            likeliest = Some(ChangePoint { index, evidence, corrections: [correction_before, correction_after] });
        }
    }
    likeliest.filter(|change| games[change.index..].iter().map(|game| game.share).sum::<f64>() >= MIN_GAMES_AFTER)
}

fn repeat_runs(games: &[Observation]) -> Vec<RepeatRun> {
    let mut all = Vec::<RepeatRun>::new();
    let mut latest_of = HashMap::default();
    for (index, game) in games.iter().enumerate() {
        let likelihoods =
            OFFSETS.map(|offset| game.share * log_likelihood(game.score, game.lead + offset / ELO_PER_LOGIT));
        let latest = latest_of.entry(game.original).or_insert(all.len());
        match all.get_mut(*latest) {
            Some(run) if (index - run.last) as f64 * game.share <= MAX_GAP_IN_RUN => {
                run.last = index;
                run.likelihoods = sum(run.likelihoods, likelihoods);
            }
            _ => {
                *latest = all.len();
                all.push(RepeatRun { first: index, last: index, likelihoods });
            }
        }
    }
    all
}

fn sum(mut first: Likelihoods, second: Likelihoods) -> Likelihoods {
    for column in 0..OFFSETS.len() {
        first[column] += second[column];
    }
    first
}

/// The highest likelihood, and the offset that has it, in log-odds.
fn best(likelihoods: &Likelihoods) -> (f64, f64) {
    let mut column = 0;
    for other in 1..OFFSETS.len() {
        if likelihoods[other] > likelihoods[column] {
            column = other;
        }
    }
    (likelihoods[column], OFFSETS[column] / ELO_PER_LOGIT)
}
