//! A game's random draws. They come from a keyed hash, so no draw helps to predict another.

use std::fmt;

/// The key that fixes all of one game's draws. Only the store may be given it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Deal([u8; blake3::KEY_LEN]);

impl Deal {
    /// For a game with no chance, and for a position that is only checked. Anyone can predict it.
    pub const FIXED: Self = Self([0; blake3::KEY_LEN]);

    /// One of the independent deals that `seed` fixes. A game's own seed gives its deal 0.
    pub fn new(seed: u64, number: u64) -> Self {
        Self(blake3::derive_key("referee 2027 deal", &[seed.to_le_bytes(), number.to_le_bytes()].concat()))
    }

    pub fn from_hex(text: &str) -> Option<Self> {
        Some(Self(blake3::Hash::from_hex(text).ok()?.into()))
    }

    pub fn to_hex(self) -> String {
        blake3::Hash::from(self.0).to_hex().to_string()
    }
}

impl fmt::Debug for Deal {
    /// Keeps the key out of logs.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Deal")
    }
}

/// Takes a deal's draws in order. The Nth draw is the same whatever moves came before it.
#[derive(Clone, Copy, Debug)]
pub struct Draws {
    pub deal: Deal,
    /// How many draws have been taken.
    pub taken: u64,
}

impl Draws {
    pub fn new(deal: Deal) -> Self {
        Self { deal, taken: 0 }
    }

    /// A number from 0 up to, but not including, 1.
    pub fn fraction(&mut self) -> f64 {
        (self.next_bits() >> (64 - f64::MANTISSA_DIGITS)) as f64 / (1_u64 << f64::MANTISSA_DIGITS) as f64
    }

    /// A whole number from `min` to `max`, which must not be less than `min`. Its bias is below 1 in 2³².
    pub fn between(&mut self, min: i32, max: i32) -> i32 {
        let choices = u128::from(max.abs_diff(min)) + 1;
        let offset = (u128::from(self.next_bits()) * choices) >> 64;
        min.saturating_add_unsigned(offset as u32)
    }

    fn next_bits(&mut self) -> u64 {
        let hash = blake3::keyed_hash(&self.deal.0, &self.taken.to_le_bytes());
        self.taken += 1;
        u64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chi_squared(counts: &[u32]) -> f64 {
        let expected = f64::from(counts.iter().sum::<u32>()) / counts.len() as f64;
        counts.iter().map(|&count| (f64::from(count) - expected).powi(2) / expected).sum()
    }

    /// Fair dice exceed these once in a thousand trials.
    const LIMIT_FOR_6: f64 = 20.5;
    const LIMIT_FOR_36: f64 = 66.6;

    #[test]
    fn dice_are_fair_and_independent_within_a_deal_and_between_neighbouring_seeds() {
        let mut faces = [0; 6];
        let mut in_a_row = [0; 36];
        let mut between_seeds = [0; 36];
        let mut draws = Draws::new(Deal::new(1, 0));
        let first_roll = |seed| Draws::new(Deal::new(seed, 0)).between(0, 5) as usize;
        for trial in 0..36_000 {
            let [first, second] = [(); 2].map(|()| draws.between(1, 6) as usize - 1);
            faces[first] += 1;
            in_a_row[6 * first + second] += 1;
            between_seeds[6 * first_roll(2 * trial) + first_roll(2 * trial + 1)] += 1;
        }
        assert!(chi_squared(&faces) < LIMIT_FOR_6, "{faces:?}");
        assert!(chi_squared(&in_a_row) < LIMIT_FOR_36, "{in_a_row:?}");
        assert!(chi_squared(&between_seeds) < LIMIT_FOR_36, "{between_seeds:?}");
    }

    #[test]
    fn draws_stay_within_their_range() {
        let mut draws = Draws::new(Deal::new(2, 0));
        for _ in 0..1000 {
            assert!((0.0..1.0).contains(&draws.fraction()));
            assert!((-3..=-2).contains(&draws.between(-3, -2)));
        }
        assert_eq!(draws.between(i32::MAX, i32::MAX), i32::MAX);
        let widest: Vec<_> = (0..20).map(|_| draws.between(i32::MIN, i32::MAX).signum()).collect();
        assert!(widest.contains(&1) && widest.contains(&-1));
    }
}
