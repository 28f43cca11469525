//! `referee serve`.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use tokio::net::TcpListener;

use super::config::{self, Config, NamedBot};
use super::console::Console;
use super::signals::Signals;
use super::values::at_least_one;
use super::{Error, Result, demo, logging, values};
use crate::arena::{Arena, Limits, Secret};
use crate::bots::{self, BuiltIn, Strategy};
use crate::{grpc, text};

#[derive(clap::Args)]
pub struct Args {
    /// Where to serve gRPC; port 0 picks a free one
    #[arg(long, env = "REFEREE_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:50051", value_parser = socket_address)]
    listen: SocketAddr,
    /// Serve no web pages (this version has none)
    #[arg(long, env = "REFEREE_NO_WEB", value_parser = BoolishValueParser::new())]
    no_web: bool,
    /// A TOML file that names bots
    #[arg(long, env = "REFEREE_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// A program that games can name as a bot; may be repeated
    #[arg(long = "bot", env = "REFEREE_BOT", value_name = "NAME=COMMAND", value_parser = config::bot_flag)]
    bots: Vec<NamedBot>,
    /// Keep a few slow games between built-in bots going
    #[arg(long, env = "REFEREE_DEMO", value_parser = BoolishValueParser::new())]
    demo: bool,
    /// How long running games get to finish after SIGTERM or Ctrl-C; a second signal ends the wait
    #[arg(long, env = "REFEREE_SHUTDOWN_GRACE", value_name = "DURATION", default_value = "5s", value_parser = values::duration)]
    shutdown_grace: Duration,
    #[command(flatten)]
    logging: logging::Args,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitArgs {
    /// Unfinished games
    #[arg(long, env = "REFEREE_MAX_GAMES", value_name = "N", default_value_t = Limits::DEFAULT.max_games, value_parser = at_least_one())]
    max_games: usize,
    /// Open streams, over all connections
    #[arg(long, env = "REFEREE_MAX_STREAMS", value_name = "N", default_value_t = Limits::DEFAULT.max_streams, value_parser = at_least_one())]
    max_streams: usize,
    /// Spawned bots at one time; further games wait with their clocks stopped
    #[arg(long, env = "REFEREE_MAX_PROCESSES", value_name = "N", default_value_t = Limits::DEFAULT.max_processes, value_parser = at_least_one())]
    max_processes: usize,
    /// The size of a player's name
    #[arg(long, env = "REFEREE_MAX_NAME_BYTES", value_name = "N", default_value_t = Limits::DEFAULT.max_name_bytes)]
    max_name_bytes: usize,
    /// Labels on one game
    #[arg(long, env = "REFEREE_MAX_LABELS", value_name = "N", default_value_t = Limits::DEFAULT.max_labels)]
    max_labels: usize,
    /// The size of a label's key and value together
    #[arg(long, env = "REFEREE_MAX_LABEL_BYTES", value_name = "N", default_value_t = Limits::DEFAULT.max_label_bytes)]
    max_label_bytes: usize,
    /// Any one duration in a request
    #[arg(long, env = "REFEREE_MAX_DURATION", value_name = "DURATION", default_value = spelled(Limits::DEFAULT.max_duration), value_parser = values::positive_duration)]
    max_duration: Duration,
    /// Moves in an opening
    #[arg(long, env = "REFEREE_MAX_OPENING", value_name = "N", default_value_t = Limits::DEFAULT.max_opening)]
    max_opening: usize,
    /// The most illegal moves that a game may allow a player
    #[arg(long, env = "REFEREE_MAX_ILLEGAL_MOVES", value_name = "N", default_value_t = Limits::DEFAULT.max_illegal_moves)]
    max_illegal_moves: usize,
    /// How long a game with no deadlines may go without a move before it is aborted
    #[arg(long, env = "REFEREE_IDLE_TIMEOUT", value_name = "DURATION", default_value = spelled(Limits::DEFAULT.idle_timeout), value_parser = values::positive_duration)]
    idle_timeout: Duration,
    /// How long a finished game stays in memory
    #[arg(long, env = "REFEREE_KEEP_FINISHED", value_name = "DURATION", default_value = spelled(Limits::DEFAULT.keep_finished), value_parser = values::duration)]
    keep_finished: Duration,
    /// Finished games that stay in memory; the oldest go first
    #[arg(long, env = "REFEREE_MAX_FINISHED", value_name = "N", default_value_t = Limits::DEFAULT.max_finished)]
    max_finished: usize,
}

fn spelled(span: Duration) -> String {
    humantime::format_duration(span).to_string()
}

fn socket_address(text: &str) -> std::result::Result<SocketAddr, String> {
    let found = std::net::ToSocketAddrs::to_socket_addrs(text)
        .ok()
        .and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "it must be a host and a port, such as 127.0.0.1:50051".into())
}

impl LimitArgs {
    fn into_limits(self) -> Limits {
        let affordable = bots::raise_descriptor_limit();
        if affordable < self.max_processes {
            tracing::warn!("the limit on open files allows only {affordable} spawned bots at one time");
        }
        Limits {
            max_games: self.max_games,
            max_streams: self.max_streams,
            max_processes: self.max_processes.min(affordable),
            max_name_bytes: self.max_name_bytes,
            max_labels: self.max_labels,
            max_label_bytes: self.max_label_bytes,
            max_duration: self.max_duration,
            max_opening: self.max_opening,
            max_illegal_moves: self.max_illegal_moves,
            idle_timeout: self.idle_timeout,
            keep_finished: self.keep_finished,
            max_finished: self.max_finished,
        }
    }
}

pub async fn run(args: Args) -> Result {
    let config = args.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
    let _log = logging::start(&args.logging);
    let mut signals = Signals::catch()?;
    let arena = Arena::start(args.limits.into_limits(), Secret::draw()?);
    add_bots(&arena, config.bots.into_iter().chain(args.bots))?;

    let cannot_listen =
        |error| Error::Failed(format!("cannot listen on {}: {error}; choose another --listen", args.listen));
    let listener = TcpListener::bind(args.listen).await.map_err(cannot_listen)?;
    let address = listener.local_addr()?;
    let server = grpc::Server::start(listener, arena.clone()).await.map_err(Error::failed)?;
    // A service goes on even if nobody reads its stdout.
    let _ = Console::Stdout
        .print(format!("listening on http://{address} (games are in memory; nothing is kept on disk)\n"))
        .await;

    tokio::select! {
        () = demo::run(&arena), if args.demo => {}
        () = signals.next() => {}
    }

    let unfinished = arena.close();
    server.set_serving(false).await;
    tracing::info!(
        "shutting down; {unfinished} games get {} to finish, or until a second signal",
        text::duration(args.shutdown_grace)
    );
    tokio::select! {
        _ = tokio::time::timeout(args.shutdown_grace, arena.drained()) => {}
        () = signals.next() => {}
    }
    arena.shut_down().await;
    server.stop().await;
    Ok(())
}

fn add_bots(arena: &Arena, configured: impl Iterator<Item = NamedBot>) -> Result {
    for strategy in Strategy::ALL {
        arena.add_bot(strategy.name(), Arc::new(BuiltIn::new(strategy)));
    }
    let mut names = BTreeSet::new();
    for NamedBot { name, bot } in configured {
        arena.add_bot(&name, bot);
        if let Some(name) = names.replace(name) {
            return Err(Error::Usage(format!("two bots are named {}; give each its own name", text::quoted(&name))));
        }
    }
    Ok(())
}
