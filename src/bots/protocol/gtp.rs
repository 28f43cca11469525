//! The Go Text Protocol, which engines for Othello speak too.
//!
//! Each command is sent only once the last has been answered, since that is what engines are tested with.

use std::collections::VecDeque;
use std::time::Duration;

use super::{
    Awaited, BAD_OPTION, CurrentTurn, Dialogue, EngineOptions, GameInfo, Handshake, NewDialogue, NonMoveLine,
    ParsedLine, ProtocolQuirks, ProtocolSpec, Reuse,
};
use crate::game::PlayerFailure;
use crate::rules::{Go, PASS, Side, Transcript};
use crate::text::quoted;

pub(super) static SPEC: ProtocolSpec = ProtocolSpec {
    name: "gtp",
    is_usual_for: |_, rules| rules.as_go().is_some(),
    usual_rules: &["go:*"],
    carries_all_kinds: false,
    takes_position: true,
    handshake: Handshake::OnceLoaded,
    reuse: Reuse::Always,
    keys: &["option"],
    reports_scores: false,
    handshake_hint: Some(
        "it may need an argument such as --mode gtp; if it is no GTP engine, set `protocol`, as to json",
    ),
    dialogue: GtpDialogue::boxed,
};

/// What these set, the start of each game sets again.
const GAME_COMMANDS: [&str; 8] = [
    "boardsize",
    "komi",
    "time_settings",
    "play",
    "fixed_handicap",
    "place_free_handicap",
    "set_free_handicap",
    "loadsgf",
];

const OTHELLO_SIZE: u8 = 8;

/// Under both kinds of limit, a move may use this part of the clock, and the increment.
const MOVES_PER_CLOCK: u32 = 30;

struct GtpDialogue {
    game_info: GameInfo,
    /// `None` for Othello.
    go: Option<Go>,
    options: Vec<(String, String)>,
    /// The first has been sent, and awaits its answer.
    commands: VecDeque<GtpCommand>,
    /// How many of the game's moves are on the engine's board, or in `commands`.
    moves_known: usize,
}

struct GtpCommand {
    text: String,
    purpose: CommandPurpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CommandPurpose {
    Required,
    /// The engine may refuse it.
    Optional,
    SetOption,
    /// An option that would have no effect.
    SetWhatTheGameSets,
    GenerateMove,
}

/// The first line of an answer: whether it is a success, and its text.
fn parse_response(line: &str) -> Option<(bool, &str)> {
    let text = line.strip_prefix(['=', '?'])?;
    // A banner may be framed with these.
    (!text.starts_with(['=', '?', '-'])).then_some((line.starts_with('='), text.trim()))
}

fn classify_non_move(line: &str) -> Option<NonMoveLine> {
    if parse_response(line).is_some() { None } else { Some(NonMoveLine::Stray) }
}

fn colour(side: Side) -> &'static str {
    if side == Side::X { "black" } else { "white" }
}

/// The protocol has only whole seconds, and 0 would mean no limit.
fn seconds(span: Duration) -> u64 {
    span.as_secs().clamp(1, i32::MAX as u64)
}

impl GtpDialogue {
    fn boxed(game_info: GameInfo) -> NewDialogue {
        let rules = &game_info.rules;
        let go = rules.as_go();
        if go.is_none() && rules.spec() != "othello" {
            return Err(format!("speaks gtp, which cannot describe {rules}; use go or othello"));
        }
        Ok(Box::new(Self { game_info, go, options: Vec::new(), commands: VecDeque::new(), moves_known: 0 }))
    }

    fn add(&mut self, purpose: CommandPurpose, text: String) {
        self.commands.push_back(GtpCommand { text, purpose });
    }

    fn next_command(&self) -> Option<String> {
        self.commands.front().map(|command| format!("{}\n", command.text))
    }

    fn add_new_game(&mut self) {
        let size = self.go.map_or(OTHELLO_SIZE, |go| go.size);
        self.add(CommandPurpose::Required, format!("boardsize {size}"));
        self.add(CommandPurpose::Required, "clear_board".into());
        if let Some(go) = self.go {
            self.add(CommandPurpose::Required, format!("komi {}", go.komi()));
        }
        // The protocol has no increment, but `time_left` shows its effect.
        let settings = match (self.game_info.time_to_think(), self.game_info.time_control.initial) {
            (Some(for_move), _) => format!("0 {} 1", seconds(for_move)),
            (None, Some(initial)) => format!("{} 0 0", seconds(initial)),
            (None, None) => return,
        };
        self.add(CommandPurpose::Optional, format!("time_settings {settings}"));
    }

