//! Reads a tournament file. The format is the CS4341 Game Referee's, with more keys.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::local_agent::LocalEntry;
use super::seating::{self, SeatSettings, TimeKeys};
use super::submissions::{Submissions, Team};
use super::toml_file::{TomlFields, TomlFile, TomlItem};
use super::variables::expand_command;
use super::{Error, Result, cores, openings, program, rules, sandbox};
use crate::bots::{CommandLine, SandboxSettings, cs4341};
use crate::game::Adjudication;
use crate::random::fresh_seed;
use crate::rules::{Catalogue, Rules, Side};
use crate::runner::Openings;
use crate::text::quoted;
use crate::tournament::{Agent, GroupDraw, OwnTimeControl, Plan, Scoring, TournamentFormat};

const SECTIONS: &[&str] = &["settings", "groups", "agents", "submissions"];

const SETTINGS: &[&str] = &[
    "game",
    "rules",
    "rules_command",
    "name",
    "format",
    "challenger",
    "games_per_pair",
    "players_per_game",
    "scoring",
    "timeout",
    "clock",
    "margin",
    "openings",
    "shuffle_openings",
    "random_opening",
    "random_assignment",
    "seed",
    "concurrency",
    "join_timeout",
    "cores",
    "ladder",
    "top",
];

const DISPLAY_SETTINGS: &[&str] = &["visual", "port", "debug"];

/// A tournament file that has been read and checked.
pub struct TournamentFile {
    pub plan: Plan,
    pub is_seed_given: bool,
    pub given: GivenSettings,
    /// In the order of the plan's agents. Empty for [`AgentLocation::Server`].
    pub entries: Vec<LocalEntry>,
    /// If given, the agents come from a ladder, and the plan lists none.
    pub ladder_top: Option<LadderTop>,
    pub concurrency: Option<usize>,
    pub cores: Option<usize>,
    pub is_visual: bool,
    pub port: Option<u16>,
    pub submissions: Option<Submissions>,
    /// In the order of the plan's agents. `None` for an agent that is not a submission.
    pub teams: Vec<Option<Team>>,
    /// The settings for all agents.
    pub sandbox: SandboxSettings,
    openings_file: Option<PathBuf>,
}

/// The settings whose defaults depend on the rules, which only a server may know.
#[derive(Clone, Copy)]
pub struct GivenSettings {
    pub format: Option<TournamentFormat>,
    pub players_per_game: Option<usize>,
    pub scoring: Option<Scoring>,
}

/// The best bots of one of a server's ladders.
pub struct LadderTop {
    pub ladder: String,
    /// `None` for all.
    pub count: Option<u32>,
}

/// Where a tournament's agents run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AgentLocation {
    /// Each agent is a command or a built-in bot.
    Local,
    /// Each agent is the name of one of a server's bots.
    Server,
}

/// The file's keys. A setting may be at the top of the file or under `[settings]`.
struct TournamentKeys<'a> {
    top: TomlFields<'a>,
    section: Option<TomlFields<'a>>,
}

impl<'a> TournamentKeys<'a> {
    fn new(root: &TomlItem<'a>) -> Self {
        let keys = [SETTINGS, sandbox::KEYS, DISPLAY_SETTINGS].concat();
        let top = root.fields(&[&keys, SECTIONS].concat());
        let section = top.get("settings").map(|section| section.fields(&keys));
        let doubled: Vec<_> = keys.iter().copied().filter(|key| top.get(key).is_some()).collect();
        if let Some(section) = &section {
            section.forbid(&doubled, "is also given at the top of the file");
        }
        Self { top, section }
    }

