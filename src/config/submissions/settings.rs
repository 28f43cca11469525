//! The staff's settings for running submissions, for the whole class or for one team.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::bot_file::{BotFile, build_script};
use super::python;
use crate::bots::{CommandLine, Program, SandboxSettings, Submission};
use crate::config::toml_file::{TomlFields, TomlItem};
use crate::config::variables::expand_command;
use crate::config::{program, sandbox};
use crate::rules::Rules;
use crate::submissions::{ExpectedFiles, MAKEFILES, Workspace};

const DEFAULT_TOTAL_MEMORY_BYTES: u64 = 1 << 30;
const DEFAULT_PROCESSES: usize = 256;
const DEFAULT_BUILD_TIMEOUT: Duration = Duration::from_secs(120);

/// A placeholder where there is no command yet. It is never run.
const NO_COMMAND: &str = "none";

pub fn keys() -> Vec<&'static str> {
    [&program::keys()[..], &["build", "build_timeout", "python"]].concat()
}

/// Where the staff have set a key that a `bot.toml` may set too. A `bot.toml` wins over the class's table, and loses
/// to a team's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SettingScope {
    Nowhere,
    ForClass,
    ForTeam,
}

#[derive(Clone)]
pub struct SubmissionSettings {
    program: Program,
    command: SettingScope,
    protocol: SettingScope,
    build: SettingScope,
    build_script: Option<String>,
    pub build_timeout: Duration,
    python: Option<PathBuf>,
}

/// How one submission is built and run.
pub struct BuildAndRun {
    pub program: Program,
    pub build_script: Option<String>,
}

impl SubmissionSettings {
    /// `all` are the file's settings for all agents. To read the class's settings, pass an empty `team`.
    pub fn read(
        table: &TomlItem<'_>,
        class: &TomlFields<'_>,
        team: &TomlFields<'_>,
        all: &SandboxSettings,
    ) -> Option<Self> {
        let fields = team.or(class).without("dir");
        let given = |key| match (team.get(key), class.get(key)) {
            (Some(_), _) => SettingScope::ForTeam,
            (None, Some(_)) => SettingScope::ForClass,
            (None, None) => SettingScope::Nowhere,
        };
        let command = fields.get("command").map_or(Some(no_command()), TomlItem::parsed);
        let mut program = program::read_for(command, &fields)?;
        table.check(expand_command(&mut program))?;
        add_to_class_lists(&mut program, class, team);
        set_default_limits(&mut program.sandbox, all);

        let build_script = fields.get("build").and_then(build_script);
        let named_python = fields.get("python").and_then(python::read);
        let mut described = program.clone();
        described.sandbox.inherit(all);
        // Stores keep this, to tell whether the settings have changed.
        let mut terms = format!("a submission, by default {}", described.describe(&Rules::default()));
        if let Some(script) = &build_script {
            terms += &format!(", built by `{script}`");
        }
        if let Some(python) = &named_python {
            terms += &format!(", with {}", python.display());
        }

        let starts_python = class.get("command").and_then(TomlItem::string).is_some_and(|command| {
            command.split_whitespace().next().is_some_and(|first| python::NAMES.contains(&first))
        });
        let mut python = named_python;
        if python.is_none() && starts_python {
            python = program.activated_python();
            terms += Submission::FOUND_PYTHON;
            terms += &python.as_ref().map_or("the system's".into(), |python| python.to_string_lossy());
        }
        program.submission = Some(Submission { terms, python: python.clone(), ..Submission::default() });

        let build_timeout = fields.get("build_timeout").and_then(TomlItem::positive_duration);
        Some(Self {
            program,
            command: given("command"),
            protocol: given("protocol"),
            build: given("build"),
            build_script,
            build_timeout: build_timeout.unwrap_or(DEFAULT_BUILD_TIMEOUT),
            python,
        })
    }

