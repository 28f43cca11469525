//! Runs a match or a tournament in this process, and goes on with one that was interrupted.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use indicatif::ProgressBar;

use super::args::visual::Visual;
use super::signals::Signals;
use super::ui::console::{self, Console};
use super::{Error, Result};
use crate::arena::{Limits, Player};
use crate::bots;
use crate::config::entry::Entry;
use crate::node::Node;
use crate::tournament::{self, Plan, Stop, Tournament};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub struct Series<'a> {
    pub plan: Plan,
    /// If not, a stored plan's seed is taken over.
    pub is_seed_given: bool,
    pub entries: &'a [Entry],
    pub store: Option<&'a Path>,
    pub is_fresh: bool,
    pub concurrency: Option<usize>,
}

pub struct Session {
    pub node: Arc<Node>,
    has_store: bool,
    concurrency: usize,
    signals: Signals,
    visual: Visual,
}

impl Series<'_> {
    /// Call [`Session::close`] afterwards, whatever happens.
    pub fn open(&self, visual: Visual) -> Result<Session> {
        let signals = Signals::catch()?;
        console::show_warnings();
        let concurrency =
            self.concurrency.unwrap_or_else(tournament::default_concurrency).min(bots::raise_limits() / 2);
        // A bot that is slow to exit keeps its place, and so cannot starve the next game's.
        let limits = Limits {
            max_processes: 2 * concurrency,
            max_finished: 1000,
            max_duration: Duration::MAX,
            max_name_bytes: usize::MAX,
            max_label_bytes: usize::MAX,
            ..Limits::DEFAULT
        };
        Ok(Session {
            node: Node::for_command(limits, self.store)?,
            has_store: self.store.is_some(),
            concurrency,
            signals,
            visual,
        })
    }

    /// The stored tournament to go on with, if there is one.
    pub async fn interrupted(&self, session: &Session) -> Result<Option<Arc<Tournament>>> {
        let Some((path, stored)) =
            self.store.zip(if self.is_fresh { None } else { session.node.director.latest_local().await? })
        else {
            return Ok(None);
        };
        let earlier = stored.plan();
        let changes =
            Plan { seed: if self.is_seed_given { self.plan.seed } else { earlier.seed }, ..self.plan.clone() }
                .changes_since(&earlier);
        if !changes.is_empty() {
            return Err(Error::Failed(format!(
                "{} holds games that were played under other settings:\n  {}\nput those back to go on, or pass --fresh to start again",
                path.display(),
                changes.join("\n  ")
            )));
        }
        let summary = stored.summary();
        Console::Stderr
            .print(format!(
                "{} has {} of the {} games already.\n",
                path.display(),
                summary.games_played,
                summary.games_total
            ))
            .await?;
        Ok(Some(stored))
    }

    /// Plays it to its end. `status` gives a few words for the progress bar.
    pub async fn play(
        &self,
        session: &mut Session,
        interrupted: Option<Arc<Tournament>>,
        status: impl Fn(&Tournament) -> String,
    ) -> Result<Arc<Tournament>> {
        let tournament = match interrupted {
            Some(tournament) => tournament,
            None => session.node.director.create_local(self.plan.clone()).await?,
        };
        let players: Vec<_> = self
            .plan
            .agents
            .iter()
            .zip(self.entries)
            .map(|(agent, entry)| Player::driven_by(&agent.name, entry.to_driver()))
            .collect();
        session.visual.show(&session.node, &format!("/tournaments/{}", tournament.id), None).await?;
        let bar = progress_bar(&tournament.summary());
        let supervise = async {
            while tokio::time::timeout(PROGRESS_INTERVAL, session.signals.next()).await.is_err() {
                bar.set_position(tournament.summary().games_played.into());
                bar.set_message(status(&tournament));
            }
            tournament.stop.cancel();
            // The games are being aborted. That waits for the store, so a second signal ends it.
            session.signals.next().await;
            Err(Stop::Asked)
        };
        let outcome = tokio::select! {
            outcome = tournament::run(&session.node.arena, &tournament, &players, session.concurrency) => outcome,
            stopped = supervise => stopped,
        };
        bar.finish_and_clear();
        let why = match outcome {
            Ok(()) if !tournament.is_running() => return Ok(tournament),
            Ok(()) => return Ok(session.node.director.finish(&tournament).await.map(|()| tournament)?),
            Err(Stop::Failed(why)) => why,
            Err(Stop::Asked | Stop::ShuttingDown) => "interrupted".into(),
        };
        let (summary, advice) = (
            tournament.summary(),
            if session.has_store {
                if self.is_fresh {
                    "; run it again without --fresh to go on"
                } else {
                    "; run the same command again to go on"
                }
            } else {
                ""
            },
        );
        Err(Error::Failed(format!("{why}, after {} of {} games{advice}", summary.games_played, summary.games_total)))
    }
}

impl Session {
    /// Prints the report, if there is one, while the store is still open for the view.
    pub async fn close(self, report: Result<String>) -> Result {
        self.node.arena.shut_down().await;
        let concluded = async { self.visual.conclude(report?).await }.await;
        self.node.close_store().await;
        concluded
    }
}

/// Games played earlier do not count towards the estimate of the time remaining.
pub fn progress_bar(tournament: &crate::wire::pb::Tournament) -> ProgressBar {
    let bar = console::progress_bar(tournament.games_total.into()).with_position(tournament.games_played.into());
    bar.reset_eta();
    bar
}
