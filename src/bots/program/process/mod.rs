//! A child process that exchanges lines of text. One task owns it, and it is killed when that task drops it.

mod child;
mod command_line;
mod exit;
mod groups;
mod lines;
mod not_found;
mod pipes;
mod ptrace_stop;
mod rlimits;
mod skipped_lines;
mod spawner;
mod watchdog;

use std::io;
use std::pin::pin;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::Pid;
use tokio::time::{Instant, sleep, timeout};

pub use child::{LaunchCommand, NOT_EXECUTABLE, SpawnError};
pub use command_line::CommandLine;
pub use exit::ProgramExit;
pub use groups::{BetweenTurns, ProcessGroups, StopUrgency};
pub use lines::ReadLineError;
pub use not_found::{first_bytes_of, interpreter_of, why_not_found};
pub use rlimits::raise_limits;
pub use skipped_lines::SkippedLines;
pub use spawner::run as on_spawner_thread;

use self::child::GuardedChild;
use self::exit::describe_exit;
use self::lines::MAX_LINE_BYTES;
use self::pipes::Pipes;
use crate::bots::protocol::{NonMoveLine, ProtocolQuirks};
use crate::game::{Notes, PlayerFailure};
use crate::rules::Side;

/// How long to retry a spawn while descriptors or processes are short.
const SHORTAGE_TIMEOUT: Duration = Duration::from_secs(60);
const SHORTAGE_RETRY_INTERVAL: Duration = Duration::from_millis(50);

/// How long a program has to exit after its output ends, for its exit status to be reported.
const EXIT_WAIT: Duration = Duration::from_millis(500);

/// Enough of a line to tell its kind.
const LINE_PREFIX_BYTES: usize = 64;

/// How long a program has to exit after its input is closed, before it gets SIGTERM.
const TERM_AFTER: Duration = Duration::from_millis(250);
/// How long a program has to exit after SIGTERM, before it gets SIGKILL.
const KILL_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineDirection {
    ToBot,
    FromBot,
}

/// A callback for every line that is sent or received. It must not block.
pub type Tracer = Arc<dyn Fn(TracedSeat, LineDirection, &str) + Send + Sync>;

/// The player with whom a traced line is exchanged.
#[derive(Clone, Copy, Debug)]
pub struct TracedSeat {
    pub side: Side,
    /// The game's number in a match, from 0.
    pub game: Option<u32>,
}

/// A running program, with its pipes.
pub struct Process {
    child: GuardedChild,
    pipes: Pipes,
    /// The next line that the protocol does not skip, if it has been read.
    next_line: Option<Result<String, ReadLineError>>,
    has_exited: bool,
    is_sandboxed: bool,
    pub quirks: ProtocolQuirks,
    /// Whether the handshake is over. Until then only chatter is skipped, since any other line may answer the
    /// handshake.
    pub is_in_play: bool,
    /// The lines skipped since the program's last move.
    pub skipped_lines: SkippedLines,
    /// Set by [`Self::diagnose`].
    pub exit: Option<ProgramExit>,
    tracer: Option<(Tracer, TracedSeat)>,
}

impl Process {
    /// Waits out a shortage of descriptors or processes, unless `cancelled` comes first.
    pub async fn spawn(
        launch: impl Fn() -> io::Result<LaunchCommand> + Clone + Send + 'static,
        cancelled: impl Future<Output = ()>,
    ) -> Result<Self, SpawnError> {
        let deadline = Instant::now() + SHORTAGE_TIMEOUT;
        let mut cancelled = pin!(cancelled);
        let mut has_warned = false;
        loop {
            match Self::spawn_once(launch.clone()).await {
                Err(SpawnError::Referee(error)) if child::is_shortage(&error) && Instant::now() < deadline => {
                    if !has_warned {
                        has_warned = true;
                        tracing::warn!("cannot start a bot yet, so its game waits: {error}");
                    }
                }
                spawned => return spawned,
            }
            if timeout(SHORTAGE_RETRY_INTERVAL, &mut cancelled).await.is_ok() {
                return Err(SpawnError::Cancelled);
            }
        }
    }

    async fn spawn_once(
        launch: impl FnOnce() -> io::Result<LaunchCommand> + Send + 'static,
    ) -> Result<Self, SpawnError> {
        let (child, streams) = spawner::run(|| GuardedChild::spawn(launch()?)).await??;
        Ok(Self {
            child,
            pipes: Pipes::new(streams)?,
            next_line: None,
            has_exited: false,
            is_sandboxed: false,
            quirks: ProtocolQuirks::default(),
            is_in_play: false,
            skipped_lines: SkippedLines::default(),
            exit: None,
            tracer: None,
        })
    }

