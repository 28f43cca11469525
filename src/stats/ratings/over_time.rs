//! Ratings of players whose strength may change.
//!
//! Old games weigh less. A player's games are also split into *periods* at each change point in its strength, and each
//! period is fitted as a player of its own. So a new version is soon rated by its own games, and its opponents keep the
//! credit for their results against the old version.

use std::cmp::Ordering;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::change_points::{ChangePoint, Observation, find_change_point};
use super::fit::fit;
use super::{Meeting, PRIOR_PRECISION, log_likelihood};
use crate::stats::ELO_PER_LOGIT;

/// A game weighs half as much once both of its players have played this many more.
const HALF_LIFE: f64 = 400.0;

/// How many times change points are searched for, each time with better estimates of the opponents.
const MAX_SEARCHES: usize = 3;

/// A player's consecutive periods count as having drawn this many games, which keeps a short period near the
/// one before.
const DRAWS_BETWEEN_PERIODS: f64 = 1.0;

/// Two standard deviations, as a fall in the log-likelihood.
const FALL_TO_LOWER_BOUND: f64 = 2.0;

/// A lower bound is searched for up to this far below the strength, in log-odds, to a tenth of an Elo point.
const MAX_MARGIN: f64 = 16.0;
const BISECTIONS: usize = 16;

/// One game, or one pair of the players of a larger game.
#[derive(Clone, Copy)]
pub struct PairResult {
    /// Two different indices.
    pub players: [usize; 2],
    /// Each from 0 to 1. Both are 0 if both were at fault, which the fit takes for a draw.
    pub scores: [f64; 2],
    /// How much of a game this is for each of the two. With N players it is 1 / (N - 1), since one game's results
    /// against the others are far from independent.
    pub share: f64,
    /// A hash of the moves. `None` for a game that never counts as a repeat.
    pub fingerprint: Option<u64>,
}

/// A player's strength now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The players average 0.
    pub elo: f64,
    /// Half the distance to the lowest rating that its games make plausible, given its opponents' ratings.
    pub deviation: f64,
    /// How many of its games have the same sides, opponent and moves as an earlier game.
    pub repeats: usize,
}

pub struct RatingsOverTime {
    /// `None` for a player with no games.
    pub estimates: Vec<Option<Estimate>>,
    /// For each result, the ratings that its two players had at the time.
    pub elo_in_results: Vec<[f64; 2]>,
}

/// A player's part in a result.
#[derive(Clone, Copy)]
struct Appearance {
    result: usize,
    seat: usize,
}

/// A run of one player's games, with no change point in it.
#[derive(Clone)]
struct RatingPeriod {
    player: usize,
    /// Indices into that player's appearances.
    games: Range<usize>,
}

/// The state of the fit.
struct RatingModel<'a> {
    results: &'a [PairResult],
    /// By player, oldest first.
    appearances: Vec<Vec<Appearance>>,
    weights: Vec<f64>,
    /// For each result, the first with the same players, sides and moves.
    originals: Vec<usize>,
    periods: Vec<RatingPeriod>,
    /// By period, in log-odds.
    strengths: Vec<f64>,
    /// For each result, the periods that its players were in.
    periods_in_results: Vec<[usize; 2]>,
}

impl RatingsOverTime {
    /// `results` are in order, oldest first. Time and memory grow linearly with their number.
    pub fn fit(players: usize, results: &[PairResult]) -> Self {
        let mut model = RatingModel::new(players, results);
        let mut meetings = model.fit();
        for _ in 0..MAX_SEARCHES {
            if !model.split_at_change_points() {
                break;
            }
            meetings = model.fit();
        }
        model.ratings(&meetings)
    }
}

impl PairResult {
    fn score_of(&self, seat: usize) -> f64 {
        (1.0 + self.scores[seat] - self.scores[1 - seat]) / 2.0
    }
}

