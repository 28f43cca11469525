//! What the tests share.

mod server;

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use referee::proto;
use rustix::process::{Pid, Signal, kill_process};

pub use server::Server;

pub const BINARY: &str = env!("CARGO_BIN_EXE_referee");

/// How long a test waits for something that should happen. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The binary, with none of the settings that the developer's environment may hold.
pub fn referee(args: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("REFEREE_") || name.contains("COLOR")) {
            command.env_remove(name);
        }
    }
    // No test may take the dashboard's usual port.
    command.env("REFEREE_WEB", "127.0.0.1:0");
    // A debug build among other tests is often behind, and must not refuse games for it.
    command.env("REFEREE_MAX_LAG", "1h").args(args);
    command
}

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command, input: &str) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.status, Some(0), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn assert_fails(&self, status: i32, message: &str) {
        assert!(
            self.status == Some(status) && self.stderr.contains(message),
            "wanted {status}, {message:?}: {self:#?}"
        );
    }

    pub fn last_line(&self) -> &str {
        self.stdout.lines().last().unwrap_or_default()
    }
}

pub fn run(args: &[&str]) -> Run {
    Run::of(&mut referee(args), "")
}

/// The final game of `referee play`.
#[track_caller]
pub fn play(args: &[&str]) -> proto::Game {
    serde_json::from_str(&run(&[&["play", "--json"], args].concat()).success().stdout).unwrap()
}

/// A bot's command that runs `script` in a shell.
pub fn sh(script: &str) -> String {
    shlex::try_join(["sh", "-c", script]).unwrap()
}

/// A bot's command that runs `referee bot` with `args`.
pub fn referee_bot(args: &str) -> String {
    format!("{} bot {args}", shlex::try_quote(BINARY).unwrap())
}

pub fn millis(count: u64) -> Option<proto::Duration> {
    Some(Duration::from_millis(count).into())
}

pub fn notations(game: &proto::Game) -> Vec<&str> {
    game.moves.iter().map(|played| played.notation.as_str()).collect()
}

/// Polls until `look` finds something.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn signal(process_id: u32, signal: Signal) {
    kill_process(Pid::from_raw(process_id.try_into().unwrap()).unwrap(), signal).unwrap();
}

/// Whether the process exists and is no zombie.
pub fn is_running(process_id: u32) -> bool {
    match std::fs::read_to_string(format!("/proc/{process_id}/stat")) {
        Ok(stat) => !stat.rsplit(") ").next().unwrap().starts_with('Z'),
        Err(_) => rustix::process::test_kill_process(Pid::from_raw(process_id.try_into().unwrap()).unwrap()).is_ok(),
    }
}

/// Waits for a bot to write a process id, and a newline, to `path`.
#[track_caller]
pub fn process_id_in(path: &std::path::Path) -> u32 {
    eventually("a process id", || std::fs::read_to_string(path).ok()?.strip_suffix('\n')?.parse().ok())
}
