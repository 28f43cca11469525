//! Each bot's mean points on a ladder, over its latest games.

use foldhash::HashSet;

use super::bot_history::BotIndex;
use super::history::{RecentGame, WINDOW};
use crate::rules::BySide;
use crate::stats::Z_95;

/// A bot's own variance is blended with this many games at the whole ladder's, so that a few equal results still
/// have a margin.
const ASSUMED_GAMES: f64 = 2.0;

/// A bot with fewer games ranks below the others. Points can be so skewed that no margin allows for one lucky game.
const ESTABLISHED_GAMES: u32 = 30;

#[derive(Default)]
pub struct LadderPoints {
    /// The lowest points in any game that counts, a forfeit's included.
    pub lowest: Option<f64>,
    /// How many games that count reached `max_plies`.
    pub cut_short: u32,
    /// How many games that count were walkovers.
    pub walkovers: u32,
    /// Indexed by [`BotIndex`].
    bots: Vec<RunningMean>,
    /// Indexed by [`BotIndex`].
    game_counts: Vec<GameCounts>,
    /// Of all bots' points together.
    variance: f64,
    most_games: u32,
}

/// How much a bot has played. A walkover that it has forfeited is in neither count: that adds nothing to its rivals',
/// and so must not make its own mean look better founded than theirs.
#[derive(Clone, Copy, Default)]
struct GameCounts {
    /// The games in its mean that were no walkovers.
    played_out: u32,
    /// The games that added nothing to its mean.
    uncounted: u32,
}

/// A running mean and variance.
#[derive(Clone, Copy, Default)]
pub struct RunningMean {
    pub games: u32,
    /// How many of the games have the table, the deal and the moves of another.
    pub repeats: u32,
    pub mean: f64,
    /// The sum of the squared distances from the mean.
    squares: f64,
}

/// Where a bot stands on a ladder that ranks by points.
#[derive(Clone, Copy)]
pub struct BotPoints {
    pub mean: f64,
    /// Half the width of the mean's 95% interval.
    pub margin: f64,
    /// What bots are ranked by. Bots that have played equally often have it in the order of their means.
    pub cautious: f64,
    pub is_provisional: bool,
}

/// What one game adds to its bots' means.
pub struct CountedPoints {
    pub sides: BySide<Option<f64>>,
    /// The game has the table, the deal and the moves of a later one.
    pub is_repeat: bool,
}

impl CountedPoints {
    /// One for each of `games`, which are oldest first. `None` for a game that is known only by its scores.
    pub fn latest_first(games: &[&RecentGame], lowest: Option<f64>) -> impl Iterator<Item = Option<Self>> {
        let mut seen = HashSet::default();
        games.iter().rev().map(move |game| {
            let sides = game.places.as_ref()?.counted_points(lowest);
            let is_repeat = game.table_fingerprint().is_some_and(|fingerprint| !seen.insert(fingerprint));
            Some(Self { sides, is_repeat })
        })
    }
}

impl RunningMean {
    pub fn add(&mut self, points: f64, is_repeat: bool) {
        self.games += 1;
        self.repeats += u32::from(is_repeat);
        let distance = points - self.mean;
        self.mean += distance / f64::from(self.games);
        self.squares += distance * (points - self.mean);
    }
}

impl LadderPoints {
    /// `games` are those that count, oldest first.
    pub fn of(bots: usize, games: &[&RecentGame]) -> Self {
        let places = games.iter().filter_map(|game| game.places.as_deref());
        let cut_short = places.clone().filter_map(|places| places.cut_short_points);
        let is_walkover = |game: &RecentGame| game.places.as_ref().is_some_and(|it| it.walkover_penalties.is_some());
        let given = places.flat_map(|places| places.sides.iter()).filter_map(|place| place.points);
        let lowest = given.chain(cut_short.clone()).reduce(f64::min);

        let mut samples = vec![RunningMean::default(); bots];
        let mut game_counts = vec![GameCounts::default(); bots];
        let mut all = RunningMean::default();
        for (game, counted) in games.iter().rev().zip(CountedPoints::latest_first(games, lowest)) {
            let Some(CountedPoints { sides, is_repeat }) = counted else { continue };
            for (&bot, points) in game.bots.iter().zip(sides) {
                match points {
                    None => game_counts[bot].uncounted += 1,
                    Some(_) if samples[bot].games >= WINDOW => {}
                    Some(points) => {
                        game_counts[bot].played_out += u32::from(!is_walkover(game));
                        samples[bot].add(points, is_repeat);
                        all.add(points, is_repeat);
                    }
                }
            }
        }
        Self {
            lowest,
            cut_short: cut_short.count() as u32,
            walkovers: games.iter().filter(|game| is_walkover(game)).count() as u32,
            variance: all.squares / f64::from(all.games.max(2) - 1),
            most_games: game_counts.iter().map(|counts| counts.played_out).max().unwrap_or(0),
            bots: samples,
            game_counts,
        }
    }

    /// `None` for a bot with no points. `drift` is the doubt that its absence adds, in standard deviations of one game.
    pub fn of_bot(&self, bot: BotIndex, drift: f64) -> Option<BotPoints> {
        let sample = self.bots.get(bot).filter(|sample| sample.games > 0)?;
        let games = self.game_counts[bot].played_out;
        Some(BotPoints {
            mean: sample.mean,
            margin: self.margin(sample),
            cautious: sample.mean - self.allowance(games.max(1), drift),
            is_provisional: !self.is_established(games),
        })
    }

    /// Where a bot stands that has had only walkovers: whether it has played enough, and the score that it would have
    /// with the lowest points in each.
    pub fn merit_of_walkovers(&self, bot: BotIndex) -> Option<(bool, f64)> {
        let games = Some(self.game_counts.get(bot)?.uncounted).filter(|&games| games > 0)?;
        Some((self.is_established(games), self.lowest? - self.allowance(games, 0.0)))
    }

    /// How far a bot's score is below its mean.
    fn allowance(&self, games: u32, drift: f64) -> f64 {
        // The ladder's variance, and not the bot's own: steady play must not outrank a higher mean.
        Z_95 * self.variance.sqrt() * f64::from(games).sqrt().recip().hypot(drift)
    }

    /// On a new ladder, it is enough to have played about as much as the others.
    fn is_established(&self, games: u32) -> bool {
        games >= ESTABLISHED_GAMES.min(self.most_games / 2)
    }

    pub fn repeats_of(&self, bot: BotIndex) -> usize {
        self.bots.get(bot).map_or(0, |sample| sample.repeats as usize)
    }

    /// Half the width of the 95% interval of the sample's mean. Repeats do not narrow it.
    pub fn margin(&self, sample: &RunningMean) -> f64 {
        let variance =
            (sample.squares + ASSUMED_GAMES * self.variance) / (f64::from(sample.games) - 1.0 + ASSUMED_GAMES);
        Z_95 * (variance / f64::from((sample.games - sample.repeats).max(1))).sqrt()
    }
}
