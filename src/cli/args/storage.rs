//! The flags of a server's store.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::BoolishValueParser;

use crate::config::values;
use crate::node::Storage;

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

impl StoreArgs {
    pub fn storage(&self) -> Option<Storage> {
        Some(Storage {
            path: self.store.clone()?,
            secret_file: self.secret_file.clone(),
            allows_new_secret: self.allow_new_secret,
            released_bots: self.release_bot.clone(),
        })
    }
}
