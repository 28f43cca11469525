//! Runs a program under bubblewrap.

mod environment;
mod filesystem;
mod interpreter;
mod paths;
mod private_copy;
mod program_files;
mod setup;

use std::collections::BTreeMap;
use std::io::{self, Seek, Write};
use std::num::NonZeroU64;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

pub use filesystem::SandboxLayout;
pub use interpreter::activated_python;
pub use paths::SYSTEM_PATH;
pub use program_files::{Invocation, ProgramFiles};

use self::environment::SandboxResources;
use self::filesystem::{FilesystemView, SCRATCH};
use self::setup::{LAUNCHER_SCRIPT, SandboxSetup};
use super::kernel;
use super::monitor::ResourceLimits;
use super::process::LaunchCommand;
use crate::arena::CoreSet;
use crate::random::fresh_seed;

const DEFAULT_MEMORY_BYTES: u64 = 1 << 30;

const PAUSED: &str = ", paused";
const NOT_PAUSED: &str = ", not paused";

const ISOLATION: &str = "--unshare-all --unshare-user --disable-userns --uid 65534 --gid 65534 --cap-drop ALL \
    --hostname sandbox --new-session --die-with-parent --clearenv";

/// Runs outside the sandbox, so that the limits bind every process inside. Sends bubblewrap's report to stdout.
const LIMITER_SCRIPT: &str = r#"ulimit -c 0 && ulimit -d "$1" && shift && exec "$@" 3>&1"#;

/// Above the descriptors that a shell may use for itself.
const FIRST_SPARE_DESCRIPTOR: i32 = 16;

/// Writing this file inside the sandbox sets where its process ids start.
const LAST_PID: &str = "/proc/sys/kernel/ns_last_pid";
const PID_LIMIT: &str = "/proc/sys/kernel/pid_max";

const APPARMOR_SWITCH: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const APPARMOR_FIX: &str = "give bwrap an AppArmor profile that allows `userns`, as docs/reference/sandbox.md \
    shows, or lift the restriction with `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`";

/// What the operator asked for. Whatever is unset for one bot is taken from the settings for all.
#[derive(Clone, Debug, Default)]
pub struct SandboxSettings {
    pub is_on: Option<bool>,
    /// Whether to pause the program between its turns. This is the only setting that needs no sandbox.
    pub pause: Option<bool>,
    pub memory_bytes: Option<u64>,
    pub resource_limits: ResourceLimits,
    /// Absolute paths that the program may read, besides its own directory and the system's.
    pub readable: Vec<PathBuf>,
}

/// A `bwrap` that has been seen to work.
#[derive(Clone)]
pub struct Bubblewrap {
    program: PathBuf,
    /// The range from which a sandboxed program's process id is drawn. `None` if the kernel does not let it be chosen.
    pid_limit: Option<NonZeroU64>,
}

/// How one program is confined.
pub struct Sandbox {
    bubblewrap: Bubblewrap,
    view: FilesystemView,
    settings: SandboxSettings,
}

impl SandboxSettings {
    pub fn inherit(&mut self, all: &Self) {
        self.is_on = self.is_on.or(all.is_on);
        self.pause = self.pause.or(all.pause);
        self.memory_bytes = self.memory_bytes.or(all.memory_bytes);
        self.resource_limits.total_memory_bytes =
            self.resource_limits.total_memory_bytes.or(all.resource_limits.total_memory_bytes);
        self.resource_limits.processes = self.resource_limits.processes.or(all.resource_limits.processes);
        self.readable.extend_from_slice(&all.readable);
    }

    pub fn is_wanted(&self) -> bool {
        self.is_on == Some(true)
    }

    pub fn pauses(&self) -> bool {
        self.pause.unwrap_or(true)
    }

    pub fn memory_limit(&self) -> u64 {
        self.memory_bytes.unwrap_or(DEFAULT_MEMORY_BYTES)
    }

