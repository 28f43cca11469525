//! Every call, stream and page, through a node that must forward it to another.

use futures_util::future::join_all;
use referee::Client;
use referee::proto::{
    CancelTournamentRequest, EndReason, GameFilter, GameState, Hello, ListGamesRequest, ListTournamentsRequest, Side,
    TournamentState,
};
use rustix::process::Signal;

use super::{Cluster, await_cluster, metric, page};
use crate::support::*;

#[tokio::test]
async fn a_game_is_played_watched_and_listed_through_every_node() {
    let cluster = Cluster::new();
    let nodes: [_; 3] = cluster.nodes(&[]).await;
    let mut feed = Feed::open(&nodes[0].client().await, GameFilter::default()).await.unwrap();
    let game = TestGame::create(&nodes[1], with_takebacks(1)).await;
    let game_by_node = join_all(nodes.iter().map(|node| game_via(node, &game))).await;
    let watchers = join_all(game_by_node.iter().map(TestGame::spectate)).await;
    for (node, game) in nodes.iter().zip(&game_by_node) {
        let running = ListGamesRequest { state: GameState::Running.into(), ..Default::default() };
        assert_eq!(list_game_ids(node, running).await, [&*game.id]);
        game.assert_refused_without_effect(game.submit(&game.o, "a1", None), "NOT_YOUR_TURN").await;
        game.assert_refused_without_effect(game.submit("a guess", "a1", None), "BAD_SEAT_TOKEN").await;
        page(node, &format!("/api/games/{}/events", game.id), "gameCreated");
        assert!(page(node, &format!("/page/hints/{}", game.id), "\r\n").contains(" 200 "));
    }
    for (text, game) in X_WINS.iter().zip(game_by_node.iter().cycle()) {
        game.play(&[text]).await;
    }

    let log = game.events().await;
    assert_eq!(feed.take(log.len()).await, log);
    for (watcher, game) in watchers.into_iter().zip(&game_by_node) {
        assert_eq!(watcher.events().await, log.clone());
        assert_eq!(game.events().await, log.clone());
        refused(game.submit(&game.o, "c1", None).await, "GAME_OVER");
    }
    assert!(metric(&nodes[2], "forwarded_calls_total") > 0.0);
    assert!(metric(&nodes[2], "forwarded_streams_total") > 0.0);
    let absent = TestGame { id: uuid::Uuid::now_v7().to_string(), ..game };
    refused(absent.try_get().await, "GAME_NOT_FOUND");
}

#[tokio::test]
async fn a_game_is_resigned_or_aborted_through_another_node() {
    let cluster = Cluster::new();
    let [owner, other] = cluster.nodes(&[]).await;
    let resigned = game_via(&other, &game_in_progress(&owner).await).await;
    let aborted = game_via(&other, &game_in_progress(&owner).await).await;
    assert_eq!(resigned.resign(&resigned.x).await.unwrap().winner(), Side::O);
    assert_eq!(aborted.stop().await.reason(), EndReason::Aborted);
}

#[tokio::test]
async fn copies_of_a_request_that_reach_several_nodes_at_once_make_one_game() {
    let cluster = Cluster::new();
    let nodes: [_; 3] = cluster.nodes(&[]).await;
    let clients = join_all(nodes.iter().map(Server::client)).await;
    for number in 0..30 {
        let request = with_request_id(&number.to_string());
        let copies = join_all(clients.iter().map(|client| TestGame::try_create(client, request.clone()))).await;
        let made: Vec<_> = copies.into_iter().map(Result::unwrap).map(|game| (game.id, game.x)).collect();
        assert!(made.iter().all(|game| *game == made[0]), "{made:?}");
    }
    assert_eq!(list_game_ids(&nodes[2], in_pages_of(7)).await.len(), 30);
}

