//! Matches and tournaments.

mod file;
mod matches;
mod resuming;
mod service;

use std::path::PathBuf;
use std::process::Command;

use referee::proto::Tournament;
use tempfile::TempDir;

use crate::support::{Run, referee};

/// A directory with a tournament file in it.
pub struct Folder(TempDir);

impl Folder {
    pub fn with(contents: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("cup.toml", contents);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: &str) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = referee(args);
        command.current_dir(&self.0);
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(&[&["tournament", "cup.toml"], args].concat()), "")
    }

    #[track_caller]
    pub fn play(&self, args: &[&str]) -> Tournament {
        serde_json::from_str(&self.run(&[&["--json"], args].concat()).success().stdout).unwrap()
    }

    /// With its heading.
    pub fn csv(&self) -> Vec<Vec<String>> {
        let mut reader =
            csv::ReaderBuilder::new().has_headers(false).from_path(self.path("tournament_results.csv")).unwrap();
        reader.records().map(|row| row.unwrap().iter().map(Into::into).collect()).collect()
    }
}

/// An `[agents]` table in which `count` teams run the same command.
pub fn teams(count: usize, command: &str) -> String {
    (1..=count).fold("[agents]\n".into(), |table, team| format!("{table}team{team} = {command:?}\n"))
}

pub fn ranking(tournament: &Tournament) -> Vec<&str> {
    tournament.standings.iter().map(|place| place.agent.as_str()).collect()
}
