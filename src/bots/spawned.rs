//! A bot that is a local program.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::process::Command;
use tracing::Instrument;

use super::idle::IdleEngines;
use super::process::{CommandLine, Process, SpawnError, Tracer};
use super::protocol::{Brief, Dialogue, Protocol};
use super::sandbox::{self, Sandbox, SandboxSettings};
use super::session::{Answer, Session};
use crate::arena::{Bot, BotKind, LOST_DRIVER, Pool, Seat, Terms};
use crate::game::{EndReason, Failure, Notes, Outcome};
use crate::rules::Rules;
use crate::text::{self, quoted};

/// How long a program whose protocol has a handshake may take over it, beside its `startup`.
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);

const CANNOT_START: &str = "cannot_start";
const RESOURCES: &str = "resources";

/// The cause, if a game ended because it could not be run at all. Where one person runs both
/// bots, that is an error and no verdict.
pub fn obstacle(outcome: &Outcome) -> Option<&str> {
    let message = &outcome.message;
    let cause = [" wins: ", "no result: "]
        .iter()
        .find_map(|verdict| message.split_once(verdict))
        .map_or(&**message, |(_, cause)| cause);
    [CANNOT_START, RESOURCES, LOST_DRIVER].contains(&&*outcome.detail).then_some(cause)
}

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

    fn dialogue(&self, brief: &Brief) -> Result<Box<dyn Dialogue>, SpawnError> {
        let mut dialogue = self.protocol.dialogue(brief.clone()).map_err(SpawnError::Program)?;
        if let Some(sandbox) = &self.confinement {
            dialogue.limit_memory(sandbox.memory_bytes);
        }
        Ok(dialogue)
    }

    fn session(&self, mut process: Process, dialogue: Box<dyn Dialogue>, brief: &Brief, notes: Notes) -> Session {
        process.report_to(notes, self.tracer.clone().map(|tracer| (tracer, brief.side)));
        Session::new(process, dialogue)
    }

    pub fn cannot_start(&self, why: &str) -> Failure {
        Failure::new(CANNOT_START, format!("could not be started ({}: {why})", quoted(&self.command.program)))
    }

    async fn play_game(&self, mut seat: Seat) {
        let setup = seat.setup();
        let brief = Brief {
            rules: setup.rules.clone(),
            side: seat.side(),
            time_control: setup.time_control,
            has_position: !setup.opening.is_empty() || seat.resume_grace().is_some(),
        };
        let (mut session, mut is_sound) = match self.prepare(&seat, &brief).await {
            Ok(prepared) => prepared,
            Err(SpawnError::Cancelled) => return,
            Err(SpawnError::Referee(error)) => {
                return seat.abort(RESOURCES, &format!("the referee could not start a process: {error}"));
            }
            Err(SpawnError::Program(why)) => {
                seat.fail(self.cannot_start(&why));
                return seat.finished().await;
            }
        };
        session.process.meanwhile(seat.started()).await;
        session.begin();
        while session.process.meanwhile(seat.next_turn()).await {
            is_sound &= play_turn(&seat, &mut session).await;
        }
        let has_forfeited =
            |outcome: &Outcome| outcome.reason != EndReason::Rules && outcome.winner() == Some(!seat.side());
        let unwanted = match &self.idle {
            Some(idle) if is_sound && !seat.state().outcome().is_none_or(has_forfeited) => idle.keep(brief, session),
            _ => Some(session),
        };
        if let Some(session) = unwanted {
            session.end(&seat.state().moves).await;
        }
    }

    /// An idle engine or a new process, and whether it became ready.
    async fn prepare(&self, seat: &Seat, brief: &Brief) -> Result<(Session, bool), SpawnError> {
        let patience = HANDSHAKE_LIMIT.saturating_add(self.startup);
        if let Some(idle) = &self.idle
            && let Some(used) = idle.restart(brief, patience, seat.finished()).await
        {
            let session = self.session(used.process, self.dialogue(brief)?, brief, seat.notes());
            seat.ready();
            return Ok((session, true));
        }
        let mut session = self.launch(brief.clone(), seat.notes(), seat.finished()).instrument(seat.span()).await?;
        let shaken = tokio::select! {
            biased;
            shaken = session.handshake() => shaken,
            () = seat.clock().sleep(patience) => {
                Err(Failure::new("start_timeout", format!("did not answer START within {}", text::duration(patience))))
            }
            () = seat.finished() => return Ok((session, false)),
        };
        let is_ready = shaken.is_ok();
        shaken.map_or_else(|failure| seat.fail(failure), |()| seat.ready());
        Ok((session, is_ready))
    }
}

/// Whether the program's move was played.
async fn play_turn(seat: &Seat, session: &mut Session) -> bool {
    session.prompt(&seat.state().moves, seat.state().clocks[seat.side()]);
    seat.start_clock();
    let answer = tokio::select! {
        biased;
        answer = session.answer() => answer,
        () = seat.finished() => return false,
    };
    let stamp = seat.clock().stamp();
    session.process.collect_stderr();
    match answer {
        Answer::Move(text) => return seat.submit(&text, seat.state().ply(), stamp).is_ok(),
        Answer::BadMove(text, error) => seat.submit_bad(&text, error, stamp),
        Answer::Failed(failure) => seat.fail(failure),
        Answer::Silent(silence) => {
            seat.stop_clock();
            drop(stamp);
            seat.fail(session.process.diagnose(silence).await);
        }
    }
    false
}

impl Bot for Program {
    fn kind(&self) -> BotKind {
        BotKind::Process
    }

    fn terms(&self) -> Terms {
        Terms {
            startup: self.startup,
            takes_opening: self.protocol.takes_position(),
            takes_back: false,
            pool: Some(Pool::Processes),
        }
    }

    fn check(&self, rules: &Rules) -> Result<(), String> {
        self.protocol.check(rules)
    }

    fn why_no_opening(&self) -> &'static str {
        "speaks the cs4341 protocol, which cannot give a bot a position such as an opening"
    }

    fn play(&self, seat: Seat) -> BoxFuture<'_, ()> {
        Box::pin(self.play_game(seat))
    }
}
