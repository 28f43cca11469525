//! A ladder's results and open pairings, built by applying its log entries in order. It does not grow with the log.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::bot_history::{BotHistory, BotIndex};
use super::entry::{GameAttempt, LadderEntry, RatedGame};
use super::places::{GameScore, RatedPlaces};
use crate::rules::{BySide, Side};

/// A game leaves the ratings once all of its bots have played this many more.
pub const WINDOW: u32 = 1000;

/// This is also its form in a snapshot, so a change that `#[serde(default)]` does not cover needs a new snapshot
/// version.
#[derive(Default, Serialize, Deserialize)]
pub struct LadderHistory {
    /// The number of the last entry that has been applied.
    pub last_entry: u64,
    pub games_rated: u64,
    pub games_given_up: u64,
    #[serde(rename = "careers")]
    pub bots: Vec<BotHistory>,
    indices: BTreeMap<String, BotIndex>,
    /// The pairings that still have a game to finish.
    pub open: BTreeMap<Uuid, OpenPairing>,
    /// The games within [`WINDOW`], and perhaps some older ones, oldest first.
    pub recent: Vec<RecentGame>,
    /// The numbers of the results that the organizer has made void.
    pub void: BTreeSet<u64>,
    /// The game in which each of these bots first broke the rules' script.
    #[serde(rename = "pardons")]
    pub script_faults: BTreeMap<String, Uuid>,
    /// Paused through the API. The config file's `paused` is separate.
    pub is_paused: bool,
    /// A moving average of the time from a pairing's start to its last result.
    pub usual_length: Duration,
    /// When the latest game ended. Ratings are as of this time, so that the append log alone decides them.
    pub time_us: u64,
}

/// A table of bots that play as many games as there are sides, so that each has each side once.
#[derive(Clone, Serialize, Deserialize)]
pub struct OpenPairing {
    pub bots: BySide<String>,
    pub time_us: u64,
    pub next: GameAttempt,
    /// How often the next game has been aborted for a fault.
    pub faults: u32,
}

/// What the ratings need of a result.
#[derive(Serialize, Deserialize)]
pub struct RecentGame {
    pub number: u64,
    pub bots: BySide<BotIndex>,
    pub scores: BySide<GameScore>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub places: Option<Arc<RatedPlaces>>,
    pub fingerprint: Option<u64>,
    pub versions: BySide<Option<Arc<str>>>,
}

impl OpenPairing {
    /// The bots in the order of their sides in the next game.
    pub fn seats(&self) -> impl Iterator<Item = &str> {
        self.bots.iter().map(String::as_str).cycle().skip(self.next.rotation.into()).take(self.bots.side_count())
    }
}

impl RecentGame {
    /// Each two of its sides, once.
    pub fn pairs(&self) -> impl Iterator<Item = [Side; 2]> {
        self.bots.sides().flat_map(|second| Side::first(second.index()).map(move |first| [first, second]))
    }

    /// A bot's results against all the others at its table together weigh as much as one game.
    pub fn share_of_a_pair(&self) -> f64 {
        1.0 / (self.bots.side_count().max(2) - 1) as f64
    }

    /// How `side` did against `other`.
    pub fn result_between(&self, side: Side, other: Side) -> GameScore {
        match &self.places {
            Some(places) => places.sides[side].against(&places.sides[other]),
            None => self.scores[side],
        }
    }

    /// The same for games with the same bots on the same sides, and the same deal and moves.
    pub fn table_fingerprint(&self) -> Option<u64> {
        Some(foldhash::quality::FixedState::default().hash_one((self.bots.iter().as_slice(), self.fingerprint?)))
    }
}

impl LadderHistory {
    /// Whether `attempt` is its pairing's current attempt, whose end is not in the log yet.
    pub fn awaits(&self, attempt: GameAttempt) -> bool {
        self.open.get(&attempt.pairing).is_some_and(|pairing| pairing.next == attempt)
    }

    pub fn index_of(&self, bot: &str) -> Option<BotIndex> {
        self.indices.get(bot).copied()
    }

    pub fn bot_history(&self, bot: &str) -> Option<&BotHistory> {
        self.bots.get(self.index_of(bot)?)
    }

    pub fn is_disqualified(&self, bot: &str) -> bool {
        self.bot_history(bot).is_some_and(|record| record.is_disqualified)
    }

    pub fn counts(&self, game: &RecentGame) -> bool {
        !self.void.contains(&game.number) && game.bots.iter().all(|&bot| !self.bots[bot].is_disqualified)
    }

