//! Reads the server's config file, with its bots, API keys, rules programs and ladders, and the `--bot` flag.

use std::path::Path;
use std::sync::Arc;

use super::toml_file::{TomlFields, TomlFile, TomlItem};
use super::{Error, Result, cores, ladder, program, rules, sandbox};
use crate::arena::Bot;
use crate::auth::{KeyLimits, KeyTerms, Keys, MIN_KEY_BYTES, Role};
use crate::bots::{Endpoint, Program, SandboxSettings, Strategy};
use crate::ladder::LadderSettings as Ladder;
use crate::rules::Catalogue;
use crate::text::{is_unprintable, quoted};

const ENDPOINT_KEYS: &[&str] = &["address", "ca_cert", "token"];

/// A server's config file that has been read and checked.
#[derive(Default)]
pub struct ServerConfigFile {
    pub bots: Vec<NamedBot>,
    pub keys: Keys,
    pub ladders: Vec<Ladder>,
    /// The settings for all bots.
    pub sandbox: SandboxSettings,
    pub cores: Option<usize>,
}

/// A bot that the operator has configured: a program to spawn, or an endpoint to call.
#[derive(Clone)]
pub struct NamedBot {
    pub name: String,
    kind: NamedBotKind,
}

#[derive(Clone)]
enum NamedBotKind {
    Program(Box<Program>),
    Endpoint(Arc<Endpoint>),
}

impl NamedBot {
    fn spawning(name: String, program: Program) -> Self {
        Self { name, kind: NamedBotKind::Program(Box::new(program)) }
    }

    pub fn program(&self) -> Option<&Program> {
        match &self.kind {
            NamedBotKind::Program(program) => Some(program),
            NamedBotKind::Endpoint(_) => None,
        }
    }

    pub fn named_program(&mut self) -> Option<(&str, &mut Program)> {
        match &mut self.kind {
            NamedBotKind::Program(program) => Some((&self.name, program)),
            NamedBotKind::Endpoint(_) => None,
        }
    }

    pub fn bot(&self) -> Arc<dyn Bot> {
        match &self.kind {
            NamedBotKind::Program(program) => Arc::new(Program::clone(program)),
            NamedBotKind::Endpoint(endpoint) => endpoint.clone(),
        }
    }
}

impl ServerConfigFile {
    /// Starts the file's rules programs, and adds them to `catalogue`. The ladders' rules are looked up there.
    pub fn read(path: &Path, catalogue: &mut Catalogue) -> Result<Self> {
        Self::read_with(path, |fields| {
            for table in fields.entries_of("rules") {
                rules::add_program(catalogue, &table);
            }
            fields.entries_of("ladders").iter().filter_map(|table| ladder::read(table, catalogue)).collect()
        })
    }

    /// Leaves out the rules and the ladders, and so starts no program.
    pub fn read_without_games(path: &Path) -> Result<Self> {
        Self::read_with(path, |_| Vec::new())
    }

    fn read_with(path: &Path, ladders: impl FnOnce(&TomlFields<'_>) -> Vec<Ladder>) -> Result<Self> {
        let mut key_names = Vec::new();
        let config = TomlFile::read(path, |root| {
            let fields = root.fields(&[&["bots", "keys", "ladders", "rules", cores::KEY], sandbox::KEYS].concat());
            let mut keys = Keys::default();
            for table in fields.entries_of("keys") {
                key_names.push(table.key.to_owned());
                add_key(&mut keys, &table);
            }
            let bots = fields.entries_of("bots");
            Self {
                ladders: ladders(&fields),
                bots: bots.iter().filter_map(named_bot).collect(),
                keys,
                sandbox: sandbox::settings(|key| fields.get(key)),
                cores: fields.get(cores::KEY).and_then(cores::read),
            }
        });
        config.map_err(|Error(problems)| Error(key_names.iter().fold(problems, |text, name| mask_key_name(text, name))))
    }
}

/// Hides a key's name if it is long enough to be a secret, as it is in the mistake `SECRET = "organizer"`. The line
/// number is enough to find the problem.
fn mask_key_name(problems: String, name: &str) -> String {
    if name.len() < MIN_KEY_BYTES { problems } else { problems.replace(&format!("keys.{name}"), "keys.***") }
}

/// Reads the `NAME=COMMAND` of a `--bot`.
pub fn bot_flag(text: &str) -> std::result::Result<NamedBot, String> {
    let (name, command) = text.split_once('=').ok_or("it must be NAME=COMMAND, such as 'alice=python3 alice.py'")?;
    Ok(NamedBot::spawning(checked_name(name.trim())?, Program::new(command.parse()?)))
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

fn named_bot(table: &TomlItem<'_>) -> Option<NamedBot> {
    let name = table.check(checked_name(table.key));
    let fields = table.fields(&[&program::keys(), ENDPOINT_KEYS].concat());
    match fields.get("address") {
        Some(address) => {
            Some(NamedBot { kind: NamedBotKind::Endpoint(Arc::new(endpoint(address, &fields)?)), name: name? })
        }
        None => {
            fields.forbid(ENDPOINT_KEYS, "is for a bot with an `address`");
            let program = program::read(table, &fields, "needs a `command` or an `address`");
            if fields.get("protocol").is_none() {
                fields
                    .forbid(&["option"], "needs a `protocol`, such as uci, so that it can be checked before any game");
            }
            Some(NamedBot::spawning(name?, program?))
        }
    }
}

/// Returns `None` if a problem has kept the key from being added.
fn add_key(keys: &mut Keys, table: &TomlItem<'_>) -> Option<()> {
    let fields = table.fields(&["key", "role", "bots", "max_games", "max_streams", "max_calls"]);
    let [key, role] = ["key", "role"].map(|name| table.check(fields.get(name).ok_or(format!("needs a `{name}`"))));
    let bots = fields.get("bots").map_or(Some(Vec::new()), TomlItem::strings);
    let role = role.and_then(|role| role.check(Role::new(role.string()?, bots?)));
    let limit = |name, min| fields.get(name).and_then(|item| item.number(min..=u32::MAX));
    let limits = KeyLimits {
        max_games: limit("max_games", 0),
        max_streams: limit("max_streams", 0),
        max_calls: limit("max_calls", 1),
    };

    let key = key?;
    let terms = KeyTerms { name: table.key.into(), role: role.unwrap_or(Role::Spectator), limits };
    key.check(keys.add(key.string()?, terms))
}

fn endpoint(address: &TomlItem<'_>, fields: &TomlFields<'_>) -> Option<Endpoint> {
    fields.forbid(&program::keys(), "is for a bot with a `command`, and this one has an `address`");
    let certificate = match fields.get("ca_cert") {
        Some(item) => {
            Some(item.check(std::fs::read(item.path()?).map_err(|error| format!("cannot be read: {error}")))?)
        }
        None => None,
    };
    let mut endpoint = address.check(Endpoint::new(address.string()?, certificate.as_deref()))?;
    if let Some(token) = fields.get("token") {
        token.check(endpoint.set_token(token.string()?))?;
    }
    Some(endpoint)
}
