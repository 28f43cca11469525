//! Secrets that come from outside the config file, and keeping them from bots.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use uuid::Uuid;

use super::{Error, Result};
use crate::atomic_file;
use crate::auth::{KeyLimits, KeyTerms, Keys, Role};

const KEYS_VARIABLE: &str = "REFEREE_API_KEYS";
const SECRET_FILE: &str = "bot-secret";

/// Reads a list such as `organizer:KEY,bot=alice+bob:KEY,team=carol:KEY`.
pub fn add_from_environment(keys: &mut Keys) -> Result {
    let list = std::env::var_os(KEYS_VARIABLE).unwrap_or_default();
    let list = list.to_string_lossy();
    let entries = list.split(',').map(str::trim).filter(|entry| !entry.is_empty());
    for (number, entry) in (1..).zip(entries) {
        add_entry(keys, entry)
            .map_err(|problem| Error::Usage(format!("{KEYS_VARIABLE}, entry {number}: {problem}")))?;
    }
    Ok(())
}

fn add_entry(keys: &mut Keys, entry: &str) -> std::result::Result<(), String> {
    let Some((holder, key)) = entry.split_once(':') else {
        return Err(
            "it must be organizer:KEY, service:KEY, spectator:KEY or bot=NAME+NAME:KEY, or team=NAME:KEY".into()
        );
    };
    let (role, names) = holder.split_once('=').unwrap_or((holder, ""));
    let is_team = role.eq_ignore_ascii_case("team");
    let team = if is_team { names } else { "" };
    let bots = if is_team { "" } else { names };
    let role = Role::new(role, bots.split('+').filter(|name| !name.is_empty()).map(Into::into).collect())?;
    keys.add(key, KeyTerms { name: team.into(), role, limits: KeyLimits::default() })
}

/// Keeps bots, which run as the same user, from reading this process's environment and memory.
pub fn hide_from_children() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
}

fn state_dir() -> Option<PathBuf> {
    let state_home = match std::env::var_os("XDG_STATE_HOME").map(PathBuf::from) {
        Some(path) if path.is_absolute() => path,
        _ => std::env::home_dir()?.join(".local/state"),
    };
    Some(state_home.join("referee"))
}

/// The file from which [`users_bot_secret`] is derived.
pub fn users_secret_file() -> Option<PathBuf> {
    Some(state_dir()?.join(SECRET_FILE))
}

/// The secret that protects this user's bot names on `server`. It is stable, so that a bot keeps its name across
/// restarts. Each server gets a different secret, which is of no use at another.
pub fn users_bot_secret(server: &str) -> io::Result<String> {
    let dir = state_dir().ok_or_else(|| io::Error::other("there is no home directory"))?;
    let path = dir.join(SECRET_FILE);
    if !path.exists() {
        DirBuilder::new().recursive(true).mode(0o700).create(&dir)?;
        atomic_file::create_private_if_missing(&path, &Uuid::new_v4().simple().to_string())?;
    }

    // Only the first address counts, so that adding a node's address does not change the secret.
    let server = server.split(',').next().unwrap_or_default().trim();
    let address = server.split_once("://").map_or(server, |(_, address)| address).trim_end_matches('/');
    let user_secret = std::fs::read_to_string(path)?;
    Ok(blake3::hash(format!("{} {address}", user_secret.trim()).as_bytes()).to_hex().to_string())
}
