//! A tournament's standings as CSV.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::folders::AgentFolders;
use crate::cli::ui::places::{CourseInfo, places, players_per_game};
use crate::text::{BYTE_ORDER_MARK, roster_cell};
use crate::wire::{decode, pb};

/// The causes of a forfeit that always have a column, even if unused, so that spreadsheet formulas can go by position.
const CAUSES: [&str; 13] = [
    "cannot_start",
    "crashed",
    "exited",
    "closed_output",
    "move_timeout",
    "clock",
    "illegal",
    "malformed",
    "line_too_long",
    "out_of_memory",
    "too_many_processes",
    "start_timeout",
    "engine_error",
];

/// Totals over one agent's games.
#[derive(Default)]
pub struct AgentTotals {
    /// By the outcome's detail.
    pub forfeits: BTreeMap<String, u32>,
    pub think_time: Duration,
    pub longest_move: Option<Duration>,
}

impl AgentTotals {
    pub fn add(&mut self, game: &pb::Game, side: pb::Side) {
        let own_moves = game.moves.iter().filter(|played| played.side() == side);
        for time in own_moves.filter_map(|played| decode::span(played.think_time?)) {
            self.think_time += time;
            self.longest_move = self.longest_move.max(Some(time));
        }
        if let Some(outcome) = &game.outcome
            && has_forfeited(game, outcome, side)
        {
            let departure = game.departures.iter().find(|left| left.side() == side);
            let detail = departure.map_or(&outcome.detail, |left| &left.detail);
            *self.forfeits.entry(detail.clone()).or_default() += 1;
        }
    }
}

fn has_forfeited(game: &pb::Game, outcome: &pb::Outcome, side: pb::Side) -> bool {
    match outcome.places.iter().find(|place| place.side() == side) {
        Some(place) => place.forfeit() != pb::EndReason::Unspecified,
        None if game.player2.is_none() => true,
        // An older server gives no places.
        None => ![side, pb::Side::Unspecified].contains(&outcome.winner()) && outcome.reason() != pb::EndReason::Rules,
    }
}

fn seconds(span: Duration) -> String {
    format!("{:.3}", span.as_secs_f64())
}

fn mebibytes(bytes: u64) -> String {
    format!("{:.1}", bytes as f64 / f64::from(1 << 20))
}

pub fn render(
    tournament: &pb::Tournament,
    course: &CourseInfo,
    totals: &BTreeMap<&str, AgentTotals>,
    folders: &AgentFolders,
) -> csv::Result<Vec<u8>> {
    let seen = totals.values().flat_map(|totals| totals.forfeits.keys()).map(String::as_str);
    let other_causes: BTreeSet<_> = seen.filter(|cause| !CAUSES.contains(cause)).collect();

    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::from(BYTE_ORDER_MARK));
    let counts =
        ["rank", "agent", "points", "played", "wins", "draws", "losses", "no_result", "forfeits"].map(String::from);
    let resources =
        ["think_seconds", "longest_move_seconds", "cpu_seconds", "peak_memory_mib", "folder"].map(String::from);
    let heading = |cause: &&str| format!("forfeits_{cause}");
    let mut headings = [&counts[..], &resources].concat();
    headings.extend(CAUSES.iter().map(heading));
    headings.push("id".into());
    let is_by_points = tournament.scoring() == pb::Scoring::Points;
    if is_by_points {
        headings.extend(["mean_points", "mean_points_margin"].map(String::from));
    }
    headings.extend(other_causes.iter().map(heading));
    writer.write_record(headings)?;

    for place in places(&tournament.standings, course) {
        let own = place.standing;
        let Some(totals) = totals.get(own.agent.as_str()) else { continue };
        let usage = tournament.usage.iter().find(|used| used.agent == own.agent).and_then(|used| used.usage);
        let results_in_a_game = (players_per_game(tournament) as u32 - 1).max(1);
        let no_result = own.played.saturating_sub((own.wins + own.draws + own.losses) / results_in_a_game);
        let mut row = vec![place.rank.map(|rank| rank.to_string()).unwrap_or_default(), roster_cell(&own.agent)];
        row.extend(
            [own.points, own.played, own.wins, own.draws, own.losses, no_result, own.forfeits]
                .map(|count| count.to_string()),
        );
        row.extend([totals.think_time, totals.longest_move.unwrap_or_default()].map(seconds));
        let cpu_time = usage.and_then(|usage| decode::span(usage.cpu_time?));
        row.push(cpu_time.map(seconds).unwrap_or_default());
        row.push(usage.map(|usage| mebibytes(usage.peak_memory_bytes)).unwrap_or_default());
        row.push(roster_cell(folders.of(&own.agent)));
        let forfeits = |cause: &&str| totals.forfeits.get(*cause).copied().unwrap_or(0).to_string();
        row.extend(CAUSES.iter().map(forfeits));
        row.push(roster_cell(course.id_of(&own.agent)));
        if is_by_points {
            let figures = [own.mean_points, own.mean_points_margin];
            row.extend(figures.map(|figure| figure.map(|figure| format!("{figure:.6}")).unwrap_or_default()));
        }
        row.extend(other_causes.iter().map(forfeits));
        writer.write_record(row)?;
    }
    writer.into_inner().map_err(|error| error.into_error().into())
}
