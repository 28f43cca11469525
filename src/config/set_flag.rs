//! Reads `--set KEY=VALUE`, which gives the keys of an agent's table on the command line.

use std::str::FromStr;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::local_agent::LocalEntry;
use super::seating::{self, SeatSettings};
use super::toml_file::{TomlFields, TomlFile, TomlItem};
use super::{Error, Result, program};
use crate::bots::{CommandLine, Program, Protocol, Strategy};
use crate::rules::Side;
use crate::text::quoted;

/// For the first player, the second and so on.
const PREFIXES: [&str; Side::MAX] = ["a.", "b.", "c.", "d.", "e.", "f.", "g.", "h."];

/// One `--set` flag.
#[derive(Clone)]
pub struct Setting {
    /// The player's index. `None` for all players.
    pub player: Option<usize>,
    key: String,
    /// The key inside `env`, `option` or `info`, such as `HOME` in `env.HOME`.
    subkey: Option<String>,
    value: String,
}

/// All the settings that apply to one player.
pub struct PlayerSettings<'a> {
    index: usize,
    word: &'a str,
    protocol: Option<Protocol>,
    /// A later setting overrides an earlier one.
    settings: Vec<&'a Setting>,
    /// The prefix and the key of a setting for a player that the command does not have.
    stray: Option<(&'static str, &'a str)>,
}

impl FromStr for Setting {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (path, value) = text.split_once('=').ok_or("it must be KEY=VALUE, such as startup=3s or a.dir=old")?;
        let path = path.trim();
        let has_prefix = |prefix: &&str| path.get(..2).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
        let player = PREFIXES.iter().position(has_prefix);
        let path = &path[player.map_or(0, |index| PREFIXES[index].len())..];
        let (key, subkey) = match path.split_once('.') {
            Some((key, subkey)) => (key, Some(subkey.into())),
            None => (path, None),
        };
        Ok(Self { player, key: key.into(), subkey, value: value.trim().into() })
    }
}

impl Setting {
    /// The value, if this sets `key` for all players.
    pub fn value_for_both(&self, key: &str) -> Option<&str> {
        (self.key == key && self.player.is_none() && self.subkey.is_none()).then_some(&self.value)
    }

    /// The value parsed as TOML, if that gives a type that suits the key. Otherwise the value as a string.
    fn to_toml(&self) -> DeValue<'_> {
        let as_text = DeValue::String(self.value.as_str().into());
        match (self.key.as_str(), DeValue::parse(&self.value).map(Spanned::into_inner)) {
            ("command", _) => as_text,
            ("sandbox" | "pause" | "reuse", Ok(flag @ DeValue::Boolean(_))) => flag,
            ("env" | "info" | "option", Ok(table @ DeValue::Table(_))) if self.subkey.is_none() => table,
            ("readable", Ok(list @ DeValue::Array(_))) => list,
            (_, Ok(text @ DeValue::String(_))) => text,
            _ => as_text,
        }
    }

    /// Adds this setting to `table`. `order` takes the place of an offset in a file, by which problems are sorted.
    fn add_to<'a>(&'a self, table: &mut DeTable<'a>, order: usize) {
        let earlier = table.remove(self.key.as_str()).map(Spanned::into_inner);
        let value = match (&self.subkey, self.to_toml(), earlier) {
            (Some(subkey), value, earlier) => {
                let mut entries = if let Some(DeValue::Table(entries)) = earlier { entries } else { DeTable::new() };
                entries.insert(spanned(order, subkey.as_str().into()), spanned(order, value));
                DeValue::Table(entries)
            }
            (None, path @ DeValue::String(_), earlier) if self.key == "readable" => {
                let mut paths = if let Some(DeValue::Array(paths)) = earlier { paths } else { Default::default() };
                paths.push(spanned(order, path));
                DeValue::Array(paths)
            }
            (None, value, _) => value,
        };
        table.insert(spanned(order, self.key.as_str().into()), spanned(order, value));
    }
}

fn spanned<T>(order: usize, value: T) -> Spanned<T> {
    Spanned::new(order..order, value)
}

