//! `referee play`: plays one game, locally or on a server.

use crate::arena::{GameRequest, Player};
use crate::bots::SandboxSettings;
use crate::cli::args::game::GameArgs;
use crate::cli::args::players::{self, PlayerArgs};
use crate::cli::args::remote;
use crate::cli::args::sandbox::SandboxArgs;
use crate::cli::args::visual::VisualArgs;
use crate::cli::ui::console::Console;
use crate::cli::ui::events::EventFormatter;
use crate::cli::ui::trace::Trace;
use crate::cli::{Error, Result, single_game};
use crate::client::first_call;
use crate::config::local_agent::LocalEntry;
use crate::config::openings;
use crate::config::set_flag::PlayerSettings;
use crate::game::{RULES_ERROR, TimeControl};
use crate::rules::{OpeningLine, Rules, Side};
use crate::text::printable;
use crate::wire::{pb, to_json};

const HUMAN: &str = "human";

#[derive(clap::Args)]
pub struct Args {
    /// As many as the game takes, for X, O, A, B and so on: random, minimax, human, or a command in quotes
    #[arg(required = true, value_name = "PLAYER")]
    player_words: Vec<String>,
    #[command(flatten)]
    game: GameArgs,
    #[command(flatten)]
    players: PlayerArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
    /// Moves that are on the board before play starts, such as b2,a1 or h8j10; offsets from the centre; or a FEN
    #[arg(long, value_name = "MOVES", allow_hyphen_values = true)]
    opening: Vec<String>,
    /// Draw who plays which side
    #[arg(long)]
    random_assignment: bool,
    /// Fixes that draw, the game's dice and cards, and the built-in bots' choices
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
    credentials: remote::CredentialArgs,
    #[command(flatten)]
    visual: VisualArgs,
}

pub async fn run(args: Args) -> Result {
    let mut dashboard = args.visual.bind().await?;
    let trace = if args.trace { Some(Trace::to_stderr()?) } else { None };
    let settings = args.players.for_each_player(&args.player_words, args.game.protocol);
    let mut request = args.to_request(&settings)?;
    let sandbox = args.sandbox.settings();

    let has_human = settings.iter().any(|player| player.word() == HUMAN);
    // With --json a person still needs to see the board, so it goes to stderr.
    let console = if args.json { Console::Stderr } else { Console::Stdout };
    let shows_events = has_human || !args.json;
    let mut formatter = EventFormatter::default();
    let format_event = |event: &pb::GameEvent| if shows_events { formatter.format(event) } else { String::new() };

    let game = match &args.server {
        None => {
            let entries = local_entries(&settings, &request.rules, &sandbox, |_| false, trace.as_ref()).await?;
            for (player, entry) in request.players.iter_mut().zip(entries) {
                player.driver = entry.map(|entry| entry.to_bot());
            }
            single_game::play_locally(request, &mut dashboard, console, format_event).await
        }
        Some(url) => {
            let client = args.credentials.builder(url)?.connect().await?;
            let bots = first_call(|| async { client.clone().list_bots(pb::ListBotsRequest {}).await }).await?.bots;
            let is_server_bot = |word: &str| bots.iter().any(|bot| bot.name == word);
            let entries = local_entries(&settings, &request.rules, &sandbox, is_server_bot, trace.as_ref()).await?;
            let programs = entries.into_iter().map(|entry| entry?.program().cloned()).collect();
            single_game::play_on_server(client, request, programs, console, format_event).await
        }
    };
    if let Some(trace) = trace {
        trace.finish("the trace").await;
    }

    let game = game?;
    let report = if args.json { to_json(&game)? + "\n" } else { String::new() };
    dashboard.print_and_keep_serving(report).await?;
    if let Some(outcome) = game.outcome
        && outcome.reason() == pb::EndReason::Aborted
        && outcome.detail == RULES_ERROR
    {
        return Err(Error::Failed(format!("the game was {}", printable(&outcome.message))));
    }
    Ok(())
}