    pub fn id(&self) -> Pid {
        self.child.id
    }

    pub fn groups(&self) -> &Arc<ProcessGroups> {
        &self.child.groups
    }

    /// Sends the program's stderr to `notes`, and its lines to `tracer`.
    pub fn report_to(&mut self, notes: Notes, tracer: Option<(Tracer, TracedSeat)>) {
        self.pipes.notes = notes;
        self.tracer = tracer;
    }

    /// Stops adding the program's stderr to a game's notes.
    pub fn detach(&mut self) {
        self.pipes.notes = Notes::default();
    }

    /// Directs signals to the sandbox's first process, with which all its other processes end. That process leads a
    /// session, so it cannot leave its group.
    pub fn adopt_sandbox(&mut self, init: Pid) {
        self.groups().move_to_sandbox(init);
        self.is_sandboxed = true;
    }

    /// Lets the launcher script in a sandbox take its next step. The output so far was the launcher's, not the
    /// program's.
    pub fn continue_launcher(&mut self) {
        self.pipes.has_written = false;
        self.pipes.send_to_launcher(b"\n");
    }

    /// Discards all that the program has written, and all that it writes until `other` is done.
    pub async fn discard_output_until(&mut self, other: impl Future) {
        let mut other = pin!(other);
        loop {
            tokio::select! {
                biased;
                _ = &mut other => break,
                () = self.pipes.step(true) => self.pipes.lines.discard(),
            }
        }
        self.next_line = None;
        self.pipes.discard_stdout();
    }

    /// `lines` must include their line ends.
    pub fn send(&mut self, lines: &str) {
        if !lines.is_empty() {
            self.pipes.send(lines.as_bytes());
            for line in lines.lines() {
                self.trace(LineDirection::ToBot, line);
            }
        }
    }

    /// Cancel-safe.
    pub async fn read_line(&mut self) -> Result<String, ReadLineError> {
        loop {
            match self.buffered_line() {
                Some(line) => return line,
                None => self.read_more().await,
            }
        }
    }

    /// The next line, if it has already been read from the pipe.
    pub fn buffered_line(&mut self) -> Option<Result<String, ReadLineError>> {
        self.find_next_line();
        self.next_line.take()
    }

    /// Waits for one step of progress. Cancel-safe.
    pub async fn read_more(&mut self) {
        tokio::select! {
            biased;
            () = self.pipes.step(true) => {}
            status = self.child.exit_status(), if !self.has_exited => {
                self.has_exited = true;
                // A launcher that succeeds may leave the playing to its child.
                if !status.is_ok_and(|status| status.success()) {
                    self.pipes.end_stdout();
                }
            }
        }
    }

    /// Skips lines that have been read, up to the first that the protocol does not skip, which becomes `next_line`.
    fn find_next_line(&mut self) {
        while self.next_line.is_none()
            && let Some(line) = self.pipes.lines.next()
        {
            self.pipes.count_line();
            if let Ok(line) = &line {
                self.trace(LineDirection::FromBot, line);
            }
            match line {
                Ok(line) if let Some(kind) = self.reason_to_skip(&line) => self.skip(line, kind),
                line => self.next_line = Some(line),
            }
        }
    }

    fn reason_to_skip(&self, line: &str) -> Option<NonMoveLine> {
        let classify = self.quirks.classify_non_move?;
        classify(line).filter(|kind| self.is_in_play || matches!(kind, NonMoveLine::Log | NonMoveLine::Search(_)))
    }

    /// Records a line that is not an answer.
    pub fn skip(&mut self, line: String, kind: NonMoveLine) {
        // Reports on a search would crowd all else out of the log.
        if !matches!(kind, NonMoveLine::Search(_)) {
            self.pipes.notes.append_stderr(format!("{line}\n").as_bytes());
        }
        self.skipped_lines.record(line, kind);
    }

    pub fn begin_turn(&mut self) {
        self.pipes.reset_count();
        self.pipes.has_written = false;
    }

    pub fn notes(&self) -> &Notes {
        &self.pipes.notes
    }