/// The program for `referee connect`. Its name and its time control cannot be set, because the server has those.
pub fn for_one_command(command: &CommandLine, protocol: Option<Protocol>, all: &[Setting]) -> Result<Program> {
    for Setting { player, key, .. } in all {
        if let Some(index) = player {
            return Err(Error(format!(
                "--set {}{key}: there is only one player, so leave the prefix out",
                PREFIXES[*index]
            )));
        }
        if seating::KEYS.contains(&key.as_str()) {
            return Err(Error(format!("--set {key}: --name gives the name, and the server sets the time")));
        }
    }
    let words = [&command.program].into_iter().chain(&command.arguments).map(String::as_str);
    let line = shlex::try_join(words).map_err(|error| Error(format!("the command cannot be used: {error}")))?;
    PlayerSettings::new(0, &[&line], protocol, all).program()
}

impl<'a> PlayerSettings<'a> {
    /// For the player at `index` of those that `words` name. Its own settings override those for all, which override
    /// `protocol`.
    pub fn new(index: usize, words: &[&'a str], protocol: Option<Protocol>, all: &'a [Setting]) -> Self {
        let given_to = |player| all.iter().filter(move |setting| setting.player == player);
        let settings: Vec<_> = given_to(None).chain(given_to(Some(index))).collect();
        let command = settings.iter().rfind(|setting| setting.key == "command");
        let stray = all.iter().find_map(|setting| {
            let player = setting.player.filter(|&player| player >= words.len())?;
            Some((PREFIXES[player], setting.key.as_str()))
        });
        Self { index, word: command.map_or(words[index], |setting| &setting.value), protocol, settings, stray }
    }

    /// A command, or the name of a player that has none.
    pub fn word(&self) -> &'a str {
        self.word
    }

    pub fn seating(&self) -> Result<SeatSettings> {
        self.read(|_, fields| SeatSettings::read(fields))
    }

    pub fn program(&self) -> Result<Program> {
        self.word.parse::<CommandLine>().map_err(Error)?;
        self.read(|table, fields| program::read(table, fields, ""))?.ok_or_else(|| Error("--set cannot be used".into()))
    }

    /// Refuses the keys of a command, if they were given for this player alone.
    pub fn check_needs_no_command(&self) -> Result {
        for Setting { player, key, .. } in &self.settings {
            if player.is_some() && key != "command" && program::keys().contains(&key.as_str()) {
                let prefix = PREFIXES[self.index];
                return Err(Error(format!(
                    "--set {prefix}{key}: is for a command, which {} is not",
                    quoted(self.word)
                )));
            }
        }
        Ok(())
    }

    pub fn entry(&self) -> Result<LocalEntry> {
        match self.word.parse::<Strategy>() {
            Ok(strategy) => {
                self.check_needs_no_command()?;
                // A built-in bot ignores the keys for all players, but a bad value is still reported.
                self.read(|_, fields| program::read_values(None, fields))?;
                Ok(LocalEntry::BuiltIn(strategy))
            }
            Err(_) => Ok(LocalEntry::Program(Box::new(self.program()?))),
        }
    }

    fn read<T>(&self, interpret: impl FnOnce(&TomlItem<'_>, &TomlFields<'_>) -> T) -> Result<T> {
        if let Some((prefix, key)) = self.stray {
            return Err(Error(format!("--set {prefix}{key}: unknown key, since there is no player for {prefix}KEY")));
        }
        let mut table = DeTable::new();
        table.insert(spanned(0, "command".into()), spanned(0, DeValue::String(self.word.into())));
        if let Some(protocol) = self.protocol {
            table.insert(spanned(0, "protocol".into()), spanned(0, DeValue::String(protocol.name.into())));
        }
        for (order, setting) in (1..).zip(&self.settings) {
            setting.add_to(&mut table, order);
        }

        let flag = format!("--set for {}: ", quoted(self.word));
        TomlFile::read_flag(&flag, table, |root| {
            interpret(&root, &root.fields(&[&program::keys(), seating::KEYS].concat()))
        })
    }
}
