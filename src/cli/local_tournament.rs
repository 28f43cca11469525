//! Runs a match or a tournament in this process, or resumes one that was interrupted.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::dashboard::LocalDashboard;
use super::signals::Signals;
use super::ui::console::{self, Console};
use super::ui::progress::{self, ProgressDisplay};
use super::{Error, Result};
use crate::arena::{CoreShares, Limits, Player};
use crate::bots::{self, Program, Strategy};
use crate::config::cores;
use crate::config::local_agent::LocalEntry;
use crate::game::TournamentId;
use crate::node::Node;
use crate::runner::Workers;
use crate::text;
use crate::tournament::{self, Director, MatchStats, Plan, Tournament, TournamentStop};

const NO_MOVE: &str = "a player made no move";

/// A match or a tournament to play in this process, as the command line describes it.
pub struct LocalSeries<'a> {
    pub plan: Plan,
    /// If the user gave no seed, a resumed series keeps its stored one.
    pub is_seed_given: bool,
    /// The bot of each of the plan's agents, in the same order.
    pub entries: &'a [LocalEntry],
    pub store: Option<&'a Path>,
    /// Whether to start again, whatever the store has.
    pub is_fresh: bool,
    pub concurrency: Option<usize>,
    /// The number of cores for each game.
    pub cores: Option<usize>,
}

/// The node, the workers and the dashboard that a series is played on.
pub struct SeriesSession {
    pub node: Arc<Node>,
    pub concurrency: usize,
    pub signals: Signals,
    dashboard: LocalDashboard,
    workers: Arc<Workers>,
}

pub struct SeriesOutcome {
    pub tournament: Arc<Tournament>,
    /// Why the series stopped before its end, if it did.
    pub early_stop: Option<Error>,
}

/// The store's newest tournament, which a series would resume.
pub struct StoredSeries {
    pub id: TournamentId,
    pub plan: Arc<Plan>,
    /// The plan to resume with: the series' own, but with the stored script, and the stored seed unless one was given.
    pub continuation: Plan,
}

