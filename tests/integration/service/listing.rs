//! ListGames and ListBots.

use referee::Client;
use referee::proto::{
    BotInfo, BotKind, CreateGameRequest, Game, GameFilter, GameState, Hello, ListGamesRequest, ListGamesResponse,
    Status,
};

use crate::support::*;

async fn list(client: &Client, request: ListGamesRequest) -> Result<ListGamesResponse, Status> {
    Ok(client.clone().list_games(request).await?.into_inner())
}

fn ids(games: &[Game]) -> Vec<String> {
    games.iter().map(|game| game.id.clone()).collect()
}

fn matching(filter: GameFilter) -> ListGamesRequest {
    ListGamesRequest { filter: Some(filter), ..Default::default() }
}

fn page(page_size: u32, page_token: &str) -> ListGamesRequest {
    ListGamesRequest { page_size, page_token: page_token.into(), ..Default::default() }
}

/// Returns the ids, newest first.
async fn create_many(client: &Client, count: usize, request: CreateGameRequest) -> Vec<String> {
    let mut created = Vec::new();
    for _ in 0..count {
        created.insert(0, TestGame::try_create(client, request.clone()).await.unwrap().id);
    }
    created
}

#[tokio::test]
async fn pages_run_from_the_newest_game_and_later_games_do_not_shift_them() {
    let server = Server::start(&[]);
    let client = server.client().await;
    assert_eq!(list(&client, page(0, "")).await.unwrap(), ListGamesResponse::default());
    let created = create_many(&client, 6, basic_request()).await;
    let mut token = String::new();
    for (number, wanted) in (1..).zip(created.chunks(2)) {
        let listed = list(&client, page(2, &token)).await.unwrap();
        assert_eq!(&*ids(&listed.games), wanted);
        assert_eq!(listed.next_page_token.is_empty(), number == 3);
        token = listed.next_page_token;
        create_many(&client, 1, basic_request()).await;
    }
}

#[tokio::test]
async fn a_page_has_50_games_by_default_and_500_at_most_and_a_filter_scans_any_number() {
    let server = Server::start(&[]);
    let client = server.client().await;
    let oldest = create_many(&client, 2, with_labels(&[("age", "old")])).await;
    let created = create_many(&client, 1023, basic_request()).await;
    for (asked, given) in [(0, 50), (500, 500), (501, 500), (u32::MAX, 500)] {
        assert_eq!(ids(&list(&client, page(asked, "")).await.unwrap().games), created[..given]);
    }
    assert_eq!(ids(&list(&client, matching(filter("", "", &[("age", "old")]))).await.unwrap().games), oldest);
}

#[tokio::test]
async fn a_page_token_outlives_its_game() {
    let server = Server::start(&["--max-finished", "0"]);
    let older = TestGame::create(&server, basic_request()).await;
    let newer = TestGame::create(&server, basic_request()).await;
    let token = list(&newer.client, page(1, "")).await.unwrap().next_page_token;
    newer.stop().await;
    refused(newer.try_get().await, "GAME_NOT_FOUND");
    assert_eq!(ids(&list(&older.client, page(1, &token)).await.unwrap().games), [older.id]);
}

#[tokio::test]
async fn a_game_must_match_each_filter_that_is_set() {
    let server = Server::start(&[]);
    let client = server.client().await;
    let mut games = Vec::new();
    for request in [
        CreateGameRequest { player1: named_player("random"), ..with_labels(&[("cup", "a"), ("round", "1")]) },
        CreateGameRequest { player2: bot("random"), rules: "tictactoe:size=4".into(), ..with_labels(&[("cup", "a")]) },
        CreateGameRequest { player1: bot("random"), rules: "gomoku".into(), ..with_labels(&[("cup", "")]) },
        with_join_timeout(LONG_LIMIT),
    ] {
        games.push(TestGame::try_create(&client, request).await.unwrap());
    }
    games[1].stop().await;
    games[2].join(&games[2].o).await.turn().await;
    let any = GameState::Unspecified;
    let cases: [(GameFilter, GameState, &[usize]); 16] = [
        (filter("", "", &[]), any, &[3, 2, 1, 0]),
        (filter("", "", &[]), GameState::Waiting, &[3]),
        (filter("", "", &[]), GameState::Running, &[2, 0]),
        (filter("", "", &[]), GameState::Finished, &[1]),
        (filter("random", "", &[]), any, &[2, 1]),
        (filter("nobody", "", &[]), any, &[]),
        (filter("", "tictactoe", &[]), any, &[3, 0]),
        (filter("", "tictactoe:size=3", &[]), any, &[3, 0]),
        (filter("", "tictactoe:*", &[]), any, &[3, 1, 0]),
        (filter("", "", &[("cup", "a")]), any, &[1, 0]),
        (filter("", "", &[("cup", "")]), any, &[2]),
        (filter("", "", &[("cup", "a"), ("round", "1")]), any, &[0]),
        (filter("", "", &[("cup", "a"), ("round", "2")]), any, &[]),
        (filter("random", "tictactoe:*", &[("cup", "a")]), GameState::Finished, &[1]),
        (filter("random", "tictactoe:*", &[("cup", "a")]), GameState::Running, &[]),
        (filter("random", "gomoku", &[("cup", "a")]), any, &[]),
    ];
    for (filter, state, wanted) in cases {
        let request = ListGamesRequest { state: state.into(), ..matching(filter) };
        let wanted: Vec<_> = wanted.iter().map(|&index| games[index].id.clone()).collect();
        assert_eq!(ids(&list(&client, request.clone()).await.unwrap().games), wanted, "{request:?}");
    }
}

