//! A crowd that watches one game.

use std::time::{Duration, Instant};

use referee::proto::game_event::Kind;
use referee::proto::{Streaming, WatchGameResponse};
use tokio::task::JoinSet;

use crate::games::{self, Game, MOVES, repeat};
use crate::process::Server;
use crate::report::{self, interleaved, millis, quantile};

const CONNECTIONS: usize = 100;
const WATCHERS: usize = 10_000;
const PACE: Duration = Duration::from_millis(200);

pub async fn run() {
    let [bytes, half, most] = interleaved(3, watch_one_game).await;
    report::figure(
        &format!("{WATCHERS} watchers of one game"),
        format!("{bytes:.0} bytes each; half have a move within {half:.0} ms, 99% within {most:.0} ms"),
    );
}

/// The memory for each watcher, with its share of a connection, and the median and 99th percentile of the delay.
async fn watch_one_game() -> [f64; 3] {
    let server = Server::referee(&[]);
    let mut player = server.client().await;
    let mut game = Game::new(&mut player).await;
    let alone = server.resident_bytes();
    let mut watchers = JoinSet::new();
    for _ in 0..CONNECTIONS {
        let id = game.id.clone();
        let join = move |mut client, _| {
            let id = id.clone();
            async move { games::watch(&mut client, &id, "").await }
        };
        for updates in repeat(&server.client().await, WATCHERS / CONNECTIONS, 10, join).await {
            watchers.spawn(arrivals(updates));
        }
    }

    let (mut sent, mut crowded, mut pace) = (Vec::new(), 0, tokio::time::interval(PACE));
    pace.tick().await;
    while !game.is_over() {
        pace.tick().await;
        crowded = server.resident_bytes().max(crowded);
        sent.push(Instant::now());
        game.play_move(&mut player).await.unwrap();
    }
    let arrivals = watchers.join_all().await;
    let delays = || arrivals.iter().flat_map(|times| times.iter().zip(&sent).map(|(&time, &sent)| millis(time - sent)));
    [(crowded - alone) as f64 / WATCHERS as f64, quantile(delays(), 0.5), quantile(delays(), 0.99)]
}

/// When each move came.
async fn arrivals(mut updates: Streaming<WatchGameResponse>) -> Vec<Instant> {
    let (mut times, mut has_ended) = (Vec::with_capacity(MOVES.len()), false);
    while let Some(event) = games::next_event(&mut updates).await {
        has_ended = games::outcome_of(&event).inspect(|outcome| games::assert_drawn(outcome)).is_some();
        if let Some(Kind::MovePlayed(played)) = event.kind {
            assert_eq!(played.r#move.unwrap().notation, MOVES[times.len()]);
            times.push(Instant::now());
        }
    }
    assert!(has_ended && times.len() == MOVES.len());
    times
}
