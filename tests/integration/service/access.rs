//! A server with API keys: who may call what, and who sees what.

use std::collections::BTreeSet;

use referee::Client;
use referee::proto::{
    self, CreateGameRequest, EndReason, GameFilter, GetGameRequest, Hello, ListRulesRequest, RefereeServiceClient,
    Status,
};
use tonic_health::pb::health_check_response::ServingStatus;

use crate::support::*;

const OK: &str = "OK";
const KEY: &str = "BAD_API_KEY";
const ROLE: &str = "ROLE_NOT_ALLOWED";
const NO_TOURNAMENT: &str = "TOURNAMENT_NOT_FOUND";
const NO_LADDER: &str = "LADDER_NOT_FOUND";
const SEAT: &str = "BAD_SEAT_TOKEN";
const ABORT: &str = "BAD_ORGANIZER_TOKEN";

/// Which of a game's tokens goes with a call.
#[derive(Clone, Copy, Debug)]
enum Token {
    Absent,
    Own,
    OfAnotherGame,
}

/// For each call, the expected answer to no key, a wrong key, a spectator, a bot, an organizer, a team and a service.
const TABLE: &[(&str, Token, [&str; 7])] = &[
    ("CreateGame", Token::Absent, [KEY, KEY, ROLE, ROLE, OK, ROLE, OK]),
    ("SubmitMove", Token::Absent, [SEAT, KEY, SEAT, SEAT, SEAT, SEAT, SEAT]),
    ("SubmitMove", Token::Own, [OK, KEY, OK, OK, OK, OK, OK]),
    ("SubmitMove", Token::OfAnotherGame, [SEAT, KEY, SEAT, SEAT, SEAT, SEAT, SEAT]),
    ("WatchGame", Token::Absent, [KEY, KEY, OK, ROLE, OK, OK, OK]),
    ("WatchGame", Token::Own, [OK, KEY, OK, OK, OK, OK, OK]),
    ("WatchGame", Token::OfAnotherGame, [SEAT, KEY, SEAT, SEAT, SEAT, SEAT, SEAT]),
    ("GetGame", Token::Absent, [KEY, KEY, OK, ROLE, OK, OK, OK]),
    ("GetGame", Token::Own, [OK, KEY, OK, OK, OK, OK, OK]),
    ("GetGame", Token::OfAnotherGame, [SEAT, KEY, SEAT, SEAT, SEAT, SEAT, SEAT]),
    ("Resign", Token::Absent, [SEAT, KEY, SEAT, SEAT, SEAT, SEAT, SEAT]),
    ("Resign", Token::Own, [OK, KEY, OK, OK, OK, OK, OK]),
    ("Resign", Token::OfAnotherGame, [SEAT, KEY, SEAT, SEAT, SEAT, SEAT, SEAT]),
    ("AbortGame", Token::Absent, [KEY, KEY, ROLE, ROLE, OK, ROLE, ROLE]),
    ("AbortGame", Token::Own, [OK, KEY, OK, OK, OK, OK, OK]),
    ("AbortGame", Token::OfAnotherGame, [ABORT, KEY, ABORT, ABORT, OK, ABORT, ABORT]),
    ("ListRules", Token::Absent, [KEY, KEY, OK, OK, OK, OK, OK]),
    ("ListGames", Token::Absent, [KEY, KEY, OK, ROLE, OK, OK, OK]),
    ("ListBots", Token::Absent, [KEY, KEY, OK, ROLE, OK, OK, OK]),
    ("ListNodes", Token::Absent, [KEY, KEY, OK, ROLE, OK, ROLE, ROLE]),
    ("WatchGames", Token::Absent, [KEY, KEY, OK, ROLE, OK, OK, OK]),
    ("WatchResults", Token::Absent, [KEY, KEY, OK, ROLE, OK, OK, OK]),
    ("Play", Token::Absent, [KEY, KEY, ROLE, OK, ROLE, OK, ROLE]),
    // These calls are empty or name no tournament, so an authorized call fails for another reason.
    ("CreateTournament", Token::Absent, [KEY, KEY, ROLE, ROLE, "INVALID_FIELD", ROLE, "INVALID_FIELD"]),
    ("GetTournament", Token::Absent, [KEY, KEY, NO_TOURNAMENT, ROLE, NO_TOURNAMENT, NO_TOURNAMENT, NO_TOURNAMENT]),
    ("ListTournaments", Token::Absent, [KEY, KEY, OK, ROLE, OK, OK, OK]),
    (
        "ListTournamentGames",
        Token::Absent,
        [KEY, KEY, NO_TOURNAMENT, ROLE, NO_TOURNAMENT, NO_TOURNAMENT, NO_TOURNAMENT],
    ),
    ("WatchTournament", Token::Absent, [KEY, KEY, NO_TOURNAMENT, ROLE, NO_TOURNAMENT, NO_TOURNAMENT, NO_TOURNAMENT]),
    ("CancelTournament", Token::Absent, [KEY, KEY, ROLE, ROLE, NO_TOURNAMENT, ROLE, ROLE]),
    ("CreateKey", Token::Absent, [KEY, KEY, ROLE, ROLE, "INVALID_FIELD", ROLE, ROLE]),
    ("ListKeys", Token::Absent, [KEY, KEY, ROLE, ROLE, OK, ROLE, ROLE]),
    ("RotateKey", Token::Absent, [KEY, KEY, ROLE, ROLE, "KEYS_FIXED", ROLE, ROLE]),
    ("RevokeKey", Token::Absent, [KEY, KEY, ROLE, ROLE, "KEYS_FIXED", ROLE, ROLE]),
    ("ListLadders", Token::Absent, [KEY, KEY, OK, ROLE, OK, OK, OK]),
    ("GetLadder", Token::Absent, [KEY, KEY, NO_LADDER, ROLE, NO_LADDER, NO_LADDER, NO_LADDER]),
    ("GetLadderBot", Token::Absent, [KEY, KEY, NO_LADDER, ROLE, NO_LADDER, NO_LADDER, NO_LADDER]),
    ("ListLadderGames", Token::Absent, [KEY, KEY, NO_LADDER, ROLE, NO_LADDER, NO_LADDER, NO_LADDER]),
    ("DisqualifyBot", Token::Absent, [KEY, KEY, ROLE, ROLE, NO_LADDER, ROLE, ROLE]),
    ("ReinstateBot", Token::Absent, [KEY, KEY, ROLE, ROLE, NO_LADDER, ROLE, ROLE]),
    ("VoidLadderGame", Token::Absent, [KEY, KEY, ROLE, ROLE, "GAME_NOT_FOUND", ROLE, ROLE]),
    ("PauseLadder", Token::Absent, [KEY, KEY, ROLE, ROLE, NO_LADDER, ROLE, ROLE]),
    ("ResumeLadder", Token::Absent, [KEY, KEY, ROLE, ROLE, NO_LADDER, ROLE, ROLE]),
];

