//! Reads a book in Portable Game Notation. Each game's main line is one opening.

use std::path::Path;

use super::book::{BookBuilder, numbered_lines};
use super::chess_line;
use super::movetext::{MovetextScanner, MovetextToken};
use crate::config::Result;
use crate::rules::{Opening, Position, Rules, Side};
use crate::text::quoted;

/// Values of the `Variant` tag that mean ordinary chess.
const USUAL_VARIANTS: [&str; 6] = ["", "standard", "normal", "chess", "from position", "fromposition"];

/// Whether an opening in `text` may go on over several lines. Otherwise each line is one opening.
pub fn is_pgn(path: &Path, text: &str) -> bool {
    let lines = || numbered_lines(text).map(|(_, line)| line).filter(|line| chess_line::has_content(line));
    let telling = lines().find(|line| line.starts_with('[') || chess_line::names_position(line));
    if let Some(line) = telling {
        return line.starts_with('[');
    }

    // Without tags, results or move numbers must show where each game ends.
    let is_named_pgn = is_named_pgn(path);
    let mut scanner = if is_named_pgn { MovetextScanner::default() } else { MovetextScanner::for_one_line() };
    let mut last_token = None;
    let mut numbered_count = 0;
    let mut has_broken_line = false;
    for mut line in lines() {
        has_broken_line |=
            chess_line::is_continuation(line) || matches!(last_token, Some(MovetextToken::Number { .. }));
        let mut has_number = false;
        while let Some(token) = scanner.next_token(&mut line) {
            has_number |= matches!(token, MovetextToken::Number { .. });
            last_token = Some(token);
        }
        if scanner.unclosed().is_some() {
            return true;
        }
        numbered_count += usize::from(has_number);
    }
    let ends_with_result = last_token == Some(MovetextToken::GameEnd);
    if is_named_pgn {
        ends_with_result || numbered_count > 0
    } else {
        has_broken_line && (ends_with_result || numbered_count == lines().count())
    }
}

/// For a text that is [not PGN](is_pgn): whether results or gaps suggest that an opening has several lines.
pub fn has_unclear_ends(path: &Path, text: &str) -> bool {
    let mut lines_with_result = 0;
    let mut lines_without = 0;
    let mut paragraphs = 0;
    let mut is_after_gap = true;
    let mut do_all_start_at_move_1 = true;
    for (_, mut line) in numbered_lines(text) {
        is_after_gap |= !chess_line::has_content(line);
        if !chess_line::has_content(line) || chess_line::names_position(line) {
            continue;
        }
        paragraphs += usize::from(std::mem::take(&mut is_after_gap));
        let mut scanner = MovetextScanner::for_one_line();
        let mut tokens = std::iter::from_fn(|| scanner.next_token(&mut line)).peekable();
        do_all_start_at_move_1 &= tokens.peek() == Some(&MovetextToken::Number { number: 1, is_for_black: false });
        match tokens.last() {
            Some(MovetextToken::GameEnd) => lines_with_result += 1,
            _ => lines_without += 1,
        }
    }
    let has_paragraphs = is_named_pgn(path) && (2..lines_with_result + lines_without).contains(&paragraphs);
    !do_all_start_at_move_1 && (has_paragraphs || (lines_with_result > 1 && lines_without > 0))
}

fn is_named_pgn(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pgn"))
}

pub fn read(rules: &Rules, text: &str, book: &mut BookBuilder<'_>) -> Result {
    let mut reader = PgnReader { rules, book, game: PgnGame::default() };
    let mut scanner = MovetextScanner::default();
    let mut opened_at = 0;
    for (number, line) in numbered_lines(text) {
        // A comment may have lines that look like tags, but hardly one that looks like a game's first.
        let is_in_comment = scanner.is_in_comment() && !line.starts_with("[Event \"");
        if !is_in_comment && line.starts_with(['%', '#']) {
            continue;
        }
        let mut rest = line;
        if !is_in_comment && line.starts_with('[') {
            if let Some(problem) = std::mem::take(&mut scanner).unclosed() {
                reader.reject(opened_at, problem)?;
            }
            rest = reader.read_tags(number, line)?;
        }
        if scanner.unclosed().is_none() {
            opened_at = number;
        }
        while let Some(token) = scanner.next_token(&mut rest) {
            reader.read_token(number, token)?;
            opened_at = number;
        }
    }
    if let Some(problem) = scanner.unclosed() {
        reader.reject(opened_at, problem)?;
    }
    reader.end_game()
}

struct PgnReader<'a, 'path> {
    rules: &'a Rules,
    book: &'a mut BookBuilder<'path>,
    game: PgnGame,
}

