//! The flags for a game's rules, time control and protocol, which `play` and `match` share.

use std::path::Path;
use std::time::Duration;

use crate::bots::{CommandLine, Protocol};
use crate::cli::{Error, Result};
use crate::config::seating::TimeKeys;
use crate::config::{rules, values};
use crate::rules::{Catalogue, Rules};

#[derive(clap::Args)]
pub struct GameArgs {
    /// The game, such as chess, go:size=9, mnk:width=7,height=6,k=4, othello or ./nim.luau:heaps=4; `referee rules` lists them [default: tictactoe]
    #[arg(long, value_name = "SPEC")]
    rules: Option<String>,
    /// A program that runs the game's rules, such as "python3 nim.py"; --rules may then give its parameters
    #[arg(long, value_name = "COMMAND")]
    rules_command: Option<CommandLine>,
    /// The limit on each move [default: 5s for a bot, unless --clock is given]
    #[arg(long, value_name = "DURATION", value_parser = values::positive_duration)]
    timeout: Option<Duration>,
    /// Each side's time for the whole game and its increment, such as 60s+1s
    #[arg(long, value_name = "TIME[+INCREMENT]", value_parser = values::clock)]
    clock: Option<(Duration, Duration)>,
    /// How late a move may arrive and still count; the bots are not told of it
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    margin: Option<Duration>,
    /// What the commands speak: json, uci, ugi, gtp, gomocup or cs4341 [default: uci for chess, gtp for go, json for a
    /// game that is not classic, gomocup for a program named pbrain-*, else cs4341]
    #[arg(long, value_name = "NAME")]
    pub protocol: Option<Protocol>,
}

impl GameArgs {
    pub fn rules(&self, is_on_server: bool) -> Result<Rules> {
        if let Some(command) = &self.rules_command {
            let rules = Catalogue::look_up_program(command.for_rules(Path::new("")), self.rules.as_deref());
            return rules.map_err(|why| Error::Failed(format!("--rules-command: {why}")));
        }
        let spec = self.rules.as_deref().unwrap_or("tictactoe");
        let look_up = if is_on_server { rules::for_server } else { rules::local };
        look_up(spec, Path::new("")).map_err(|why| Error::Usage(format!("--rules: {why}")))
    }

    pub fn time(&self) -> TimeKeys {
        TimeKeys { timeout: self.timeout, clock: self.clock, margin: self.margin }
    }
}
