//! What samples of points say about their mean: its interval, and the SPRT.

use super::pairs::{Hypothesis, Sprt};
use super::{ELO_PER_LOGIT, Z_95};

/// Points can have rare, large values. So the SPRT needs this many samples, and so does an interval of no width.
const MIN_SAMPLES: u64 = 30;

/// Student's t for a 95% interval, with 1 to 4 degrees of freedom.
const T_95: [f64; 4] = [12.706, 4.303, 3.182, 2.776];

/// A summary of independent samples.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    pub count: u64,
    pub mean: f64,
    /// The mean of the samples' squares.
    pub mean_square: f64,
}

impl Moments {
    /// Half the width of the mean's 95% interval. `None` with one sample, or a few that are all equal.
    pub fn margin(&self) -> Option<f64> {
        if self.count < 2 {
            return None;
        }
        let variance = (self.mean_square - self.mean * self.mean).max(0.0);
        let are_all_equal = variance <= self.mean_square * 1e-12;
        if are_all_equal && self.count < MIN_SAMPLES {
            return None;
        }
        Some(t_95(self.count - 1) * (variance / (self.count - 1) as f64).sqrt())
    }

    /// The bound that stands for H0. As in [`Sprt::tested_elo0`], samples that are all 0 cannot tell -x from x.
    pub fn tested_elo0(&self, sprt: Sprt) -> f64 {
        if sprt.elo0 == -sprt.elo1 && self.mean_square == 0.0 { 0.0 } else { sprt.elo0 }
    }

    /// The log-likelihood ratio of H1 to H0, where each sample is a pair of games and the bounds are normalized Elo.
    pub fn llr(&self, sprt: Sprt) -> f64 {
        self.count as f64 * (self.log_likelihood(sprt.elo1) - self.log_likelihood(self.tested_elo0(sprt)))
    }

    /// The accepted hypothesis, or `None` while more samples are needed.
    pub fn decide(&self, sprt: Sprt) -> Option<Hypothesis> {
        let (lower, upper) = sprt.bounds();
        match self.llr(sprt) {
            _ if self.count < MIN_SAMPLES => None,
            llr if llr <= lower => Some(Hypothesis::H0),
            llr if llr >= upper => Some(Hypothesis::H1),
            _ => None,
        }
    }

    /// For one sample, up to a constant, under the likeliest normal distribution that is worth `elo`.
    ///
    /// Normalized Elo is the mean in standard deviations. Its scale makes it agree with Elo for near equals who can only
    /// win or lose. The unit of the points makes no difference, so they are scaled to a mean square of 1.
    fn log_likelihood(&self, elo: f64) -> f64 {
        let effect = elo / ELO_PER_LOGIT / std::f64::consts::SQRT_2;
        let mean = if self.mean_square > 0.0 { self.mean / self.mean_square.sqrt() } else { 0.0 };
        let pull = effect * mean;
        let inverse_deviation = (pull + pull.hypot(2.0)) / 2.0;
        inverse_deviation.ln() + pull * inverse_deviation - (inverse_deviation.powi(2) + effect.powi(2)) / 2.0
    }
}

/// Beyond the table, the Cornish-Fisher expansion is within 0.1%.
fn t_95(degrees: u64) -> f64 {
    if let Some(&known) = T_95.get(degrees as usize - 1) {
        return known;
    }
    let degrees = degrees as f64;
    Z_95 + 2.3723 / degrees + 2.8225 / degrees.powi(2) + 2.5558 / degrees.powi(3)
}

#[cfg(test)]
mod tests {
    use super::super::simulation::Simulator;
    use super::Hypothesis::{H0, H1};
    use super::*;

    fn with_sample(moments: Moments, sample: f64) -> Moments {
        let count = moments.count + 1;
        let update = |mean: f64, value: f64| mean + (value - mean) / count as f64;
        Moments { count, mean: update(moments.mean, sample), mean_square: update(moments.mean_square, sample * sample) }
    }

    fn run(sprt: Sprt, mut sample: impl FnMut() -> f64) -> Option<Hypothesis> {
        let mut moments = Moments::default();
        (0..50_000).find_map(|_| {
            moments = with_sample(moments, sample());
            moments.decide(sprt)
        })
    }

    #[test]
    fn known_margins() {
        let margin = |count: u8| (1..=count).map(f64::from).fold(Moments::default(), with_sample).margin();
        assert_eq!(margin(1), None);
        let margin_of_equals = |count| Moments { count, mean: 0.1, mean_square: 0.01 }.margin();
        assert_eq!([29, 30].map(margin_of_equals), [None, Some(0.0)]);
        assert_eq!([2, 6, 30].map(|count| format!("{:.2}", margin(count).unwrap())), ["6.35", "1.96", "3.29"]);
    }

    #[test]
    fn error_rates_are_near_five_percent_whatever_a_point_is_worth() {
        let sprt = Sprt::between(0.0, 50.0);
        let mut games = Simulator(1);
        for (elo, truth, unit) in [(sprt.elo0, H0, 0.01), (sprt.elo1, H1, 500.0)] {
            let mut pair = || unit * ((games.game(elo, 0.0) + games.game(elo, 0.0)) as f64 - 2.0);
            let errors = (0..600).filter(|_| run(sprt, &mut pair) != Some(truth)).count();
            assert!((12..=45).contains(&errors), "{errors}");
        }
    }

    #[test]
    fn uniform_samples_are_decided_in_the_end() {
        for (elo0, elo1) in [(0.0, 10.0), (-10.0, 10.0), (0.0, 400.0)] {
            let decisions = [-3.0, 0.0, 3.0].map(|sample| run(Sprt::between(elo0, elo1), || sample));
            assert_eq!(decisions, [Some(H0), Some(H0), Some(H1)]);
        }
    }
}
