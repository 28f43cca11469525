//! `referee bot`.

use std::io;
use std::time::{Duration, Instant};

use crate::bots::{self, Protocol, Strategy, cs4341, gomocup, variables};
use crate::cli::Result;
use crate::random::{Rng, fresh_seed};
use crate::rules::Rules;

#[derive(clap::Args)]
pub struct Args {
    /// random or minimax
    name: Strategy,
    /// What it speaks: cs4341 or gomocup
    #[arg(long, value_name = "NAME", default_value = "cs4341")]
    protocol: Protocol,
    /// The game, which the cs4341 protocol does not name; a referee sets the variable
    #[arg(long, env = variables::RULES, value_name = "SPEC", default_value = "tictactoe")]
    rules: Rules,
    /// Fixes its random choices
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

pub fn run(args: Args) -> Result {
    let mut rng = Rng::new(args.seed.unwrap_or_else(fresh_seed), 0);
    let (input, output) = (io::stdin().lock(), io::stdout().lock());
    match args.protocol {
        Protocol::Cs4341 => {
            let [for_move, mut clock, increment] =
                [variables::MOVE_TIMEOUT_MS, variables::CLOCK_MS, variables::INCREMENT_MS].map(milliseconds_in);
            cs4341::play_as_bot(&args.rules, input, output, |position| {
                let start = Instant::now();
                let chosen = args.name.choose(&args.rules, position, &mut rng, bots::thinking_time(for_move, clock));
                clock = clock
                    .map(|left| left.saturating_sub(start.elapsed()).saturating_add(increment.unwrap_or_default()));
                chosen
            })?;
        }
        Protocol::Gomocup => gomocup::play_as_engine(input, output, |problem| {
            let time = bots::thinking_time(problem.time_for_move, problem.time_for_game);
            args.name.choose(problem.rules, problem.position, &mut rng, time)
        })?,
    }
    Ok(())
}

fn milliseconds_in(variable: &str) -> Option<Duration> {
    std::env::var(variable).ok()?.parse().ok().map(Duration::from_millis)
}
