//! A game's id, players and settings, which are fixed when it is created.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use uuid::Uuid;

use super::{Adjudication, TimeControl, TraceParent, WallTime};
use crate::rules::script::GameTerms;
use crate::rules::{BySide, GameKind, Opening, Rules, Side};
use crate::text::printable;

/// A version 7 UUID, so ids sort by age.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GameId(pub Uuid);

impl Ord for GameId {
    /// The UUID's own order, without its call to `memcmp`.
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.as_u128().cmp(&other.0.as_u128())
    }
}

impl PartialOrd for GameId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for GameId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TournamentId(pub Uuid);

impl fmt::Display for TournamentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A game's place in a tournament's schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub tournament: TournamentId,
    pub number: u32,
}

/// Who created a game, in the cases where limits or ratings depend on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CreatedBy {
    /// The name of the team that made the challenge.
    Challenge(String),
    /// The name of a key that has a limit on games.
    Key(String),
    /// The name of the ladder.
    Ladder(String),
}

/// Where a game came from. Its parts share one box, so that a game with neither pays for neither.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub created_by: Option<CreatedBy>,
    /// That of the request which created the game or its tournament.
    pub trace: Option<TraceParent>,
}

impl Origin {
    pub fn boxed(created_by: Option<CreatedBy>, trace: Option<TraceParent>) -> Option<Box<Self>> {
        (created_by.is_some() || trace.is_some()).then(|| Box::new(Self { created_by, trace }))
    }
}

pub type Labels = BTreeMap<String, String>;

/// Everything that is fixed when a game is created.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    pub id: GameId,
    pub rules: Rules,
    pub entrants: BySide<Entrant>,
    pub time_control: TimeControl,
    pub join_timeout: Option<Duration>,
    pub illegal_moves_allowed: u32,
    pub opening: Opening,
    /// Boxed, since few games have any.
    pub adjudication: Option<Box<Adjudication>>,
    pub seed: u64,
    pub labels: Labels,
    pub created: WallTime,
    pub idempotency_key: Option<IdempotencyKey>,
    pub slot: Option<Slot>,
    /// Boxed, since few games have an origin.
    pub origin: Option<Box<Origin>>,
}

/// Keyed hashes by which a retry of the creating request is recognized.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdempotencyKey {
    pub request_id: [u8; 16],
    pub request: [u8; 16],
}

/// Who holds a seat, and on what terms.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entrant {
    pub name: String,
    /// Its position among the players of the request that made the game, from 0.
    pub player_index: u8,
    /// `None` for a remote player.
    pub bot: Option<String>,
    /// Extra time for the first move, which is not charged to the whole-game clock.
    pub startup: Duration,
    /// Whether `illegal_moves_allowed` applies to this player.
    pub takes_back: bool,
    /// Overrides the game's time control. Boxed, since few players have their own.
    pub time_control: Option<Box<TimeControl>>,
}

impl Setup {
    pub fn terms(&self) -> &GameTerms {
        self.opening.terms()
    }

    pub fn kind(&self) -> GameKind {
        self.terms().kind
    }

    pub fn sides(&self) -> impl ExactSizeIterator<Item = Side> + Clone + use<> {
        self.entrants.sides()
    }

    /// The side of player1, then that of player2, and so on.
    pub fn sides_by_player(&self) -> impl Iterator<Item = Side> {
        let side_of = |index| self.sides().find(|&side| usize::from(self.entrants[side].player_index) == index);
        (0..self.entrants.side_count()).filter_map(side_of)
    }

    /// `None` unless the game has two sides.
    pub fn opponent_of(&self, side: Side) -> Option<Side> {
        (self.entrants.side_count() == 2).then_some(!side)
    }

    /// How messages name a player: `alice (O)`.
    pub fn who(&self, side: Side) -> String {
        format!("{} ({side})", printable(&self.entrants[side].name))
    }

    pub fn time_control_of(&self, side: Side) -> &TimeControl {
        self.entrants[side].time_control.as_deref().unwrap_or(&self.time_control)
    }

    pub fn created_by(&self) -> Option<&CreatedBy> {
        self.origin.as_ref()?.created_by.as_ref()
    }

    pub fn trace(&self) -> Option<TraceParent> {
        self.origin.as_ref()?.trace
    }

    pub fn ladder(&self) -> Option<&str> {
        if let CreatedBy::Ladder(name) = self.created_by()? { Some(name) } else { None }
    }

    /// Whether the game counts on a ladder or in a tournament.
    pub fn is_rated(&self) -> bool {
        self.slot.is_some() || self.ladder().is_some()
    }

    /// Whether the game belongs to a match or tournament that a local command runs. A server's scheduled games differ
    /// in having an idempotency key.
    pub fn is_in_local_series(&self) -> bool {
        self.slot.is_some() && self.idempotency_key.is_none()
    }

    pub fn challenger(&self) -> Option<&str> {
        if let CreatedBy::Challenge(team) = self.created_by()? { Some(team) } else { None }
    }

    /// The name of the key whose limit the game counts against.
    pub fn creator_key(&self) -> Option<&str> {
        if let CreatedBy::Challenge(name) | CreatedBy::Key(name) = self.created_by()? { Some(name) } else { None }
    }

    pub fn is_remote(&self, side: Side) -> bool {
        self.entrants[side].bot.is_none()
    }

    /// How many illegal moves `side` may make without losing.
    pub(super) fn takebacks(&self, side: Side) -> u32 {
        if self.entrants[side].takes_back { self.illegal_moves_allowed } else { 0 }
    }
}
