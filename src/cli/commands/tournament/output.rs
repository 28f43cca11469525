//! A tournament's CSV, and its final tables.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::atomic_file;
use crate::cli::ui::places::{self, CourseInfo, RankedStanding, TIE_LEGEND, places};
use crate::cli::ui::{descriptions, table};
use crate::cli::{Error, Result};
use crate::text::{printable, spreadsheet_cell};
use crate::wire::pb;

/// The same columns as the CS4341 Game Referee's.
const COLUMNS: [&str; 8] = ["Round", "Group", "Game Number", "Player 1", "Player 2", "Winner", "Is Draw", "Error"];

/// The CSV of results. It is written under another name and moved into place, so that it is whole or not there.
pub struct ResultsCsv {
    path: PathBuf,
    writer: csv::Writer<NamedTempFile>,
    /// How many players have columns beyond [`COLUMNS`]. It is 0 for games of two that are scored by wins.
    places: usize,
}

/// What to do about a file that is already at the CSV's path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExistingCsv {
    Replace,
    /// Somebody may have corrected it by hand.
    KeepIfChanged,
}

impl ResultsCsv {
    /// Call it before the first game, so that a path which cannot be written is found out early.
    pub fn check_writable(path: &Path) -> Result {
        Self::create(path, &pb::Tournament::default()).map(drop)
    }

    pub fn create(path: &Path, tournament: &pb::Tournament) -> Result<Self> {
        if path.exists() && !path.is_file() {
            return Err(unwritable(path, "it is not a plain file"));
        }
        let temp_file =
            atomic_file::temp_beside(path, atomic_file::DEFAULT_MODE).map_err(|error| unwritable(path, error))?;
        let seats = places::players_per_game(tournament);
        let places = if seats == 2 && tournament.scoring() != pb::Scoring::Points { 0 } else { seats };
        let mut headings = Vec::from(COLUMNS.map(String::from));
        headings.extend((3..=places).map(|player| format!("Player {player}")));
        headings.extend((1..=places).flat_map(|player| [format!("Rank {player}"), format!("Points {player}")]));
        let mut csv = Self { path: path.into(), writer: csv::Writer::from_writer(temp_file), places };
        csv.writer.write_record(headings).map_err(|error| unwritable(path, error))?;
        Ok(csv)
    }

    pub fn add(&mut self, games: &[pb::TournamentGame]) -> Result {
        for game in games {
            self.writer.write_record(row(game, self.places)).map_err(|error| unwritable(&self.path, error))?;
        }
        Ok(())
    }

    pub fn finish(self, existing: ExistingCsv) -> Result {
        let Self { path, writer, .. } = self;
        let temp_file = writer.into_inner().map_err(|error| unwritable(&path, error))?;
        if existing == ExistingCsv::KeepIfChanged
            && path.exists()
            && std::fs::read(&path).ok() != std::fs::read(&temp_file).ok()
        {
            return Err(unwritable(&path, "it differs from the stored results; move it, or choose another --csv"));
        }
        atomic_file::persist(temp_file, &path).map_err(|error| unwritable(&path, error))
    }
}

/// Whether the file has the headings of a CSV of results.
pub fn holds_results(path: &Path) -> bool {
    let are_ours = |headings: &csv::StringRecord| headings.iter().take(COLUMNS.len()).eq(COLUMNS);
    csv::Reader::from_path(path).is_ok_and(|mut reader| reader.headers().is_ok_and(are_ours))
}

fn unwritable(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::Failed(format!("cannot write {}: {why}", path.display()))
}

fn row(game: &pb::TournamentGame, places: usize) -> Vec<String> {
    let outcome = game.outcome.clone().unwrap_or_default();
    let mut players = [&game.player1, &game.player2].into_iter().chain(&game.more_players);
    let winner = outcome.winning_player.checked_sub(1).and_then(|index| players.nth(index as usize));
    let winner = winner.map_or("", String::as_str);
    let is_played_out = outcome.reason() == pb::EndReason::Rules
        && outcome.places.iter().all(|place| place.forfeit() == pb::EndReason::Unspecified);
    // A bot writes part of the message, and some spreadsheets start a new cell at a semicolon.
    let error = if is_played_out { String::new() } else { outcome.message.replace(';', ",") };
    let [round, group, player1, player2, winner, error] =
        [&*game.round, &game.group, &game.player1, &game.player2, winner, &error].map(spreadsheet_cell);
    let mut row =
        vec![round, group, game.game_number.to_string(), player1, player2, winner, outcome.draw.to_string(), error];
    row.extend(game.more_players.iter().map(|name| spreadsheet_cell(name)));
    for index in 0..places {
        let place = outcome.places.get(index);
        row.push(place.map(|place| place.rank.to_string()).unwrap_or_default());
        row.push(place.and_then(|place| place.points).map(|points| points.to_string()).unwrap_or_default());
    }
    row
}

