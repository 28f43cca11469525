//! Tests the Luau host and the games that ship as scripts.

use std::collections::BTreeSet;

use super::perft::count_sequences;
use super::*;
use crate::rules::{Ending, Position, Rules, Side, Viewer};

fn start(spec: &str) -> Position {
    Position::start(&spec.parse().unwrap()).unwrap()
}

fn play(position: &mut Position, text: &str) -> Result<(), ScriptError> {
    position.play(position.parse(text).unwrap())
}

/// A game in which each side has the one move `go`, modified by the Luau code `changes`, which starts on line 3.
fn script(changes: &str) -> Result<Rules, SpecError> {
    let text = format!(
        "local game = {{ api = 1, max_plies = 6, start = function() return {{}} end, moves = function() return {{ 'go' }} end,
            play = function() end, result = function() end, view = function() return {{ rows = {{ '..' }} }} end }}
        {changes}
        return game"
    );
    Scripted::new(Script::shared(ScriptSource::new("test.luau".into(), text)), "", None).map(Rules::Scripted)
}

fn after_one_move(changes: &str) -> Result<Position, String> {
    let rules = script(changes).map_err(|error| error.to_string())?;
    let mut position = Position::start(&rules).map_err(|error| error.to_string())?;
    position.play(position.moves()[0]).map_err(|error| error.to_string())?;
    Ok(position)
}

fn error_after_one_move(changes: &str) -> String {
    after_one_move(changes).err().expect(changes)
}

