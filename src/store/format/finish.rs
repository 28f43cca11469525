//! The stored form of a game's end, and of a side's forfeit before it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::game::{
    Activity, Departure, DepartureTime, EndReason, Finish, Micros, Outcome, Place, StderrTail, StderrTurn, Usage,
};
use crate::rules::{BySide, Side};

/// Each list has an item for each side, in order, unless it is left out.
#[derive(Serialize, Deserialize)]
pub struct StoredFinish {
    /// `x`, `o`, `draw` or `none`; or `places`, if none of those says it all.
    result: String,
    reason: String,
    detail: String,
    message: String,
    line: Vec<String>,
    stderr: Vec<String>,
    /// Each is a ply, and where its part of `stderr` starts.
    #[serde(default, skip_serializing_if = "are_all_empty")]
    stderr_turns: Vec<Vec<[u32; 2]>>,
    #[serde(default, skip_serializing_if = "are_all_none")]
    usage: Vec<Option<Box<StoredUsage>>>,
    #[serde(default, skip_serializing_if = "are_all_none")]
    versions: Vec<Option<Arc<str>>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    places: Vec<StoredPlace>,
}

#[derive(Serialize, Deserialize)]
struct StoredPlace {
    rank: u8,
    /// As text, which JSON readers cannot round.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    points: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    forfeit: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredDeparture {
    pub side: Side,
    reason: String,
    detail: String,
    cause: String,
    ply: u32,
    order: u8,
}

#[derive(Serialize, Deserialize)]
struct StoredUsage {
    cpu_us: u64,
    peak_bytes: u64,
    core_wait_us: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    timed_out_while: Option<String>,
}

fn are_all_none<T>(values: &[Option<T>]) -> bool {
    values.iter().all(Option::is_none)
}

fn are_all_empty<T>(lists: &[Vec<T>]) -> bool {
    lists.iter().all(Vec::is_empty)
}

const ACTIVITIES: [(Activity, &str); 3] =
    [(Activity::Computing, "computing"), (Activity::WaitingForCore, "waiting_for_core"), (Activity::Asleep, "asleep")];

const REASONS: [(EndReason, &str); 7] = [
    (EndReason::Rules, "rules"),
    (EndReason::Timeout, "timeout"),
    (EndReason::IllegalMove, "illegal_move"),
    (EndReason::PlayerFailed, "player_failed"),
    (EndReason::NoShow, "no_show"),
    (EndReason::Resigned, "resigned"),
    (EndReason::Aborted, "aborted"),
];

fn word_for<T: PartialEq>(words: &[(T, &str)], value: T) -> String {
    words.iter().find(|(known, _)| *known == value).map(|(_, word)| (*word).into()).unwrap_or_default()
}

fn value_of<T: Copy>(words: &[(T, &str)], word: &str) -> Result<T, String> {
    words
        .iter()
        .find(|(_, known)| *known == word)
        .map(|(value, _)| *value)
        .ok_or_else(|| format!("the word {word:?} is unknown"))
}

/// The results of a game of two that need no `places`, with the rank of X and of O.
const PLAIN_RESULTS: [([u8; 2], &str); 3] = [([1, 2], "x"), ([2, 1], "o"), ([1, 1], "draw")];

/// Unless the rules ended the game, its loser forfeited.
fn plain_places(ranks: [u8; 2], reason: EndReason) -> BySide<Place> {
    let forfeit = |rank| (rank > 1 && reason != EndReason::Rules).then_some(reason);
    ranks.map(|rank| Place { rank, points: None, forfeit: forfeit(rank) }).into()
}

pub fn encode(finish: &Finish) -> StoredFinish {
    let Finish { outcome, stderr, versions, usage } = finish.clone();
    let is_plain = |(ranks, _): &&([u8; 2], &str)| outcome.places == Some(plain_places(*ranks, outcome.reason));
    let (result, places) = match (&outcome.places, PLAIN_RESULTS.iter().find(is_plain)) {
        (None, _) => ("none", Vec::new()),
        (Some(_), Some(&(_, word))) => (word, Vec::new()),
        (Some(places), None) => ("places", places.iter().map(encode_place).collect()),
    };
    StoredFinish {
        result: result.into(),
        reason: word_for(&REASONS, outcome.reason),
        detail: outcome.detail.into(),
        message: outcome.message,
        line: outcome.winning_line,
        stderr_turns: stderr
            .iter()
            .map(|tail| tail.turns.iter().map(|turn| [turn.ply, turn.start]).collect())
            .collect(),
        stderr: stderr.into_iter().map(|tail| tail.text).collect(),
        usage: usage.iter().map(|usage| usage.as_deref().map(encode_usage).map(Box::new)).collect(),
        versions: versions.into_iter().collect(),
        places,
    }
}

