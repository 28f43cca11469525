//! Pairs the bots that are present on a ladder, and keeps track of how long each has waited.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use tokio::time::Instant;

use super::even_tables::{RecentMeetings, TableCandidate};
use super::history::{LadderHistory, OpenPairing};
use super::pairing::{PairingCandidate, pair};
use super::ratings::LadderRatings;
use super::settings::LadderSettings;
use crate::arena::{Arena, Pool, check_fit};
use crate::random::{Rng, fresh_seed};
use crate::rules::BySide;

/// The least that counts as the usual length of a pairing, which is the unit of waiting times.
const MIN_USUAL_LENGTH: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Matchmaker {
    /// For each bot that is present, the time from which it may be paired. That may be in the past.
    due: BTreeMap<String, Instant>,
    /// When the pause after each bot's last pairing ends. It holds even if the bot leaves and comes back.
    pause_ends: HashMap<String, Instant>,
    pub meetings: RecentMeetings,
}

/// A bot that wants games on the ladder.
pub struct PresentBot {
    pub name: String,
    /// The seat queue could give it a game now.
    pub has_room: bool,
}

/// The bots that can play on the ladder now, in order of name.
pub fn entrants(arena: &Arena, settings: &LadderSettings, history: &LadderHistory) -> Vec<PresentBot> {
    let sample = settings.sample_game();
    let mut entrants = Vec::new();
    for (name, bot) in arena.roster.all() {
        let is_entered = bot.has_joined(&settings.name) || (settings.bots.contains(&name) && bot.is_responsive());
        if is_entered && !history.is_disqualified(&name) && check_fit(&*bot, &sample).is_ok() {
            // Spawned bots share one pool, and their games can queue for it.
            let own_pool = bot.terms().pool.filter(|pool| matches!(pool, Pool::Bot(_)));
            entrants.push(PresentBot { name, has_room: own_pool.is_none_or(|pool| arena.queue.has_room(&pool)) });
        }
    }
    entrants
}

impl Matchmaker {
    /// In order of name.
    pub fn present(&self) -> impl ExactSizeIterator<Item = &String> {
        self.due.keys()
    }

    pub fn is_present(&self, bot: &str) -> bool {
        self.due.contains_key(bot)
    }

    /// Records that exactly `entrants` are present now, and returns the new tables.
    pub fn pair(
        &mut self,
        entrants: &[PresentBot],
        settings: &LadderSettings,
        history: &LadderHistory,
        ratings: &LadderRatings,
        now: Instant,
    ) -> Vec<BySide<String>> {
        let playing: HashSet<_> = history.open.values().flat_map(OpenPairing::seats).collect();
        self.pause_ends.retain(|_, end| *end > now);
        self.pause_ends.extend(playing.iter().map(|&name| (name.into(), now + settings.pause)));
        let due = |name: &String| self.pause_ends.get(name).or(self.due.get(name)).copied().unwrap_or(now);
        self.due = entrants.iter().map(|entrant| (entrant.name.clone(), due(&entrant.name))).collect();

        let usual_length = (history.usual_length + settings.pause).max(MIN_USUAL_LENGTH);
        let mut waits = Vec::with_capacity(entrants.len());
        for (PresentBot { name, has_room }, due) in entrants.iter().zip(self.due.values()) {
            let is_free = *has_room && !playing.contains(name.as_str());
            let waited = now.checked_duration_since(*due).filter(|_| is_free);
            waits.push(waited.map(|waited| waited.div_duration_f64(usual_length)));
        }
        if settings.pairs_by_strength() {
            return pair_by_strength(entrants, &waits, settings, history, ratings);
        }

        // Nobody waits for a bot whose seats are taken by games elsewhere.
        let mut names = Vec::new();
        let mut candidates = Vec::new();
        for (PresentBot { name, has_room }, waited) in entrants.iter().zip(waits) {
            if *has_room || playing.contains(name.as_str()) {
                names.push(name);
                candidates.push(TableCandidate { bot: history.index_of(name), waited });
            }
        }
        let seat = |mut table: Vec<usize>| {
            // Rotating the sides never changes who sits after whom.
            Rng::new(fresh_seed(), 0).shuffle(&mut table);
            table.into_iter().map(|index| names[index].clone()).collect()
        };
        self.meetings.fill_tables(&candidates, settings.players_per_game).into_iter().map(seat).collect()
    }
}

/// `waits` has, for each entrant that is free, how long it has waited.
fn pair_by_strength(
    entrants: &[PresentBot],
    waits: &[Option<f64>],
    settings: &LadderSettings,
    history: &LadderHistory,
    ratings: &LadderRatings,
) -> Vec<BySide<String>> {
    let index_of = |name: &String| entrants.binary_search_by(|entrant| entrant.name.cmp(name)).ok();
    let mut candidates = Vec::with_capacity(entrants.len());
    for (PresentBot { name, .. }, &waited) in entrants.iter().zip(waits) {
        let rating = ratings.of(history, name, settings.rating_period).unwrap_or_default();
        let mut candidate = PairingCandidate { rating, waited, recent: Vec::new() };
        if waited.is_some()
            && let Some(record) = history.bot_history(name)
        {
            let recent = record.recent_opponents.iter().zip(1..);
            candidate.recent = recent.filter_map(|(opponent, ago)| Some((index_of(opponent)?, ago))).collect();
        }
        candidates.push(candidate);
    }
    pair(&candidates).into_iter().map(|pair| pair.map(|index| entrants[index].name.clone()).into()).collect()
}