/// With `--public`, a caller with no key or a bot's gets a spectator's answer to these, and to no others.
const PUBLIC: &[&str] = &[
    "WatchGame",
    "GetGame",
    "ListRules",
    "ListGames",
    "ListBots",
    "WatchGames",
    "WatchResults",
    "GetTournament",
    "ListTournaments",
    "ListTournamentGames",
    "WatchTournament",
    "ListLadders",
    "GetLadder",
    "GetLadderBot",
    "ListLadderGames",
];

/// Calls as `game.client`, with the tokens that `game` holds.
async fn call(rpc: &str, game: &TestGame) -> Result<(), Status> {
    let mut client = game.client.clone();
    match rpc {
        "CreateGame" => client.create_game(basic_request()).await.map(drop),
        "SubmitMove" => game.submit(&game.x, "b2", None).await.map(drop),
        "WatchGame" => game.watch(&game.x, 0).await.map(drop),
        "GetGame" => client
            .get_game(GetGameRequest { game_id: game.id.clone(), seat_token: game.x.clone(), view_as: 0 })
            .await
            .map(drop),
        "Resign" => game.resign(&game.x).await.map(drop),
        "AbortGame" => game.abort(&game.organizer, "").await.map(drop),
        "ListRules" => client.list_rules(ListRulesRequest {}).await.map(drop),
        "ListGames" => list_games(&client).await.map(drop),
        "ListBots" => list_bots(&client).await.map(drop),
        "ListNodes" => client.list_nodes(proto::ListNodesRequest {}).await.map(drop),
        "WatchGames" => Feed::open(&client, GameFilter::default()).await.map(drop),
        "WatchResults" => ResultStream::try_open(&client, GameFilter::default(), "").await.map(drop),
        "Play" => match PlayStream::try_open(&client, hello("alice")).await {
            // A team may connect only under its own name.
            Err(status) if status.message().contains("must connect as") => {
                PlayStream::try_open(&client, hello("carol")).await.map(drop)
            }
            answer => answer.map(drop),
        },
        "CreateKey" => client.keys().create_key(proto::CreateKeyRequest::default()).await.map(drop),
        "ListKeys" => client.keys().list_keys(proto::ListKeysRequest::default()).await.map(drop),
        "RotateKey" => client.keys().rotate_key(proto::RotateKeyRequest::default()).await.map(drop),
        "RevokeKey" => client.keys().revoke_key(proto::RevokeKeyRequest::default()).await.map(drop),
        "ListLadders" => client.ladders().list_ladders(proto::ListLaddersRequest::default()).await.map(drop),
        "GetLadder" => client.ladders().get_ladder(proto::GetLadderRequest::default()).await.map(drop),
        "GetLadderBot" => client.ladders().get_ladder_bot(proto::GetLadderBotRequest::default()).await.map(drop),
        "ListLadderGames" => {
            client.ladders().list_ladder_games(proto::ListLadderGamesRequest::default()).await.map(drop)
        }
        "DisqualifyBot" => client.ladders().disqualify_bot(proto::DisqualifyBotRequest::default()).await.map(drop),
        "ReinstateBot" => client.ladders().reinstate_bot(proto::ReinstateBotRequest::default()).await.map(drop),
        "VoidLadderGame" => client.ladders().void_ladder_game(proto::VoidLadderGameRequest::default()).await.map(drop),
        "PauseLadder" => client.ladders().pause_ladder(proto::PauseLadderRequest::default()).await.map(drop),
        "ResumeLadder" => client.ladders().resume_ladder(proto::ResumeLadderRequest::default()).await.map(drop),
        "CreateTournament" => {
            client.tournaments().create_tournament(proto::CreateTournamentRequest::default()).await.map(drop)
        }
        "GetTournament" => client.tournaments().get_tournament(proto::GetTournamentRequest::default()).await.map(drop),
        "ListTournaments" => {
            client.tournaments().list_tournaments(proto::ListTournamentsRequest::default()).await.map(drop)
        }
        "ListTournamentGames" => {
            client.tournaments().list_tournament_games(proto::ListTournamentGamesRequest::default()).await.map(drop)
        }
        "WatchTournament" => {
            client.tournaments().watch_tournament(proto::WatchTournamentRequest::default()).await.map(drop)
        }
        "CancelTournament" => {
            client.tournaments().cancel_tournament(proto::CancelTournamentRequest::default()).await.map(drop)
        }
        _ => panic!("there is no call for {rpc}"),
    }
}

