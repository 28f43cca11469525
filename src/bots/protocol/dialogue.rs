//! The trait that each line protocol implements, and the types that it uses.

use std::time::Duration;

use super::EngineOptions;
use crate::game::{Evaluation, PlayerFailure, TimeControl};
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
    /// The position before the game's first move. `None` for the usual one.
    pub start_position: Option<String>,
}

impl GameInfo {
    /// Any game under these rules.
    pub fn sample(rules: &Rules, kind: GameKind) -> Self {
        Self {
            rules: rules.clone(),
            kind,
            side_count: kind.usual_side_count(),
            side: Side::X,
            time_control: TimeControl::UNLIMITED,
            has_position: false,
            start_position: None,
        }
    }

    /// The limit on a move, less a reserve: an engine that is told to think for some time answers a little after it.
    pub fn time_to_think(&self) -> Option<Duration> {
        let limit = self.time_control.move_timeout?;
        let reserve = (limit / 10).clamp(Duration::from_millis(20), Duration::from_millis(500));
        Some(limit - reserve.min(limit / 2))
    }
}

/// The turn for which a program is asked to move.
pub trait CurrentTurn {
    /// The whole game so far, if it is a classic one.
    fn moves(&self) -> &dyn Transcript;

    /// The program's whole-game time left.
    fn game_time_left(&self) -> Option<Duration>;

    fn opponents_time_left(&self) -> Option<Duration>;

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

    /// What the program has yet to answer, if the protocol has other lines than moves.
    fn awaited(&self) -> Option<Awaited<'_>> {
        None
    }

    fn interpret(&mut self, line: String) -> ParsedLine;

    /// The text for the end of the game.
    fn end(&mut self, _moves: &dyn Transcript) -> String {
        String::new()
    }
}

/// For the message that says what a program did not do.
pub struct Awaited<'a> {
    pub request: &'a str,
    /// Such as `OK`.
    pub answer: &'static str,
}

/// What a protocol needs from the code that runs the process.
#[derive(Clone, Copy, Default)]
pub struct ProtocolQuirks {
    /// Recognizes the lines that are not moves. They may come at any time.
    pub classify_non_move: Option<fn(&str) -> Option<NonMoveLine>>,
    /// How long the program's input stays open after the game.
    pub linger: Duration,
}

/// The kinds of line that are not moves. All but `Search` are recorded with stderr.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NonMoveLine {
    /// Marked as a log line, so it explains no failure.
    Log,
    /// Perhaps meant as a move.
    Stray,
    /// An error message, which explains a failure unless a move follows.
    Error,
    /// A report on the search for the next move.
    Search(Evaluation),
}

/// What a line from the program means.
#[derive(Debug, PartialEq, Eq)]
pub enum ParsedLine {
    Ready,
    /// A move, which the rules have yet to check.
    Move(String),
    /// A move that the protocol itself finds invalid.
    BadMove(String, MoveError),
    Resignation,
    /// Send this, and read on.
    Reply(String),
    /// The line was expected, and needs no reply.
    Noted,
    /// The program cannot go on.
    Failure(PlayerFailure),
    /// The program says that it cannot do as it was asked, though it may still do so.
    Refusal,
    Nothing,
}
