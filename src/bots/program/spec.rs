//! `Program`: how to run a local bot, as its operator describes it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::command_diagnosis::{CommandDiagnosis, without_value};
use super::cpu_behaviour::CpuBehaviour;
use super::directory;
use super::exit_classifier::ExitClassifier;
use super::idle_engines::{IdleBudget, IdleEngines};
use super::late_moves::LateMoves;
use super::process::{CommandLine, Process, TracedSeat, Tracer, why_not_found};
use super::sandbox::{Invocation, ProgramFiles, Sandbox, SandboxSettings, activated_python};
use crate::bots::protocol::{EngineOptions, GameInfo, LineEnd, NewDialogue, Protocol, Reuse};
use crate::game::run_error::CANNOT_START;
use crate::game::{Notes, PlayerFailure};
use crate::rules::{GameKind, Rules};
use crate::text::{self, quoted};

/// The endings of a script that is given to an interpreter.
const SCRIPT_ENDINGS: [&str; 7] = [".py", ".js", ".rb", ".pl", ".sh", ".lua", ".jar"];

/// How long a program may take over its protocol's handshake, in addition to its `startup`.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// A bot that runs as a local process: its command and settings, and what is remembered between its games.
#[derive(Clone)]
pub struct Program {
    pub command: CommandLine,
    pub dir: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    /// `None` if the operator named none: see [`Self::protocol_for`].
    pub protocol: Option<Protocol>,
    /// Extra time on its first move.
    pub startup: Duration,
    pub options: EngineOptions,
    pub tracer: Option<Tracer>,
    pub sandbox: SandboxSettings,
    /// The sandbox that has been set up for it. If `sandbox` asks for one, the program never starts without it.
    pub confinement: Option<Arc<Sandbox>>,
    /// Whether its process may be kept for another game. By default its protocol says.
    pub reuse: Option<bool>,
    /// Set if its processes are reused between games.
    pub idle: Option<Arc<IdleEngines>>,
    /// If the program cannot be started, its game is aborted and not lost.
    pub must_start: bool,
    /// If set, a move that loses on time is waited for a little longer, and counted here.
    pub late_moves: Option<Arc<LateMoves>>,
    /// Set for a student's program, whose faults must stop nothing but its own games.
    pub submission: Option<Submission>,
    pub(super) exit_classifier: Arc<ExitClassifier>,
    pub(super) cpu_behaviour: Arc<CpuBehaviour>,
}

/// What is known about a program that a student handed in.
#[derive(Clone, Debug, Default)]
pub struct Submission {
    /// Describes the settings with which the staff run all submissions.
    pub terms: String,
    /// The student wrote the command.
    pub has_own_command: bool,
    /// Why it cannot be run, as the rest of "since ...".
    pub fault: Option<String>,
    /// What its build printed, if that failed.
    pub build_log: String,
    /// The files that it was built from, if it was built.
    pub source: Option<PathBuf>,
    /// The interpreter of the class's Python environment.
    pub python: Option<PathBuf>,
}

impl Submission {
    /// In `terms`, this text comes before the Python that was active in the staff's terminal. Older stores have
    /// neither.
    pub const FOUND_PYTHON: &str = ", whose Python is ";
}

impl Program {
    pub fn new(command: CommandLine) -> Self {
        Self {
            command,
            dir: None,
            env: BTreeMap::new(),
            protocol: None,
            startup: Duration::from_secs(1),
            tracer: None,
            sandbox: SandboxSettings::default(),
            confinement: None,
            reuse: None,
            idle: None,
            options: EngineOptions::default(),
            must_start: false,
            late_moves: None,
            submission: None,
            exit_classifier: Arc::default(),
            cpu_behaviour: Arc::default(),
        }
    }

    /// What it speaks under these rules, which are of this kind.
    pub fn protocol_for(&self, rules: &Rules, kind: GameKind) -> Protocol {
        self.protocol.unwrap_or_else(|| Protocol::usual_for(&self.command.program, rules, kind))
    }

    /// What it speaks in a classic game that has no protocol of its own.
    pub fn classic_protocol(&self) -> Protocol {
        self.protocol_for(&Rules::default(), GameKind::CLASSIC)
    }

