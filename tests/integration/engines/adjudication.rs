//! A match's games that end by the engines' scores.

use super::*;

/// Knights go out and back, until the start has occurred three times.
const SHUFFLE: &str = "g1f3 g8f6 f3g1 f6g8 g1f3 g8f6 f3g1 f6g8";

/// The first game's plies, winner and detail. Each engine has its own score for White.
fn first_game(scores: [i32; 2], flags: &[&str]) -> (usize, String, String) {
    let engines = MockEngines::new();
    let [first, second] = scores.map(|score| engines.uci("log", score, SHUFFLE));
    let usual = ["match", &first, &second, "--rules", "chess", "--games", "2", "--timeout", "60", "--store", STORE];
    engines.0.run(&[&usual[..], &["--concurrency", "1"], flags].concat()).success();
    let export = engines.0.run(&["export", "--store", STORE]).success().stdout;
    let game: Game = serde_json::from_str(export.lines().next().unwrap()).unwrap();
    let outcome = game.outcome.unwrap();
    (game.moves.len(), outcome.winner().as_str_name().into(), outcome.detail)
}

#[test]
fn a_game_ends_only_when_both_engines_agree_for_long_enough() {
    let win = ["--adjudicate-win", "score=600,moves=2"];
    let draw = ["--adjudicate-draw", "score=10,moves=1,after=3"];
    let played_out = (8, "SIDE_UNSPECIFIED", "repetition");
    for (scores, flags, expected) in [
        ([600, 700], win, (4, "SIDE_X", "adjudicated")),
        ([-600, -700], win, (4, "SIDE_O", "adjudicated")),
        ([30_000, 599], win, played_out),
        ([900, -900], win, played_out),
        ([10, -10], draw, (6, "SIDE_UNSPECIFIED", "adjudicated")),
        ([0, -11], draw, played_out),
    ] {
        let (plies, winner, detail) = first_game(scores, &flags);
        assert_eq!((plies, &*winner, &*detail), expected, "{scores:?}");
    }
    assert_eq!(first_game([900, 900], &[]).2, "repetition");
}

#[test]
fn bad_flags_and_unsuitable_games_are_refused() {
    for (flags, expected) in [
        ("--adjudicate-win 600", "is not one of score=N, moves=N"),
        ("--adjudicate-win score=5", "reports no scores to adjudicate by"),
        ("--adjudicate-win moves=3", "needs a score"),
        ("--adjudicate-draw score=5,moves=0", "moves must be a whole number from 1"),
        ("--adjudicate-win score=5 --adjudicate-draw score=5", "must be below"),
        ("--adjudicate-win score=5 --rules pig", "cannot be adjudicated by score, since it has chance"),
    ] {
        let args: Vec<_> = "match random random --games 2".split(' ').chain(flags.split(' ')).collect();
        run(&args).assert_fails(2, expected);
    }
}

#[test]
fn a_stored_match_goes_on_only_under_the_same_adjudication() {
    let engines = MockEngines::new();
    let engine = engines.uci("log", 0, SHUFFLE);
    let usual = ["match", &engine, &engine, "--rules", "chess", "--games", "2", "--timeout", "60", "--store", STORE];
    let play = |rule| engines.0.run(&[&usual[..], &["--adjudicate-win", rule]].concat());
    play("score=600").success();
    play("score=600,moves=3").success();
    play("score=500").assert_fails(1, "--adjudicate-win was score=600,moves=3, and is now score=500,moves=3");
}

#[test]
fn the_earliest_move_for_a_draw_goes_by_a_positions_move_number() {
    let book = Workdir::with_file("book.epd", "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 39");
    let flags = ["--openings", &book.arg("book.epd"), "--adjudicate-draw", "score=10,moves=1"];
    assert_eq!(first_game([0, 0], &flags), (4, "SIDE_UNSPECIFIED".into(), "adjudicated".into()));
}
