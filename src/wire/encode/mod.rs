//! Converts the referee's own types to messages. Boards and strings are derived here, on the way out.

mod boards;
mod bots;
mod games;
mod keys;

use std::time::Duration;

use prost::Message;

pub use boards::board;
pub use bots::{bots, game_over, game_starting, rejection, seat_id};
pub use games::{add_history, event, game, listed_game, turn};
pub use keys::key_info;

use super::pb;
use crate::arena::{GameEnd, PlayedMove};
use crate::game::{
    EndReason, EngineScore, Evaluation, Filter, Outcome, Phase, Place, Setup, StderrTail, StderrTurn, TimeControl,
    WallTime,
};
use crate::rules::{GameKind, Look, RulesSummary, Side, SideStyle};

pub fn played(played: PlayedMove) -> pb::SubmitMoveResponse {
    pb::SubmitMoveResponse {
        ply: played.ply,
        board: Some(board(played.board)),
        outcome: played.end.as_ref().map(ended),
    }
}

pub fn ended(end: &GameEnd) -> pb::Outcome {
    outcome(&end.finish.outcome, &end.setup)
}

/// Truncates `items` to what fits in gRPC's default message limit of 4 MiB, but keeps at least one.
/// Returns whether any were removed.
pub fn truncate_to_message_limit(items: &mut Vec<impl Message>) -> bool {
    const ROOM_FOR_THE_TOKEN: usize = 1024;
    const TAG_AND_LENGTH: usize = 5;
    let mut room: usize = 4 * 1024 * 1024 - ROOM_FOR_THE_TOKEN;
    for (index, item) in items.iter().enumerate() {
        room = room.saturating_sub(TAG_AND_LENGTH + item.encoded_len());
        if room == 0 {
            let kept = index.max(1);
            let has_more = items.len() > kept;
            items.truncate(kept);
            return has_more;
        }
    }
    false
}

pub fn phase(phase: Phase) -> pb::GameState {
    match phase {
        Phase::Waiting => pb::GameState::Waiting,
        Phase::Running => pb::GameState::Running,
        Phase::Finished => pb::GameState::Finished,
    }
}

/// Leaves out the filter's `name`, which only the dashboard uses.
pub fn filter(filter: &Filter) -> pb::GameFilter {
    let rules = filter.rules.as_ref().map(ToString::to_string).unwrap_or_default();
    pb::GameFilter {
        bot: filter.bot.clone().unwrap_or_default(),
        rules,
        labels: filter.labels.clone(),
        ladder: filter.ladder.clone().unwrap_or_default(),
    }
}

pub fn rules_info(family: RulesSummary<'_>) -> pb::RulesInfo {
    let parameters = family.parameters.iter().map(|parameter| pb::RulesParameter {
        key: parameter.key.to_string(),
        description: format!("{} It is {}.", parameter.description, parameter.allowed()).trim_start().into(),
        default_value: parameter.default_text().unwrap_or_default(),
    });
    pb::RulesInfo {
        name: family.name.into(),
        description: family.description.into(),
        parameters: parameters.collect(),
        example_spec: family.example_spec.into(),
        example_move: family.example_move.into(),
        min_sides: family.kind.min_sides.into(),
        max_sides: family.kind.max_sides.into(),
        kind: kind(family.kind),
        ..look(family.look)
    }
}

/// Only the fields that say how a game looks.
pub fn look(look: Look<'_>) -> pb::RulesInfo {
    pb::RulesInfo {
        title: look.title.into(),
        side_styles: look.side_styles.iter().map(side_style).collect(),
        board_style: look.board_style.into(),
        board_colour: look.board_colour.into(),
        ..pb::RulesInfo::default()
    }
}

fn side_style(style: &SideStyle) -> pb::SideStyle {
    pb::SideStyle { side: side(style.side), name: style.name.to_string(), colour: style.colour.to_string() }
}

