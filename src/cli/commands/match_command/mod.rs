//! `referee match`: plays many games between two bots, and says which is stronger.

mod report;

use std::path::PathBuf;

use self::report::{LABELS, MatchReport};
use crate::bots::{IdleBudget, Protocol, Reuse};
use crate::cli::args::adjudication::AdjudicationArgs;
use crate::cli::args::game::GameArgs;
use crate::cli::args::players::{self, PlayerArgs};
use crate::cli::args::sandbox::SandboxArgs;
use crate::cli::args::visual::VisualArgs;
use crate::cli::local_tournament::{LocalSeries, SeriesOutcome};
use crate::cli::ui::console::Console;
use crate::cli::ui::trace::Trace;
use crate::cli::{Error, Result};
use crate::config::local_agent::LocalEntry;
use crate::config::set_flag::PlayerSettings;
use crate::config::{cores, openings, values};
use crate::random::fresh_seed;
use crate::rules::Rules;
use crate::runner::Openings;
use crate::stats::Sprt;
use crate::text::{self, quoted};
use crate::tournament::{Agent, MatchStats, OwnTimeControl, Plan, Scoring, TournamentFormat};
use crate::wire::to_json;

/// For each player. No more are ever idle than have played at once.
const MAX_IDLE_ENGINES: usize = 1024;

#[derive(clap::Args)]
pub struct Args {
    /// A, whose Elo is reported: random, minimax, or a command in quotes
    player1: String,
    /// B, its opponent
    player2: String,
    /// How many games to play, rounded up to whole pairs; with --sprt, the most
    #[arg(long, value_name = "N", required_unless_present = "sprt")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(Plan::OPEN_ENDED)))]
    games: Option<u32>,
    /// Stop once it is decided which of these two Elo differences is nearer the truth; under points they are normalized Elo
    #[arg(long, value_name = "ELO0,ELO1", value_parser = parse_sprt, allow_hyphen_values = true)]
    sprt: Option<Sprt>,
    /// The SPRT's chance of accepting ELO1 when ELO0 is the truth [default: 0.05]
    #[arg(long, value_name = "CHANCE", requires = "sprt", value_parser = parse_error_rate)]
    alpha: Option<f64>,
    /// Its chance of accepting ELO0 when ELO1 is the truth [default: 0.05]
    #[arg(long, value_name = "CHANCE", requires = "sprt", value_parser = parse_error_rate)]
    beta: Option<f64>,
    #[command(flatten)]
    game: GameArgs,
    #[command(flatten)]
    players: PlayerArgs,
    /// A file with one opening a line, or a PGN or EPD book; each pair of games takes the next
    #[arg(long, value_name = "FILE", conflicts_with = "random_opening")]
    openings: Option<PathBuf>,
    /// Take the openings in an order drawn from the seed
    #[arg(long, requires = "openings")]
    shuffle_openings: bool,
    /// Start each pair of games with this many random moves
    #[arg(long, value_name = "PLIES", value_parser = clap::value_parser!(u32).range(..=1000))]
    random_opening: Option<u32>,
    #[command(flatten)]
    adjudication: AdjudicationArgs,
    /// What the match goes by: points or wins [default: points, if the rules give them]
    #[arg(long, value_name = "points|wins")]
    scoring: Option<Scoring>,
    /// Give each game dice and cards of its own, and not those of the other game of its pair
    #[arg(long)]
    no_duplicate_deals: bool,
    /// Fixes the openings, the deals and the built-in bots' choices
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Games at one time [default: one for each core, half as many if a command ponders, or with --cores as many as fit]
    #[arg(long, value_name = "N", value_parser = values::at_least_one())]
    concurrency: Option<usize>,
    /// Give each game this many cores of its own [default: an equal share]
    #[arg(long, value_name = "N", value_parser = values::at_least_one())]
    cores: Option<usize>,
    #[command(flatten)]
    sandbox: SandboxArgs,
    /// Keep the games in this file, and go on from it if it has some
    #[arg(long, value_name = "FILE")]
    store: Option<PathBuf>,
    /// Start again, whatever the store has
    #[arg(long, requires = "store")]
    fresh: bool,
    /// Write every line exchanged with a command to stderr, with its time, player and game
    #[arg(long)]
    trace: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    visual: VisualArgs,
}

