//! Watchers of the last games of a round-robin among 256 agents, when its cross-table is at its largest.

use std::time::Instant;

use referee::Client;
use referee::proto::{CreateTournamentRequest, Hello, Opening, Status};
use tokio::task::JoinSet;

use super::call_stats::is_over_a_limit;
use super::context::{LOAD_DURATION, LoadContext};
use super::tournaments;
use crate::play_bot::{self, Bot, Script};

const AGENTS: usize = 256;
const GAMES: usize = AGENTS * (AGENTS - 1) / 2;
const CONCURRENCY: usize = 64;

/// These games are spread over the load's duration, so that the standings keep changing.
const LAST_GAMES: usize = 200;

const CONNECTIONS: usize = 20;
const WATCHERS_PER_CONNECTION: usize = 10;

pub async fn run(context: &LoadContext<'_>) {
    let client = context.server.client().await;
    let script = Script::row_by_row("", 3, 7);
    let hello = Hello { takes_opening: true, brief_turns: true, ..play_bot::hello(play_bot::NAME, 2 * CONCURRENCY) };
    let mut bot = Bot::connect(client.clone(), hello).await;
    let request = CreateTournamentRequest {
        games_per_pair: 1,
        openings: vec![Opening { moves: script.moves[..script.moves.len() - 1].into(), ..Default::default() }],
        concurrency: CONCURRENCY as u32,
        ..tournaments::round_robin(AGENTS, play_bot::NAME)
    };
    let id = client.tournaments().create_tournament(request).await.unwrap().into_inner().tournament.unwrap().id;
    bot.finish_seats(&script, 2 * (GAMES - LAST_GAMES)).await;
    context.begin().await;

    let play_last_games = async {
        for _ in 0..LAST_GAMES {
            tokio::time::sleep(context.time_left().min(LOAD_DURATION / LAST_GAMES as u32)).await;
            bot.finish_seats(&script, 2).await;
        }
    };
    let watch_all = async {
        let mut watchers = JoinSet::new();
        let until = Instant::now() + context.time_left();
        for _ in 0..CONNECTIONS * context.scale {
            let client = context.server.client().await;
            watchers.extend((0..WATCHERS_PER_CONNECTION).map(|_| watch(client.clone(), id.clone(), until)));
        }
        watchers.join_all().await
    };
    let (watchers, ()) = tokio::join!(watch_all, play_last_games);
    let updates: usize = watchers.iter().flatten().sum();
    let (refused, broken): (Vec<_>, Vec<_>) =
        watchers.iter().filter_map(|watcher| watcher.as_ref().err()).partition(|status| is_over_a_limit(status));
    context.note(format!("{} watchers: {updates} updates in all, {} watchers refused", watchers.len(), refused.len()));
    if let Some(first) = broken.first() {
        context.fault(format!("{} watchers' streams broke: {}", broken.len(), first.message()));
    }

    let standings = tournaments::wait_until_finished(&client, &id).await.standings;
    assert_eq!(standings.iter().map(|agent| agent.played as usize).collect::<Vec<_>>(), [AGENTS - 1; AGENTS]);
}

/// How many updates the watcher got.
async fn watch(client: Client, id: String, until: Instant) -> Result<usize, Status> {
    let mut stream = client.tournaments().watch_tournament(tournaments::watch_request(&id)).await?.into_inner();
    let mut games_played = Vec::new();
    while (games_played.is_empty() || Instant::now() < until)
        && let Some(update) = stream.message().await?
    {
        let tournament = update.tournament.unwrap();
        tournaments::check_standings(&tournament);
        games_played.push(tournament.games_played);
    }
    assert!(!games_played.is_empty() && games_played.is_sorted(), "a watcher saw {games_played:?} games played");
    Ok(games_played.len())
}
