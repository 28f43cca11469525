//! The stored form of a commit: one JSON record, which is independent of the wire messages and of the
//! types in memory. Records of every version must stay readable, so add to these types only with
//! `#[serde(default)]`, and rename nothing.

mod finish;
mod origin;
#[cfg(test)]
mod tests;
mod views;

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::finish::{StoredDeparture, StoredFinish};
use self::origin::StoredOrigin;
use self::views::StoredView;
use super::{Commit, Error};
use crate::game::{
    AcceptedMove, Adjudication, Entrant, Evaluation, Event, EventKind, GameId, IdempotencyKey, Labels, Micros, Origin,
    Record, Rejection, Setup, Slot, State, TimeControl, TournamentId, TraceParent, WallTime,
};
use crate::rules::script::{Frame, GameTerms, PointRange, ScriptSource, Scripted};
use crate::rules::{BySide, Deal, GameKind, MoveFault, Opening, OpeningLine, Ply, Position, Rules, Side, Viewer};

/// How a seat with no time limit was once stored. Searching a record for this text is exact, since a quotation mark
/// inside a JSON string is always escaped.
pub const UNTIMED_FLAG: &str = r#""untimed":true"#;

/// What replaces [`UNTIMED_FLAG`].
pub const UNLIMITED_TIME: &str = concat!(
    r#""untimed":false,"time_control":{"move_timeout":null,"initial":null,"#,
    r#""increment":{"secs":0,"nanos":0},"margin":{"secs":0,"nanos":0}}"#
);

/// The version of a classic game with no points. Nodes of the release before can read it.
const CLASSIC_VERSION: u32 = 1;

/// The version of any other game, which those nodes must not misread.
const VERSION: u32 = 2;

/// The store holds every secret.
const SEES_ALL: Viewer = Viewer::Replay(None);

#[derive(Serialize, Deserialize)]
struct StoredCommit {
    v: u32,
    /// In a game's first record only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    setup: Option<StoredSetup>,
    /// Each with its time, in microseconds since 1970.
    events: Vec<(u64, StoredEvent)>,
}

#[derive(Serialize, Deserialize)]
struct StoredSetup {
    rules: String,
    /// In the order of the sides.
    seats: Vec<StoredSeat>,
    /// Gives the order of the players, unless `terms` does.
    player1_is_x: bool,
    move_timeout: Option<Duration>,
    initial: Option<Duration>,
    increment: Duration,
    margin: Duration,
    join_timeout: Option<Duration>,
    illegal_moves_allowed: u32,
    opening: Vec<String>,
    seed: u64,
    labels: Labels,
    created_us: u64,
    /// The keyed hashes of the request's id and of the request.
    #[serde(rename = "receipt")]
    idempotency_key: Option<[uuid::Uuid; 2]>,
    /// A tournament's id, and the game's number in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    slot: Option<(uuid::Uuid, u32)>,
    /// The hash of its script.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    script: Option<String>,
    /// Under a script: at the start, and after each move of the opening.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    views: Vec<StoredView>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    origin: Option<StoredOrigin>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    traceparent: Option<TraceParent>,
    /// Left out for a classic game with no points.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    terms: Option<Box<StoredTerms>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    start_position: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    adjudication: Option<Box<Adjudication>>,
}

#[derive(Serialize, Deserialize)]
struct StoredTerms {
    kind: GameKind,
    /// For each side, its position among the request's players.
    players: Vec<u8>,
    /// The key of the game's draws.
    deal: String,
    /// As text, which JSON readers cannot round.
    point_range: Option<[String; 2]>,
}

#[derive(Serialize, Deserialize)]
struct StoredSeat {
    name: String,
    bot: Option<String>,
    startup: Duration,
    takes_back: bool,
    /// Always false, and never read. Nodes of the release before cannot read a record without it.
    #[serde(skip_deserializing)]
    untimed: bool,
    /// Set if the seat has a time control of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    time_control: Option<SeatTimeControl>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct SeatTimeControl {
    move_timeout: Option<Duration>,
    initial: Option<Duration>,
    increment: Duration,
    margin: Duration,
}

impl From<TimeControl> for SeatTimeControl {
    fn from(TimeControl { move_timeout, initial, increment, margin }: TimeControl) -> Self {
        Self { move_timeout, initial, increment, margin }
    }
}