#[tokio::test]
async fn the_coordinators_connected_bots_and_tournaments_are_reachable_through_any_node() {
    let cluster = Cluster::new();
    let [coordinator, second, third] = cluster.nodes(&[]).await;
    let _alice = PlayBot::start(&second.url, with_capacity("alice", 4));
    await_streams(&third, "alice", 1).await;
    let game = create_game_between(&third, ["alice", "random"], basic_request()).await;
    assert_eq!(game.outcome().await.reason(), EndReason::Rules);
    let impostor =
        PlayStream::try_open(&third.client().await, Hello { secret: "a guess".into(), ..hello("alice") }).await;
    assert_eq!(referee::refusal_reason(&impostor.unwrap_err()).as_deref(), Some("BOT_NAME_TAKEN"));

    let id = start_tournament(&second, round_robin(&["alice", "random", "minimax"])).await;
    let tournament = watch_to_end(&third, &id).await;
    assert_eq!(tournament_games(&second, &id).await.len(), tournament.games_total as usize);
    assert_eq!(get_tournament(&coordinator, &id).await.unwrap(), tournament);
    for path in ["/page/overview", "/page/tournaments", &format!("/page/tournaments/{id}")] {
        page(&third, path, &id);
    }
    page(&third, "/page/overview", &second.url);
    page(&third, "/page/results", &game.id);

    let _silent = PlayStream::open(&second, hello("silent")).await;
    let created = create_tournament(&third, round_robin(&["silent", "random"])).await.unwrap();
    let tournament_id = created.tournament.unwrap().id;
    let mut tournaments = second.client().await.tournaments();
    let request = CancelTournamentRequest { tournament_id, ..Default::default() };
    let request = CancelTournamentRequest { organizer_token: created.organizer_token, ..request };
    tournaments.cancel_tournament(request).await.unwrap();
    let all = tournaments.list_tournaments(ListTournamentsRequest::default()).await.unwrap().into_inner().tournaments;
    assert_eq!(
        Vec::from_iter(all.iter().map(|tournament| tournament.state())),
        [TournamentState::Cancelled, TournamentState::Finished]
    );
}

#[tokio::test]
async fn the_next_coordinator_finishes_a_tournament_of_tables() {
    let cluster = Cluster::new();
    let [coordinator, second] = cluster.nodes(&[]).await;
    let late = Hello { all_kinds: true, ..hello("late") };
    drop(PlayStream::open(&coordinator, late.clone()).await);
    await_streams(&second, "late", 0).await;
    let request = referee::proto::CreateTournamentRequest {
        rules: "leduc".into(),
        players_per_game: 3,
        join_timeout: Some(LONG_LIMIT.into()),
        ..round_robin(&["late", "random", "random", "random"])
    };
    let id = start_tournament(&second, request).await;
    let has_played = async |count| get_tournament(&second, &id).await.is_ok_and(|now| now.games_played == count);
    wait_until("the table that is present", async || has_played(3).await).await;

    drop(coordinator);
    wait_until("the next coordinator", async || has_played(3).await).await;
    let _late = PlayBot::start(&second.url, late);
    let tournament = watch_to_end(&second, &id).await;
    assert_eq!(tournament.state(), TournamentState::Finished);
    assert!(tournament.standings.iter().all(|own| own.played == 9 && own.forfeits == 0 && own.mean_points.is_some()));
}

#[tokio::test]
async fn keys_and_tls_apply_to_a_forwarded_call() {
    let cluster = Cluster::new();
    let files = Certificates::new("127.0.0.1");
    let [certificate, key, authority] = ["cert.pem", "key.pem", "ca.pem"].map(|name| files.path(name));
    let flags = ["--tls-cert", &certificate, "--tls-key", &key, "--peer-ca-cert", &authority];
    let keys = format!("organizer:{ORGANIZER_KEY},spectator:{SPECTATOR_KEY}");
    let nodes = [(); 2].map(|()| Server::spawn(cluster.command(&flags).env("REFEREE_API_KEYS", &keys)));
    let connect = async |node: usize, key: &str| {
        let builder = Client::builder(&nodes[node].url).ca_certificate(std::fs::read(&authority).unwrap());
        let builder = if key.is_empty() { builder } else { builder.api_key(key) };
        builder.connect().await.unwrap()
    };
    await_cluster(&connect(1, SPECTATOR_KEY).await, 2).await;

    let game = TestGame::try_create(&connect(0, ORGANIZER_KEY).await, basic_request()).await.unwrap();
    let through_the_other = async |key| TestGame { client: connect(1, key).await, ..game.clone() };
    through_the_other("").await.submit(&game.x, "b2", Some(0)).await.unwrap();
    refused(through_the_other("").await.try_get().await, "BAD_API_KEY");
    refused(through_the_other(SPECTATOR_KEY).await.abort("", "").await, "ROLE_NOT_ALLOWED");
    through_the_other(ORGANIZER_KEY).await.abort("", "").await.unwrap();
}

#[tokio::test]
async fn a_caller_without_the_secret_cannot_pose_as_a_node() {
    let cluster = Cluster::new();
    let [node] = cluster.nodes(&[]).await;
    for proof in ["", &"0".repeat(64)] {
        let mut client = tonic::client::Grpc::new(channel(&node).await);
        let mut request = tonic::Request::new(());
        request.metadata_mut().insert("referee-peer", proof.parse().unwrap());
        client.ready().await.unwrap();
        let path = "/referee.peer.v1.PeerService/Answer";
        let codec = tonic_prost::ProstCodec::<(), ()>::default();
        refused(client.unary(request, path.parse().unwrap(), codec).await, "ROLE_NOT_ALLOWED");
    }
}

