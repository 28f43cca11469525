//! A shell that waits for the end of a pipe which only the referee holds, and then kills process groups.

use std::io::{self, PipeWriter, Write};
use std::process::Stdio;

use rustix::process::Pid;
use tokio::process::{Child, Command};

/// It kills the groups of the last line that it was told, and then its own.
const SCRIPT: &str = r#"trap '' HUP INT QUIT TERM; ids=; while read -r line; do ids=$line; done; for id in $ids; do kill -9 "-$id"; done; kill -9 0"#;

pub struct Guardian {
    pub shell: Child,
    /// It leads this, and so keeps the id from reuse until it has been waited for.
    pub group: Pid,
}

pub struct Lifeline(PipeWriter);

impl Guardian {
    /// Blocks.
    pub fn spawn() -> io::Result<(Self, Lifeline)> {
        let (its_end, lifeline) = io::pipe()?;
        rustix::io::ioctl_fionbio(&lifeline, true)?;
        let shell = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "referee-guardian"])
            .env_clear()
            .stdin(its_end)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let group = id_of(&shell)?;
        Ok((Self { shell, group }, Lifeline(lifeline)))
    }
}

impl Lifeline {
    /// More would not fit in a write that is sure to arrive whole.
    pub const MAX_GROUPS: usize = 60;

    pub fn tell(&mut self, groups: impl Iterator<Item = Pid>) {
        let ids: String = groups.take(Self::MAX_GROUPS).map(|id| format!("{} ", id.as_raw_pid())).collect();
        let _ = self.0.write_all((ids + "\n").as_bytes());
    }
}

pub fn id_of(child: &Child) -> io::Result<Pid> {
    let id = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    id.ok_or_else(|| io::Error::other("a new process has no id"))
}
