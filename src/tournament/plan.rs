//! What is fixed when a tournament is created. This is also its stored form, so add to these types
//! only with `#[serde(default)]`, and rename nothing.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::game::TimeControl;
use crate::random::Rng;
use crate::rules::Rules;
use crate::stats::Sprt;

/// How often a random opening is drawn again because it ended the game.
const OPENING_ATTEMPTS: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub name: String,
    pub format: Format,
    /// In a gauntlet the first is the challenger.
    pub agents: Vec<Agent>,
    /// The first round's; empty to have them drawn.
    pub groups: Vec<GroupDraw>,
    #[serde(with = "as_spec")]
    pub rules: Rules,
    #[serde(with = "StoredTimeControl")]
    pub time_control: TimeControl,
    pub games_per_pair: u32,
    pub openings: Openings,
    /// A list of openings is taken in an order drawn from the seed.
    #[serde(default)]
    pub shuffle_openings: bool,
    pub random_assignment: bool,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Groups,
    RoundRobin,
    Gauntlet,
    /// A gauntlet of two, with the statistics of a [`Duel`](super::Duel) and perhaps the bounds of an SPRT.
    Match {
        sprt: Option<[f64; 2]>,
        /// Its α and β, unless both are the usual.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error_rates: Option<[f64; 2]>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agent {
    pub name: String,
    /// The server's name for the bot, or a description of a local one.
    pub bot: String,
    /// In place of the plan's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_control: Option<OwnTimeControl>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnTimeControl(#[serde(with = "StoredTimeControl")] pub TimeControl);

impl Format {
    pub fn of_match(sprt: Option<Sprt>) -> Self {
        let error_rates = sprt.map(|sprt| [sprt.alpha, sprt.beta]).filter(|&rates| rates != [Sprt::ERROR_RATE; 2]);
        Self::Match { sprt: sprt.map(|sprt| [sprt.elo0, sprt.elo1]), error_rates }
    }

    pub fn sprt(self) -> Option<Sprt> {
        let Self::Match { sprt: Some([elo0, elo1]), error_rates } = self else { return None };
        let [alpha, beta] = error_rates.unwrap_or([Sprt::ERROR_RATE; 2]);
        Some(Sprt { elo0, elo1, alpha, beta })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GroupDraw {
    pub name: String,
    pub agents: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Openings {
    #[default]
    None,
    List(Vec<Vec<String>>),
    RandomPlies(u32),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "TimeControl")]
struct StoredTimeControl {
    move_timeout: Option<Duration>,
    initial: Option<Duration>,
    increment: Duration,
    margin: Duration,
}

mod as_spec {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::rules::Rules;

    pub fn serialize<S: Serializer>(rules: &Rules, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(rules.spec())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Rules, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl Plan {
    /// The `games_per_pair` of a match that only its SPRT ends.
    pub const OPEN_ENDED: u32 = 2_000_000_000;

    pub fn is_match(&self) -> bool {
        matches!(self.format, Format::Match { .. })
    }

    /// The places in the list of openings, in the order of their use. `None` if that is the list's own.
    pub fn opening_order(&self) -> Option<Vec<u32>> {
        let Openings::List(list) = &self.openings else { return None };
        self.shuffle_openings.then(|| {
            let mut order: Vec<_> = (0..list.len() as u32).collect();
            self.rng(Draw::OpeningOrder, 0).shuffle(&mut order);
            order
        })
    }

    pub fn has_openings(&self) -> bool {
        self.openings != Openings::None
    }

    pub(super) fn longest_opening(&self) -> usize {
        match &self.openings {
            Openings::None => 0,
            Openings::List(list) => list.iter().map(Vec::len).max().unwrap_or(0),
            Openings::RandomPlies(plies) => *plies as usize,
        }
    }

    /// Unless the list is shuffled, that of each pairing's games `2 * index` and `2 * index + 1`.
    pub fn opening(&self, index: u32) -> Vec<String> {
        match &self.openings {
            Openings::None => None,
            Openings::List(list) => list.get(index as usize % list.len().max(1)).cloned(),
            // The first has been checked, so there is one to fall back on.
            Openings::RandomPlies(plies) => {
                self.random_opening(*plies, index).or_else(|| self.random_opening(*plies, 0))
            }
        }
        .unwrap_or_default()
    }

    pub(super) fn random_opening(&self, plies: u32, index: u32) -> Option<Vec<String>> {
        let mut rng = self.rng(Draw::Opening, index);
        (0..OPENING_ATTEMPTS).find_map(|_| {
            let mut position = self.rules.start();
            let play = |_| rng.pick(&position.moves()).copied().inspect(|&chosen| position.play(chosen));
            let moves: Vec<_> = (0..plies).map(play).collect::<Option<_>>()?;
            position.ending().is_none().then(|| self.rules.notations(&moves))
        })
    }

    /// Each draw has a stream of its own, so that none depends on the order in which games end.
    pub(super) fn rng(&self, draw: Draw, index: u32) -> Rng {
        Rng::new(self.seed, (draw as u64) << 32 | u64::from(index))
    }
}

/// The numbers are part of what a seed means.
#[derive(Clone, Copy)]
pub(super) enum Draw {
    Groups = 1,
    Sides = 2,
    Opening = 3,
    Game = 4,
    Lots = 5,
    OpeningOrder = 6,
}