#[tokio::test]
async fn a_stream_follows_its_game_from_a_node_that_leaves_and_then_from_one_that_dies() {
    let cluster = Cluster::new();
    // No lease can expire before the test times out.
    let [first] = cluster.nodes(&["--lease", "10m"]).await;
    let game = game_in_progress(&first).await;
    let second = cluster.node(&["--lease", "1s"]);
    await_cluster(&second.client().await, 2).await;
    let watcher = game_via(&second, &game).await.spectate().await;
    terminate(first).await;
    game_via(&second, &game).await.play(&X_WINS[1..]).await;
    assert_eq!(watcher.events().await, game_via(&second, &game).await.events().await);

    let game = game_in_progress(&second).await;
    let third = cluster.node(&["--lease", "3s"]);
    await_cluster(&third.client().await, 2).await;
    let game = game_via(&third, &game).await;
    let watcher = game.spectate().await;
    drop(second);
    await_cluster(&game.client, 1).await;
    game.play(&X_WINS[1..]).await;
    assert_eq!(watcher.events().await, game.events().await);
    assert_eq!(["takeovers_total", "games_adopted_total"].map(|name| metric(&third, name)), [1.0; 2]);
}

#[tokio::test]
async fn a_player_whose_node_is_silent_is_given_longer_to_join() {
    let cluster = Cluster::new();
    let [owner, other] = cluster.nodes(&["--lease", "1m"]).await;
    let limit = std::time::Duration::from_secs(1);
    signal(other.process_id(), Signal::STOP);
    let game = TestGame::create(&owner, with_join_timeout(limit)).await;
    // A node renews its lease four times a second.
    let renewals = metric(&owner, "lease_renewals_total");
    wait_until_blocking("twice the limit", || metric(&owner, "lease_renewals_total") > renewals + 8.0);
    assert_eq!(game.get().await.state(), GameState::Waiting);
    signal(other.process_id(), Signal::CONT);
    assert_eq!(game.outcome().await.reason(), EndReason::NoShow);
}

#[tokio::test]
async fn a_feed_that_another_node_refuses_says_that_it_fell_behind() {
    let cluster = Cluster::new();
    let [open] = cluster.nodes(&[]).await;
    let _full = cluster.node(&["--max-streams", "1"]);
    let client = open.client().await;
    await_cluster(&client, 2).await;
    let _first = Feed::open(&client, GameFilter::default()).await.unwrap();
    assert_eq!(Feed::open(&client, GameFilter::default()).await.unwrap().until_behind().await, []);
}

#[tokio::test]
async fn callers_who_give_up_early_leave_nothing_behind_on_either_node() {
    let cluster = Cluster::new();
    let [owner, other] = cluster.nodes(&[]).await;
    let game = game_via(&other, &game_in_progress(&owner).await).await;
    let give_up = async |number: u64| {
        let calls =
            async { tokio::join!(game.try_get(), game.watch("", 0), Feed::open(&game.client, GameFilter::default())) };
        let _ = tokio::time::timeout(std::time::Duration::from_millis(number % 5), calls).await;
    };
    for round in 0..50 {
        join_all((round..round + 5).map(give_up)).await;
    }
    game.play(&X_WINS[1..]).await;
    wait_until("the streams to end", async || metric(&owner, "streams") + metric(&other, "streams") == 0.0).await;
}

#[tokio::test]
async fn commands_take_several_addresses_and_fail_over_to_the_next() {
    let cluster = Cluster::new();
    let [first, second] = cluster.nodes(&["--lease", "1s"]).await;
    let both = format!("{},{}", first.url, second.url);
    let shown = run(&["nodes", "--server", &both]).success().stdout;
    let states: Vec<_> =
        [&first, &second].map(|node| shown.lines().find(|line| line.contains(&node.url)).unwrap()).into();
    assert!(states[0].ends_with("ready, coordinator"), "{shown}");
    assert!(states[1].ends_with("ready"), "{shown}");

    let alice = ConnectProcess::start(&both, "alice", &[], &referee_bot("random"));
    alice.process.wait_for_stderr("connected as").await;
    let game = game_in_progress(&first).await;
    let mut watch = Process::start(&mut referee(&["watch", &game.id, "--server", &both]));
    watch.wait_for_stdout("a1").await;
    drop(first);
    await_cluster(&second.client().await, 1).await;
    game_via(&second, &game).await.play(&X_WINS[1..]).await;
    assert!(watch.finish().await.success().last_line().contains("wins"));
    await_streams(&second, "alice", 1).await;
    assert_eq!(
        play(&["alice", "random", "--timeout", "10m", "--server", &both]).outcome.unwrap().reason(),
        EndReason::Rules
    );
}