    /// The seconds, and the number of moves that they are for, which is 0 for the rest of the game.
    fn time_left(&self, clock: Option<Duration>) -> Option<(u64, u8)> {
        match (self.game_info.time_to_think(), clock) {
            (Some(for_move), Some(clock)) => {
                let share = (clock / MOVES_PER_CLOCK).saturating_add(self.game_info.time_control.increment);
                Some((seconds(for_move.min(share).min(clock / 2)), 1))
            }
            (Some(for_move), None) => Some((seconds(for_move), 1)),
            (None, Some(clock)) => Some((seconds(clock), 0)),
            (None, None) => None,
        }
    }
}

impl Dialogue for GtpDialogue {
    fn quirks(&self) -> ProtocolQuirks {
        ProtocolQuirks { classify_non_move: Some(classify_non_move), ..ProtocolQuirks::default() }
    }

    fn configure(&mut self, options: &EngineOptions, _: Option<u64>) {
        self.options.clone_from(&options.options);
    }

    /// The protocol has no options of its own, so each is sent as a command.
    fn handshake(&mut self) -> Option<String> {
        for (name, value) in std::mem::take(&mut self.options) {
            let word = name.split_whitespace().next().unwrap_or_default();
            let is_overridden = GAME_COMMANDS.iter().any(|command| word.eq_ignore_ascii_case(command));
            let purpose = if is_overridden { CommandPurpose::SetWhatTheGameSets } else { CommandPurpose::SetOption };
            self.add(purpose, format!("{name} {value}").trim().into());
        }
        self.restart()
    }

    fn restart(&mut self) -> Option<String> {
        self.add_new_game();
        self.next_command()
    }

    fn prompt(&mut self, turn: &dyn CurrentTurn) -> String {
        for played in turn.moves().since(self.moves_known) {
            let mover = colour(Side::BOTH[self.moves_known % 2]);
            // Some engines for Othello pass by themselves, and refuse to be told.
            let is_forced = self.go.is_none() && played == PASS;
            let purpose = if is_forced { CommandPurpose::Optional } else { CommandPurpose::Required };
            let vertex = if played == PASS { played } else { played.to_ascii_uppercase() };
            self.add(purpose, format!("play {mover} {vertex}"));
            self.moves_known += 1;
        }
        let own = colour(self.game_info.side);
        if let Some((seconds, moves)) = self.time_left(turn.game_time_left()) {
            self.add(CommandPurpose::Optional, format!("time_left {own} {seconds} {moves}"));
        }
        self.add(CommandPurpose::GenerateMove, format!("genmove {own}"));
        // The engine plays its own move.
        self.moves_known += 1;
        self.next_command().unwrap_or_default()
    }

    fn awaited(&self) -> Option<Awaited<'_>> {
        self.commands.front().map(|command| Awaited { request: &command.text, answer: "a GTP response" })
    }

    fn interpret(&mut self, line: String) -> ParsedLine {
        let Some((is_success, text)) = parse_response(&line) else { return ParsedLine::Nothing };
        let Some(command) = self.commands.pop_front() else { return ParsedLine::Nothing };
        let refused = |detail| {
            let why = format!("refused the command {} with {}", quoted(&command.text), quoted(text));
            ParsedLine::Failure(PlayerFailure::new(detail, why))
        };
        match (command.purpose, is_success) {
            (CommandPurpose::GenerateMove, true) if text.eq_ignore_ascii_case("resign") => ParsedLine::Resignation,
            (CommandPurpose::GenerateMove, true) => ParsedLine::Move(text.into()),
            (CommandPurpose::GenerateMove | CommandPurpose::Required, false) => refused("engine_error"),
            (CommandPurpose::SetOption, false) => refused(BAD_OPTION),
            (CommandPurpose::SetWhatTheGameSets, _) => {
                let why = format!(
                    "cannot have {} as an option, since the rules, the opening and the clock set that",
                    quoted(&command.text)
                );
                ParsedLine::Failure(PlayerFailure::new(BAD_OPTION, why))
            }
            (CommandPurpose::Optional, _) | (_, true) => {
                self.next_command().map_or(ParsedLine::Ready, ParsedLine::Reply)
            }
        }
    }

    fn end(&mut self, _: &dyn Transcript) -> String {
        "quit\n".into()
    }
}
