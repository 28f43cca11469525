//! Plays a tournament in this process.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::changes::AgentChangeTracker;
use super::output::{self, ExistingCsv, ResultsCsv};
use super::{Args, GAMES_PER_PAGE, agent_names, check, prepare, resolve_path};
use crate::bots::{self, IdleBudget, Reuse};
use crate::cli::args::visual::VisualArgs;
use crate::cli::dashboard::LocalDashboard;
use crate::cli::local_tournament::{LocalSeries, SeriesOutcome, SeriesSession};
use crate::cli::ui::console::Console;
use crate::cli::ui::places::CourseInfo;
use crate::cli::{Error, Result, report};
use crate::config::local_agent::LocalEntry;
use crate::config::submissions::Rebuild;
use crate::config::tournament::TournamentFile;
use crate::store;
use crate::text::quoted;
use crate::tournament::{CrossTableDetail, Tournament};
use crate::wire::pb;

const IDLE_ENGINES_PER_CORE: usize = 4;

/// What one run of the command plays, and where it writes the results.
struct LocalTournamentRun<'a> {
    args: &'a Args,
    series: &'a LocalSeries<'a>,
    store: &'a Path,
    course: &'a CourseInfo,
    /// The paths that no bot may see.
    private: &'a [PathBuf],
}

pub async fn run(args: &Args, mut file: TournamentFile) -> Result {
    let store = args.store.clone().unwrap_or_else(|| args.csv.with_extension("db"));
    let replayed = agent_names::resolve("--replay", &args.replay, &file)?;
    let only = agent_names::resolve("--only", &args.only, &file)?;
    let course = course_info(&file);
    if !args.check {
        check_paths(args, &file, &store)?;
    }

    prepare::wait_for_others(&file).await?;
    if let Some(dir) = &args.report
        && store::is_in_use(&store)
    {
        let written = report::tournament::from_store(&store, &course, dir).await?;
        let message = format!("another referee is using {}, so this one has played nothing", store.display());
        Console::Stderr.print(written).await?;
        if args.fresh || !replayed.is_empty() || args.json {
            return Err(Error::Failed(message));
        }
        return Ok(Console::Stderr.print(format!("note: {message}\n")).await?);
    }

    let private: Vec<_> = args.file.iter().chain([&args.csv, &store]).chain(&args.report).cloned().collect();
    let rebuild = |agent: &str| {
        if args.check || args.fresh || replayed.contains(agent) { Rebuild::IfFailed } else { Rebuild::Never }
    };
    prepare::submissions(&mut file, &only, rebuild, &private).await?;
    file.confine(&private)?;
    Console::Stderr.print(warnings(&file, args.check)).await?;
    for (agent, entry) in file.plan.agents.iter().zip(&file.entries) {
        entry
            .check_options(&agent.name, &file.plan.rules)
            .await
            .map_err(|why| Error::Usage(format!("the agent {why}")))?;
    }
    if !args.check {
        reuse_engines(&mut file);
    }

    let series = LocalSeries {
        plan: file.plan.clone(),
        is_seed_given: file.is_seed_given,
        entries: &file.entries,
        store: if args.check { None } else { Some(&store) },
        is_fresh: args.fresh,
        concurrency: args.concurrency.or(file.concurrency),
        cores: args.cores.or(file.cores),
    };
    if args.check {
        let mut session = series.open(LocalDashboard::default())?;
        prepare::unlock_workspace(&file);
        let findings = check::run(&series, &mut session, &only, &course, args.json).await;
        return session.close(findings).await;
    }

    let visual = VisualArgs { visual: args.visual.visual || file.is_visual, port: args.visual.port.or(file.port) };
    let mut session = series.open(visual.bind().await?)?;
    prepare::unlock_workspace(&file);
    let run = LocalTournamentRun { args, series: &series, store: &store, course: &course, private: &private };
    let played = run.play(&mut session, replayed).await;
    session.shut_down().await;
    for (_, program) in series.programs() {
        program.retire_engines().await;
    }
    session.close(played.and_then(|tournament| args.report(&tournament, &course))).await
}

/// A submission gets a new process for each game, so that no game of its depends on an earlier one.
fn reuse_engines(file: &mut TournamentFile) {
    let budget = IdleBudget::new(IDLE_ENGINES_PER_CORE * bots::cores());
    let programs = file.entries.iter_mut().filter_map(LocalEntry::program_mut);
    for program in programs.filter(|program| program.submission.is_none()) {
        program.reuse_engines(&file.plan.rules, Reuse::Always, &budget);
    }
}