impl From<SeatTimeControl> for TimeControl {
    fn from(SeatTimeControl { move_timeout, initial, increment, margin }: SeatTimeControl) -> Self {
        Self { move_timeout, initial, increment, margin }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredEvent {
    Created,
    Opening(String),
    Turn {
        extra_us: u64,
        /// Left out in a classic game.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        side: Option<Side>,
    },
    Sealed {
        side: Side,
        text: Box<str>,
        think_us: u64,
        #[serde(default, skip_serializing_if = "Evaluation::is_empty")]
        evaluation: Evaluation,
    },
    Move {
        text: String,
        think_us: u64,
        #[serde(default, skip_serializing_if = "Evaluation::is_empty")]
        evaluation: Evaluation,
        /// Under a script.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        view: Option<Box<StoredView>>,
    },
    Rejected {
        is_malformed: bool,
        text: String,
        message: String,
        /// Left out in a classic game.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        side: Option<Side>,
    },
    Left(Box<StoredDeparture>),
    Finished(Box<StoredFinish>),
}

fn has_classic_terms(setup: &Setup) -> bool {
    *setup.terms() == GameTerms::CLASSIC
}

pub fn encode(commit: &Commit) -> Result<String, Error> {
    let events = commit.events.iter().map(|event| (event.time.0.0, encode_event(&commit.setup, &event.kind)));
    let stored = StoredCommit {
        v: if has_classic_terms(&commit.setup) { CLASSIC_VERSION } else { VERSION },
        setup: (commit.offset == 0).then(|| encode_setup(&commit.setup)),
        events: events.collect(),
    };
    serde_json::to_string(&stored).map_err(|error| Error::Unavailable(error.to_string()))
}

fn encode_setup(setup: &Setup) -> StoredSetup {
    let seat = |side: Side| {
        let Entrant { name, bot, startup, takes_back, time_control, .. } = setup.entrants[side].clone();
        let time_control = time_control.map(|own| (*own).into());
        StoredSeat { name, bot, startup, takes_back, untimed: false, time_control }
    };
    let TimeControl { move_timeout, initial, increment, margin } = setup.time_control;
    StoredSetup {
        rules: setup.rules.spec().into(),
        seats: setup.sides().map(seat).collect(),
        player1_is_x: setup.entrants[Side::X].player_index == 0,
        terms: (!has_classic_terms(setup)).then(|| Box::new(encode_terms(setup))),
        move_timeout,
        initial,
        increment,
        margin,
        join_timeout: setup.join_timeout,
        illegal_moves_allowed: setup.illegal_moves_allowed,
        opening: setup.opening.notations(SEES_ALL),
        start_position: setup.opening.start_position().map(Into::into),
        adjudication: setup.adjudication.clone(),
        script: setup.rules.script().map(|script| script.hash.clone()),
        views: match &setup.opening {
            Opening::Compiled(..) => Vec::new(),
            Opening::Scripted(last) => {
                [last.at(0)].into_iter().chain(last.since(0)).map(|frame| views::encode(frame)).collect()
            }
        },
        seed: setup.seed,
        labels: setup.labels.clone(),
        slot: setup.slot.map(|slot| (slot.tournament.0, slot.number)),
        origin: setup.created_by().cloned().map(Into::into),
        traceparent: setup.trace(),
        created_us: setup.created.0.0,
        idempotency_key: setup.idempotency_key.map(|key| [key.request_id, key.request].map(uuid::Uuid::from_bytes)),
    }
}

fn encode_terms(setup: &Setup) -> StoredTerms {
    let terms = setup.terms();
    StoredTerms {
        kind: terms.kind,
        players: setup.entrants.iter().map(|entrant| entrant.player_index).collect(),
        deal: terms.deal.to_hex(),
        point_range: terms.point_range.map(|range| [range.min.to_string(), range.max.to_string()]),
    }
}

fn encode_event(setup: &Setup, kind: &EventKind) -> StoredEvent {
    let unless_classic = |side: Side| (!has_classic_terms(setup)).then_some(side);
    match kind {
        EventKind::Created => StoredEvent::Created,
        EventKind::OpeningMove(played) => StoredEvent::Opening(setup.opening.notation(played, SEES_ALL)),
        &EventKind::TurnStarted { side, extra } => StoredEvent::Turn { extra_us: extra.0, side: unless_classic(side) },
        EventKind::MoveSealed(sealed) => {
            let AcceptedMove { side, text, think_time, evaluation } = AcceptedMove::clone(sealed);
            StoredEvent::Sealed { side, text, think_us: think_time.0, evaluation }
        }
        &EventKind::MovePlayed { ref played, think_time, evaluation } => {
            let view = match played {
                Ply::Scripted(frame) => Some(Box::new(views::encode(frame))),
                Ply::Compiled(_) => None,
            };
            StoredEvent::Move {
                text: setup.opening.notation(played, SEES_ALL),
                think_us: think_time.0,
                evaluation,
                view,
            }
        }
        EventKind::MoveRejected(rejection) => {
            let Rejection { side, fault, text, message } = Rejection::clone(rejection);
            let is_malformed = fault == MoveFault::Malformed;
            StoredEvent::Rejected { is_malformed, text, message, side: unless_classic(side) }
        }
        EventKind::SideLeft(departure) => StoredEvent::Left(Box::new(finish::encode_departure(departure))),
        EventKind::Finished(ended) => StoredEvent::Finished(Box::new(finish::encode(ended))),
    }
}

/// The names of the players and their bots, from a game's first record. Empty if the record is damaged.
pub fn names(record: &str) -> Vec<String> {
    #[derive(Deserialize)]
    struct FirstRecord {
        setup: SeatsOnly,
    }
    #[derive(Deserialize)]
    struct SeatsOnly {
        seats: Vec<StoredSeat>,
    }

    let Ok(first) = serde_json::from_str::<FirstRecord>(record) else { return Vec::new() };
    let mut names = Vec::new();
    for seat in first.setup.seats {
        names.extend(seat.bot);
        names.push(seat.name);
    }
    names
}

/// Rebuilds a game from its records, each with its offset. It checks every move of a compiled game, but runs no
/// script: `find_script` is given a hash, and a game whose script it lacks can still be read.
pub fn decode(
    id: GameId,
    records: impl IntoIterator<Item = (usize, String)>,
    mut find_script: impl FnMut(&str) -> Option<ScriptSource>,
) -> Result<Option<Record>, String> {
    let mut state = None;
    let mut events = Vec::new();
    for (offset, text) in records {
        let stored: StoredCommit = serde_json::from_str(&text).map_err(|error| error.to_string())?;
        if !(CLASSIC_VERSION..=VERSION).contains(&stored.v) {
            return Err(format!("a record has version {}", stored.v));
        }
        if offset != events.len() {
            return Err(format!("event {} is missing", events.len() + 1));
        }
        let state = match (&mut state, stored.setup) {
            (Some(state), None) => state,
            (empty @ None, Some(setup)) => {
                let source = setup.script.as_deref().and_then(&mut find_script);
                empty.insert(State::new(Arc::new(decode_setup(id, setup, source)?)))
            }
            _ => return Err("the setup is missing or repeated".into()),
        };
        for (time, kind) in stored.events {
            let event = Event { time: WallTime(Micros(time)), kind: decode_event(state, kind)? };
            state.apply(&event);
            events.push(event);
        }
    }
    Ok(state.map(|state| Record { setup: state.setup, events }))
}

fn decode_setup(id: GameId, stored: StoredSetup, source: Option<ScriptSource>) -> Result<Setup, String> {
    let (terms, players) = match stored.terms {
        Some(terms) => decode_terms(*terms)?,
        None => (GameTerms::CLASSIC, if stored.player1_is_x { vec![0, 1] } else { vec![1, 0] }),
    };
    if stored.seats.len() != terms.side_count || (stored.views.is_empty() && terms != GameTerms::CLASSIC) {
        return Err("the seats do not fit the rules".into());
    }
    let (rules, opening) = if stored.views.is_empty() {
        let rules = Rules::Compiled(stored.rules.parse().map_err(|error: crate::rules::SpecError| error.to_string())?);
        let line = OpeningLine { start_position: stored.start_position, moves: stored.opening };
        let position = Opening::play(&rules, &line).map_err(|error| error.to_string())?;
        (rules, Opening::from(&position))
    } else {
        let rules = match source {
            Some(source) => Rules::Scripted(Scripted::stored(source, stored.rules)),
            None => Rules::Unknown(stored.rules.into()),
        };
        (rules, Opening::Scripted(decode_frames(terms, &stored.opening, stored.views)?))
    };

    let StoredSetup { move_timeout, initial, increment, margin, .. } = stored;
    Ok(Setup {
        id,
        opening,
        rules,
        entrants: stored.seats.into_iter().zip(players).map(decode_seat).collect::<BySide<_>>(),
        time_control: TimeControl { move_timeout, initial, increment, margin },
        join_timeout: stored.join_timeout,
        illegal_moves_allowed: stored.illegal_moves_allowed,
        adjudication: stored.adjudication,
        seed: stored.seed,
        labels: stored.labels,
        slot: stored.slot.map(|(id, number)| Slot { tournament: TournamentId(id), number }),
        origin: Origin::boxed(stored.origin.map(Into::into), stored.traceparent),
        created: WallTime(Micros(stored.created_us)),
        idempotency_key: stored
            .idempotency_key
            .map(|[id, request]| IdempotencyKey { request_id: id.into_bytes(), request: request.into_bytes() }),
    })
}

/// Also returns each side's position among the request's players.
fn decode_terms(StoredTerms { kind, players, deal, point_range }: StoredTerms) -> Result<(GameTerms, Vec<u8>), String> {
    let side_count = players.len();
    if !(1..=Side::MAX).contains(&side_count) || !(0..side_count as u8).all(|index| players.contains(&index)) {
        return Err("the order of the players is damaged".into());
    }
    let point_range = match point_range {
        Some([min, max]) => Some(PointRange { min: finish::decode_points(&min)?, max: finish::decode_points(&max)? }),
        None => None,
    };
    let deal = Deal::from_hex(&deal).ok_or("the deal is damaged")?;
    Ok((GameTerms { side_count, kind, deal, point_range }, players))
}

fn decode_seat((seat, player_index): (StoredSeat, u8)) -> Entrant {
    let StoredSeat { name, bot, startup, takes_back, time_control, .. } = seat;
    Entrant { name, player_index, bot, startup, takes_back, time_control: time_control.map(|own| Box::new(own.into())) }
}

fn decode_frames(terms: GameTerms, moves: &[String], views: Vec<StoredView>) -> Result<Arc<Frame>, String> {
    let mut views = views.into_iter();
    let mut next_view = || views.next().ok_or("a view is missing");
    let mut frame = views::decode_first(next_view()?, terms)?;
    for text in moves {
        frame = views::decode_next(next_view()?, &frame, text)?;
    }
    Ok(frame)
}

fn decode_move(state: &State, text: &str, view: Option<Box<StoredView>>) -> Result<Ply, String> {
    let ply = match (&state.position, view, &state.setup.opening) {
        (Position::Scripted { frame, .. }, Some(view), _) => {
            Some(Ply::Scripted(views::decode_next(*view, frame, text)?))
        }
        // An opening move's view is stored in the setup.
        (Position::Scripted { frame, .. }, None, Opening::Scripted(opening)) => {
            let next = opening.at(frame.ply() + 1);
            if next.ply() > frame.ply() { Some(Ply::Scripted(next.clone())) } else { None }
        }
        (position, ..) if position.ending().is_some() => None,
        (position, ..) => position.parse(text).ok().map(Ply::Compiled),
    };
    ply.ok_or_else(|| format!("the move {text:?} is not legal"))
}

fn decode_event(state: &State, stored: StoredEvent) -> Result<EventKind, String> {
    if state.finish.is_some() {
        return Err("an event follows the game's end".into());
    }
    let movers = state.position.movers();
    let mover = |side: Option<Side>| {
        let side = side.or(movers.first()).filter(|&side| movers.contains(side));
        side.ok_or("an event is about a side that is not to move")
    };
    Ok(match stored {
        StoredEvent::Created => EventKind::Created,
        StoredEvent::Opening(text) => EventKind::OpeningMove(decode_move(state, &text, None)?),
        StoredEvent::Turn { extra_us, side } => EventKind::TurnStarted { side: mover(side)?, extra: Micros(extra_us) },
        StoredEvent::Sealed { side, text, think_us, evaluation } => EventKind::MoveSealed(Arc::new(AcceptedMove {
            side: mover(Some(side))?,
            text,
            think_time: Micros(think_us),
            evaluation,
        })),
        StoredEvent::Move { text, think_us, evaluation, view } => {
            EventKind::MovePlayed { played: decode_move(state, &text, view)?, think_time: Micros(think_us), evaluation }
        }
        StoredEvent::Rejected { is_malformed, text, message, side } => {
            let fault = if is_malformed { MoveFault::Malformed } else { MoveFault::Illegal };
            EventKind::MoveRejected(Arc::new(Rejection { side: mover(side)?, fault, text, message }))
        }
        StoredEvent::Left(departure) => {
            if !(state.setup.terms().sides() - state.left()).contains(departure.side) {
                return Err("a side leaves that is not in the game".into());
            }
            EventKind::SideLeft(Arc::new(finish::decode_departure(*departure)?))
        }
        StoredEvent::Finished(ended) => {
            EventKind::Finished(Arc::new(finish::decode(*ended, state.setup.terms().side_count)?))
        }
    })
}
