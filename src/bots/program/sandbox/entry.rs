//! The talk with a new sandbox, up to the moment at which its program may start.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::Pid;

use super::home::Home;
use crate::bots::program::process::{NOT_EXECUTABLE, Process, SpawnError, off_the_clock};
use crate::bots::program::{kernel, warden};
use crate::game::Notes;

const SETUP_LIMIT: Duration = Duration::from_secs(60);

/// Runs inside, and waits for a line from the referee after each of its two. Those come before any of the
/// bot's code runs, so no bot can pass off its own failure as the sandbox's.
pub const LAUNCHER_SCRIPT: &str = r#"verdict() {
    cd "$1" && file=$2 || { echo missing; return; }
    case $file in */*) ;; *) file=$(IFS=:; for dir in $PATH; do [ -f "$dir/$2" ] && echo "$dir/$2" && break; done);; esac
    [ -e "$file" ] || { echo missing; return; }
    [ -f "$file" ] && [ -x "$file" ] || { echo denied; return; }
    read -r line <"$file"
    case $line in '#!'*) set -f; set -- ${line#??}; [ -x "$1" ] || { echo missing; return; };; esac
    echo ready
}
echo standing; read -r _; verdict "$@"; shift; read -r _ && exec "$@""#;

pub struct Entry {
    pub home: Arc<Home>,
    /// For `RLIMIT_NPROC`.
    pub most_tasks: Option<u64>,
}

impl Entry {
    /// Returns the sandbox's first process. The program starts with the next [`Process::release`].
    pub async fn enter(
        self,
        process: &mut Process,
        why_not_found: impl FnOnce() -> Option<String>,
    ) -> Result<Pid, SpawnError> {
        let notes = Notes::default();
        process.report_to(notes.clone(), None);
        let problem = match tokio::time::timeout(SETUP_LIMIT, self.prepare(process)).await {
            Ok(Ok(Some((init, verdict)))) => {
                let why = match &*verdict {
                    "ready" => return Ok(init),
                    "denied" => NOT_EXECUTABLE.into(),
                    _ => match why_not_found() {
                        Some(why) => format!("in its sandbox, {why}"),
                        None => "its sandbox has no such program".into(),
                    },
                };
                return Err(SpawnError::Program(why));
            }
            Ok(Ok(None)) => "the sandbox failed",
            Ok(Err(error)) => {
                return Err(io::Error::other(format!("the sandbox could not be prepared: {error}")).into());
            }
            Err(_) => "the sandbox took too long to set up",
        };
        process.collect_stderr();
        Err(io::Error::other(format!("{problem} ({})", notes.stderr_tail().trim())).into())
    }

    /// The sandbox's first process and the launcher's verdict, unless bubblewrap gives up.
    async fn prepare(self, process: &mut Process) -> io::Result<Option<(Pid, String)>> {
        let Some(init) = read_first_process(process).await else { return Ok(None) };
        process.adopt_sandbox(init);
        if process.read_line().await.is_err() {
            return Ok(None);
        }
        off_the_clock(move || self.furnish(init)).await??;
        process.release();
        Ok(process.read_line().await.ok().map(|verdict| (init, verdict)))
    }

    fn furnish(&self, init: Pid) -> io::Result<()> {
        let launcher = warden::first_child(init)?;
        self.home.fill(&PathBuf::from(format!("/proc/{}/root", launcher.as_raw_pid())))?;
        self.most_tasks.map_or(Ok(()), |most| kernel::limit_tasks(launcher, most))
    }
}

/// From bubblewrap's JSON.
async fn read_first_process(process: &mut Process) -> Option<Pid> {
    let mut report = String::new();
    while !report.ends_with('}') && report.len() < 4096 {
        report += &process.read_line().await.ok()?;
    }
    let init = serde_json::from_str::<serde_json::Value>(&report).ok()?.get("child-pid")?.as_i64()?;
    Pid::from_raw(init.try_into().ok().filter(|&id| id > 1)?)
}
