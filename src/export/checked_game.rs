//! What PGN and SGF need of a game beyond its message: its moves as the compiled rules read them, and its clocks.

use crate::game::ADJUDICATED;
use crate::rules::{Compiled, Move};
use crate::wire::{decode, pb};

/// The game's moves. `None` unless it was played under `rules`, and not under a script that had the same name.
pub fn moves(rules: &Compiled, game: &pb::Game) -> Option<Vec<Move>> {
    let mut position = match decode::given(&game.start_position) {
        Some(start) => rules.starting_from(start).ok()?.start(),
        None => rules.start(),
    };
    let mut moves = Vec::new();
    for played in &game.moves {
        if position.ending().is_some() || decode::side(played.side) != position.to_move() {
            return None;
        }
        let legal = position.parse(&played.notation).ok()?;
        position.play(legal);
        moves.push(legal);
    }
    let has_same_board = game.board.as_ref().is_none_or(|board| board.rows == position.board().rows);
    let ended_by_rules = |outcome: &pb::Outcome| outcome.reason() == pb::EndReason::Rules && !is_adjudicated(outcome);
    let has_same_end = !game.outcome.as_ref().is_some_and(ended_by_rules) || position.ending().is_some();
    (game.kind.is_none() && has_same_board && has_same_end).then_some(moves)
}

pub fn is_adjudicated(outcome: &pb::Outcome) -> bool {
    outcome.detail == ADJUDICATED
}

/// X's limits, then O's.
pub fn time_controls(game: &pb::Game) -> [pb::TimeControl; 2] {
    decode::seats_of_x_and_o(game).map(|seat| seat.time_control.or(game.time_control).unwrap_or_default())
}

/// To the millisecond, such as `10` or `0.25`. `None` if the span is unset.
pub fn seconds(span: Option<pbjson_types::Duration>) -> Option<f64> {
    span.and_then(decode::span).map(|span| span.as_millis() as f64 / 1e3)
}

/// When the game was created, in UTC.
pub fn create_time(game: &pb::Game) -> Option<chrono::DateTime<chrono::Utc>> {
    chrono::DateTime::from_timestamp(game.create_time?.seconds, 0)
}
