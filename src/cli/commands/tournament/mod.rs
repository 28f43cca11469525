//! `referee tournament`.

mod output;
mod served;

use std::path::{Path, PathBuf};

use self::output::{Csv, Existing};
use self::served::Job;
use crate::cli::args::remote;
use crate::cli::args::visual::VisualArgs;
use crate::cli::series::{Played, Series, Session};
use crate::cli::ui::console::Console;
use crate::cli::{Error, Result};
use crate::config::entry::Entry;
use crate::config::tournament::{Agents, TournamentFile};
use crate::config::values;
use crate::text::quoted;
use crate::tournament::Meetings;
use crate::wire::{pb, to_json};

const GAMES_PER_PAGE: usize = 500;

#[derive(clap::Args)]
pub struct Args {
    /// The tournament's TOML file; one written for the CS4341 Game Referee works as it is
    #[arg(required_unless_present = "attach")]
    file: Option<PathBuf>,
    /// Where to write the results
    #[arg(long, value_name = "FILE", default_value = "tournament_results.csv")]
    csv: PathBuf,
    /// Where to keep the games, and to go on from [default: the CSV's name with .db]
    #[arg(long, value_name = "FILE", conflicts_with = "server")]
    store: Option<PathBuf>,
    /// Start again, whatever the store has, and replace the CSV
    #[arg(long)]
    fresh: bool,
    /// Games at one time [default: half the number of cores, or with --cores as many as fit]
    #[arg(long, value_name = "N", value_parser = values::at_least_one())]
    concurrency: Option<usize>,
    /// Give each game this many cores of its own, and pause each command off its turn
    #[arg(long, value_name = "N", conflicts_with = "server", value_parser = values::at_least_one())]
    cores: Option<usize>,
    /// Print only the final tournament, as proto3 JSON
    #[arg(long)]
    json: bool,
    /// Run it on this server; each agent then names one of the server's bots
    #[arg(long, value_name = "URL", conflicts_with = "visual")]
    server: Option<String>,
    /// Follow this tournament on the server, and start none
    #[arg(long, value_name = "ID", requires = "server")]
    attach: Option<String>,
    #[command(flatten)]
    credentials: remote::Credentials,
    #[command(flatten)]
    visual: VisualArgs,
}

/// The same for two spellings of a path, whether or not its file exists yet.
fn place_of(path: &Path) -> PathBuf {
    let in_directory = || Some(Path::new(".").join(path).parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_directory).unwrap_or_else(|| path.into())
}

pub async fn run(args: Args) -> Result {
    if args.file.as_ref().is_some_and(|file| place_of(&args.csv) == place_of(file)) {
        return Err(Error::usage("the CSV would replace the tournament's own file; choose another --csv"));
    }
    let path = args.file.as_ref().ok_or(Error::usage("name the tournament's file"));
    let read = |agents| Ok::<_, Error>(TournamentFile::read(path?, agents)?);
    let Some(url) = &args.server else { return run_here(&args, read(Agents::Local)?).await };
    let job = match &args.attach {
        Some(id) => Job::Follow(id),
        None => Job::Start(&read(Agents::Served)?),
    };
    Ok(Console::Stdout.print(args.report(&served::run(&args, url, job).await?)?).await?)
}

impl Args {
    fn report(&self, tournament: &pb::Tournament) -> Result<String> {
        Ok(if self.json { to_json(tournament)? + "\n" } else { output::tables(tournament, &self.csv) })
    }

    /// The cause of the stop is still to be told, so nothing may fail here.
    async fn print_so_far(&self, tournament: &pb::Tournament) {
        let report = if self.json { self.report(tournament).ok() } else { Some(output::standings(tournament)) };
        if let Some(report) = report.filter(|_| tournament.games_played > 0) {
            let _ = Console::Stdout.print(report).await;
        }
    }

    /// For a tournament that is new, so that any CSV there is another's.
    fn check_csv_is_free(&self) -> Result {
        if self.fresh || !self.csv.is_file() {
            return Ok(());
        }
        Err(Error::Failed(format!(
            "{} already exists; move it, choose another --csv, or pass --fresh to replace it",
            self.csv.display()
        )))
    }
}

async fn run_here(args: &Args, mut file: TournamentFile) -> Result {
    let store = args.store.clone().unwrap_or_else(|| args.csv.with_extension("db"));
    if place_of(&store) == place_of(&args.csv) {
        return Err(Error::usage("the CSV and the store must be different files"));
    }
    if !store.exists() {
        args.check_csv_is_free()?;
    }
    file.confine(args.file.iter().chain([&args.csv, &store]).cloned().collect())?;
    for (agent, missing) in file.plan.agents.iter().zip(file.entries.iter().map(Entry::absence)) {
        if let Some(missing) = missing {
            Console::Stderr
                .print(format!("warning: the agent {} will forfeit its games, since {missing}\n", quoted(&agent.name)))
                .await?;
        }
    }
    let series = Series {
        plan: file.plan.clone(),
        is_seed_given: file.is_seed_given,
        entries: &file.entries,
        store: Some(&store),
        is_fresh: args.fresh,
        concurrency: args.concurrency.or(file.concurrency),
        cores: args.cores.or(file.cores),
    };
    let mut session = series.open(
        VisualArgs { visual: args.visual.visual || file.is_visual, port: args.visual.port.or(file.port) }
            .bind()
            .await?,
    )?;
    let played = play(args, &series, &mut session).await;
    session.close(played.and_then(|tournament| args.report(&tournament))).await
}

async fn play(args: &Args, series: &Series<'_>, session: &mut Session) -> Result<pb::Tournament> {
    let interrupted = series.interrupted(session).await?;
    if interrupted.is_none() || !output::holds_results(&args.csv) {
        args.check_csv_is_free()?;
    }
    let was_finished = interrupted.as_ref().is_some_and(|stored| !stored.is_running());
    Csv::check_writable(&args.csv)?;
    let Played { tournament, shortfall } = series.play(session, interrupted).await?;
    let report = tournament.report(Meetings::unless_omitted(!args.json));
    let report = session.node.readers.heavy.run(|| Ok(report())).await?;
    if let Some(shortfall) = shortfall {
        args.print_so_far(&report).await;
        return Err(shortfall);
    }
    let (mut csv, mut from) = (Csv::create(&args.csv)?, Some(0));
    while let Some(number) = from {
        let (games, next) =
            session.node.director.games(&tournament, number, GAMES_PER_PAGE, |games, next| (games, next)).await?;
        csv.add(&games)?;
        from = next;
    }
    // An unfinished run after --fresh leaves the earlier CSV, which this one was meant to replace.
    csv.finish(if was_finished { Existing::KeepIfChanged } else { Existing::Replace })?;
    Ok(report)
}
