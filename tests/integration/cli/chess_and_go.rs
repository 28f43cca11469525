//! Chess and Go on the command line: people's moves, books, and export as PGN and SGF.

use referee::proto::evaluation::Score;
use referee::proto::{CreateGameRequest, Evaluation, SubmitMoveRequest, TimeControl};

use super::printed_games;
use crate::support::*;

const BLACK_TO_CASTLE: &str = "r3k2r/8/8/8/8/8/1p6/4K3 b kq - 0 30";

/// The output of a game between two people, locally and then on a server.
fn typed_games(flags: &[&str], input: &str) -> [String; 2] {
    let server = Server::start(&[]);
    [&[][..], &["--server", &server.url]].map(|place| {
        let mut command = referee(&[&["play", "human", "human"], flags, place].concat());
        CommandOutput::of(&mut command, input).success().stdout
    })
}

#[test]
fn people_play_chess_from_a_position_in_any_spelling() {
    let flags = ["--rules", "chess", "--opening", BLACK_TO_CASTLE];
    for shown in typed_games(&flags, "b2b1\nO-O-O\ne1d1\nKe2\nB2B1Q\nresign\n") {
        for expected in [
            "X (White): ",
            "  8  ♜ . . . ♚ . . ♜\n",
            "     a b c d e f g h\n",
            "You typed \"b2b1\", but a promotion needs a piece, as in b2b1q.",
            "1. O plays e8c8",
            "You typed \"e1d1\", which leaves the king in check.",
            "2. X plays e1e2",
            "3. O plays b2b1q",
        ] {
            assert!(shown.contains(expected), "{expected}: {shown}");
        }
    }
}

#[test]
fn people_play_go_on_a_board_with_no_column_i() {
    for shown in typed_games(&["--rules", "go:size=9"], "i1\nJ1\nj1\npass\nPASS\n") {
        for expected in [
            "X (Black): ",
            "  1  . . . . . . . . X\n     a b c d e f g h j\n",
            "but Go has no column i",
            "You typed \"j1\", which is taken.",
            "Black leads by 73.5",
        ] {
            assert!(shown.contains(expected), "{expected}: {shown}");
        }
    }
}

#[test]
fn an_opening_may_be_in_san_and_in_several_parts() {
    let game = play(&["random", "random", "--rules", "chess", "--opening", "1. e4 e5", "--opening", "2. Nf3"]);
    assert_eq!(notations(&game)[..3], ["e2e4", "e7e5", "g1f3"]);
}

#[test]
fn exported_games_are_a_book_that_a_tournament_can_use() {
    let workdir = Workdir::with_file("book.epd", format!("{BLACK_TO_CASTLE} O-O\nd4 d5\n"));
    let flags = "match random random --rules chess --games 4 --concurrency 1 --openings book.epd --store m.db";
    workdir.run(&flags.split(' ').collect::<Vec<_>>()).success();
    let pgn = workdir.run(&["export", "--store", "m.db", "--format", "pgn"]).success().stdout;
    assert_eq!(pgn.matches("\n\n30... O-O {book} 31. K").count(), 2, "{pgn}");
    assert_eq!(pgn.matches("\n\n1. d4 {book} 1... d5 {book} 2. ").count(), 2, "{pgn}");
    assert!(pgn.lines().all(|line| line.len() <= 79));

    // Each game is cut after its book moves.
    let cut = |game: &str| format!("[Event {}*\n", &game[..game.rfind("{book}").unwrap()]);
    workdir.write("book.pgn", pgn.split("[Event ").skip(1).step_by(2).map(cut).collect::<String>());
    let cup = "[settings]\ngame = \"chess\"\nformat = \"round-robin\"\ngames_per_pair = 4\nopenings = \"book.pgn\"\n\
               [agents]\na = \"random\"\nb = \"random\"\n";
    workdir.write("cup.toml", cup);
    workdir.run(&["tournament", "cup.toml", "--store", "t.db"]).success();
    let games = printed_games(workdir.run(&["export", "--store", "t.db"]));
    let mut starts: Vec<_> = games.iter().map(|game| (&*game.start_position, notations(game)[0])).collect();
    starts.sort();
    assert_eq!(starts, [("", "d2d4"), ("", "d2d4"), (BLACK_TO_CASTLE, "e8g8"), (BLACK_TO_CASTLE, "e8g8")]);
}

