//! What a key with the role `team` may do, and how its challenges are limited.

use referee::Client;
use referee::proto::play_request::Message;
use referee::proto::{
    BotFailure, CreateGameRequest, CreateKeyRequest, CreateTournamentRequest, EndReason, GetGameRequest,
    GetTournamentRequest, Hello, KeyLimits, Player, Role, SeatId, Side, TournamentState,
};

use super::{new_team, workdir_with};
use crate::support::*;

async fn connect(team: &Client, name: &str, accepts_challenges: bool) -> PlayStream {
    PlayStream::try_open(team, Hello { accepts_challenges, ..hello(name) }).await.unwrap()
}

async fn try_challenge(team: &Client, bots: [&str; 2]) -> Result<TestGame, referee::proto::Status> {
    TestGame::try_create(team, between(bots, basic_request())).await
}

#[tokio::test]
async fn a_team_challenges_only_a_built_in_or_a_willing_bot_with_its_own() {
    let workdir = workdir_with("");
    let (server, organizer) = workdir.serve_contest(&["--bot", "house=true"]).await;
    let alice = new_team(&server, &organizer, "alice").await;
    let bob = new_team(&server, &organizer, "bob").await;
    refused(PlayStream::try_open(&alice, hello("bob")).await, "ROLE_NOT_ALLOWED").assert_says("as \"alice\"");
    let mut own = connect(&alice, "alice", false).await;
    let _unwilling = connect(&bob, "bob", false).await;
    for opponent in ["bob", "house"] {
        refused(try_challenge(&alice, ["alice", opponent]).await.map(drop), "CHALLENGE_REFUSED").assert_says(opponent);
    }
    let usual = || between(["alice", "random"], basic_request());
    for request in [
        between(["bob", "random"], basic_request()),
        between(["random", "random"], basic_request()),
        between(["alice", ""], basic_request()),
        CreateGameRequest { seed: Some(1), ..usual() },
        CreateGameRequest { labels: [("ladder".into(), "main".into())].into(), ..usual() },
        CreateGameRequest { player2: Some(Player { name: "bob".into(), ..bot("random").unwrap() }), ..usual() },
    ] {
        refused(TestGame::try_create(&alice, request).await.map(drop), "ROLE_NOT_ALLOWED");
    }
    assert_eq!(list_games(&alice).await.unwrap(), []);

    let willing = connect(&bob, "bob", true).await;
    let game = try_challenge(&alice, ["alice", "bob"]).await.unwrap();
    assert_eq!(game.created.challenger, "alice");
    assert_eq!(game.created.ladder, "");
    assert_eq!(game.organizer, "");
    let turn = own.turn().await;
    assert_eq!(turn.opponent, "bob");
    refused(game.abort("", "").await, "ROLE_NOT_ALLOWED");
    willing.send(resignation(seat_id(&game.id, Side::O)));
    assert_eq!(game.outcome().await.winning_player, 1);
    assert_eq!(ladder_after(&alice, 0).await.standings, []);
}

#[tokio::test]
async fn a_team_sees_its_own_bots_stderr_and_nobody_elses() {
    let workdir = workdir_with("");
    let (server, organizer) = workdir.serve_contest(&[]).await;
    let mut teams = Vec::new();
    let mut streams = Vec::new();
    for name in ["alice", "bob", "carol"] {
        let client = new_team(&server, &organizer, name).await;
        let feed = Feed::open(&client, Default::default()).await.unwrap();
        streams.push(connect(&client, name, true).await);
        teams.push((name, feed, client));
    }
    // The players' names are swapped, because only the bot in a seat may decide who sees its stderr.
    let player = |name: &str, bot: &str| Some(Player { name: name.into(), bot: bot.into(), ..Default::default() });
    let request =
        CreateGameRequest { player1: player("bob", "alice"), player2: player("alice", "bob"), ..basic_request() };
    let game = TestGame::try_create(&organizer, request).await.unwrap();
    streams[0].turn().await;
    let stderr = "alice's plan".into();
    streams[0].send(Message::Move(referee::proto::BotMove {
        game_id: game.id.clone(),
        ply: 0,
        r#move: "a1".into(),
        stderr,
        ..Default::default()
    }));
    streams[1].turn().await;
    let seat = Some(SeatId { game_id: game.id.clone(), ..Default::default() });
    streams[1].send(Message::Failure(BotFailure { seat, stderr: "bob's plan".into(), ..Default::default() }));
    let count = game.events().await.len();
    for (name, feed, client) in &mut teams {
        let got = client.get_game(GetGameRequest { game_id: game.id.clone(), ..Default::default() }).await.unwrap();
        let watched = TestGame { client: client.clone(), ..game.clone() }.events().await;
        for seen in [format!("{got:?}"), format!("{watched:?}"), format!("{:?}", feed.take(count).await)] {
            let plans = ["alice", "bob"].map(|owner| seen.contains(&format!("{owner}'s plan")));
            assert_eq!(plans, [*name == "alice", *name == "bob"], "{name}");
        }
    }
}

