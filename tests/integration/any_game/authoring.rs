//! What `referee rules check` finds in the new parts of a script.

use super::*;

fn check(script: &str, flags: &[&str]) -> CommandOutput {
    Workdir::with_file("round.luau", script).run(&[&["rules", "check", "round.luau", "--games", "10"], flags].concat())
}

#[test]
fn the_shipped_games_pass() {
    for spec in ["pig:target=20", "leduc", "tron", "battleship"] {
        run(&["rules", "check", spec, "--games", "4"]).success();
    }
}

#[test]
fn the_card_game_in_the_manual_passes() {
    let script =
        include_str!("../../../docs/reference/scripts.md").split("```lua\n").last().unwrap().split("```").next();
    assert!(check(script.unwrap(), &[]).success().stdout.contains("for 4"));
}

#[test]
fn each_mistake_is_named() {
    const FREE_TEXT: &str = "game.moves = nil; game.check = function() end";
    for (changes, message) in [
        ("game.play = function() math.random(6) end", "round.luau:5: math.random works only in `start`, `play`"),
        ("game.chance = true; game.moves = function() math.random() end", "math.random works only in"),
        ("game.chance = true; game.play = function() math.random(0) end", "no number to choose from 1 to 0"),
        (
            "game.chance = true; game.start = function(_, sides) local deck = {}; for card = 1, 99 do deck[{}] = card end
                local cards = {}; for _, card in deck do table.insert(cards, card) end
                return { sides = sides, moves = 0, card = cards[math.random(99)] } end",
            "differs between two runs of the same moves and seed",
        ),
        ("game.observe = function() return { f = print } end", "what `observe` returns holds a function, which JSON cannot"),
        ("game.observe = function() return { 0 / 0 } end", "which JSON cannot"),
        ("game.observe = function() local t = {}; t.t = t; return t end", "a table that contains itself"),
        ("game.hidden = true; game.view = function(_, side) return { text = side and {} or '' } end", "the view's `text` must be"),
        ("game.view = function() return { panels = { { cards = 'K' } } } end", "a panel's `cards` must be a list"),
        ("game.turn = function() return 'X' end; game.leave = function() end", "`turn` names X, which has left"),
        ("game.turn = function() return 'A' end", "must be one of this game's sides (\"X\")"),
        ("game.turn = function() return {} end", "`turn` names no side"),
        ("game.turn = function() return 'X' end; game.moves = function() return {} end", "`moves` lists nothing for it"),
        ("game.result = function() return { points = {} } end", "the `points` of X must be a number"),
        ("game.point_range = function() return { min = -1, max = 0 } end", "O gets -2 points, but `point_range` is from -1"),
        ("game.sides = 9", "must be a whole number from 1 to 8"),
        ("game.board_colour = 'green'", "`board_colour` must be like"),
        ("game.board_style = 'round'", "`board_style` must be one of squares, grid"),
        ("game.side_colours = { X = 'url(x)' }", "a side's colour must be like"),
        ("game.observe = function() return table.create(2e4, -1 / 3e100) end", "over the limit of 256 KiB"),
        (
            "game.moves = nil; game.suggest = function() return '1' end; game.check = function() end
                game.play = function(state, _, move) state.moves += move end",
            "`check` accepts \"?\", which then fails",
        ),
        (FREE_TEXT, "needs a function `suggest`"),
        (
            "game.moves = nil; game.suggest = function() return '1' end; game.check = function() return 'never' end",
            "`suggest` gives X the move \"1\", which is not allowed: never",
        ),
        (
            "game.moves = nil; game.suggest = function() return '1' end; game.check = function(_, _, move) local _ = move + 1 end",
            "`check` fails on \"?\", which a player may send",
        ),
    ] {
        check(&round_game(changes), &[]).assert_fails(1, message);
    }
}

#[test]
fn perft_counts_each_of_simultaneous_moves_and_starts_from_an_opening() {
    let counts = |args: &[&str]| {
        let output = run(&[&["rules", "check", "--games", "1"], args].concat()).success().stdout;
        output.lines().filter_map(|line| line.strip_prefix("  perft ")).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(counts(&["tron:size=16", "--players", "3", "--perft", "3"]), "1: 4, 2: 16, 3: 64");
    assert_eq!(counts(&["othello", "--perft", "3", "--opening", "d3"]), "1: 3, 2: 14, 3: 61");
    assert_eq!(counts(&["leduc", "--players", "2", "--perft", "2", "--opening", "raise"]), "1: 3, 2: 4");
}

#[test]
fn a_misspelt_key_and_a_function_that_is_never_called_get_warnings() {
    let changes = "game.hiden = true; game.announce = error; game.resolve = error; game.sides = { 'X', 'O' }";
    let output = check(&round_game(changes), &[]).success().stdout;
    for warning in ["ignores `hiden`; is `hidden` meant?", "never calls `announce`", "never calls `resolve`"] {
        assert!(output.contains(warning), "{output}");
    }
}
