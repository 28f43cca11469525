//! `WatchResults`, with a store and without. `store/results.rs` has what depends on the file.

use referee::proto::{CreateGameRequest, CreateTournamentRequest, EndReason, WatchResultsRequest};

use crate::support::*;

fn both_kinds_of_server(workdir: &Workdir, flags: &[&str]) -> [Server; 2] {
    [Server::start(flags), workdir.serve(flags)]
}

#[tokio::test]
async fn results_come_whole_in_the_order_of_their_end_and_then_live() {
    for server in both_kinds_of_server(&Workdir::new(), &[]) {
        let aborted = TestGame::create(&server, with_labels(&[("round", "1")])).await;
        assert_eq!(aborted.get().await.end_time, None);
        let won = won_game(&server, with_labels(&[("round", "2")])).await;
        let mut stream = ResultStream::after(&server, "").await.unwrap();
        assert_eq!(stream.catch_up().await, [won.get().await]);
        let after_first = stream.cursor.clone();

        aborted.stop().await;
        let result = stream.next_game().await;
        assert_eq!(result, aborted.get().await);
        assert_eq!(result.labels["round"], "1");
        assert_eq!(result.outcome.unwrap().reason(), EndReason::Aborted);
        assert_eq!(result.end_time, aborted.events().await.last().unwrap().time);
        assert_eq!(list_games(&won.client).await.unwrap()[1].end_time, result.end_time);

        assert_eq!(results_after(&server, &after_first).await, (vec![aborted.id.clone()], stream.cursor));
        assert_eq!(results_after(&server, "").await.0, [won.id, aborted.id]);
    }
}

#[tokio::test]
async fn a_heartbeat_moves_a_narrow_reader_past_the_games_that_do_not_match() {
    for server in both_kinds_of_server(&Workdir::in_memory(), &[]) {
        let wanted = won_game(&server, with_labels(&[("mine", "yes")])).await;
        let request = CreateTournamentRequest { games_per_pair: 300, ..round_robin(&["random", "random"]) };
        watch_to_end(&server, &start_tournament(&server, request).await).await;

        let mut narrow = ResultStream::try_open(&wanted.client, filter("", "", &[("mine", "yes")]), "").await.unwrap();
        assert_eq!(narrow.catch_up().await, [wanted.get().await]);
        let (all, end) = results_after(&server, "").await;
        assert_are_the_finished_games(&server, &all).await;
        assert_eq!(narrow.cursor, end);
    }
}

#[tokio::test]
async fn a_reader_that_stops_reading_holds_up_no_game_and_misses_none() {
    for server in both_kinds_of_server(&Workdir::in_memory(), &[]) {
        let mut client = small_window_client(&server).await;
        let mut stalled = client.watch_results(WatchResultsRequest::default()).await.unwrap().into_inner();
        let padding = "x".repeat(200);
        let labels = (0..10).map(|key| (key.to_string(), padding.clone())).collect();
        let request = CreateGameRequest { labels, ..basic_request() };
        let mut expected = Vec::new();
        for _ in 0..100 {
            let game = TestGame::create(&server, request.clone()).await;
            game.stop().await;
            expected.push(game.id);
        }

        for id in expected {
            let game = loop {
                let response = tokio::time::timeout(WAIT_TIMEOUT, stalled.message()).await.unwrap().unwrap().unwrap();
                if let Some(referee::proto::watch_results_response::Update::Game(game)) = response.update {
                    break game;
                }
            };
            assert_eq!(game.id, id);
        }
    }
}

#[tokio::test]
async fn a_malformed_cursor_or_another_servers_is_refused() {
    let workdirs = [Workdir::new(), Workdir::new()];
    let servers = both_kinds_of_server(&workdirs[0], &[]);
    for (server, other) in servers.into_iter().zip(both_kinds_of_server(&workdirs[1], &[])) {
        let (_, at_start) = results_after(&server, "").await;
        won_game(&server, basic_request()).await;
        won_game(&other, basic_request()).await;
        let (_, cursor) = results_after(&server, "").await;
        for foreign in [&at_start, &cursor] {
            refused(ResultStream::after(&other, foreign).await, "CURSOR_UNKNOWN").assert_says("another store");
        }
        for malformed in ["1", " ", &cursor[1..], &format!("{cursor}0"), &"f".repeat(64), &"é".repeat(32)] {
            refused(ResultStream::after(&server, malformed).await, "CURSOR_MALFORMED");
        }
    }
}

#[tokio::test]
async fn without_a_store_a_cursor_expires_with_the_next_game_and_a_shutdown_sends_what_it_aborts() {
    let server = Server::start(&["--max-finished", "2", "--shutdown-grace", "0"]);
    let mut cursors = Vec::new();
    let mut ids = Vec::new();
    for _ in 0..4 {
        ids.push(won_game(&server, basic_request()).await.id);
        cursors.push(results_after(&server, "").await.1);
    }
    refused(ResultStream::after(&server, &cursors[0]).await, "CURSOR_EXPIRED");
    assert_eq!(results_after(&server, &cursors[1]).await.0, ids[2..]);

    let mut stream = ResultStream::after(&server, "").await.unwrap();
    assert_eq!(stream.catch_up().await.len(), 2);
    let running = game_in_progress(&server).await;
    terminate(server).await;
    assert_eq!(stream.next_game().await.id, running.id);
    refused(stream.next().await, "SHUTTING_DOWN");
}
