//! Running games, beside more new ones than the server can play.
//!
//! The server queues games between two built-in bots, so that they cost the running games nothing,
//! and refuses only further such games.

use std::time::{Duration, Instant};

use referee::Client;
use referee::proto::CreateGameRequest;
use tokio::task::JoinSet;

use crate::games::{self, Game, MOVES, UNHURRIED, repeat};
use crate::process::Server;
use crate::report::{self, millis, quantile};

/// Remote games that are under way before the flood, with a move every `PACE` until its end.
const RUNNING: usize = 100;
const PACE: Duration = Duration::from_millis(400);
const MOVE_TIMEOUT: Duration = Duration::from_millis(500);

/// The flood is of 15×15 games between built-in bots, which cost the server much and the client little.
const OFFERED_A_SECOND: usize = 10_000;
const BURST: Duration = Duration::from_millis(5);
const BURSTS: usize = 720;

pub async fn run() {
    for (what, arguments) in
        [("with --max-lag 1h, which refuses nothing", &["--max-lag", "1h"][..]), ("by default", &[])]
    {
        let server = Server::referee(arguments);
        let (flooder, player) = (server.client().await, server.client().await);
        let start = |mut client, _| async move { Game::at_ply(&mut client, 0, MOVE_TIMEOUT).await };
        let running = repeat(&player, RUNNING, RUNNING, start).await;
        let playing: JoinSet<_> = (0..).zip(running).map(|(rank, game)| play(player.clone(), game, rank)).collect();
        let answers = flood(&flooder).await;
        let played = playing.join_all().await;

        let refused = answers.iter().filter(|&&is_taken| !is_taken).count();
        let lost = played.iter().filter(|delays| delays.len() < MOVES.len()).count();
        check_endings(&server, lost);
        let [half, most] = [0.5, 0.99].map(|share| quantile(played.iter().flatten().copied(), share));
        let measured = format!(
            "{refused} of {} new games refused; {lost} of {RUNNING} running games lost on time; their moves answered \
             within {half:.0} ms (half) and {most:.0} ms (99%)",
            answers.len()
        );
        report::figure(what, measured);
    }
}

/// The time that each move took to be answered, in milliseconds, until the game ends or is lost on time.
async fn play(mut client: Client, mut game: Game, rank: u32) -> Vec<f64> {
    // Spread out, so that every moment of the flood meets some move.
    let (mut pause, mut delays) = (PACE * rank / RUNNING as u32, Vec::new());
    while !game.is_over() {
        tokio::time::sleep(std::mem::replace(&mut pause, PACE)).await;
        let sent = Instant::now();
        if let Err(status) = game.play_move(&mut client).await {
            assert!(status.message().contains("ran out of time"), "{status}");
            break;
        }
        delays.push(millis(sent.elapsed()));
    }
    delays
}

/// Whether each game was taken. The rate does not wait for answers, as that of many callers would not.
async fn flood(client: &Client) -> Vec<bool> {
    let (mut calls, mut pace) = (JoinSet::new(), tokio::time::interval(BURST));
    for _ in 0..BURSTS {
        pace.tick().await;
        for _ in 0..(OFFERED_A_SECOND as f64 * BURST.as_secs_f64()) as usize {
            let mut client = client.clone();
            let request = CreateGameRequest { rules: "gomoku".into(), ..games::request("random", UNHURRIED) };
            calls.spawn(async move {
                client
                    .create_game(request)
                    .await
                    .inspect_err(|status| assert!(games::is_overload(status), "{status}"))
                    .is_ok()
            });
        }
    }
    calls.join_all().await
}

/// Every game that has ended must have done so on the board, but for the running ones that were lost on time.
/// Most of the flood may still be in the queue.
fn check_endings(server: &Server, lost: usize) {
    let mut endings = server.endings();
    assert!(endings.remove("rules") > Some(RUNNING - lost), "none of the flood's games was played out");
    assert!(endings.remove("timeout").unwrap_or(0) == lost && endings.is_empty(), "{endings:?}");
}
