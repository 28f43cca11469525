//! Builds the messages that show a game. Each function takes a [`Viewer`], and leaves out what that viewer may not see.

use std::time::Duration;

use uuid::Uuid;

use super::{
    board, duration, end_reason, evaluation, kind, outcome, side, sides, stderr_tail, time_control, timestamp,
};
use crate::auth::StderrAccess;
use crate::game::{AcceptedMove, Departure, Evaluation, Event, EventKind, Record, Rejection, State, Turn};
use crate::rules::{SeenMove, Side, Viewer};
use crate::text;
use crate::wire::pb;
use crate::wire::pb::game_event::Kind;

/// A game without its moves or stderr, as a list shows it to anyone.
pub fn listed_game(record: &Record) -> pb::Game {
    let game = snapshot(&record.state(), Vec::new(), viewer_of(record, Viewer::Public), &StderrAccess::Hidden);
    pb::Game { end_time: record.end_time().map(timestamp), ..game }
}

pub fn game(record: &Record, viewer: Viewer, stderr: &StderrAccess) -> pb::Game {
    let viewer = viewer_of(record, viewer);
    let mut state = State::new(record.setup.clone());
    let mut moves = Vec::new();
    for event in &record.events {
        state.apply(event);
        moves.extend(move_of(event, &state, viewer));
    }
    pb::Game { end_time: record.end_time().map(timestamp), ..snapshot(&state, moves, viewer, stderr) }
}

/// All is open once a game has ended.
fn viewer_of(record: &Record, viewer: Viewer) -> Viewer {
    if record.finish().is_some() { viewer.in_replay() } else { viewer }
}

fn snapshot(state: &State, moves: Vec<pb::Move>, viewer: Viewer, stderr: &StderrAccess) -> pb::Game {
    let setup = &state.setup;
    let phase = match state.finish {
        Some(_) => pb::GameState::Finished,
        None if state.has_started() => pb::GameState::Running,
        None => pb::GameState::Waiting,
    };
    let mut seats = setup.sides_by_player().map(|held| seat(state, held, stderr));
    let mut turns = state.turns.iter().map(|turn| turn_started(state, turn));
    pb::Game {
        id: setup.id.to_string(),
        rules: setup.rules.spec().into(),
        kind: kind(setup.kind()),
        state: phase.into(),
        player1: seats.next(),
        player2: seats.next(),
        more_players: seats.collect(),
        time_control: Some(time_control(setup.time_control)),
        board: Some(board(state.position.board(viewer))),
        moves,
        current_turn: turns.next(),
        more_turns: turns.collect(),
        sealed_moves: state.sealed().iter().map(|sealed| move_sealed(state, sealed, viewer)).collect(),
        departures: state.departures().iter().map(|departure| side_left(state, departure, viewer)).collect(),
        outcome: state.outcome().map(|ended| outcome(ended, setup)),
        last_sequence: state.sequence,
        create_time: Some(timestamp(setup.created)),
        // Only the log has it.
        end_time: None,
        labels: setup.labels.clone(),
        seed: state.finish.as_ref().map(|_| setup.seed),
        illegal_moves_allowed: setup.illegal_moves_allowed,
        ladder: setup.ladder().unwrap_or_default().into(),
        start_position: setup.opening.start_position().unwrap_or_default().into(),
        challenger: setup.challenger().unwrap_or_default().into(),
    }
}

/// `state` must end with `event`.
pub fn event(event: &Event, state: &State, viewer: Viewer, stderr: &StderrAccess) -> pb::GameEvent {
    let setup = &state.setup;
    let kind = match &event.kind {
        EventKind::Created => {
            let game = snapshot(state, Vec::new(), viewer, &StderrAccess::Hidden);
            Kind::GameCreated(pb::GameCreated { game: Some(game.into()) })
        }
        &EventKind::TurnStarted { side, extra } => {
            Kind::TurnStarted(turn_started(state, &Turn { side, announced: event.time, extra }))
        }
        EventKind::MoveSealed(sealed) => Kind::MoveSealed(move_sealed(state, sealed, viewer)),
        EventKind::OpeningMove(_) | EventKind::MovePlayed { .. } => Kind::MovePlayed(pb::MovePlayed {
            r#move: move_of(event, state, viewer),
            board: Some(board(state.position.board(viewer))),
        }),
        EventKind::MoveRejected(rejection) => Kind::MoveRejected(move_rejected(state, rejection, viewer)),
        EventKind::SideLeft(departure) => Kind::SideLeft(side_left(state, departure, viewer)),
        EventKind::Finished(finish) => {
            let mut seats = setup.sides_by_player().map(|held| seat(state, held, stderr));
            Kind::GameFinished(pb::GameFinished {
                outcome: Some(outcome(&finish.outcome, setup)),
                player1: seats.next(),
                player2: seats.next(),
                more_players: seats.collect(),
                seed: setup.seed,
            })
        }
    };
    pb::GameEvent {
        game_id: setup.id.to_string(),
        sequence: state.sequence,
        time: Some(timestamp(event.time)),
        kind: Some(kind),
    }
}