#[tokio::test]
async fn a_keys_live_games_are_limited_through_a_restart_and_a_retry_is_no_new_game() {
    let workdir = workdir_with("");
    let (server, organizer) = workdir.serve_contest(&["--max-team-games", "2"]).await;
    let own_limit = Some(KeyLimits { max_games: Some(0), ..Default::default() });
    let bob = add_key(&organizer, CreateKeyRequest { limits: own_limit, ..new_key("bob", Role::Team) }).await.unwrap();
    refused(try_challenge(&client_with_key(&server, &bob).await, ["bob", "random"]).await.map(drop), "LIMIT_REACHED");
    let key = add_team(&organizer, "alice").await;
    let create = async |server: &Server, id: &str| {
        TestGame::try_create(&client_with_key(server, &key).await, between(["alice", "random"], with_request_id(id)))
            .await
    };
    let first = create(&server, "1").await.unwrap();
    create(&server, "2").await.unwrap();

    drop(server);
    let (server, organizer) = workdir.serve_contest(&["--max-team-games", "2"]).await;
    let refusal = refused(create(&server, "3").await.map(drop), "LIMIT_REACHED");
    assert!(refusal.has_retry_info);
    assert_eq!(refusal.metadata["limit"], "max-team-games");
    assert_eq!(create(&server, "1").await.unwrap().id, first.id);
    TestGame { client: organizer, ..first }.stop().await;
    create(&server, "3").await.unwrap();
}

#[tokio::test]
async fn a_ladder_aborts_the_challenges_in_its_way_and_no_more() {
    let workdir = workdir_with("timeout = '10m'\npause = '1h'");
    let (server, organizer) = workdir.serve_contest(&[]).await;
    let alice = new_team(&server, &organizer, "alice").await;
    let bob = new_team(&server, &organizer, "bob").await;
    let mut busy = PlayStream::try_open(&alice, Hello { capacity: 2, ..on_the_ladder("alice") }).await.unwrap();
    let mut challenges = Vec::new();
    for index in 0..3 {
        challenges.push(try_challenge(&alice, ["alice", "random"]).await.unwrap());
        if index < 2 {
            busy.turn().await;
        }
    }
    let _rival = PlayStream::try_open(&bob, on_the_ladder("bob")).await.unwrap();
    assert_eq!(outcome_summary(&challenges[1].outcome().await), (Side::Unspecified, EndReason::Aborted, "seat_needed"));
    let is_rated =
        async || list_games(&organizer).await.unwrap().into_iter().find(|game| game.ladder == LADDER)?.current_turn;
    poll_until("the ladder's game to start", is_rated).await;
    for untouched in [&challenges[0], &challenges[2]] {
        assert_eq!(untouched.get().await.outcome, None);
    }
}

#[tokio::test]
async fn a_tournament_takes_a_team_that_has_never_connected_and_aborts_a_challenge_for_its_seat() {
    let workdir = workdir_with("");
    let (server, organizer) = workdir.serve_contest(&[]).await;
    let alice = new_team(&server, &organizer, "alice").await;
    add_team(&organizer, "bob").await;
    let mut stream = connect(&alice, "alice", false).await;
    let in_the_way = try_challenge(&alice, ["alice", "random"]).await.unwrap();
    stream.turn().await;
    let create = async |bots| {
        let request = CreateTournamentRequest { join_timeout: millis(50), games_per_pair: 1, ..round_robin(bots) };
        organizer.tournaments().create_tournament(request).await
    };
    refused(create(&["alice", "nobody"]).await, "UNKNOWN_BOT");
    let tournament_id = create(&["alice", "random", "bob"]).await.unwrap().into_inner().tournament.unwrap().id;
    assert!(in_the_way.outcome().await.message.contains("needed one of its bots"));
    stream.game_over().await;
    let turn = stream.turn().await;
    stream.send(resignation(seat_id(&turn.game_id, turn.side())));

    let request = GetTournamentRequest { tournament_id, ..Default::default() };
    let get = async || alice.tournaments().get_tournament(request.clone()).await.unwrap().into_inner().tournament;
    poll_until("its end", async || get().await.filter(|tournament| tournament.state() == TournamentState::Finished))
        .await;
    let games = list_games(&organizer).await.unwrap();
    assert_eq!(games.iter().filter(|game| game.outcome.as_ref().unwrap().reason() == EndReason::NoShow).count(), 2);
}

#[tokio::test]
async fn a_team_challenges_with_play_and_is_told_when_it_names_no_bot() {
    let server = keyed_server(&[]);
    let _carol = ConnectProcess::start(
        &server.url,
        "carol",
        &["--api-key", TEAM_KEY],
        &format!("exec {}", referee_bot("minimax")),
    );
    let team = client_with_key(&server, TEAM_KEY).await;
    wait_until("carol", async || list_bots(&team).await.unwrap().iter().any(|bot| bot.name == "carol")).await;
    let play =
        |opponent| run(&["play", "carol", opponent, "--timeout", "1m", "--server", &server.url, "--api-key", TEAM_KEY]);
    assert!(play("minimax").success().last_line().contains("a draw"));
    play("minimux").assert_fails(1, "`referee bots`");
}

#[tokio::test]
async fn a_configured_bot_cannot_take_a_stored_teams_name() {
    let workdir = workdir_with("");
    let (server, organizer) = workdir.serve_contest(&[]).await;
    add_team(&organizer, "alice").await;
    drop(server);
    let mut server = Process::start(&mut workdir.serve_command(STORE, &["--config", CONFIG, "--bot", "alice=true"]));
    server.finish().await.assert_fails(1, "rename the bot");
}
