//! `referee play`.

use crate::arena::{GameRequest, Player};
use crate::bots::{self, Program};
use crate::cli::args::remote;
use crate::cli::args::terms::Terms;
use crate::cli::args::visual::VisualArgs;
use crate::cli::ui::console::Console;
use crate::cli::ui::narrator::Narrator;
use crate::cli::ui::trace::Trace;
use crate::cli::{Error, Result, venue};
use crate::config::openings;
use crate::game::TimeControl;
use crate::wire::{pb, to_json};

const HUMAN: &str = "human";

#[derive(clap::Args)]
pub struct Args {
    /// Plays X: random, minimax, human, or a command in quotes
    player1: String,
    /// Plays O
    player2: String,
    #[command(flatten)]
    terms: Terms,
    /// Moves that are on the board before play starts, such as b2,a1
    #[arg(long, value_name = "MOVES")]
    opening: Vec<String>,
    /// Draw who plays X
    #[arg(long)]
    random_assignment: bool,
    /// Fixes the draw and the built-in bots' choices
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Write every line exchanged with a command to stderr, with its time and side
    #[arg(long)]
    trace: bool,
    /// Print only the final game, as proto3 JSON
    #[arg(long)]
    json: bool,
    /// Play on this server; a player may then also be one of its bots, and a command still runs here
    #[arg(long, value_name = "URL", conflicts_with = "visual")]
    server: Option<String>,
    #[command(flatten)]
    credentials: remote::Credentials,
    #[command(flatten)]
    visual: VisualArgs,
}

pub async fn run(args: Args) -> Result {
    let mut visual = args.visual.bind().await?;
    let trace = args.trace.then(Trace::to_stderr).transpose()?;
    let request = args.to_request(trace.as_ref())?;
    let has_human = [&args.player1, &args.player2].iter().any(|word| *word == HUMAN);
    // With --json a person still needs to see the board, so it goes to stderr.
    let console = if args.json { Console::Stderr } else { Console::Stdout };
    let mut narrator = (has_human || !args.json).then(Narrator::default);
    let tell = |event: &pb::GameEvent| narrator.as_mut().map(|narrator| narrator.tell(event)).unwrap_or_default();

    let game = match &args.server {
        None => venue::play_here(request, &mut visual, console, tell).await,
        Some(url) => {
            let client = args.credentials.builder(url)?.connect().await?;
            venue::play_there(client, request, |program| args.configure(program, trace.as_ref()), console, tell).await
        }
    };
    if let Some(trace) = trace {
        trace.finish("the trace").await;
    }
    let game = game?;
    visual.conclude(if args.json { to_json(&game)? + "\n" } else { String::new() }).await
}

impl Args {
    fn configure(&self, program: &mut Program, trace: Option<&Trace>) {
        program.protocol = self.terms.protocol.unwrap_or(program.protocol);
        program.tracer = trace.map(|trace| trace.tracer.clone());
    }

    fn to_request(&self, trace: Option<&Trace>) -> Result<GameRequest> {
        let is_timed = self.terms.gives_a_limit();
        let player = |word: &str| match word {
            HUMAN => Ok(Player { name: HUMAN.into(), untimed: !is_timed, ..Player::default() }),
            // Only the server can tell whether the word is a name or a command.
            _ if self.server.is_some() => Ok(Player { bot: Some(word.into()), ..Player::default() }),
            _ => bots::player_from(word, |program| self.configure(program, trace)),
        };
        let players = [player(&self.player1).map_err(Error::Usage)?, player(&self.player2).map_err(Error::Usage)?];
        let time_control = match players.iter().all(|player| player.untimed) {
            true => TimeControl::UNLIMITED,
            false => self.terms.time_control()?,
        };
        Ok(GameRequest {
            rules: self.terms.rules.clone(),
            players,
            random_assignment: self.random_assignment,
            time_control,
            opening: self.opening.iter().flat_map(|list| openings::split_moves(&self.terms.rules, list)).collect(),
            seed: self.seed,
            ..GameRequest::default()
        })
    }
}
