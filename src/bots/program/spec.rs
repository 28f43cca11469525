//! A local program, and how to start it.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::process::Command;

use super::idle::IdleEngines;
use super::process::{CommandLine, Process, SpawnError, Tracer};
use super::sandbox::{self, Belongings, Invocation, Sandbox, SandboxSettings};
use super::session::Session;
use crate::bots::protocol::{Brief, Dialogue, Protocol};
use crate::game::Notes;
use crate::text;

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
    pub tracer: Option<Tracer>,
    pub sandbox: SandboxSettings,
    /// If `sandbox` asks for this, the program is never started without it.
    pub confinement: Option<Arc<Sandbox>>,
    pub idle: Option<Arc<IdleEngines>>,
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

    /// Its program, or else the script that it is given first, if there is no such file.
    pub fn missing_file(&self) -> Option<&str> {
        const SCRIPTS: [&str; 7] = [".py", ".js", ".rb", ".pl", ".sh", ".lua", ".jar"];
        let is_script =
            |word: &&String| !word.contains(char::is_whitespace) && SCRIPTS.iter().any(|ending| word.ends_with(ending));
        let script = self.command.arguments.iter().find(|word| !word.starts_with('-')).filter(is_script);
        let missing_script = script.filter(|script| !self.dir.clone().unwrap_or_default().join(script).exists());
        if self.exists() { missing_script } else { Some(&self.command.program) }.map(String::as_str)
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
        brief: Brief,
        notes: Notes,
        cancelled: impl Future<Output = ()>,
    ) -> Result<Session, SpawnError> {
        let dialogue = self.dialogue(&brief)?;
        let mut cancelled = pin!(cancelled);
        let mut process = Process::spawn(|| self.to_command(&brief), &mut cancelled).await?;
        if self.confinement.is_some() {
            tokio::select! {
                entered = sandbox::enter(&mut process) => entered?,
                () = cancelled => return Err(SpawnError::Cancelled),
            }
        }
        Ok(self.session(process, dialogue, &brief, notes))
    }

    pub(super) fn dialogue(&self, brief: &Brief) -> Result<Box<dyn Dialogue>, SpawnError> {
        let mut dialogue = self.protocol.dialogue(brief.clone()).map_err(SpawnError::Program)?;
        if let Some(sandbox) = &self.confinement {
            dialogue.limit_memory(sandbox.memory_bytes);
        }
        Ok(dialogue)
    }

    pub(super) fn session(
        &self,
        mut process: Process,
        dialogue: Box<dyn Dialogue>,
        brief: &Brief,
        notes: Notes,
    ) -> Session {
        process.report_to(notes, self.tracer.clone().map(|tracer| (tracer, brief.side)));
        Session::new(process, dialogue)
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
