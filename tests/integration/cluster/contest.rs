//! A contest on several nodes.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use referee::Client;

use super::{Cluster, await_cluster};
use crate::support::*;

const FLAGS: &[&str] = &["--config", CONFIG, "--lease", "1s", "--resume-grace", "5s"];

async fn keyed_nodes(cluster: &Cluster, ladder: &str) -> Vec<Server> {
    nodes_with_config(cluster, &contest_config(ladder)).await
}

async fn nodes_with_config(cluster: &Cluster, config: &str) -> Vec<Server> {
    cluster.workdir.write(CONFIG, config);
    let mut nodes = Vec::new();
    for count in 1..=3 {
        nodes.push(cluster.node(FLAGS));
        for node in &nodes {
            await_cluster(&client_with_key(node, ORGANIZER_KEY).await, count).await;
        }
    }
    nodes
}

fn addresses(nodes: &[Server]) -> String {
    Vec::from_iter(nodes.iter().rev().map(|node| node.url.as_str())).join(",")
}

#[tokio::test]
async fn a_key_works_on_every_node_at_once_and_its_revocation_ends_its_streams_on_each() {
    let cluster = Cluster::new();
    let nodes = keyed_nodes(&cluster, "").await;
    let organizer = client_with_key(&nodes[1], ORGANIZER_KEY).await;
    let key = add_team(&organizer, "alice").await;
    let mut streams = Vec::new();
    for node in nodes.iter().rev() {
        let team = client_with_key(node, &key).await;
        let play = PlayStream::try_open(&team, hello("alice")).await.unwrap();
        streams.push((play, Feed::open(&team, filter("nobody", "", &[])).await.unwrap()));
    }
    let game =
        TestGame::try_create(&client_with_key(&nodes[2], &key).await, between(["alice", "random"], basic_request()))
            .await;
    assert_eq!(game.unwrap().created.challenger, "alice");

    revoke(&organizer, "alice").await.unwrap();
    let revoked = Instant::now();
    for (play, mut feed) in streams {
        assert_eq!(play.end().await, "BAD_API_KEY");
        poll_until("the feed to end", async || feed.next().await.err()).await;
    }
    assert!(revoked.elapsed() < Duration::from_secs(2));

    add_team(&organizer, "bob").await;
    client_with_key(&nodes[2], ORGANIZER_KEY)
        .await
        .tournaments()
        .create_tournament(round_robin(&["bob", "random"]))
        .await
        .unwrap();
}

#[tokio::test]
async fn each_game_counts_once_through_a_killed_and_a_stopped_coordinator() {
    const TEAMS: u32 = 20;
    let cluster = Cluster::new();
    let mut nodes = keyed_nodes(&cluster, "timeout = '10s'\njoin_timeout = '10s'\npause = 0").await;
    let organizer = Client::builder(addresses(&nodes)).api_key(ORGANIZER_KEY).connect().await.unwrap();
    let teams = SimulatedTeams::start(&organizer, &addresses(&nodes), TEAMS).await;
    for step in 1..=10 {
        ladder_after(&organizer, 100 * step).await;
        if step == 3 || step == 6 {
            let coordinator =
                await_cluster(&organizer, nodes.len()).await.into_iter().find(|node| node.is_coordinator).unwrap();
            let node = nodes.remove(nodes.iter().position(|node| node.url == coordinator.address).unwrap());
            if step == 3 {
                drop(node);
            } else {
                terminate(node).await;
            }
        }
        if step == 8 {
            revoke(&organizer, &SimulatedTeams::name(7, TEAMS)).await.unwrap();
        }
    }
    teams.stop_joining();
    let ladder =
        ladder_when(&organizer, "the last game", |ladder| ladder.bots_present == 0 && ladder.pairings_in_play == 0)
            .await;
    let results = ladder_games(&organizer, 500).await;
    assert_each_game_counts_once(&ladder, &results, &cluster.run(&["export"]).success().stdout);
    assert!(rank_correlation(&ladder) > 0.9);
}