    /// Says why it cannot play under these rules, which are of this kind, as the rest of "the bot ...".
    pub fn check_protocol(&self, rules: &Rules, kind: GameKind) -> Result<(), String> {
        self.dialogue(&GameInfo::sample(rules, kind)).map(drop)
    }

    /// Whether its command names a file, as a path or on `PATH`.
    pub fn exists(&self) -> bool {
        let name = &self.command.program;
        let dir = self.working_dir();
        if name.contains('/') {
            return dir.join(name).is_file();
        }
        let Some(search_path) = self.search_path() else { return true };
        std::env::split_paths(&search_path).any(|entry| dir.join(entry).join(name).is_file())
    }

    /// Empty if the program runs in the referee's own directory.
    fn working_dir(&self) -> &Path {
        self.dir.as_deref().unwrap_or(Path::new(""))
    }

    fn search_path(&self) -> Option<OsString> {
        self.env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"))
    }

    /// The interpreter of the virtual or conda environment that is first on its `PATH`.
    pub fn activated_python(&self) -> Option<PathBuf> {
        activated_python(&self.search_path()?)
    }

    /// How long it may take over its protocol's handshake.
    pub(super) fn startup_limit(&self) -> Duration {
        HANDSHAKE_TIMEOUT.saturating_add(self.startup)
    }

    pub fn fault(&self) -> Option<&String> {
        self.submission.as_ref()?.fault.as_ref()
    }

    /// Why the program cannot run, if it is a submission with a fault, or if its executable or its script is missing.
    pub fn why_missing(&self) -> Option<String> {
        if let Some(fault) = self.fault() {
            return Some(fault.clone());
        }

        let missing = if self.exists() { self.missing_script()? } else { &self.command.program };
        let why = if *missing == self.command.program { self.why_not_found() } else { None };
        let why = why.unwrap_or_else(|| self.no_such_file(missing));
        Some(self.diagnosis().explain_missing(why))
    }

    /// The first argument that is not an option, if it names a script that does not exist.
    fn missing_script(&self) -> Option<&String> {
        let word = self.command.arguments.iter().find(|word| !word.starts_with('-'))?;
        let is_script =
            !word.contains(char::is_whitespace) && SCRIPT_ENDINGS.iter().any(|ending| word.ends_with(ending));
        if is_script && !self.working_dir().join(word).exists() { Some(word) } else { None }
    }

    fn no_such_file(&self, missing: &str) -> String {
        if self.submission.is_some()
            && let Some(dir) = &self.dir
            && let Some(similar) = directory::find_similar(dir, missing)
        {
            return format!("there is no {}, although there is {}", quoted(missing), quoted(&similar));
        }
        format!("there is no {}", quoted(without_value(missing)))
    }

    pub fn cannot_start(&self, why: &str) -> PlayerFailure {
        let program = without_value(&self.command.program);
        PlayerFailure::new(CANNOT_START, format!("could not be started ({}: {why})", quoted(program)))
    }

    /// Describes any part of the command that was meant for a shell or for Windows. The command may work all the same.
    pub fn mistake(&self) -> Option<String> {
        self.diagnosis().mistake()
    }

