//! What pairs of games say about two players: the Elo difference and the SPRT.

use std::fmt;

use super::{ELO_PER_LOGIT, Z_95, expected_score};

/// The score per game of each kind of pair.
const SCORES: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];

/// The chance left out on each side of a 95% interval.
const TAIL: f64 = 0.025;

/// The SPRT decides on no fewer pairs. Bounds far apart could otherwise be decided by a single pair.
const MIN_PAIRS: u64 = 5;

/// The largest size of an SPRT bound, which keeps its score clear of 0 and 1.
const MAX_BOUND: f64 = 1000.0;

/// Pairs of games, counted by the first player's score: 0, 1/2, 1, 3/2, 2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pentanomial(pub [u64; 5]);

impl Pentanomial {
    /// The number of pairs.
    pub fn pairs(&self) -> u64 {
        self.0.into_iter().fold(0, u64::saturating_add)
    }

    /// How far the first player is ahead, or `None` with no pairs.
    pub fn elo(&self) -> Option<Elo> {
        if self.pairs() == 0 {
            return None;
        }
        let pairs = self.sum(|_| 1.0);
        let mean = self.sum(|score| score) / pairs;
        let variance = self.sum(|score| (score - mean).powi(2)) / pairs;
        Some(Elo {
            value: elo_of(mean),
            low: elo_of(lowest_score(mean, variance, pairs)),
            high: elo_of(1.0 - lowest_score(1.0 - mean, variance, pairs)),
        })
    }

    /// The sum of a function of the score over all pairs.
    fn sum(&self, term: impl Fn(f64) -> f64) -> f64 {
        let seen = self.0.into_iter().zip(SCORES).filter(|&(count, _)| count > 0);
        seen.map(|(count, score)| count as f64 * term(score)).sum()
    }

    /// The log-likelihood of the likeliest distribution whose mean is worth
    /// `elo`, relative to that of the observed frequencies.
    ///
    /// That distribution divides each frequency by `1 + tilt * (score - mean)`.
    /// The tilt is the root of a decreasing function, or the end of its range
    /// when weight has to go to an extreme score that has not been seen.
    fn log_likelihood(&self, elo: f64) -> f64 {
        let mean = expected_score(elo.clamp(-MAX_BOUND, MAX_BOUND) / ELO_PER_LOGIT);
        let mut low = -1.0 / (1.0 - mean);
        let mut high = 1.0 / mean;
        let mut tilt = 0.0;
        for _ in 0..40 {
            if self.sum(|score| (score - mean) / (1.0 + tilt * (score - mean))) > 0.0 {
                low = tilt;
            } else {
                high = tilt;
            }
            tilt = low.midpoint(high);
        }
        -self.sum(|score| (tilt * (score - mean)).ln_1p())
    }
}

/// The low end of the 95% interval of a mean score.
///
/// This is the normal interval, with two guards for small or uniform samples.
/// It reaches no further than Wilson's, which assumes the largest variance
/// possible. And it reaches at least far enough to allow for lost pairs too
/// rare to have been seen yet, so that it has a width when the variance is 0.
fn lowest_score(mean: f64, variance: f64, pairs: f64) -> f64 {
    let normal = mean - Z_95 * (variance / pairs).sqrt();
    let correction = Z_95 * Z_95 / pairs;
    let half_width = (correction * mean * (1.0 - mean) + correction * correction / 4.0).sqrt();
    let wilson = (mean + correction / 2.0 - half_width) / (1.0 + correction);
    let with_unseen_losses = mean * TAIL.powf(1.0 / pairs);
    normal.max(wilson).min(with_unseen_losses)
}

fn elo_of(score: f64) -> Option<f64> {
    Some(ELO_PER_LOGIT * (score / (1.0 - score)).ln()).filter(|elo| elo.is_finite())
}

/// Logistic Elo with its 95% interval. Every number is finite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Elo {
    /// The estimate, or `None` when one player won every game.
    pub value: Option<f64>,
    /// The low end, or `None` when it is unbounded.
    pub low: Option<f64>,
    /// The high end, or `None` when it is unbounded.
    pub high: Option<f64>,
}

impl Elo {
    /// Half the width of the interval, if both ends are bounded.
    pub fn margin(&self) -> Option<f64> {
        Some((self.high? - self.low?) / 2.0)
    }
}