#[tokio::test]
async fn a_listed_game_is_its_snapshot_without_the_moves() {
    let server = Server::start(&[]);
    let game = TestGame::create(&server, with_labels(&[("cup", "a")])).await;
    for moves in [&X_WINS[..2], &X_WINS[2..]] {
        game.play(moves).await;
        assert_eq!(list_games(&game.client).await.unwrap(), [Game { moves: Vec::new(), ..game.get().await }]);
    }
}

#[tokio::test]
async fn a_bad_query_is_refused() {
    let server = Server::start(&[]);
    let client = server.client().await;
    for (request, field) in [(page(1, "2"), "page_token"), (ListGamesRequest { state: 9, ..page(1, "") }, "state")] {
        assert_eq!(refused(list(&client, request).await, "INVALID_FIELD").metadata["field"], field);
    }
    for rules in ["shogi", "shogi:*", "*", "tictactoe:size=0"] {
        refused(list(&client, matching(filter("", rules, &[]))).await, "UNKNOWN_RULES");
        refused(Feed::open(&client, filter("", rules, &[])).await, "UNKNOWN_RULES");
    }
}

#[tokio::test]
async fn bots_of_every_kind_are_listed_in_order_of_name() {
    let endpoint = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let workdir = Workdir::new();
    let config =
        workdir.write("referee.toml", format!("[bots.zoe]\naddress = 'http://{}'", endpoint.local_addr().unwrap()));
    let server = Server::start(&["--config", &config, "--bot", "pat=true"]);
    let client = server.client().await;
    let _alice = PlayStream::try_open(&client, hello("alice")).await.unwrap();
    let bots = list_bots(&client).await.unwrap();
    assert_eq!(
        bots.iter().map(|info| (&*info.name, info.kind(), info.available)).collect::<Vec<_>>(),
        [
            ("alice", BotKind::Connected, true),
            ("minimax", BotKind::BuiltIn, true),
            ("pat", BotKind::Process, true),
            ("random", BotKind::BuiltIn, true),
            ("zoe", BotKind::Endpoint, true),
        ]
    );
}

#[tokio::test]
async fn a_connected_bot_is_listed_with_its_streams_and_seats_and_stays_while_away() {
    let server = Server::start(&[]);
    let client = server.client().await;
    let rules = vec!["tictactoe:*".to_owned()];
    let greeting = |capacity| Hello { capacity, rules: rules.clone(), takes_back: true, ..hello("alice") };
    let streams = [
        PlayStream::try_open(&client, greeting(2)).await.unwrap(),
        PlayStream::try_open(&client, greeting(3)).await.unwrap(),
    ];
    let game = TestGame::create(&server, CreateGameRequest { player2: bot("alice"), ..basic_request() }).await;
    game.join(&game.x).await.turn().await;
    let alice = async || list_bots(&client).await.unwrap().remove(0);
    let away = BotInfo {
        name: "alice".into(),
        kind: BotKind::Connected.into(),
        rules,
        takes_back: true,
        ..Default::default()
    };
    assert_eq!(alice().await, BotInfo { available: true, streams: 2, capacity: 5, seats_held: 1, ..away.clone() });
    game.stop().await;
    drop(streams);
    wait_until("alice to be away", async || alice().await == away).await;
}