impl<'a> RatingModel<'a> {
    /// Starts with one period for each player.
    fn new(players: usize, results: &'a [PairResult]) -> Self {
        let mut appearances = vec![Vec::new(); players];
        let mut first_with_moves = HashMap::default();
        let mut originals = Vec::with_capacity(results.len());
        for (index, result) in results.iter().enumerate() {
            for seat in 0..2 {
                appearances[result.players[seat]].push(Appearance { result: index, seat });
            }
            originals.push(match result.fingerprint {
                Some(moves) => *first_with_moves.entry((result.players, moves)).or_insert(index),
                None => index,
            });
        }

        let mut weights = vec![0.0_f64; results.len()];
        for games in &appearances {
            let mut age = 0.0;
            for game in games.iter().rev() {
                let share = results[game.result].share;
                weights[game.result] = weights[game.result].max(share * (-age / HALF_LIFE).exp2());
                age += share;
            }
        }

        Self {
            results,
            weights,
            originals,
            periods: (0..players).map(|player| RatingPeriod { player, games: 0..appearances[player].len() }).collect(),
            strengths: vec![0.0; players],
            periods_in_results: results.iter().map(|result| result.players).collect(),
            appearances,
        }
    }

    /// Fits the strengths, and returns the meetings between periods that were used.
    fn fit(&mut self) -> Vec<Meeting> {
        let mut meetings = self.meetings();
        meetings.extend(self.links_between_periods());
        self.strengths = fit(std::mem::take(&mut self.strengths), &meetings);
        meetings
    }

    fn meetings(&self) -> Vec<Meeting> {
        #[derive(Default)]
        struct MeetingTotal {
            meeting: Meeting,
            /// The weight of the games that no later game repeats.
            distinct_weight: f64,
        }

        // In a list, so that sums are made in one order, and the same results give the very same ratings.
        let mut totals = Vec::<MeetingTotal>::new();
        let mut total_indices = HashMap::default();
        let mut seen = HashSet::default();
        for (index, result) in self.results.iter().enumerate().rev() {
            let periods = self.periods_in_results[index];
            let seat = usize::from(periods[0] > periods[1]);
            let players = [periods[seat], periods[1 - seat]];
            let total_index = *total_indices.entry(players).or_insert_with(|| {
                totals.push(MeetingTotal {
                    meeting: Meeting { players, ..Meeting::default() },
                    ..MeetingTotal::default()
                });
                totals.len() - 1
            });
            let total = &mut totals[total_index];
            let count = match result.score_of(seat).total_cmp(&0.5) {
                Ordering::Greater => &mut total.meeting.wins,
                Ordering::Equal => &mut total.meeting.draws,
                Ordering::Less => &mut total.meeting.losses,
            };
            *count += self.weights[index];
            if result.fingerprint.is_none() || seen.insert((total_index, self.originals[index])) {
                total.distinct_weight += self.weights[index];
            }
        }

        totals
            .iter()
            .map(|total| total.meeting.with_distinct_share(total.distinct_weight / total.meeting.games()))
            .collect()
    }

    fn links_between_periods(&self) -> impl Iterator<Item = Meeting> {
        let later_periods = self.periods.iter().enumerate().filter(|(_, period)| period.games.start > 0);
        later_periods.map(|(later, period)| {
            let earlier = self.period_of(self.appearances[period.player][period.games.start - 1]);
            Meeting { players: [earlier, later], draws: DRAWS_BETWEEN_PERIODS, ..Meeting::default() }
        })
    }

    fn period_of(&self, game: Appearance) -> usize {
        self.periods_in_results[game.result][game.seat]
    }

    /// Returns whether any period was split. A change also shows, more weakly, in the opponents' results. So the
    /// clearest change point is taken first, and each of the others is then checked again.
    fn split_at_change_points(&mut self) -> bool {
        let periods_before = self.periods.len();
        let mut found: Vec<_> =
            (0..periods_before).filter_map(|period| Some((period, self.change_point_in(period)?))).collect();
        found.sort_by(|(_, first), (_, second)| first.evidence.total_cmp(&second.evidence));
        let mut to_check: Vec<_> = found.into_iter().map(|(period, _)| period).collect();
        while let Some(period) = to_check.pop() {
            if let Some(change) = self.change_point_in(period) {
                let later = self.split(period, change);
                to_check.extend([period, later]);
            }
        }
        self.periods.len() > periods_before
    }

