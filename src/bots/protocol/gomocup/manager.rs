//! The referee's end of the Gomocup protocol, which the protocol calls the manager.

use std::fmt::{self, Write as _};
use std::time::Duration;

use super::syntax::{leading_point, split_keyword, to_coordinates, to_point};
use crate::bots::protocol::{
    Awaited, CurrentTurn, Dialogue, EngineOptions, GameInfo, Handshake, LineEnd, NonMoveLine, ParsedLine,
    ProtocolQuirks, ProtocolSpec, Reuse,
};
use crate::rules::{Mnk, MoveError, MoveFault, Point, Side, Transcript};

pub static SPEC: ProtocolSpec = ProtocolSpec {
    name: "gomocup",
    is_usual_for: |program, _| program.starts_with("pbrain-"),
    usual_rules: &["gomoku:*"],
    carries_all_kinds: false,
    takes_position: true,
    handshake: Handshake::Early,
    reuse: Reuse::InMatches,
    keys: &["info", "line_end"],
    reports_scores: false,
    handshake_hint: Some("if it is no Gomocup engine, set `protocol` to cs4341"),
    dialogue: |game_info| Ok(Box::new(GomocupManager::new(game_info)?)),
};

/// The largest number in the protocol, which stands for "no limit".
const NO_LIMIT: u64 = i32::MAX as u64;

/// An engine gives all of `max_memory` to its hash table. So half of its limit, up to this, is reserved for other uses.
const MAX_RESERVED_MEMORY: u64 = 512 << 20;

struct GomocupManager {
    game_info: GameInfo,
    shape: Mnk,
    options: EngineOptions,
    has_been_prompted: bool,
    stones: Vec<Point>,
    /// 0 for no limit.
    max_memory: u64,
}

impl GomocupManager {
    fn new(game_info: GameInfo) -> Result<Self, String> {
        let Some(shape) = game_info.rules.as_mnk().filter(|shape| shape.k == 5) else {
            let rules = game_info.rules;
            return Err(format!(
                "speaks the gomocup protocol, which cannot describe {rules}; use gomoku, or mnk with k=5"
            ));
        };
        let options = EngineOptions::default();
        Ok(Self { game_info, shape, options, has_been_prompted: false, stones: Vec::new(), max_memory: 0 })
    }

    fn line_end(&self) -> &'static str {
        if self.options.line_end == LineEnd::Lf { "\n" } else { "\r\n" }
    }

    fn write_board(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = self.line_end();
        write!(f, "BOARD{end}")?;
        for (mover, &played) in Side::BOTH.into_iter().cycle().zip(&self.stones) {
            let owner = if mover == self.game_info.side { 1 } else { 2 };
            write!(f, "{},{owner}{end}", to_coordinates(self.shape, played))?;
        }
        f.write_str("DONE")
    }

    fn check_move(&self, line: String, coordinates: [i64; 2]) -> ParsedLine {
        let why = match to_point(self.shape, coordinates) {
            None => format!("which is off the board (0,0 to {},{})", self.shape.width - 1, self.shape.height - 1),
            Some(point) if self.stones.contains(&point) => format!("which is {point}, and is taken"),
            Some(point) => return ParsedLine::Move(point.name()),
        };
        ParsedLine::BadMove(line, MoveError { fault: MoveFault::Illegal, why })
    }

    /// The move timeout or, with only a whole-game clock, the most time that the clock could ever hold.
    fn max_turn_time(&self) -> Option<Duration> {
        let control = self.game_info.time_control;
        let max_moves = u32::from(self.shape.width) * u32::from(self.shape.height) / 2;
        let max_increments = control.increment.saturating_mul(max_moves);
        let max_clock = control.initial.map(|initial| initial.saturating_add(max_increments));
        control.move_timeout.or(max_clock)
    }
}

/// Never 0, which would mean "at once" for a turn and "no limit" for a match.
fn milliseconds(span: Duration) -> u64 {
    span.as_millis().clamp(1, NO_LIMIT.into()) as u64
}

fn classify_non_move(line: &str) -> Option<NonMoveLine> {
    let (keyword, rest) = split_keyword(line);
    match keyword.as_str() {
        "MESSAGE" | "DEBUG" => Some(NonMoveLine::Log),
        "ERROR" | "UNKNOWN" => Some(NonMoveLine::Error),
        "" | "SUGGEST" if leading_point(rest).is_some() => None,
        _ => Some(NonMoveLine::Stray),
    }
}

