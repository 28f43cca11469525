//! Statistics of results: Elo differences, mean points, the sequential test and ratings.

mod mean;
mod pairs;
mod performance;
mod ratings;

pub use mean::Moments;
pub use pairs::{Elo, Hypothesis, Pentanomial, Sprt};
pub use performance::Performance;
pub use ratings::{EloRating, Estimate, Meeting, PairResult, RatingsOverTime, ratings};

/// Half the width of a 95% normal interval, in standard deviations.
pub const Z_95: f64 = 1.959_963_984_540_054;

/// Elo points in one unit of log-odds.
const ELO_PER_LOGIT: f64 = 400.0 / std::f64::consts::LN_10;

/// Whether so many games repeat earlier ones that the standings should say so.
pub fn are_many_repeats(repeats: u64, games: u64) -> bool {
    repeats > 0 && repeats >= games.div_ceil(4)
}

/// The expected score of a player who is ahead by `logit`.
fn expected_score(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

#[cfg(test)]
pub mod simulation {
    use super::{ELO_PER_LOGIT, expected_score};

    /// Seeded games between players of known strength.
    pub struct Simulator(pub u64);

    impl Simulator {
        /// A number from 0 up to 1, by SplitMix64.
        pub fn uniform(&mut self) -> f64 {
            self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
            let bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
            ((bits ^ (bits >> 31)) >> 11) as f64 / (1u64 << 53) as f64
        }

        /// The half points scored in one game by a player `elo` ahead.
        /// `draw_rate` is the share of draws between equals.
        pub fn game(&mut self, elo: f64, draw_rate: f64) -> usize {
            let score = expected_score(elo / ELO_PER_LOGIT);
            let half_draw = draw_rate * score.min(1.0 - score);
            let roll = self.uniform();
            usize::from(roll < score - half_draw) + usize::from(roll < score + half_draw)
        }
    }
}
