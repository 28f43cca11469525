//! `/game-state`, in the form of the CS4341 Game Referee's.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde_json::{Value, json};

use super::WebState;
use super::replies::{self, WebResult};
use crate::game::{EndReason, EventKind, Record};
use crate::rules::{Board, Ply, Point, Side, Viewer};
use crate::wire::json_line;

pub async fn get(State(state): State<Arc<WebState>>) -> WebResult {
    let Some(id) = state.settings.cs4341_game else { return Ok(StatusCode::NOT_FOUND.into_response()) };
    let record = state.node.finder.game(id).await?.record();
    replies::json(&state.node, state.node.executor.heavy.run(move || Ok(json_line(&describe(&record)))).await?)
}

fn marks(board: &Board) -> impl Iterator<Item = (String, char)> {
    let rows = (0..).zip(board.rows.iter().rev());
    rows.flat_map(|(row, marks)| {
        (0..).zip(marks.chars()).map(move |(column, mark)| (Point { column, row }.to_string(), mark))
    })
}

fn describe(record: &Record) -> Value {
    let state = record.state();
    let board = state.position.board(Viewer::Public);
    // Only Lasker Morris has hands, and only tic-tac-toe writes its colours in capitals.
    let has_hands = board.hands.is_some();
    let colour = |side: Side| if has_hands { side.colour().to_owned() } else { side.colour().to_uppercase() };
    let owner = |mark| Side::BOTH.into_iter().find(|side| side.mark() == mark).map(colour);
    let points = |board: &Board| Value::from_iter(marks(board).map(|(point, mark)| (point, owner(mark))));
    let hands = |board: &Board| json!(board.hands.map(|hands| json!({ "blue": hands.x, "orange": hands.o })));

    let mut position = record.setup.opening.start();
    let mut moves = Vec::new();
    let mut boards = Vec::new();
    for &played in state.position.compiled_moves() {
        let mut entry = json!({ "move": position.notation(played), "player": colour(position.to_move()) });
        position.apply(&Ply::Compiled(played));
        let after = position.board(Viewer::Public);
        if has_hands {
            entry["board"] = points(&after);
            entry["hands"] = hands(&after);
        }
        moves.push(entry);
        boards.push(after);
    }
    // The original does not pass the turn after the last move.
    let has_ended_on_the_board = state.position.ending().is_some();
    let to_move = state.position.to_move();
    let mut described = json!({
        "board": points(&board),
        "currentPlayer": colour(if has_ended_on_the_board { !to_move } else { to_move }),
        "isGameOver": state.finish.is_some(),
        "endMessage": end_message(record, colour),
        "history": { "moves": moves, "boards": Value::from_iter(boards.iter().map(points)) },
    });
    if has_hands {
        described["invalidFields"] = marks(&board).filter(|&(_, mark)| mark == ' ').map(|(point, _)| point).collect();
        described["playerHands"] = hands(&board);
        described["history"]["hands"] = boards.iter().map(hands).collect();
    }
    described
}

fn end_message(record: &Record, colour: impl Fn(Side) -> String) -> Option<String> {
    let outcome = record.outcome()?;
    outcome.places.as_ref()?;
    let Some(winner) = outcome.winner() else { return Some("Draw!".into()) };
    let rejected = record.events.iter().rev().find_map(|event| match &event.kind {
        EventKind::MoveRejected(rejection) => Some(rejection.text.as_str()),
        _ => None,
    });
    let why = match (outcome.reason, &*outcome.detail) {
        (EndReason::Rules, "too_few_stones") => "Ran out of pieces!".into(),
        (EndReason::Rules, "no_legal_move") => "No valid moves available!".into(),
        (EndReason::Rules, _) => "Three in a row!".into(),
        (EndReason::Timeout, _) => "Time out!".into(),
        (EndReason::IllegalMove, _) => format!("Invalid move {}!", rejected.unwrap_or_default()),
        _ => "Player failed!".into(),
    };
    Some(format!("END: {} WINS! {} LOSES! {why}", colour(winner), colour(!winner)))
}
