//! `WatchResults` through crashes, restores, pruning, damage and migrations.

use referee::proto::{CreateTournamentRequest, GameFilter, WatchResultsRequest};

use super::helpers::{backup_of, copy_secret};
use super::old_formats::{copy_of, expected};
use crate::support::*;

#[tokio::test]
async fn a_reader_gets_each_result_once_although_the_server_is_killed() {
    let workdir = Workdir::in_memory();
    let mut server = workdir.serve(&[]);
    let request = CreateTournamentRequest { games_per_pair: 400, ..round_robin(&["random", "random"]) };
    let tournament = start_tournament(&server, request).await;
    let mut seen = Vec::new();
    let mut cursor = String::new();
    for _ in 0..4 {
        let mut stream = ResultStream::after(&server, &cursor).await.unwrap();
        for _ in 0..30 {
            seen.push(stream.next_game().await.id);
        }
        cursor = stream.cursor;
        server = workdir.crash(server, &[]);
    }
    watch_to_end(&server, &tournament).await;
    seen.extend(results_after(&server, &cursor).await.0);
    assert_are_the_finished_games(&server, &seen).await;
}

#[tokio::test]
async fn a_restored_backup_takes_only_the_cursors_from_before_it_even_if_the_same_game_ends_again() {
    let workdir = Workdir::new();
    let server = workdir.serve(&[]);
    won_game(&server, basic_request()).await;
    let game = game_in_progress(&server).await;
    let (_, before) = results_after(&server, "").await;
    let backup = backup_of(&workdir);
    game.stop().await;
    let (_, after) = results_after(&server, &before).await;

    copy_secret(&workdir, &backup);
    let restored = backup.serve(&[]);
    refused(ResultStream::after(&restored, &after).await, "CURSOR_UNKNOWN");
    game_via(&restored, &game).await.play(&X_WINS[1..]).await;
    refused(ResultStream::after(&restored, &after).await, "CURSOR_UNKNOWN").assert_says("restore");
    assert_eq!(results_after(&restored, &before).await.0, [game.id]);
}

#[tokio::test]
async fn a_cursor_is_refused_once_retain_has_deleted_a_later_result() {
    let workdir = Workdir::new();
    let server = workdir.serve(&[]);
    won_game(&server, basic_request()).await;
    let (_, behind) = results_after(&server, "").await;
    won_game(&server, basic_request()).await;
    let (_, caught_up) = results_after(&server, "").await;

    let server = workdir.crash(server, &["--retain", "1ms"]);
    wait_until("the pruning", async || list_game_ids(&server, in_pages_of(9)).await.is_empty()).await;
    refused(ResultStream::after(&server, &behind).await, "CURSOR_EXPIRED").assert_says("--retain");
    let request = WatchResultsRequest { after_cursor: behind.clone(), allow_gaps: true, ..Default::default() };
    let mut past_the_gap = ResultStream::request(&server.client().await, request).await.unwrap();
    assert!(past_the_gap.catch_up().await.is_empty());
    assert!(results_after(&server, &past_the_gap.cursor).await.0.is_empty());
    let server = workdir.crash(server, &[]);
    let next = won_game(&server, basic_request()).await;
    assert_eq!(results_after(&server, &caught_up).await.0, [next.id.as_str()]);

    // A reader that accepts the gap keeps its place, and its next cursor is an ordinary one.
    let nothing = GameFilter { bot: "nobody".into(), ..Default::default() };
    for (filter, expected) in [(None, vec![next.id]), (Some(nothing), vec![])] {
        let request = WatchResultsRequest { filter, after_cursor: behind.clone(), allow_gaps: true };
        let mut stream = ResultStream::request(&server.client().await, request).await.unwrap();
        assert_eq!(Vec::from_iter(stream.catch_up().await.into_iter().map(|game| game.id)), expected);
        assert!(results_after(&server, &stream.cursor).await.0.is_empty());
    }
}

#[tokio::test]
async fn a_damaged_game_is_logged_and_left_out() {
    let workdir = Workdir::new();
    let server = workdir.serve(&[]);
    let damaged = won_game(&server, basic_request()).await;
    let intact = won_game(&server, basic_request()).await;
    workdir.damage_game(&damaged.id);
    assert_eq!(results_after(&server, "").await.0, [intact.id]);
    await_log(&server, &format!("game {}: a record does not match", damaged.id));
}

#[tokio::test]
async fn the_games_of_older_formats_are_results_in_the_order_of_their_end() {
    for format in [1, 4, 8] {
        let workdir = copy_of(&format!("format-{format}.db"));
        let server = workdir.serve(&[]);
        let mut results = ResultStream::after(&server, "").await.unwrap().catch_up().await;
        let exported = expected(&format!("format-{format}.export.jsonl"));
        let finished: Vec<_> = exported.iter().filter(|game| game["state"] == "GAME_STATE_FINISHED").collect();
        results.truncate(finished.len());
        assert!(finished.iter().all(|game| results.iter().any(|result| game["id"] == *result.id)), "{format}");
        assert!(results.is_sorted_by_key(|game| game.end_time.map(|time| (time.seconds, time.nanos))), "{format}");
    }
}
