//! Parses openings: from a file, from a list in a config file, or from a flag.

mod book;
mod chess_line;
mod movetext;
mod pgn;
#[cfg(test)]
mod tests;

use std::path::Path;

use self::book::BookBuilder;
use super::Result;
use super::toml_file::TomlItem;
use crate::bots::gomocup;
use crate::rules::{Mnk, Move, Opening, OpeningLine, Point, Position, Rules};
use crate::runner::{OpeningList, Openings};

const SEPARATORS: [char; 2] = [',', ';'];

/// More words than any move has.
const MAX_WORDS: usize = 64;

/// Reads the keys `openings` and `random_opening`. `None` if neither is given, or after reporting a problem.
pub(super) fn from_keys(
    rules: &Rules,
    listed: Option<&TomlItem<'_>>,
    random: Option<&TomlItem<'_>>,
) -> Option<Openings> {
    let Some(item) = listed else {
        let plies = random?.number(0..=1000)?;
        return (plies > 0).then_some(Openings::RandomPlies(plies));
    };
    if let Some(random) = random {
        random.report("excludes `openings`; give one or the other");
    }
    if item.is_string() {
        return match read(rules, &item.path()?) {
            Ok(openings) => Some(Openings::List(openings)),
            Err(error) => {
                for line in error.to_string().lines() {
                    item.report(line);
                }
                None
            }
        };
    }
    // Collected first, so that every bad opening is reported.
    let parsed: Vec<_> = item.strings()?.iter().map(|line| item.check(parse(rules, line))).collect();
    parsed.into_iter().collect::<Option<_>>().map(Openings::List)
}

/// Reads one opening, without checking it.
pub fn split(rules: &Rules, line: &str) -> std::result::Result<OpeningLine, String> {
    if rules.is_chess() {
        return chess_line::split(line);
    }
    split_moves(rules, line).map(OpeningLine::from)
}

/// `line` lists moves, offsets from the centre, or points with nothing between them.
fn split_moves(rules: &Rules, line: &str) -> std::result::Result<Vec<String>, String> {
    let Some(shape) = rules.as_mnk() else { return listed_moves(rules, line) };
    let words = || line.split(is_gap).filter(|word| !word.is_empty());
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

/// `h8j10` is two points. A word that is not all points stays whole, so that the error quotes it as it was written.
fn points_in(word: &str) -> Vec<String> {
    let pieces = word.as_bytes().chunk_by(|_, next| next.is_ascii_digit());
    let point = |piece| str::from_utf8(piece).ok().filter(|piece| Point::parse(piece).is_some()).map(Into::into);
    pieces.map(point).collect::<Option<_>>().unwrap_or_else(|| vec![word.into()])
}

/// Commas and semicolons separate moves. So do spaces, once the words before them make up a move.
fn listed_moves(rules: &Rules, list: &str) -> std::result::Result<Vec<String>, String> {
    if matches!(rules, Rules::Unknown(_)) || !rules.kind().is_classic() {
        // The legal moves are not known, or depend on the deal and the players. So split only at semicolons, or failing that commas, or failing that spaces.
        let separator = [';', ','].into_iter().find(|&separator| list.contains(separator)).unwrap_or(' ');
        return Ok(list.split(separator).map(str::trim).filter(|text| !text.is_empty()).map(Into::into).collect());
    }

    if rules.compiled().is_some() {
        return Ok(split_by_word_count(list, rules.example_move().split(' ').count()));
    }

    let mut position = Position::start(rules).map_err(|error| error.to_string())?;
    let words_in_move = position.legal_moves(position.to_move()).first().map_or(1, |first| first.split(' ').count());
    let mut rest = list.trim_matches(is_gap);
    let mut moves = Vec::new();
    // A script's moves may differ in length and may contain commas, so the longest legal move is taken.
    while let Some((end, legal)) = longest_legal_move(&position, rest) {
        moves.push(position.notation(legal));
        position.play(legal).map_err(|error| error.to_string())?;
        rest = rest[end..].trim_start_matches(is_gap);
    }
    moves.extend(split_by_word_count(rest, words_in_move));
    Ok(moves)
}

fn is_gap(c: char) -> bool {
    c.is_whitespace() || SEPARATORS.contains(&c)
}

/// The longest legal move at the start of `text`, with the offset at which it ends.
fn longest_legal_move(position: &Position, text: &str) -> Option<(usize, Move)> {
    let ends = text.match_indices(is_gap).map(|(at, _)| at).chain([text.len()]);
    ends.take(MAX_WORDS).filter_map(|end| Some((end, position.parse(&text[..end]).ok()?))).last()
}

fn split_by_word_count(list: &str, words_in_move: usize) -> Vec<String> {
    let moves_in = |part: &str| {
        let words: Vec<_> = part.split_whitespace().collect();
        words.chunks(words_in_move).map(|words| words.join(" ")).collect::<Vec<_>>()
    };
    list.split(SEPARATORS).flat_map(moves_in).collect()
}

/// Checks one opening, and gives it in canonical notation.
pub fn parse(rules: &Rules, line: &str) -> std::result::Result<OpeningLine, String> {
    let line = if rules.is_chess() { split(rules, line)? } else { split(rules, &line.replace('"', " "))? };
    if matches!(rules, Rules::Unknown(_)) {
        return Ok(line);
    }
    Opening::play(rules, &line).map(|position| Opening::from(&position).to_line()).map_err(|error| error.to_string())
}

/// Reads a file with one opening on each line, where `#` starts a comment. A chess book may also be PGN. The error
/// lists the first bad lines.
pub fn read(rules: &Rules, path: &Path) -> Result<OpeningList> {
    let bytes = book::read_file(path)?;
    if rules.is_chess() {
        // Old books have Latin-1 in their tags and comments, which are skipped.
        return read_chess(rules, path, &encoding_rs::UTF_8.decode(&bytes).0);
    }
    let text = super::values::text_of(&bytes, path)?;
    let mut book = BookBuilder::for_lines(path, &text)?;
    for (number, line) in book::numbered_lines(&text) {
        match parse(rules, line.split('#').next().unwrap_or_default()) {
            Ok(opening) if opening.is_empty() => {}
            Ok(opening) => book.add(&opening)?,
            Err(why) => book.report(number, &why)?,
        }
    }
    book.finish(rules)
}

fn read_chess(rules: &Rules, path: &Path, text: &str) -> Result<OpeningList> {
    if pgn::is_pgn(path, text) {
        let mut book = BookBuilder::new(path);
        pgn::read(rules, text, &mut book)?;
        return book.finish(rules);
    }
    let mut book = BookBuilder::for_lines(path, text)?;
    let lines = || book::numbered_lines(text).filter(|(_, line)| chess_line::has_content(line));
    let has_unclear_ends = pgn::has_unclear_ends(path, text);
    for (number, line) in lines() {
        match parse(rules, line) {
            _ if has_unclear_ends && !chess_line::names_position(line) => {
                book.report(
                    number,
                    "it is not clear where this opening ends; end each one with *, in a file named .pgn",
                )?;
            }
            _ if chess_line::is_continuation(line) => {
                book.report(number, "the opening starts after move 1; end each opening that has several lines with *")?;
            }
            // A line that spells out the usual start is an opening too.
            Ok(opening) if opening.is_empty() && !chess_line::names_position(line) => {}
            Ok(opening) => book.add(&opening)?,
            Err(why) => book.report(number, &why)?,
        }
    }
    book.finish(rules)
}