pub fn decode(stored: StoredFinish, side_count: usize) -> Result<Finish, String> {
    let StoredFinish { result, reason, detail, message, line, stderr, stderr_turns, usage, versions, places } = stored;
    let reason = value_of(&REASONS, &reason)?;
    let places = match &*result {
        "none" => None,
        "places" => Some(places.into_iter().map(decode_place).collect::<Result<BySide<_>, _>>()?),
        word => Some(plain_places(value_of(&PLAIN_RESULTS, word)?, reason)),
    };
    if places.as_ref().is_some_and(|places| places.side_count() != side_count) {
        return Err("the result does not have a place for each side".into());
    }
    Ok(Finish {
        outcome: Outcome { places, reason, detail: detail.into(), message, winning_line: line, run_error: None },
        stderr: padded(stderr, side_count).zip(padded(stderr_turns, side_count)).map(decode_stderr).collect(),
        versions: padded(versions, side_count).collect(),
        usage: padded(usage, side_count).map(decode_usage).collect::<Result<_, _>>()?,
    })
}

fn decode_stderr((text, turns): (String, Vec<[u32; 2]>)) -> StderrTail {
    StderrTail::checked(text, turns.into_iter().map(|[ply, start]| StderrTurn { ply, start }))
}

fn padded<T: Default>(items: Vec<T>, side_count: usize) -> impl Iterator<Item = T> {
    items.into_iter().chain(std::iter::repeat_with(T::default)).take(side_count)
}

fn encode_place(place: &Place) -> StoredPlace {
    StoredPlace {
        rank: place.rank,
        points: place.points.map(|points| points.to_string()),
        forfeit: place.forfeit.map(|reason| word_for(&REASONS, reason)),
    }
}

fn decode_place(stored: StoredPlace) -> Result<Place, String> {
    Ok(Place {
        rank: stored.rank,
        points: stored.points.as_deref().map(decode_points).transpose()?,
        forfeit: stored.forfeit.map(|word| value_of(&REASONS, &word)).transpose()?,
    })
}

pub fn decode_points(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|points: &f64| points.is_finite())
        .ok_or_else(|| format!("{text:?} is no number of points"))
}

pub fn encode_departure(departure: &Departure) -> StoredDeparture {
    let Departure { side, reason, detail, cause, when: DepartureTime { ply, order } } = departure.clone();
    StoredDeparture { side, reason: word_for(&REASONS, reason), detail: detail.into(), cause, ply, order }
}

pub fn decode_departure(stored: StoredDeparture) -> Result<Departure, String> {
    let StoredDeparture { side, reason, detail, cause, ply, order } = stored;
    let reason = value_of(&REASONS, &reason)?;
    Ok(Departure { side, reason, detail: detail.into(), cause, when: DepartureTime { ply, order } })
}

fn encode_usage(usage: &Usage) -> StoredUsage {
    StoredUsage {
        cpu_us: Micros::from(usage.cpu_time).0,
        peak_bytes: usage.peak_memory_bytes,
        core_wait_us: Micros::from(usage.core_wait).0,
        timed_out_while: usage.timed_out_while.map(|activity| word_for(&ACTIVITIES, activity)),
    }
}

fn decode_usage(stored: Option<Box<StoredUsage>>) -> Result<Option<Box<Usage>>, String> {
    let Some(stored) = stored else { return Ok(None) };
    Ok(Some(Box::new(Usage {
        cpu_time: Micros(stored.cpu_us).into(),
        peak_memory_bytes: stored.peak_bytes,
        core_wait: Micros(stored.core_wait_us).into(),
        timed_out_while: stored.timed_out_while.map(|word| value_of(&ACTIVITIES, &word)).transpose()?,
    })))
}
