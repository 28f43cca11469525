//! `referee games` and `referee bots`.

use referee::proto::{BotInfo, CreateGameRequest, Hello};

use super::printed_games;
use crate::support::*;

fn call(server: &Server, args: &[&str]) -> CommandOutput {
    CommandOutput::of(referee(args).env("REFEREE_SERVER", &server.url), "")
}

fn ids(server: &Server, args: &[&str]) -> Vec<String> {
    printed_games(call(server, &[&["games", "--json"], args].concat())).into_iter().map(|game| game.id).collect()
}

#[tokio::test]
async fn games_shows_a_row_for_each_game_and_takes_each_filter() {
    let server = Server::start(&[]);
    assert_eq!(call(&server, &["games"]).success().stdout, "ID  RULES  X  O  STATE\n");
    let won =
        TestGame::create(&server, CreateGameRequest { player1: named_player("zoë"), ..with_labels(&[("cup", "a=b")]) })
            .await;
    won.play(&X_WINS).await;
    let running = TestGame::create(&server, CreateGameRequest { player1: bot("random"), ..with_rules("gomoku") }).await;
    running.join(&running.o).await.turn().await;
    let waiting = TestGame::create(&server, with_join_timeout(LONG_LIMIT)).await;
    let won = won.id.as_str();
    let running = running.id.as_str();
    let waiting = waiting.id.as_str();

    assert_eq!(
        call(&server, &["games"]).success().stdout.lines().collect::<Vec<_>>(),
        [
            format!("{:36}  RULES      X        O        STATE", "ID"),
            format!("{waiting}  tictactoe  player1  player2  waiting"),
            format!("{running}  gomoku     random   player2  running, at move 2"),
            format!("{won}  tictactoe  zoë      player2  zoë (X) wins: 3 in a row (a1 b2 c3)"),
        ]
    );
    assert_eq!(printed_games(call(&server, &["games", "--json"])), list_games(&server.client().await).await.unwrap());
    for (args, wanted) in [
        (["--state", "waiting"], waiting),
        (["--state", "running"], running),
        (["--state", "finished"], won),
        (["--bot", "random"], running),
        (["--rules", "gomoku:*"], running),
        (["--label", "cup=a=b"], won),
    ] {
        assert_eq!(ids(&server, &args), [wanted], "{args:?}");
    }
    assert!(ids(&server, &["--label", "cup=a=b", "--label", "round=1"]).is_empty());
}

#[tokio::test]
async fn games_reads_as_many_pages_as_its_limit_needs() {
    let server = Server::start(&[]);
    let client = server.client().await;
    let mut created = Vec::new();
    for _ in 0..503 {
        created.insert(0, TestGame::try_create(&client, basic_request()).await.unwrap().id);
    }
    assert_eq!(ids(&server, &[]), created[..50]);
    assert_eq!(ids(&server, &["--limit", "502"]), created[..502]);
    for (limit, rows, has_more) in [("502", 502, true), ("503", 503, false), ("9999", 503, false)] {
        let listed = call(&server, &["games", "--limit", limit]).success();
        assert_eq!(listed.stdout.lines().count() - 1, rows);
        assert_eq!(listed.stderr.contains("raise --limit"), has_more);
    }
}

#[test]
fn games_refuses_bad_arguments() {
    let server = Server::start(&[]);
    call(&server, &["games", "--limit", "0"]).assert_fails(2, "--limit");
    call(&server, &["games", "--state", "lost"]).assert_fails(2, "waiting, running, finished");
    call(&server, &["games", "--label", "cup"]).assert_fails(2, "KEY=VALUE");
    call(&server, &["games", "--label", "cup=a", "--label", "cup=b"]).assert_fails(2, "\"cup\" is given twice");
    call(&server, &["games", "--rules", "shogi"]).assert_fails(1, "[UNKNOWN_RULES]");
    run(&["games", "--server", "not a url"]).assert_fails(1, "it is not a URL");
}

#[tokio::test]
async fn bots_shows_each_bots_kind_and_state() {
    let server = Server::start(&["--bot", "pat=true"]);
    let client = server.client().await;
    let rules = vec!["gomoku:*".into(), "tictactoe".into()];
    let _alice = PlayStream::try_open(&client, Hello { capacity: 4, rules, ..hello("alice") }).await.unwrap();
    drop(PlayStream::try_open(&client, hello("bob")).await.unwrap());
    let game = TestGame::create(&server, CreateGameRequest { player2: bot("alice"), ..basic_request() }).await;
    game.join(&game.x).await.turn().await;
    let bots =
        poll_until("bob to be away", async || list_bots(&client).await.ok().filter(|bots| !bots[1].available)).await;
    assert_eq!(
        call(&server, &["bots"]).success().stdout.lines().collect::<Vec<_>>(),
        [
            "NAME     KIND       STATE               RULES",
            "alice    connected  1 of 4 seats taken  gomoku:* tictactoe",
            "bob      connected  away",
            "minimax  built-in   available",
            "pat      process    available",
            "random   built-in   available",
        ]
    );
    let json = call(&server, &["bots", "--json"]).success().stdout;
    assert_eq!(json.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<BotInfo>>(), bots);
}