#[tokio::test]
async fn pgn_has_the_tags_the_clocks_and_whites_view_of_each_score() {
    let workdir = Workdir::new();
    let server = workdir.serve(&[]);
    let clock = TimeControl { initial: millis(600_000), increment: millis(100), ..Default::default() };
    let request = |control| CreateGameRequest {
        player1: named_player(r#"é"][Result "1-0"} \"#),
        opening: vec!["f2f3".into()],
        time_control: Some(control),
        ..with_rules("chess")
    };
    let mated = TestGame::create(&server, request(clock)).await;
    let scores = [Score::Centipawns(25), Score::Centipawns(-5), Score::Mate(1)];
    for ((token, text), score) in [(&mated.o, "e7e5"), (&mated.x, "g2g4"), (&mated.o, "d8h4")].into_iter().zip(scores) {
        let submission = SubmitMoveRequest {
            game_id: mated.id.clone(),
            seat_token: token.clone(),
            r#move: text.into(),
            evaluation: Some(Evaluation { score: Some(score), depth: Some(9) }),
            ..Default::default()
        };
        server.client().await.submit_move(submission).await.unwrap();
    }
    TestGame::create(&server, request(per_move(SHORT_LIMIT))).await.outcome().await;
    TestGame::create(&server, request(unlimited())).await.stop().await;
    TestGame::create(&server, request(per_move(LONG_LIMIT))).await;
    won_game(&server, basic_request()).await;

    let export = workdir.run(&["export", "--store", STORE, "--format", "pgn"]).success();
    assert!(export.stderr.contains("PGN is for chess, so games under other rules are left out: 1"));
    let values = |tag: &str| {
        let value = |line: &str| Some(line.strip_prefix(&format!("[{tag} \""))?.strip_suffix("\"]")?.to_owned());
        export.stdout.lines().filter_map(value).collect::<Vec<_>>()
    };
    assert_eq!(values("White")[0], r#"é\"][Result \"1-0\"} \\"#);
    assert_eq!(values("Result"), ["0-1", "1-0", "*", "*"]);
    assert_eq!(values("Termination"), ["normal", "time forfeit", "unterminated", "unterminated"]);
    assert_eq!([&values("TimeControl")[0], &values("TimeControl")[2]], ["600+0.1", "-"]);

    let movetext: Vec<_> = export.stdout.split("\n\n").skip(1).step_by(2).map(|text| text.replace('\n', " ")).collect();
    assert!(movetext[0].starts_with("1. f3 {book} 1... e5 {[%clk 0:"), "{}", movetext[0]);
    for expected in ["[%emt 0:00:", "[%eval -0.25,9]} 2. g4 {", "[%eval -0.05,9]} 2... Qh4# {", "[%eval #-1,9]} {"] {
        assert!(movetext[0].contains(expected), "{expected}: {}", movetext[0]);
    }
    assert!(movetext[0].ends_with("checkmate} 0-1"), "{}", movetext[0]);
    assert!(movetext[1].starts_with(r#"1. f3 {book} {é")(Result "1-0") \ (X) wins"#), "{}", movetext[1]);
    assert_eq!(movetext[3], "1. f3 {book} *");
}

#[tokio::test]
async fn sgf_has_the_margin_the_passes_and_the_clocks_of_go() {
    let workdir = Workdir::new();
    let server = workdir.serve(&[]);
    let clock = TimeControl { initial: millis(600_000), increment: millis(2500), ..Default::default() };
    let request = |komi: &str| CreateGameRequest {
        opening: vec!["j9".into(), "pass".into()],
        time_control: Some(clock),
        ..with_rules(&format!("go:size=9,komi={komi}"))
    };
    for komi in ["6.5", "81", "90"] {
        TestGame::create(&server, request(komi)).await.play(&["pass"]).await;
    }
    let resigned = TestGame::create(&server, request("-1")).await;
    resigned.resign(&resigned.x).await.unwrap();

    let export = workdir.run(&["export", "--store", STORE, "--format", "sgf"]).success().stdout;
    let games: Vec<_> = export.lines().collect();
    assert_eq!(games.len(), 4);
    for (game, (komi, result)) in games.iter().zip([("6.5", "B+74.5"), ("81", "0"), ("90", "W+9"), ("-1", "W+R")]) {
        let start = format!("(;FF[4]GM[1]CA[UTF-8]SZ[9]KM[{komi}]PB[player1]PW[player2]RE[{result}]");
        assert!(game.starts_with(&start) && game.contains("TM[600]OT[2.5 fischer];B[ia]BL[600];W[]WL[600]"), "{game}");
    }
    assert!(games[0].contains(";B[]BL["), "{}", games[0]);
}
