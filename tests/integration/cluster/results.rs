//! `WatchResults` and `traceparent` in a cluster.

use referee::proto::CreateTournamentRequest;

use super::Cluster;
use crate::support::*;

#[tokio::test]
async fn a_reader_gets_each_nodes_results_once_through_a_takeover() {
    let cluster = Cluster::new();
    let [first, second, third] = cluster.nodes(&["--lease", "2s"]).await;
    let mut on_second = ResultStream::after(&second, "").await.unwrap();
    assert_eq!(on_second.catch_up().await, []);
    let elsewhere = won_game(&third, basic_request()).await;
    assert_eq!(on_second.next().await.unwrap(), Some(elsewhere.get().await));

    let orphan = game_in_progress(&first).await;
    let request = CreateTournamentRequest { games_per_pair: 200, ..round_robin(&["random", "random"]) };
    let tournament = start_tournament(&first, request).await;
    let mut on_first = ResultStream::after(&first, "").await.unwrap();
    let mut moved = Vec::new();
    for _ in 0..20 {
        moved.push(on_first.next_game().await.id);
    }
    drop(first);
    game_via(&third, &orphan).await.play(&X_WINS[1..]).await;
    watch_to_end(&third, &tournament).await;

    moved.extend(results_after(&third, &on_first.cursor).await.0);
    assert_are_the_finished_games(&third, &moved).await;
    for id in &moved[1..] {
        assert_eq!(&on_second.next_game().await.id, id);
    }
}

#[tokio::test]
async fn a_files_cursors_go_on_after_its_import() {
    let cluster = Cluster::new();
    let server = cluster.workdir.serve(&[]);
    won_game(&server, basic_request()).await;
    let (_, cursor) = results_after(&server, "").await;
    let unread = won_game(&server, basic_request()).await;
    let running = game_in_progress(&server).await;
    terminate(server).await;
    cluster.run(&["import", "--store", STORE]).success();

    let [node] = cluster.nodes(&[]).await;
    game_via(&node, &running).await.stop().await;
    cluster.run(&["import", "--store", STORE]).success();
    assert_eq!(results_after(&node, &cursor).await.0, [unread.id, running.id]);
    assert_are_the_finished_games(&node, &results_after(&node, "").await.0).await;
}

#[tokio::test]
async fn an_import_into_a_database_with_results_adds_new_ones() {
    let cluster = Cluster::new();
    let server = cluster.workdir.serve(&[]);
    let imported = won_game(&server, basic_request()).await;
    let (_, of_file) = results_after(&server, "").await;
    terminate(server).await;

    let [node] = cluster.nodes(&[]).await;
    won_game(&node, basic_request()).await;
    let (_, of_database) = results_after(&node, "").await;
    cluster.run(&["import", "--store", STORE]).success();
    assert_eq!(results_after(&node, &of_database).await.0, [imported.id]);
    refused(ResultStream::after(&node, &of_file).await, "CURSOR_UNKNOWN");
}

#[tokio::test]
async fn a_traceparent_is_forwarded_with_its_call() {
    let cluster = Cluster::new();
    let [coordinator, other] = cluster.nodes(&[]).await;
    let mut client = other.client().await;
    let request = with_traceparent(TRACEPARENT, round_robin(&["random", "random"]));
    let tournament = client.tournaments().create_tournament(request).await.unwrap().into_inner().tournament.unwrap();
    await_traced_line(&coordinator, &tournament.id).await;
    await_traced_line(&coordinator, &tournament_games(&other, &tournament.id).await[0].game_id).await;

    let first = referee::proto::play_request::Message::Hello(hello("alice"));
    let requests = futures_util::stream::iter([referee::proto::PlayRequest { message: Some(first) }]);
    let _replies = client.play(with_traceparent(TRACEPARENT, requests)).await.unwrap();
    await_traced_line(&coordinator, "the bot has connected").await;
}