fn seen_by(game: &TestGame, client: &Client) -> TestGame {
    TestGame { client: client.clone(), ..game.clone() }
}

#[test]
fn the_table_has_a_row_for_every_rpc() {
    let proto = [
        include_str!("../../../proto/referee/v1/referee.proto"),
        include_str!("../../../proto/referee/v1/tournament.proto"),
        include_str!("../../../proto/referee/v1/contest.proto"),
    ]
    .concat();
    // A bot serves PlayerService; any other service is the referee's.
    let served = proto.split("\nservice ").skip(1).filter(|service| !service.starts_with("PlayerService "));
    let rpcs = served.flat_map(str::lines).filter_map(|line| line.trim().strip_prefix("rpc ")?.split('(').next());
    assert_eq!(rpcs.collect::<BTreeSet<_>>(), TABLE.iter().map(|row| row.0).collect());
}

#[tokio::test]
async fn every_rpc_answers_no_key_a_wrong_key_and_each_role_as_the_table_says() {
    assert_table_holds(false).await;
}

#[tokio::test]
async fn the_public_flag_lets_anyone_read_and_changes_nothing_else() {
    assert_table_holds(true).await;
}

async fn assert_table_holds(is_public: bool) {
    let server = keyed_server(if is_public { &["--public"] } else { &[] });
    let organizer = client_with_key(&server, ORGANIZER_KEY).await;
    let mut callers = vec![("no key", server.client().await)];
    for key in [WRONG_KEY, SPECTATOR_KEY, BOT_KEY, OTHER_ORGANIZER_KEY, TEAM_KEY, SERVICE_KEY] {
        callers.push((key, client_with_key(&server, key).await));
    }
    let other = TestGame::try_create(&organizer, basic_request()).await.unwrap();
    for &(rpc, token, mut answers) in TABLE {
        if is_public && PUBLIC.contains(&rpc) {
            let [no_key, _, spectator, bot_key, ..] = &mut answers;
            *no_key = *spectator;
            *bot_key = *spectator;
        }
        for ((key, client), wanted) in callers.iter().zip(answers) {
            let game = TestGame::try_create(&organizer, basic_request()).await.unwrap();
            let (x, organizer) = match token {
                Token::Absent => Default::default(),
                Token::Own => (game.x.clone(), game.organizer.clone()),
                Token::OfAnotherGame => (other.x.clone(), other.organizer.clone()),
            };
            let answer = call(rpc, &TestGame { x, organizer, ..seen_by(&game, client) }).await;
            let reason = match &answer {
                Ok(()) => Some(OK.into()),
                Err(status) => referee::refusal_reason(status),
            };
            assert_eq!(reason.as_deref(), Some(wanted), "{rpc}, token {token:?}, {key}: {answer:?}");
            if wanted != OK {
                assert!(!refused(answer, wanted).message.contains(key));
                assert_eq!(list_games(&game.client).await.unwrap()[0], game.created, "{rpc} had an effect");
            }
        }
    }
}