/// What has been read of one game.
#[derive(Default)]
struct PgnGame {
    /// `None` until it has a `FEN` tag or a move.
    position: Option<Position>,
    /// As they were written.
    moves: Vec<String>,
    has_event_tag: bool,
    has_fen_tag: bool,
    has_movetext: bool,
    /// It has a problem, so the rest of it is skipped.
    is_rejected: bool,
}

impl PgnReader<'_, '_> {
    /// Returns what follows the tags on their line.
    fn read_tags<'line>(&mut self, line_number: usize, mut rest: &'line str) -> Result<&'line str> {
        while rest.starts_with('[') {
            if self.game.has_movetext {
                self.end_game()?;
            }
            let Some((name, value, after)) = split_tag(rest) else {
                self.reject(line_number, &format!("{} is not a tag, such as [Event \"name\"]", quoted(rest)))?;
                return Ok("");
            };
            self.read_tag(line_number, name, value.trim())?;
            rest = after.trim_start();
        }
        Ok(rest)
    }

    fn read_tag(&mut self, line_number: usize, name: &str, value: &str) -> Result {
        let is_event = name.eq_ignore_ascii_case("Event");
        let is_fen = name.eq_ignore_ascii_case("FEN") && !value.is_empty();
        // Where games have neither moves nor results, only a tag that comes again shows the next one.
        if (is_event && self.game.has_event_tag) || (is_fen && self.game.has_fen_tag) {
            self.end_game()?;
        }
        self.game.has_event_tag |= is_event;
        self.game.has_fen_tag |= is_fen;
        if is_fen {
            match Opening::set_up(self.rules, value) {
                Ok(position) => self.game.position = Some(position),
                Err(error) => self.reject(line_number, &error.to_string())?,
            }
        } else if name.eq_ignore_ascii_case("Variant") && !USUAL_VARIANTS.contains(&&*value.to_lowercase()) {
            self.reject(line_number, &format!("the game is of the variant {}, not of chess", quoted(value)))?;
        }
        Ok(())
    }

    fn read_token(&mut self, line_number: usize, token: MovetextToken<'_>) -> Result {
        match token {
            MovetextToken::GameEnd => return self.end_game(),
            MovetextToken::Number { number: 1, is_for_black: false } if self.is_past_first_move() => self.end_game()?,
            MovetextToken::Number { .. } => {}
            MovetextToken::Move(written) => self.play(line_number, written)?,
            MovetextToken::Stray(bracket) => self.reject(line_number, &format!("a {bracket} closes nothing"))?,
        }
        self.game.has_movetext = true;
        Ok(())
    }

    /// If so, the number 1 starts another game. A game that Black began may still be numbered from 1 after that move.
    fn is_past_first_move(&self) -> bool {
        let has_black_begun = self.game.position.as_ref().is_some_and(|position| position.side_at(0) == Some(Side::O));
        self.game.moves.len() > usize::from(has_black_begun)
    }

    fn play(&mut self, line_number: usize, written: &str) -> Result {
        let game = &mut self.game;
        if game.is_rejected {
            return Ok(());
        }
        if game.position.is_none() {
            game.position = self.rules.compiled().map(Position::from);
        }
        game.moves.push(written.into());
        match game.position.as_mut().map(|position| Opening::play_step(position, &game.moves)) {
            Some(Err(error)) => self.reject(line_number, &error.to_string()),
            _ => Ok(()),
        }
    }

    /// Reports a game's first problem.
    fn reject(&mut self, line_number: usize, why: &str) -> Result {
        if std::mem::replace(&mut self.game.is_rejected, true) { Ok(()) } else { self.book.report(line_number, why) }
    }

    fn end_game(&mut self) -> Result {
        match std::mem::take(&mut self.game) {
            PgnGame { position: Some(position), is_rejected: false, .. } => {
                self.book.add(&Opening::from(&position).to_line())
            }
            _ => Ok(()),
        }
    }
}

/// The name and the value of the tag that starts `text`, and the text after it. Quotes in the value need no escape.
fn split_tag(text: &str) -> Option<(&str, &str, &str)> {
    let (name, rest) = text.strip_prefix('[')?.split_once('"')?;
    let mut ends = rest.match_indices('"').filter_map(|(at, _)| {
        let after = rest[at + 1..].trim_start().strip_prefix(']')?;
        let is_escaped = (at - rest[..at].trim_end_matches('\\').len()) % 2 == 1;
        // A Windows folder's name may end in a backslash that escapes nothing.
        (!is_escaped || after.is_empty()).then_some((at, after))
    });
    let (end, after) = ends.next()?;
    Some((name.trim(), &rest[..end], after))
}
