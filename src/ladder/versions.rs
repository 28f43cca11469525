//! Compares the versions that a bot has declared.

use std::sync::Arc;

use super::history::RecentGame;
use super::places::GameScore;
use super::points::{CountedPoints, RunningMean};
use crate::stats::Performance;

const MAX_VERSIONS: usize = 20;

/// A bot's recent games under one version.
#[derive(Default)]
pub struct VersionResults {
    pub name: Option<Arc<str>>,
    pub wins: u32,
    pub draws: u32,
    pub losses: u32,
    pub points: RunningMean,
    /// These two are sums over its games, of the mean over each game's opponents.
    score: f64,
    opponents_elo: f64,
}

impl VersionResults {
    /// Each bot's versions, the latest first. `games` are those that count, oldest first. `elo_in_pairs` has the
    /// ratings at the time for each of their [`RecentGame::pairs`].
    pub fn of_each(
        bots: usize,
        games: &[&RecentGame],
        elo_in_pairs: &[[f64; 2]],
        lowest_points: Option<f64>,
    ) -> Vec<Vec<Self>> {
        let mut by_bot: Vec<Vec<Self>> = (0..bots).map(|_| Vec::new()).collect();
        let mut elo_in_pairs = elo_in_pairs;
        for (game, counted) in games.iter().rev().zip(CountedPoints::latest_first(games, lowest_points)) {
            let (earlier, in_this_game) = elo_in_pairs.split_at(elo_in_pairs.len() - game.pairs().count());
            elo_in_pairs = earlier;
            for (side, &bot) in game.bots.entries() {
                let Some(version) = find_or_add(&mut by_bot[bot], &game.versions[side]) else { continue };
                match game.scores[side] {
                    GameScore::Win => version.wins += 1,
                    GameScore::Draw => version.draws += 1,
                    GameScore::Loss => version.losses += 1,
                }
                if let Some(counted) = &counted
                    && let Some(points) = counted.sides[side]
                {
                    version.points.add(points, counted.is_repeat);
                }
                for (pair, elo) in game.pairs().zip(in_this_game) {
                    let Some(own) = pair.iter().position(|&member| member == side) else { continue };
                    version.score += game.share_of_a_pair() * game.result_between(side, pair[1 - own]).value();
                    version.opponents_elo += game.share_of_a_pair() * elo[1 - own];
                }
            }
        }
        by_bot
    }

    /// Relative to the ladder's mean rating.
    pub fn performance(&self) -> Performance {
        let games = f64::from(self.wins + self.draws + self.losses);
        Performance::of(self.score, games, self.opponents_elo / games)
    }
}

/// `None` if there is no room for another version.
fn find_or_add<'a>(versions: &'a mut Vec<VersionResults>, name: &Option<Arc<str>>) -> Option<&'a mut VersionResults> {
    if versions.len() < MAX_VERSIONS && versions.iter().all(|version| version.name != *name) {
        versions.push(VersionResults { name: name.clone(), ..VersionResults::default() });
    }
    versions.iter_mut().find(|version| version.name == *name)
}