impl fmt::Display for Elo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match (self.value, self.margin(), self.low, self.high) {
            (Some(value), Some(margin), _, _) => format!("{value:+.1} ± {margin:.1}"),
            (_, _, Some(low), _) => format!("at least {low:+.1}"),
            (_, _, None, Some(high)) => format!("at most {high:+.1}"),
            (_, _, None, None) => "unknown".to_owned(),
        };
        formatter.pad(&text)
    }
}

/// What a sequential test accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hypothesis {
    /// The difference is `elo0` rather than `elo1`.
    H0,
    /// The difference is `elo1` rather than `elo0`.
    H1,
}

/// A sequential probability ratio test between two Elo differences.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sprt {
    /// The difference under H0.
    pub elo0: f64,
    /// The difference under H1.
    pub elo1: f64,
    /// The chance of accepting H1 when H0 is true.
    pub alpha: f64,
    /// The chance of accepting H0 when H1 is true.
    pub beta: f64,
}

impl Sprt {
    /// The usual α and β.
    pub const ERROR_RATE: f64 = 0.05;

    /// Takes the bounds as they are, with the usual α and β.
    pub const fn between(elo0: f64, elo1: f64) -> Self {
        Self { elo0, elo1, alpha: Self::ERROR_RATE, beta: Self::ERROR_RATE }
    }

    /// The statistical model, to print with a result.
    pub fn model(&self) -> String {
        format!("pentanomial GSPRT, logistic Elo, {}", self.error_rates())
    }

    /// α and β, to print with a model.
    pub fn error_rates(&self) -> String {
        let Self { alpha, beta, .. } = self;
        if alpha == beta { format!("α = β = {alpha}") } else { format!("α = {alpha}, β = {beta}") }
    }

    /// A test of `elo0` against the greater `elo1`, or why there can be none.
    pub fn new(elo0: f64, elo1: f64) -> Result<Self, String> {
        if !(elo0.abs() <= MAX_BOUND && elo1.abs() <= MAX_BOUND) {
            return Err(format!("ELO0 and ELO1 must be from -{MAX_BOUND} to {MAX_BOUND}"));
        }
        if elo0 >= elo1 {
            return Err(format!("ELO0 ({elo0}) must be less than ELO1 ({elo1})"));
        }
        Ok(Self::between(elo0, elo1))
    }

    /// The log-likelihood ratios at which H0 and H1 are accepted.
    pub fn bounds(&self) -> (f64, f64) {
        let lower = self.beta.ln() - (1.0 - self.alpha).ln();
        let upper = (1.0 - self.beta).ln() - self.alpha.ln();
        (lower, upper)
    }

    /// The difference that stands for H0 on these pairs.
    ///
    /// If every pair is tied, bounds of -x and x can never be told apart. In that
    /// one case H0 is tested at 0, which enough tied pairs will accept.
    pub fn tested_elo0(&self, pairs: &Pentanomial) -> f64 {
        if self.elo0 == -self.elo1 && pairs.0[2] == pairs.pairs() { 0.0 } else { self.elo0 }
    }

    /// The log-likelihood ratio of H1 to H0.
    pub fn llr(&self, pairs: &Pentanomial) -> f64 {
        if pairs.pairs() == 0 {
            return 0.0;
        }
        pairs.log_likelihood(self.elo1) - pairs.log_likelihood(self.tested_elo0(pairs))
    }

