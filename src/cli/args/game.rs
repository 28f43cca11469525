//! The flags for a game's rules, time control and protocol, which `play` and `match` share.

use std::path::Path;
use std::time::Duration;

use crate::bots::Protocol;
use crate::cli::{Error, Result};
use crate::config::seating::TimeKeys;
use crate::config::{rules, values};
use crate::rules::Rules;

#[derive(clap::Args)]
pub struct GameArgs {
    /// The game, such as tictactoe:size=4, mnk:width=7,height=6,k=4, othello or ./nim.luau:heaps=4; `referee rules` lists them
    #[arg(long, value_name = "SPEC", default_value = "tictactoe")]
    rules: String,
    /// The limit on each move [default: 5s for a bot, unless --clock is given]
    #[arg(long, value_name = "DURATION", value_parser = values::positive_duration)]
    timeout: Option<Duration>,
    /// Each side's time for the whole game and its increment, such as 60s+1s
    #[arg(long, value_name = "TIME[+INCREMENT]", value_parser = values::clock)]
    clock: Option<(Duration, Duration)>,
    /// How late a move may arrive and still count; the bots are not told of it
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    margin: Option<Duration>,
    /// What the commands speak: json, cs4341 or gomocup [default: json for a game that is not classic, gomocup for a
    /// program named pbrain-*, else cs4341]
    #[arg(long, value_name = "NAME")]
    pub protocol: Option<Protocol>,
}

impl GameArgs {
    pub fn rules(&self, is_on_server: bool) -> Result<Rules> {
        let look_up = if is_on_server { rules::for_server } else { rules::local };
        look_up(&self.rules, Path::new("")).map_err(|why| Error::Usage(format!("--rules: {why}")))
    }

    pub fn time(&self) -> TimeKeys {
        TimeKeys { timeout: self.timeout, clock: self.clock, margin: self.margin }
    }
}
