//! What a `Hello` must contain, and who owns a bot's name.

use referee::Client;
use referee::proto::play_request::Message;
use referee::proto::{BotInfo, BotKind, Code, CreateGameRequest, Hello, Side, Status};

use crate::support::*;

#[track_caller]
fn assert_taken(answer: Result<PlayStream, Status>, why: &str) {
    let status = answer.unwrap_err();
    assert_eq!(referee::refusal_reason(&status).as_deref(), Some("BOT_NAME_TAKEN"));
    assert_eq!(status.code(), Code::PermissionDenied, "{status:?}");
    assert!(status.message().contains(why), "{status:?}");
}

fn playing(rules: &[&str]) -> Hello {
    Hello { rules: rules.iter().map(|&spec| spec.into()).collect(), ..hello("alice") }
}

#[tokio::test]
async fn a_hello_makes_a_named_bot() {
    let server = Server::start(&[]);
    let greeting = Hello { capacity: 3, takes_opening: true, takes_back: true, ..playing(&["tictactoe", "gomoku:*"]) };
    let _alice = PlayStream::open(&server, greeting).await;
    let _bob = PlayStream::open(&server, hello("bob")).await;
    create_game_against(&server, "alice").await;
    let expected = BotInfo {
        name: "alice".into(),
        kind: BotKind::Connected.into(),
        available: true,
        streams: 1,
        capacity: 3,
        seats_held: 1,
        rules: vec!["gomoku:*".into(), "tictactoe".into()],
        takes_opening: true,
        takes_back: true,
        ..Default::default()
    };
    assert_eq!(bot_info(&server, "alice").await, Some(expected));
    assert_eq!(bot_info(&server, "bob").await.unwrap().capacity, 1);
}

#[tokio::test]
async fn a_bad_hello_is_refused_and_claims_no_name() {
    let server = Server::start(&["--max-name-bytes", "8", "--max-games", "5"]);
    let client = server.client().await;
    let cases = [
        (hello(""), "INVALID_FIELD", "hello.name"),
        (hello("a\x1b[2J"), "INVALID_FIELD", "hello.name"),
        (hello("ninebytes"), "LIMIT_REACHED", "--max-name-bytes"),
        (Hello { secret: String::new(), ..hello("alice") }, "INVALID_FIELD", "hello.secret"),
        (Hello { instance_id: "ninebytes".into(), ..hello("alice") }, "LIMIT_REACHED", "instance_id"),
        (with_capacity("alice", 11), "LIMIT_REACHED", "--max-games"),
        (playing(&["shogi"]), "UNKNOWN_RULES", "shogi"),
        (playing(&["tictactoe"; 65]), "INVALID_FIELD", "hello.rules"),
        (Hello { resume: vec![seat_id("7", Side::X)], ..hello("alice") }, "INVALID_FIELD", "hello.resume"),
    ];
    for (greeting, reason, words) in cases {
        refused(PlayStream::try_open(&client, greeting).await, reason).assert_says(words);
    }
    assert_eq!(bot_info(&server, "alice").await, None);
}

#[tokio::test]
async fn a_hello_is_the_first_message_and_only_the_first() {
    let server = Server::start(&[]);
    let mut client = server.client().await;
    let without_hello = PlayStream::begin(bot_move("", 0, "a1"), |requests| client.play(requests)).await;
    refused(without_hello, "INVALID_FIELD").assert_says("first message");

    let mut alice = PlayStream::open(&server, hello("alice")).await;
    alice.send(Message::Hello(hello("bob")));
    assert_eq!(alice.rejection().await.reason, "INVALID_FIELD");
    assert_eq!(bot_info(&server, "bob").await, None);
    assert_eq!(create_game_against(&server, "alice").await.id, alice.turn().await.game_id);
}

#[tokio::test]
async fn the_largest_limits_break_nothing() {
    let server = Server::start(&["--max-games", &u32::MAX.to_string()]);
    PlayStream::open(&server, with_capacity("alice", u32::MAX)).await.assert_no_update().await;
}

