//! What the line protocols have in common. They do no I/O of their own.

use std::str::FromStr;
use std::time::Duration;

use super::cs4341;
use crate::game::TimeControl;
use crate::rules::{Move, Rules, Side};
use crate::text::quoted;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Cs4341,
}

/// What a program is told about its game.
#[derive(Clone, Debug)]
pub struct Brief {
    pub rules: Rules,
    pub side: Side,
    pub time_control: TimeControl,
}

/// The referee's end of one game's conversation. Each method returns the text to send.
pub trait Dialogue: Send + Sync {
    /// For the start of the game. It must not let the program start on its first move.
    fn begin(&mut self) -> String;

    /// Hands over the turn. `moves` is the whole game so far.
    fn prompt(&mut self, moves: &[Move], time_left: Option<Duration>, clock: Option<Duration>) -> String;

    fn end(&mut self, moves: &[Move]) -> String;
}

impl Protocol {
    pub fn dialogue(self, brief: Brief) -> Box<dyn Dialogue> {
        match self {
            Self::Cs4341 => Box::new(cs4341::Referee::new(brief)),
        }
    }

    /// Says why the protocol cannot carry such a game.
    pub fn check(self, _rules: &Rules, has_opening: bool) -> Result<(), String> {
        match self {
            Self::Cs4341 if has_opening => {
                Err("speaks the cs4341 protocol, which cannot give a bot a position; leave the opening out".into())
            }
            Self::Cs4341 => Ok(()),
        }
    }
}

impl FromStr for Protocol {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "cs4341" => Ok(Self::Cs4341),
            _ => Err(format!("there is no protocol named {}; it is cs4341", quoted(name))),
        }
    }
}