impl Dialogue for GomocupManager {
    fn quirks(&self) -> ProtocolQuirks {
        ProtocolQuirks { classify_non_move: Some(classify_non_move), linger: Duration::from_secs(1) }
    }

    fn handshake(&mut self) -> Option<String> {
        let Mnk { width, height, .. } = self.shape;
        let end = self.line_end();
        Some(if width == height { format!("START {width}{end}") } else { format!("RECTSTART {width},{height}{end}") })
    }

    fn restart(&mut self) -> Option<String> {
        self.has_been_prompted = false;
        Some(format!("RESTART{}", self.line_end()))
    }

    fn configure(&mut self, options: &EngineOptions, memory_limit: Option<u64>) {
        self.options.clone_from(options);
        self.max_memory = memory_limit.map_or(0, |limit| (limit - MAX_RESERVED_MEMORY.min(limit / 2)).min(NO_LIMIT));
    }

    fn begin(&mut self) -> String {
        let defaults = [
            ("timeout_turn", self.max_turn_time().map_or(NO_LIMIT, milliseconds)),
            ("timeout_match", self.game_info.time_control.initial.map_or(0, milliseconds)),
            ("max_memory", self.max_memory),
            ("rule", self.shape.exact.into()),
        ];
        let given = &self.options.info;
        let end = self.line_end();

        let mut text = String::new();
        for (key, value) in defaults {
            if !given.iter().any(|(replaced, _)| replaced.eq_ignore_ascii_case(key)) {
                let _ = write!(text, "INFO {key} {value}{end}");
            }
        }
        text.extend(given.iter().map(|(key, value)| format!("INFO {key} {value}{end}")));
        text
    }

    fn prompt(&mut self, turn: &dyn CurrentTurn) -> String {
        self.stones.extend(turn.moves().since(self.stones.len()).iter().filter_map(|text| Point::parse(text)));
        let is_first = !self.has_been_prompted;
        self.has_been_prompted = true;

        let time_left = turn.game_time_left().map_or(NO_LIMIT, milliseconds);
        let end = self.line_end();
        let request = fmt::from_fn(|f| match self.stones.last() {
            None => f.write_str("BEGIN"),
            Some(_) if is_first && self.game_info.has_position => self.write_board(f),
            Some(&last) => write!(f, "TURN {}", to_coordinates(self.shape, last)),
        });
        format!("INFO time_left {time_left}{end}{request}{end}")
    }

    fn awaited(&self) -> Option<Awaited<'_>> {
        let (request, answer) = if self.has_been_prompted { ("TURN", "x,y") } else { ("START", "OK") };
        Some(Awaited { request, answer })
    }

    fn interpret(&mut self, line: String) -> ParsedLine {
        let (keyword, rest) = split_keyword(&line);
        match (keyword.as_str(), leading_point(rest)) {
            ("OK", _) if !self.has_been_prompted => ParsedLine::Ready,
            // Only in capitals, since a banner may well start with "Error log".
            ("ERROR" | "UNKNOWN", _) if line.starts_with(&keyword) => ParsedLine::Refusal,
            ("SUGGEST", Some([x, y])) => ParsedLine::Reply(format!("PLAY {x},{y}{}", self.line_end())),
            ("", Some(coordinates)) => self.check_move(line, coordinates),
            _ => ParsedLine::Nothing,
        }
    }

    fn end(&mut self, _: &dyn Transcript) -> String {
        format!("END{}", self.line_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::GameKind;

    #[test]
    fn an_engine_is_told_less_memory_than_it_has_and_a_number_that_fits_32_bits() {
        for (limit, told) in [(16 << 20, 8 << 20), (1 << 30, 1 << 29), (2 << 30, 3 << 29), (8 << 30, 2_147_483_647)] {
            let rules = "gomoku".parse().unwrap();
            let mut manager = GomocupManager::new(GameInfo::sample(&rules, GameKind::CLASSIC)).unwrap();
            manager.configure(&EngineOptions::default(), Some(limit));
            assert!(manager.begin().contains(&format!("INFO max_memory {told}\r\n")), "{limit}");
        }
    }
}
