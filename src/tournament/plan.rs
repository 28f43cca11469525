//! A tournament's plan. This is also its stored form, so add to these types only with `#[serde(default)]`, and change
//! no stored name.

mod differences;
mod problems;
mod request;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use problems::PlanProblem;

use crate::error::Error;
use crate::game::{Adjudication, TimeControl};
use crate::random::Rng;
use crate::rules::script::ScriptError;
use crate::rules::{Catalogue, OpeningLine, Rules};
use crate::runner::Openings;
use crate::stats::Sprt;
use crate::wire::pb;

/// All that is fixed when a tournament is created.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub name: String,
    pub format: TournamentFormat,
    /// In a gauntlet the first is the challenger.
    pub agents: Vec<Agent>,
    /// The first round's groups. If this is empty, they are drawn at random.
    pub groups: Vec<GroupDraw>,
    #[serde(with = "stored_rules")]
    pub rules: Rules,
    #[serde(with = "PlanTimeControl")]
    pub time_control: TimeControl,
    pub games_per_pair: u32,
    pub openings: Openings,
    /// A list of openings is taken in an order drawn from the seed.
    #[serde(default)]
    pub shuffle_openings: bool,
    pub random_assignment: bool,
    pub seed: u64,
    /// How long absent bots are waited for once nothing else can be played. If `None`, each game waits on its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub join_timeout: Option<Duration>,
    #[serde(default = "two", skip_serializing_if = "is_two")]
    pub players_per_game: usize,
    #[serde(default, skip_serializing_if = "Scoring::is_wins")]
    pub scoring: Scoring,
    /// Each game of a local match has a deal of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_duplicate_deals: bool,
    /// Only a match has any.
    #[serde(default, skip_serializing_if = "Adjudication::is_off")]
    pub adjudication: Adjudication,
}

fn two() -> usize {
    2
}

fn is_two(count: &usize) -> bool {
    *count == 2
}

/// What the standings go by first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scoring {
    #[default]
    Wins,
    /// The mean of the points that the rules give.
    Points,
}

impl Scoring {
    pub fn usual_for(rules: &Rules) -> Self {
        if rules.kind().gives_points { Self::Points } else { Self::Wins }
    }

    fn is_wins(&self) -> bool {
        *self == Self::Wins
    }
}