/// Each player's bot, if it runs locally. A person and a server's bot have none.
async fn local_entries(
    settings: &[PlayerSettings<'_>],
    rules: &Rules,
    sandbox: &SandboxSettings,
    is_server_bot: impl Fn(&str) -> bool,
    trace: Option<&Trace>,
) -> Result<Vec<Option<LocalEntry>>> {
    let entries = settings.iter().map(|player| match player.word() {
        word if word == HUMAN || is_server_bot(word) => player.check_needs_no_command().map(|()| None),
        _ => player.entry().map(Some),
    });
    let mut entries = entries.map(|entry| entry.map_err(Error::usage)).collect::<Result<Vec<_>>>()?;
    for program in entries.iter_mut().flatten().filter_map(LocalEntry::program_mut) {
        program.tracer = trace.map(|trace| trace.tracer(""));
    }
    let named = settings.iter().zip(&mut entries).filter_map(|(player, entry)| Some((player.word(), entry.as_mut()?)));
    players::confine(named, sandbox, &[])?;
    for (player, entry) in settings.iter().zip(&entries) {
        if let Some(entry) = entry {
            entry.check_options(player.word(), rules).await.map_err(Error::Usage)?;
        }
    }
    Ok(entries)
}

impl Args {
    /// The request's players have no drivers yet.
    fn to_request(&self, settings: &[PlayerSettings<'_>]) -> Result<GameRequest> {
        let rules = &self.game.rules(self.server.is_some())?;
        if settings.len() > Side::MAX {
            return Err(Error::Usage(format!("a game has at most {} players, not {}", Side::MAX, settings.len())));
        }
        // A server's script may differ from the one that is here, so the server is asked later.
        if self.server.is_none() {
            rules.check_side_count(settings.len()).map_err(Error::Usage)?;
        }
        let time = self.game.time();
        let player = |settings: &PlayerSettings<'_>| {
            let seating = settings.seating().map_err(Error::usage)?;
            let word = settings.word();
            let is_human = word == HUMAN;
            let is_untimed = is_human && !seating.time.or(time).has_a_limit();
            Ok::<_, Error>(Player {
                time_control: if is_untimed { Some(TimeControl::UNLIMITED) } else { seating.time_control(time) },
                name: seating.name.unwrap_or_else(|| if is_human { HUMAN.into() } else { String::new() }),
                bot: if is_human { None } else { Some(word.into()) },
                driver: None,
            })
        };
        let mut players = settings.iter().map(player).collect::<Result<Vec<_>>>()?;
        check_shared_keyboard(rules, &players)?;

        // If all players have the same time control of their own, it becomes the game's.
        let mut time_control = time.control();
        if let Some(shared) = players.first().and_then(|player| player.time_control)
            && players.iter().all(|player| player.time_control == Some(shared))
        {
            time_control = shared;
            for player in &mut players {
                player.time_control = None;
            }
        }

        let mut opening = OpeningLine::default();
        for text in &self.opening {
            let part = openings::split(rules, text).map_err(Error::Usage)?;
            if part.start_position.is_some() && !opening.is_empty() {
                return Err(Error::usage("a position must be in the first --opening"));
            }
            opening.start_position = opening.start_position.or(part.start_position);
            opening.moves.extend(part.moves);
        }
        Ok(GameRequest {
            rules: rules.clone(),
            players,
            random_assignment: self.random_assignment,
            time_control,
            opening,
            seed: self.seed,
            ..GameRequest::default()
        })
    }
}

/// People at one keyboard are asked one by one, so in a simultaneous game each would use up the others' time.
fn check_shared_keyboard(rules: &Rules, players: &[Player]) -> Result {
    let mut people = players.iter().filter(|player| player.bot.is_none());
    let is_shared = people.clone().count() > 1;
    let is_timed = people.any(|person| person.time_control != Some(TimeControl::UNLIMITED));
    if is_shared && is_timed && rules.kind().is_simultaneous {
        return Err(Error::Usage(format!(
            "{rules} has simultaneous moves, so people at one keyboard can have no time limit"
        )));
    }
    Ok(())
}
