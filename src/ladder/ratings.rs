//! A ladder's ratings, as fitted to its recent games at one moment.

use std::time::Duration;

use super::bot_history::BotIndex;
use super::history::{LadderHistory, RecentGame};
use super::points::{BotPoints, LadderPoints};
use super::table_tally::TableTally;
use super::versions::VersionResults;
use crate::stats::{Estimate, PairResult, RatingsOverTime};

pub const MEAN_RATING: f64 = 1500.0;

/// A newcomer's deviation, and the most that absence adds to one. It is also about the error of a single game.
const UNKNOWN_DEVIATION: f64 = 350.0;

/// The deviation that one rating period of absence adds, in quadrature.
const DRIFT_PER_PERIOD: f64 = 10.4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BotRating {
    pub rating: f64,
    pub deviation: f64,
}

#[derive(Default)]
pub struct LadderRatings {
    /// The history's count of results when they were fitted.
    pub games_rated: u64,
    /// Indexed by [`BotIndex`].
    estimates: Vec<Option<Estimate>>,
    /// Indexed by [`BotIndex`]. Each bot's latest version is first.
    versions: Vec<Vec<VersionResults>>,
    pub points: LadderPoints,
    /// Indexed by [`BotIndex`].
    pub table_tallies: Vec<TableTally>,
    /// How many games count, and how many of them repeat another.
    pub games: u64,
    pub repeats: u64,
}

impl Default for BotRating {
    fn default() -> Self {
        Self { rating: MEAN_RATING, deviation: UNKNOWN_DEVIATION }
    }
}

impl BotRating {
    /// The bot is very likely at least this strong.
    pub fn cautious(self) -> f64 {
        self.rating - 2.0 * self.deviation
    }
}

impl LadderRatings {
    /// Also adds to the bots' plots. It takes a few microseconds for each pair in each recent game.
    pub fn fit(history: &mut LadderHistory) -> Self {
        history.trim();
        let bots = history.bots.len();
        let games: Vec<_> = history.recent.iter().filter(|game| history.counts(game)).collect();
        let fitted = RatingsOverTime::fit(bots, &games.iter().flat_map(|game| pair_results(game)).collect::<Vec<_>>());
        let points = LadderPoints::of(bots, &games);
        let mut ratings = Self {
            games_rated: history.games_rated,
            estimates: fitted.estimates,
            versions: VersionResults::of_each(bots, &games, &fitted.elo_in_results, points.lowest),
            points,
            table_tallies: TableTally::of_each(bots, &games),
            games: games.len() as u64,
            repeats: 0,
        };
        // A repeat is counted for each of its bots.
        let side_count = games.first().map_or(1, |game| game.bots.side_count());
        ratings.repeats = ((0..bots).map(|bot| ratings.repeats_of(bot)).sum::<usize>() / side_count) as u64;
        ratings.add_to_plots(history);
        ratings
    }

    fn add_to_plots(&self, history: &mut LadderHistory) {
        for (bot, record) in history.bots.iter_mut().enumerate() {
            let rating = self.rating(bot, 0.0);
            let points = self.points.of_bot(bot, 0.0).map(|points| [points.mean, points.margin]);
            if rating.is_some() || points.is_some() {
                let BotRating { rating, deviation } = rating.unwrap_or_default();
                record.add_to_plot(rating, deviation, points);
            }
        }
    }

    /// `None` for a bot with no game against another that counts. Each `period` since its last game adds to the
    /// deviation.
    pub fn of(&self, history: &LadderHistory, bot: &str, period: Duration) -> Option<BotRating> {
        let index = history.index_of(bot)?;
        self.rating(index, drift(history, index, period)?)
    }

    /// `None` for a bot with no points that count. Absence costs it as much as it would in [`Self::of`].
    pub fn points_of(&self, history: &LadderHistory, bot: &str, period: Duration) -> Option<BotPoints> {
        let index = history.index_of(bot)?;
        self.points.of_bot(index, drift(history, index, period)? / UNKNOWN_DEVIATION)
    }

    pub fn repeats_of(&self, bot: BotIndex) -> usize {
        // In a game of one, only the points show them.
        self.estimate(bot).map_or(self.points.repeats_of(bot), |estimate| estimate.repeats)
    }

    /// Empty for a bot that has never declared a version.
    pub fn versions_of(&self, bot: BotIndex) -> &[VersionResults] {
        match self.versions.get(bot) {
            Some(versions) if versions.iter().any(|version| version.name.is_some()) => versions,
            _ => &[],
        }
    }

    fn rating(&self, bot: BotIndex, drift: f64) -> Option<BotRating> {
        let estimate = self.estimate(bot)?;
        Some(BotRating { rating: MEAN_RATING + estimate.elo, deviation: estimate.deviation.hypot(drift) })
    }

    fn estimate(&self, bot: BotIndex) -> Option<Estimate> {
        *self.estimates.get(bot)?
    }
}

/// The deviation that the bot's absence adds. `None` before its first game.
fn drift(history: &LadderHistory, bot: BotIndex, period: Duration) -> Option<f64> {
    let absence = Duration::from_micros(history.time_us - history.bots[bot].last_game_us?);
    Some(UNKNOWN_DEVIATION.min(DRIFT_PER_PERIOD * absence.div_duration_f64(period).sqrt()))
}

fn pair_results(game: &RecentGame) -> impl Iterator<Item = PairResult> {
    let fingerprint = game.table_fingerprint();
    game.pairs().map(move |[first, second]| PairResult {
        players: [game.bots[first], game.bots[second]],
        scores: [game.result_between(first, second).value(), game.result_between(second, first).value()],
        share: game.share_of_a_pair(),
        fingerprint,
    })
}
