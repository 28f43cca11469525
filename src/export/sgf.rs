//! Writes games of Go and gomoku in the Smart Game Format.

use std::fmt::Write;

use super::checked_game::{self, is_adjudicated, seconds};
use crate::rules::{Compiled, Go, Mnk, Point};
use crate::text::printable;
use crate::wire::{decode, pb};

/// The game as one line of SGF. `None` unless its rules are Go, or five in a line.
pub fn game(game: &pb::Game) -> Option<String> {
    let rules: Compiled = game.rules.parse().ok()?;
    match rules.as_go() {
        Some(go) => go_game(game, &rules, go),
        None => gomoku_game(game, rules.as_mnk().filter(|shape| shape.k == 5)?),
    }
}

fn gomoku_game(game: &pb::Game, Mnk { width, height, .. }: Mnk) -> Option<String> {
    let size = if width == height { width.to_string() } else { format!("{width}:{height}") };
    let mut text = format!("(;FF[4]GM[4]CA[UTF-8]SZ[{size}]{}RU[{}]", game_info(game, ""), escaped(&game.rules));
    for played in &game.moves {
        let point = Point::parse(&played.notation).filter(|point| point.row < height)?;
        let _ = write!(text, ";{}[{}]", colour(played.side()), letters(point, height));
    }
    Some(text + ")")
}

fn go_game(game: &pb::Game, rules: &Compiled, go: Go) -> Option<String> {
    let moves = checked_game::moves(rules, game)?;
    let info = game_info(game, &go.margin_after(&moves).abs().to_string());
    let mut text = format!("(;FF[4]GM[1]CA[UTF-8]SZ[{}]KM[{}]{info}RU[Tromp-Taylor]", go.size, go.komi());
    if let Some(time) = checked_game::create_time(game) {
        let _ = write!(text, "DT[{}]", time.format("%Y-%m-%d"));
    }
    // SGF has one time control for both players.
    let [for_black, for_white] = checked_game::time_controls(game).map(time_control);
    if for_black == for_white {
        text += &for_black;
    }
    for (played, legal) in game.moves.iter().zip(moves) {
        let colour = colour(played.side());
        let point = Go::point_of(legal).map(|point| letters(point, go.size)).unwrap_or_default();
        let _ = write!(text, ";{colour}[{point}]");
        if let Some(left) = seconds(played.clock) {
            let _ = write!(text, "{colour}L[{left}]");
        }
    }
    Some(text + ")")
}

/// The players, the result and the game's id.
fn game_info(game: &pb::Game, margin: &str) -> String {
    let [black, white] = decode::seats_of_x_and_o(game).map(|seat| escaped(&seat.name));
    let mut text = format!("PB[{black}]PW[{white}]");
    if let Some(outcome) = &game.outcome {
        let _ = write!(text, "RE[{}]GC[{}]", result(outcome, margin), escaped(&outcome.message));
    }
    text + &format!("GN[{}]", escaped(&game.id))
}

fn time_control(control: pb::TimeControl) -> String {
    let increment = seconds(control.increment).filter(|&increment| increment > 0.0);
    let mut overtime = Vec::from_iter(increment.map(|increment| format!("{increment} fischer")));
    overtime.extend(seconds(control.move_timeout).map(|limit| format!("at most {limit} s a move")));
    let mut text = seconds(control.initial).map(|initial| format!("TM[{initial}]")).unwrap_or_default();
    if !overtime.is_empty() {
        let _ = write!(text, "OT[{}]", overtime.join(", "));
    }
    text
}

/// SGF counts rows from the top.
fn letters(point: Point, height: u8) -> String {
    [point.column, height - 1 - point.row].map(|index| char::from(b'a' + index)).iter().collect()
}

fn colour(side: pb::Side) -> char {
    if side == pb::Side::X { 'B' } else { 'W' }
}

/// `margin` is for a win by the rules, and may be empty.
fn result(outcome: &pb::Outcome, margin: &str) -> String {
    let how = match outcome.reason() {
        pb::EndReason::Rules if is_adjudicated(outcome) => "",
        pb::EndReason::Rules => margin,
        pb::EndReason::Timeout => "T",
        pb::EndReason::Resigned => "R",
        _ => "F",
    };
    match outcome.winner() {
        pb::Side::Unspecified if outcome.draw => "0".into(),
        pb::Side::Unspecified => "Void".into(),
        winner => format!("{}+{how}", colour(winner)),
    }
}

fn escaped(text: &str) -> String {
    printable(text).replace('\\', r"\\").replace(']', r"\]")
}