#[test]
fn the_shipped_games_agree_with_recorded_ones() {
    #[derive(serde::Deserialize)]
    struct RecordedScriptGame {
        moves: Vec<String>,
        legal: Vec<usize>,
        result: String,
    }
    for name in ["othello", "connect4", "ultimate", "kalah"] {
        let file =
            std::fs::read_to_string(format!("{}/tests/data/games/{name}.jsonl", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert_eq!(file.lines().count(), 40);
        for line in file.lines() {
            let game: RecordedScriptGame = serde_json::from_str(line).unwrap();
            let mut position = start(name);
            for (text, &count) in game.moves.iter().zip(&game.legal) {
                assert_eq!(position.moves().len(), count, "{name} after {:?}", position.history(Viewer::Public));
                play(&mut position, text).unwrap();
            }
            let result =
                position.ending().map(|end| if let Ending::Win(side) = end { side.to_string() } else { "draw".into() });
            assert_eq!(result, Some(game.result), "{name}: {line}");
        }
    }
}

#[test]
fn othello_has_the_known_counts_of_sequences() {
    assert_eq!(count_sequences(&start("othello"), 7).unwrap(), [4, 12, 56, 244, 1396, 8200, 55_092]);
}

#[test]
fn connect4_has_the_known_counts_of_sequences() {
    assert_eq!(count_sequences(&start("connect4"), 7).unwrap(), [7, 49, 343, 2401, 16_807, 117_649, 823_536]);
}

#[test]
fn ultimate_has_the_known_counts_of_sequences() {
    assert_eq!(count_sequences(&start("ultimate"), 5).unwrap(), [81, 720, 6336, 55_080, 473_256]);
}

#[test]
fn a_state_survives_packing() {
    let state = "{ 1, -1, 246, 247, 248, 0.5, 2^53, '', 'é\\0', true, false, { {} }, [20] = 'far', [1.5] = 1, [true] = 2, key = { a = 0 } }";
    let changes = format!(
        "local function same(a, b)
            if type(a) ~= 'table' or type(b) ~= 'table' then return a == b end
            for key, value in a do if not same(value, b[key]) then return false end end
            for key in b do if a[key] == nil then return false end end
            return true
        end
        game.start = function() return {state} end
        game.result = function(state) return {{ winner = if same(state, {state}) then 'X' else 'O' }} end"
    );
    assert_eq!(after_one_move(&changes).unwrap().ending(), Some(Ending::Win(Side::X)));
}

#[test]
fn a_table_that_the_state_holds_twice_stays_one_table() {
    let rules = script(
        "game.start = function() local x, o = { n = 0 }, { n = 0 }; return { seats = { x, o }, mover = x } end
        game.play = function(state) state.mover.n += 1; state.mover = state.seats[state.mover == state.seats[1] and 2 or 1] end
        game.view = function(state) return { rows = { '..' }, labels = { a1 = state.seats[1].n, b1 = state.seats[2].n } } end",
    );
    let mut position = Position::start(&rules.unwrap()).unwrap();
    for _ in 0..5 {
        play(&mut position, "go").unwrap();
    }
    assert_eq!(
        Vec::from_iter(position.board(Viewer::Public).labels.iter().map(|(_, label)| label.to_string())),
        ["3", "2"]
    );
}

#[test]
fn a_state_of_many_tables_and_much_sharing_fits_the_size_limit() {
    let changes = "game.start = function()
            local state, pair = {}, {}
            for index = 1, 20000 do state[index] = {} end
            for _ = 1, 30 do pair = { pair, pair } end
            state.pair, state.last = pair, state[20000]
            return state
        end
        game.play = function(state) assert(state.last == state[20000] and state.pair[1] == state.pair[2]) end";
    after_one_move(changes).unwrap();
}

#[test]
fn tables_may_refer_to_each_other() {
    let changes = "game.start = function() local x, o = { 'x' }, { 'o' }; x.rival, o.rival = o, x; return { x, o } end
        game.play = function(state) assert(state[1].rival == state[2] and state[2].rival == state[1] and state[1][1] == 'x') end";
    play(&mut after_one_move(changes).unwrap(), "go").unwrap();
}

#[test]
fn minus_zero_is_zero() {
    let changes = "game.start = function() return { lead = 0 } end
        game.view = function(state)
            return { rows = { '.' }, labels = { a1 = -state.lead }, scores = { X = state.lead, O = -state.lead } }
        end";
    let board = after_one_move(changes).unwrap().board(Viewer::Public);
    assert_eq!(board.labels[0].1, "0");
    assert_eq!(board.scores, Some([0, 0].into()));
}

#[test]
fn nothing_lasts_between_moves_and_a_game_that_gets_too_long_is_drawn() {
    let rules = script("local calls = 0; game.play = function() calls += 1; assert(calls == 1) end").unwrap();
    let mut position = Position::start(&rules).unwrap();
    for _ in 0..6 {
        play(&mut position, "GO").unwrap();
    }
    let verdict = position.verdict().unwrap();
    assert_eq!(verdict.ending, Ending::Draw);
    assert_eq!(verdict.detail, "max_plies");
    assert!(position.moves().is_empty());
}

#[test]
fn a_script_is_told_only_of_a_pass_that_it_lists() {
    let rules = script(
        "game.moves = function(state, side) return if side == 'X' then { 'pass', 'go' } elseif #state == 1 then { 'pass' } else {} end
        game.play = function(state, side, move) table.insert(state, side .. move); return move == 'go' and 'again' end
        game.view = function(state) return { rows = { '.' }, labels = { a1 = table.concat(state):sub(-16) } } end",
    );
    let mut position = Position::start(&rules.unwrap()).unwrap();
    for (text, told) in [("go", "Xgo"), ("pass", "Xgo"), ("pass", "XgoXpass"), ("pass", "XgoXpass")] {
        play(&mut position, text).unwrap();
        assert_eq!(position.board(Viewer::Public).labels[0].1, told);
    }
}

#[test]
fn a_script_has_no_system_access_and_no_randomness() {
    let gone = "require loadstring getfenv setfenv pcall xpcall collectgarbage gcinfo os debug coroutine";
    for name in gone.split(' ') {
        after_one_move(&format!("assert({name} == nil)")).unwrap();
    }
    for change in
        ["count = 1", "string.rep = nil", "rawset(_G, 'a', 1)", "getmetatable('').a = 1", "getmetatable(_G).a = 1"]
    {
        assert!(error_after_one_move(change).contains("test.luau:3: attempt to modify a readonly"), "{change}");
    }
}

#[test]
fn each_mistake_is_reported_with_its_line() {
    let view = |parts: &str| format!("game.view = function() return {{ {parts} }} end");
    let play = |body: &str| format!("game.play = function(state) {body} end");
    let moves = |list: &str| format!("game.moves = function() return {list} end");
    for (changes, expected) in [
        ("game.play = = 1".into(), "Expected identifier"),
        (play("state.done = True"), "True is Python; write true"),
        (play("error({})"), "table"),
        (play("math.random(6)"), "works only in `start`, `play`, `resolve` and `leave` of a game that sets `chance"),
        (play("error('one\\ntwo', 0)"), "one\\ntwo"),
        (play("table.sort({ 1, 'a' })"), "attempt to compare"),
        (play("return state"), "must change the state in place"),
        (play("for _ = 1, 40 do state.next = {}; state = state.next end"), "over 32 deep"),
        (play("state.call = print"), "not a function"),
        (play("state[{}] = 1"), "a table as a key"),
        (play("setmetatable(state, {})"), "metatable"),
        (play("table.move({}, 1, 2e9, 1)"), "too long a range"),
        (play("local s = ('a'):rep(4e6); s:find(s:sub(2e6) .. 'b', 1, true)"), "too long a string"),
        (play("local s = ('a'):rep(4e6); s:split(s:sub(2e6) .. 'b')"), "too long a string"),
        (play("local s = ('a'):rep(1e6); s:match('[' .. ('b'):rep(1e5) .. 'a]*')"), "too long a string"),
        (play("local function f(s) return (s:gsub('.', f)) end; f('a')"), "stack overflow"),
        ("game.start = function() end".into(), "must return the state"),
        ("game.result = function() return { winner = 'x' } end".into(), "`winner` must be"),
        (moves("nil"), "must be a list, not nil"),
        (moves("{ a1 = true }"), "has the key \"a1\""),
        (moves("{ [0] = 'a', 'b' }"), "list from 1"),
        (moves("{ 1 }"), "a move must be a string, not the number 1"),
        (moves("{ 'a\\nb' }"), "one line"),
        (moves("{ ' a' }"), "single spaces"),
        (moves("{ 'a', 'A' }"), "case is ignored"),
        (moves("table.create(65536, 'a')"), "over the limit of 65535"),
        (view(""), "`rows` must be a list"),
        (view("rows = { '..', '.' }"), "differ in length"),
        (view("rows = { 'x' }"), "made of X, O"),
        (view("rows = { '.' }, score = {}"), "keys is \"score\""),
        (view("rows = { '.' }, labels = { b1 = '4' }"), "within its rows, which are 1×1"),
        (view("rows = { '..' }, lines = { { 'a1' } }"), "a pair of points"),
        (view("rows = { '.' }, scores = { X = 0.5, O = 0 }"), "X's score in the view must be a whole number"),
    ] {
        let error = error_after_one_move(&changes);
        assert!(error.starts_with("test.luau:3: "), "{changes}: {error}");
        assert!(error.contains(expected), "{changes}: {error}");
    }
}

#[test]
fn the_manifest_is_checked() {
    for (changes, expected) in [
        ("game.api = 2", "`api` must be 1 for this referee"),
        ("game.view = nil", "`view` must be a function, not nil"),
        ("game.max_plies = 0", "from 1 to 10000"),
        ("game = nil", "what the file returns must be a table"),
        ("game.parameters = { { key = 'a,b' } }", "letters, digits and _"),
        ("game.parameters = { { key = 'n', min = 2, max = 3, default = 1 } }", "must be from 2 to 3"),
        ("game.parameters = { { key = 'n', default = true }, { key = 'N', default = true } }", "two parameters"),
    ] {
        let error = script(changes).unwrap_err().to_string();
        assert!(error.starts_with("test.luau: "), "{changes}: {error}");
        assert!(error.contains(expected), "{changes}: {error}");
    }
}

#[test]
fn source_that_nests_deeply_is_refused_and_overflows_no_stack() {
    for source in [
        format!("local a = {}1", "(".repeat(50_000)),
        format!("local a = 1{}", "+a".repeat(50_000)),
        format!("local a = a{}", ".a".repeat(50_000)),
    ] {
        assert!(script(&source).unwrap_err().to_string().starts_with("test.luau:3: "));
    }
}

#[test]
fn an_error_has_its_own_line_beside_a_small_function_and_the_line_of_its_caller() {
    let helper = "local function name(a) return 'p' .. a end\n";
    let error = |line: &str| error_after_one_move(&format!("{helper}game.play = function(s) {line} end"));
    assert!(error("s.a = 'x'; s.a += name(1)").starts_with("test.luau:4: attempt to perform arithmetic"));
    assert!(error("name(s.missing)").ends_with("3: attempt to concatenate string with nil (called from line 4)"));
}

#[test]
fn garbage_does_not_count_towards_the_limit_on_memory() {
    after_one_move("game.play = function() for _ = 1, 100 do local _ = table.create(1e5, 0) end end").unwrap();
}

#[test]
fn a_replay_asks_for_the_view_just_as_play_did() {
    let changes = "local last = 'none'; game.play = function(_, _, move) last = move end
        game.view = function() return { rows = { '.' }, labels = { a1 = last } } end";
    let position = after_one_move(changes).unwrap();
    assert_eq!(position.replay(&script(changes).unwrap()).unwrap().legal_moves(Side::O), ["go"]);
}

#[test]
fn a_replay_that_comes_to_another_board_fails() {
    let mut position = Position::start(&script("").unwrap()).unwrap();
    play(&mut position, "go").unwrap();
    let logged = position.at(0);
    assert!(logged.needs_replay());
    assert!(!logged.replay(&script("").unwrap()).unwrap().needs_replay());
    let other = script("game.view = function() return { rows = {} } end").unwrap();
    assert!(logged.replay(&other).err().unwrap().to_string().contains("another position"));
}

#[test]
fn equal_sources_share_one_script() {
    let scripts = ["", "", "-- edited"].map(|changes| script(changes).unwrap().script().unwrap().clone());
    assert_eq!(scripts.iter().map(Arc::as_ptr).collect::<BTreeSet<_>>().len(), 2);
}

#[test]
fn a_long_game_drops_without_recursion() {
    let first = Frame::first(GameTerms::CLASSIC.shared(), Side::X.into(), FrameViews::default());
    let last = (0..200_000).fold(first, |frame, _| frame.then(FrameMove::new("go", None), None));
    assert_eq!(last.ply(), 200_000);
}
