//! Looks up the rules that a flag or a config file names.

use std::path::Path;

use super::toml_file::TomlItem;
use crate::bots::CommandLine;
use crate::rules::{Catalogue, Rules, RulesPattern, SpecError};

/// The rules for a local game. A script's path is relative to `dir`.
pub fn local(spec: &str, dir: &Path) -> Result<Rules, String> {
    Catalogue::default().look_up_or_read(spec, dir).map_err(|error| match error {
        SpecError::UnknownName { .. } => format!("{error}, and any script's path, such as ./nim.luau"),
        _ => error.to_string(),
    })
}

/// Starts the program of a server's `[rules.NAME]`.
pub(super) fn add_program(catalogue: &mut Catalogue, table: &TomlItem<'_>) -> Option<()> {
    let fields = table.fields(&["command"]);
    let command = table.check(fields.get("command").ok_or("needs a `command`"))?;
    table.check(catalogue.add_program(table.key, command.parsed::<CommandLine>()?.for_rules(table.folder())))
}

/// The rules for a game on a server, which may have games that this build lacks. For a script's path, only the game's
/// name and parameters are sent to the server.
pub fn for_server(spec: &str, dir: &Path) -> Result<Rules, String> {
    match Catalogue::default().look_up_or_read(spec, dir) {
        Err(SpecError::UnknownName { .. }) => Ok(Rules::Unknown(spec.trim().to_lowercase().into())),
        found => found.map_err(|error| error.to_string()),
    }
}

/// Like [`for_server`], but also accepts `name:*`, which stands for any parameters.
pub fn pattern(text: &str) -> Result<RulesPattern, String> {
    let Some(name) = text.trim().strip_suffix(":*") else {
        return Ok(RulesPattern::Exactly(for_server(text, Path::new(""))?.spec().into()));
    };
    match for_server(name, Path::new("")) {
        Ok(rules) => Ok(RulesPattern::Family(rules.name())),
        // A game with required parameters, such as `mnk`, cannot be looked up by its name alone.
        Err(_) => Ok(RulesPattern::Family(name.to_lowercase())),
    }
}
