//! `serve --store`: the store, its secret, and the games that it hands back.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use clap::builder::BoolishValueParser;

use crate::access::Keys;
use crate::arena::{Arena, Secret, UNRESUMABLE};
use crate::bots::connected::{Proof, Switchboard};
use crate::cli::{Error, Result};
use crate::config::values;
use crate::draft;
use crate::game::{Game, Now, Record};
use crate::store::{self, Commit, Epoch, SavedBot, Sqlite, Store};

#[derive(clap::Args)]
#[command(next_help_heading = "Store")]
pub struct StoreArgs {
    /// Keep every game in this SQLite file, and go on with its unfinished ones
    #[arg(long, env = "REFEREE_STORE", value_name = "FILE")]
    pub store: Option<PathBuf>,
    /// Delete stored games this long after they end [default: keep all]
    #[arg(long, env = "REFEREE_RETAIN", value_name = "DURATION", requires = "store", value_parser = values::positive_duration)]
    pub retain: Option<Duration>,
    /// The private file with the secret that tokens are made from [default: the store's name and .secret]
    #[arg(long, env = "REFEREE_SECRET_FILE", value_name = "FILE", requires = "store")]
    pub secret_file: Option<PathBuf>,
    /// If the store's secret is lost, go on without it and abort the unfinished games
    #[arg(long, env = "REFEREE_ALLOW_NEW_SECRET", value_parser = BoolishValueParser::new())]
    allow_new_secret: bool,
    /// Let the next hello take this stored name of a connected bot; may be repeated
    #[arg(long, env = "REFEREE_RELEASE_BOT", value_name = "NAME", requires = "store")]
    release_bot: Vec<String>,
}

pub struct Storage {
    pub store: Arc<dyn Store>,
    pub epoch: Epoch,
    pub secret: Secret,
    pub recovery: Recovery,
}

/// What an earlier server left.
pub struct Recovery {
    games: Vec<Record>,
    bots: Vec<SavedBot>,
    released: Vec<String>,
    has_lost_secret: bool,
}

pub fn refusal(path: &Path, error: store::Error) -> Error {
    Error::Failed(format!("the store {} {error}", path.display()))
}

impl StoreArgs {
    pub fn open(&self) -> Result<Option<Storage>> {
        let Some(path) = &self.store else { return Ok(None) };
        let refuse = |error| refusal(path, error);
        let store = Sqlite::open(path).map_err(refuse)?;
        let secret_path = self
            .secret_file
            .clone()
            .unwrap_or_else(|| path.canonicalize().unwrap_or(path.clone()).with_added_extension("secret"));
        let unusable =
            |error: io::Error| Error::Failed(format!("cannot use the secret file {}: {error}", secret_path.display()));

        let found = read_secret(&secret_path).map_err(unusable)?;
        let expected = store.secret_fingerprint().map_err(refuse)?;
        let has_lost_secret = expected.is_some() && found.as_ref().map(Secret::fingerprint) != expected;
        if has_lost_secret && !self.allow_new_secret && store.has_unfinished().map_err(refuse)? {
            return Err(Error::Failed(format!(
                "{} is missing, or is not the secret of the store {}, so the tokens of its unfinished games would not work; \
                 put the right file back, or pass --allow-new-secret to abort those games",
                secret_path.display(),
                path.display()
            )));
        }
        // The claim is the first write, so all that may be refused comes before it.
        let bots = if has_lost_secret { Vec::new() } else { store.bots().map_err(refuse)? };
        let (epoch, mut games) = store.claim().map_err(refuse)?;
        // Before the fingerprint changes, or a crash would resume them with tokens that do not work.
        if has_lost_secret {
            let aborts: Vec<_> = games.drain(..).map(abort_for_lost_secret).collect();
            store.append(epoch, &aborts).map_err(refuse)?;
        }
        let secret = found.map_or_else(|| create_secret(&secret_path), Ok).map_err(unusable)?;
        if expected != Some(secret.fingerprint()) {
            store.replace_secret_fingerprint(secret.fingerprint()).map_err(refuse)?;
        }
        let recovery = Recovery { games, bots, released: self.release_bot.clone(), has_lost_secret };
        Ok(Some(Storage { store: Arc::new(store), epoch, secret, recovery }))
    }
}

fn abort_for_lost_secret(record: Record) -> Commit {
    let (setup, offset) = (record.setup.clone(), record.events.len());
    let mut game = Game::restore(record, Duration::MAX);
    let now = Now { wall: SystemTime::now().into(), ..Now::default() };
    let _ = game.abort(UNRESUMABLE, "the referee was restarted, and the secret behind the game's tokens was lost", now);
    Commit { setup, offset, events: game.log()[offset..].into() }
}

fn read_secret(path: &Path) -> io::Result<Option<Secret>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        text => Secret::from_hex(text?.trim())
            .map(Some)
            .ok_or_else(|| io::Error::other("it must hold 64 hexadecimal digits")),
    }
}

/// On disk before any token is made from it.
fn create_secret(path: &Path) -> io::Result<Secret> {
    let (secret, mut draft) = (Secret::draw()?, draft::beside(path, draft::PRIVATE)?);
    writeln!(draft, "{}", secret.to_hex())?;
    draft::put_in_place(draft, path)?;
    Ok(secret)
}

impl Recovery {
    /// The arena must have its configured bots.
    pub fn apply(self, arena: &Arc<Arena>, switchboard: &Switchboard, keys: &Keys) {
        let key_holders: Vec<_> = keys.hashes().map(|hash| Proof::Key(hash).identity(arena)).collect();
        for bot in self.bots {
            // A name is not left locked by a key that has been withdrawn, or a secret that keys have replaced.
            let can_be_proved = if keys.is_empty() { !bot.is_owned_by_key } else { key_holders.contains(&bot.owner) };
            let is_still_owned = can_be_proved && !self.released.contains(&bot.name);
            switchboard.restore(bot, is_still_owned);
        }
        if self.has_lost_secret {
            tracing::warn!(
                "the store's secret has changed, so earlier tokens, request ids and bots' names no longer hold"
            );
        }
        tracing::info!("the store has {} unfinished games", self.games.len());
        for record in self.games {
            arena.resume(record);
        }
    }
}
