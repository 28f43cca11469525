//! A reader of `WatchGames`, while short games are played and while long ones are.

use std::collections::HashMap;

use futures_util::future::join_all;
use referee::Client;
use referee::proto::watch_games_response::Update;
use referee::proto::{GameFilter, Streaming, WatchGamesRequest, WatchGamesResponse};

use super::scene::Scene;
use crate::games::{self, UNHURRIED};
use crate::play_bot::{self, Script};
use crate::report::median;

/// Well within the feed's backlog, so that a reader need not fall behind.
const EVENTS_A_BATCH: usize = 4_000;

pub async fn run(scene: &Scene<'_>) {
    let (client, scripts) = (scene.server.client().await, [Script::tictactoe(), Script::long()]);
    scene.begin().await;

    let (mut costs, mut fell_behind) = ([Vec::new(), Vec::new()], 0);
    while scene.has_time_left() {
        for (script, costs) in scripts.iter().zip(&mut costs) {
            let unread = play_batch(scene, &client, script, 0).await.0;
            let (read, behind) = play_batch(scene, &client, script, scene.scale).await;
            costs.push([unread, read]);
            fell_behind += behind;
        }
    }
    for (script, costs) in scripts.iter().zip(costs) {
        let [unread, read] = [0, 1].map(|column| median(costs.iter().map(|batch| batch[column])));
        let (moves, each) = (script.moves.len(), (read - unread) / scene.scale as f64);
        scene.note(format!(
            "games of {moves} moves: {each:.1} µs an event for each reader, over {unread:.1} µs with none"
        ));
    }
    scene.note(format!("readers, {} at a time, fell behind {fell_behind} times", scene.scale));
}

/// Returns the server's CPU time for an event, in microseconds, and how many of the readers fell behind.
async fn play_batch(scene: &Scene<'_>, client: &Client, script: &Script, readers: usize) -> (f64, usize) {
    let events_a_game = 2 + 2 * script.moves.len();
    let count = EVENTS_A_BATCH / events_a_game;
    let feeds = join_all((0..readers).map(|_| open_feed(scene))).await;
    let mut fell_behind = 0;
    let play = async {
        let reading = join_all(feeds.into_iter().map(|feed| keeps_up(feed, count, events_a_game)));
        let (losses, kept_up) = tokio::join!(play_bot::play(client.clone(), script, count, UNHURRIED), reading);
        assert_eq!(losses, 0);
        fell_behind = kept_up.iter().filter(|&&has_kept_up| !has_kept_up).count();
        count * events_a_game
    };
    (scene.server.cost_of(play).await, fell_behind)
}

async fn open_feed(scene: &Scene<'_>) -> Streaming<WatchGamesResponse> {
    let filter = Some(GameFilter { bot: play_bot::NAME.into(), ..Default::default() });
    scene.server.client().await.watch_games(WatchGamesRequest { filter }).await.unwrap().into_inner()
}

/// Reads until `count` games have ended, each with all its events in order, or until it falls behind.
async fn keeps_up(mut feed: Streaming<WatchGamesResponse>, count: usize, events_a_game: usize) -> bool {
    let mut events_read = HashMap::<String, usize>::new();
    for _ in 0..count * events_a_game {
        let event = loop {
            match feed.message().await.unwrap().unwrap().update {
                Some(Update::Event(event)) => break event,
                Some(Update::FellBehind(_)) => return false,
                _ => {}
            }
        };
        let read = events_read.entry(event.game_id.clone()).or_default();
        *read += 1;
        assert_eq!((event.sequence as usize, games::outcome_of(&event).is_some()), (*read, *read == events_a_game));
    }
    true
}
