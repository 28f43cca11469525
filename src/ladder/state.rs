//! A ladder's state in memory. It is never touched on the clock's thread.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::entry::{LadderEntry, RatedGame};
use super::history::LadderHistory;
use super::matchmaker::Matchmaker;
use super::ratings::LadderRatings;

/// How many results can be listed when there is no store.
const RESULTS_IN_MEMORY: usize = 10_000;

/// A fit that takes longer is followed by a cooldown of [`COOLDOWN_FACTOR`] times as long.
const QUICK_FIT: Duration = Duration::from_millis(20);
const COOLDOWN_FACTOR: u32 = 9;

/// While an append log is read, the ratings are fitted each time that the results grow by one part in this many.
/// Those fits add the points to the bots' plots.
const GROWTH_BETWEEN_FITS: u64 = 8;

#[derive(Default)]
pub struct LadderState {
    pub history: LadderHistory,
    pub ratings: LadderRatings,
    pub matchmaker: Matchmaker,
    /// `None` if a store has the results. Each result comes with the number of its log entry.
    pub latest_results: Option<VecDeque<(u64, RatedGame)>>,
    /// The organizer has changed which games count, and the ratings do not show it yet.
    has_been_moderated: bool,
    /// When the cooldown after a slow fit ends.
    cooldown_ends: Option<Instant>,
}

impl LadderState {
    pub fn keeping_results() -> Self {
        Self { latest_results: Some(VecDeque::new()), ..Self::default() }
    }

    pub fn start_from(&mut self, history: LadderHistory) {
        self.history = history;
        self.fit();
    }

    pub fn add(&mut self, number: u64, entry: LadderEntry) {
        if let (LadderEntry::Rated(game), Some(results)) = (&entry, &mut self.latest_results) {
            if results.len() == RESULTS_IN_MEMORY {
                results.pop_front();
            }
            results.push_back((number, game.clone()));
        }
        self.has_been_moderated |=
            matches!(entry, LadderEntry::Disqualified { .. } | LadderEntry::Reinstated { .. } | LadderEntry::Voided(_));
        let table = if let LadderEntry::Paired { bots, .. } = &entry { Some(bots.clone()) } else { None };
        self.history.add(entry);
        if let Some(table) = table {
            let indices: Vec<_> = table.iter().filter_map(|bot| self.history.index_of(bot)).collect();
            self.matchmaker.meetings.add_table(&indices);
        }
        if self.unfitted_results() > self.history.games_rated / GROWTH_BETWEEN_FITS {
            self.fit();
        }
    }

    /// Returns whether it has fitted the ratings again.
    pub fn fit_if_due(&mut self) -> bool {
        let has_cooled_down =
            self.history.open.is_empty() || self.cooldown_ends.is_none_or(|end| end <= Instant::now());
        let is_due = self.has_been_moderated || (self.unfitted_results() > 0 && has_cooled_down);
        if is_due {
            self.fit();
        }
        is_due
    }

    fn unfitted_results(&self) -> u64 {
        self.history.games_rated.saturating_sub(self.ratings.games_rated)
    }

    fn fit(&mut self) {
        let start = Instant::now();
        self.ratings = LadderRatings::fit(&mut self.history);
        self.has_been_moderated = false;
        let took = start.elapsed();
        self.cooldown_ends = (took > QUICK_FIT).then(|| Instant::now() + took * COOLDOWN_FACTOR);
    }
}
