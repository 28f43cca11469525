//! Writes a ladder's report.

use std::collections::{HashMap, VecDeque};
use std::path::Path;

use maud::{Markup, html};

use super::folders::AgentFolders;
use super::page::{self, name};
use super::replay::{self, GameReplay};
use super::{INDEX, RESULTS, STANDINGS, folders_for, games, prepare, write_file, write_player_page};
use crate::cli::Result;
use crate::cli::game_rows::{csv_line, enum_cell, time_cell};
use crate::cli::ui::descriptions::describe_time_control;
use crate::cli::ui::ladder_figures::{LadderFigures, describe_ladder_game};
use crate::client::{Client, with_retries};
use crate::rules::Side;
use crate::text::{BYTE_ORDER_MARK, roster_cell, spreadsheet_cell};
use crate::wire::pb;

const PAGE_SIZE: u32 = 500;

/// A bot's page shows this many of its latest games.
const GAMES_SHOWN: usize = 50;

const RANKS_BY_RATING: &str = "Bots are ranked by score: the rating less twice its deviation.";
const RANKS_BY_POINTS: &str = "Bots are ranked by score: the mean points, less an allowance for luck that shrinks as a \
    bot plays. The margin is half the mean's 95% interval. A provisional bot has few games, and ranks below the others.";

/// Returns a line that says what it has written.
pub async fn write(client: &Client, ladder: &pb::Ladder, dir: &Path) -> Result<String> {
    prepare(dir)?;
    let mut latest_games = write_results(client, ladder, dir).await?;
    games::write(client, pb::GameFilter { ladder: ladder.name.clone(), ..Default::default() }, |_| true, dir).await?;

    let folders = folders_for(ladder.standings.iter().map(|standing| &standing.bot));
    for standing in &ladder.standings {
        let mut shown = Vec::new();
        for id in latest_games.remove(&standing.bot).unwrap_or_default() {
            if let Some(replay) = GameReplay::download(client, &id).await? {
                shown.push(replay.render_for(&standing.bot, None));
            }
        }
        write_player_page(dir, &folders, &standing.bot, &bot_page(ladder, standing, &shown))?;
    }
    folders.remove_stale_pages(dir, INDEX, page::is_ours);
    write_file(&dir.join(STANDINGS), &standings_csv(ladder, &folders)?)?;
    write_file(&dir.join(INDEX), overview(ladder).as_bytes())?;
    Ok(format!("The report of {} games is in {}\n", ladder.games_played, dir.display()))
}

/// Writes the results that the standings rest on. Returns the ids of each bot's latest games, newest first.
async fn write_results(client: &Client, ladder: &pb::Ladder, dir: &Path) -> Result<HashMap<String, VecDeque<String>>> {
    let mut csv = csv_line(result_headings(ladder))?;
    let mut latest_games = HashMap::<String, VecDeque<String>>::new();
    let mut request =
        pb::ListLadderGamesRequest { ladder: ladder.name.clone(), page_size: PAGE_SIZE, page_token: String::new() };
    loop {
        let page = with_retries(|| async { client.ladders().list_ladder_games(request.clone()).await }).await?;
        let has_later_games = page.games.last().is_some_and(|last| last.number > ladder.games_played);
        for game in page.games.into_iter().filter(|game| game.number <= ladder.games_played) {
            csv.extend(csv_line(result_row(ladder, &game))?);
            for bot in [game.x_bot, game.o_bot].into_iter().chain(game.more_bots) {
                let ids = latest_games.entry(bot).or_default();
                ids.truncate(GAMES_SHOWN - 1);
                ids.push_front(game.game_id.clone());
            }
        }
        request.page_token = page.next_page_token;
        if has_later_games || request.page_token.is_empty() {
            write_file(&dir.join(RESULTS), &csv)?;
            return Ok(latest_games);
        }
    }
}

/// Whether `results.csv` has a rank, points and a forfeit for each side. A winner tells all about other games.
fn lists_places(ladder: &pb::Ladder) -> bool {
    ![0, 2].contains(&ladder.players_per_game) || ladder.lowest_points.is_some()
}

/// The columns that every ladder has come first.
fn result_headings(ladder: &pb::Ladder) -> Vec<String> {
    let common =
        ["number", "id", "ended", "x", "o", "x_version", "o_version", "winner", "draw", "reason", "detail", "counts"];
    let mut headings = Vec::from(common.map(String::from));
    let sides = Side::first(ladder.players_per_game as usize).map(|side| side.name().to_lowercase());
    for side in sides.clone().skip(2) {
        headings.extend([side.clone(), format!("{side}_version")]);
    }
    if lists_places(ladder) {
        for side in sides {
            headings.extend(["rank", "points", "forfeit"].map(|column| format!("{side}_{column}")));
        }
    }
    headings
}