fn parse_sprt(text: &str) -> std::result::Result<Sprt, String> {
    if let Some((low, high)) = text.split_once(',')
        && let Ok(elo0) = low.trim().parse()
        && let Ok(elo1) = high.trim().parse()
    {
        return Sprt::new(elo0, elo1);
    }
    Err("it must be two numbers, such as 0,10".into())
}

fn parse_error_rate(text: &str) -> std::result::Result<f64, &'static str> {
    let rate = text.trim().parse().ok().filter(|&rate| rate > 0.0 && rate < 0.5);
    rate.ok_or("it must be more than 0 and less than 0.5, such as 0.05")
}

pub async fn run(mut args: Args) -> Result {
    args.take_cores_from_settings()?;
    let settings = args.players.for_both_players([&args.player1, &args.player2], args.game.protocol);
    let words = settings.each_ref().map(PlayerSettings::word);
    let trace = if args.trace { Some(Trace::to_stderr()?) } else { None };
    let rules = args.game.rules(false)?;
    let entry = |index: usize| entry(&settings[index], &rules, LABELS[index], trace.as_ref());
    let mut entries = [entry(0)?, entry(1)?];
    let private: Vec<_> = args.store.iter().chain(&args.openings).cloned().collect();
    players::confine(words.into_iter().zip(&mut entries), &args.sandbox.settings(), &private)?;

    let plan = args.plan(rules, &settings, &entries)?;
    for (word, entry) in words.map(quoted).iter().zip(&entries) {
        entry.check(&plan).map_err(|why| Error::Usage(format!("{word} {why}")))?;
        let protocol = entry.program().map(|program| program.protocol_for(&plan.rules, plan.rules.kind()));
        if !plan.adjudication.is_off() && !protocol.is_some_and(|protocol| protocol.reports_scores) {
            let protocols = Protocol::describe_those(|protocol| protocol.reports_scores);
            return Err(Error::Usage(format!("{word} reports no scores to adjudicate by; only {protocols} have them")));
        }
        if let Some(why) = entry.why_missing() {
            let message = format!("{word} cannot be started, since {why}; the built-in bots are random and minimax");
            return Err(Error::Failed(message));
        }
    }

    for (word, entry) in words.iter().zip(&entries) {
        entry.check_options(word, &plan.rules).await.map_err(Error::Usage)?;
    }

    let series = LocalSeries {
        plan,
        is_seed_given: args.seed.is_some(),
        entries: &entries,
        store: args.store.as_deref(),
        is_fresh: args.fresh,
        concurrency: args.concurrency,
        cores: args.cores,
    };
    let mut session = series.open(args.visual.bind().await?)?;
    let play = async {
        let interrupted = series.reopen_stored(&session).await?;
        let tournament = series.resume_or_create(&session, interrupted).await?;
        series.play(&mut session, tournament).await
    };
    let played = play.await;

    // The last late move is counted only once its bot has exited.
    session.shut_down().await;
    for program in entries.iter().filter_map(LocalEntry::program) {
        program.retire_engines().await;
    }
    if let Some(trace) = trace {
        trace.finish("the trace").await;
    }
    let report = match played {
        Ok(played) => final_report(words, &entries, played, args.json).await,
        Err(error) => Err(error),
    };
    session.close(report).await
}

fn entry(
    settings: &PlayerSettings<'_>,
    rules: &Rules,
    label: &'static str,
    trace: Option<&Trace>,
) -> Result<LocalEntry> {
    let mut entry = settings.entry().map_err(Error::usage)?;
    if let Some(program) = entry.program_mut() {
        program.reuse_engines(rules, Reuse::InMatches, &IdleBudget::new(MAX_IDLE_ENGINES));
        program.must_start = true;
        program.late_moves.get_or_insert_default();
        program.tracer = trace.map(|trace| trace.tracer(label));
    }
    Ok(entry)
}

