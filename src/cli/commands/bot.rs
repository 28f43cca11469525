//! `referee bot`: runs a built-in bot on stdin and stdout.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::bots::json::ReceivedTurn;
use crate::bots::{self, Protocol, Strategy, cs4341, gomocup, json, variables};
use crate::cli::{Error, Result};
use crate::config::rules;
use crate::random::{Rng, fresh_seed};
use crate::rules::script::file;
use crate::rules::{Position, Rules};

#[derive(clap::Args)]
pub struct Args {
    /// random or minimax
    name: Strategy,
    /// What it speaks: json, cs4341 or gomocup [default: cs4341, or json for a game that cs4341 cannot carry]
    #[arg(long, value_name = "NAME")]
    protocol: Option<Protocol>,
    /// The game, which the cs4341 protocol does not name; a referee sets the variable
    #[arg(long, env = variables::RULES, value_name = "SPEC", default_value = "tictactoe")]
    rules: String,
    /// Fixes its random choices
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

pub fn run(args: Args) -> Result {
    let rules = || rules_named(&args.rules).map_err(|why| Error::Usage(format!("--rules: {why}")));
    let protocol = match args.protocol {
        Some(protocol) => protocol,
        None if Protocol::CS4341.carries(rules()?.kind()) => Protocol::CS4341,
        None => Protocol::JSON,
    };
    let mut rng = Rng::new(args.seed.unwrap_or_else(fresh_seed), 0);
    let input = io::stdin().lock();
    let output = io::stdout().lock();
    match protocol.name {
        "cs4341" => {
            let rules = rules()?;
            protocol.check(&rules).map_err(|why| Error::Usage(format!("the bot {why}")))?;
            let move_timeout = milliseconds_in(variables::MOVE_TIMEOUT_MS);
            let mut clock = milliseconds_in(variables::CLOCK_MS);
            let increment = milliseconds_in(variables::INCREMENT_MS).unwrap_or_default();
            cs4341::play_as_bot(&rules, input, output, |position| {
                let start = Instant::now();
                let chosen = args.name.choose(position, &mut rng, bots::thinking_time(move_timeout, clock));
                if let Some(left) = &mut clock {
                    *left = left.saturating_sub(start.elapsed()).saturating_add(increment);
                }
                chosen
            })?;
        }
        "gomocup" => gomocup::play_as_engine(input, output, |problem| {
            let time = bots::thinking_time(problem.time_for_move, problem.time_for_game);
            args.name.choose(problem.position, &mut rng, time)
        })?,
        "json" => {
            let mut latest = None;
            json::play_as_bot(input, output, |turn| match args.name {
                Strategy::Random => pick_at_random(turn, &mut rng),
                Strategy::Minimax => search(turn, &mut latest, &mut rng),
            })?;
        }
        other => return Err(Error::Usage(format!("the built-in bots do not speak {other}; use --protocol json"))),
    }
    Ok(())
}

fn pick_at_random(turn: &ReceivedTurn, rng: &mut Rng) -> std::result::Result<String, String> {
    let chosen = turn.legal_moves.as_deref().and_then(|listed| rng.pick(listed));
    chosen.cloned().ok_or_else(|| format!("{} lists no moves; name the player `random`, with no command", turn.rules))
}

/// `latest` is the position of the process's last turn.
fn search(turn: &ReceivedTurn, latest: &mut Option<Position>, rng: &mut Rng) -> std::result::Result<String, String> {
    let classic_rules = || {
        let rules = rules_named(&turn.rules)?;
        match rules.kind().why_not_classic() {
            Some(why) => Err(format!("as a program, minimax cannot follow {rules}, which {why}")),
            None => Ok(rules),
        }
    };
    let position = turn.position(latest.take(), classic_rules)?;
    let [for_move, for_game] = turn.times();
    let chosen = Strategy::Minimax.choose(&position, rng, bots::thinking_time(for_move, for_game));
    let text = position.notation(chosen.ok_or("it was asked to move in a game that has ended")?);
    *latest = Some(position);
    Ok(text)
}

/// If the rules are a script, the referee that started this bot gives the script's path in a variable.
fn rules_named(spec: &str) -> std::result::Result<Rules, String> {
    let (name, settings) = spec.split_once(':').unwrap_or((spec, ""));
    let spec = match std::env::var(variables::RULES_FILE) {
        Ok(path) if file::name_of(path.as_ref()) == name => format!("{path}:{settings}"),
        _ => spec.into(),
    };
    rules::local(&spec, Path::new(""))
}

fn milliseconds_in(variable: &str) -> Option<Duration> {
    std::env::var(variable).ok()?.parse().ok().map(Duration::from_millis)
}
