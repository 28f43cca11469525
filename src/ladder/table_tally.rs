//! Wins, draws and losses in games of other than two sides.
//!
//! Disqualifying a bot takes whole games away from the others at its tables. A running count could not be corrected for
//! that, so these are counted afresh from each bot's latest games.

use std::collections::BTreeMap;

use super::bot_history::{BotIndex, ResultTally};
use super::history::{RecentGame, WINDOW};

#[derive(Clone, Default)]
pub struct TableTally {
    /// One result for each game.
    pub games: ResultTally,
    /// One result for each other bot at each table.
    pub opponents: BTreeMap<BotIndex, ResultTally>,
}

impl TableTally {
    /// Indexed by [`BotIndex`]. `games` are those that count, oldest first.
    pub fn of_each(bots: usize, games: &[&RecentGame]) -> Vec<Self> {
        let mut tallies = vec![Self::default(); bots];
        for game in games.iter().rev().filter(|game| game.bots.side_count() != 2) {
            let Some(places) = &game.places else { continue };
            for (side, &bot) in game.bots.entries() {
                let tally = &mut tallies[bot];
                if tally.games.games() == WINDOW {
                    continue;
                }
                let cause = places.sides[side].cause_of_loss();
                *tally.games.count_of(game.scores[side], cause) += 1;
                for (other, &opponent) in game.bots.entries().filter(|&(other, _)| other != side) {
                    *tally.opponents.entry(opponent).or_default().count_of(game.result_between(side, other), cause) +=
                        1;
                }
            }
        }
        tallies
    }
}