    fn get(&self, key: &str) -> Option<&TomlItem<'a>> {
        self.top.get(key).or_else(|| self.section.as_ref()?.get(key))
    }

    /// Reports a problem if both keys are given.
    fn forbid_both(&self, key: &str, other: &str) {
        if let Some(item) = self.get(key)
            && self.get(other).is_some()
        {
            item.report(format!("excludes `{other}`; give one or the other"));
        }
    }

    /// The rules, and the margin that goes with them.
    fn rules(&self, root: &TomlItem<'_>, location: AgentLocation) -> Option<(Rules, Duration)> {
        self.forbid_both("rules", "game");
        if let Some(command) = self.get("rules_command") {
            let spec = self.get("rules").or(self.get("game")).and_then(TomlItem::string);
            let rules = Catalogue::look_up_program(command.parsed::<CommandLine>()?.for_rules(command.folder()), spec);
            return Some((command.check(rules)?, Duration::ZERO));
        }
        let look_up = if location == AgentLocation::Local { rules::local } else { rules::for_server };
        let Some(game) = self.get("game") else {
            let item =
                root.check(self.get("rules").ok_or("the file needs a `game`, such as \"tictactoe\", or `rules`"))?;
            return Some((item.check(look_up(item.string()?, item.folder()))?, Duration::ZERO));
        };
        let written = game.string()?;
        let is_morris = written.trim().to_lowercase().replace(['_', '-'], "") == "laskermorris";
        let rules = game.check(look_up(if is_morris { "laskermorris" } else { written }, game.folder()))?;
        let margin = cs4341::usual_margin(&rules);
        Some((rules, margin))
    }

    fn format(&self) -> Option<TournamentFormat> {
        let item = self.get("format")?;
        item.check(match item.string()?.to_lowercase().replace('_', "-").as_str() {
            "groups" => Ok(TournamentFormat::Groups),
            "round-robin" => Ok(TournamentFormat::RoundRobin),
            "gauntlet" => Ok(TournamentFormat::Gauntlet),
            _ => Err("must be groups, round-robin or gauntlet"),
        })
    }

    fn given(&self) -> GivenSettings {
        GivenSettings {
            format: self.format(),
            players_per_game: self.get("players_per_game").and_then(|item| item.number(1..=Side::MAX)),
            scoring: self.get("scoring").and_then(TomlItem::parsed),
        }
    }

    fn time(&self, usual_margin: Duration) -> TimeKeys {
        TimeKeys::read(|key| self.get(key)).or(TimeKeys { margin: Some(usual_margin), ..TimeKeys::default() })
    }

    fn openings(&self, rules: &Rules) -> Option<Openings> {
        if let Some(item) = self.get("openings")
            && let Some(why) = Openings::why_refused(rules)
        {
            item.report(why);
            return None;
        }
        openings::from_keys(rules, self.get("openings"), self.get("random_opening"))
    }

    /// The ladder to take the agents from, if the file names one.
    fn ladder_top(&self, location: AgentLocation) -> Option<LadderTop> {
        let count = self.get("top").and_then(|item| item.number(2..=u32::MAX));
        let Some(item) = self.get("ladder") else {
            if let Some(top) = self.get("top") {
                top.report("needs a `ladder` to take the agents from");
            }
            return None;
        };
        if location == AgentLocation::Local {
            item.report("needs --server, since only a server has ladders");
        }
        for key in ["agents", "groups", "challenger"] {
            self.forbid_both("ladder", key);
        }
        Some(LadderTop { ladder: item.string()?.into(), count })
    }

    /// The agents of `[agents]`, followed by the submissions. A gauntlet's challenger is moved to the front.
    fn agents(
        &self,
        root: &TomlItem<'_>,
        location: AgentLocation,
        format: TournamentFormat,
        teams: Vec<Team>,
    ) -> Vec<UncheckedAgent<'a>> {
        if self.top.get("agents").is_none() && self.top.get("submissions").is_none() && self.get("ladder").is_none() {
            root.report("the file needs an [agents] table, or [submissions]");
        }
        let listed = self.top.entries_of("agents");
        let mut agents: Vec<_> = listed.into_iter().map(|item| UncheckedAgent::listed(item, location)).collect();

        if let Some(submissions) = self.top.get("submissions") {
            if format == TournamentFormat::Gauntlet && agents.is_empty() && self.get("challenger").is_none() {
                submissions.report("a gauntlet needs a `challenger`, or a reference bot under [agents] to be that");
            }
            add_teams(&mut agents, submissions, teams);
        }

        if let Some(item) = self.get("challenger")
            && let Some(name) = item.string()
        {
            if format != TournamentFormat::Gauntlet {
                item.report("only a gauntlet has a challenger");
            } else if let Some(index) = agents.iter().position(|agent| agent.key == name) {
                agents[..=index].rotate_right(1);
            } else {
                item.report(format!("{} is not one of the agents", quoted(name)));
            }
        }
        agents
    }

    fn submissions(&self, location: AgentLocation, sandbox: &SandboxSettings) -> Option<(Submissions, Vec<Team>)> {
        let table = self.top.get("submissions")?;
        if location == AgentLocation::Server {
            table.report("cannot be had with --server, whose agents are its own bots");
            return None;
        }
        Submissions::read(table, sandbox)
    }

    /// Reports each problem of `plan` at the key that causes it.
    fn check_plan(
        &self,
        plan: &Plan,
        has_rules: bool,
        root: &TomlItem<'_>,
        agents: &[UncheckedAgent<'_>],
        groups: &[TomlItem<'_>],
    ) {
        for problem in plan.problems() {
            let item = match (problem.field, problem.index) {
                // The server fills in the agents from the ladder.
                ("agents", _) if self.get("ladder").is_some() => continue,
                // These would be about the default rules, which the file did not name.
                ("players_per_game" | "scoring", _) if !has_rules => continue,
                ("agents", Some(index)) => agents.get(index).map(|agent| &agent.item),
                ("groups", Some(index)) => groups.get(index),
                ("random_opening_plies", _) => self.get("random_opening"),
                (key, _) => self.get(key),
            };
            item.unwrap_or(root).report(problem.why);
        }
    }

    /// Reports the keys that only the server's own config file can set.
    fn forbid_local_keys(&self, sandbox: &SandboxSettings) {
        let mut keys = vec![cores::KEY, "total_memory", "processes"];
        if sandbox.is_wanted() {
            keys.push("sandbox");
        }
        if sandbox.pause == Some(true) {
            keys.push("pause");
        }
        for item in keys.into_iter().filter_map(|key| self.get(key)) {
            item.report("cannot be had with --server; set it in the server's config file");
        }
    }
}

/// Appends an agent for each team. A team that has the name of a listed agent gets " (submission)" after its name.
fn add_teams<'a>(agents: &mut Vec<UncheckedAgent<'a>>, table: &TomlItem<'a>, teams: Vec<Team>) {
    let listed: Vec<_> = agents.iter().map(UncheckedAgent::name).collect();
    let mut taken: HashSet<_> = teams.iter().map(|team| team.hand_in.name.clone()).chain(listed.clone()).collect();
    for team in teams {
        let mut key = team.hand_in.name.clone();
        if listed.contains(&key) {
            while !taken.insert(key.clone()) {
                key += " (submission)";
            }
        }
        agents.push(UncheckedAgent::submitted(table.clone(), key, team));
    }
}

