//! Splits a command into words as a shell would. No shell runs the command.

use std::path::Path;
use std::str::FromStr;

use crate::rules::script::program::RulesCommand;
use crate::text::quoted;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandLine {
    pub program: String,
    pub arguments: Vec<String>,
    /// The text that was split, with its quotes and backslashes. `None` if it was given as words.
    pub typed: Option<String>,
}

impl CommandLine {
    pub fn from_words(words: Vec<String>) -> Result<Self, String> {
        let mut words = words.into_iter();
        let program = words.next().filter(|word| !word.is_empty()).ok_or("the command is empty")?;
        Ok(Self { program, arguments: words.collect(), typed: None })
    }

    /// As the command of a rules program that runs in `dir`.
    pub fn for_rules(&self, dir: &Path) -> RulesCommand {
        RulesCommand { program: self.program.clone(), arguments: self.arguments.clone(), dir: dir.into() }
    }

    /// The program, and then its arguments.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.program).chain(&self.arguments).map(String::as_str)
    }
}

impl FromStr for CommandLine {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unfinished = || format!("the command {} has an unclosed quote or ends in a backslash", quoted(text));
        let command = Self::from_words(shlex::split(text).ok_or_else(unfinished)?)?;
        Ok(Self { typed: Some(text.into()), ..command })
    }
}
