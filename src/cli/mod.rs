//! Parses the command line, and runs the subcommand that it names.

mod args;
mod commands;
mod dashboard;
mod download;
mod error;
mod game_reader;
mod game_rows;
mod local_tournament;
mod report;
mod secrets;
mod server_rules;
mod signals;
mod single_game;
mod store_file;
mod ui;

use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::commands::{
    abort, audit, backup, bot, bots, connect, cs4341, export, games, health, import, ladder, match_command, nodes,
    play, rules, serve, simulate, tournament, tournaments, watch,
};
use self::error::{Error, Result};

/// A referee for game-playing bots.
#[derive(Parser)]
#[command(
    name = "referee",
    version,
    after_help = "Exit status: 0 when the job ran, whoever won; 1 when it could not; 2 for bad usage."
)]
struct Cli {
    #[command(subcommand)]
    command: CliCommand,
}

#[derive(Subcommand)]
enum CliCommand {
    /// Run the gRPC service and the dashboard
    Serve(Box<serve::Args>),
    /// Play one game
    Play(play::Args),
    /// Play many games between two bots, and say which is stronger
    Match(match_command::Args),
    /// Run the tournament that a file describes
    Tournament(Box<tournament::Args>),
    /// List a server's tournaments, or cancel one
    Tournaments(tournaments::Args),
    /// Show a server's ladders or the ratings on one, and moderate it
    Ladder(ladder::Args),
    /// Make, list, rotate and revoke a running server's API keys
    Keys(commands::keys::Args),
    /// Follow a game on a server or in a store
    Watch(watch::Args),
    /// End a game on a server, with no result
    Abort(abort::Args),
    /// List a server's or a store's games, newest first
    Games(games::Args),
    /// List a server's bots
    Bots(bots::Args),
    /// List the games, print one's script, or check a script of your own
    Rules(rules::Args),
    /// Write a store's or a server's games, oldest first, as JSON Lines, CSV, PGN or SGF
    Export(export::Args),
    /// Copy a SQLite store, even while a server uses it
    Backup(backup::Args),
    /// Copy a SQLite store into a cluster's PostgreSQL
    Import(import::Args),
    /// List a cluster's nodes
    Nodes(nodes::Args),
    /// Check that a server is serving; the exit status says whether it is
    Health(health::Args),
    /// Make a local program one of a server's bots
    Connect(connect::Args),
    /// Run a built-in bot on stdin and stdout
    Bot(bot::Args),
    /// Play random tic-tac-toe, with no server and no clock
    Simulate(simulate::Args),
    /// Play a 3x3 bot against every line that an opponent could choose
    Audit(audit::Args),
    /// Play tic-tac-toe, with the CS4341 Game Referee's flags and output
    Tictactoe(cs4341::Args),
    /// Play Lasker Morris, with the CS4341 Game Referee's flags and output
    Laskermorris(cs4341::Args),
}

/// The whole of the `referee` binary.
pub fn run_command_line() -> ExitCode {
    let words = cs4341::expand_short_flags(std::env::args_os().collect());
    let matches = ignore_empty_variables(Cli::command()).get_matches_from(words);
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let outcome = match cli.command {
        CliCommand::Serve(args) => block_on(serve::run(*args)),
        CliCommand::Play(args) => block_on(play::run(args)),
        CliCommand::Match(args) => block_on(match_command::run(args)),
        CliCommand::Tournament(args) => block_on(tournament::run(*args)),
        CliCommand::Tournaments(args) => block_on(tournaments::run(args)),
        CliCommand::Abort(args) => block_on(abort::run(args)),
        CliCommand::Ladder(args) => block_on(ladder::run(args)),
        CliCommand::Keys(args) => block_on(commands::keys::run(args)),
        CliCommand::Watch(args) => block_on(watch::run(args)),
        CliCommand::Games(args) => block_on(games::run(args)),
        CliCommand::Bots(args) => block_on(bots::run(args)),
        CliCommand::Rules(args) => block_on(rules::run(args)),
        CliCommand::Connect(args) => block_on(connect::run(args)),
        CliCommand::Export(args) => export::run(args),
        CliCommand::Backup(args) => backup::run(args),
        CliCommand::Import(args) => import::run(args),
        CliCommand::Nodes(args) => block_on(nodes::run(args)),
        CliCommand::Health(args) => block_on(health::run(args)),
        CliCommand::Bot(args) => bot::run(args),
        CliCommand::Simulate(args) => simulate::run(args),
        CliCommand::Audit(args) => block_on(audit::run(args)),
        CliCommand::Tictactoe(args) => block_on(cs4341::run(&cs4341::TICTACTOE, args)),
        CliCommand::Laskermorris(args) => block_on(cs4341::run(&cs4341::LASKER_MORRIS, args)),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => error.report(),
    }
}

/// Treats an empty environment variable as unset, since Compose and systemd pass on an unset one as empty.
fn ignore_empty_variables(command: clap::Command) -> clap::Command {
    let is_empty =
        |argument: &clap::Arg| argument.get_env().and_then(std::env::var_os).is_some_and(|value| value.is_empty());
    let command = command.mut_args(|argument| if is_empty(&argument) { argument.env(None) } else { argument });
    command.mut_subcommands(ignore_empty_variables)
}

/// Runs `job` on a single-threaded runtime. One thread costs less CPU for each call than several, and when the arena's
/// timer runs on time, moves are certainly being read too.
fn block_on<T>(job: impl Future<Output = Result<T>>) -> Result<T> {
    // Threads are kept, since none can be made while the machine is out of processes.
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().thread_keep_alive(Duration::MAX).build()?;

    // The runtime panics if it cannot start its first blocking thread. So try a thread that can fail cleanly, and then
    // have the runtime start its own at once.
    let trial_thread = std::thread::Builder::new().spawn(|| ()).map_err(|error| {
        Error::Failed(format!("cannot start a thread: {error}; the limit on processes may be too low"))
    })?;
    let _ = trial_thread.join();
    let _ = runtime.block_on(runtime.spawn_blocking(|| ()));

    let outcome = runtime.block_on(job);
    // A read of stdin cannot be cancelled, and must not be waited for.
    runtime.shutdown_background();
    outcome
}
