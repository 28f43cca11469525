//! Reads a chess opening that is on one line: a position in FEN or EPD, moves, or a position and then moves.

use super::movetext::{MovetextScanner, MovetextToken};
use crate::rules::{ChessPosition, CompiledPosition, MoveFault, OpeningLine};

/// The EPD opcodes that books have, other than the comments. These are known even with no semicolon after them.
const OPCODES: [&str; 12] = ["acd", "acn", "acs", "am", "bm", "ce", "dm", "eco", "fmvn", "hmvc", "id", "pv"];

/// The fifty-move rule ends every game before this many plies.
const MAX_MOVES: usize = 12_000;

/// False for a blank line or a comment.
pub fn has_content(line: &str) -> bool {
    !line.is_empty() && !line.starts_with(['#', ';', '%'])
}

/// Whether the line starts with a position, even the usual one.
pub fn names_position(line: &str) -> bool {
    let rest = skip_word(line.trim_start_matches('"'), "position");
    let (first, _) = next_word(rest);
    first == "startpos" || first == "fen" || first.matches('/').count() > 2
}

/// Whether the line starts with a move number after the first, as a part of a longer opening would.
pub fn is_continuation(mut line: &str) -> bool {
    matches!(MovetextScanner::for_one_line().next_token(&mut line), Some(MovetextToken::Number { number: 2.., .. }))
}

/// Leaves the position and the moves as they were written, for the rules to check.
pub fn split(line: &str) -> Result<OpeningLine, String> {
    if !names_position(line) {
        return moves_in(line).map(OpeningLine::from);
    }
    let rest = skip_word(line.trim_start_matches('"'), "position");
    if let ("startpos", rest) = next_word(rest) {
        return moves_in(skip_word(rest, "moves")).map(OpeningLine::from);
    }

    let mut rest = skip_word(rest, "fen");
    let mut fields = ["", "", "", "", "0", "1"];
    for (index, field) in fields.iter_mut().enumerate() {
        let (word, after) = next_word(rest);
        let is_counter = index >= 4;
        if is_counter && word.parse::<i64>().is_err() {
            break;
        }
        *field = word;
        rest = after;
    }
    if fields.contains(&"") {
        return Ok(OpeningLine::new(fields[..4].join(" ").trim().into(), Vec::new()));
    }
    if !starts_with_operation(rest) {
        return Ok(OpeningLine::new(fields.join(" "), moves_in(skip_word(rest, "moves"))?));
    }
    // Semicolons inside quotes end no operation.
    for operation in rest.split('"').step_by(2).flat_map(|unquoted| unquoted.split(';')) {
        match next_word(operation) {
            ("hmvc", operand) => fields[4] = operand.trim(),
            ("fmvn", operand) => fields[5] = operand.trim(),
            _ => {}
        }
    }
    Ok(OpeningLine::new(fields.join(" "), Vec::new()))
}

/// The first word, and the text after it.
fn next_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|c: char| c.is_whitespace() || matches!(c, ';' | ',' | '"')).unwrap_or(text.len()))
}

fn skip_word<'a>(text: &'a str, word: &str) -> &'a str {
    let (first, rest) = next_word(text);
    if first == word { rest } else { text }
}

/// Whether EPD's operations follow a position, and not moves.
fn starts_with_operation(rest: &str) -> bool {
    let (word, after) = next_word(rest.trim_start().trim_start_matches(';'));
    match word.as_bytes() {
        // These comments look like pawn moves, so what follows them decides.
        [b'c', b'2'..=b'7'] => {
            let is_quoted = after.trim_start().starts_with('"') && after.matches('"').count() >= 2;
            let (operand, _) = next_word(after);
            is_quoted || (after.contains(';') && !operand.is_empty() && !looks_like_move(operand))
        }
        // The other comments, variations' names, and perft counts.
        [b'c' | b'v' | b'D', b'0'..=b'9'] if rest.contains(';') || word == "c0" => true,
        letters => {
            let is_name = !letters.is_empty() && letters.iter().all(|&byte| byte.is_ascii_alphabetic() || byte == b'_');
            OPCODES.contains(&word) || (is_name && word != "moves" && rest.contains(';'))
        }
    }
}

fn looks_like_move(word: &str) -> bool {
    !ChessPosition::default().parse_written(word).is_err_and(|error| error.fault == MoveFault::Malformed)
}

fn moves_in(mut text: &str) -> Result<Vec<String>, String> {
    let mut scanner = MovetextScanner::for_one_line();
    let mut moves = Vec::new();
    let mut has_ended = false;
    while let Some(token) = scanner.next_token(&mut text) {
        match token {
            MovetextToken::Move(_) if has_ended => {
                return Err("moves follow the result; give each opening a line".into());
            }
            MovetextToken::Move(_) if moves.len() == MAX_MOVES => {
                return Err("the opening is longer than any game".into());
            }
            MovetextToken::Move(written) => moves.push(written.into()),
            MovetextToken::Number { .. } => {}
            MovetextToken::GameEnd => has_ended = true,
            MovetextToken::Stray(bracket) => return Err(format!("a {bracket} closes nothing")),
        }
    }
    scanner.unclosed().map_or(Ok(moves), |problem| Err(problem.into()))
}
