//! A real `referee connect`, in a directory of its own.

use std::fs::File;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::service::fixture::poll_until;
use crate::support::referee;

/// Killed when dropped.
pub struct Connector {
    child: Child,
    pub dir: TempDir,
}

impl Connector {
    /// Connects a shell script under `name`.
    pub fn start(url: &str, name: &str, options: &[&str], script: &str) -> Self {
        Self::spawn(Self::command(url, name, options, script).env("REFEREE_BOT_SECRET", "open sesame"))
    }

    pub fn command(url: &str, name: &str, options: &[&str], script: &str) -> Command {
        referee(&[&["connect", "--server", url, "--name", name], options, &["--", "sh", "-c", script]].concat())
    }

    /// Unless `command` names a state directory, it gets a new one.
    pub fn spawn(command: &mut Command) -> Self {
        let dir = tempfile::tempdir().unwrap();
        if !command.get_envs().any(|(name, _)| name == "XDG_STATE_HOME") {
            command.env("XDG_STATE_HOME", dir.path());
        }
        let log = File::create(dir.path().join("log")).unwrap();
        Self { child: command.current_dir(&dir).stdin(Stdio::null()).stderr(log).spawn().unwrap(), dir }
    }

    pub fn process_id(&self) -> u32 {
        self.child.id()
    }

    /// A file in its directory; empty if there is none.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.dir.path().join(name)).unwrap_or_default()
    }

    /// Waits until a file in its directory has `count` whole lines, and returns them.
    pub async fn lines(&self, name: &str, count: usize) -> Vec<String> {
        let look = async || Some(self.read(name)).filter(|text| text.matches('\n').count() >= count);
        poll_until(&format!("{count} lines in {name}"), look).await.lines().map(Into::into).collect()
    }

    pub async fn await_log(&self, words: &str) {
        poll_until(&format!("{words:?} in the log"), async || self.read("log").contains(words).then_some(())).await;
    }

    pub async fn exit_code(&mut self) -> Option<i32> {
        poll_until("connect to exit", async || self.child.try_wait().unwrap()).await.code()
    }
}

impl Drop for Connector {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("the log of connect:\n{}", self.read("log"));
        }
    }
}
