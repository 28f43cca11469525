//! A ladder's settings from the config file.

use std::time::{Duration, SystemTime};

use crate::arena::{GameRequest, Player};
use crate::game::TimeControl;
use crate::random::Rng;
use crate::rules::Rules;
use crate::runner::Openings;
use crate::wire::pb;

#[derive(Clone)]
pub struct LadderSettings {
    pub name: String,
    pub rules: Rules,
    pub players_per_game: usize,
    /// Bots are ranked by their mean points, and not by their ratings.
    pub ranks_by_points: bool,
    pub time_control: TimeControl,
    pub openings: Openings,
    /// The bots that the organizer enters, in addition to those that join by themselves.
    pub bots: Vec<String>,
    /// How long a game waits for a bot that has left. `None` for the server's usual time.
    pub join_timeout: Option<Duration>,
    /// The ladder makes no new pairings.
    pub is_paused: bool,
    /// The ladder makes no new pairings from this time on.
    pub ends: Option<SystemTime>,
    /// How long a bot waits between two pairings.
    pub pause: Duration,
    /// The unit in which a bot's absence makes its rating less certain.
    pub rating_period: Duration,
}

impl LadderSettings {
    pub const PAUSE: Duration = Duration::from_secs(1);
    pub const RATING_PERIOD: Duration = Duration::from_hours(1);

    pub fn has_ended(&self) -> bool {
        self.ends.is_some_and(|end| end <= SystemTime::now())
    }

    /// A short hash of the settings. Nodes of different releases compare these, so its input must not change.
    pub fn fingerprint(&self) -> String {
        let TimeControl { move_timeout, initial, increment, margin } = self.time_control;
        let mut bots = self.bots.clone();
        bots.sort();
        let script = self.rules.script().map(|script| &script.hash);
        let game = (self.rules.spec(), script, move_timeout, initial, increment, margin, &self.openings);
        let ends = self.ends.map(|end| end.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default());
        let pairing = (bots, self.join_timeout, self.is_paused, ends, self.pause, self.rating_period);
        let all = match (self.players_per_game, self.ranks_by_points) {
            (2, false) => serde_json::json!((game, pairing)),
            table => serde_json::json!((game, pairing, table)),
        };
        format!("{:.12}", blake3::hash(all.to_string().as_bytes()).to_hex())
    }

    pub fn scoring(&self) -> pb::Scoring {
        if self.ranks_by_points { pb::Scoring::Points } else { pb::Scoring::Wins }
    }

    /// Whether bots meet opponents of about their own strength, instead of all others equally often. That would bias
    /// mean points, even those of a ladder that only later ranks by them.
    pub fn pairs_by_strength(&self) -> bool {
        self.players_per_game == 2 && !self.rules.kind().gives_points
    }

    pub fn has_openings(&self) -> bool {
        self.openings != Openings::None
    }

    /// A typical game of this ladder, for checking limits and what bots can play.
    pub fn sample_game(&self) -> GameRequest {
        GameRequest {
            rules: self.rules.clone(),
            players: vec![Player::default(); self.players_per_game],
            time_control: self.time_control,
            join_timeout: self.join_timeout,
            opening: self.openings.sample(),
            ..GameRequest::default()
        }
    }

    /// The seed is fixed, since each pairing's index is already random.
    pub fn opening_rng(index: u32) -> Rng {
        Rng::new(0, index.into())
    }
}
