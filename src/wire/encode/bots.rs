//! Builds the messages that describe bots, or are sent to them.

use super::{kind, outcome, side, sides, time_control};
use crate::arena::{Bot, BotKind, Roster};
use crate::error::Error;
use crate::game::{GameId, Setup, State};
use crate::rules::{Side, Viewer};
use crate::text;
use crate::wire::{pb, status};

/// Longer than any real id, and short enough to echo.
const MAX_ID_BYTES: usize = 64;

pub fn bots(roster: &Roster) -> Vec<pb::BotInfo> {
    roster.all().into_iter().map(|(name, bot)| bot_info(name, &*bot)).collect()
}

fn bot_info(name: String, bot: &dyn Bot) -> pb::BotInfo {
    let terms = bot.terms();
    let info = |kind: pb::BotKind| pb::BotInfo {
        name,
        kind: kind.into(),
        available: true,
        takes_opening: terms.takes_opening,
        takes_back: terms.takes_back,
        accepts_challenges: bot.accepts_challenges(),
        ..Default::default()
    };
    let count = |count: usize| count.try_into().unwrap_or(u32::MAX);
    match bot.kind() {
        BotKind::BuiltIn => info(pb::BotKind::BuiltIn),
        BotKind::Process => info(pb::BotKind::Process),
        BotKind::Endpoint => info(pb::BotKind::Endpoint),
        BotKind::Connected(connections) => pb::BotInfo {
            available: connections.streams > 0,
            streams: count(connections.streams),
            capacity: count(connections.capacity),
            seats_held: count(connections.seats_held),
            rules: connections.rules,
            all_kinds: connections.all_kinds,
            ladders: connections.ladders,
            ..info(pb::BotKind::Connected)
        },
    }
}

pub fn seat_id(game: GameId, held: Option<Side>) -> pb::SeatId {
    pb::SeatId { game_id: game.to_string(), side: held.map_or(0, side) }
}

pub fn game_starting(setup: &Setup, held: Side) -> pb::GameStarting {
    pb::GameStarting {
        seat: Some(seat_id(setup.id, Some(held))),
        rules: setup.rules.spec().into(),
        time_control: Some(time_control(*setup.time_control_of(held))),
        opening: setup.opening.notations(Viewer::Seat(held)),
        start_position: setup.opening.start_position().unwrap_or_default().into(),
        opponent: setup.opponent_of(held).map(|other| setup.entrants[other].name.clone()).unwrap_or_default(),
        kind: kind(setup.kind()),
        sides: sides(setup),
    }
}

pub fn game_over(state: &State, held: Side, is_brief: bool) -> pb::GameOver {
    let setup = &state.setup;
    let viewer = if state.finish.is_some() { Viewer::Replay(Some(held)) } else { Viewer::Seat(held) };
    pb::GameOver {
        seat: Some(seat_id(setup.id, Some(held))),
        outcome: state.outcome().map(|ended| outcome(ended, setup)),
        history: if is_brief { Vec::new() } else { state.position.history(viewer) },
    }
}

pub fn rejection(game_id: String, ply: u32, error: &Error) -> pb::BotRejection {
    let game_id = text::cut(&game_id, MAX_ID_BYTES).into();
    let (_, reason) = status::classify(error);
    pb::BotRejection { game_id, ply, reason: reason.into(), message: error.to_string() }
}
