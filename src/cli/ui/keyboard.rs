//! Asks the person at the keyboard for moves and other input.

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Stdin};

use super::console::Console;
use crate::cli::Result;
use crate::rules::{MAX_FREE_TEXT_BYTES, MoveError, MoveList, PASS, Position, Side};
use crate::text::{self, quoted};

/// Longer than any move, so that a move that is too long is refused whole, and not read as two.
const MAX_LINE_BYTES: u64 = 4 * MAX_FREE_TEXT_BYTES as u64;

/// What a person's move is checked against.
pub enum MoveChecker {
    /// For a compiled game, whose position can say why a move is illegal.
    Position(Position),
    List(MoveList),
    /// For a game that does not list its moves. There is no position if only a server can check them.
    FreeText(Option<Position>),
}

impl MoveChecker {
    pub fn allows_only_a_pass(&self, side: Side) -> bool {
        match self {
            Self::Position(position) | Self::FreeText(Some(position)) => position.legal_moves(side) == [PASS],
            Self::List(legal) => legal.texts().eq([PASS]),
            Self::FreeText(None) => false,
        }
    }

    /// Returns the text to submit, which differs from `text` if that is in a notation only for people.
    async fn check(&self, side: Side, text: &str) -> std::result::Result<String, MoveError> {
        match self {
            Self::Position(position) => position.parse_written(text).map(|legal| position.notation(legal)),
            Self::List(legal) => legal.find(text).map(|_| text.into()),
            Self::FreeText(None) => Ok(text.into()),
            Self::FreeText(Some(position)) => {
                let position = position.clone();
                let typed = text.to_owned();
                match tokio::task::spawn_blocking(move || position.judge(side, &typed)).await {
                    Ok(Ok(judged)) => judged.map(|_| text.into()),
                    // The referee meets the script's fault too, and reports it.
                    _ => Ok(text.into()),
                }
            }
        }
    }

    /// The legal moves that the prompt suggests.
    fn hint(&self, side: Side) -> String {
        const MAX_MOVES_SHOWN: usize = 12;
        match self {
            Self::Position(position) => {
                let legal = position.legal_moves(side);
                let pass = if legal.len() > 1 && position.parse("pass").is_ok() { ", or pass" } else { "" };
                format!("such as {}{pass}", legal.first().map_or("", String::as_str))
            }
            Self::List(legal) => {
                let shown: Vec<_> = legal.texts().take(MAX_MOVES_SHOWN).map(text::printable).collect();
                shown.join(", ") + if legal.moves().len() > MAX_MOVES_SHOWN { ", ... (? lists all)" } else { "" }
            }
            Self::FreeText(_) => "free text".into(),
        }
    }
}

pub struct Keyboard {
    input: BufReader<Stdin>,
    pub console: Console,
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
        let prompt = format!("{side} to move ({}, or resign): ", checker.hint(side));
        loop {
            let Some(answer) = self.ask(&prompt).await? else { return Ok(None) };
            if answer.is_empty() {
                continue;
            }
            // A script may list a move named "resign".
            let is_listed = matches!(checker, MoveChecker::List(legal) if legal.find(&answer).is_ok());
            if !is_listed && answer.eq_ignore_ascii_case("resign") {
                return Ok(None);
            }
            let error = match checker.check(side, &answer).await {
                Ok(legal) => return Ok(Some(legal)),
                Err(error) => error,
            };
            match (answer.as_str(), checker) {
                ("?", MoveChecker::List(legal)) => {
                    let all: Vec<_> = legal.texts().map(text::printable).collect();
                    self.console.print(all.join(", ") + "\n").await?;
                }
                (typed, _) => {
                    let why = text::printable(&error.why);
                    self.console.print(format!("You typed {}, {why}. Try again.\n", quoted(typed))).await?;
                }
            }
        }
    }
}