#[tokio::test]
async fn a_name_stays_with_its_first_secret_even_while_it_is_away() {
    let server = Server::start(&[]);
    let client = server.client().await;
    let impostor = || PlayStream::try_open(&client, Hello { secret: "a guess".into(), ..hello("alice") });
    let alice = PlayStream::open(&server, hello("alice")).await;
    assert_taken(impostor().await, "another key or secret");
    drop(alice);
    assert!(!await_streams(&server, "alice", 0).await.available);
    assert_taken(impostor().await, "another key or secret");
    PlayStream::open(&server, hello("alice")).await;
}

#[tokio::test]
async fn with_keys_a_name_belongs_to_the_key_and_the_secret_is_ignored() {
    let keys = ["the-first-key-of-two", "the-second-key-of-two"];
    let list = keys.map(|key| format!("bot=alice:{key}")).join(",");
    let server =
        Server::spawn(referee(&["serve", "--listen", "127.0.0.1:0", "--no-web"]).env("REFEREE_API_KEYS", list));
    let open = async |key: &str, secret: &str| {
        let client = Client::builder(&server.url).api_key(key).connect().await.unwrap();
        PlayStream::try_open(&client, Hello { secret: secret.into(), ..hello("alice") }).await
    };
    open(keys[0], "one").await.unwrap();
    open(keys[0], "").await.unwrap();
    assert_taken(open(keys[1], "one").await, "another key or secret");
}

#[tokio::test]
async fn built_in_and_configured_names_cannot_be_taken() {
    let server = Server::start(&["--bot", "resident=true"]);
    for name in ["random", "minimax", "resident"] {
        assert_taken(PlayStream::try_open(&server.client().await, hello(name)).await, "built-in or configured");
    }
}

#[tokio::test]
async fn names_are_limited_but_a_known_one_can_return() {
    let server = Server::start(&["--max-bots", "1"]);
    PlayStream::open(&server, hello("alice")).await;
    refused(PlayStream::try_open(&server.client().await, hello("bob")).await, "LIMIT_REACHED")
        .assert_says("--max-bots");
    PlayStream::open(&server, hello("alice")).await;
}

#[tokio::test]
async fn open_streams_must_agree_on_what_the_bot_can_do() {
    let server = Server::start(&[]);
    let client = server.client().await;
    let first = PlayStream::open(&server, playing(&["tictactoe", "gomoku"])).await;
    let same = playing(&["gomoku:size=15", "tictactoe", "gomoku"]);
    let others =
        [playing(&[]), Hello { takes_opening: true, ..same.clone() }, Hello { takes_back: true, ..same.clone() }];
    for other in others {
        refused(PlayStream::try_open(&client, other).await, "INVALID_FIELD").assert_says("must be the same");
    }
    let second = PlayStream::open(&server, same).await;
    drop(first);
    drop(second);
    await_streams(&server, "alice", 0).await;
    let _changed = PlayStream::open(&server, playing(&["laskermorris"])).await;
    assert_eq!(bot_info(&server, "alice").await.unwrap().rules, ["laskermorris"]);
}

#[tokio::test]
async fn a_game_that_the_hello_rules_out_is_refused() {
    let server = Server::start(&[]);
    let client = server.client().await;
    let _alice = PlayStream::open(&server, playing(&["tictactoe", "gomoku:*"])).await;
    let create =
        async |request: CreateGameRequest| TestGame::try_create(&client, between(["", "alice"], request)).await;
    for spec in ["tictactoe:size=4", "laskermorris"] {
        refused(create(with_rules(spec)).await, "INVALID_FIELD").assert_says(&format!("does not play {spec}"));
    }
    refused(create(with_opening(&["b2"])).await, "INVALID_FIELD").assert_says("cannot take an opening");
    create_game_between(&server, ["", "alice"], with_rules("gomoku:size=9")).await;
}