#[tokio::test]
async fn tables_of_three_finish_their_rotations_through_a_killed_coordinator() {
    let bots = ["north", "south"].map(|name| format!("[bots.{name}]\ncommand = {:?}\n", referee_bot("random")));
    let ladder = "timeout = '1m'\npause = 0\nplayers_per_game = 3\nbots = ['random', 'north', 'south']";
    let config = contest_config(ladder).replace("'tictactoe'", "'leduc'") + &bots.concat();
    let cluster = Cluster::new();
    let mut nodes = nodes_with_config(&cluster, &config).await;
    let organizer = Client::builder(addresses(&nodes)).api_key(ORGANIZER_KEY).connect().await.unwrap();
    let before = ladder_after(&organizer, 4).await.games_played;
    let coordinator = await_cluster(&organizer, 3).await.into_iter().find(|node| node.is_coordinator).unwrap();
    nodes.retain(|node| node.url != coordinator.address);
    await_cluster(&organizer, 2).await;
    let after = ladder_after(&organizer, before).await.games_played;
    ladder_after(&organizer, after + 6).await;

    let results = ladder_games(&organizer, 500).await;
    assert_eq!(BTreeSet::from_iter(results.iter().map(|game| &game.game_id)).len(), results.len());
    for pairing in results.chunks_exact(3) {
        assert_eq!(BTreeSet::from_iter(pairing.iter().map(|game| &game.x_bot)).len(), 3, "{pairing:?}");
    }
}

#[tokio::test]
async fn an_import_brings_keys_and_ratings_and_refuses_to_mix_two_histories() {
    let cluster = Cluster::new();
    cluster.workdir.write(CONFIG, contest_config("pause = '1h'\nbots = ['random', 'minimax']"));
    let (server, organizer) = cluster.workdir.serve_contest(&[]).await;
    let key = add_team(&organizer, "alice").await;
    let ladder = ladder_after(&organizer, 2).await;
    terminate(server).await;
    let import = || cluster.run(&["import", "--store", STORE]);
    import().success();

    cluster.workdir.write(CONFIG, contest_config(""));
    let node = cluster.node(FLAGS);
    let imported = ladder_after(&client_with_key(&node, &key).await, 2).await;
    assert_eq!(imported.standings[0].rating, ladder.standings[0].rating);
    revoke(&client_with_key(&node, ORGANIZER_KEY).await, "alice").await.unwrap();
    import().success();

    let (server, organizer) = cluster.workdir.serve_contest(&[]).await;
    add_team(&organizer, "bob").await;
    terminate(server).await;
    import().assert_fails(1, "another history of \"keys\"");
    refused(list_bots(&client_with_key(&node, &key).await).await, "BAD_API_KEY");
}

#[tokio::test]
async fn moderation_through_any_node_outlasts_the_coordinator() {
    let cluster = Cluster::new();
    let mut nodes = keyed_nodes(&cluster, "pause = '1h'\nbots = ['random', 'minimax']").await;
    let organizer = Client::builder(addresses(&nodes)).api_key(ORGANIZER_KEY).connect().await.unwrap();
    ladder_after(&organizer, 2).await;
    let game = ladder_games(&organizer, 0).await.remove(0).game_id;
    let actions: [&[&str]; 3] = [&["--pause"], &["--void", &game], &["--disqualify", "minimax"]];
    for (node, action) in nodes.iter().zip(actions) {
        run_as(ORGANIZER_KEY, node, &[&["ladder", LADDER], action].concat()).success();
    }
    let coordinator = await_cluster(&organizer, 3).await.into_iter().find(|node| node.is_coordinator).unwrap();
    nodes.retain(|node| node.url != coordinator.address);
    await_cluster(&organizer, 2).await;
    let ladder = ladder_after(&organizer, 2).await;
    assert!(ladder.is_paused);
    assert!(ladder.standings[1].is_disqualified);
    assert!(ladder_games(&organizer, 0).await[0].is_void);
    run_as(ORGANIZER_KEY, &nodes[1], &["ladder", LADDER, "--reinstate", "minimax"]).success();
    assert!(ladder_after(&organizer, 2).await.standings.iter().all(|bot| bot.wins + bot.draws + bot.losses == 1));
}