/// An agent, before the file as a whole has been checked.
struct UncheckedAgent<'a> {
    /// Where the agent's problems are reported.
    item: TomlItem<'a>,
    key: String,
    /// The name of a server's bot, or a local agent's description until [`TournamentFile::confine`] completes it.
    bot: String,
    /// `None` for a server's bot, or after a problem.
    entry: Option<LocalEntry>,
    seating: SeatSettings,
    team: Option<Team>,
}

impl<'a> UncheckedAgent<'a> {
    fn listed(item: TomlItem<'a>, location: AgentLocation) -> Self {
        let (entry, seating) =
            if location == AgentLocation::Local { read_local_agent(&item) } else { (None, SeatSettings::default()) };
        let bot = match location {
            AgentLocation::Local => entry.as_ref().map(|entry| entry.describe(&Rules::default())),
            AgentLocation::Server if item.is_table() => {
                item.refuse_table("must be the name of one of the server's bots, since --server is given");
                None
            }
            AgentLocation::Server => item.string().map(Into::into),
        };
        Self { key: item.key.into(), item, bot: bot.unwrap_or_default(), entry, seating, team: None }
    }

    fn submitted(item: TomlItem<'a>, key: String, team: Team) -> Self {
        let entry = LocalEntry::Program(team.unprepared().into());
        Self {
            item,
            key,
            bot: entry.describe(&Rules::default()),
            entry: Some(entry),
            seating: team.seating.clone(),
            team: Some(team),
        }
    }

