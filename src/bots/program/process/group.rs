//! A program in a process group of its own, which cannot outlive the referee.
//!
//! The group's leader is a guardian: a shell that waits for the end of a pipe which only the
//! referee holds, and then kills the group. It starts first, so there is no moment at which
//! `kill -9` on the referee would orphan the program. It also keeps the group's id from reuse.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::process::{Child, Command};

use super::why_not_found;

/// It is told the program's id, for the sake of programs such as `timeout` that leave the group
/// to lead their own, and the id of a sandbox's group.
const GUARDIAN_SCRIPT: &str = r#"trap '' HUP INT QUIT TERM; set --; while read -r id; do set -- "$@" "-$id"; done; for id; do kill -9 "$id"; done; kill -9 0"#;

pub const NOT_EXECUTABLE: &str = "permission denied; make it executable, or name its interpreter";

pub enum SpawnError {
    /// The program's fault, for people.
    Program(String),
    /// Not the program's fault.
    Referee(io::Error),
    Cancelled,
}

impl From<io::Error> for SpawnError {
    fn from(error: io::Error) -> Self {
        Self::Referee(error)
    }
}

/// Whether trying again may help, once other games have ended.
pub fn is_shortage(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::MFILE | Errno::NFILE | Errno::AGAIN | Errno::NOMEM | Errno::NOSPC)
    )
}

fn blame(error: io::Error, command: &std::process::Command) -> SpawnError {
    if is_shortage(&error) {
        return SpawnError::Referee(error);
    }
    SpawnError::Program(match Errno::from_io_error(&error) {
        Some(Errno::NOENT) => {
            let dir = command.get_current_dir().unwrap_or(Path::new(""));
            why_not_found(&command.get_program().to_string_lossy(), dir).unwrap_or_else(|| "no such program".into())
        }
        Some(Errno::ACCESS) => NOT_EXECUTABLE.into(),
        Some(Errno::NOEXEC) => "not a program for this machine; give it a #! line, or name its interpreter".into(),
        _ => error.to_string(),
    })
}

pub struct Group {
    program: Child,
    guardian: Child,
    /// The guardian's group, and those that the program may have made.
    ids: Vec<Pid>,
    lifeline: PipeWriter,
}

/// The referee's ends of the program's standard streams.
pub struct Streams {
    pub stdin: PipeWriter,
    pub stdout: PipeReader,
    pub stderr: PipeReader,
}

impl Group {
    /// Blocks. Uses no `pre_exec` hook, which would force a slow `fork`.
    pub fn spawn(mut command: Command) -> Result<(Self, Streams), SpawnError> {
        let (its_stdin, stdin) = io::pipe()?;
        let (stdout, its_stdout) = io::pipe()?;
        let (stderr, its_stderr) = io::pipe()?;
        let (its_lifeline, lifeline) = io::pipe()?;
        let guardian = Command::new("/bin/sh")
            .args(["-c", GUARDIAN_SCRIPT, "referee-guardian"])
            .env_clear()
            .stdin(its_lifeline)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let group = id_of(&guardian).ok_or_else(|| io::Error::other("the guardian has no process id"))?;
        command.stdin(its_stdin).stdout(its_stdout).stderr(its_stderr).process_group(group.as_raw_pid());
        let program = command.kill_on_drop(true).spawn().map_err(|error| blame(error, command.as_std()))?;
        let own_group = id_of(&program);
        let mut spawned = Self { program, guardian, ids: vec![group], lifeline };
        own_group.into_iter().for_each(|id| spawned.adopt(id));
        Ok((spawned, Streams { stdin, stdout, stderr }))
    }

    /// Makes another process group share this one's fate.
    pub fn adopt(&mut self, id: Pid) {
        let _ = self.lifeline.write_all(format!("{}\n", id.as_raw_pid()).as_bytes());
        self.ids.insert(0, id);
    }

    /// Waits for the program itself. Cancel-safe.
    pub async fn exit_status(&mut self) -> io::Result<ExitStatus> {
        let status = self.program.wait().await;
        // Its id is now free for reuse, unless a group that it made lives on.
        self.ids.retain(|&id| test_kill_process_group(id).is_ok());
        status
    }

    pub fn signal(&self, signal: Signal) {
        for &id in &self.ids {
            let _ = kill_process_group(id, signal);
        }
    }

    pub async fn kill(mut self) {
        self.signal(Signal::KILL);
        self.ids.clear();
        let _ = self.program.kill().await;
        let _ = self.guardian.wait().await;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

fn id_of(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}
