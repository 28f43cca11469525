//! Asks the person at the keyboard for moves and other input.

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Stdin};

use super::console::Console;
use crate::cli::Result;
use crate::rules::{MoveError, MoveList, Position, Side};
use crate::text::{self, quoted};

const MAX_LINE_BYTES: u64 = 4096;

/// What a person's move is checked against.
pub enum MoveChecker {
    /// Preferred where there is one, since a position can say why a move is illegal.
    Position(Position),
    List(MoveList),
}

impl MoveChecker {
    fn check(&self, text: &str) -> std::result::Result<(), MoveError> {
        match self {
            Self::Position(position) => position.parse(text).map(drop),
            Self::List(legal) => legal.find(text).map(drop),
        }
    }

    /// The legal moves that the prompt suggests.
    fn hint(&self) -> String {
        const MAX_MOVES_SHOWN: usize = 12;
        match self {
            Self::Position(position) => {
                format!("such as {}", position.legal_moves(position.to_move()).first().map_or("", String::as_str))
            }
            Self::List(legal) => {
                let shown: Vec<_> = legal.texts().take(MAX_MOVES_SHOWN).map(text::printable).collect();
                shown.join(", ") + if legal.moves().len() > MAX_MOVES_SHOWN { ", ... (? lists all)" } else { "" }
            }
        }
    }
}

pub struct Keyboard {
    input: BufReader<Stdin>,
    console: Console,
}

impl Keyboard {
    pub fn new(console: Console) -> Self {
        Self { input: BufReader::new(tokio::io::stdin()), console }
    }

    /// `None` at the end of input.
    pub async fn ask(&mut self, prompt: &str) -> Result<Option<String>> {
        self.console.print(prompt.into()).await?;
        let mut line = Vec::new();
        let length = (&mut self.input).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await?;
        if length == 0 {
            return Ok(None);
        }
        Ok(Some(text::from_bytes(&line).trim().into()))
    }

    /// Asks until it gets a legal move. `None` if the person resigns, or the input ends.
    pub async fn legal_move(&mut self, side: Side, checker: &MoveChecker) -> Result<Option<String>> {
        let prompt = format!("{side} to move ({}, or resign): ", checker.hint());
        loop {
            let Some(answer) = self.ask(&prompt).await? else { return Ok(None) };
            // A legal move comes first, since a script may have one named "resign".
            let Err(error) = checker.check(&answer) else { return Ok(Some(answer)) };
            if answer.eq_ignore_ascii_case("resign") {
                return Ok(None);
            }
            match (answer.as_str(), checker) {
                ("", _) => {}
                ("?", MoveChecker::List(legal)) => {
                    let all: Vec<_> = legal.texts().map(text::printable).collect();
                    self.console.print(all.join(", ") + "\n").await?;
                }
                (typed, _) => {
                    self.console.print(format!("You typed {}, {}. Try again.\n", quoted(typed), error.why)).await?;
                }
            }
        }
    }
}