    fn name(&self) -> String {
        self.seating.name.clone().unwrap_or_else(|| self.key.clone())
    }

    /// `time` has the time keys for all agents.
    fn to_agent(&self, time: TimeKeys) -> Agent {
        let time_control = if self.entry.is_some() { self.seating.time_control(time) } else { None };
        Agent { name: self.name(), bot: self.bot.clone(), time_control: time_control.map(OwnTimeControl) }
    }

    /// Checks that the agent can play in `plan`. Skips a submission, whose protocol is not known until it is unpacked.
    fn check_fit(&self, plan: &Plan) {
        if let Some(entry) = &self.entry
            && self.team.is_none()
        {
            self.item.check(entry.check(plan));
        }
    }
}

/// A group may list an agent by its key, even if the agent has a `name`.
fn group(item: &TomlItem<'_>, agents: &[UncheckedAgent<'_>]) -> GroupDraw {
    let name_of = |key: String| match agents.iter().find(|agent| agent.key == key) {
        Some(agent) => agent.name(),
        None => key,
    };
    GroupDraw { name: item.key.into(), agents: item.strings().unwrap_or_default().into_iter().map(name_of).collect() }
}

impl TournamentFile {
    /// `pause` replaces the value that the file gives for all agents.
    pub fn read(path: &Path, location: AgentLocation, pause: Option<bool>) -> Result<Self> {
        let default_name = path.file_stem().unwrap_or_default().to_string_lossy();
        TomlFile::read(path, |root| Self::interpret(&root, location, pause, &default_name))?
            .ok_or_else(|| Error("the tournament file cannot be used".into()))
    }

    /// The paths in this file that no bot may see, except that a submission sees its own folder.
    pub fn private_files(&self) -> Vec<PathBuf> {
        let mut private = Vec::from_iter(self.openings_file.clone());
        if let Some(submissions) = &self.submissions {
            private.extend([submissions.path.clone(), submissions.workspace.root().into()]);
        }
        private.extend(self.teams.iter().flatten().filter_map(|team| team.own_path.clone()));
        private
    }

    /// Puts each agent that is configured for it in a sandbox, which hides the `private` files.
    pub fn confine(&mut self, private: &[PathBuf]) -> Result {
        let private = [private, &self.private_files()].concat();
        let agents = self.plan.agents.iter().zip(&mut self.entries);
        let programs = agents.filter_map(|(agent, entry)| Some((&*agent.name, entry.program_mut()?)));
        sandbox::confine(programs, &self.sandbox, &private)?;
        for (agent, entry) in self.plan.agents.iter_mut().zip(&self.entries) {
            agent.bot = entry.describe(&self.plan.rules);
        }
        Ok(())
    }

