//! Openings as people write them.

use std::path::Path;

use super::{Result, values};
use crate::game;
use crate::rules::Rules;

/// Commas and semicolons separate moves. So do spaces, once the words before them make up a move.
pub fn split_moves(rules: &Rules, list: &str) -> Vec<String> {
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
    game::check_opening(rules, &split_moves(rules, &line.replace('"', " "))).map(|moves| rules.notations(&moves))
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