    pub fn expected_files(&self) -> ExpectedFiles {
        let mut texts = Vec::new();
        if self.command != SettingScope::Nowhere {
            texts.extend(self.program.command.words());
        }
        texts.extend(self.build_script.as_deref());
        ExpectedFiles::new(texts)
    }

    /// A program that forfeits its games. Its command is a placeholder, so the sandbox counts no file as its own.
    pub fn unusable(&self, why: String) -> Program {
        let mut program = self.program.clone();
        program.command = no_command();
        program.submission.get_or_insert_default().fault = Some(why);
        program
    }

    /// Combines these settings with the `bot.toml` of the submission in `dir`. Blocks.
    pub fn for_submission(&self, dir: &Path, workspace: &mut Workspace) -> io::Result<BuildAndRun> {
        let (own, mut fault) = match BotFile::read(dir) {
            Ok(own) => (own, None),
            // The staff have given this team a command, so its broken `bot.toml` does not matter.
            Err(_) if self.command == SettingScope::ForTeam => (BotFile::default(), None),
            Err(fault) => (BotFile::default(), Some(fault)),
        };
        let own_command = own.command.filter(|_| self.command != SettingScope::ForTeam);
        let own_protocol = own.protocol.filter(|_| self.protocol != SettingScope::ForTeam);
        let own_script = own.build.filter(|_| self.build != SettingScope::ForTeam);
        if own_command.is_none() && self.command == SettingScope::Nowhere {
            fault.get_or_insert("it has no bot.toml with a `command`".into());
        }

        let mut program = self.program.clone();
        program.dir = Some(dir.into());
        let submission = program.submission.get_or_insert_default();
        submission.has_own_command = own_command.is_some();
        submission.fault = fault;
        program.command = own_command.unwrap_or(program.command);
        program.protocol = own_protocol.or(program.protocol);
        if let Some(interpreter) = &self.python {
            python::put_on_path(interpreter, &mut program, workspace)?;
        }

        let script = match own_script {
            Some(script) => Some(script),
            None if self.has_nothing_to_make(&program, dir) => None,
            None => self.build_script.clone(),
        };
        let build_script = script.filter(|script| !script.is_empty() && program.fault().is_none());
        Ok(BuildAndRun { program, build_script })
    }

    /// A class may mix languages, so a plain `make` only runs for a bot that has a makefile or lacks its program.
    fn has_nothing_to_make(&self, program: &Program, dir: &Path) -> bool {
        let has_makefile = MAKEFILES.iter().any(|name| dir.join(name).exists());
        let lacks_program = program.command.program.contains('/') && !program.exists() && program.mistake().is_none();
        self.build_script.as_deref() == Some("make") && !has_makefile && !lacks_program
    }
}

fn no_command() -> CommandLine {
    CommandLine { program: NO_COMMAND.into(), arguments: Vec::new(), typed: None }
}

/// A team's `env` and `readable` add to the class's.
fn add_to_class_lists(program: &mut Program, class: &TomlFields<'_>, team: &TomlFields<'_>) {
    if team.get("env").is_some() {
        for (name, value) in program::variables(class) {
            program.env.entry(name).or_insert(value);
        }
    }
    if team.get("readable").is_some() {
        program.sandbox.readable.extend(sandbox::settings(|key| class.get(key)).readable);
    }
}

fn set_default_limits(sandbox: &mut SandboxSettings, all: &SandboxSettings) {
    sandbox.is_on = sandbox.is_on.or(all.is_on).or(Some(true));
    if sandbox.is_wanted() {
        sandbox.memory_bytes = sandbox.memory_bytes.or(all.memory_bytes);
        let resource_limits = &mut sandbox.resource_limits;
        resource_limits.total_memory_bytes = resource_limits
            .total_memory_bytes
            .or(all.resource_limits.total_memory_bytes)
            .or(Some(DEFAULT_TOTAL_MEMORY_BYTES));
        resource_limits.processes =
            resource_limits.processes.or(all.resource_limits.processes).or(Some(DEFAULT_PROCESSES));
    }
}
