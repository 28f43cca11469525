//! Reads the keys of a bot that its protocol passes on to it.

use std::collections::HashSet;

use super::toml_file::{TomlFields, TomlItem};
use crate::bots::{EngineOptions, LineEnd, Program, Protocol};
use crate::text::{is_unprintable, quoted};

pub const KEYS: &[&str] = &["option", "nodes", "depth", "info", "line_end"];

/// All the lines of one table must fit an engine's pipe.
const MAX_TABLE_BYTES: usize = 32 * 1024;

/// What a protocol adds to a name and a value.
const LINE_BYTES: usize = 8;

pub fn read(fields: &TomlFields<'_>) -> EngineOptions {
    let is_word = |name: &str| !name.contains(char::is_whitespace);
    let info = fields.get("info").and_then(|table| lines(table, is_word, "must be one word"));
    let options = fields.get("option").and_then(options);
    EngineOptions {
        info: info.unwrap_or_default(),
        options: options.unwrap_or_default(),
        nodes: fields.get("nodes").and_then(|item| item.number(1..=i64::MAX as u64)),
        depth: fields.get("depth").and_then(|item| item.number(1..=1000)),
        line_end: fields.get("line_end").and_then(TomlItem::parsed).unwrap_or_default(),
    }
}

/// Reports the keys that no game would pass on to `program`.
pub fn forbid_unused(program: &Program, fields: &TomlFields<'_>) {
    let protocol = program.classic_protocol();
    // With no `protocol`, some games have one of their own. Whether that takes the key is checked with the rules.
    let may_differ = program.protocol.is_none() && protocol == Protocol::CS4341;
    for &key in KEYS {
        let is_harmless = key == "line_end" && program.options.line_end == LineEnd::Lf;
        if protocol.keys.contains(&key) || is_harmless || (may_differ && !Protocol::GOMOCUP.keys.contains(&key)) {
            continue;
        }
        let users = Protocol::describe_those(|other| other.keys.contains(&key));
        let advice = if key == "info" { "; an option of a UCI, UGI or GTP engine is option.NAME" } else { "" };
        fields.forbid(&[key], &format!("is for {users}, and this bot's `protocol` is {}{advice}", protocol.name));
    }
}

/// Engines ignore the letter case of a name.
fn options(table: &TomlItem<'_>) -> Option<Vec<(String, String)>> {
    let options = lines(table, |_| true, "must have a name")?;
    let mut names = HashSet::new();
    if let Some((name, _)) = options.iter().find(|(name, _)| !names.insert(name.to_ascii_lowercase())) {
        table.report(format!("has {} twice, in different letter case", quoted(name)));
    }
    Some(options)
}

fn lines(table: &TomlItem<'_>, is_name: fn(&str) -> bool, rule: &str) -> Option<Vec<(String, String)>> {
    let line = |item: &TomlItem<'_>| {
        let name = item.key.to_owned();
        let value = item.scalar()?;
        let is_printable = !name.contains(is_unprintable) && !value.contains(is_unprintable);
        let fits = is_printable && !name.trim().is_empty() && is_name(&name);
        item.check(if fits { Ok((name, value)) } else { Err(format!("{rule}, with a value that fits on one line")) })
    };
    let lines: Vec<_> = table.entries().iter().filter_map(line).collect();
    let bytes: usize = lines.iter().map(|(name, value)| LINE_BYTES + name.len() + value.len()).sum();
    table.check(if bytes <= MAX_TABLE_BYTES { Ok(lines) } else { Err(format!("is over {MAX_TABLE_BYTES} bytes")) })
}