    /// The accepted hypothesis, or `None` while more pairs are needed.
    pub fn decide(&self, pairs: &Pentanomial) -> Option<Hypothesis> {
        if pairs.pairs() < MIN_PAIRS {
            return None;
        }
        let (lower, upper) = self.bounds();
        match self.llr(pairs) {
            llr if llr <= lower => Some(Hypothesis::H0),
            llr if llr >= upper => Some(Hypothesis::H1),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::simulation::Simulator;
    use super::Hypothesis::{H0, H1};
    use super::*;

    fn run(sprt: Sprt, mut next_pair: impl FnMut() -> usize) -> Option<Hypothesis> {
        let mut pairs = Pentanomial::default();
        (0..20_000).find_map(|_| {
            pairs.0[next_pair()] += 1;
            sprt.decide(&pairs)
        })
    }

    fn statement(counts: [u64; 5]) -> Option<String> {
        Pentanomial(counts).elo().map(|elo| elo.to_string())
    }

    #[test]
    fn known_answers() {
        for (counts, elo0, elo1, llr, decision) in [
            ([223, 9863, 21279, 10037, 246], 0.5, 2.5, "-3.07", Some(H0)),
            ([871, 26175, 55983, 26678, 821], 0.0, 2.0, "-4.98", Some(H0)),
            ([5, 20, 40, 28, 7], 0.0, 10.0, "0.55", None),
        ] {
            let sprt = Sprt::between(elo0, elo1);
            assert_eq!(format!("{:.2}", sprt.llr(&Pentanomial(counts))), llr);
            assert_eq!(sprt.decide(&Pentanomial(counts)), decision);
        }
        assert_eq!(statement([5, 20, 40, 28, 7]).as_deref(), Some("+20.9 ± 33.3"));
    }

    #[test]
    fn uniform_results_give_sensible_statements() {
        assert_eq!(statement([0; 5]), None);
        assert_eq!(statement([0, 0, 0, 0, 50]).as_deref(), Some("at least +446.4"));
        assert_eq!(statement([50, 0, 0, 0, 0]).as_deref(), Some("at most -446.4"));
        assert_eq!(statement([0, 0, 50, 0, 0]).as_deref(), Some("+0.0 ± 24.8"));
    }

    #[test]
    fn every_small_sample_has_an_interval_and_two_pairs_never_decide() {
        let widest = Sprt::between(-MAX_BOUND, MAX_BOUND);
        for code in 1..4u64.pow(5) {
            let pairs = Pentanomial(std::array::from_fn(|kind| (code >> (2 * kind)) & 3));
            let Some(Elo { value, low, high }) = pairs.elo() else { unreachable!() };
            assert_eq!(low.is_none(), pairs.0[0] == pairs.pairs(), "{pairs:?}");
            assert_eq!(high.is_none(), pairs.0[4] == pairs.pairs(), "{pairs:?}");
            assert!(value.is_none() || (low < value && value < high), "{pairs:?}");
            assert!(widest.llr(&pairs).is_finite(), "{pairs:?}");
            assert!(pairs.pairs() > 2 || widest.decide(&pairs).is_none());
        }
    }

    #[test]
    fn uniform_results_are_decided_in_the_end() {
        for (elo0, elo1) in [(0.0, 5.0), (-5.0, 5.0), (0.0, 400.0)] {
            let decisions = [0, 2, 4].map(|kind| run(Sprt::between(elo0, elo1), || kind));
            assert_eq!(decisions, [Some(H0), Some(H0), Some(H1)]);
        }
        assert_eq!(run(Sprt::between(-5.0, 0.0), || 2), Some(H1));
    }

    #[test]
    fn alpha_sets_the_upper_bound_and_beta_the_lower() {
        let (lower, upper) = Sprt { alpha: 0.01, beta: 0.2, ..Sprt::between(0.0, 5.0) }.bounds();
        assert_eq!(format!("{lower:.3} {upper:.3}"), "-1.599 4.382");
    }

    #[test]
    fn bounds_must_be_ordered_and_in_range() {
        assert_eq!(Sprt::new(0.0, 5.0), Ok(Sprt::between(0.0, 5.0)));
        for (elo0, elo1) in [(5.0, 5.0), (5.0, 0.0), (f64::NAN, 1.0), (0.0, 1001.0)] {
            assert!(Sprt::new(elo0, elo1).is_err());
        }
    }

    #[test]
    fn error_rates_are_near_five_percent() {
        let sprt = Sprt::between(0.0, 50.0);
        let mut games = Simulator(1);
        for (elo, truth) in [(sprt.elo0, H0), (sprt.elo1, H1)] {
            let errors = (0..600)
                .map(|_| run(sprt, || games.game(elo, 0.3) + games.game(elo, 0.3)))
                .filter(|&decision| decision != Some(truth))
                .count();
            println!("{truth:?}: {errors} errors in 600");
            assert!((12..=45).contains(&errors));
        }
    }

    #[test]
    fn intervals_cover_the_true_difference() {
        let mut games = Simulator(2);
        for (elo, length) in [(30.0, 200), (200.0, 50)] {
            let covered = (0..2000)
                .filter_map(|_| {
                    let mut pairs = Pentanomial::default();
                    for _ in 0..length {
                        pairs.0[games.game(elo, 0.3) + games.game(elo, 0.3)] += 1;
                    }
                    pairs.elo()
                })
                .filter(|found| found.low < Some(elo) && Some(elo) < found.high)
                .count();
            println!("{elo} Elo: {covered} covered in 2000");
            assert!((1850..=1950).contains(&covered));
        }
    }
}