/// The turn of `mover`, who must be the only one to get it. A brief turn leaves out what a bot can work out.
pub fn turn(state: &State, mover: Side, time_left: Option<Duration>, is_brief: bool) -> pb::Turn {
    let setup = &state.setup;
    let position = &state.position;
    let viewer = Viewer::Seat(mover);
    let is_classic = setup.kind().is_classic();
    let has_position = !is_brief || !is_classic;
    let opponent = setup.opponent_of(mover);
    let mut turn = pb::Turn {
        // This runs for every move, and `to_string` is slower.
        game_id: setup.id.0.as_hyphenated().encode_lower(&mut Uuid::encode_buffer()).to_owned(),
        rules: setup.rules.spec().into(),
        kind: kind(setup.kind()),
        ply: position.ply_of(mover),
        side: side(mover),
        time_left: time_left.map(duration),
        last_move: position.last_move(viewer).map(|last| last.text).unwrap_or_default(),
        board: has_position.then(|| board(position.board(viewer))),
        legal_moves: if has_position { position.legal_moves(mover) } else { Vec::new() },
        observation: position.observation(mover).unwrap_or_default().into(),
        time_control: Some(time_control(*setup.time_control_of(mover))),
        clock: state.clocks[mover].map(duration),
        opponent_clock: opponent.and_then(|opponent| state.clocks[opponent]).map(duration),
        opponent: opponent.map(|opponent| setup.entrants[opponent].name.clone()).unwrap_or_default(),
        sides: sides(setup),
        start_position: position.start_position().unwrap_or_default().into(),
        ..pb::Turn::default()
    };
    if !is_classic {
        let known = position.start_of_last_step_of(mover);
        let untimed = |(ply, seen)| pb::Move { ply, ..seen_move(seen) };
        turn.new_moves = (known..).zip(position.moves_since(known as usize, viewer)).map(untimed).collect();
    }
    if !is_brief {
        add_history(&mut turn, state, mover);
    }
    turn
}

/// Gives a brief turn of `mover` all the moves so far.
pub fn add_history(turn: &mut pb::Turn, state: &State, mover: Side) {
    let viewer = Viewer::Seat(mover);
    if state.setup.kind().is_classic() {
        turn.history = state.position.history(viewer);
    } else {
        let moves = state.position.moves_since(0, viewer).into_iter();
        (turn.history_sides, turn.history) = moves.map(|seen| (side(seen.side), seen.text)).unzip();
    }
}

fn seen_move(seen: SeenMove) -> pb::Move {
    pb::Move { side: side(seen.side), notation: seen.text, ..pb::Move::default() }
}

fn move_of(event: &Event, state: &State, viewer: Viewer) -> Option<pb::Move> {
    let (think_time, reported) = match event.kind {
        EventKind::OpeningMove(_) => (None, Evaluation::default()),
        EventKind::MovePlayed { think_time, evaluation, .. } => (Some(duration(think_time.into())), evaluation),
        _ => return None,
    };
    // While the game runs, it would help the opponent.
    let evaluation = if let Viewer::Replay(_) = viewer { evaluation(reported) } else { None };
    let seen = state.position.last_move(viewer)?;
    let clock = state.clocks[seen.side].map(duration);
    Some(pb::Move { ply: state.ply() - 1, think_time, clock, evaluation, ..seen_move(seen) })
}

fn turn_started(state: &State, turn: &Turn) -> pb::TurnStarted {
    let deadline = state.turn_limit(turn.side).map(|limit| timestamp(turn.announced + limit));
    pb::TurnStarted { ply: state.position.ply_of(turn.side), side: side(turn.side), deadline }
}

fn move_sealed(state: &State, sealed: &AcceptedMove, viewer: Viewer) -> pb::MoveSealed {
    let notation = if viewer.sees_secrets_of(sealed.side) { sealed.text.to_string() } else { String::new() };
    pb::MoveSealed { ply: state.position.ply_of(sealed.side), side: side(sealed.side), notation }
}

fn move_rejected(state: &State, rejection: &Rejection, viewer: Viewer) -> pb::MoveRejected {
    let mut rejected = pb::MoveRejected {
        ply: state.position.ply_of(rejection.side),
        side: side(rejection.side),
        ..pb::MoveRejected::default()
    };
    let is_secret = state.setup.kind().is_hidden || state.is_simultaneous_step();
    if is_secret && !viewer.sees_secrets_of(rejection.side) {
        rejected.message = format!("{} sent a move that was rejected", state.setup.who(rejection.side));
    } else {
        rejected.text = text::cut(&rejection.text, Rejection::MAX_TEXT_BYTES).into();
        rejected.message.clone_from(&rejection.message);
    }
    rejected
}

fn side_left(state: &State, departure: &Departure, viewer: Viewer) -> pb::SideLeft {
    pb::SideLeft {
        side: side(departure.side),
        reason: end_reason(departure.reason).into(),
        detail: departure.detail.to_string(),
        message: departure.cause_for(&state.setup, viewer),
    }
}

fn seat(state: &State, held: Side, stderr: &StderrAccess) -> pb::Seat {
    let entrant = &state.setup.entrants[held];
    let finish = state.finish.as_ref();
    let (stderr_tail, stderr_turns) = match finish {
        Some(finish) if stderr.shows(entrant) => stderr_tail(finish.stderr[held].clone()),
        _ => Default::default(),
    };
    pb::Seat {
        name: entrant.name.clone(),
        bot: entrant.bot.clone().unwrap_or_default(),
        side: side(held),
        clock: state.clocks[held].map(duration),
        time_control: entrant.time_control.as_deref().copied().map(time_control),
        stderr_tail,
        stderr_turns,
        bot_version: finish.and_then(|finish| finish.versions[held].as_deref()).unwrap_or_default().into(),
        usage: finish.and_then(|finish| finish.usage[held].as_deref()).map(|&usage| usage.into()),
    }
}