impl LocalSeries<'_> {
    /// The agents that are commands, each with its name.
    pub fn programs(&self) -> impl Iterator<Item = (&str, &Program)> {
        let agents = self.plan.agents.iter().zip(self.entries);
        agents.filter_map(|(agent, entry)| Some((&*agent.name, entry.program()?)))
    }

    /// The tournament that this series would resume, if there is one.
    pub async fn find_stored(&self, director: &Director) -> Result<Option<StoredSeries>> {
        if self.is_fresh {
            return Ok(None);
        }
        let Some((id, plan)) = director.latest_local().await? else { return Ok(None) };
        let seed = if self.is_seed_given { self.plan.seed } else { plan.seed };
        // Rules can be equal although their script has been edited, and the games go on under the stored script.
        let rules = if plan.rules == self.plan.rules { plan.rules.clone() } else { self.plan.rules.clone() };
        let mut continuation = Plan { seed, rules, ..self.plan.clone() };
        self.keep_stored_descriptions(&mut continuation, &plan);
        Ok(Some(StoredSeries { id, plan, continuation }))
    }

    /// An agent has not changed just because an earlier version described it in other words.
    fn keep_stored_descriptions(&self, continuation: &mut Plan, stored: &Plan) {
        for (agent, entry) in continuation.agents.iter_mut().zip(self.entries) {
            if let Some(program) = entry.program()
                && let Some(stored_agent) = stored.agents.iter().find(|other| other.name == agent.name)
                && program.was_described_as(&agent.bot, &stored_agent.bot)
            {
                agent.bot.clone_from(&stored_agent.bot);
            }
        }
    }

    /// Returns how the games share the cores, and how many games are played at one time.
    fn allocate_cores(&self) -> Result<(CoreShares, usize)> {
        let programs: Vec<_> = self.programs().collect();
        let games = usize::try_from(tournament::total_games(&self.plan)).unwrap_or(usize::MAX);
        let max_games = games.min(bots::raise_limits() / self.plan.players_per_game).max(1);
        if let Some(size) = self.cores {
            let shares = cores::of_size(size, &programs)?;
            let concurrency = self.concurrency.unwrap_or(shares.sets.len()).min(max_games);
            return Ok((shares, concurrency));
        }
        let concurrency = self
            .concurrency
            .unwrap_or_else(|| cores::games_that_fit(&programs, self.plan.players_per_game))
            .min(max_games);
        Ok((cores::among_games(concurrency, &programs), concurrency))
    }

    /// Workers gain nothing if each move waits for a store, a script or a search on another thread. And the dashboard
    /// shows only the node's own games.
    fn benefits_from_workers(&self, dashboard: &LocalDashboard) -> bool {
        let has_minimax = self.entries.iter().any(|entry| matches!(entry, LocalEntry::BuiltIn(Strategy::Minimax)));
        self.store.is_none() && self.plan.rules.script().is_none() && !has_minimax && !dashboard.is_enabled()
    }

    async fn announce_cores(&self, session: &SeriesSession) -> Result {
        let shares = &session.node.arena.limits.cores;
        let Some(share) = cores::describe(shares) else { return Ok(()) };
        if self.programs().next().is_none() {
            return Ok(());
        }
        let games = match session.concurrency.min(shares.max_games().unwrap_or(usize::MAX)) {
            1 => "1 game".to_owned(),
            count => format!("{count} games"),
        };
        Ok(Console::Stderr.print(format!("Playing {games} at a time; each {share}.\n")).await?)
    }

    /// Call [`SeriesSession::close`] afterwards, whatever happens.
    pub fn open(&self, dashboard: LocalDashboard) -> Result<SeriesSession> {
        let signals = Signals::catch()?;
        console::show_warnings();
        let (cores, concurrency) = self.allocate_cores()?;
        // A bot that is slow to exit still counts against `max_processes`, so it cannot starve the next game's bots.
        let limits = Limits {
            max_processes: self.plan.players_per_game * concurrency,
            cores,
            max_finished: 1000,
            max_duration: Duration::MAX,
            max_name_bytes: usize::MAX,
            max_label_bytes: usize::MAX,
            ..Limits::DEFAULT
        };
        let workers = if self.benefits_from_workers(&dashboard) {
            Workers::start(&limits, concurrency)
        } else {
            Workers::default()
        };
        Ok(SeriesSession {
            node: Node::for_command(limits, self.store)?,
            concurrency,
            signals,
            dashboard,
            workers: workers.into(),
        })
    }

    /// Reopens the stored tournament, if there is one to resume. Fails if its games were played under other settings.
    pub async fn reopen_stored(&self, session: &SeriesSession) -> Result<Option<Arc<Tournament>>> {
        let director = &session.node.director;
        let found = self.find_stored(director).await?;
        let Some(path) = self.store else { return Ok(None) };
        let Some(StoredSeries { id, plan: earlier, continuation }) = found else { return Ok(None) };

        // A match may be extended with more games, which does not count as a change of its settings.
        let is_longer = self.plan.is_match() && self.plan.games_per_pair > earlier.games_per_pair;
        let games_per_pair = if is_longer { earlier.games_per_pair } else { self.plan.games_per_pair };
        let changes = Plan { games_per_pair, ..continuation.clone() }.changes_since(&earlier);
        let extended_plan = if is_longer && changes.is_empty() { Some(continuation) } else { None };
        let stored = director.reopen_local(id, extended_plan).await?;
        let path = path.display();
        let edited_script = match (earlier.rules.script(), self.plan.rules.script()) {
            (Some(old), Some(new)) if old.hash != new.hash => Some(new),
            _ => None,
        };

        let summary = stored.summary();
        let has_changed = !changes.is_empty() || edited_script.is_some();
        // A player that never moved may have been fixed since, so its losses must not stand.
        let why_start_again = |match_stats: &MatchStats| match match_stats.games() {
            0 if has_changed || summary.games_played > 0 => Some("no game counts"),
            _ => match_stats.broken_agents().next().map(|_| NO_MOVE),
        };
        if let Some(why) = stored.match_stats(why_start_again).flatten() {
            if stored.is_running() {
                director.fail(&stored, format!("{why}, so the match was started again")).await?;
            }
            Console::Stderr.print(format!("{path} has a match in which {why}; starting again.\n")).await?;
            return Ok(None);
        }
        if !changes.is_empty() {
            return Err(Error::Failed(format!(
                "{path} holds games that were played under other settings:\n  {}\nput those back to go on, or pass --fresh to start again",
                changes.join("\n  ")
            )));
        }

        let games = if summary.games_total == Plan::OPEN_ENDED {
            progress::games_played(&summary)
        } else {
            format!("{} of the {} games", summary.games_played, summary.games_total)
        };
        Console::Stderr.print(format!("{path} has {games} already.\n")).await?;
        if let Some(script) = edited_script {
            let note = if script.is_program() {
                "has changed since, and the remaining games are played under the new version; --fresh starts again"
            } else {
                "has changed since, but they go on under the script that they began with; --fresh starts again under the \
                 new one"
            };
            Console::Stderr.print(format!("{} {note}.\n", script.file)).await?;
        }
        Ok(Some(stored))
    }

    /// Returns the `interrupted` tournament, or else creates one.
    pub async fn resume_or_create(
        &self,
        session: &SeriesSession,
        interrupted: Option<Arc<Tournament>>,
    ) -> Result<Arc<Tournament>> {
        match interrupted {
            Some(tournament) => Ok(tournament),
            None => Ok(session.node.director.create_local(self.plan.clone()).await?),
        }
    }

    /// Plays `tournament` until it ends, fails or is interrupted.
    pub async fn play(&self, session: &mut SeriesSession, tournament: Arc<Tournament>) -> Result<SeriesOutcome> {
        let arena = &session.node.arena;
        let director = &session.node.director;
        let agents = self.plan.agents.iter().zip(self.entries);
        let players: Vec<_> = agents.map(|(agent, entry)| Player::driven_by(&agent.name, entry.to_driver())).collect();
        session.dashboard.serve(&session.node, &format!("/tournaments/{}", tournament.id), None).await?;
        if tournament.is_running() {
            self.announce_cores(session).await?;
        }

        let runner = session.node.runner.clone().with_workers(session.workers.clone());
        let supervise = async {
            let mut progress = ProgressDisplay::new(&tournament.summary());
            while tokio::time::timeout(ProgressDisplay::INTERVAL, session.signals.next()).await.is_err() {
                let score =
                    || tournament.match_stats(match_score).unwrap_or_else(|| progress::lead(tournament.leader()));
                progress.show(&tournament.summary(), score);
            }
            // From now on, a bot that got the signal too is not blamed for it.
            arena.shutdown.refuse_new_games();
            session.workers.close();
            tournament.stop.cancel();
            // The games are being aborted. That waits for the store, so a second signal ends the wait.
            session.signals.next().await;
            Err(TournamentStop::Requested)
        };
        let outcome = tokio::select! {
            outcome = tournament::run(&runner, &tournament, &players, session.concurrency) => outcome,
            stopped = supervise => stopped,
        };

        let has_player_without_move =
            tournament.match_stats(|match_stats| match_stats.broken_agents().next().is_some()) == Some(true);
        match &outcome {
            Ok(()) if has_player_without_move => director.fail(&tournament, NO_MOVE.into()).await?,
            Ok(()) if tournament.is_running() || tournament.has_games_after_its_end() => {
                director.finish(&tournament).await?
            }
            _ => {}
        }
        let early_stop = outcome.err().map(|stop| self.describe_stop(stop, &tournament));
        Ok(SeriesOutcome { tournament, early_stop })
    }

    fn describe_stop(&self, stop: TournamentStop, tournament: &Tournament) -> Error {
        let is_rules_error = matches!(stop, TournamentStop::RulesFailed(_));
        let why = match stop {
            TournamentStop::Failed(why) | TournamentStop::RulesFailed(why) => why,
            _ => "interrupted".into(),
        };
        let advice = match self.store {
            None => "",
            Some(_) if is_rules_error => "; mend the script, and start again with --fresh",
            Some(_) if self.is_fresh => "; run it again without --fresh to go on",
            Some(_) => "; run the same command again to go on",
        };
        Error::Failed(format!("{why}, after {}{advice}", progress::games_played(&tournament.summary())))
    }
}

