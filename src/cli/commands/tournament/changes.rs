//! Finds how the agents have changed since their stored games: new agents, removed agents and edited programs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::bots::file_hashes::{self, FileHashes};
use crate::cli::local_tournament::{LocalSeries, StoredSeries};
use crate::cli::ui::console::Console;
use crate::cli::{Error, Result};
use crate::text::{printable, quoted};
use crate::tournament::{Agent, Director, Plan, ProgramHashes, Revision, Tournament, TournamentFormat};

const MAX_FILES_LISTED: usize = 3;
const MAX_CHANGES_LISTED: usize = 10;

const WHY_NOT_IN_GROUPS: &str = "in groups, who meets whom depends on all the agents and on their earlier results, \
    so none can be added, removed or replayed alone";

/// Compares the agents and their files with the stored tournament's, and keeps the stored hashes up to date.
pub struct AgentChangeTracker<'a> {
    series: &'a LocalSeries<'a>,
    /// The paths that no bot may see.
    private: &'a [PathBuf],
    /// The files of each agent's program, as last scanned.
    file_hashes_by_agent: BTreeMap<&'a str, FileHashes>,
    program_hashes: ProgramHashes,
}

fn agent_named<'p>(plan: &'p Plan, name: &str) -> Option<&'p Agent> {
    plan.agents.iter().find(|agent| agent.name == name)
}

/// The names of the agents that `plan` has and `other` lacks.
fn only_in<'p>(plan: &'p Plan, other: &Plan) -> Vec<&'p str> {
    plan.agents.iter().map(|agent| agent.name.as_str()).filter(|name| agent_named(other, name).is_none()).collect()
}

/// Why the stored games cannot count under a new plan.
struct PlanConflict {
    /// The differences that are the cause. It may be empty.
    changes: Vec<String>,
    explanation: String,
}

impl PlanConflict {
    /// `None` if the games of `earlier` can count in `plan`, once the `replayed` agents have played again.
    fn find(plan: &Plan, earlier: &Plan, replayed: &BTreeSet<String>) -> Option<Self> {
        if earlier.format == TournamentFormat::Groups {
            let has_same_agents = only_in(plan, earlier).is_empty() && only_in(earlier, plan).is_empty();
            if has_same_agents && replayed.is_empty() {
                return None;
            }
            return Some(Self { changes: plan.changes_since(earlier), explanation: WHY_NOT_IN_GROUPS.into() });
        }
        if earlier.format == TournamentFormat::Gauntlet && plan.agents[0].name != earlier.agents[0].name {
            let explanation = format!("the gauntlet's `challenger` was {}", quoted(&earlier.agents[0].name));
            return Some(Self { changes: Vec::new(), explanation });
        }

        // New and replayed agents have no games that count, so they are compared with themselves.
        let as_it_played = |agent: &Agent| match agent_named(earlier, &agent.name) {
            Some(stored) if !replayed.contains(&agent.name) => stored.clone(),
            _ => agent.clone(),
        };
        let as_played = Plan { agents: plan.agents.iter().map(as_it_played).collect(), ..earlier.clone() };
        let changes = plan.changes_since(&as_played);
        if changes.is_empty() {
            return None;
        }
        let only_agents_differ = plan.changes_since(&Plan { agents: plan.agents.clone(), ..as_played }).is_empty();
        let other_remedy = if only_agents_differ { ", or --replay each agent that differs" } else { "" };
        Some(Self { changes, explanation: format!("put those back to go on{other_remedy}") })
    }

    fn into_error(self, store: &Path) -> Error {
        let Self { changes, explanation } = self;
        let mut problem = String::from(if changes.is_empty() {
            "that cannot be kept"
        } else {
            "that were played under other settings:"
        });
        for change in changes.iter().take(MAX_CHANGES_LISTED) {
            problem += &format!("\n  {change}");
        }
        if changes.len() > MAX_CHANGES_LISTED {
            problem += &format!("\n  and {} more", changes.len() - MAX_CHANGES_LISTED);
        }
        Error::Failed(format!("{} holds games {problem}\n{explanation}; pass --fresh to start again", store.display()))
    }
}

impl<'a> AgentChangeTracker<'a> {
    pub fn new(series: &'a LocalSeries<'a>, private: &'a [PathBuf]) -> Self {
        let mut changes =
            Self { series, private, file_hashes_by_agent: BTreeMap::new(), program_hashes: ProgramHashes::default() };
        changes.scan_files();
        changes
    }

    fn scan_files(&mut self) {
        let (names, programs): (Vec<_>, Vec<_>) = self.series.programs().unzip();
        self.file_hashes_by_agent =
            names.into_iter().zip(file_hashes::hash_programs(&programs, self.private)).collect();
    }

    /// Accepts the changes that agents made to their own files while they played, other than to their code.
    fn accept_own_writes(&mut self) {
        for (agent, file_hashes) in &self.file_hashes_by_agent {
            self.program_hashes.accept_own_writes(agent, file_hashes);
        }
    }

