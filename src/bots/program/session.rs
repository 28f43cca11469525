//! A program's part in one game: its process, and the conversation with it.

use std::time::Duration;

use super::process::{Process, Silence};
use crate::bots::protocol::{Dialogue, Reading};
use crate::game::Failure;
use crate::rules::{Move, MoveError};

pub struct Session {
    pub process: Process,
    dialogue: Box<dyn Dialogue>,
}

pub enum Answer {
    Move(String),
    BadMove(String, MoveError),
    Failed(Failure),
    /// [`Process::diagnose`] says why.
    Silent(Silence),
}

impl Session {
    pub fn new(mut process: Process, dialogue: Box<dyn Dialogue>) -> Self {
        process.manners = dialogue.manners();
        Self { process, dialogue }
    }

    /// Waits, without a limit, for the program to say that it is ready, if its protocol has it do so.
    pub async fn handshake(&mut self) -> Result<(), Failure> {
        let Some(greeting) = self.dialogue.handshake() else { return Ok(()) };
        self.process.send(&greeting);
        loop {
            let line = match self.process.read_line().await {
                Ok(line) => line,
                Err(silence) => return Err(self.process.diagnose(silence).await),
            };
            match self.dialogue.interpret(line.clone()) {
                Reading::Ready => return Ok(()),
                Reading::Failed(failure) => return Err(failure),
                // A banner does no harm here.
                _ => self.process.keep_with_stderr(&line),
            }
        }
    }

    /// Whether a program that has played a game says that it is ready for another. Waits without a limit.
    pub async fn restart(&mut self) -> bool {
        let Some(request) = self.dialogue.restart() else { return false };
        self.process.send(&request);
        while let Ok(line) = self.process.read_line().await {
            match self.dialogue.interpret(line) {
                Reading::Ready => {
                    // Whatever came before the answer is left over from the last game.
                    self.process.collect_stderr();
                    return true;
                }
                Reading::Failed(_) => break,
                _ => {}
            }
        }
        false
    }

    pub fn begin(&mut self) {
        self.process.send(&self.dialogue.begin());
    }

    pub fn prompt(&mut self, moves: &[Move], clock: Option<Duration>) {
        self.process.begin_turn();
        self.process.send(&self.dialogue.prompt(moves, clock));
    }

    /// Returns as soon as the answer has been read. Cancel-safe.
    pub async fn answer(&mut self) -> Answer {
        loop {
            match self.process.read_line().await.map(|line| self.dialogue.interpret(line)) {
                Ok(Reading::Move(text)) => return Answer::Move(text),
                Ok(Reading::BadMove(text, error)) => return Answer::BadMove(text, error),
                Ok(Reading::Failed(failure)) => return Answer::Failed(failure),
                Ok(Reading::Reply(text)) => self.process.send(&text),
                Ok(Reading::Ready) => {}
                Err(silence) => return Answer::Silent(silence),
            }
        }
    }

    /// Returns once the program, and all that it started, is gone.
    pub async fn end(mut self, moves: &[Move]) {
        self.process.send(&self.dialogue.end(moves));
        self.process.stop().await;
    }
}
