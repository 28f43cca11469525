//! The conversation with a UCI or UGI engine.

use referee::proto::{CreateGameRequest, EndReason, Side};

use super::*;

fn fools_mate(flags: &[&str]) -> (MockEngines, Game) {
    let engines = MockEngines::new();
    let game = play_under("chess", [&engines.uci("x", 0, FOOLS_MATE), &engines.uci("o", 0, FOOLS_MATE)], flags);
    (engines, game)
}

#[test]
fn an_engine_plays_chess_with_nothing_set() {
    let (engines, game) = fools_mate(&["--timeout", "60"]);
    assert_eq!(outcome_summary(game.outcome.as_ref().unwrap()), (Side::O, EndReason::Rules, "checkmate"));
    let expected = [
        "started",
        "uci",
        "ucinewgame",
        "isready",
        "position startpos",
        "go movetime 59500",
        "position startpos moves f2f3 e7e5",
        "go movetime 59500",
        "quit",
    ];
    assert_eq!(engines.heard("x"), expected);
    let stderr = &game.player1.unwrap().stderr_tail;
    assert_eq!(stderr, "Mock 1.0, with no bestmove in sight\ninfo string thinking\ninfo string thinking\n");
}

#[test]
fn go_has_each_limit_that_is_set() {
    for (flags, expected) in [
        ("--clock 60s+1s --set a.clock=90s+1s", "go wtime 91000 btime 60000 winc 1000 binc 1000"),
        ("--timeout 10 --set nodes=5 --set b.depth=3", "go nodes 5 depth 3 movetime 9500"),
        ("--timeout 40 --clock 60s", "go wtime 60000 btime 60000 winc 0 binc 0 movetime 30000"),
        ("--protocol ugi --clock 60s+1s", "go p1time 61000 p2time 60000 p1inc 1000 p2inc 1000"),
        ("--protocol ugi --timeout 60 --set depth=3", "go depth 3"),
    ] {
        // The first move is within the time for starting up, so it takes nothing from the clock.
        let flags: Vec<_> = flags.split(' ').chain(["--set", "startup=60s"]).collect();
        assert_eq!(fools_mate(&flags).0.heard("o")[5], expected);
    }
}

#[test]
fn ugi_carries_a_scripted_game_and_its_passes() {
    let engines = MockEngines::new();
    let opening = "d3 c3 b3 b2 f5 a3 a1 c1";
    let engine = engines.uci("log", 0, &format!("{opening} 0000 e3 resign"));
    let game =
        play_under("othello", [&engine, &engine], &["--protocol", "ugi", "--timeout", "60", "--opening", opening]);
    assert_eq!(notations(&game)[8..], ["pass", "e3"]);
    assert_eq!(outcome_summary(game.outcome.as_ref().unwrap()), (Side::O, EndReason::Resigned, "resigned"));
    assert_eq!(engines.times_heard("log", "uginewgame"), 2);
    assert_eq!(engines.times_heard("log", &format!("position startpos moves {opening} pass")), 1);
}

#[test]
fn a_game_whose_moves_have_spaces_is_refused() {
    let engine = MockEngines::new().uci("log", 0, "");
    run(&["match", &engine, "random", "--games", "2", "--rules", "laskermorris", "--protocol", "ugi"])
        .assert_fails(2, "cannot carry laskermorris since its moves have spaces");
}

#[test]
fn each_failure_says_why() {
    let engines = MockEngines::new();
    let silent = sh("while read line; do echo 'Enter your move:'; exit; done");
    for (engine, expected) in [
        (engines.uci("log", 0, "e2e5"), "e2e5"),
        (engines.uci("log", 0, "'(none)'"), "(none)"),
        (engines.uci("log", 0, "silence"), "ran out of time"),
        (silent, "its last line was \"Enter your move:\", which is not uciok; it may need an argument such as --uci"),
    ] {
        let timeout = if engine.ends_with("silence") { "200ms" } else { "60s" };
        let game = play_under("chess", [&engine, "random"], &["--timeout", timeout]);
        assert_eq!(game.outcome.as_ref().unwrap().winner(), Side::O);
        assert!(message_of(&game).contains(expected), "{}", message_of(&game));
        assert!(!message_of(&game).contains("stderr"), "{}", message_of(&game));
    }
}