/// `None` for a classic game that gives no points.
pub fn kind(kind: GameKind) -> Option<pb::GameKind> {
    (kind != GameKind::CLASSIC).then_some(pb::GameKind {
        chance: kind.has_chance,
        hidden: kind.is_hidden,
        simultaneous: kind.is_simultaneous,
        free_text: kind.has_free_text,
        points: kind.gives_points,
        own_order: kind.has_own_order,
        other_side_counts: kind.min_sides != 2 || kind.max_sides != 2,
    })
}

/// Empty for a classic game.
fn sides(setup: &Setup) -> Vec<i32> {
    if setup.kind().is_classic() { Vec::new() } else { setup.sides().map(side).collect() }
}

pub fn end_reason(reason: EndReason) -> pb::EndReason {
    match reason {
        EndReason::Rules => pb::EndReason::Rules,
        EndReason::Timeout => pb::EndReason::Timeout,
        EndReason::IllegalMove => pb::EndReason::IllegalMove,
        EndReason::PlayerFailed => pb::EndReason::PlayerFailed,
        EndReason::NoShow => pb::EndReason::NoShow,
        EndReason::Resigned => pb::EndReason::Resigned,
        EndReason::Aborted => pb::EndReason::Aborted,
    }
}

pub fn outcome(outcome: &Outcome, setup: &Setup) -> pb::Outcome {
    let winning_player = outcome.winner().map_or(0, |winner| u32::from(setup.entrants[winner].player_index) + 1);
    pb::Outcome { winning_player, ..outcome_by_side(outcome) }
}

/// For a game whose players are listed in the order of their sides.
pub fn outcome_by_side(outcome: &Outcome) -> pb::Outcome {
    let winner = outcome.winner();
    pb::Outcome {
        winner: winner.map_or(0, side),
        draw: outcome.is_draw(),
        reason: end_reason(outcome.reason).into(),
        message: outcome.message.clone(),
        winning_line: outcome.winning_line.clone(),
        winning_player: winner.map_or(0, |winner| winner.index() as u32 + 1),
        detail: outcome.detail.to_string(),
        places: outcome.places.iter().flat_map(|places| places.entries()).map(place).collect(),
    }
}

fn place((held, place): (Side, &Place)) -> pb::Place {
    pb::Place {
        side: side(held),
        rank: place.rank.into(),
        points: place.points,
        forfeit: place.forfeit.map_or(0, |reason| end_reason(reason).into()),
    }
}

/// `None` if the player said nothing.
pub fn evaluation(evaluation: Evaluation) -> Option<pb::Evaluation> {
    let score = evaluation.score.map(|score| match score {
        EngineScore::Centipawns(value) => pb::evaluation::Score::Centipawns(value.into()),
        EngineScore::Mate(moves) => pb::evaluation::Score::Mate(moves.into()),
    });
    (!evaluation.is_empty()).then(|| pb::Evaluation { score, depth: evaluation.depth.map(Into::into) })
}

pub fn stderr_tail(tail: StderrTail) -> (String, Vec<pb::StderrTurn>) {
    (tail.text, tail.turns.into_iter().map(|StderrTurn { ply, start }| pb::StderrTurn { ply, start }).collect())
}

pub fn time_control(control: TimeControl) -> pb::TimeControl {
    let unless_zero = |span: Duration| (!span.is_zero()).then(|| duration(span));
    pb::TimeControl {
        move_timeout: control.move_timeout.map(duration),
        initial: control.initial.map(duration),
        increment: unless_zero(control.increment),
        margin: unless_zero(control.margin),
        unlimited: control.is_unlimited(),
    }
}

/// The messages number the sides from 1, in the same order.
pub fn side(side: Side) -> i32 {
    side.index() as i32 + 1
}

pub fn duration(span: Duration) -> pbjson_types::Duration {
    pbjson_types::Duration {
        seconds: span.as_secs().try_into().unwrap_or(i64::MAX),
        nanos: span.subsec_nanos().cast_signed(),
    }
}

pub fn timestamp(time: WallTime) -> pbjson_types::Timestamp {
    let pbjson_types::Duration { seconds, nanos } = duration(time.0.into());
    pbjson_types::Timestamp { seconds, nanos }
}
