//! Elo differences, the sequential test, and ratings. Pure arithmetic.

mod pairs;
mod ratings;

pub use pairs::{Hypothesis, Pentanomial, Sprt};
pub use ratings::{Meeting, Rating, ratings};

/// 95% of a normal distribution lies within this many deviations of its mean.
const Z_95: f64 = 1.959_963_984_540_054;

/// Elo points for each unit of log-odds.
const ELO_PER_LOGIT: f64 = 400.0 / std::f64::consts::LN_10;

fn expected_score(elo: f64) -> f64 {
    1.0 / (1.0 + (-elo / ELO_PER_LOGIT).exp())
}

#[cfg(test)]
fn uniform(rng: &mut crate::random::Rng) -> f64 {
    (rng.next_seed() >> 11) as f64 / (1_u64 << 53) as f64
}