    /// The most memory that one process can have, which is the figure that the program is told.
    pub fn memory_per_process(&self) -> u64 {
        self.memory_limit().min(self.resource_limits.total_memory_bytes.unwrap_or(u64::MAX))
    }

    /// The settings as a list that follows other words. Stores keep this text, to tell whether a bot has changed.
    pub fn describe(&self) -> String {
        let mut text = String::new();
        if self.is_wanted() {
            text += &format!(", in a sandbox with {} MiB", self.memory_limit() >> 20);
            if let Some(bytes) = self.resource_limits.total_memory_bytes {
                text += &format!(", {} MiB in all", bytes >> 20);
            }
            if let Some(count) = self.resource_limits.processes {
                text += &format!(", {count} processes");
            }
        }
        if !self.pauses() {
            text += NOT_PAUSED;
        } else if !self.is_wanted() {
            text += PAUSED;
        }
        text
    }

    /// Whether `stored` is what an earlier version wrote for `description`. That version did not mention pausing for a
    /// program outside the sandbox, and by default did not pause it. Such a program may go on, paused or not.
    pub fn was_described_as(&self, description: &str, stored: &str) -> bool {
        if self.is_wanted() {
            return false;
        }
        let note = if self.pauses() { PAUSED } else { NOT_PAUSED };
        let Some((before, after)) = description.rsplit_once(note) else { return false };
        stored == format!("{before}{after}")
    }
}

impl Bubblewrap {
    /// Finds `bwrap`, and tests it by making one sandbox with this memory limit. Blocks.
    pub fn find(memory_bytes: u64) -> Result<Self, String> {
        let program =
            paths::find_program("bwrap").ok_or("there is no `bwrap` on PATH; install bubblewrap 0.8 or later")?;
        let pid_limit = std::fs::read_to_string(PID_LIMIT).ok().and_then(|limit| limit.trim().parse().ok());

        let mut output = Vec::new();
        // The second attempt is for kernels that do not let the process id be chosen.
        for pid_limit in [pid_limit, None] {
            let bubblewrap = Self { program: program.clone(), pid_limit };
            let trial = bubblewrap.test_run(memory_bytes).map_err(|error| format!("bwrap cannot be run: {error}"))?;
            if trial.stdout.ends_with(b"ready\n") {
                return Ok(bubblewrap);
            }
            output = trial.stderr;
        }

        let is_restricted = std::fs::read_to_string(APPARMOR_SWITCH).is_ok_and(|value| value.trim() == "1");
        let apparmor = if is_restricted {
            "AppArmor withholds those here, so"
        } else {
            "If AppArmor withholds those, as on Ubuntu 24.04,"
        };
        Err(format!(
            "bwrap failed ({}); it must be version 0.8 or later, and be allowed to make user namespaces. {apparmor} {APPARMOR_FIX}",
            String::from_utf8_lossy(&output).trim(),
        ))
    }

    fn test_run(&self, memory_bytes: u64) -> io::Result<Output> {
        let settings = SandboxSettings { memory_bytes: Some(memory_bytes), ..SandboxSettings::default() };
        let trial = Sandbox { bubblewrap: self.clone(), view: FilesystemView::system_only(), settings };
        let mut launch = trial.launch(&trial.layout()?, &BTreeMap::new(), None)?;
        launch.make_inheritable()?;
        launch.command.stdin(Stdio::null()).output()
    }

    /// Makes a sandbox for the program whose files are `own`. It shows nothing of `others` or of the `private` files.
    pub fn confine(
        &self,
        settings: &SandboxSettings,
        own: &ProgramFiles,
        others: &[ProgramFiles],
        private: &[PathBuf],
    ) -> Result<Sandbox, String> {
        let view = FilesystemView::new(own, others, private)?;
        view.layout().map_err(|error| error.to_string())?;
        Ok(Sandbox { bubblewrap: self.clone(), view, settings: settings.clone() })
    }
}

impl Sandbox {
    /// The layout for a game. Blocks.
    pub fn layout(&self) -> io::Result<SandboxLayout> {
        self.view.layout()
    }

