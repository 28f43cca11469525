//! A script's text, and what identifies it.

use super::error::ScriptError;

const MAX_NAME_BYTES: usize = 64;

pub const EXTENSION: &str = ".luau";

/// What a program has after its name, in place of an extension.
const PROGRAM_SUFFIX: &str = " (program)";

/// A script's file name and text. A program's text is its description, in JSON, and never has its command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScriptSource {
    /// Such as `nim.luau`, or `nim (program)`.
    pub file: String,
    pub text: String,
    /// The hash of `file` and `text`, in hexadecimal. Stored games refer to their script by it.
    pub hash: String,
}

impl ScriptSource {
    pub fn new(file: String, text: String) -> Self {
        let hash = blake3::Hasher::new().update(file.as_bytes()).update(&[0]).update(text.as_bytes()).finalize();
        Self { hash: hash.to_hex()[..32].into(), file, text }
    }

    pub fn of_program(name: &str, description: String) -> Self {
        Self::new(format!("{name}{PROGRAM_SUFFIX}"), description)
    }

    pub fn is_program(&self) -> bool {
        self.file.ends_with(PROGRAM_SUFFIX)
    }

    /// The name of the game.
    pub fn name(&self) -> String {
        game_name(&self.file)
    }

    /// An error in this script that has no line number.
    pub(super) fn error(&self, problem: impl AsRef<str>) -> ScriptError {
        ScriptError::new(&self.file, None, problem.as_ref())
    }
}

pub fn game_name(file: &str) -> String {
    let file = file.to_lowercase();
    file.strip_suffix(EXTENSION).or(file.strip_suffix(PROGRAM_SUFFIX)).unwrap_or(&file).into()
}

/// The error says what a game's name is.
pub fn check_game_name(name: &str) -> Result<(), String> {
    let is_allowed = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
    if name.starts_with(char::is_alphanumeric) && name.chars().all(is_allowed) && name.len() <= MAX_NAME_BYTES {
        return Ok(());
    }
    Err(format!("a name is up to {MAX_NAME_BYTES} letters and digits, with - _ or . between them"))
}