/// A match's lead in points, or else its wins, draws and losses, from the first agent's point of view.
fn match_score(match_stats: &MatchStats) -> String {
    let score = match_stats.agents[0].score;
    let llr = match_stats.sprt.map(|sprt| {
        let (lower, upper) = sprt.bounds();
        format!(", LLR {:.2} ({lower:.2}, {upper:.2})", match_stats.checkpoint().llr(sprt))
    });
    if let Some(points) = &match_stats.points {
        return format!(
            "a lead of {} points a game{}",
            text::points(points.difference().mean),
            llr.unwrap_or_default()
        );
    }
    format!("+{} ={} -{}{}", score.wins, score.draws, score.losses, llr.unwrap_or_default())
}

impl SeriesSession {
    /// Aborts any games in play, and waits until their bots have exited.
    pub async fn shut_down(&self) {
        tokio::join!(self.node.arena.shutdown.run(), self.workers.shut_down());
    }

    /// Prints the report, if there is one, while the store is still open for the dashboard.
    pub async fn close(self, report: Result<String>) -> Result {
        self.shut_down().await;
        let outcome = match report {
            Ok(report) => self.dashboard.print_and_keep_serving(report).await,
            Err(error) => {
                // The dashboard stops before its store is closed.
                drop(self.dashboard);
                Err(error)
            }
        };
        self.node.lifecycle.close_store().await;
        outcome
    }
}
