//! `referee tournament --server`: starts or follows a tournament on a server.

use std::path::Path;

use tokio::sync::watch;
use uuid::Uuid;

use super::output::{ExistingCsv, ResultsCsv};
use super::{Args, GAMES_PER_PAGE};
use crate::cli::signals::Signals;
use crate::cli::ui::console::Console;
use crate::cli::ui::places::CourseInfo;
use crate::cli::ui::progress::{self, ProgressDisplay};
use crate::cli::{Error, Result, report};
use crate::client::{Backoff, Client, is_transient, with_retries};
use crate::config::tournament::TournamentFile;
use crate::rules::OpeningLine;
use crate::runner::Openings;
use crate::text::printable;
use crate::tournament::total_games;
use crate::wire::{encode, pb};

pub enum RemoteTournamentJob<'a> {
    Start(&'a TournamentFile),
    /// Follows the tournament with this id.
    Follow(&'a str),
}

pub async fn run(args: &Args, url: &str, job: RemoteTournamentJob<'_>) -> Result<pb::Tournament> {
    args.check_csv_is_free()?;
    let client = args.credentials.builder(url)?.connect().await?;
    ResultsCsv::check_writable(&args.csv)?;
    if let Some(dir) = &args.report {
        report::prepare(dir)?;
    }

    let first = match job {
        RemoteTournamentJob::Follow(id) => {
            let request = pb::GetTournamentRequest { tournament_id: id.into(), omit_meetings: true };
            client.tournaments().get_tournament(request).await?.into_inner().tournament
        }
        RemoteTournamentJob::Start(file) => {
            let request = to_request(file, args.concurrency.or(file.concurrency));
            with_retries(|| async { client.tournaments().create_tournament(request.clone()).await }).await?.tournament
        }
    };
    let first = first.unwrap_or_default();
    let id = first.id.clone();
    let mut signals = Signals::catch()?;
    Console::Stderr.print(format!("The tournament's id is {}.\n", printable(&id))).await?;

    let mut progress = ProgressDisplay::new(&first);
    let (latest, seen) = watch::channel(first);
    let show_progress_until_signal = async {
        while tokio::time::timeout(ProgressDisplay::INTERVAL, signals.next()).await.is_err() {
            let tournament = seen.borrow();
            progress.show(&tournament, || progress::lead(progress::leader_of(&tournament)));
        }
    };
    let followed = tokio::select! {
        followed = follow(&client, &latest) => Some(followed),
        () = show_progress_until_signal => None,
    };
    drop(progress);

    let mut tournament = latest.send_replace(pb::Tournament::default());
    let Some(followed) = followed else {
        args.print_so_far(&tournament, &CourseInfo::default()).await;
        return Err(Error::Failed(format!("interrupted; the server goes on, and --attach {id} follows it again")));
    };
    followed?;
    if let Some(dir) = &args.report {
        let summary = report::tournament::from_server(&client, &id, dir).await?;
        Console::Stderr.print(summary).await?;
    }
    if tournament.state() != pb::TournamentState::Finished {
        let state = tournament.state().as_str_name().trim_start_matches("TOURNAMENT_STATE_").to_lowercase();
        let played = tournament.games_played;
        let total = tournament.games_total;
        return Err(Error::Failed(format!(
            "the tournament is {state}, after {played} of {total} games\n{}",
            tournament.message
        )));
    }

    if !tournament.message.is_empty() {
        Console::Stderr.print(format!("warning: {}\n", printable(&tournament.message))).await?;
    }
    // Only the JSON has the cross-table.
    if args.json {
        let request = pb::GetTournamentRequest { tournament_id: id.clone(), omit_meetings: false };
        let in_full = with_retries(|| async { client.tournaments().get_tournament(request.clone()).await }).await?;
        tournament = in_full.tournament.unwrap_or(tournament);
    }

    write_csv(&client, &tournament, &args.csv).await?;
    Ok(tournament)
}

async fn write_csv(client: &Client, tournament: &pb::Tournament, path: &Path) -> Result {
    let mut csv = ResultsCsv::create(path, tournament)?;
    let mut request = pb::ListTournamentGamesRequest {
        tournament_id: tournament.id.clone(),
        page_size: GAMES_PER_PAGE as u32,
        page_token: String::new(),
    };
    loop {
        let page = with_retries(|| async { client.tournaments().list_tournament_games(request.clone()).await }).await?;
        csv.add(&page.games)?;
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            return csv.finish(ExistingCsv::Replace);
        }
    }
}

