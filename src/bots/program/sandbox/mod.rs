//! Runs a program under bubblewrap.

mod view;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

pub use view::{Belongings, Invocation};

use self::view::{SCRATCH, SYSTEM_PATH, View};
use super::process::{NOT_EXECUTABLE, Process, SpawnError};
use crate::game::Notes;

const DEFAULT_MEMORY_BYTES: u64 = 1 << 30;
const SCRATCH_BYTES: u64 = 64 << 20;
const SETUP_LIMIT: Duration = Duration::from_secs(60);

const ISOLATION: &str = "--unshare-all --unshare-user --disable-userns --uid 65534 --gid 65534 --cap-drop ALL \
    --hostname sandbox --new-session --die-with-parent --clearenv";

/// Runs outside, so that the limits bind every process inside. Bubblewrap reports on stdout.
const LIMITER_SCRIPT: &str = r#"ulimit -c 0 && ulimit -d "$1" && shift && exec "$@" 3>&1"#;

/// Runs inside. Its one line comes before any of the bot's code runs, so no bot can pass off its
/// own failure as the sandbox's. It then waits for a line from the referee.
const LAUNCHER_SCRIPT: &str = r#"verdict() {
    cd "$1" && file=$2 || { echo missing; return; }
    case $file in */*) ;; *) file=$(IFS=:; for dir in $PATH; do [ -f "$dir/$2" ] && echo "$dir/$2" && break; done);; esac
    [ -e "$file" ] || { echo missing; return; }
    [ -f "$file" ] && [ -x "$file" ] || { echo denied; return; }
    read -r line <"$file"
    case $line in '#!'*) set -f; set -- ${line#??}; [ -x "$1" ] || { echo missing; return; };; esac
    echo ready
}
verdict "$@"; shift; read -r _ && exec "$@""#;

/// What the operator asked for. Whatever is unset for one bot is taken from the settings for all.
#[derive(Clone, Debug, Default)]
pub struct SandboxSettings {
    pub is_on: Option<bool>,
    pub memory_bytes: Option<u64>,
    /// Absolute paths that it may read beside its own directory and the system's.
    pub readable: Vec<PathBuf>,
}

/// A `bwrap` that has been seen to work.
#[derive(Clone)]
pub struct Bubblewrap(PathBuf);

/// How one program is confined.
pub struct Sandbox {
    bubblewrap: Bubblewrap,
    view: View,
    pub memory_bytes: u64,
}

impl SandboxSettings {
    pub fn inherit(&mut self, all: &Self) {
        self.is_on = self.is_on.or(all.is_on);
        self.memory_bytes = self.memory_bytes.or(all.memory_bytes);
        self.readable.extend_from_slice(&all.readable);
    }

    pub fn is_wanted(&self) -> bool {
        self.is_on == Some(true)
    }

    pub fn memory_limit(&self) -> u64 {
        self.memory_bytes.unwrap_or(DEFAULT_MEMORY_BYTES)
    }
}

impl Bubblewrap {
    /// Finds it, and makes one sandbox with this memory limit. Blocks.
    pub fn find(memory_bytes: u64) -> Result<Self, String> {
        let found = view::find_on(&std::env::var_os("PATH").unwrap_or_default(), "bwrap");
        let bubblewrap = Self(found.ok_or("there is no `bwrap` on PATH; install bubblewrap 0.8 or later")?);
        let trial = Sandbox { bubblewrap, view: View::system_only(), memory_bytes };
        let output = trial.command(&BTreeMap::new()).and_then(|mut command| command.stdin(Stdio::null()).output());
        let output = output.map_err(|error| format!("bwrap cannot be run: {error}"))?;
        if output.stdout.ends_with(b"ready\n") {
            return Ok(trial.bubblewrap);
        }
        Err(format!(
            "bwrap failed ({}); it must be version 0.8 or later, and be allowed to make user namespaces",
            String::from_utf8_lossy(&output.stderr).trim()
        ))
    }

    /// A sandbox for the owner of `own`, which shows it nothing of `others` or of the `private` files.
    pub fn confine(
        &self,
        settings: &SandboxSettings,
        own: &Belongings,
        others: &[Belongings],
        private: &[PathBuf],
    ) -> Result<Sandbox, String> {
        let view = View::new(own, others, private)?;
        view.mounts().map_err(|error| error.to_string())?;
        Ok(Sandbox { bubblewrap: self.clone(), view, memory_bytes: settings.memory_limit() })
    }
}

impl Sandbox {
    /// The process that this starts must be given to [`enter`].
    pub fn command(&self, variables: &BTreeMap<String, String>) -> io::Result<Command> {
        let mut command = Command::new("/bin/sh");
        command.env_clear().current_dir("/").args(["-c", LIMITER_SCRIPT, "referee-sandbox"]);
        command.arg((self.memory_bytes / 1024).to_string()).arg(&self.bubblewrap.0);
        command.args(ISOLATION.split_whitespace()).args(["--info-fd", "3", "--proc", "/proc", "--dev", "/dev"]);
        for scratch in [SCRATCH, "/dev/shm"] {
            command.args(["--size", &SCRATCH_BYTES.to_string(), "--tmpfs", scratch]);
        }
        command.args(self.view.mounts()?);
        // `/` and `/dev` are in memory, with no limit; and under root, `/proc/sys` needs no capability.
        command.args(["/proc", "/dev", "/"].iter().flat_map(|path| ["--remount-ro", path]));
        let usual = [("PATH", SYSTEM_PATH), ("HOME", SCRATCH), ("TMPDIR", SCRATCH), ("LANG", "C.UTF-8")];
        for (name, value) in usual.into_iter().chain(variables.iter().map(|(name, value)| (&**name, &**value))) {
            command.args(["--setenv", name, value]);
        }
        command.args(["--", "/bin/sh", "-c", LAUNCHER_SCRIPT, "sandbox"]).args(&self.view.words);
        Ok(command)
    }
}

/// Waits until the sandbox stands, and then lets the program in it start.
pub async fn enter(process: &mut Process, why_not_found: impl FnOnce() -> Option<String>) -> Result<(), SpawnError> {
    let notes = Notes::default();
    process.report_to(notes.clone(), None);
    let problem = match tokio::time::timeout(SETUP_LIMIT, read_report(process)).await {
        Ok(Some((init, verdict))) => {
            process.adopt_sandbox(init);
            let why = match &*verdict {
                "ready" => {
                    process.release();
                    return Ok(());
                }
                "denied" => NOT_EXECUTABLE.into(),
                _ => match why_not_found() {
                    Some(why) => format!("in its sandbox, {why}"),
                    None => "its sandbox has no such program".into(),
                },
            };
            return Err(SpawnError::Program(why));
        }
        Ok(None) => "the sandbox failed",
        Err(_) => "the sandbox took too long to set up",
    };
    process.collect_stderr();
    Err(io::Error::other(format!("{problem} ({})", notes.stderr_tail().trim())).into())
}

/// The id of the sandbox's first process, from bubblewrap's JSON, and the launcher's line.
async fn read_report(process: &mut Process) -> Option<(i32, String)> {
    let mut report = String::new();
    while !report.ends_with('}') && report.len() < 4096 {
        report += &process.read_line().await.ok()?;
    }
    let init = serde_json::from_str::<serde_json::Value>(&report).ok()?.get("child-pid")?.as_i64()?;
    Some((init.try_into().ok().filter(|&id| id > 1)?, process.read_line().await.ok()?))
}
