//! A command that runs while the test does other things.

use std::process::{Child, Command, Stdio};

use referee::proto::Game;
use rustix::process::Signal;
use tempfile::NamedTempFile;

use crate::service::fixture::poll_until;
use crate::support::{Run, referee, signal};

/// Its stdin stays open and silent. Killed when dropped.
pub struct Background {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

fn text(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap()).into()
}

impl Background {
    pub fn start(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.stdin(Stdio::piped()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    pub async fn wait_for_stdout(&self, words: &str) {
        poll_until(words, async || text(&self.stdout).contains(words).then_some(())).await;
    }

    pub async fn wait_for_stderr(&self, words: &str) {
        poll_until(words, async || text(&self.stderr).contains(words).then_some(())).await;
    }

    pub async fn finish(&mut self) -> Run {
        let status = poll_until("the command to exit", async || self.child.try_wait().unwrap()).await;
        Run { status: status.code(), stdout: text(&self.stdout), stderr: text(&self.stderr) }
    }

    pub async fn interrupt(&mut self) -> Run {
        signal(self.child.id(), Signal::INT);
        self.finish().await
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// `referee connect`, which makes a shell script the bot alice.
pub fn connect_alice(url: &str, args: &[&str], script: &str) -> Command {
    let mut command = referee(&["connect", "--name", "alice", "--server", url]);
    command.args(args).args(["--", "sh", "-c", script]).env("REFEREE_BOT_SECRET", "secret-of-alice");
    command
}

/// The games that a command printed with `--json`.
pub fn printed_games(run: Run) -> Vec<Game> {
    run.success().stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
