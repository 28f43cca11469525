//! A command, split into words as a shell would. No shell runs it.

use std::path::Path;
use std::str::FromStr;

use crate::text::quoted;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandLine {
    pub program: String,
    pub arguments: Vec<String>,
}

impl CommandLine {
    pub fn from_words(words: Vec<String>) -> Result<Self, String> {
        let mut words = words.into_iter();
        let program = words.next().filter(|word| !word.is_empty()).ok_or("the command is empty")?;
        Ok(Self { program, arguments: words.collect() })
    }

    /// Whether the program names a file, as a path or on `PATH`.
    pub fn exists(&self) -> bool {
        let on_path = |path| std::env::split_paths(&path).any(|dir| dir.join(&self.program).is_file());
        if self.program.contains('/') {
            Path::new(&self.program).is_file()
        } else {
            std::env::var_os("PATH").is_none_or(on_path)
        }
    }
}

impl FromStr for CommandLine {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unfinished = || format!("the command {} has an unclosed quote or ends in a backslash", quoted(text));
        Self::from_words(shlex::split(text).ok_or_else(unfinished)?)
    }
}
