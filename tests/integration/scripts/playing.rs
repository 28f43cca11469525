//! Scripted games on a server, with each kind of player, and in matches and tournaments.

use referee::proto::{Board, CreateGameRequest, EndReason, Hello, ListGamesRequest, ListRulesRequest, Scores, Side};

use super::*;

#[tokio::test]
async fn a_server_offers_its_folders_scripts_by_name_and_takes_no_path() {
    let workdir = workdir_with(&[("nim", nim()), ("torn", "return {"), (".nim", "swap")]);
    let server = serve(&workdir);
    let listed = server.client().await.list_rules(ListRulesRequest {}).await.unwrap().into_inner().rules;
    let names: Vec<_> = listed.iter().skip(6).map(|rules| &*rules.name).collect();
    assert_eq!(names, ["othello", "connect4", "ultimate", "kalah", "pig", "leduc", "tron", "battleship", "nim"]);
    assert_eq!(listed[14].example_move, "1 from 1");
    assert_eq!(listed[14].parameters[0].default_value, "3");
    assert!(run(&["rules", "--server", &server.url]).success().stdout.contains("heaps=3"));

    let client = server.client().await;
    for (spec, words) in [
        (&*workdir.arg("nim.luau"), "there are no rules named"),
        ("torn", "torn.luau:1: "),
        ("nim:heaps=0", "from 1 to 9"),
    ] {
        refused(TestGame::try_create(&client, with_rules(spec)).await, "UNKNOWN_RULES").assert_says(words);
    }
    let request = CreateGameRequest { rules: "nim".into(), ..with_opening(&["9 from 1"]) };
    refused(TestGame::try_create(&client, request).await, "INVALID_FIELD").assert_says("move 1 of the opening");
    let game = TestGame::create(&server, with_rules("NIM:heaps=3")).await;
    let request = ListGamesRequest { filter: Some(filter("", "nim:*", &[])), ..Default::default() };
    assert_eq!(game.created.rules, "nim");
    assert_eq!(crate::support::list_game_ids(&server, request).await, vec![game.id]);
}

#[tokio::test]
async fn remote_players_get_the_board_pass_when_they_must_and_may_retry() {
    let server = Server::start(&[]);
    let game = TestGame::create(&server, CreateGameRequest { rules: "kalah".into(), ..with_takebacks(2) }).await;
    let mut o = game.join(&game.o).await;
    let copies = futures_util::future::join_all((0..20).map(|_| game.submit(&game.x, " D1", Some(0)))).await;
    let answer = copies[0].as_ref().unwrap();
    assert!(copies.iter().all(|copy| copy.as_ref().unwrap() == answer));
    let Board { rows, labels, scores, .. } = answer.board.clone().unwrap();
    assert_eq!(rows.len(), 2);
    assert!(labels.contains(&"h1=1".into()));
    assert_eq!(scores, Some(Scores { x: 1, o: 0, more: vec![] }));

    let turn = o.turn().await;
    assert_eq!(turn.legal_moves, ["pass"]);
    assert_eq!(turn.history, ["d1"]);
    refused(game.submit(&game.o, "b2", Some(1)).await, "ILLEGAL_MOVE").assert_says("the only legal move is pass");
    game.submit(&game.o, "Pass", Some(1)).await.unwrap();
    refused(game.submit(&game.x, "thinking...", None).await, "MALFORMED_MOVE");
    assert_eq!(&game.submit(&game.x, "d1", Some(0)).await.unwrap(), answer);
    assert_eq!(game.resign(&game.x).await.unwrap().winner(), Side::O);
    assert_eq!(notations(&game.get().await), ["d1", "pass"]);
}

#[tokio::test]
async fn every_kind_of_bot_plays_and_none_needs_the_script() {
    let workdir = workdir_with(&[("five", &countdown(""))]);
    let [plain, own] = [format!("plain={}", sh(TAKES_ONE)), format!("own={}", referee_bot("minimax"))];
    let server = workdir.serve(&["--rules-dir", &workdir.arg(""), "--bot", &plain, "--bot", &own]);
    let _connector = ConnectProcess::start(&server.url, "connected", &["--rules", "five:*"], TAKES_ONE);
    let _streamed = PlayBot::start(&server.url, Hello { rules: vec!["five".into()], ..hello("streamed") });
    for name in ["connected", "streamed"] {
        await_streams(&server, name, 1).await;
    }
    for (first, second) in [("own", "plain"), ("minimax", "connected"), ("minimax", "streamed"), ("own", "random")] {
        let outcome = create_game_between(&server, [first, second], with_rules("five")).await.outcome().await;
        assert_eq!(outcome_summary(&outcome), (Side::X, EndReason::Rules, "win"), "{first} and {second}");
    }

    let mut command =
        referee(&["play", "human", &sh(TAKES_ONE), "--rules", "Five", "--server", &server.url, "--opening", ""]);
    let output = CommandOutput::of(&mut command, "3\n2\n2\n").success().stdout;
    assert!(output.contains("but the legal moves are 1, 2"), "{output}");
    assert!(output.contains("Result: human (X) wins"), "{output}");
}

#[tokio::test]
async fn callers_who_give_up_while_the_script_runs_leave_each_move_played_once() {
    let workdir = workdir_with(&[("slow", &countdown("for _ = 1, 1e6 do end"))]);
    let server = serve(&workdir);
    let game = TestGame::create(&server, with_rules("slow")).await;
    for (ply, token) in [(0, &game.x), (1, &game.o)] {
        let cancelled_early =
            (0..100).map(|micros| tokio::time::timeout(SHORT_LIMIT * micros / 500, game.submit(token, "2", Some(ply))));
        futures_util::future::join_all(cancelled_early).await;
        assert_eq!(game.submit(token, "2", Some(ply)).await.unwrap().ply, ply);
    }
    assert_eq!(game.submit(&game.x, "1", None).await.unwrap().outcome.unwrap().winner(), Side::X);
    assert_eq!(notations(&game.get().await), ["2", "2", "1"]);
}

#[test]
fn a_tournament_takes_a_script_beside_its_file_with_openings_and_a_report() {
    let workdir = Workdir::new();
    std::fs::create_dir(workdir.path("course")).unwrap();
    workdir.write("course/Nim.luau", nim());
    workdir.write("course/book.txt", "1 from 1 2 FROM 2\n3 from 1, 1 from 2\n");
    let agents = "[agents]\nsharp = 'minimax'\nlucky = 'random'";
    workdir.write(
        "course/t.toml",
        format!(
            "format = 'round-robin'\ngame = 'Nim.luau:heaps=2'\nopenings = 'book.txt'\ngames_per_pair = 4\n{agents}"
        ),
    );
    workdir.run(&["tournament", "course/t.toml", "--store", STORE, "--report", "out"]).success();
    let exported = workdir.run(&["export", "--store", STORE, "--rules", "nim:*", "--format", "csv"]).success().stdout;
    assert_eq!(exported.matches("\"'1 from 1,2 from 2,").count(), 2, "{exported}");
    let pages = std::fs::read_dir(workdir.path("out")).unwrap().count();
    assert!(pages > 1);

    let played =
        workdir.run(&["match", "random", "random", "--rules", "othello", "--games", "4", "--random-opening", "6"]);
    assert!(played.success().stdout.contains("othello"));
}