/// Keeps `latest` up to date until the tournament stops running, and reconnects if the stream breaks.
async fn follow(client: &Client, latest: &watch::Sender<pb::Tournament>) -> Result {
    let request = pb::WatchTournamentRequest { tournament_id: latest.borrow().id.clone(), omit_meetings: true };
    let is_running = || latest.borrow().state() == pb::TournamentState::Running;
    let mut backoff = Backoff::for_reconnecting();
    while is_running() {
        let mut updates =
            with_retries(|| async { client.tournaments().watch_tournament(request.clone()).await }).await?;
        loop {
            let update = match updates.message().await {
                Ok(Some(update)) => update,
                Ok(None) => break,
                Err(status) if is_transient(&status) => break,
                Err(status) => return Err(status.into()),
            };
            if let Some(tournament) = update.tournament {
                latest.send_replace(tournament);
            }
        }
        if is_running() {
            backoff.wait().await;
        }
    }
    Ok(())
}

fn to_request(file: &TournamentFile, concurrency: Option<usize>) -> pb::CreateTournamentRequest {
    let plan = file.plan.clone();
    let order = plan.opening_order();
    let mut openings = Vec::new();
    let mut random_opening_plies = 0;
    match plan.openings {
        Openings::None => {}
        Openings::List(list) => {
            // A whole book may not fit in one message.
            let most_used =
                if plan.players_per_game == 2 { plan.games_per_pair.into() } else { total_games(&file.plan) };
            let in_order = match order {
                Some(order) => {
                    order.into_iter().take(most_used as usize).filter_map(|index| list.get(index as usize)).collect()
                }
                None => Vec::from_iter(list.iter().take(most_used as usize)),
            };
            let to_message = |OpeningLine { start_position, moves }| pb::Opening {
                start_position: start_position.unwrap_or_default(),
                moves,
            };
            openings = in_order.into_iter().map(to_message).collect();
        }
        Openings::RandomPlies(plies) => random_opening_plies = plies,
    }
    pb::CreateTournamentRequest {
        request_id: Uuid::new_v4().to_string(),
        name: plan.name,
        agents: plan.agents.into_iter().map(|agent| pb::Agent { name: agent.name, bot: agent.bot }).collect(),
        format: file.given.format.as_ref().map(pb::TournamentFormat::from).unwrap_or_default().into(),
        players_per_game: file.given.players_per_game.unwrap_or(0) as u32,
        scoring: file.given.scoring.map(pb::Scoring::from).unwrap_or_default().into(),
        rules: plan.rules.spec().into(),
        time_control: Some(encode::time_control(plan.time_control)),
        games_per_pair: plan.games_per_pair,
        openings,
        random_opening_plies,
        random_assignment: plan.random_assignment,
        seed: file.is_seed_given.then_some(plan.seed),
        groups: plan.groups.into_iter().map(|group| pb::GroupDraw { name: group.name, agents: group.agents }).collect(),
        concurrency: concurrency.map_or(0, |count| count.try_into().unwrap_or(u32::MAX)),
        omit_meetings: true,
        ladder: file.ladder_top.as_ref().map(|top| top.ladder.clone()).unwrap_or_default(),
        top: file.ladder_top.as_ref().and_then(|top| top.count).unwrap_or(0),
        join_timeout: plan.join_timeout.map(Into::into),
    }
}
