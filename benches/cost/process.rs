//! The processes under measurement, and what they have used.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use referee::Client;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_referee");

/// The unit of the times in `/proc/PID/stat`.
const JIFFY: Duration = Duration::from_millis(10);

/// The binary, with none of the settings that this environment may hold.
pub fn referee(arguments: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"REFEREE_")) {
        command.env_remove(name);
    }
    command.args(arguments);
    command
}

/// This benchmark's own binary, in another role.
pub fn helper(role: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg(role);
    command
}

/// Under `target/`, since `/tmp` may be in memory, where a sync costs nothing.
pub fn folder_on_disk() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// Runs a command to its end. Returns its stdout, and its CPU time without its children's.
pub fn run_to_end(command: &mut Command) -> (String, Duration) {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut output = String::new();
    child.stdout.take().unwrap().read_to_string(&mut output).unwrap();
    // It is left unreaped, so that its own times can still be read.
    rustix::process::waitid(WaitId::Pid(Pid::from_child(&child)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)
        .unwrap();
    let stat = fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
    let user_and_system = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
    let jiffies: u32 = user_and_system.map(|field| field.parse::<u32>().unwrap()).sum();
    assert!(child.wait().unwrap().success(), "{command:?} failed");
    (output, JIFFY * jiffies)
}

/// Killed when dropped.
pub struct Server {
    url: String,
    child: Child,
}

impl Server {
    pub fn referee(arguments: &[&str]) -> Self {
        Self::start(referee(&["serve", "--listen", "127.0.0.1:0", "--no-web"]).args(arguments))
    }

    /// Returns once it has printed its address.
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let url = line.split_whitespace().find(|word| word.contains("://")).expect("the server did not start");
        Self { url: url.into(), child }
    }

    /// Opens a connection.
    pub async fn client(&self) -> Client {
        Client::connect(&self.url).await.unwrap()
    }

    /// Of all its threads, none of which ends before it does.
    pub fn cpu_time(&self) -> Duration {
        let of_thread = |thread: std::io::Result<fs::DirEntry>| {
            let counts = fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap();
            Duration::from_nanos(counts.split(' ').next().unwrap().parse().unwrap())
        };
        fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap().map(of_thread).sum()
    }

    /// Its CPU time for each of the operations that `load` counts, in microseconds.
    pub async fn cost_of(&self, load: impl Future<Output = usize>) -> f64 {
        let before = self.cpu_time();
        let operations = load.await;
        crate::report::micros_each(self.cpu_time() - before, operations)
    }

    pub fn resident_bytes(&self) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmRSS:")).unwrap();
        1024 * line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap()
    }

    pub fn shut_down(mut self) {
        rustix::process::kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
