//! Writes games of chess in Portable Game Notation.

use std::fmt::Write;

use super::checked_game::{self, is_adjudicated, seconds};
use crate::rules::{ChessPosition, Compiled, CompiledPosition, Side};
use crate::text::{self, printable};
use crate::wire::pb::evaluation::Score;
use crate::wire::{decode, pb};

/// For movetext. A tag cannot be split, so a long name or position makes a longer line.
const MAX_LINE_BYTES: usize = 79;

/// The game, ending in a newline. `None` unless its rules are chess.
pub fn game(game: &pb::Game) -> Option<String> {
    let rules = game.rules.parse().ok().filter(Compiled::is_chess)?;
    let moves = checked_game::moves(&rules, game)?;
    let mut position = match decode::given(&game.start_position) {
        Some(fen) => ChessPosition::from_fen(fen).ok()?,
        None => ChessPosition::default(),
    };

    let mut movetext = WrappedText::default();
    let mut number = u32::from(position.move_number());
    for (played, legal) in game.moves.iter().zip(moves) {
        let is_white = position.to_move() == Side::X;
        let san = position.san(legal);
        // Black's move needs its number too, since a comment comes before it.
        movetext.push(&format!("{number}{} {san}", if is_white { "." } else { "..." }));
        movetext.push(&comment(played, is_white));
        number += u32::from(!is_white);
        position.play(legal);
    }
    if let Some(outcome) = &game.outcome {
        movetext.push_comment(&outcome.message);
    }
    movetext.push(result(game));
    Some(format!("{}\n{}\n", tags(game), movetext.text))
}

fn tags(game: &pb::Game) -> String {
    let mut text = String::new();
    let mut tag = |name: &str, value: &str| {
        let _ = writeln!(text, "[{name} \"{}\"]", printable(value).replace('\\', r"\\").replace('"', "\\\""));
    };
    let label = |key: &str| game.labels.get(key).map(String::as_str);
    let created = checked_game::create_time(game);
    let [white, black] = decode::seats_of_x_and_o(game);
    tag("Event", decode::given(&game.ladder).or(label("tournament")).unwrap_or("?"));
    tag("Site", "?");
    tag("Date", &created.map_or("????.??.??".into(), |time| time.format("%Y.%m.%d").to_string()));
    tag("Round", "?");
    tag("White", &white.name);
    tag("Black", &black.name);
    tag("Result", result(game));

    if let Some(fen) = decode::given(&game.start_position) {
        tag("SetUp", "1");
        tag("FEN", fen);
    }
    tag("GameId", &game.id);
    if let Some(time) = created {
        tag("UTCTime", &time.format("%H:%M:%S").to_string());
    }
    tag("PlyCount", &game.moves.len().to_string());
    let [for_white, for_black] = checked_game::time_controls(game).map(time_control);
    if for_white == for_black {
        tag("TimeControl", &for_white);
    } else {
        tag("WhiteTimeControl", &for_white);
        tag("BlackTimeControl", &for_black);
    }
    tag("Termination", game.outcome.as_ref().map_or("unterminated", termination));
    text
}

fn result(game: &pb::Game) -> &'static str {
    match game.outcome.as_ref().map(|outcome| (outcome.winner(), outcome.draw)) {
        Some((pb::Side::X, _)) => "1-0",
        Some((pb::Side::O, _)) => "0-1",
        Some((_, true)) => "1/2-1/2",
        _ => "*",
    }
}

fn termination(outcome: &pb::Outcome) -> &'static str {
    match outcome.reason() {
        pb::EndReason::Rules if is_adjudicated(outcome) => "adjudication",
        pb::EndReason::Rules | pb::EndReason::Resigned => "normal",
        pb::EndReason::Timeout => "time forfeit",
        pb::EndReason::IllegalMove => "rules infraction",
        pb::EndReason::PlayerFailed | pb::EndReason::NoShow => "abandoned",
        pb::EndReason::Aborted | pb::EndReason::Unspecified => "unterminated",
    }
}

/// A limit on each move is written as a period of one move.
fn time_control(control: pb::TimeControl) -> String {
    let increment = seconds(control.increment).filter(|&increment| increment > 0.0);
    match (seconds(control.initial), increment, seconds(control.move_timeout)) {
        (Some(initial), Some(increment), _) => format!("{initial}+{increment}"),
        (Some(initial), None, _) => initial.to_string(),
        (None, _, Some(per_move)) => format!("1/{per_move}"),
        (None, _, None) => "-".into(),
    }
}

fn comment(played: &pb::Move, is_white: bool) -> String {
    let Some(think_time) = clock_time(played.think_time) else { return "{book}".into() };
    let mut commands = Vec::from_iter(clock_time(played.clock).map(|clock| format!("[%clk {clock}]")));
    commands.push(format!("[%emt {think_time}]"));
    commands.extend(played.evaluation.and_then(|evaluation| evaluation_command(evaluation, is_white)));
    format!("{{{}}}", commands.join(" "))
}

/// Such as `0:04:59.250`.
fn clock_time(span: Option<pbjson_types::Duration>) -> Option<String> {
    let span = decode::span(span?)?;
    let whole = span.as_secs();
    Some(format!("{}:{:02}:{:02}.{:03}", whole / 3600, whole / 60 % 60, whole % 60, span.subsec_millis()))
}

/// From White's point of view.
fn evaluation_command(evaluation: pb::Evaluation, is_white: bool) -> Option<String> {
    let for_white = |score: i32| if is_white { i64::from(score) } else { -i64::from(score) };
    let score = match evaluation.score? {
        Score::Centipawns(centipawns) => format!("{:.2}", for_white(centipawns) as f64 / 100.0),
        // Zero has no sign to say who is mated.
        Score::Mate(0) => return None,
        Score::Mate(moves) => format!("#{}", for_white(moves)),
    };
    let depth = evaluation.depth.map(|depth| format!(",{depth}")).unwrap_or_default();
    Some(format!("[%eval {score}{depth}]"))
}

#[derive(Default)]
struct WrappedText {
    text: String,
    /// Where the last line starts.
    line_start: usize,
}

impl WrappedText {
    /// Adds `word`, which is not split.
    fn push(&mut self, word: &str) {
        if self.text.len() - self.line_start + 1 + word.len() > MAX_LINE_BYTES && !self.text.is_empty() {
            self.text.push('\n');
            self.line_start = self.text.len();
        }
        // Readers skip a line that starts with a percent sign.
        if self.text.len() > self.line_start || word.starts_with('%') {
            self.text.push(' ');
        }
        self.text += word;
    }

    /// PGN has no escapes in a comment, so brackets that would end it, or look like a tag or a command, become round.
    fn push_comment(&mut self, comment: &str) {
        let plain = printable(comment).replace(['{', '['], "(").replace(['}', ']'], ")");
        for mut word in format!("{{{plain}}}").split_whitespace() {
            while !word.is_empty() {
                let piece = text::cut(word, MAX_LINE_BYTES - 1);
                self.push(piece);
                word = &word[piece.len()..];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_stays_one_comment_on_short_lines() {
        let mut wrapped = WrappedText::default();
        wrapped.push_comment(&format!("}} 1-0\n[Event \"x\"] [%eval 9] {} {}", "%".repeat(200), "é".repeat(100)));
        assert!(wrapped.text.starts_with("{) 1-0\\n(Event \"x\") (%eval 9)\n %"), "{}", wrapped.text);
        assert_eq!(wrapped.text.find('}'), Some(wrapped.text.len() - 1));
        assert!(wrapped.text.lines().all(|line| line.len() <= MAX_LINE_BYTES && !line.starts_with('%')));
    }
}
