//! A bot's [watchdog](crate::watchdog), and the list of groups that it is to kill.

use std::io::{self, PipeWriter, Write};

use rustix::process::Pid;
use tokio::process::{Child, Command};

use crate::watchdog;

pub struct Watchdog {
    pub shell: Child,
    /// The group that the shell leads.
    pub group: Pid,
}

/// The referee's end of the watchdog's input.
pub struct WatchdogPipe(PipeWriter);

impl Watchdog {
    /// Blocks.
    pub fn spawn() -> io::Result<(Self, WatchdogPipe)> {
        let (shell_stdin, watchdog_pipe) = io::pipe()?;
        rustix::io::ioctl_fionbio(&watchdog_pipe, true)?;
        let shell = Command::from(watchdog::command(shell_stdin)).spawn()?;
        let group = id_of(&shell)?;
        Ok((Self { shell, group }, WatchdogPipe(watchdog_pipe)))
    }
}

impl WatchdogPipe {
    /// More ids would not fit in one atomic write to a pipe.
    pub const MAX_GROUPS: usize = 60;

    /// Replaces the list of groups that the watchdog will kill.
    pub fn set_groups(&mut self, groups: impl Iterator<Item = Pid>) {
        let ids: String = groups.take(Self::MAX_GROUPS).map(|id| format!("{} ", id.as_raw_pid())).collect();
        let _ = self.0.write_all((ids + "\n").as_bytes());
    }
}

pub fn id_of(child: &Child) -> io::Result<Pid> {
    let id = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    id.ok_or_else(|| io::Error::other("a new process has no id"))
}
