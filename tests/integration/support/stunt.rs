//! A bot in C that misbehaves as it is told to, and what its processes are doing.

use std::path::Path;
use std::process::Command;

use super::{Site, eventually};

const SOURCE: &str = include_str!("../../data/bots/stunt.c");

/// How many looks in a row must find nothing changed.
const STILL_FOR: usize = 30;

impl Site {
    /// Its program is `a/stunt`.
    pub fn with_stunt() -> Self {
        let site = Self::new();
        let source = site.write("a/stunt.c", SOURCE);
        assert!(Command::new("cc").args(["-pthread", "-o", &site.arg("a/stunt"), &source]).status().unwrap().success());
        site
    }

    pub fn stunt(&self, stunts: &str) -> String {
        format!("{} {stunts}", self.arg("a/stunt"))
    }

    /// Each of the stunt's threads that has not ended: its directory under `/proc`, and its state.
    pub fn stunt_threads(&self) -> Vec<(String, char)> {
        let program = format!("{}\0", self.arg("a/stunt"));
        let entries = |dir: &Path| std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_stunt =
            |dir: &Path| std::fs::read(dir.join("cmdline")).is_ok_and(|line| line.starts_with(program.as_bytes()));
        let threads = entries("/proc".as_ref()).filter(|dir| is_stunt(dir)).flat_map(|dir| entries(&dir.join("task")));
        let with_state = |dir: std::path::PathBuf| {
            let state = std::fs::read_to_string(dir.join("stat")).ok()?.rsplit(") ").next()?.chars().next()?;
            (state != 'Z').then(|| (dir.display().to_string(), state))
        };
        threads.filter_map(with_state).collect()
    }

    /// Waits until it has at least `count` threads, all are stopped, and none has had a core for a while.
    #[track_caller]
    pub fn await_stillness(&self, count: usize) {
        let (mut last, mut streak) = (Vec::new(), 0);
        eventually("the bot to lie still", || {
            let threads = self.stunt_threads();
            let is_stopped = threads.len() >= count && threads.iter().all(|(_, state)| matches!(state, 'T' | 't'));
            let times: Vec<_> = threads.iter().map(|(dir, _)| std::fs::read(format!("{dir}/schedstat")).ok()).collect();
            streak = if is_stopped && times == last { streak + 1 } else { 0 };
            last = times;
            (streak == STILL_FOR).then_some(())
        });
    }

    #[track_caller]
    pub fn await_stunts_end(&self) {
        eventually("the bot's processes to end", || self.stunt_threads().is_empty().then_some(()));
    }
}
