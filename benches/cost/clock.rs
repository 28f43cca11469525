//! Whether the clock is punctual, and fair on a busy machine.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use referee::Client;
use referee::proto::game_event::Kind;
use referee::proto::watch_games_response::Update;
use referee::proto::{EndReason, WatchGamesRequest};

use crate::commands;
use crate::games::{self, outcome_of, repeat, wall_time};
use crate::play_bot::{self, Script, TimeLoss};
use crate::process::Server;
use crate::report::{self, median, millis, quantile};

const DEADLINES: usize = 10_000;

pub async fn deadlines() {
    let mut runs = Vec::new();
    for _ in 0..3 {
        runs.push(lateness().await);
    }
    let early = runs.iter().flatten().filter(|&&late| late < 0.0).count();
    let [half, most] = [0.5, 0.99].map(|share| median(runs.iter().map(|run| quantile(run.iter().copied(), share))));
    report::target(
        &format!("{DEADLINES} deadlines in one second"),
        format!("{early} early; half within {half:.1} ms, 99% within {most:.1} ms"),
        "none early, 99% within 5 ms",
        early == 0 && most <= 5.0,
    );
}

/// How long after each deadline a reader of the feed has the time-out, in milliseconds. It is
/// negative for one that the server dates before its deadline.
async fn lateness() -> Vec<f64> {
    let server = Server::referee(&[]);
    let mut feed = server.client().await.watch_games(WatchGamesRequest::default()).await.unwrap().into_inner();
    let first_deadline = SystemTime::now() + Duration::from_secs(1);
    let start_game = move |mut client, number| async move {
        let deadline = first_deadline + Duration::from_secs(1).mul_f64(number as f64 / DEADLINES as f64);
        let limit = deadline.duration_since(SystemTime::now()).expect("the games were not created in time");
        games::create(&mut client, games::request("", limit)).await;
    };
    let follow = async {
        let (mut deadlines, mut lateness) = (HashMap::new(), Vec::new());
        while lateness.len() < DEADLINES {
            let update = feed.message().await.unwrap().unwrap().update;
            assert!(!matches!(update, Some(Update::FellBehind(_))));
            let Some(Update::Event(event)) = update else { continue };
            if let Some(Kind::TurnStarted(turn)) = &event.kind {
                deadlines.insert(event.game_id, wall_time(turn.deadline.unwrap()));
            } else if let Some(outcome) = outcome_of(&event) {
                assert_eq!((outcome.reason(), outcome.winning_player), (EndReason::Timeout, 2));
                let deadline = deadlines[&event.game_id];
                lateness.push(match wall_time(event.time.unwrap()).duration_since(deadline) {
                    Ok(_) => millis(deadline.elapsed().unwrap()),
                    Err(early) => -millis(early.duration()),
                });
            }
        }
        lateness
    };
    let client = server.client().await;
    tokio::join!(follow, repeat(&client, DEADLINES, 32, start_game)).0
}

const HURRIED_GAMES: usize = 20_000;
const HURRIED: Duration = Duration::from_millis(100);

pub async fn busy_machine() {
    let _hogs = Hogs::start();
    let server = Server::referee(&["--max-finished", &HURRIED_GAMES.to_string()]);
    let mut client = server.client().await;
    let losses = play_bot::play(client.clone(), &Script::tictactoe(), HURRIED_GAMES, HURRIED).await;
    let mut unfair = 0;
    for loss in &losses {
        unfair += usize::from(was_answered_in_time(&mut client, loss).await);
    }
    report::target(
        &format!("{HURRIED_GAMES} games over Play at 100 ms a move, with every core busy"),
        format!("{} lost on time, {unfair} of them with an answer in time", losses.len()),
        "none with an answer in time",
        unfair == 0,
    );

    // The engines keep no record, so every loss counts against the referee.
    const ENGINE_GAMES: usize = 2000;
    let losses = commands::play_match(ENGINE_GAMES, &["--timeout", "100ms", "--concurrency", "4"]).time_losses;
    let what = format!("{ENGINE_GAMES} games of `match` likewise");
    report::target(&what, format!("{losses} lost on time"), "none", losses == 0);
}

async fn was_answered_in_time(client: &mut Client, loss: &TimeLoss) -> bool {
    let (mut updates, mut last_turn) = (games::watch(client, &loss.game_id, "").await, None);
    while let Some(event) = games::next_event(&mut updates).await {
        if let Some(Kind::TurnStarted(turn)) = event.kind {
            last_turn = Some(turn);
        }
    }
    let turn = last_turn.unwrap();
    loss.last_answer.is_some_and(|(ply, time)| ply == turn.ply && time <= wall_time(turn.deadline.unwrap()))
}

/// Two spinning threads for each core, until this is dropped.
struct Hogs(Arc<AtomicBool>);

impl Hogs {
    fn start() -> Self {
        let is_done = Arc::new(AtomicBool::new(false));
        for _ in 0..2 * std::thread::available_parallelism().unwrap().get() {
            let is_done = is_done.clone();
            std::thread::spawn(move || while !std::hint::black_box(&is_done).load(Ordering::Relaxed) {});
        }
        Self(is_done)
    }
}

impl Drop for Hogs {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
