//! Which bots get the new kinds of game, and how they are asked.

use referee::proto::{CreateGameRequest, EndReason, Hello, ListRulesRequest, Player, Side};
use serde_json::{Value, json};

use super::*;

#[tokio::test]
async fn a_bot_is_never_given_a_game_that_it_cannot_understand() {
    let config = Workdir::with_file("referee.toml", "[bots.old]\ncommand = \"cat\"\nprotocol = \"cs4341\"\n");
    let server = Server::start(&["--config", &config.arg("referee.toml")]);
    let _any_classic = PlayStream::open(&server, hello("classic")).await;
    let _named = PlayStream::open(&server, Hello { rules: vec!["pig:*".into()], ..hello("named") }).await;
    let client = server.client().await;
    for (rules, bot, message) in [
        (
            "pig",
            "classic",
            "plays only classic games, and pig has chance; its hello must name those rules or set all_kinds",
        ),
        ("leduc", "named", "does not play leduc, only pig:*"),
        (
            "leduc",
            "old",
            "speaks cs4341, which cannot carry leduc since it has hidden information; use the json protocol",
        ),
        ("leduc", "minimax", "cannot search leduc, which has hidden information; use random"),
        ("tron", "minimax", "cannot search tron, which has simultaneous moves"),
    ] {
        refused(TestGame::try_create(&client, table(rules, &[bot, ""])).await, "INVALID_FIELD").assert_says(message);
    }
    TestGame::create(&server, table("pig", &["named", ""])).await;
    TestGame::create(&server, table("kalah", &["classic", ""])).await;
}

#[tokio::test]
async fn the_list_of_rules_says_each_games_kind() {
    let server = Server::start(&[]);
    let rules = server.client().await.list_rules(ListRulesRequest {}).await.unwrap().into_inner().rules;
    let describe = |name: &str| {
        let info = rules.iter().find(|info| info.name == name).unwrap();
        let kind = serde_json::to_value(info.kind.unwrap_or_default()).unwrap();
        let traits: Vec<_> = kind.as_object().unwrap().keys().cloned().collect();
        format!("{}-{} {}", info.min_sides, info.max_sides, traits.join(" "))
    };
    assert_eq!(describe("tictactoe"), "2-2 ");
    assert_eq!(describe("connect4"), "2-2 ");
    assert_eq!(describe("pig"), "2-6 chance otherSideCounts ownOrder points");
    assert_eq!(describe("leduc"), "2-6 chance hidden otherSideCounts ownOrder points");
    assert_eq!(describe("tron"), "2-4 chance otherSideCounts ownOrder points simultaneous");
    assert_eq!(describe("battleship"), "2-2 freeText hidden ownOrder simultaneous");
}

#[tokio::test]
async fn one_stream_holds_several_seats_and_answers_them_in_any_order() {
    let server = Server::start(&[]);
    let mut stream = PlayStream::open(&server, Hello { all_kinds: true, ..with_capacity("all", 3) }).await;
    let too_many = TestGame::try_create(&server.client().await, table("tron", &["all"; 4])).await;
    refused(too_many, "INVALID_FIELD").assert_says("takes 3 seats at a time, and not 4");

    let game = TestGame::create(&server, table("tron", &["all"; 3])).await;
    let mut turns = [stream.turn().await, stream.turn().await, stream.turn().await];
    turns.sort_by_key(|turn| std::cmp::Reverse(turn.ply));
    for (turn, text) in turns.iter().zip(["left", "down", "up"]) {
        assert_eq!(turn.sides().collect::<Vec<_>>(), [Side::X, Side::O, Side::A]);
        stream.answer(turn, text);
    }
    wait_until("the step", async || game.get().await.moves.len() == 3).await;
    assert_eq!(notations(&game.get().await), ["up", "down", "left"]);
}

#[tokio::test]
async fn a_spawned_bot_speaks_json_by_default_and_a_hung_one_costs_the_others_no_time() {
    let workdir = Workdir::new();
    let recorder =
        sh(&format!("while read -r line; do printf '%s\\n' \"$line\" >> {}; echo up; done", workdir.arg("input")));
    let bots = [
        format!("hung={}", sh("cat > /dev/null")),
        format!("recorder={recorder}"),
        format!("built={}", referee_bot("random")),
    ];
    let server = Server::start(&["--cores", "1", "--bot", &bots[0], "--bot", &bots[1], "--bot", &bots[2]]);
    let hung = Player { bot: "hung".into(), time_control: Some(per_move(SHORT_LIMIT)), ..Player::default() };
    let request =
        CreateGameRequest { player1: Some(hung), seed: Some(1), ..table("tron", &["", "recorder", "built", "built"]) };
    let game = TestGame::create(&server, request).await;
    assert_eq!(forfeits(&game.outcome().await), [Some(EndReason::Timeout), None, None, None]);

    // The hung bot had the cores for over a second, with its allowance for starting up.
    let first_move = game.get().await.moves[1].clone();
    assert!(to_duration(first_move.think_time) < std::time::Duration::from_secs(1), "{first_move:?}");
    let turn: Value = serde_json::from_str(&workdir.lines("input", 1).await[0]).unwrap();
    assert_eq!(turn["sides"], json!(["X", "O", "A", "B"]));
    assert_eq!(turn["ply"], 1);
    assert_eq!(turn["new_moves"], json!([]));
    assert_eq!(turn["board"]["pieces"]["o"], json!({ "side": "O", "shape": "square", "glyph": null }));
    assert_eq!(turn["observation"]["heads"].as_object().unwrap().len(), 4);
}

#[tokio::test]
async fn a_spawned_bot_of_a_hidden_game_is_told_all_that_it_may_know_after_a_crash() {
    let workdir = Workdir::new();
    let script = format!(
        "while read -r line; do printf '%s\\n' \"$line\" >> {}; case $line in *place*) echo {FLEET};; *) echo j9;; esac; done",
        workdir.arg("input")
    );
    let flags = ["--bot", &format!("sailor={}", sh(&script))];
    let server = workdir.serve(&flags);
    let mut game = TableGame::create(&server, table("battleship", &["", "sailor"])).await;
    wait_until("the bot's fleet", async || !game.game.get().await.sealed_moves.is_empty()).await;
    let server = workdir.crash(server, &flags);
    game.game.switch_to(&server).await;
    game.submit(0, FLEET, 0).await;
    game.submit(0, "j10", 2).await;

    let turn: Value = serde_json::from_str(&workdir.lines("input", 2).await[1]).unwrap();
    assert_eq!(turn["legal_moves"], Value::Null);
    let moves =
        [("X", "fleet"), ("O", FLEET), ("X", "j10 miss")].map(|(side, text)| json!({ "side": side, "move": text }));
    assert_eq!(turn["new_moves"], json!(moves));
}
