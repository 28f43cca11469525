//! A person at the keyboard.

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Stdin};

use super::console::Console;
use crate::cli::Result;
use crate::rules::{Position, Rules};
use crate::text::{self, quoted};

const MAX_LINE_BYTES: u64 = 4096;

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
        Ok((length > 0).then(|| text::from_bytes(&line).trim().into()))
    }

    /// Asks until it gets a legal move. `None` if the person resigns, or the input ends.
    pub async fn legal_move(&mut self, rules: &Rules, position: &dyn Position) -> Result<Option<String>> {
        let example = position.moves().first().map(|&legal| rules.notation(legal)).unwrap_or_default();
        let prompt = format!("{} to move (such as {example}, or resign): ", position.to_move());
        loop {
            let answer = self.ask(&prompt).await?.filter(|answer| !answer.eq_ignore_ascii_case("resign"));
            match answer.as_ref().map(|answer| (answer, position.parse(answer))) {
                Some((typed, Err(_))) if typed.is_empty() => {}
                Some((typed, Err(error))) => {
                    self.console.print(format!("You typed {}, {}. Try again.\n", quoted(typed), error.why)).await?;
                }
                _ => return Ok(answer),
            }
        }
    }
}