/// The places in each group, the table of standings, and any notes.
pub fn standings(tournament: &pb::Tournament, course: &CourseInfo) -> String {
    let has_rounds = tournament.rounds.len() > 1;
    let mut text = if has_rounds { group_results(tournament, course) } else { String::new() };
    text += &standings_table(tournament, course);

    let groups = tournament.rounds.iter().flat_map(|round| &round.groups);
    if groups.flat_map(|group| &group.standings).chain(&tournament.standings).any(|place| place.by_lot) {
        let in_groups = if has_rounds { " Where only one could go on, lots decided." } else { "" };
        text += &format!("{TIE_LEGEND}{in_groups}\n");
    }
    if let Some(legend) = places::table_legend(tournament) {
        text += &format!("{legend}\n");
    }
    for notice in &tournament.notices {
        text += &format!("Note: {}.\n", printable(notice));
    }
    if !tournament.warning.is_empty() {
        text += &format!("\nWarning: {}.\n", printable(&tournament.warning));
    }
    text
}

/// A paragraph for each round, with a line for each group.
fn group_results(tournament: &pb::Tournament, course: &CourseInfo) -> String {
    let mut text = String::new();
    for round in &tournament.rounds {
        for group in &round.groups {
            let entry = |RankedStanding { standing, is_shared, .. }| {
                format!("{} {}{}", standing.agent, places::score(standing), if is_shared { "=" } else { "" })
            };
            let places: Vec<_> = places(&group.standings, course).into_iter().map(entry).collect();
            let line = format!("{}, {}: {}", round.name, group.name, places.join(", "));
            text += &format!("{}\n", printable(&line));
        }
        text += "\n";
    }
    text
}

fn standings_table(tournament: &pb::Tournament, course: &CourseInfo) -> String {
    let has_ratings = tournament.standings.iter().any(|standing| standing.elo.is_some());
    let usage: HashMap<_, _> = tournament.usage.iter().filter_map(|used| Some((&used.agent, used.usage?))).collect();
    let has_usage = !usage.is_empty();
    let has_wins = places::has_wins(tournament);
    let is_by_points = tournament.scoring() == pb::Scoring::Points;
    let headings = [
        "RANK",
        "AGENT",
        "PLAYED",
        if has_wins { "WINS" } else { "" },
        if has_wins { "DRAWS" } else { "" },
        if has_wins { "LOSSES" } else { "" },
        "FORFEITS",
        if is_by_points { "MEAN POINTS (95%)" } else { "POINTS" },
        if has_ratings { "ELO (95%)" } else { "" },
        if has_usage { "CPU TIME" } else { "" },
        if has_usage { "PEAK MEMORY" } else { "" },
    ];
    let rows = places(&tournament.standings, course).into_iter().map(|place| {
        let own = place.standing;
        let [played, forfeits] = [own.played, own.forfeits].map(|count| count.to_string());
        let [wins, draws, losses] =
            [own.wins, own.draws, own.losses].map(|count| if has_wins { count.to_string() } else { String::new() });
        let points = places::score_with_margin(tournament, own);
        let elo = match (own.elo, own.elo_margin) {
            // Adding zero turns -0 into 0.
            (Some(elo), Some(margin)) => format!("{:+.0} ± {margin:.0}", elo.round() + 0.0),
            _ => String::new(),
        };
        let [cpu_time, memory] =
            if has_usage { descriptions::usage_cells(usage.get(&own.agent).copied()) } else { Default::default() };
        [place.label(), own.agent.clone(), played, wins, draws, losses, forfeits, points, elo, cpu_time, memory]
    });
    table::render(headings, rows)
}

/// The standings and the winner of a finished tournament.
pub fn final_results(tournament: &pb::Tournament, course: &CourseInfo, csv: &Path) -> String {
    let text = standings(tournament, course);
    let verdict = places::verdict(&tournament.standings, course);
    format!(
        "{text}\n{} games (seed {}); the results are in {}.\n{verdict}\n",
        tournament.games_played,
        tournament.seed(),
        csv.display()
    )
}
