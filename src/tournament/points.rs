//! Totals of the points that a game's rules give.
//!
//! Points are added as whole numbers of a small unit, so that no total depends on the order in which games end. A
//! forfeit is worth the lowest points in the tournament, which a later game can lower. So forfeits are counted apart,
//! and valued when a total is read.

use crate::stats::Moments;

/// Units in one point. Thousandths are exact, and so is a point that up to eight players share.
const UNITS: i128 = 840_000;

/// The lowest points that anyone has had.
#[derive(Clone, Copy, Debug, Default)]
pub struct LowestPoints(Option<i128>);

impl LowestPoints {
    pub(super) fn include(&mut self, points: f64) {
        let units = to_units(points);
        self.0 = Some(self.0.map_or(units, |lowest| lowest.min(units)));
    }

    fn points(self) -> f64 {
        self.0.unwrap_or(0) as f64 / UNITS as f64
    }
}

fn to_units(points: f64) -> i128 {
    (points * UNITS as f64).round() as i128
}

/// One agent's points from some games.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PointSum {
    games: u32,
    units: i128,
    /// How many times the lowest points are to be added.
    lowest_times: i64,
    /// Games that others' forfeits ended at a larger table. They are not in the mean.
    walkovers: u32,
}

impl PointSum {
    /// `None` stands for the lowest points.
    pub(super) fn of_game(points: Option<f64>) -> Self {
        Self { games: 1, units: points.map_or(0, to_units), lowest_times: points.is_none().into(), ..Self::default() }
    }

    pub(super) fn of_walkover() -> Self {
        Self { walkovers: 1, ..Self::default() }
    }

    pub(super) fn less(self, penalty: f64) -> Self {
        Self { units: self.units - to_units(penalty), ..self }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            games: self.games + other.games,
            units: self.units + other.units,
            lowest_times: self.lowest_times + other.lowest_times,
            walkovers: self.walkovers + other.walkovers,
        }
    }

    /// The lead over `other`, which must have as many games.
    pub(super) fn lead_over(self, other: Self) -> Self {
        Self { units: self.units - other.units, lowest_times: self.lowest_times - other.lowest_times, ..self }
    }

    pub(super) fn games(self) -> u32 {
        self.games + self.walkovers
    }

    /// `None` with no games.
    pub fn mean(self, lowest: LowestPoints) -> Option<f64> {
        (self.games > 0).then(|| self.total_units(lowest) as f64 / (UNITS * i128::from(self.games)) as f64)
    }

    /// Orders sums by their means, with no games as the worst. Walkovers alone come just above the lowest points.
    pub(super) fn rank_key(self, lowest: LowestPoints) -> Option<i128> {
        if self.games == 0 && self.walkovers > 0 {
            return Self::of_game(None).rank_key(lowest).map(|key| key.saturating_add(1));
        }
        self.total_units(lowest).saturating_mul(1 << 32).checked_div(self.games.into())
    }

    fn total_units(self, lowest: LowestPoints) -> i128 {
        self.units + i128::from(self.lowest_times) * lowest.0.unwrap_or(0)
    }
}

/// A sum of products. It is exact, but for terms that are too large for that.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct ProductSum {
    exact: i128,
    huge: f64,
}

impl ProductSum {
    fn of(left: i128, right: i128) -> Self {
        // Leaves room for the sum of as many terms as a tournament can have games.
        match left.checked_mul(right).filter(|product| product.unsigned_abs() < 1 << 95) {
            Some(exact) => Self { exact, huge: 0.0 },
            None => Self { exact: 0, huge: left as f64 * right as f64 },
        }
    }

    fn plus(self, other: Self) -> Self {
        Self { exact: self.exact + other.exact, huge: self.huge + other.huge }
    }

    fn value(self) -> f64 {
        self.exact as f64 + self.huge
    }
}

/// Independent samples, each of which is the mean of some games that belong together, such as a deal's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PointSamples {
    count: u64,
    /// A sample is `known + share * lowest`. These are the sums of those two, and of their products.
    known: i128,
    share: i128,
    known_squared: ProductSum,
    known_by_share: ProductSum,
    share_squared: i128,
}

impl PointSamples {
    pub(super) fn of(sample: PointSum) -> Self {
        if sample.games == 0 {
            return Self::default();
        }
        let games = i128::from(sample.games);
        let known = sample.units / games;
        let share = i128::from(sample.lowest_times) * UNITS / games;
        Self {
            count: 1,
            known,
            share,
            known_squared: ProductSum::of(known, known),
            known_by_share: ProductSum::of(known, share),
            share_squared: share * share,
        }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            known: self.known + other.known,
            share: self.share + other.share,
            known_squared: self.known_squared.plus(other.known_squared),
            known_by_share: self.known_by_share.plus(other.known_by_share),
            share_squared: self.share_squared + other.share_squared,
        }
    }

    pub fn moments(&self, lowest: LowestPoints) -> Moments {
        let lowest = lowest.points();
        let count = self.count.max(1) as f64;
        let sum = self.known as f64 + self.share as f64 * lowest;
        let squares = self.known_squared.value()
            + 2.0 * self.known_by_share.value() * lowest
            + self.share_squared as f64 * lowest * lowest;
        Moments {
            count: self.count,
            mean: sum / UNITS as f64 / count,
            mean_square: squares.max(0.0) / (UNITS * UNITS) as f64 / count,
        }
    }
}

/// One agent's points, with what their margin of error needs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct AgentPoints {
    pub sum: PointSum,
    /// One for each rotation that it has finished.
    pub samples: PointSamples,
}

impl AgentPoints {
    pub fn plus(self, other: Self) -> Self {
        Self { sum: self.sum.plus(other.sum), samples: self.samples.plus(other.samples) }
    }
}
