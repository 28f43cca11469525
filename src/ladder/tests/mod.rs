//! Tests of a ladder's state, with made-up results.

mod history;
mod ratings;
mod tables;

use std::time::Duration;

use uuid::Uuid;

use super::entry::{LadderEntry, RatedGame};
use super::places::GameScore;
use super::report::LadderReport;
use super::settings::LadderSettings;
use super::state::LadderState;
use crate::runner::Openings;
use crate::wire::pb;

const X_WINS: [GameScore; 2] = [GameScore::Win, GameScore::Loss];
const O_WINS: [GameScore; 2] = [GameScore::Loss, GameScore::Win];

struct TestLadder {
    settings: LadderSettings,
    state: LadderState,
    /// When the next game ends.
    time_us: u64,
}

impl TestLadder {
    fn new() -> Self {
        let settings = LadderSettings {
            name: "main".into(),
            rules: Default::default(),
            players_per_game: 2,
            ranks_by_points: false,
            time_control: Default::default(),
            openings: Openings::None,
            bots: Vec::new(),
            join_timeout: None,
            is_paused: false,
            ends: None,
            pause: Duration::ZERO,
            rating_period: LadderSettings::RATING_PERIOD,
        };
        Self { settings, state: LadderState::default(), time_us: 0 }
    }

    fn add(&mut self, entry: LadderEntry) {
        self.state.history.last_entry += 1;
        self.state.add(self.state.history.last_entry, entry);
    }

    fn pair<'a>(&mut self, bots: impl IntoIterator<Item = &'a str>) -> Uuid {
        let pairing = Uuid::from_u128(self.state.history.last_entry.into());
        self.add(LadderEntry::Paired {
            pairing,
            bots: bots.into_iter().map(Into::into).collect(),
            time_us: self.time_us,
            rules: String::new(),
        });
        pairing
    }

    /// Makes a result for the pairing's next game, without adding it.
    fn result(&self, pairing: Uuid, scores: [GameScore; 2]) -> RatedGame {
        let open = &self.state.history.open[&pairing];
        RatedGame {
            attempt: open.next,
            number: self.state.history.games_rated + 1,
            game: Uuid::nil(),
            bots: open.seats().map(Into::into).collect(),
            scores: scores.into(),
            places: None,
            reason: "END_REASON_RULES".into(),
            detail: String::new(),
            message: String::new(),
            end_us: self.time_us,
            fingerprint: None,
            versions: open.bots.map(|_| None),
        }
    }

    /// The first bot wins both games of a pairing. `edit` may change each result before it is added.
    fn beat_with(&mut self, bots: [&str; 2], mut edit: impl FnMut(&mut RatedGame)) {
        let pairing = self.pair(bots);
        for scores in [X_WINS, O_WINS] {
            let mut result = self.result(pairing, scores);
            edit(&mut result);
            self.add(LadderEntry::Rated(result));
        }
    }

    fn beat(&mut self, bots: [&str; 2]) {
        self.beat_with(bots, |_| {});
    }

    /// A report with up-to-date ratings. No pairing may be open.
    fn report(&mut self) -> LadderReport<'_> {
        self.state.fit_if_due();
        assert_eq!(self.state.ratings.games_rated, self.state.history.games_rated);
        LadderReport { settings: &self.settings, state: &self.state }
    }

    fn standing(&mut self, bot: &str) -> pb::LadderStanding {
        self.report().in_full().standings.into_iter().find(|standing| standing.bot == bot).unwrap()
    }
}
