//! A local program, and how to start it.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::process::Command;

use super::departures::Departures;
use super::idle::IdleEngines;
use super::lateness::LateMoves;
use super::process::{CommandLine, Party, Process, SpawnError, Tracer, why_not_found};
use super::sandbox::{self, Belongings, Invocation, Sandbox, SandboxSettings};
use super::session::Session;
use super::slips::Suspect;
use crate::bots::protocol::{Brief, Dialogue, EngineOptions, LineEnd, Protocol};
use crate::game::Notes;
use crate::text::{self, quoted};

/// The environment variables that tell a program about its game.
pub mod variables {
    pub const RULES: &str = "REFEREE_RULES";
    pub const MOVE_TIMEOUT_MS: &str = "REFEREE_MOVE_TIMEOUT_MS";
    pub const CLOCK_MS: &str = "REFEREE_CLOCK_MS";
    pub const INCREMENT_MS: &str = "REFEREE_INCREMENT_MS";
}

#[derive(Clone)]
pub struct Program {
    pub command: CommandLine,
    pub dir: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    pub protocol: Protocol,
    /// Extra time on its first move.
    pub startup: Duration,
    pub options: EngineOptions,
    pub tracer: Option<Tracer>,
    pub sandbox: SandboxSettings,
    /// If `sandbox` asks for this, the program is never started without it.
    pub confinement: Option<Arc<Sandbox>>,
    pub idle: Option<Arc<IdleEngines>>,
    /// If it cannot be started, its game is aborted and not lost.
    pub must_start: bool,
    /// If set, a move that loses on time is waited for a little longer, and counted here.
    pub late_moves: Option<Arc<LateMoves>>,
    pub(super) departures: Arc<Departures>,
}

impl Program {
    pub fn new(command: CommandLine) -> Self {
        let protocol = Protocol::usual_for(&command.program);
        Self {
            command,
            dir: None,
            env: BTreeMap::new(),
            protocol,
            startup: Duration::from_secs(1),
            tracer: None,
            sandbox: SandboxSettings::default(),
            confinement: None,
            idle: None,
            options: EngineOptions::default(),
            must_start: false,
            late_moves: None,
            departures: Arc::default(),
        }
    }

    /// Whether its command names a file, as a path or on `PATH`.
    pub fn exists(&self) -> bool {
        let (name, dir) = (&self.command.program, self.dir.clone().unwrap_or_default());
        if name.contains('/') {
            return dir.join(name).is_file();
        }
        let path = self.env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"));
        path.is_none_or(|path| std::env::split_paths(&path).any(|entry| dir.join(entry).join(name).is_file()))
    }

    /// Says so if there is no file for its program, or else for the script that it is given first.
    pub fn absence(&self) -> Option<String> {
        const SCRIPTS: [&str; 7] = [".py", ".js", ".rb", ".pl", ".sh", ".lua", ".jar"];
        let is_script =
            |word: &&String| !word.contains(char::is_whitespace) && SCRIPTS.iter().any(|ending| word.ends_with(ending));
        let script = self.command.arguments.iter().find(|word| !word.starts_with('-')).filter(is_script);
        let missing_script = script.filter(|script| !self.dir.clone().unwrap_or_default().join(script).exists());
        let missing = if self.exists() { missing_script? } else { &self.command.program };
        Some(match self.why_not_found().filter(|_| *missing == self.command.program) {
            Some(why) => why,
            None => format!("there is no {}", quoted(missing)),
        })
    }

    pub fn why_not_found(&self) -> Option<String> {
        why_not_found(&self.command.program, &self.dir.clone().unwrap_or_default())
    }

