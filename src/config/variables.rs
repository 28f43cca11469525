//! `${NAME}` in a command.

use crate::bots::Program;

/// After the splitting into words, so that a value with spaces stays one word.
pub fn expand_command(program: &mut Program) -> Result<(), String> {
    let command = &mut program.command;
    [&mut command.program]
        .into_iter()
        .chain(&mut command.arguments)
        .try_for_each(|word| expand(word).map(|expanded| *word = expanded))
}

/// Replaces each `${NAME}` with that environment variable.
fn expand(word: &str) -> Result<String, String> {
    let mut pieces = word.split("${");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.try_fold(start, |done, piece| {
        let is_name = |name: &str| {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        // Anything else, such as `${1:-x}`, is for a shell that the command runs.
        let Some((name, rest)) = piece.split_once('}').filter(|(name, _)| is_name(name)) else {
            return Ok(format!("{done}${{{piece}"));
        };
        let value = std::env::var(name).map_err(|_| format!("the environment variable {name} is not set"))?;
        Ok(format!("{done}{value}{rest}"))
    })
}