    /// Whether the program has written to stdout since its turn began or, before its first turn, since it started.
    pub fn has_written(&self) -> bool {
        self.pipes.has_written
    }

    /// Whether the program has written part of a line that could be an answer.
    pub fn has_partial_answer(&self) -> bool {
        let unread = &self.pipes.lines.unread;
        if unread.is_empty() {
            return false;
        }
        let prefix = &unread[..unread.len().min(LINE_PREFIX_BYTES)];
        self.reason_to_skip(&String::from_utf8_lossy(prefix)).is_none()
    }

    pub fn has_closed_output(&self) -> bool {
        self.pipes.lines.has_ended
    }

    pub fn has_read_input(&mut self) -> bool {
        self.pipes.has_read_input()
    }

    pub fn has_unread_input(&self) -> bool {
        self.pipes.has_unread_input()
    }

    /// Awaits `other`, and meanwhile reads the program's stderr and chatter, so that it does not block on a full pipe.
    pub async fn drain_while<T>(&mut self, other: impl Future<Output = T>) -> T {
        let mut other = pin!(other);
        let may_chatter = self.quirks.classify_non_move.is_some();
        loop {
            if may_chatter {
                self.find_next_line();
            }
            tokio::select! {
                biased;
                done = &mut other => return done,
                () = self.pipes.step(may_chatter && self.next_line.is_none()) => {}
            }
        }
    }

    pub fn collect_stderr(&mut self) {
        self.pipes.collect_stderr();
    }

    /// Finds out why no line came.
    pub async fn diagnose(&mut self, error: ReadLineError) -> PlayerFailure {
        let failure = match error {
            ReadLineError::LineTooLong => PlayerFailure::new(
                "line_too_long",
                format!("wrote more than {MAX_LINE_BYTES} bytes without ending the line"),
            ),
            ReadLineError::OnlyBlanks => {
                PlayerFailure::new("line_too_long", format!("wrote more than {MAX_LINE_BYTES} bytes of blank lines"))
            }
            ReadLineError::Ended => {
                let status = self.exit_within(EXIT_WAIT).await;
                self.exit = Some(ProgramExit(status));
                match status {
                    Some(status) => describe_exit(status, self.is_sandboxed),
                    None => PlayerFailure::new("closed_output", "closed its output instead of answering"),
                }
            }
        };
        self.collect_stderr();
        failure
    }

    /// Gives all of its stdout to `sink` as it comes, until the program exits. Cancel-safe.
    pub async fn run_to_end(&mut self, mut sink: impl FnMut(&[u8])) -> io::Result<ExitStatus> {
        loop {
            let status = tokio::select! {
                biased;
                status = self.child.exit_status() => Some(status),
                () = self.pipes.step(true) => None,
            };
            if status.is_some() {
                self.pipes.end_stdout();
            }
            sink(&self.pipes.lines.unread);
            self.pipes.lines.discard();
            if let Some(status) = status {
                return status;
            }
        }
    }

    /// Closes the program's input. Returns whether the program then exits by itself.
    pub async fn close_and_wait(&mut self) -> bool {
        if !self.quirks.linger.is_zero() {
            self.exit_within(self.quirks.linger).await;
        }
        self.pipes.close_stdin();
        self.exit_within(TERM_AFTER).await.is_some()
    }

    /// Sends SIGTERM to the program's groups, and gives them time to exit.
    pub async fn terminate(&mut self) {
        self.groups().terminate();
        // A wrapper script dies at once, but the bot behind it must get its time too.
        let all_have_ended = async {
            while !self.pipes.have_closed() {
                self.pipes.step(true).await;
                self.pipes.lines.discard();
            }
            self.child.exit_status().await
        };
        let _ = timeout(KILL_AFTER, all_have_ended).await;
    }

    pub async fn kill(self) {
        self.child.kill().await;
    }

    async fn exit_within(&mut self, time_limit: Duration) -> Option<ExitStatus> {
        let mut timer = pin!(sleep(time_limit));
        loop {
            tokio::select! {
                biased;
                status = self.child.exit_status() => return status.ok(),
                () = &mut timer => return None,
                // Further output is discarded, so that a full pipe does not keep the program from exiting.
                () = self.pipes.step(true) => self.pipes.lines.discard(),
            }
        }
    }

    fn trace(&self, direction: LineDirection, line: &str) {
        if let Some((tracer, traced_seat)) = &self.tracer {
            tracer(*traced_seat, direction, line);
        }
    }
}