    pub(super) fn diagnosis(&self) -> CommandDiagnosis<'_> {
        CommandDiagnosis {
            command: &self.command,
            dir: self.working_dir(),
            may_look_outside: self.has_trusted_command(),
        }
    }

    fn has_trusted_command(&self) -> bool {
        self.submission.as_ref().is_none_or(|submission| !submission.has_own_command)
    }

    pub(super) fn why_not_found(&self) -> Option<String> {
        if self.command.program == "python" {
            return Some(r#"there is no "python"; write python3, or use a Python environment"#.into());
        }
        let why = why_not_found(&self.command.program, self.working_dir())?;
        // The reason reveals something about the file, so for a submission the file must be its own.
        if self.submission.is_some() && !self.is_executable_in_own_dir() {
            return None;
        }
        Some(why)
    }

    fn is_executable_in_own_dir(&self) -> bool {
        let dir = self.working_dir();
        let Ok(executable) = dir.join(&self.command.program).canonicalize() else { return false };
        dir.canonicalize().is_ok_and(|dir| executable.starts_with(dir))
    }

    /// A text that changes whenever the way the program is run does. Variables may be secret, so only their hash shows.
    pub fn describe(&self, rules: &Rules) -> String {
        let protocol = self.protocol_for(rules, GameKind::CLASSIC);
        let mut text = format!(
            "`{}` ({}, startup {}",
            shlex::try_join(self.command.words()).unwrap_or_default(),
            protocol.name,
            text::duration(self.startup)
        );
        if let Some(dir) = &self.dir {
            text += &format!(", in {}", dir.canonicalize().as_ref().unwrap_or(dir).display());
        }
        if !self.env.is_empty() {
            let variables: String = self.env.iter().map(|(name, value)| format!("{name}={value}\0")).collect();
            text += &format!(", env {:.8}", blake3::hash(variables.as_bytes()).to_hex());
        }
        if self.options.line_end == LineEnd::Lf {
            text += ", LF";
        }
        if let Some(reuse) = self.reuse
            && reuse != (protocol.reuse >= Reuse::InMatches)
        {
            text += &format!(", reuse {reuse}");
        }
        for (key, value) in &self.options.info {
            text += &format!(", INFO {key} {value}");
        }
        for (name, value) in &self.options.options {
            text += &format!(", option {name}={value}");
        }
        for (key, limit) in [("nodes", self.options.nodes), ("depth", self.options.depth)] {
            if let Some(limit) = limit {
                text += &format!(", {key} {limit}");
            }
        }
        text + &self.sandbox.describe() + ")"
    }

    /// Whether `stored` is what an earlier version wrote for `description`.
    pub fn was_described_as(&self, description: &str, stored: &str) -> bool {
        let without_python = description.split(Submission::FOUND_PYTHON).next().unwrap_or(description);
        without_python == stored || self.sandbox.was_described_as(without_python, stored)
    }

    /// Keeps its processes for later games within `budget`, if `reuse` says so or else if its protocol's is at least
    /// `wanted`. Clones made after this share the idle engines.
    pub fn reuse_engines(&mut self, rules: &Rules, wanted: Reuse, budget: &IdleBudget) {
        if self.reuse.unwrap_or(self.protocol_for(rules, rules.kind()).reuse >= wanted) {
            self.idle = Some(Arc::new(IdleEngines::new(budget.clone())));
        }
    }

    /// Ends the idle engines. An engine that is still playing ends with its game.
    pub async fn retire_engines(&self) {
        if let Some(idle) = &self.idle {
            idle.retire().await;
        }
    }

    pub(super) fn dialogue(&self, game_info: &GameInfo) -> NewDialogue {
        let protocol = self.protocol_for(&game_info.rules, game_info.kind);
        let refuse =
            |key, users| Err(format!("speaks {} in {}, but `{key}` is for {users}", protocol.name, game_info.rules));
        // A student may choose another protocol than the one that the staff's keys are for.
        if self.submission.is_none()
            && let Some(key) = self.options.keys_in_use().find(|key| !protocol.keys.contains(key))
        {
            return refuse(key, Protocol::describe_those(|other| other.keys.contains(&key)));
        }
        if self.reuse == Some(true) && protocol.reuse == Reuse::Never {
            return refuse("reuse", Protocol::describe_those(|other| other.reuse != Reuse::Never));
        }
        let mut dialogue = protocol.dialogue(game_info.clone())?;
        let memory_bytes = if self.confinement.is_some() { Some(self.sandbox.memory_per_process()) } else { None };
        dialogue.configure(&self.options, memory_bytes);
        Ok(dialogue)
    }

    /// Sends the process's stderr to `notes`, and its lines to the program's tracer.
    pub(super) fn attach_logs(&self, process: &mut Process, traced_seat: TracedSeat, notes: Notes) {
        process.report_to(notes, self.tracer.clone().map(|tracer| (tracer, traced_seat)));
    }

    /// The files that the program owns and needs, which its sandbox shows.
    pub fn own_files(&self) -> ProgramFiles {
        let python = match &self.submission {
            Some(submission) => submission.python.clone(),
            None => self.activated_python(),
        };
        ProgramFiles::of(&Invocation {
            command: &self.command,
            dir: self.dir.as_deref(),
            readable: &self.sandbox.readable,
            sets_path: self.env.contains_key("PATH"),
            python: python.as_deref(),
            has_trusted_command: self.has_trusted_command(),
            has_trusted_files: self.submission.is_none(),
        })
    }
}
