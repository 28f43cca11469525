//! The server's config file, and the bots that it and `--bot` name.

use std::path::Path;
use std::sync::Arc;

use super::Result;
use super::toml_file::{Item, TomlFile};
use crate::arena::Bot;
use crate::bots::{Program, Strategy};
use crate::text::{is_unprintable, quoted};

#[derive(Default)]
pub struct Config {
    pub bots: Vec<NamedBot>,
}

#[derive(Clone)]
pub struct NamedBot {
    pub name: String,
    pub bot: Arc<dyn Bot>,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        TomlFile::read(path, |root| {
            let fields = root.fields(&["bots"]);
            let bots = fields.get("bots").map(Item::entries).unwrap_or_default();
            Self { bots: bots.iter().filter_map(named_bot).collect() }
        })
    }
}

/// Reads the `NAME=COMMAND` of a `--bot`.
pub fn bot_flag(text: &str) -> std::result::Result<NamedBot, String> {
    let (name, command) = text.split_once('=').ok_or("it must be NAME=COMMAND, such as 'alice=python3 alice.py'")?;
    Ok(NamedBot { name: checked_name(name.trim())?, bot: Arc::new(Program::new(command.parse()?)) })
}

fn checked_name(name: &str) -> std::result::Result<String, String> {
    if name.is_empty() || name.contains(is_unprintable) {
        return Err("a bot's name must not be empty or hold control characters".into());
    }
    if name.parse::<Strategy>().is_ok() {
        return Err(format!("{} is the name of a built-in bot; choose another", quoted(name)));
    }
    Ok(name.into())
}

fn named_bot(table: &Item<'_>) -> Option<NamedBot> {
    let name = table.check(checked_name(table.key));
    let program = program(table)?;
    Some(NamedBot { name: name?, bot: Arc::new(program) })
}

fn program(table: &Item<'_>) -> Option<Program> {
    let fields = table.fields(&["command", "dir", "protocol", "startup", "env"]);
    let dir = fields.get("dir").and_then(|item| {
        let dir = item.path()?;
        item.check(if dir.is_dir() { Ok(dir) } else { Err(format!("{} is not a directory", dir.display())) })
    });
    let protocol = fields.get("protocol").and_then(Item::parsed);
    let startup = fields.get("startup").and_then(Item::duration);
    let variables = fields.get("env").map(Item::entries).unwrap_or_default();
    let env = variables.iter().filter_map(|item| Some((item.key.to_owned(), item.scalar()?))).collect();
    let default = Program::new(table.check(fields.get("command").ok_or("needs a `command`"))?.parsed()?);
    Some(Program {
        dir,
        env,
        protocol: protocol.unwrap_or(default.protocol),
        startup: startup.unwrap_or(default.startup),
        ..default
    })
}