    fn change_point_in(&self, period: usize) -> Option<ChangePoint> {
        let RatingPeriod { player, games } = self.periods[period].clone();
        let games = &self.appearances[player][games];
        let observe = |game: &Appearance| {
            let opponent = self.periods_in_results[game.result][1 - game.seat];
            Observation {
                score: self.results[game.result].score_of(game.seat),
                share: self.results[game.result].share,
                lead: self.strengths[period] - self.strengths[opponent],
                original: self.originals[game.result],
            }
        };
        find_change_point(&games.iter().map(observe).collect::<Vec<_>>())
    }

    /// Returns the new period, which has the games after the change point.
    fn split(&mut self, period: usize, change: ChangePoint) -> usize {
        let RatingPeriod { player, games } = self.periods[period].clone();
        let later = self.periods.len();
        let later_games = games.start + change.index..games.end;
        for game in &self.appearances[player][later_games.clone()] {
            self.periods_in_results[game.result][game.seat] = later;
        }
        self.periods[period].games.end = later_games.start;
        self.periods.push(RatingPeriod { player, games: later_games });
        self.strengths.push(self.strengths[period] + change.corrections[1]);
        self.strengths[period] += change.corrections[0];
        later
    }

    fn ratings(&self, meetings: &[Meeting]) -> RatingsOverTime {
        let latest: Vec<_> = self.appearances.iter().map(|games| Some(self.period_of(*games.last()?))).collect();
        let current: Vec<_> = latest.iter().flatten().map(|&period| self.strengths[period]).collect();
        let mean = current.iter().sum::<f64>() / current.len().max(1) as f64;
        let elo = |period: usize| ELO_PER_LOGIT * (self.strengths[period] - mean);

        let mut meetings_of = vec![Vec::new(); self.periods.len()];
        for meeting in meetings {
            for period in meeting.players {
                meetings_of[period].push(meeting);
            }
        }

        let mut estimates = Vec::with_capacity(latest.len());
        for (games, latest_period) in self.appearances.iter().zip(latest) {
            let repeats = games.iter().filter(|game| self.originals[game.result] != game.result);
            let repeats: f64 = repeats.map(|game| self.results[game.result].share).sum();
            estimates.push(latest_period.map(|period| Estimate {
                elo: elo(period),
                deviation: ELO_PER_LOGIT * self.margin_below(period, &meetings_of[period]) / 2.0,
                repeats: repeats.round() as usize,
            }));
        }
        let elo_in_results = self.periods_in_results.iter().map(|periods| periods.map(elo)).collect();
        RatingsOverTime { estimates, elo_in_results }
    }

    /// How far below its strength a period's lowest plausible strength is, in log-odds. A margin from the curvature
    /// would be wrong: a player who wins every game is unsure only of how far ahead it is.
    fn margin_below(&self, period: usize, meetings: &[&Meeting]) -> f64 {
        let log_posterior = |fall: f64| {
            let strength = self.strengths[period] - fall;
            let of_meeting = |meeting: &&Meeting| {
                let shift = if meeting.players[0] == period { -fall } else { fall };
                let lead = meeting.lead(&self.strengths) + shift;
                meeting.games() * log_likelihood(meeting.points() / meeting.games(), lead)
            };
            meetings.iter().map(of_meeting).sum::<f64>() - PRIOR_PRECISION * strength * strength / 2.0
        };
        let least_plausible = log_posterior(0.0) - FALL_TO_LOWER_BOUND;

        let mut near = 0.0;
        let mut far = MAX_MARGIN;
        for _ in 0..BISECTIONS {
            let middle = f64::midpoint(near, far);
            if log_posterior(middle) > least_plausible {
                near = middle;
            } else {
                far = middle;
            }
        }
        far
    }
}
