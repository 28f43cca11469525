//! Validates the hello, which is the first message on a `Play` stream.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use crate::arena::{GameRequest, Limits, SeatHandle};
use crate::error::{Error, Limit};
use crate::game::GameId;
use crate::rules::{Catalogue, Rules, RulesPattern, Side};
use crate::text::{is_unprintable, quoted};
use crate::wire::{decode, pb};

const MAX_RULES: usize = 64;
const MAX_VERSION_BYTES: usize = 64;

/// A hash of a stream's `instance_id`.
pub(super) type InstanceHash = u64;

/// A seat that a bot asks to resume. The side may be left out.
pub(super) type SeatClaim = (GameId, Option<Side>);

/// A hello that has been validated.
pub struct Hello {
    pub name: String,
    pub(super) capabilities: BotCapabilities,
    pub(super) options: StreamOptions,
    pub(super) resume: Vec<SeatClaim>,
}

/// What all the streams under one name must agree on.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct BotCapabilities {
    /// Empty for all classic games.
    pub rules: Vec<RulesPattern>,
    /// With no `rules`, it plays the games that are not classic too.
    pub all_kinds: bool,
    pub takes_opening: bool,
    pub takes_back: bool,
}

/// What each stream chooses for itself.
#[derive(Clone)]
pub(super) struct StreamOptions {
    pub capacity: usize,
    pub is_brief: bool,
    pub keeps_state: bool,
    pub instance: Option<InstanceHash>,
    pub ladders: BTreeSet<String>,
    pub accepts_challenges: bool,
    pub answers_heartbeats: bool,
    pub version: Option<Arc<str>>,
}

fn hash_instance_id(id: &str) -> InstanceHash {
    let hash = blake3::hash(id.as_bytes());
    InstanceHash::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
}

impl StreamOptions {
    /// Whether the stream has opted in to this kind of game. A team may run a second program under its name, which
    /// must not be given the team's rated games.
    pub fn asks_for(&self, seat: &SeatHandle) -> bool {
        let setup = seat.setup();
        let name = setup.entrants[seat.side()].bot.as_deref();
        let is_challenged = setup.challenger().is_some_and(|team| Some(team) != name);
        setup.ladder().is_none_or(|ladder| self.ladders.contains(ladder)) && (self.accepts_challenges || !is_challenged)
    }
}

impl BotCapabilities {
    pub fn plays(&self, rules: &Rules) -> bool {
        if self.rules.is_empty() {
            return self.all_kinds || rules.kind().is_classic();
        }
        self.rules.iter().any(|pattern| pattern.matches(rules))
    }
}

impl Hello {
    pub fn claim_count(&self) -> usize {
        self.resume.len()
    }

    pub fn capacity(&self) -> usize {
        self.options.capacity
    }

    /// `game_on_ladder` gives a sample of a ladder's games, and fails for an unknown ladder.
    pub fn check(
        hello: &pb::Hello,
        limits: &Limits,
        catalogue: &Catalogue,
        game_on_ladder: impl Fn(&str) -> Result<GameRequest, Error>,
    ) -> Result<Self, Error> {
        if hello.name.is_empty() || hello.name.contains(is_unprintable) {
            return Err(Error::invalid("hello.name", "must not be empty or hold control characters"));
        }
        Limit::NameBytes.check("bytes in a bot's name", hello.name.len(), limits.max_name_bytes)?;
        Limit::NameBytes.check("bytes in instance_id", hello.instance_id.len(), limits.max_name_bytes)?;
        if hello.bot_version.len() > MAX_VERSION_BYTES || hello.bot_version.contains(is_unprintable) {
            let problem = format!("may have {MAX_VERSION_BYTES} bytes, and no control characters");
            return Err(Error::invalid("hello.bot_version", problem));
        }
        Limit::BotCapacity.check("a bot's capacity", hello.capacity as usize, 2 * limits.max_games)?;

        if hello.rules.len() > MAX_RULES {
            return Err(Error::invalid(
                "hello.rules",
                format!("may have {MAX_RULES} entries; \"name:*\" covers any parameters"),
            ));
        }
        let mut rules =
            hello.rules.iter().map(|text| catalogue.pattern(text)).collect::<Result<Vec<RulesPattern>, _>>()?;
        rules.sort_by_cached_key(ToString::to_string);
        rules.dedup();
        let capabilities = BotCapabilities {
            rules,
            all_kinds: hello.all_kinds,
            takes_opening: hello.takes_opening,
            takes_back: hello.takes_back,
        };

        for ladder in &hello.ladders {
            let GameRequest { rules, opening, .. } = game_on_ladder(ladder)?;
            if !capabilities.plays(&rules) {
                let advice = if hello.rules.is_empty() { "; name it there, or set hello.all_kinds" } else { "" };
                let problem =
                    format!("{} is played under {rules}, which hello.rules leaves out{advice}", quoted(ladder));
                return Err(Error::invalid("hello.ladders", problem));
            }
            if !opening.is_empty() && !hello.takes_opening {
                let needed = format!(
                    "so hello.takes_opening must be set; with `referee connect`, the cs4341 protocol cannot, so give \
                     --protocol, or --rules {rules} if the game has a protocol of its own"
                );
                return Err(Error::invalid("hello.ladders", format!("{} has openings, {needed}", quoted(ladder))));
            }
        }

        Ok(Self {
            name: hello.name.clone(),
            capabilities,
            options: StreamOptions {
                capacity: hello.capacity.max(1) as usize,
                is_brief: hello.brief_turns,
                keeps_state: hello.keeps_state,
                instance: decode::given(&hello.instance_id).map(hash_instance_id),
                ladders: hello.ladders.iter().cloned().collect(),
                accepts_challenges: hello.accepts_challenges,
                answers_heartbeats: hello.answers_heartbeats,
                version: decode::given(&hello.bot_version).map(Into::into),
            },
            resume: seat_claims(&hello.resume)?,
        })
    }
}

/// Decodes the seats and removes duplicates. A second claim of a seat would be refused, and the bot would be told that
/// the seat is not its own.
fn seat_claims(seats: &[pb::SeatId]) -> Result<Vec<SeatClaim>, Error> {
    let claims = seats.iter().map(decode::seat_id).collect::<Result<Vec<_>, _>>();
    let mut claims = claims.map_err(|_| Error::invalid("hello.resume", "each game_id must be a game's UUID"))?;
    let with_side: HashSet<_> = claims.iter().filter(|(_, side)| side.is_some()).map(|&(game, _)| game).collect();
    let mut seen = HashSet::new();
    claims.retain(|&(game, side)| (side.is_some() || !with_side.contains(&game)) && seen.insert((game, side)));
    Ok(claims)
}