    fn changed_files(&self, agent: &str) -> BTreeSet<String> {
        self.file_hashes_by_agent
            .get(agent)
            .map(|file_hashes| self.program_hashes.changes(agent, file_hashes))
            .unwrap_or_default()
    }

    /// Updates the stored tournament, if there is one to resume, to match the file's agents.
    pub async fn reconcile(&mut self, director: &Director, store: &Path, mut replayed: BTreeSet<String>) -> Result {
        let Some(StoredSeries { id, plan: earlier, continuation: plan }) = self.series.find_stored(director).await?
        else {
            return Ok(());
        };
        self.program_hashes = director.program_hashes(id).await?;
        self.accept_own_writes();

        let is_already_replaying = |name: &String| {
            self.program_hashes.replaying.contains(name)
                && self.changed_files(name).is_empty()
                && agent_named(&plan, name) == agent_named(&earlier, name)
        };
        replayed.retain(|name| !is_already_replaying(name) && agent_named(&earlier, name).is_some());
        if let Some(conflict) = PlanConflict::find(&plan, &earlier, &replayed) {
            return Err(conflict.into_error(store));
        }
        if plan.format == TournamentFormat::Groups || (plan.agents == earlier.agents && replayed.is_empty()) {
            return Ok(());
        }

        let mut notes = String::new();
        let has_tables = plan.players_per_game > 2;
        for name in only_in(&plan, &earlier) {
            let effect = if has_tables { "" } else { ", and plays its own games" };
            notes += &format!("The agent {} is new{effect}.\n", quoted(name));
        }
        for name in only_in(&earlier, &plan) {
            notes += &format!("The agent {} is gone, so its games no longer count.\n", quoted(name));
        }
        if has_tables && !notes.is_empty() {
            notes +=
                "So that all play equally often, the tables are drawn again; only those that recur keep their games.\n";
        }
        for name in &replayed {
            notes += &format!("The agent {} plays its games again.\n", quoted(name));
        }

        self.program_hashes.keep_only(|name| agent_named(&plan, name).is_some());
        self.program_hashes.replaying.extend(replayed.clone());
        self.record_hashes(|name| replayed.contains(name));
        director
            .revise(id, Revision { plan: plan.into(), replayed, program_hashes: self.program_hashes.clone() })
            .await?;
        Ok(Console::Stderr.print(notes).await?)
    }

    /// Records the hashes of the programs of replayed agents, and of agents that have none yet.
    fn record_hashes(&mut self, is_replayed: impl Fn(&str) -> bool) {
        for (agent, file_hashes) in &self.file_hashes_by_agent {
            if is_replayed(agent) || !self.program_hashes.knows(agent) {
                self.program_hashes.record(agent, file_hashes);
            }
        }
    }

    /// Warns of programs that have changed since their games, and stores the hashes.
    pub async fn before_play(&mut self, director: &Director, tournament: &Tournament) -> Result {
        self.record_hashes(|_| false);
        Console::Stderr.print(self.warnings()).await?;
        for (agent, program) in self.series.programs() {
            if tournament.is_running() && program.confinement.is_none() && program.why_missing().is_none() {
                self.program_hashes.expect_own_writes(agent);
            }
        }
        Ok(director.save_program_hashes(tournament, &self.program_hashes).await?)
    }

    /// Call it once the bots are gone. It warns of a program that changed meanwhile.
    pub async fn after_play(&mut self, director: &Director, tournament: &Tournament) -> Result {
        let already_shown = self.warnings();
        self.scan_files();
        self.accept_own_writes();
        let new_warnings = self.warnings().split_inclusive('\n').filter(|line| !already_shown.contains(line)).collect();
        Console::Stderr.print(new_warnings).await?;
        Ok(director.save_program_hashes(tournament, &self.program_hashes).await?)
    }

    fn warnings(&self) -> String {
        self.file_hashes_by_agent.keys().filter_map(|agent| self.warning(agent)).collect()
    }

    /// `None` unless the agent's files have changed since its games.
    fn warning(&self, agent: &str) -> Option<String> {
        let files: Vec<_> = self.changed_files(agent).into_iter().collect();
        if files.is_empty() {
            return None;
        }
        let listed = files[..files.len().min(MAX_FILES_LISTED)].join(", ");
        let more = if files.len() > MAX_FILES_LISTED { ", ..." } else { "" };
        let remedy = match self.series.plan.format {
            TournamentFormat::Groups => {
                "only --fresh plays them again, since in groups later rounds depend on them".into()
            }
            _ => format!("--replay {} plays them again", shlex::try_quote(agent).ok()?),
        };
        let name = quoted(agent);
        let line =
            format!("the agent {name} has changed since its games ({listed}{more}), which still count; {remedy}");
        Some(format!("warning: {}\n", printable(&line)))
    }
}