/// Returns the report of a match that reached its end. If the match stopped early, prints its report so far and fails.
async fn final_report(
    words: [&str; 2],
    entries: &[LocalEntry; 2],
    played: SeriesOutcome,
    is_json: bool,
) -> Result<String> {
    let plan = played.tournament.plan();
    let match_stats = played.tournament.match_stats(MatchStats::clone).unwrap_or_default();
    let usage_totals = &played.tournament.usage_totals();
    let report = MatchReport {
        words,
        entries,
        plan: &plan,
        match_stats: &match_stats,
        usage_totals,
        is_complete: played.early_stop.is_none(),
        games_played: played.tournament.summary().games_played,
    };
    if let Some(causes) = report.why_no_result() {
        let early_stop = played.early_stop.map(|early_stop| format!("\n{early_stop}")).unwrap_or_default();
        return Err(Error::Failed(causes + &early_stop));
    }

    Console::Stderr.print(report.repetition_warning()).await?;
    let text = if is_json { to_json(&report.to_json())? + "\n" } else { report.to_text() };
    let Some(early_stop) = played.early_stop else { return Ok(text) };
    if match_stats.games() > 0 {
        let _ = Console::Stdout.print(text).await;
    }
    Err(early_stop)
}

impl Args {
    /// `cores` is a key of a tournament's file, so `--set` accepts it too, although it is not a player's setting.
    fn take_cores_from_settings(&mut self) -> Result {
        for setting in self.players.settings.extract_if(.., |setting| setting.value_for_both(cores::KEY).is_some()) {
            let count =
                setting.value_for_both(cores::KEY).and_then(|text| text.parse().ok()).filter(|&count| count > 0);
            self.cores = Some(count.ok_or(Error::usage("--set cores: must be a whole number, from 1"))?);
        }
        Ok(())
    }

    fn plan(&self, rules: Rules, settings: &[PlayerSettings<'_>; 2], entries: &[LocalEntry; 2]) -> Result<Plan> {
        let time = self.game.time();
        let agent = |index: usize| {
            let seating = settings[index].seating().map_err(Error::usage)?;
            let title = seating.name.clone().unwrap_or_else(|| entries[index].title());
            let time_control = seating.time_control(time).map(OwnTimeControl);
            let name = seating.name.unwrap_or_else(|| LABELS[index].into());
            Ok::<_, Error>((title, Agent { name, bot: entries[index].describe(&rules), time_control }))
        };
        let (first_title, first) = agent(0)?;
        let (second_title, second) = agent(1)?;

        let sprt = self.sprt.map(|sprt| Sprt {
            alpha: self.alpha.unwrap_or(sprt.alpha),
            beta: self.beta.unwrap_or(sprt.beta),
            ..sprt
        });
        let kind = rules.kind();
        if kind.min_sides > 2 {
            return Err(Error::Usage(format!(
                "{} is for {}, and a match has two; use `referee tournament`, whose file lists the agents",
                rules.name(),
                kind.describe_players()
            )));
        }
        if self.openings.is_some()
            && let Some(why) = Openings::why_refused(&rules)
        {
            return Err(Error::Usage(why));
        }
        let plan = Plan {
            name: format!("{} against {}", text::cut(&first_title, 100), text::cut(&second_title, 100)),
            format: TournamentFormat::of_match(sprt),
            agents: vec![first, second],
            groups: Vec::new(),
            rules: rules.clone(),
            time_control: time.control(),
            games_per_pair: self.games.unwrap_or(Plan::OPEN_ENDED).next_multiple_of(2),
            openings: match (&self.openings, self.random_opening) {
                (Some(path), _) => Openings::List(openings::read(&rules, path)?),
                (None, Some(plies @ 1..)) => Openings::RandomPlies(plies),
                (None, _) => Openings::None,
            },
            shuffle_openings: self.shuffle_openings,
            random_assignment: false,
            join_timeout: None,
            players_per_game: kind.usual_side_count(),
            scoring: self.scoring.unwrap_or_else(|| Scoring::usual_for(&rules)),
            no_duplicate_deals: self.no_duplicate_deals && kind.has_chance,
            adjudication: self.adjudication.settings().map_err(Error::usage)?,
            seed: self.seed.unwrap_or_else(fresh_seed),
        };
        match plan.problems().into_iter().next() {
            Some(problem) => Err(Error::Usage(problem.why)),
            None => Ok(plan),
        }
    }
}
