//! The built-in bots, and the demo that they play.

use std::collections::HashSet;
use std::time::Duration;

use referee::proto::watch_game_response::Update;
use referee::proto::{CreateGameRequest, EndReason, Game, Side, TimeControl};
use rustix::process::Signal;

use crate::support::*;

async fn play_out(server: &Server, bots: [&str; 2], request: CreateGameRequest) -> Game {
    server.finished_game(&server.start_game(bots, request).await).await
}

#[tokio::test]
async fn a_drawn_seed_replays_the_same_game() {
    let server = Server::start(&[]);
    for bots in [["random", "random"], ["minimax", "random"]] {
        let request = CreateGameRequest { random_assignment: true, ..basic_request() };
        let mut distinct = HashSet::new();
        for _ in 0..6 {
            let drawn = play_out(&server, bots, request.clone()).await;
            let replay = play_out(&server, bots, CreateGameRequest { seed: drawn.seed, ..request.clone() }).await;
            assert_eq!(notations(&replay), notations(&drawn));
            assert_eq!(replay.player1, drawn.player1);
            distinct.insert(notations(&drawn).concat());
        }
        assert!(distinct.len() > 1, "every seed gave {distinct:?}");
    }
}

#[tokio::test]
async fn a_remote_player_who_keeps_no_state_plays_minimax_from_either_side() {
    let server = Server::start(&[]);
    for (player1, player2, side) in [(None, bot("minimax"), Side::X), (bot("minimax"), None, Side::O)] {
        let game =
            TestGame::create(&server, CreateGameRequest { player1, player2, ..with_join_timeout(LONG_LIMIT) }).await;
        let token = if side == Side::X { &game.x } else { &game.o };
        let mut seat = game.join(token).await;
        while let Some(update) = seat.next().await {
            if let Update::Turn(turn) = update {
                game.submit(token, &turn.legal_moves[0], Some(turn.ply)).await.unwrap();
            }
        }
        let outcome = game.outcome().await;
        assert_eq!(outcome.reason(), EndReason::Rules, "{outcome:?}");
        assert_ne!(outcome.winner(), side, "{outcome:?}");
    }
}

#[tokio::test]
async fn minimax_meets_a_short_deadline_on_the_largest_board() {
    let server = Server::start(&[]);
    let limit = Duration::from_millis(200);
    // The margin is for a busy machine. The bot is not told of it, and it would not cover a usual search of 1 s.
    let control = TimeControl { margin: millis(700), ..per_move(limit) };
    let hurried = |rules: &str| CreateGameRequest { rules: rules.into(), seed: Some(1), ..timed(control) };
    let assert_mostly_in_time = |game: &Game, side| {
        let own = game.moves.iter().filter(|played| played.side() == side);
        let (in_time, late): (Vec<_>, Vec<_>) = own.partition(|played| to_duration(played.think_time) <= limit);
        assert!(late.len() < in_time.len(), "{late:?}");
    };
    for (bots, winner) in [(["minimax", "random"], Side::X), (["random", "minimax"], Side::O)] {
        let game = play_out(&server, bots, hurried("gomoku:size=26")).await;
        assert_eq!(outcome_summary(game.outcome.as_ref().unwrap()), (winner, EndReason::Rules, "line"));
        assert_mostly_in_time(&game, winner);
    }

    // Lines of 26 are the most expensive to evaluate, and such a game is too long to play out.
    let request =
        CreateGameRequest { player1: bot("minimax"), player2: bot("minimax"), ..hurried("tictactoe:size=26") };
    let game = TestGame::create(&server, request).await;
    assert_eq!(game.spectate().await.take(14).await.last().unwrap(), "started 6");
    assert_mostly_in_time(&game.get().await, Side::X);
}

#[tokio::test]
async fn the_demo_plays_whole_games_and_holds_up_no_shutdown() {
    let mut server = Server::start(&["--demo", "--shutdown-grace", "1h"]);
    let id = eventually("a demo game in the log", || {
        let log = server.log();
        let line = log.split_inclusive('\n').find(|line| line.contains("game of tictactoe"))?;
        Some(line.strip_suffix('\n')?.split_once("referee watch ")?.1.to_owned())
    });
    let game = server.finished_game(&id).await;
    assert_eq!(game.outcome.unwrap().reason(), EndReason::Rules);
    assert_eq!(game.labels["demo"], "true");
    assert!(server.log().matches("a demo game of").count() >= 5, "{}", server.log());
    assert!(!server.log().contains("ratings are lost"), "{}", server.log());
    let ladder = run(&["ladder", "demo", "--server", &server.url]).success().stdout;
    assert!(ladder.contains("demo-expert"), "{ladder}");

    signal(server.process_id(), Signal::TERM);
    assert_eq!(server.exit_status().code(), Some(0));
}