fn result_row(ladder: &pb::Ladder, game: &pb::LadderGame) -> Vec<String> {
    let outcome = game.outcome.clone().unwrap_or_default();
    let mut row = vec![game.number.to_string(), game.game_id.clone(), time_cell(game.end_time)];
    row.extend([&game.x_bot, &game.o_bot, &game.x_version, &game.o_version].map(|text| spreadsheet_cell(text)));
    row.extend([
        enum_cell(outcome.winner().as_str_name(), "SIDE_"),
        outcome.draw.to_string(),
        enum_cell(outcome.reason().as_str_name(), "END_REASON_").to_lowercase(),
        spreadsheet_cell(&outcome.detail),
        (!game.is_void && !game.has_disqualified_bot).to_string(),
    ]);
    for (bot, version) in game.more_bots.iter().zip(&game.more_versions) {
        row.extend([bot, version].map(|text| spreadsheet_cell(text)));
    }
    if lists_places(ladder) {
        for place in &outcome.places {
            row.extend([
                place.rank.to_string(),
                place.points.map(|points| points.to_string()).unwrap_or_default(),
                enum_cell(place.forfeit().as_str_name(), "END_REASON_").to_lowercase(),
            ]);
        }
    }
    row
}

fn ranks_by_points(ladder: &pb::Ladder) -> bool {
    ladder.scoring() == pb::Scoring::Points
}

fn standings_csv(ladder: &pb::Ladder, folders: &AgentFolders) -> Result<Vec<u8>> {
    let [estimate, doubt] =
        if ranks_by_points(ladder) { ["mean_points", "mean_points_margin"] } else { ["rating", "deviation"] };
    let mut headings =
        vec!["rank", "bot", "score", estimate, doubt, "wins", "draws", "losses", "disqualified", "folder"];
    if ranks_by_points(ladder) {
        headings.push("provisional");
    }
    let mut csv = Vec::from(BYTE_ORDER_MARK);
    csv.extend(csv_line(headings)?);
    for standing in &ladder.standings {
        let LadderFigures { rank, score, estimate, doubt } = LadderFigures::of(standing, ladder.scoring());
        let mut row = vec![rank, roster_cell(&standing.bot), score, estimate, doubt];
        row.extend([standing.wins, standing.draws, standing.losses].map(|count| count.to_string()));
        row.extend([standing.is_disqualified.to_string(), roster_cell(folders.of(&standing.bot))]);
        if ranks_by_points(ladder) {
            row.push(standing.is_provisional.to_string());
        }
        csv.extend(csv_line(row)?);
    }
    Ok(csv)
}

/// `games` is the whole ladder's count, or one bot's.
fn subtitle(ladder: &pb::Ladder, games: u64) -> Markup {
    let is_final = ladder.has_ended && ladder.pairings_in_play == 0;
    html! {
        p.quiet {
            (describe_ladder_game(ladder).replacen(&ladder.rules, &page::game_title(&ladder.rules), 1)) " · "
            (describe_time_control(ladder.time_control.unwrap_or_default())) " · "
            (page::count_of_games(games)) @if !is_final { " so far" }
        }
    }
}

fn overview(ladder: &pb::Ladder) -> String {
    let row = |standing: &pb::LadderStanding| {
        let LadderFigures { rank, score, estimate, doubt } = LadderFigures::of(standing, ladder.scoring());
        html! {
            tr {
                td { (rank) }
                td {
                    (name(&standing.bot))
                    @if standing.is_disqualified { " (disqualified)" }
                    @if standing.is_provisional { " (provisional)" }
                }
                td { b { (score) } }
                td { (estimate) }
                td { (doubt) }
                @for count in [standing.wins, standing.draws, standing.losses] { td { (count) } }
            }
        }
    };
    let [estimate, doubt, explanation] = if ranks_by_points(ladder) {
        ["Mean points", "Margin", RANKS_BY_POINTS]
    } else {
        ["Rating", "Deviation", RANKS_BY_RATING]
    };
    let headings = ["#", "Bot", "Score", estimate, doubt, "Won", "Drawn", "Lost"];
    let body = html! {
        section.card {
            h1 { (name(&ladder.name)) }
            (subtitle(ladder, ladder.games_played))
            (page::notices(&ladder.notices))
            (games::links())
            p { "Every result, and whether it counts: " a href=(RESULTS) { (RESULTS) } "." }
        }
        section.card {
            h2 { "Standings" }
            .scroll {
                table.ranking {
                    thead { tr { @for heading in headings { th { (heading) } } } }
                    tbody { @for standing in &ladder.standings { (row(standing)) } }
                }
            }
            small { (explanation) }
        }
    };
    page::frame(&ladder.name, false, body)
}

fn bot_page(ladder: &pb::Ladder, standing: &pb::LadderStanding, games: &[Markup]) -> String {
    let LadderFigures { rank, estimate, doubt, .. } = LadderFigures::of(standing, ladder.scoring());
    let body = html! {
        section.card {
            h1 { (name(&standing.bot)) " on " (name(&ladder.name)) }
            (subtitle(ladder, u64::from(standing.wins + standing.draws + standing.losses)))
            p.verdict {
                @if standing.is_disqualified {
                    "Disqualified"
                } @else if !ranks_by_points(ladder) {
                    "Place " (rank) ", rated " (estimate) " ± " (doubt)
                } @else if standing.mean_points.is_some() {
                    "Place " (rank) ", with " (estimate) " ± " (doubt) " points a game"
                } @else {
                    "Place " (rank) ", with no points yet"
                }
            }
            p { "Won " (standing.wins) ", drew " (standing.draws) ", lost " (standing.losses) "." }
        }
        (replay::card("Latest games", games))
    };
    page::frame(&format!("{} · {}", standing.bot, ladder.name), true, body)
}
