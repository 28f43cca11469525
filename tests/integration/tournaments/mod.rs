//! Matches and tournaments.

mod absences;
mod any_game;
mod books;
mod concurrent_reads;
mod damage;
mod deals;
mod file;
mod large_replies;
mod match_reports;
mod matches;
mod player_settings;
mod resuming;
mod service;
mod stopping;
mod unplayable;

use referee::proto::Tournament;

use crate::support::*;

impl Workdir {
    /// A working directory with the tournament file `cup.toml`.
    fn with_cup(contents: &str) -> Self {
        Self::with_file("cup.toml", contents)
    }

    fn run_cup(&self, args: &[&str]) -> CommandOutput {
        self.run(&[&["tournament", "cup.toml"], args].concat())
    }

    #[track_caller]
    fn play_cup(&self, args: &[&str]) -> Tournament {
        serde_json::from_str(&self.run_cup(&[&["--json"], args].concat()).success().stdout).unwrap()
    }

    /// The rows of the results' CSV file, including its header.
    fn csv(&self) -> Vec<Vec<String>> {
        let mut reader =
            csv::ReaderBuilder::new().has_headers(false).from_path(self.path("tournament_results.csv")).unwrap();
        reader.records().map(|row| row.unwrap().iter().map(Into::into).collect()).collect()
    }
}

/// An `[agents]` table in which `count` teams run the same command.
fn teams(count: usize, command: &str) -> String {
    let mut table = String::from("[agents]\n");
    for team in 1..=count {
        table += &format!("team{team} = {command:?}\n");
    }
    table
}

fn ranking(tournament: &Tournament) -> Vec<&str> {
    tournament.standings.iter().map(|standing| standing.agent.as_str()).collect()
}