#[tokio::test]
async fn tokens_alone_play_a_whole_game_and_health_needs_no_key() {
    let server = keyed_server(&[]);
    let created = TestGame::try_create(&client_with_key(&server, ORGANIZER_KEY).await, with_join_timeout(LONG_LIMIT))
        .await
        .unwrap();
    let game = seen_by(&created, &server.client().await);
    let mut seats = [(&game.x, game.join(&game.x).await), (&game.o, game.join(&game.o).await)];
    for (ply, text) in X_WINS.into_iter().enumerate() {
        let (token, watcher) = &mut seats[ply % 2];
        game.submit(token, text, Some(watcher.turn().await.ply)).await.unwrap();
    }
    for (_, watcher) in seats {
        assert_eq!(watcher.outcome().await.winning_player, 1);
    }
    assert_eq!(health(&server, SERVICE).await.unwrap(), ServingStatus::Serving);
}

#[tokio::test]
async fn a_key_is_a_bearer_token_in_any_letter_case_and_nothing_else() {
    let server = keyed_server(&[]);
    let client = RefereeServiceClient::new(channel(&server).await);
    let send = async |header: String| {
        let mut request = tonic::Request::new(ListRulesRequest {});
        request.metadata_mut().insert("authorization", header.parse().unwrap());
        client.clone().list_rules(request).await
    };
    for scheme in ["Bearer ", "bearer ", "BEARER  "] {
        send(format!("{scheme}{BOT_KEY}")).await.unwrap();
    }
    let near_misses = [&BOT_KEY[..BOT_KEY.len() - 1], &format!("{BOT_KEY}x"), &BOT_KEY.to_uppercase()]
        .map(|key| format!("Bearer {key}"));
    for header in
        [String::new(), "Bearer".into(), BOT_KEY.into(), format!("Basic {BOT_KEY}")].into_iter().chain(near_misses)
    {
        refused(send(header).await, KEY);
    }
}

#[tokio::test]
async fn a_server_with_no_keys_ignores_one() {
    let server = Server::start(&[]);
    let game = TestGame::try_create(&client_with_key(&server, WRONG_KEY).await, basic_request()).await.unwrap();
    game.assert_refused_without_effect(game.abort("", ""), ABORT).await;
}

#[tokio::test]
async fn a_bots_key_connects_under_its_own_names_only_and_needs_no_secret() {
    let server = keyed_server(&[]);
    let client = client_with_key(&server, BOT_KEY).await;
    for name in ["alice", "bob"] {
        PlayStream::try_open(&client, Hello { name: name.into(), ..Default::default() }).await.unwrap();
    }
    for name in ["carol", "Alice", "alice+bob"] {
        refused(PlayStream::try_open(&client, hello(name)).await, ROLE).assert_says(name);
    }
}

#[tokio::test]
async fn a_request_id_belongs_to_its_key() {
    let server = keyed_server(&[]);
    let create = async |key, request| TestGame::try_create(&client_with_key(&server, key).await, request).await;
    let first = create(ORGANIZER_KEY, with_request_id("round-1")).await.unwrap();
    let other = create(OTHER_ORGANIZER_KEY, with_request_id("round-1")).await.unwrap();
    assert_ne!(first.id, other.id);
    for (key, game) in [(ORGANIZER_KEY, first), (OTHER_ORGANIZER_KEY, other)] {
        let again = create(key, with_request_id("round-1")).await.unwrap();
        assert_eq!(again.id, game.id);
        assert_eq!(again.x, game.x);
    }
    let gomoku = || CreateGameRequest { rules: "gomoku".into(), ..with_request_id("round-2") };
    create(ORGANIZER_KEY, with_request_id("round-2")).await.unwrap();
    refused(create(ORGANIZER_KEY, gomoku()).await, "REQUEST_ID_REUSED");
    create(OTHER_ORGANIZER_KEY, gomoku()).await.unwrap();
}

