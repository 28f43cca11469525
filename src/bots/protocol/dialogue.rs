//! The trait that each line protocol implements, and the types that it uses.

use std::str::FromStr;
use std::time::Duration;

use crate::game::TimeControl;
use crate::rules::{GameKind, MoveError, Rules, SeenMove, Side, Transcript};
use crate::wire::pb;

/// What a program is told about its game.
#[derive(Clone, Debug)]
pub struct GameInfo {
    pub rules: Rules,
    /// Given apart from `rules`, which may be known only by name.
    pub kind: GameKind,
    pub side_count: usize,
    pub side: Side,
    pub time_control: TimeControl,
    /// The program joins a game that already has moves.
    pub has_position: bool,
}

/// The turn for which a program is asked to move.
pub trait CurrentTurn {
    /// The whole game so far, if it is a classic one.
    fn moves(&self) -> &dyn Transcript;

    /// The program's whole-game time left.
    fn game_time_left(&self) -> Option<Duration>;

    /// These take time to make, so only a protocol that sends them asks. The program has had `known` moves.
    fn details(&self, known: usize) -> TurnDetails;
}

/// What lets a program move without knowing the rules.
pub struct TurnDetails {
    pub game_id: String,
    /// For this move.
    pub time_left: Option<Duration>,
    pub ply: u32,
    pub legal_moves: Vec<String>,
    pub new_moves: Vec<SeenMove>,
    pub board: pb::Board,
    /// As JSON, or empty.
    pub observation: String,
}

/// The operator's settings for the Gomocup protocol.
#[derive(Clone, Debug, Default)]
pub struct EngineOptions {
    /// The keys and values to send as `INFO`. None holds a line break.
    pub info: Vec<(String, String)>,
    pub line_end: LineEnd,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LineEnd {
    #[default]
    CrLf,
    Lf,
}

impl FromStr for LineEnd {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "crlf" => Ok(Self::CrLf),
            "lf" => Ok(Self::Lf),
            _ => Err("must be lf or crlf"),
        }
    }
}

/// The referee's end of one game's conversation. The strings that it returns are text to send.
pub trait Dialogue: Send + Sync {
    fn quirks(&self) -> ProtocolQuirks {
        ProtocolQuirks::default()
    }

    /// The text that a new process must answer with [`ParsedLine::Ready`] before the game can start.
    fn handshake(&mut self) -> Option<String> {
        None
    }

    /// The handshake for a process that has played before, if the protocol has one.
    fn restart(&mut self) -> Option<String> {
        None
    }

    /// Call it first. A protocol that cannot pass these settings on ignores them.
    fn configure(&mut self, _options: &EngineOptions, _memory_limit: Option<u64>) {}

    /// The text for the start of the game. It must not let the program start on its first move.
    fn begin(&mut self) -> String {
        String::new()
    }

    /// Asks for a move.
    fn prompt(&mut self, turn: &dyn CurrentTurn) -> String;

    fn interpret(&mut self, line: String) -> ParsedLine;

    /// The text for the end of the game.
    fn end(&mut self, _moves: &dyn Transcript) -> String {
        String::new()
    }
}

/// What a protocol needs from the code that runs the process.
#[derive(Clone, Copy, Default)]
pub struct ProtocolQuirks {
    /// Recognizes the lines that are not moves. They may come at any time, and are recorded with stderr.
    pub classify_non_move: Option<fn(&str) -> Option<NonMoveLine>>,
    /// How long the program's input stays open after the game.
    pub linger: Duration,
}

/// The kinds of line that are not moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NonMoveLine {
    /// Marked as a log line, so it explains no failure.
    Log,
    /// Perhaps meant as a move.
    Stray,
    /// An error message, which explains a failure unless a move follows.
    Error,
}

/// What a line from the program means.
#[derive(Debug, PartialEq, Eq)]
pub enum ParsedLine {
    Ready,
    /// A move, which the rules have yet to check.
    Move(String),
    /// A move that the protocol itself finds invalid.
    BadMove(String, MoveError),
    /// Send this, and read on.
    Reply(String),
    /// The program says that it cannot do as it was asked, though it may still do so.
    Refusal,
    Nothing,
}
