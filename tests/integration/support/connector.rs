//! A real `referee connect`, in a directory of its own.

use std::process::Command;

use super::{Process, Site, poll_until, referee};

/// Killed when dropped.
pub struct Connector {
    pub process: Process,
    pub site: Site,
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
        let site = Site::new();
        if !command.get_envs().any(|(name, _)| name == "XDG_STATE_HOME") {
            command.env("XDG_STATE_HOME", site.as_ref());
        }
        Self { process: Process::start(command.current_dir(&site)), site }
    }

    /// Waits until a file in its directory has `count` whole lines, and returns them.
    pub async fn lines(&self, name: &str, count: usize) -> Vec<String> {
        let look = async || Some(self.site.read(name)).filter(|text| text.matches('\n').count() >= count);
        poll_until(&format!("{count} lines in {name}"), look).await.lines().map(Into::into).collect()
    }
}