    /// Changes whenever the way in which it is run does. Variables may be secret, so only a hash of them shows.
    pub fn describe(&self) -> String {
        let words = [&self.command.program].into_iter().chain(&self.command.arguments).map(String::as_str);
        let mut text = format!(
            "`{}` ({}, startup {}",
            shlex::try_join(words).unwrap_or_default(),
            self.protocol.name(),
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
        text.extend(self.options.info.iter().map(|(key, value)| format!(", INFO {key} {value}")));
        if self.sandbox.is_wanted() {
            text += &format!(", in a sandbox with {} MiB", self.sandbox.memory_limit() >> 20);
        }
        text + ")"
    }

    /// Keeps a Gomocup engine's process for later games, unless it fails. Clones made after this
    /// share the idle engines.
    pub fn reuse_engines(&mut self) {
        if self.protocol == Protocol::Gomocup {
            self.idle.get_or_insert_default();
        }
    }

    /// Ends the idle engines. One that is still playing ends with its game.
    pub async fn retire_engines(&self) {
        if let Some(idle) = &self.idle {
            idle.retire().await;
        }
    }

    fn variables(&self, brief: &Brief) -> BTreeMap<String, String> {
        let mut all = self.env.clone();
        all.insert(variables::RULES.into(), brief.rules.spec().to_string());
        let control = brief.time_control;
        let spans = [
            (variables::MOVE_TIMEOUT_MS, control.move_timeout),
            (variables::CLOCK_MS, control.initial),
            (variables::INCREMENT_MS, control.initial.and(Some(control.increment))),
        ];
        all.extend(spans.into_iter().filter_map(|(name, span)| Some((name.into(), span?.as_millis().to_string()))));
        all
    }

    fn to_command(&self, brief: &Brief) -> io::Result<Command> {
        if let Some(sandbox) = &self.confinement {
            return sandbox.command(&self.variables(brief)).map(Into::into);
        }
        if self.sandbox.is_wanted() {
            return Err(io::Error::other("its sandbox has not been set up"));
        }
        let mut command = Command::new(&self.command.program);
        // The referee's own settings include its keys.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"REFEREE_")) {
            command.env_remove(name);
        }
        command.args(&self.command.arguments).envs(self.variables(brief));
        if let Some(dir) = &self.dir {
            command.current_dir(dir);
        }
        Ok(command)
    }

    /// Starts the program, unless `cancelled` comes first.
    pub async fn launch(
        &self,
        brief: &Brief,
        party: Party,
        notes: Notes,
        cancelled: impl Future<Output = ()>,
    ) -> Result<Session, SpawnError> {
        let dialogue = self.dialogue(brief)?;
        let mut cancelled = pin!(cancelled);
        let mut process = Process::spawn(|| self.to_command(brief), &mut cancelled).await?;
        if self.confinement.is_some() {
            tokio::select! {
                entered = sandbox::enter(&mut process, || self.why_not_found()) => entered?,
                () = cancelled => return Err(SpawnError::Cancelled),
            }
        }
        self.report(&mut process, party, notes);
        Ok(Session::new(process, dialogue, self.suspect(brief)))
    }

    fn suspect(&self, brief: &Brief) -> Suspect {
        let mut words = [&self.command.program].into_iter().chain(&self.command.arguments);
        Suspect {
            protocol: self.protocol,
            line_end: self.options.line_end,
            is_named_as_engine: words.any(|word| Protocol::usual_for(word) == Protocol::Gomocup),
            could_be_engine: Protocol::Gomocup.check(&brief.rules).is_ok(),
        }
    }

    pub(super) fn dialogue(&self, brief: &Brief) -> Result<Box<dyn Dialogue>, SpawnError> {
        let mut dialogue = self.protocol.dialogue(brief.clone()).map_err(SpawnError::Program)?;
        dialogue.configure(&self.options, self.confinement.as_ref().map(|sandbox| sandbox.memory_bytes));
        Ok(dialogue)
    }

    pub(super) fn report(&self, process: &mut Process, party: Party, notes: Notes) {
        process.report_to(notes, self.tracer.clone().map(|tracer| (tracer, party)));
    }

    /// Its own files, as a sandbox shows them.
    pub fn belongings(&self) -> Belongings {
        Belongings::of(&Invocation {
            command: &self.command,
            dir: self.dir.as_deref(),
            readable: &self.sandbox.readable,
            sets_path: self.env.contains_key("PATH"),
        })
    }
}
