//! What the line protocols have in common.

use std::time::Duration;

use crate::game::{Failure, TimeControl};
use crate::rules::{Move, MoveError, Rules, Side};

/// What a program is told about its game.
#[derive(Clone, Debug)]
pub struct Brief {
    pub rules: Rules,
    pub side: Side,
    pub time_control: TimeControl,
    /// The program joins a game that already has moves.
    pub has_position: bool,
}

/// The referee's end of one game's conversation. The strings that it returns are text to send.
pub trait Dialogue: Send + Sync {
    fn manners(&self) -> Manners;

    /// What a new process must answer, with [`Reading::Ready`], before the game can start.
    fn handshake(&mut self) -> Option<String> {
        None
    }

    /// Likewise for a process that has played before, if the protocol allows a second game.
    fn restart(&mut self) -> Option<String> {
        None
    }

    /// Tells the program its limit on memory, if the protocol can.
    fn limit_memory(&mut self, _bytes: u64) {}

    /// For the start of the game. It must not let the program start on its first move.
    fn begin(&mut self) -> String;

    /// Hands over the turn. `moves` is the whole game so far, and `clock` its whole-game time.
    fn prompt(&mut self, moves: &[Move], clock: Option<Duration>) -> String;

    fn interpret(&mut self, line: String) -> Reading;

    fn end(&mut self, moves: &[Move]) -> String;
}

#[derive(Clone, Copy, Default)]
pub struct Manners {
    /// Picks out the lines that may come at any time, and belong with stderr.
    pub is_chatter: Option<fn(&str) -> bool>,
    /// How long the program's input stays open after the game.
    pub linger: Duration,
    /// Where else to write text that is no move.
    pub advice_on_malformed: &'static str,
}

/// What a line from the program means.
#[derive(Debug, PartialEq, Eq)]
pub enum Reading {
    Ready,
    /// For the rules to judge.
    Move(String),
    /// Text that the protocol itself cannot take for a move.
    BadMove(String, MoveError),
    /// Send this, and read on.
    Reply(String),
    Failed(Failure),
}