    pub fn add(&mut self, entry: LadderEntry) {
        match entry {
            LadderEntry::Paired { pairing, bots, time_us, .. } => {
                for bot in bots.iter() {
                    let record = self.bot_history_mut(bot);
                    for opponent in bots.iter().filter(|&other| other != bot) {
                        record.add_opponent(opponent);
                    }
                }
                let next = GameAttempt { pairing, rotation: 0, number: 0 };
                self.open.insert(pairing, OpenPairing { bots, time_us, next, faults: 0 });
            }
            LadderEntry::Rated(game) => {
                let attempt = game.attempt;
                self.add_result(Arc::new(game));
                self.advance_pairing(attempt);
            }
            LadderEntry::Aborted { attempt, is_faulty } => self.retry(attempt, is_faulty),
            LadderEntry::FirstScriptFault { attempt, bot, game } => {
                self.script_faults.entry(bot).or_insert(game);
                self.retry(attempt, false);
            }
            LadderEntry::GivenUp { attempt } => {
                self.games_given_up += 1;
                self.advance_pairing(attempt);
            }
            LadderEntry::Disqualified { bot } => self.bot_history_mut(&bot).is_disqualified = true,
            LadderEntry::Reinstated { bot } => self.bot_history_mut(&bot).is_disqualified = false,
            LadderEntry::Voided(game) => self.void_result(&game),
            LadderEntry::Paused => self.is_paused = true,
            LadderEntry::Resumed => self.is_paused = false,
        }
    }

    /// Drops the games that have left the window.
    pub fn trim(&mut self) {
        let mut games_from_here_on = vec![0_u32; self.bots.len()];
        for &bot in self.recent.iter().flat_map(|game| game.bots.iter()) {
            games_from_here_on[bot] += 1;
        }
        self.recent.retain(|game| {
            let is_within = game.bots.iter().any(|&bot| games_from_here_on[bot] <= WINDOW);
            for &bot in game.bots.iter() {
                games_from_here_on[bot] -= 1;
            }
            is_within
        });
    }

    fn index_or_new(&mut self, bot: &str) -> BotIndex {
        if let Some(index) = self.index_of(bot) {
            return index;
        }
        let index = self.bots.len();
        self.indices.insert(bot.into(), index);
        self.bots.push(BotHistory::new(bot));
        index
    }

    fn bot_history_mut(&mut self, bot: &str) -> &mut BotHistory {
        let index = self.index_or_new(bot);
        &mut self.bots[index]
    }

    fn add_result(&mut self, game: Arc<RatedGame>) {
        self.games_rated = game.number;
        self.time_us = self.time_us.max(game.end_us);
        let bots = game.bots.map(|bot| self.index_or_new(bot));
        for (side, &bot) in bots.entries() {
            self.bots[bot].add(&game, side, only_opponent(&bots, side), self.time_us);
        }
        self.recent.push(RecentGame {
            number: game.number,
            bots,
            scores: game.scores.clone(),
            places: game.places.clone(),
            fingerprint: game.fingerprint,
            versions: game.versions.clone(),
        });
    }

    fn void_result(&mut self, game: &RatedGame) {
        if self.void.insert(game.number) {
            let bots = game.bots.map(|bot| self.index_or_new(bot));
            for (side, &bot) in bots.entries() {
                self.bots[bot].void(game, side, only_opponent(&bots, side));
            }
        }
    }

    fn retry(&mut self, attempt: GameAttempt, is_faulty: bool) {
        if let Some(pairing) = self.open.get_mut(&attempt.pairing) {
            pairing.next = GameAttempt { number: attempt.number.saturating_add(1), ..attempt };
            pairing.faults += u32::from(is_faulty);
        }
    }

    /// Moves the pairing on to its next game, or closes it after its last.
    fn advance_pairing(&mut self, attempt: GameAttempt) {
        let Some(pairing) = self.open.remove(&attempt.pairing) else { return };
        if usize::from(attempt.rotation) + 1 >= pairing.bots.side_count() {
            let length = Duration::from_micros(self.time_us.saturating_sub(pairing.time_us));
            // Capped, since a pairing that a long outage held up says little about the next.
            let length = length.min((4 * self.usual_length).max(Duration::from_mins(1)));
            self.usual_length = (7 * self.usual_length + length) / 8;
        } else {
            let next = GameAttempt { rotation: attempt.rotation + 1, number: 0, ..attempt };
            self.open.insert(attempt.pairing, OpenPairing { next, faults: 0, ..pairing });
        }
    }
}

/// `None` unless the game has two sides.
fn only_opponent(bots: &BySide<BotIndex>, side: Side) -> Option<BotIndex> {
    (bots.side_count() == 2).then(|| bots[!side])
}