    /// The layout for a build, with an empty directory of this size. Blocks.
    pub fn empty_layout(&self, size_bytes: u64) -> io::Result<SandboxLayout> {
        self.view.empty_layout(size_bytes)
    }

    /// Builds the bubblewrap command. Its process must then be given to the [`Self::setup`] of the same layout.
    pub fn launch(
        &self,
        layout: &SandboxLayout,
        variables: &BTreeMap<String, String>,
        cores: Option<&CoreSet>,
    ) -> io::Result<LaunchCommand> {
        let mut inherited = Vec::new();
        // Hands bytes to bubblewrap through an inherited descriptor, and returns that descriptor's number.
        let mut pass = |bytes: &[u8]| {
            let descriptor = descriptor_with(bytes)?;
            let number = descriptor.as_raw_fd().to_string();
            inherited.push(descriptor);
            io::Result::Ok(number)
        };

        let mut command = Command::new("/bin/sh");
        command.env_clear().current_dir("/").args(["-c", LIMITER_SCRIPT, "referee-sandbox"]);
        command.arg((self.settings.memory_limit() / 1024).to_string()).arg(&self.bubblewrap.program);
        command.args(ISOLATION.split_whitespace()).args(["--seccomp", &pass(&kernel::system_call_filter()?)?]);
        command.args(["--info-fd", "3", "--proc", "/proc", "--dev", "/dev"]);
        // Many programs seed their random numbers with their process id, which would otherwise always be 2.
        if let Some(count) = self.bubblewrap.pid_limit {
            command.args(["--file", &pass((fresh_seed() % count).to_string().as_bytes())?, LAST_PID]);
        }

        for scratch in [SCRATCH, "/dev/shm"] {
            command.args(["--size", &layout.scratch_bytes.to_string(), "--tmpfs", scratch]);
        }
        for (path, text) in environment::FILES {
            command.args(["--file", &pass(text.as_bytes())?, path]);
        }
        command.args(&layout.mounts);
        // `/` and `/dev` are in memory, with no limit; and under root, `/proc/sys` needs no capability.
        for path in ["/proc", "/dev", "/"] {
            command.args(["--remount-ro", path]);
        }

        // The variables go through a descriptor: other users can read a command line, and bubblewrap's own environment
        // would also apply outside the sandbox.
        let resources = SandboxResources {
            memory_bytes: self.settings.memory_per_process(),
            cores: cores.map_or_else(crate::bots::cores, |cores| cores.len()),
        };
        let variables = environment::variables(variables, &self.view.search_path, resources);
        command.args(["--args", &pass(setenv_arguments(&variables)?.as_bytes())?]);

        command.args(["--", "/bin/sh", "-c", LAUNCHER_SCRIPT, "sandbox"]).args(&layout.words);
        Ok(LaunchCommand { command, inherited, cores: cores.cloned() })
    }

    pub fn setup(&self, layout: &SandboxLayout) -> SandboxSetup {
        // The kernel's limit is above ours, so that the monitor can see a program exceed ours and make it lose.
        let max_tasks = self.settings.resource_limits.processes.map(|limit| 2 * limit as u64 + 16);
        SandboxSetup { private_copy: layout.private_copy.clone(), max_tasks }
    }
}

/// In the form that bubblewrap's `--args` reads.
fn setenv_arguments(variables: &BTreeMap<String, String>) -> io::Result<String> {
    let mut arguments = String::new();
    for (name, value) in variables {
        // What follows a NUL would be taken for another of bubblewrap's options.
        if name.contains('\0') || value.contains('\0') {
            return Err(io::Error::other("a variable holds a NUL character"));
        }
        arguments += &format!("--setenv\0{name}\0{value}\0");
    }
    Ok(arguments)
}

/// A descriptor from which `bytes` can be read.
fn descriptor_with(bytes: &[u8]) -> io::Result<OwnedFd> {
    let mut file = kernel::file_in_memory()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(rustix::io::fcntl_dupfd_cloexec(file, FIRST_SPARE_DESCRIPTOR)?)
}
