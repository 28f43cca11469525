//! What the line protocols have in common. They do no I/O of their own.

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use super::{cs4341, gomocup};
use crate::game::{Failure, TimeControl};
use crate::rules::{Move, MoveError, Rules, Side};
use crate::text::quoted;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Cs4341,
    Gomocup,
}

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

impl Protocol {
    /// Gomocup engines are named `pbrain-...`.
    pub fn usual_for(program: &str) -> Self {
        let name = Path::new(program).file_name().and_then(|name| name.to_str());
        if name.is_some_and(|name| name.starts_with("pbrain-")) { Self::Gomocup } else { Self::Cs4341 }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Cs4341 => "cs4341",
            Self::Gomocup => "gomocup",
        }
    }

    pub fn takes_position(self) -> bool {
        self == Self::Gomocup
    }

    /// Says why the protocol cannot carry these rules, as the rest of "the bot ...".
    pub fn check(self, rules: &Rules) -> Result<(), String> {
        let brief =
            Brief { rules: rules.clone(), side: Side::X, time_control: TimeControl::UNLIMITED, has_position: false };
        self.dialogue(brief).map(drop)
    }

    /// Fails as [`Self::check`] does.
    pub fn dialogue(self, brief: Brief) -> Result<Box<dyn Dialogue>, String> {
        Ok(match self {
            Self::Cs4341 => Box::new(cs4341::Referee::new(brief)),
            Self::Gomocup => Box::new(gomocup::Manager::new(brief)?),
        })
    }
}

impl FromStr for Protocol {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "cs4341" => Ok(Self::Cs4341),
            "gomocup" => Ok(Self::Gomocup),
            _ => Err(format!("there is no protocol named {}; they are cs4341 and gomocup", quoted(name))),
        }
    }
}