    /// `None` only after a problem has been recorded.
    fn interpret(
        root: &TomlItem<'_>,
        location: AgentLocation,
        pause: Option<bool>,
        default_name: &str,
    ) -> Option<Self> {
        let settings = TournamentKeys::new(root);
        let (rules, usual_margin) = settings.rules(root, location).unzip();
        let given = settings.given();
        let usual_side_count = rules.as_ref().map_or(2, |rules| rules.kind().usual_side_count());
        let players_per_game = given.players_per_game.unwrap_or(usual_side_count);
        let format = given.format.unwrap_or(TournamentFormat::usual_for(players_per_game));
        let mut sandbox = sandbox::settings(|key| settings.get(key));
        sandbox.pause = pause.or(sandbox.pause);
        let (submissions, teams) = settings.submissions(location, &sandbox).unzip();
        let mut agents = settings.agents(root, location, format, teams.unwrap_or_default());
        let groups = settings.top.entries_of("groups");
        let time = settings.time(usual_margin.unwrap_or_default());
        let seed = settings.get("seed").and_then(|item| item.number(0..=u64::MAX));
        let join_timeout = settings.get("join_timeout").and_then(TomlItem::positive_duration);

        let plan = Plan {
            name: settings.get("name").and_then(TomlItem::string).unwrap_or(default_name).into(),
            format,
            agents: agents.iter().map(|agent| agent.to_agent(time)).collect(),
            groups: groups.iter().map(|item| group(item, &agents)).collect(),
            rules: rules.clone().unwrap_or_default(),
            time_control: time.control(),
            games_per_pair: settings.get("games_per_pair").and_then(|item| item.number(1..=u32::MAX)).unwrap_or(2),
            openings: rules.as_ref().and_then(|rules| settings.openings(rules)).unwrap_or_default(),
            shuffle_openings: settings.get("shuffle_openings").and_then(TomlItem::flag).unwrap_or(false),
            random_assignment: settings.get("random_assignment").and_then(TomlItem::flag).unwrap_or(true),
            seed: seed.unwrap_or_else(fresh_seed),
            // A local agent is never absent, so a local tournament checks the key and then ignores it.
            join_timeout: if location == AgentLocation::Server { join_timeout } else { None },
            players_per_game,
            scoring: given.scoring.or(rules.as_ref().map(Scoring::usual_for)).unwrap_or_default(),
            no_duplicate_deals: false,
            adjudication: Adjudication::default(),
        };
        settings.check_plan(&plan, rules.is_some(), root, &agents, &groups);
        if rules.is_some() {
            for agent in &agents {
                agent.check_fit(&plan);
            }
        }
        if location == AgentLocation::Server {
            settings.forbid_local_keys(&sandbox);
        }

        let ladder_top = settings.ladder_top(location);
        let concurrency = settings.get("concurrency").and_then(|item| item.number(1..=1_000_000));
        let openings_file = settings.get("openings").filter(|item| item.is_string()).and_then(TomlItem::path);
        let is_visual = settings.get("visual").and_then(TomlItem::flag).unwrap_or(false);
        let port = settings.get("port").and_then(|item| item.number(0..=u16::MAX));
        // The CS4341 Game Referee's `debug` has no effect here, but its type is checked.
        if let Some(debug) = settings.get("debug") {
            debug.flag();
        }

        let teams = agents.iter_mut().map(|agent| agent.team.take()).collect();
        let entries = match location {
            AgentLocation::Local => agents.into_iter().map(|agent| agent.entry).collect::<Option<_>>()?,
            AgentLocation::Server => Vec::new(),
        };
        Some(Self {
            plan,
            is_seed_given: seed.is_some(),
            given,
            entries,
            ladder_top,
            concurrency,
            cores: settings.get(cores::KEY).and_then(cores::read),
            is_visual,
            port,
            submissions,
            teams,
            sandbox,
            openings_file,
        })
    }
}

/// Reads a local agent, which is either a string or a table. The entry is `None` after a problem.
fn read_local_agent(item: &TomlItem<'_>) -> (Option<LocalEntry>, SeatSettings) {
    if !item.is_table() {
        let entry = item.string().and_then(|word| item.check(LocalEntry::parse(word)));
        return (entry.and_then(|entry| expand_variables(item, entry)), SeatSettings::default());
    }
    let fields = item.fields(&[&program::keys(), seating::KEYS].concat());
    let has_only_a_command = program::keys().iter().all(|&key| fields.get(key).is_some() == (key == "command"));
    let entry = match fields.get("command") {
        // A `command` by itself may name a built-in bot.
        Some(command) if has_only_a_command => command.string().and_then(|word| command.check(LocalEntry::parse(word))),
        _ => program::read(item, &fields, "needs a `command`").map(|program| LocalEntry::Program(program.into())),
    };
    (entry.and_then(|entry| expand_variables(item, entry)), SeatSettings::read(&fields))
}

fn expand_variables(item: &TomlItem<'_>, mut entry: LocalEntry) -> Option<LocalEntry> {
    if let Some(program) = entry.program_mut() {
        item.check(expand_command(program))?;
    }
    Some(entry)
}