#[tokio::test]
async fn only_organizers_see_stderr_on_any_path() {
    let server = keyed_server(&["--bot", &format!("talker={}", sh("echo my plan >&2; exit 3"))]);
    let organizer = client_with_key(&server, ORGANIZER_KEY).await;
    let spectator = client_with_key(&server, SPECTATOR_KEY).await;
    let feeds = [Feed::open(&organizer, filter("", "", &[])).await, Feed::open(&spectator, filter("", "", &[])).await];
    let request = CreateGameRequest { player1: bot("talker"), ..basic_request() };
    let game = TestGame::try_create(&organizer, request).await.unwrap();
    let events = game.events().await;
    let shows = |what: &dyn std::fmt::Debug| format!("{what:?}").contains("my plan");

    for (feed, is_organizer) in feeds.into_iter().zip([true, false]) {
        assert_eq!(shows(&feed.unwrap().take(events.len()).await), is_organizer);
    }
    let service = client_with_key(&server, SERVICE_KEY).await;
    let team = client_with_key(&server, TEAM_KEY).await;
    for (client, is_organizer) in [(&organizer, true), (&spectator, false), (&service, false), (&team, false)] {
        let mut results = ResultStream::try_open(client, GameFilter::default(), "").await.unwrap();
        assert_eq!(shows(&results.next_game().await), is_organizer);
    }
    let anonymous = server.client().await;
    let bot_client = client_with_key(&server, BOT_KEY).await;
    for (client, token, is_organizer) in [
        (&organizer, "", true),
        (&organizer, &game.o, true),
        (&service, "", false),
        (&spectator, "", false),
        (&spectator, &game.o, false),
        (&bot_client, &game.o, false),
        (&anonymous, &game.o, false),
    ] {
        let game = seen_by(&game, client);
        let got = client
            .clone()
            .get_game(GetGameRequest { game_id: game.id.clone(), seat_token: token.into(), view_as: 0 })
            .await;
        assert_eq!(shows(&got.unwrap()), is_organizer);
        assert_eq!(shows(&game.join(token).await.events().await), is_organizer);
        assert!(!shows(&(game.submit(&game.o, "a1", None).await, game.resign(&game.o).await)));
        assert!(!shows(&game.abort(&game.organizer, "").await));
    }
    for client in [&organizer, &spectator] {
        assert!(!shows(&list_games(client).await.unwrap()));
    }

    let mut alice = PlayStream::try_open(&bot_client, hello("alice")).await.unwrap();
    let request = CreateGameRequest { player1: bot("talker"), player2: bot("alice"), ..basic_request() };
    let game = TestGame::try_create(&organizer, request).await.unwrap();
    assert_eq!(game.outcome().await.reason(), EndReason::PlayerFailed);
    assert!(shows(&game.get().await));
    assert!(!shows(&alice.next().await.unwrap()));
    assert!(!server.log().contains("my plan"));
}

#[tokio::test]
async fn a_service_key_from_the_config_file_or_the_store_stops_only_what_it_has_created() {
    let configured = "a-configured-service-key";
    let workdir = Workdir::with_file(CONFIG, format!("[keys.scores]\nkey = '{configured}'\nrole = 'service'"));
    let start = || keyed_server(&["--config", &workdir.arg(CONFIG), "--store", &workdir.arg(STORE)]);
    let first = start();
    let run_keys = |args: &[&str]| {
        let mut command = referee(&[&["keys", "--server", &first.url], args].concat());
        CommandOutput::of(command.env("REFEREE_API_KEY", ORGANIZER_KEY), "").success().stdout
    };
    let issued = run_keys(&["add", "matchmaker", "--role", "service"]);
    assert!(run_keys(&["list"]).lines().any(|line| line.split_whitespace().take(2).eq(["matchmaker", "service"])));
    drop(first);

    let server = start();
    let mine = client_with_key(&server, issued.trim()).await;
    let other = client_with_key(&server, configured).await;
    let game = TestGame::try_create(&mine, with_request_id("round-1")).await.unwrap();
    assert_ne!(TestGame::try_create(&other, with_request_id("round-1")).await.unwrap().organizer, game.organizer);
    refused(seen_by(&game, &other).abort("", "").await, ROLE);
    game.abort(&game.organizer, "").await.unwrap();

    let created = mine.tournaments().create_tournament(round_robin(&["carol", "random"])).await.unwrap().into_inner();
    let tournament_id = created.tournament.unwrap().id;
    let cancel = proto::CancelTournamentRequest { tournament_id, ..Default::default() };
    refused(other.tournaments().cancel_tournament(cancel.clone()).await, ROLE);
    let cancel = proto::CancelTournamentRequest { organizer_token: created.organizer_token, ..cancel };
    mine.tournaments().cancel_tournament(cancel).await.unwrap();
}
