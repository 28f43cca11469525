//! Openings as people write them.

use std::path::Path;

use super::{Result, values};
use crate::bots::gomocup;
use crate::game;
use crate::rules::{Mnk, Point, Rules};

/// The moves of one opening: a list of moves, of offsets from the centre, or of points with nothing between them.
pub fn split_moves(rules: &Rules, line: &str) -> std::result::Result<Vec<String>, String> {
    let Some(shape) = rules.as_mnk() else { return Ok(listed_moves(rules, line)) };
    let words = || line.split(|c: char| matches!(c, ',' | ';') || c.is_whitespace()).filter(|word| !word.is_empty());
    match words().map(str::parse).collect::<std::result::Result<Vec<i32>, _>>() {
        Ok(offsets) => points_at(shape, &offsets),
        Err(_) => Ok(words().flat_map(points_in).collect()),
    }
}

fn points_at(shape: Mnk, offsets: &[i32]) -> std::result::Result<Vec<String>, String> {
    let (pairs, []) = offsets.as_chunks() else {
        return Err(format!("offsets from the centre come in pairs x,y, and the count here is {}", offsets.len()));
    };
    let point = |&[x, y]: &[i32; 2]| {
        let place = [i64::from(shape.width / 2) + i64::from(x), i64::from(shape.height / 2) + i64::from(y)];
        let off =
            || format!("{x},{y}, as an offset from the centre, is off the {}×{} board", shape.width, shape.height);
        gomocup::to_point(shape, place).map(Point::name).ok_or_else(off)
    };
    pairs.iter().map(point).collect()
}

/// `h8j10` is two points. A word that is not all points stays whole, to be refused as it was written.
fn points_in(word: &str) -> Vec<String> {
    let pieces = word.as_bytes().chunk_by(|_, next| next.is_ascii_digit());
    let point = |piece| str::from_utf8(piece).ok().filter(|piece| Point::parse(piece).is_some()).map(Into::into);
    pieces.map(point).collect::<Option<_>>().unwrap_or_else(|| vec![word.into()])
}

/// Commas and semicolons separate moves. So do spaces, once the words before them make up a move.
fn listed_moves(rules: &Rules, list: &str) -> Vec<String> {
    let words_in_move = rules.start().moves().first().map_or(1, |&legal| rules.notation(legal).split(' ').count());
    let moves_in = |part: &str| {
        part.split_whitespace()
            .collect::<Vec<_>>()
            .chunks(words_in_move)
            .map(|words| words.join(" "))
            .collect::<Vec<_>>()
    };
    list.split([',', ';']).flat_map(moves_in).collect()
}

/// Checks one opening, and gives it in canonical notation.
pub fn parse(rules: &Rules, line: &str) -> std::result::Result<Vec<String>, String> {
    game::check_opening(rules, &split_moves(rules, &line.replace('"', " "))?).map(|moves| rules.notations(&moves))
}

/// One opening a line; `#` starts a comment. Fails with every bad line.
pub fn read(rules: &Rules, path: &Path) -> Result<Vec<Vec<String>>> {
    let (mut openings, mut problems) = (Vec::new(), Vec::new());
    for (number, line) in (1..).zip(values::text_file(path)?.replace("\r\n", "\n").split(['\n', '\r'])) {
        match parse(rules, line.split('#').next().unwrap_or_default()) {
            Ok(moves) if moves.is_empty() => {}
            Ok(moves) => openings.push(moves),
            Err(why) => problems.push(format!("{}:{number}: {why}", path.display())),
        }
    }
    if openings.is_empty() && problems.is_empty() {
        problems.push(format!("{} holds no opening", path.display()));
    }
    if problems.is_empty() { Ok(openings) } else { Err(super::Error(problems.join("\n"))) }
}
