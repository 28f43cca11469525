//! A rules program's process: one line in, and one line out, within limits on time and size.

use std::io::{self, ErrorKind, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::text::{self, printable, quoted};
use crate::watchdog;

const MAX_REPLY_BYTES: usize = 8 << 20;
const STDERR_TAIL_BYTES: usize = 1000;

/// What a pipe holds by default.
const READ_BYTES: usize = 64 * 1024;

/// How long a program that has closed its output may take to exit, and to finish writing to stderr.
const EXIT_WAIT: Duration = Duration::from_millis(500);

/// No shell runs it.
#[derive(Clone, Debug)]
pub struct RulesCommand {
    pub program: String,
    pub arguments: Vec<String>,
    /// The working directory. Empty for the referee's own.
    pub dir: PathBuf,
}

pub struct RulesProcess {
    child: Child,
    _group: ProcessGroup,
    stdin: ChildStdin,
    stdout: ChildStdout,
    /// `None` once the program has closed it.
    stderr: Option<ChildStderr>,
    buffer: Box<[u8]>,
    /// Only what was written during the latest call, since the rest may tell of other games.
    stderr_tail: Vec<u8>,
    /// Copies the program's stderr to the referee's.
    shows_stderr: bool,
}

/// A process group that is killed when this is dropped, or when the referee dies.
struct ProcessGroup {
    leader: Child,
    _watchdog_input: PipeWriter,
}

impl ProcessGroup {
    fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        Ok(Self { leader: watchdog::command(reader).spawn()?, _watchdog_input: writer })
    }

    fn id(&self) -> Pid {
        Pid::from_child(&self.leader)
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let _ = kill_process_group(self.id(), Signal::KILL);
        let _ = self.leader.wait();
    }
}

impl RulesProcess {
    /// This error, and each other, follows the game's name.
    pub fn spawn(command: &RulesCommand, shows_stderr: bool) -> Result<Self, String> {
        Self::try_to_spawn(command, shows_stderr)
            .map_err(|error| format!("{} cannot be started: {error}", quoted(&command.program)))
    }

    fn try_to_spawn(RulesCommand { program, arguments, dir }: &RulesCommand, shows_stderr: bool) -> io::Result<Self> {
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // In a group of its own, it outlives a Ctrl-C for as long as the referee does.
        let group = ProcessGroup::new()?;
        command.process_group(group.id().as_raw_pid());
        // Python would order its sets differently in each process, and so replay games differently.
        command.env("PYTHONHASHSEED", "0");
        // With this, what Python prints while importing would come before the program can keep it out of its replies.
        command.env_remove("PYTHONUNBUFFERED");
        if !dir.as_os_str().is_empty() {
            command.current_dir(dir);
        }
        // These may hold API keys.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"REFEREE_")) {
            command.env_remove(name);
        }

        let mut child = command.spawn()?;
        let stdin = child.stdin.take().ok_or(ErrorKind::BrokenPipe)?;
        let stdout = child.stdout.take().ok_or(ErrorKind::BrokenPipe)?;
        let stderr = child.stderr.take();
        let buffer = vec![0; READ_BYTES].into();
        let process =
            Self { child, _group: group, stdin, stdout, stderr, buffer, stderr_tail: Vec::new(), shows_stderr };
        ioctl_fionbio(&process.stdin, true)?;
        Ok(process)
    }

    pub fn stderr_tail(&self) -> &[u8] {
        &self.stderr_tail
    }

    /// False if the program has exited since its last reply, or has written something that was not asked for.
    pub fn is_idle(&mut self) -> bool {
        self.stderr_tail.clear();
        let is_idle = matches!(self.wait_for_output(Duration::ZERO, false), Ok(false));
        if is_idle {
            self.stderr_tail.clear();
        }
        is_idle
    }

    /// Sends a line, and returns the next one. After an error the process is of no more use.
    pub fn exchange(&mut self, request: &[u8], timeout: Duration) -> Result<Vec<u8>, String> {
        let deadline = Instant::now() + timeout;
        let broken = |error: io::Error| format!("its pipes failed: {error}");
        let mut unsent = request;
        let mut reply = Vec::new();
        loop {
            if !unsent.is_empty() {
                match self.stdin.write(unsent) {
                    Ok(sent) => unsent = &unsent[sent..],
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    // Its output and its exit status will say more.
                    Err(_) => unsent = &[],
                }
            }
            let Some(time_left) = deadline.checked_duration_since(Instant::now()) else {
                return Err(format!("it gave no reply within {}; does it flush each line?", text::duration(timeout)));
            };
            if !self.wait_for_output(time_left, !unsent.is_empty()).map_err(broken)? {
                continue;
            }

            let count = self.stdout.read(&mut self.buffer).map_err(broken)?;
            if count == 0 {
                return Err(self.describe_exit());
            }
            let piece = &self.buffer[..count];
            reply.extend_from_slice(piece);
            if reply.len() > MAX_REPLY_BYTES {
                return Err(format!("it gave a reply that is over the limit of {} MiB", MAX_REPLY_BYTES >> 20));
            }
            if piece.contains(&b'\n') {
                return Ok(reply);
            }
        }
    }

    /// Returns whether stdout can be read. Reads stderr meanwhile.
    fn wait_for_output(&mut self, timeout: Duration, wants_to_write: bool) -> io::Result<bool> {
        let mut pipes = vec![PollFd::new(&self.stdout, PollFlags::IN)];
        pipes.extend(self.stderr.as_ref().map(|stderr| PollFd::new(stderr, PollFlags::IN)));
        if wants_to_write {
            pipes.push(PollFd::new(&self.stdin, PollFlags::OUT));
        }
        match poll(&mut pipes, Timespec::try_from(timeout).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let has_output = !pipes[0].revents().is_empty();
        if self.stderr.is_some() && !pipes[1].revents().is_empty() {
            self.read_stderr();
        }
        Ok(has_output)
    }

    fn read_stderr(&mut self) {
        let Some(Ok(count @ 1..)) = self.stderr.as_mut().map(|stderr| stderr.read(&mut self.buffer)) else {
            self.stderr = None;
            return;
        };
        let piece = &self.buffer[..count];
        if self.shows_stderr {
            for line in text::from_bytes(piece).lines() {
                let _ = writeln!(io::stderr(), "{}", printable(line));
            }
        }
        self.stderr_tail.extend_from_slice(piece);
        self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(STDERR_TAIL_BYTES));
    }

    /// For a program whose output has ended.
    fn describe_exit(&mut self) -> String {
        let deadline = Instant::now() + EXIT_WAIT;
        let mut status = None;
        while Instant::now() < deadline {
            status = self.child.try_wait().ok().flatten();
            if !self.wait_for_stderr(Duration::from_millis(1)) && status.is_some() {
                break;
            }
        }
        status.map_or("it closed its output".into(), |status| format!("it ended with no reply ({status})"))
    }

    /// Returns whether there was any.
    fn wait_for_stderr(&mut self, timeout: Duration) -> bool {
        let mut pipes = Vec::from_iter(self.stderr.as_ref().map(|stderr| PollFd::new(stderr, PollFlags::IN)));
        let has_more = poll(&mut pipes, Timespec::try_from(timeout).ok().as_ref()).is_ok_and(|ready| ready > 0);
        if has_more {
            self.read_stderr();
        }
        has_more
    }
}

impl Drop for RulesProcess {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