#[test]
fn a_match_keeps_each_process_even_after_it_resigns() {
    let engines = MockEngines::new();
    let [first, second] = ["a", "b"].map(|log| engines.uci(log, 0, "e2e4 resign"));
    run(&["match", &first, &second, "--rules", "chess", "--games", "4", "--concurrency", "1", "--timeout", "60"])
        .success();
    for log in ["a", "b"] {
        assert_eq!(["started", "ucinewgame", "quit"].map(|line| engines.times_heard(log, line)), [1, 4, 1]);
    }
}

#[test]
fn a_local_tournament_keeps_each_process() {
    let engines = MockEngines::new();
    let agents = ["a", "b", "c"].map(|log| format!("{log} = '{}'\n", engines.uci(log, 0, FOOLS_MATE))).concat();
    let settings = "rules = 'chess'\nformat = 'round-robin'\ntimeout = 60\nconcurrency = 1";
    engines.0.write("cup.toml", format!("{settings}\n[agents]\n{agents}"));
    engines.0.run(&["tournament", "cup.toml"]).success();
    assert_eq!(["started", "ucinewgame", "quit"].map(|line| engines.times_heard("a", line)), [1, 4, 1]);
}

#[tokio::test]
async fn connect_keeps_a_process_and_passes_its_resignation_on() {
    let engines = MockEngines::new();
    let server = Server::start(&[]);
    let script = engines.uci("log", 0, "e2e4 resign");
    let _connected = ConnectProcess::start(&server.url, "mock", &["--protocol", "uci", "--concurrency", "1"], &script);
    assert_eq!(await_streams(&server, "mock", 1).await.rules, ["chess"]);

    for _ in 0..2 {
        let request = CreateGameRequest { rules: "chess".into(), ..timed(unlimited()) };
        let game = server.finished_game(&server.start_game(["random", "mock"], request).await).await;
        assert_eq!(outcome_summary(game.outcome.as_ref().unwrap()), (Side::X, EndReason::Resigned, "resigned"));
    }
    assert_eq!(["started", "ucinewgame", "go movetime 1000"].map(|line| engines.times_heard("log", line)), [1, 2, 2]);
}

#[test]
fn an_engine_that_castles_by_taking_its_rook_is_sent_castling_in_that_way() {
    let engines = MockEngines::new();
    let position = "r3k3/8/8/8/8/8/8/R3K2R w Qq - 0 1";
    // The rook's move from e1 is spelt as castling would be.
    let engine = engines.uci("log", 0, "e1a1 e8e7 d1e1 e7d7 e1g1 resign");
    let flags = ["--timeout", "60", "--opening", position, "--set", "b.option.UCI_Chess960=true"];
    let game = play_under("chess", [&engines.uci("x", 0, "e1c1 - d1e1 - e1g1"), &engine], &flags);
    assert_eq!(notations(&game), ["e1c1", "e8e7", "d1e1", "e7d7", "e1g1"]);
    assert_eq!(engines.times_heard("log", &format!("position fen {position} moves e1a1 e8e7 d1e1 e7d7 e1g1")), 1);
}

#[test]
fn a_match_reports_a_draw_in_which_an_engine_ran_out_of_time() {
    let engines = MockEngines::new();
    engines.0.write("book.epd", "k7/8/8/8/8/8/8/KQ6 w - -\n");
    let engine = engines.uci("log", 0, "silence");
    let flags = ["--rules", "chess", "--games", "2", "--timeout", "100ms", "--openings", "book.epd"];
    let report = engines.0.run(&[&["match", &engine, &engine][..], &flags].concat()).success().stdout;
    assert!(report.contains("A player ran out of time in 2 games that it drew. Game 1: a draw"), "{report}");
}
