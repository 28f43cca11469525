//! What pairs of games say about two players. The pair is the unit, since its games share an opening.

use std::fmt;

use super::{ELO_PER_LOGIT, Z_95, expected_score};

/// The first player's share of the points, for each kind of pair.
const SCORES: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];

/// The test's α, and its β.
const ERROR_RATE: f64 = 0.05;

/// Stands in for a count of zero, so that every hypothesis has some likelihood.
const SMALLEST_COUNT: f64 = 1e-3;

const MAX_BOUND: f64 = 1000.0;

/// Pairs of games, counted by the first player's score: 0, ½, 1, 1½, 2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pentanomial(pub [u64; 5]);

/// A logistic Elo difference and its 95% interval. `None` is unbounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Elo {
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sprt {
    pub elo0: f64,
    pub elo1: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hypothesis {
    H0,
    H1,
}

impl Pentanomial {
    /// `None` with no pairs.
    pub fn elo(&self) -> Option<Elo> {
        let pairs = Some(self.0.iter().sum::<u64>() as f64).filter(|&pairs| pairs > 0.0)?;
        let average = |value: &dyn Fn(f64) -> f64| {
            self.0.iter().zip(SCORES).map(|(&count, score)| count as f64 * value(score)).sum::<f64>() / pairs
        };
        let mean = average(&|score| score);
        let (below, above) = if self.0.iter().filter(|&&count| count > 0).count() > 1 {
            let margin = Z_95 * (average(&|score| (score - mean).powi(2)) / pairs).sqrt();
            (margin, margin)
        } else {
            // Pairs that are all alike have no spread. This share could still go otherwise, unseen.
            let unseen = 1.0 - (ERROR_RATE / 2.0).powf(1.0 / pairs);
            (unseen * mean, unseen * (1.0 - mean))
        };
        let elo = |score: f64| Some(ELO_PER_LOGIT * (score / (1.0 - score)).ln()).filter(|elo| elo.is_finite());
        Some(Elo { value: elo(mean), low: elo(mean - below), high: elo(mean + above) })
    }
}

impl fmt::Display for Elo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.value, self.low, self.high) {
            (Some(value), Some(low), Some(high)) => write!(f, "{value:+.1} ± {:.1}", (high - low) / 2.0),
            (Some(value), Some(low), None) => write!(f, "{value:+.1}, and at least {low:+.1}"),
            (Some(value), None, Some(high)) => write!(f, "{value:+.1}, and at most {high:+.1}"),
            (None, Some(low), _) => write!(f, "at least {low:+.1}"),
            (None, _, Some(high)) => write!(f, "at most {high:+.1}"),
            (_, None, None) => f.write_str("anything, on so few games"),
        }
    }
}

impl Sprt {
    pub const MODEL: &str = "pentanomial GSPRT, logistic Elo, alpha = beta = 0.05";

    pub fn new(elo0: f64, elo1: f64) -> Result<Self, String> {
        if -MAX_BOUND <= elo0 && elo0 < elo1 && elo1 <= MAX_BOUND {
            return Ok(Self { elo0, elo1 });
        }
        Err(format!("the first bound must be below the second, and both within {MAX_BOUND} of 0"))
    }

    /// The log-likelihood ratios at which H0 and H1 are accepted.
    pub fn bounds() -> (f64, f64) {
        let upper = ((1.0 - ERROR_RATE) / ERROR_RATE).ln();
        (-upper, upper)
    }

    pub fn llr(&self, pairs: &Pentanomial) -> f64 {
        let counts = pairs.0.map(|count| (count as f64).max(SMALLEST_COUNT));
        log_likelihood(counts, expected_score(self.elo1)) - log_likelihood(counts, expected_score(self.elo0))
    }

    pub fn decide(&self, pairs: &Pentanomial) -> Option<Hypothesis> {
        let (llr, (lower, upper)) = (self.llr(pairs), Self::bounds());
        (llr <= lower).then_some(Hypothesis::H0).or((llr >= upper).then_some(Hypothesis::H1))
    }
}

/// That of the likeliest distribution with this `mean`, less a term that is the same for any mean.
/// Such a distribution is the observed one divided by `1 + t (score - mean)`, for the `t` found here.
fn log_likelihood(counts: [f64; 5], mean: f64) -> f64 {
    let sum = |term: &dyn Fn(f64) -> f64| {
        counts.iter().zip(SCORES).map(|(count, score)| count * term(score - mean)).sum::<f64>()
    };
    let (mut low, mut high) = (-1.0 / (1.0 - mean), 1.0 / mean);
    for _ in 0..48 {
        let t = f64::midpoint(low, high);
        if sum(&|gap| gap / (1.0 + t * gap)) > 0.0 { low = t } else { high = t }
    }
    let t = f64::midpoint(low, high);
    -sum(&|gap| (t * gap).ln_1p())
}

#[cfg(test)]
mod tests {
    use super::super::uniform;
    use super::*;
    use crate::random::Rng;

    #[test]
    fn the_known_answers() {
        for (pairs, elo0, elo1, llr) in [
            ([223, 9863, 21279, 10037, 246], 0.5, 2.5, "-3.07"),
            ([871, 26175, 55983, 26678, 821], 0.0, 2.0, "-4.98"),
            ([5, 20, 40, 28, 7], 0.0, 10.0, "0.55"),
        ] {
            assert_eq!(format!("{:.2}", Sprt { elo0, elo1 }.llr(&Pentanomial(pairs))), llr);
        }
        assert_eq!(Pentanomial([5, 20, 40, 28, 7]).elo().unwrap().to_string(), "+20.9 ± 33.3");
    }

    #[test]
    fn all_losses_draws_or_wins_give_a_bound_and_in_the_end_a_decision() {
        for (kind, statement, decision) in [
            (0, "at most -140.2", Hypothesis::H0),
            (2, "+0.0 ± 110.8", Hypothesis::H0),
            (4, "at least +140.2", Hypothesis::H1),
        ] {
            let alike = |count| Pentanomial(std::array::from_fn(|index| if index == kind { count } else { 0 }));
            assert_eq!(alike(10).elo().unwrap().to_string(), statement);
            let sprt = Sprt { elo0: 0.0, elo1: 10.0 };
            assert_eq!(
                [2, 200, u64::from(u32::MAX)].map(|count| sprt.decide(&alike(count))),
                [None, Some(decision), Some(decision)]
            );
        }
        assert_eq!(Pentanomial::default().elo(), None);
        assert!(
            [(5.0, 5.0), (f64::NAN, 1.0), (0.0, f64::INFINITY)]
                .iter()
                .all(|&(low, high)| Sprt::new(low, high).is_err())
        );
    }

    #[test]
    fn the_test_errs_about_once_in_twenty() {
        let (sprt, mut rng) = (Sprt { elo0: 0.0, elo1: 120.0 }, Rng::new(1, 0));
        for (elo, truth) in [(sprt.elo0, Hypothesis::H0), (sprt.elo1, Hypothesis::H1)] {
            let mut run = || {
                let mut pairs = Pentanomial::default();
                loop {
                    pairs.0[(0..4).filter(|_| uniform(&mut rng) < expected_score(elo)).count()] += 1;
                    if let Some(decision) = sprt.decide(&pairs) {
                        return decision;
                    }
                }
            };
            let errors = (0..400).filter(|_| run() != truth).count();
            assert!((2..=30).contains(&errors), "{errors} of 400");
        }
    }
}
