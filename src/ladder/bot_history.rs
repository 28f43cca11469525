//! One bot's results and rating history on a ladder.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::entry::RatedGame;
use super::places::GameScore;
use crate::rules::Side;
use crate::wire::pb;

/// When a plot has this many points, every second point is dropped.
const MAX_PLOT_POINTS: usize = 256;

const LOSSES_KEPT: usize = 20;
const OPPONENTS_REMEMBERED: usize = 8;

/// More than the highest number of a `pb::EndReason`.
const REASONS: usize = 8;

/// An index into `LadderHistory::bots`.
pub type BotIndex = usize;

#[derive(Default, Serialize, Deserialize)]
pub struct BotHistory {
    pub name: String,
    pub is_disqualified: bool,
    /// The number of games played, including those that no longer count.
    pub games: u32,
    pub last_game_us: Option<u64>,
    /// The rating over time, oldest first.
    pub plot: Vec<RatingPlotPoint>,
    /// The fewest games between two points of the plot, other than the last two.
    plot_step: u32,
    /// Only games of two are counted here.
    pub opponents: BTreeMap<BotIndex, ResultTally>,
    /// Newest first.
    pub recent_losses: VecDeque<Arc<RatedGame>>,
    /// The opponents in recent pairings, newest first.
    pub recent_opponents: VecDeque<String>,
}

/// Wins, draws and losses against one opponent, or against several.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ResultTally {
    pub wins: u32,
    pub draws: u32,
    /// By the number of the `EndReason`.
    pub losses_by_reason: [u32; REASONS],
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RatingPlotPoint {
    pub games: u32,
    pub time_us: u64,
    pub rating: f64,
    pub deviation: f64,
    /// The mean points, and their margin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub points: Option<[f64; 2]>,
}

impl ResultTally {
    pub fn losses(&self) -> u32 {
        self.losses_by_reason.iter().sum()
    }

    pub fn games(&self) -> u32 {
        self.wins + self.draws + self.losses()
    }

    pub fn plus(mut self, other: Self) -> Self {
        self.wins += other.wins;
        self.draws += other.draws;
        for (losses, more) in self.losses_by_reason.iter_mut().zip(other.losses_by_reason) {
            *losses += more;
        }
        self
    }

    /// `cause` is the number of the `EndReason` for a loss.
    pub fn count_of(&mut self, score: GameScore, cause: i32) -> &mut u32 {
        match score {
            GameScore::Win => &mut self.wins,
            GameScore::Draw => &mut self.draws,
            GameScore::Loss => {
                let reason = usize::try_from(cause).ok().filter(|&reason| reason < REASONS);
                &mut self.losses_by_reason[reason.unwrap_or(0)]
            }
        }
    }
}

impl BotHistory {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), plot_step: 1, ..Self::default() }
    }

    pub fn add_opponent(&mut self, opponent: &str) {
        self.recent_opponents.truncate(OPPONENTS_REMEMBERED - 1);
        self.recent_opponents.push_front(opponent.into());
    }

    /// `side` is this bot's. It has an `opponent` only in a game of two.
    pub fn add(&mut self, game: &Arc<RatedGame>, side: Side, opponent: Option<BotIndex>, time_us: u64) {
        self.games += 1;
        self.last_game_us = Some(time_us);
        if let Some(opponent) = opponent {
            *self.count_of(game, side, opponent) += 1;
        }
        if game.scores[side] == GameScore::Loss {
            self.recent_losses.truncate(LOSSES_KEPT - 1);
            self.recent_losses.push_front(game.clone());
        }
    }

    /// Takes a game that has been added out of the tallies.
    pub fn void(&mut self, game: &RatedGame, side: Side, opponent: Option<BotIndex>) {
        if let Some(opponent) = opponent {
            let count = self.count_of(game, side, opponent);
            *count = count.saturating_sub(1);
        }
        self.recent_losses.retain(|loss| loss.number != game.number);
    }

    fn count_of(&mut self, game: &RatedGame, side: Side, opponent: BotIndex) -> &mut u32 {
        let cause = pb::EndReason::from_str_name(&game.reason).unwrap_or_default();
        self.opponents.entry(opponent).or_default().count_of(game.scores[side], cause.into())
    }

    /// Does nothing unless the bot has played since the last point.
    pub fn add_to_plot(&mut self, rating: f64, deviation: f64, points: Option<[f64; 2]>) {
        let Some(time_us) = self.last_game_us else { return };
        match self.plot[..] {
            [.., last] if last.games == self.games => return,
            [.., before, last] if last.games - before.games < self.plot_step => {
                self.plot.pop();
            }
            _ => {}
        }
        if self.plot.len() >= MAX_PLOT_POINTS {
            self.plot = self.plot.iter().step_by(2).copied().collect();
            self.plot_step = self.games / self.plot.len() as u32;
        }
        self.plot.push(RatingPlotPoint { games: self.games, time_us, rating, deviation, points });
    }
}