/// In a tournament with submissions, every agent that is not one of them is a reference bot.
fn course_info(file: &TournamentFile) -> CourseInfo {
    let mut course = CourseInfo::default();
    if file.submissions.is_none() {
        return course;
    }
    for (agent, team) in file.plan.agents.iter().zip(&file.teams) {
        if let Some(team) = team {
            course.ids.insert(agent.name.clone(), team.hand_in.id.clone());
        } else {
            course.reference_bots.insert(agent.name.clone());
        }
    }
    course
}

fn check_paths(args: &Args, file: &TournamentFile, store: &Path) -> Result {
    if resolve_path(store) == resolve_path(&args.csv) {
        return Err(Error::usage("the CSV and the store must be different files"));
    }
    if !store.exists() {
        args.check_csv_is_free()?;
    }
    let Some(dir) = &args.report else { return Ok(()) };
    let agents = &file.plan.agents;
    let overlaps_report = |folder: &Path| {
        let folder = resolve_path(folder);
        resolve_path(dir).starts_with(&folder)
            || agents.iter().any(|agent| resolve_path(&dir.join(&agent.name)) == folder)
    };
    if let Some(submissions) = &file.submissions
        && (overlaps_report(&submissions.path) || overlaps_report(submissions.workspace.root()))
    {
        return Err(Error::usage("the report would lie among the submissions; choose another --report"));
    }
    report::prepare(dir)
}

/// With `--check` there is no warning of agents that cannot start, since the check itself reports them.
fn warnings(file: &TournamentFile, is_check: bool) -> String {
    let mut warnings = Vec::new();
    if let Some(submissions) = &file.submissions {
        warnings.extend(submissions.download.warnings.clone());
    }
    if !is_check {
        for (agent, entry) in file.plan.agents.iter().zip(&file.entries) {
            if let Some(why) = entry.why_missing() {
                warnings.push(format!("the agent {} will forfeit its games, since {why}", quoted(&agent.name)));
            } else if let Err(why) = entry.check(&file.plan) {
                warnings.push(format!("the agent {} will forfeit its games, since it {why}", quoted(&agent.name)));
            }
        }
    }
    warnings.iter().map(|warning| format!("warning: {warning}\n")).collect()
}

impl LocalTournamentRun<'_> {
    async fn play(&self, session: &mut SeriesSession, replayed: BTreeSet<String>) -> Result<pb::Tournament> {
        let Self { args, series, .. } = self;
        let node = session.node.clone();
        ResultsCsv::check_writable(&args.csv)?;
        let mut changes = AgentChangeTracker::new(series, self.private);
        changes.reconcile(&node.director, self.store, replayed).await?;
        let interrupted = series.reopen_stored(session).await?;
        if interrupted.is_none() || !output::holds_results(&args.csv) {
            args.check_csv_is_free()?;
        }

        let tournament = series.resume_or_create(session, interrupted).await?;
        let was_finished = !tournament.is_running();
        changes.before_play(&node.director, &tournament).await?;
        let SeriesOutcome { tournament, early_stop } = series.play(session, tournament).await?;
        let standings = tournament.report(CrossTableDetail::unless_omitted(!args.json));
        let standings = node.executor.heavy.run(|| Ok(standings())).await?;
        node.arena.shutdown.run().await;
        let hashes_saved = changes.after_play(&node.director, &tournament).await;

        if let Some(early_stop) = early_stop {
            args.print_so_far(&standings, self.course).await;
            // An error in writing the report must not hide why the tournament stopped.
            let _ = self.write_report().await;
            return Err(early_stop);
        }
        hashes_saved?;
        self.write_report().await?;
        // An unfinished run after --fresh leaves the earlier CSV, which this one was meant to replace.
        let existing = if was_finished { ExistingCsv::KeepIfChanged } else { ExistingCsv::Replace };
        self.write_csv(session, &tournament, existing).await?;
        Ok(standings)
    }

    async fn write_report(&self) -> Result {
        let Some(dir) = &self.args.report else { return Ok(()) };
        let summary = report::tournament::from_store(self.store, self.course, dir).await?;
        Ok(Console::Stderr.print(summary).await?)
    }

    async fn write_csv(&self, session: &SeriesSession, tournament: &Tournament, existing: ExistingCsv) -> Result {
        let mut csv = ResultsCsv::create(&self.args.csv, &tournament.summary())?;
        let mut from = Some(0);
        while let Some(number) = from {
            let (games, next) =
                session.node.director.games(tournament, number, GAMES_PER_PAGE, |games, next| (games, next)).await?;
            csv.add(&games)?;
            from = next;
        }
        csv.finish(existing)
    }
}
