//! Reads a bot's `command`, and the keys that say how to run it.

use std::collections::BTreeMap;

use super::toml_file::{TomlFields, TomlItem};
use super::{engine_options, sandbox};
use crate::bots::{CommandLine, Program, Protocol, Reuse};

pub fn keys() -> Vec<&'static str> {
    [&["command", "dir", "protocol", "startup", "env", "reuse"], engine_options::KEYS, sandbox::KEYS].concat()
}

/// `if_no_command` is the problem to report if the table has no `command`.
pub fn read(table: &TomlItem<'_>, fields: &TomlFields<'_>, if_no_command: &str) -> Option<Program> {
    let command = table.check(fields.get("command").ok_or(if_no_command)).and_then(TomlItem::parsed);
    read_for(command, fields)
}

/// Reads the keys other than `command`. They are checked even if `command` is `None`.
pub fn read_for(command: Option<CommandLine>, fields: &TomlFields<'_>) -> Option<Program> {
    let program = read_values(command, fields)?;
    engine_options::forbid_unused(&program, fields);
    if let Some(protocol) = program.protocol
        && protocol.reuse == Reuse::Never
        && program.reuse == Some(true)
    {
        let users = Protocol::describe_those(|other| other.reuse != Reuse::Never);
        fields.forbid(&["reuse"], &format!("is for {users}, and this bot's `protocol` is {}", protocol.name));
    }
    Some(program)
}

/// Like [`read_for`], but does not ask whether the keys suit the protocol.
pub fn read_values(command: Option<CommandLine>, fields: &TomlFields<'_>) -> Option<Program> {
    let dir = fields.get("dir").and_then(|item| {
        let dir = item.path()?;
        item.check(if dir.is_dir() { Ok(dir) } else { Err(format!("{} is not a directory", dir.display())) })
    });
    let protocol = fields.get("protocol").and_then(TomlItem::parsed);
    let startup = fields.get("startup").and_then(TomlItem::duration);
    let env = variables(fields);
    let options = engine_options::read(fields);
    let reuse = fields.get("reuse").and_then(TomlItem::flag);
    let sandbox = sandbox::settings(|key| fields.get(key));

    let mut program = Program::new(command?);
    program.dir = dir;
    program.env = env;
    program.sandbox = sandbox;
    program.protocol = protocol;
    program.startup = startup.unwrap_or(program.startup);
    program.options = options;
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