impl std::str::FromStr for Scoring {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().as_str() {
            "wins" => Ok(Self::Wins),
            "points" => Ok(Self::Points),
            _ => Err("must be points or wins"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TournamentFormat {
    Groups,
    RoundRobin,
    Gauntlet,
    /// A gauntlet of two that also has match statistics, and perhaps the Elo bounds of an SPRT.
    Match {
        sprt: Option<[f64; 2]>,
        /// The SPRT's α and β, unless both are the default.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error_rates: Option<[f64; 2]>,
    },
}

/// One entrant of a tournament. Several agents may use the same bot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agent {
    pub name: String,
    /// The server's name for the bot, or a description of a local one.
    pub bot: String,
    /// Overrides the plan's time control.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_control: Option<OwnTimeControl>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnTimeControl(#[serde(with = "PlanTimeControl")] pub TimeControl);

impl TournamentFormat {
    pub fn usual_for(players_per_game: usize) -> Self {
        if players_per_game == 2 { Self::Groups } else { Self::RoundRobin }
    }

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

#[derive(Serialize, Deserialize)]
#[serde(remote = "TimeControl")]
struct PlanTimeControl {
    move_timeout: Option<Duration>,
    initial: Option<Duration>,
    increment: Duration,
    margin: Duration,
}

/// Rules are stored as their spec, with the text of any script, so that editing the file cannot change a tournament.
mod stored_rules {
    use serde::de::Error as _;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::rules::Rules;
    use crate::rules::script::{ScriptSource, Scripted};

    #[derive(Serialize, Deserialize)]
    struct StoredScriptedRules {
        spec: String,
        hash: String,
        file: String,
        text: String,
    }

    /// Compiled rules are stored as their spec, and scripted rules as an object.
    pub fn serialize<S: Serializer>(rules: &Rules, serializer: S) -> Result<S::Ok, S::Error> {
        let Some(script) = rules.script() else { return serializer.serialize_str(rules.spec()) };
        let ScriptSource { file, text, hash } = ScriptSource::clone(script);
        StoredScriptedRules { spec: rules.spec().into(), hash, file, text }.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Rules, D::Error> {
        let stored = serde_json::Value::deserialize(deserializer)?;
        if let Some(spec) = stored.as_str() {
            return spec.parse().map(Rules::Compiled).map_err(D::Error::custom);
        }
        let StoredScriptedRules { spec, hash, file, text } =
            serde_json::from_value(stored).map_err(D::Error::custom)?;
        let source = ScriptSource::new(file, text);
        if source.hash != hash {
            return Err(D::Error::custom("its script does not match its hash"));
        }
        Ok(Rules::Scripted(Scripted::stored(source, spec)))
    }
}

impl Plan {
    /// The `games_per_pair` of a match that only its SPRT ends.
    pub const OPEN_ENDED: u32 = 2_000_000_000;

    pub fn from_request(request: pb::CreateTournamentRequest, catalogue: &Catalogue) -> Result<Self, Error> {
        request::decode_plan(request, catalogue)
    }

    /// A plan with no problems can be run. This plays every opening.
    pub fn problems(&self) -> Vec<PlanProblem> {
        let mut problems = problems::with_rules(self);
        let suits_rules = problems.is_empty();
        problems.extend(problems::in_structure(self));
        if suits_rules {
            problems.extend(problems::in_openings(self));
        }
        problems
    }

    /// Whether a schedule can be made from the plan. Unlike [`Self::problems`], this plays no move.
    pub(super) fn is_well_formed(&self) -> bool {
        problems::in_structure(self).is_empty()
    }

    /// How `self` differs from `earlier`, one line for each difference.
    pub fn changes_since(&self, earlier: &Self) -> Vec<String> {
        differences::between(earlier, self)
    }

    pub fn is_match(&self) -> bool {
        matches!(self.format, TournamentFormat::Match { .. })
    }

    /// Whether the games of one rotation share a deal, when a command plays them.
    pub fn has_duplicate_deals(&self) -> bool {
        self.rules.kind().has_chance && !self.no_duplicate_deals
    }

    /// Whether the seed must not be shown until the last game has ended, since it predicts the games' secrets.
    pub fn has_secret_seed(&self) -> bool {
        !self.rules.kind().is_classic()
    }

    /// Indices into the list of openings, in the order of their use. `None` unless the list is shuffled.
    pub fn opening_order(&self) -> Option<Vec<u32>> {
        let Openings::List(list) = &self.openings else { return None };
        if !self.shuffle_openings {
            return None;
        }
        let mut order: Vec<_> = (0..list.len() as u32).collect();
        self.rng(RandomChoice::OpeningOrder, 0).shuffle(&mut order);
        Some(order)
    }

    pub fn has_openings(&self) -> bool {
        self.openings != Openings::None
    }

    /// The opening of each table's rotation with this `index`, unless the list is shuffled.
    pub fn opening(&self, index: u32) -> Result<OpeningLine, ScriptError> {
        self.openings.get(&self.rules, self.players_per_game, index, |index| self.rng(RandomChoice::Opening, index))
    }

    /// Each random choice has a generator of its own, so that none depends on the order in which games end.
    pub(super) fn rng(&self, draw: RandomChoice, index: u32) -> Rng {
        Rng::new(self.seed, (draw as u64) << 32 | u64::from(index))
    }
}

/// What a random choice is for. The numbers must never change, since a seed's choices depend on them.
#[derive(Clone, Copy)]
pub(super) enum RandomChoice {
    Groups = 1,
    Sides = 2,
    Opening = 3,
    Game = 4,
    Lots = 5,
    OpeningOrder = 6,
    Circle = 7,
}
