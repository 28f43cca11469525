//! Reads a bot's `command`, and the keys that say how to run it.

use std::collections::BTreeMap;

use super::sandbox;
use super::toml_file::{TomlFields, TomlItem};
use crate::bots::{CommandLine, EngineOptions, LineEnd, Program, Protocol};
use crate::text::is_unprintable;

pub fn keys() -> Vec<&'static str> {
    [&["command", "dir", "protocol", "startup", "env", "info", "line_end", "reuse"], sandbox::KEYS].concat()
}

/// All of an engine's `INFO` lines must fit its pipe.
const MAX_INFO_BYTES: usize = 32 * 1024;

/// `if_no_command` is the problem to report if the table has no `command`.
pub fn read(table: &TomlItem<'_>, fields: &TomlFields<'_>, if_no_command: &str) -> Option<Program> {
    let command = table.check(fields.get("command").ok_or(if_no_command)).and_then(TomlItem::parsed);
    read_for(command, fields)
}

/// Reads the keys other than `command`. They are checked even if `command` is `None`.
pub fn read_for(command: Option<CommandLine>, fields: &TomlFields<'_>) -> Option<Program> {
    let dir = fields.get("dir").and_then(|item| {
        let dir = item.path()?;
        item.check(if dir.is_dir() { Ok(dir) } else { Err(format!("{} is not a directory", dir.display())) })
    });
    let protocol = fields.get("protocol").and_then(TomlItem::parsed);
    let startup = fields.get("startup").and_then(TomlItem::duration);
    let env = variables(fields);
    let line_end = fields.get("line_end").and_then(TomlItem::parsed);
    let info = fields.get("info").and_then(info).unwrap_or_default();
    let reuse = fields.get("reuse").and_then(TomlItem::flag);
    let sandbox = sandbox::settings(|key| fields.get(key));

    let mut program = Program::new(command?);
    program.dir = dir;
    program.env = env;
    program.sandbox = sandbox;
    program.protocol = protocol;
    program.startup = startup.unwrap_or(program.startup);
    if program.classic_protocol() == Protocol::Gomocup {
        program.options = EngineOptions { info, line_end: line_end.unwrap_or_default() };
    } else {
        let keys: &[_] = if line_end == Some(LineEnd::CrLf) { &["info", "line_end"] } else { &["info"] };
        let protocol = program.classic_protocol().name();
        fields.forbid(keys, &format!("is for the gomocup protocol, and this bot's `protocol` is {protocol}"));
    }
    if protocol == Some(Protocol::Cs4341) && reuse == Some(true) {
        fields.forbid(&["reuse"], "is for the json and gomocup protocols, and this bot's `protocol` is cs4341");
    }
    program.reuse = reuse;
    Some(program)
}

pub fn variables(fields: &TomlFields<'_>) -> BTreeMap<String, String> {
    fields.entries_of("env").iter().filter_map(variable).collect()
}

fn variable(item: &TomlItem<'_>) -> Option<(String, String)> {
    let value = item.scalar()?;
    let has_nul = item.key.contains('\0') || value.contains('\0');
    item.check(if has_nul { Err("must not hold a NUL character") } else { Ok((item.key.to_owned(), value)) })
}

fn info(table: &TomlItem<'_>) -> Option<Vec<(String, String)>> {
    let line = |item: &TomlItem<'_>| {
        let key = item.key.to_owned();
        let value = item.scalar()?;
        let is_word = !key.is_empty() && !key.contains(|c: char| c.is_whitespace() || is_unprintable(c));
        let fits = is_word && !value.contains(is_unprintable);
        item.check(if fits { Ok((key, value)) } else { Err("must be one word, with a value that fits on one line") })
    };
    let lines: Vec<_> = table.entries().iter().filter_map(line).collect();
    let bytes: usize = lines.iter().map(|(key, value)| "INFO  \r\n".len() + key.len() + value.len()).sum();
    table.check(if bytes <= MAX_INFO_BYTES { Ok(lines) } else { Err(format!("is over {MAX_INFO_BYTES} bytes")) })
}
