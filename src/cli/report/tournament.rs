//! Writes a tournament's report, from a store or from a server.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use maud::{Markup, html};

use super::page::{self, name};
use super::replay::{self, GameReplay, in_words};
use super::standings_csv::{self, AgentTotals};
use super::{INDEX, STANDINGS, folders_for, games, overview, write_file, write_player_page};
use crate::cli::store_file::ReadOnlyStoreFile;
use crate::cli::ui::descriptions::describe_usage;
use crate::cli::ui::places::{self, CourseInfo, places};
use crate::cli::{Error, Result};
use crate::client::{Client, with_retries};
use crate::text;
use crate::tournament::StoredTournament;
use crate::wire::pb;

const PAGE_SIZE: u32 = 500;

/// Writes the report of the store's tournament as it stands, and returns a line that says so. Blocks.
pub async fn from_store(store: &Path, course: &CourseInfo, dir: &Path) -> Result<String> {
    let store_file = ReadOnlyStoreFile::open(store)?;
    let stored_tournament = StoredTournament::read(&store_file.reader).map_err(|error| store_file.explain(error))?;
    let StoredTournament { tournament, games } =
        stored_tournament.ok_or_else(|| Error::Failed(format!("{} has no tournament yet", store.display())))?;
    let load_replay = async |id: &_| Ok(Some(GameReplay::of_record(&store_file.game(*id)?)));
    write(&tournament, course, &games, load_replay, html! {}, dir).await
}

/// Like [`from_store`], for a server's tournament. It also writes all of the games, as JSON Lines and CSV.
pub async fn from_server(client: &Client, id: &str, dir: &Path) -> Result<String> {
    let request = pb::GetTournamentRequest { tournament_id: id.into(), omit_meetings: false };
    let reply = with_retries(|| async { client.tournaments().get_tournament(request.clone()).await }).await?;
    let mut request =
        pb::ListTournamentGamesRequest { tournament_id: id.into(), page_size: PAGE_SIZE, page_token: String::new() };
    let mut counted = Vec::new();
    loop {
        let page = with_retries(|| async { client.tournaments().list_tournament_games(request.clone()).await }).await?;
        counted.extend(page.games.into_iter().map(|game| (game.game_id.clone(), agents_of(game))));
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            break;
        }
    }

    let filter = pb::GameFilter { labels: [("tournament".into(), id.into())].into(), ..Default::default() };
    let ids: HashSet<_> = counted.iter().map(|(id, _)| id).collect();
    games::write(client, filter, |game| ids.contains(&game.id), dir).await?;
    let load_replay = async |id: &String| GameReplay::download(client, id).await;
    write(&reply.tournament.unwrap_or_default(), &CourseInfo::default(), &counted, load_replay, games::links(), dir)
        .await
}

fn agents_of(game: pb::TournamentGame) -> Vec<String> {
    [game.player1, game.player2].into_iter().chain(game.more_players).filter(|name| !name.is_empty()).collect()
}

/// `games` are those that count, in order, each with its agents' names.
async fn write<Id>(
    tournament: &pb::Tournament,
    course: &CourseInfo,
    games: &[(Id, Vec<String>)],
    load_replay: impl AsyncFn(&Id) -> Result<Option<GameReplay>>,
    links: Markup,
    dir: &Path,
) -> Result<String> {
    let mut games_by_agent: BTreeMap<_, _> =
        tournament.standings.iter().map(|place| (&place.agent, Vec::new())).collect();
    for (id, agents) in games {
        for agent in agents {
            games_by_agent.entry(agent).or_default().push(id);
        }
    }

    let folders = folders_for(games_by_agent.keys().copied());
    let has_rounds = tournament.format() == pb::TournamentFormat::Groups;
    let mut totals_by_agent = BTreeMap::new();
    for (agent, ids) in games_by_agent {
        let mut totals = AgentTotals::default();
        let mut shown = Vec::new();
        for id in ids {
            let Some(replay) = load_replay(id).await? else { continue };
            let own = replay.seat_of(agent);
            totals.add(&replay.game, own.side());
            let round = if has_rounds { replay.game.labels.get("round") } else { None };
            shown.push(replay.render_for(agent, round.map(String::as_str)));
        }
        let body = html! {
            section.card { (summary(tournament, course, agent, &totals)) }
            (replay::card("Games", &shown))
        };
        write_player_page(dir, &folders, agent, &page::frame(&format!("{agent} · {}", tournament.name), true, body))?;
        totals_by_agent.insert(agent.as_str(), totals);
    }

    folders.remove_stale_pages(dir, INDEX, page::is_ours);
    let standings = standings_csv::render(tournament, course, &totals_by_agent, &folders).map_err(Error::failed)?;
    write_file(&dir.join(STANDINGS), &standings)?;
    write_file(&dir.join(INDEX), overview::page(tournament, course, links).as_bytes())?;
    let played = tournament.games_played;
    let total = tournament.games_total;
    Ok(format!("The report of {played} of the {total} games is in {}\n", dir.display()))
}

fn summary(tournament: &pb::Tournament, course: &CourseInfo, agent: &str, totals: &AgentTotals) -> Markup {
    let places = places(&tournament.standings, course);
    let ranked = places.iter().filter(|place| place.rank.is_some()).count();
    let place = places.iter().find(|place| place.standing.agent == agent);
    let usage = tournament.usage.iter().find(|used| used.agent == agent).and_then(|used| used.usage);
    // Several causes have the same words.
    let mut by_words = BTreeMap::new();
    for (cause, &count) in &totals.forfeits {
        *by_words.entry(in_words(cause)).or_insert(0) += count;
    }
    let forfeits: Vec<_> = by_words.iter().map(|(words, count)| format!("{count} {words}")).collect();
    html! {
        h1 { (name(agent)) " in " (name(&tournament.name)) }
        (page::agent_subtitle(tournament, place.map_or(0, |place| place.standing.played)))
        @if let Some(place) = place {
            @let own = place.standing;
            @if let Some(rank) = place.rank {
                p.verdict { "Place " (rank) " of " (ranked) @if place.is_shared { ", level with others on every count" } }
            }
            p {
                @if tournament.scoring() == pb::Scoring::Points { "Mean points (95%): " } @else { "Points: " }
                (places::score_with_margin(tournament, own)) "."
                @if places::has_wins(tournament) { " Won " (own.wins) ", drew " (own.draws) ", lost " (own.losses) "." }
                @if let Some(legend) = places::table_legend(tournament) { " " (legend) }
            }
        }
        @if !forfeits.is_empty() { p.error { "Forfeits: " (forfeits.join(", ")) "." } }
        p.quiet {
            @if let Some(longest) = totals.longest_move { "Its longest move took " (text::rounded(longest)) ". " }
            @if let Some(usage) = usage { "It used " (describe_usage(usage)) "." }
        }
    }
}
