//! The single-game commands, in games with chance, secrets, moves at once, free text, or other than two players.

use referee::proto::{CreateGameRequest, EndReason, Game, Player, Side};

use super::printed_games;
use crate::support::*;

const FLEET: &str = "a1-e1 a3-d3 a5-c5 a7-c7 a9-b9";

/// A json bot that plays the first of its legal moves.
const FIRST_MOVE: &str =
    r#"while read -r turn; do turn=${turn#*'"legal_moves":["'}; printf '%s\n' "${turn%%'"'*}"; done"#;

/// Each side has a marked secret, and all seal a word at once, twice. The others are told nothing of a word.
const WHISPERS: &str = r#"
local game = { api = 1, description = "Whispers", max_plies = 20, sides = { min = 1, max = 8 }, hidden = true }
function game.start(_, sides) return { sides = table.clone(sides), round = 0 } end
function game.turn(state) return state.sides end
function game.check(_, _, move) return if string.find(move, "^word") then nil else "a move starts with word" end
function game.suggest(_, side) return `word-of-{side}` end
function game.play() end
function game.resolve(state) state.round += 1 end
function game.leave(state, side) table.remove(state.sides, table.find(state.sides, side)) end
function game.result(state) return if state.round == 2 then { winner = state.sides[1] } else nil end
function game.view(state, side)
    return { text = `round {state.round}, {if side then "secret-of-" .. side else "public"}` }
end
return game
"#;

/// A game of one move for one side, with a little of everything to draw.
const SHOWCASE: &str = r#"
local game = { api = 1, description = "Showcase", max_plies = 2, sides = 1 }
function game.start() return {} end
function game.moves() return { "go" } end
function game.play(state) state.done = true end
function game.result(state) return if state.done then { points = { X = 2.5 } } else nil end
function game.view()
    return {
        rows = { 'k#', "X." },
        pieces = { k = { side = "X", glyph = "王" }, ['#'] = { shape = "square" } },
        scores = { X = 7 },
        panels = { { title = "Hand", side = "X", cards = { "K♠", "?" }, dice = { 5, 0 }, texts = { "bet 2" } } },
        text = "one\ntwo",
    }
end
return game
"#;

/// A server that has `whispers`, which the commands lack.
fn serve_whispers() -> (Workdir, Server) {
    let workdir = Workdir::with_file("whispers.luau", WHISPERS);
    let server = workdir.serve(&["--rules-dir", &workdir.arg(".")]);
    (workdir, server)
}

/// What `referee play` prints when `input` is typed: first locally, and then on a server.
fn locally_and_on_a_server(players: &[&str], rules: &str, input: &str) -> [String; 2] {
    let (workdir, server) = serve_whispers();
    let path = if rules == "whispers" { "./whispers.luau" } else { rules };
    [&["--rules", path][..], &["--rules", rules, "--server", &server.url]].map(|flags| {
        let args = [&["play", "--seed", "1"], players, flags].concat();
        CommandOutput::of(&mut workdir.referee(&args), input).success().stdout
    })
}

#[track_caller]
fn assert_shows(output: &str, shown: &[&str], hidden: &[&str]) {
    for text in shown {
        assert!(output.contains(text), "wanted {text:?}:\n{output}");
    }
    for text in hidden {
        assert!(!output.contains(text), "did not want {text:?}:\n{output}");
    }
}

fn forfeits(game: &Game) -> Vec<EndReason> {
    game.outcome.iter().flat_map(|outcome| &outcome.places).map(|place| place.forfeit()).collect()
}

#[test]
fn play_takes_as_many_players_as_the_game_has_each_with_its_settings() {
    let players = ["random", "minimax", &sh(FIRST_MOVE), "random"];
    let flags = ["--rules", "pig:target=6", "--timeout", "10m", "--set", "c.name=carol", "--set", "d.name=dan"];
    let game = play(&[&players[..], &flags].concat());
    let more: Vec<_> = game.more_players.iter().map(|seat| (&*seat.name, seat.side())).collect();
    assert_eq!(more, [("carol", Side::A), ("dan", Side::B)]);
    assert_eq!(forfeits(&game), [EndReason::Unspecified; 4]);

    run(&["play", "random"]).assert_fails(2, "tictactoe is for 2 players, not 1");
    run(&["play", "random", "--rules", "pig"]).assert_fails(2, "pig is for 2 to 6 players, not 1");
    run(&[&["play"][..], &["random"; 9]].concat()).assert_fails(2, "at most 8 players");
    run(&["play", "random", "random", "--set", "c.name=carol"]).assert_fails(2, "no player for c.KEY");
    run(&["play", "true", "random", "--rules", "leduc", "--protocol", "cs4341"]).assert_fails(2, "json");
}

#[test]
fn the_seed_is_shown_only_at_the_end_and_repeats_the_draws() {
    let args = ["play", "random", "random", "random", "--rules", "pig:target=10"];
    let first = run(&args).success().stdout;
    let (during, after) = first.split_once("The seed was ").unwrap();
    let seed = after.split_once('.').unwrap().0;
    assert_shows(during, &["A (green): random\n", "Score: X 0, O 0, A 0\n", "Last roll: ("], &[seed]);
    assert_shows(after, &["PLACE  SIDE  POINTS  PLAYER\n1 ", "-0.5"], &[]);

    let again = run(&[&args[..], &["--seed", seed]].concat()).success().stdout;
    let untimed = |output: &str| output.lines().filter(|line| !line.ends_with("s)")).collect::<String>();
    assert_eq!(untimed(&again), untimed(&first));
}

#[test]
fn a_view_is_drawn_with_its_pieces_scores_panels_and_text() {
    let workdir = Workdir::with_file("showcase.luau", SHOWCASE);
    let output = workdir.run(&["play", "random", "--rules", "./showcase.luau"]).success().stdout;
    let grid = "  2  王 #\n  1  X  .\n     a  b\n";
    let rest = "     Score: X 7\n     Hand (X): [K♠] [?], (5) (?), bet 2\n     one\n     two\n";
    assert_shows(&output, &[&format!("{grid}{rest}"), "Result: random (X) scores 2.5"], &[]);
}

#[test]
fn moves_at_once_show_one_board_for_the_step() {
    for output in locally_and_on_a_server(&["human", "random", "random", "random"], "tron:size=6", &"up\n".repeat(6)) {
        assert_shows(&output, &["X to move (down, left, right, up, or resign): ", "has sealed a move."], &[]);
        let step: Vec<_> = output.lines().skip_while(|line| !line.starts_with("1. X plays up")).take(5).collect();
        let starts: Vec<_> = step.iter().map(|line| &line[..4]).collect();
        assert_eq!(starts, ["1. X", "2. O", "3. A", "4. B", "  6 "], "{output}");
    }
}

#[test]
fn a_person_sees_their_own_card_and_no_other() {
    for output in locally_and_on_a_server(&["random", "human"], "leduc", "check\nresign\n") {
        assert_shows(&output, &["X: [?]", "O: [", "You typed \"check\"", "O to move (call, "], &["O: [?]"]);
        assert!(output.lines().all(|line| !line.contains("X: [") || line.contains("X: [?]")), "{output}");
    }
}

#[test]
fn a_person_may_retype_free_text_that_the_rules_reject() {
    let input = format!("a1-a2\n{FLEET}\nz99\nc4\nresign\n");
    for output in locally_and_on_a_server(&["human", "random"], "battleship", &input) {
        let prompts = ["X to move (free text, or resign): ", "a ship of 5 is missing", "a shot is a point from a1"];
        assert_shows(&output, &prompts, &[]);
        assert_shows(&output, &["2. O plays fleet", "3. X plays c4", "# # # # #", "human (X) resigned"], &[]);
    }
}

#[test]
fn only_a_lone_person_gets_more_than_the_public_view() {
    // On a server this game might end, and so be open, before the command starts to watch it.
    let workdir = Workdir::with_file("whispers.luau", WHISPERS);
    let output = workdir.run(&[&["play", "--rules", "./whispers.luau"][..], &["random"; 8]].concat()).success().stdout;
    assert_shows(&output, &["round 1, public", "8. F moves in secret"], &["secret-of", "word-of"]);

    for output in locally_and_on_a_server(&["random", "human", "random"], "whispers", "word1\nword2\n") {
        let hidden = ["secret-of-X", "secret-of-A", "word-of"];
        assert_shows(&output, &["round 1, secret-of-O", "2. O plays word1", "3. A moves in secret"], &hidden);
    }
}

#[test]
fn people_at_one_keyboard_each_ask_for_their_own_view() {
    for output in locally_and_on_a_server(&["human", "human"], "whispers", "\nword1\n\nword2\n\nword3\n\nword4\n") {
        let parts: Vec<_> = output.split("is to move. Press Enter").collect();
        assert_eq!(parts.len(), 5, "{output}");
        assert_shows(parts[0], &["public"], &["secret-of"]);
        for turns in parts[1..].chunks(2) {
            assert_shows(turns[0], &["secret-of-X"], &["secret-of-O", "word"]);
            assert_shows(turns[1], &["secret-of-O"], &["secret-of-X", "word"]);
        }
    }
}

#[test]
fn people_at_one_keyboard_cannot_be_timed_while_they_move_at_once() {
    run(&["play", "human", "human", "--rules", "tron", "--timeout", "3s"]).assert_fails(2, "can have no time limit");
}

#[test]
fn the_others_play_on_after_a_side_has_left() {
    for output in locally_and_on_a_server(
        &["human", "random", &sh("echo wrong; cat >/dev/null"), "random"],
        "whispers",
        "word1\nword2\n",
    ) {
        assert_shows(&output, &["A is out: ", "3. A makes no move", "(forfeit)", "Result: human (X) wins"], &[]);
    }
}

#[tokio::test]
async fn commands_play_a_game_that_only_the_server_has_and_json_has_all_of_it() {
    let (_workdir, server) = serve_whispers();
    let on_server = |args: &[&str]| {
        run(&[&["play", "--server", &server.url, "--rules", "whispers", "--timeout", "10m", "--json"], args].concat())
    };
    let bot = sh(r#"while read -r turn; do
        case $turn in *'"sides":["X","O","A"]'*) echo word-of-three;; *) echo word;; esac
    done"#);
    let game = printed_games(on_server(&[&bot, "random", &bot])).remove(0);
    assert_eq!(notations(&game), ["word-of-three", "word-of-O", "word-of-three"].repeat(2));
    assert_eq!(game, server.game(&game.id).await);
    assert_eq!(notations(&printed_games(on_server(&[&bot])).remove(0)), ["word"; 2]);

    on_server(&[&bot, "--protocol", "cs4341"]).assert_fails(2, "json");
    run(&["play", "random", "--server", &server.url]).assert_fails(2, "tictactoe is for 2 players, not 1");
}

#[tokio::test]
async fn watch_and_export_keep_a_running_games_secrets_and_open_a_finished_one() {
    let (workdir, server) = serve_whispers();
    let game = TestGame::create(&server, CreateGameRequest { player2: bot("random"), ..with_rules("whispers") }).await;
    let mut seat = game.join(&game.x).await;
    seat.turn().await;
    game.submit(&game.x, "word-of-X", Some(0)).await.unwrap();
    seat.turn().await;

    let sources = [["--server", &server.url], ["--store", STORE]];
    let command = |args: &[&str], source: &[&str]| workdir.referee(&[args, source].concat());
    let output_of = |args: &[&str], source: &[&str]| CommandOutput::of(&mut command(args, source), "");
    for source in &sources {
        let watch = Process::start(&mut command(&["watch", &game.id], source));
        watch.wait_for_stdout("round 1, public\n\nO has sealed a move.").await;
        assert_shows(&watch.stdout(), &[], &["secret-of", "word-of"]);
        for args in [&["export"][..], &["export", "--format", "csv"], &["games", "--json"]] {
            assert_shows(&output_of(args, source).success().stdout, &[&game.id], &["secret-of", "word-of"]);
        }
        output_of(&["watch", &game.id, "--view-as", "O"], source).assert_fails(1, "a game that has ended");
    }
    let as_seat = Process::start(&mut command(&["watch", &game.id, "--seat-token", &game.x], &sources[0]));
    as_seat.wait_for_stdout("round 1, secret-of-X").await;

    game.submit(&game.x, "word-of-X", Some(2)).await.unwrap();
    game.outcome().await;
    for source in &sources {
        let replay = output_of(&["watch", &game.id, "--view-as", "o"], source).success().stdout;
        assert_shows(&replay, &["round 1, secret-of-O", "X plays word-of-X"], &["secret-of-X"]);
        assert_shows(&output_of(&["export"], source).success().stdout, &["word-of-X", "word-of-O"], &[]);
        output_of(&["watch", &game.id, "--view-as", "A"], source).assert_fails(2, "only X and O");
    }
}

#[tokio::test]
async fn games_and_export_give_every_player_with_its_place_and_points() {
    let workdir = Workdir::new();
    let server = workdir.serve(&[]);
    let carol = Player { name: "=carol".into(), bot: "random".into(), ..Default::default() };
    let request = CreateGameRequest { more_players: vec![carol], ..with_rules("pig:target=6") };
    let game = server.finished_game(&server.start_game(["random", "random"], request).await).await;
    let from_store = |args: &[&str]| workdir.run(&[args, &["--store", STORE]].concat());

    assert_shows(
        &from_store(&["games"]).success().stdout,
        &["OTHERS", "=carol (A)", "(points: X ", "(places: X "],
        &[],
    );
    let players = from_store(&["export", "--format", "players"]).success();
    let place = game.outcome.unwrap().places[2];
    let last = format!(r#""{}","pig:target=6","A","'=carol","random",{},{},"""#, game.id, place.rank, place.points());
    assert_eq!(players.stdout.lines().count(), 4);
    assert_eq!(players.last_line(), last);
    assert_shows(&from_store(&["export", "--format", "csv"]).success().stderr, &["--format players"], &[]);
    from_store(&["export", "--format", "sgf"]).assert_fails(2, "use --format jsonl");
}

#[test]
fn rules_lists_each_games_players_and_kind() {
    let listed = run(&["rules"]).success().stdout;
    let rows: Vec<_> =
        listed.lines().map(|line| line.split_whitespace().take(3).collect::<Vec<_>>().join(" ")).collect();
    for row in ["tictactoe 2 classic", "leduc 2-6 chance,hidden,points", "battleship 2 hidden,simultaneous,free-text"] {
        assert!(rows.iter().any(|listed| listed == row), "{listed}");
    }
}

async fn connect(server: &Server, name: &str, options: &[&str], script: &str) -> ConnectProcess {
    let connected = ConnectProcess::start(&server.url, name, &[options, &["--concurrency", "3"]].concat(), script);
    connected.process.wait_for_stderr("connected as").await;
    connected
}

#[tokio::test]
async fn connect_is_handed_other_kinds_only_if_it_names_them_or_speaks_json() {
    let (_workdir, server) = serve_whispers();
    let play_on =
        |args: &[&str]| run(&[&["play", "--server", &server.url, "--timeout", "10m", "--json"], args].concat());
    let _old = connect(&server, "old", &[], FIRST_MOVE).await;
    play_on(&["old", "random", "--rules", "pig"]).assert_fails(1, "pig");

    let all = connect(&server, "all", &["--protocol", "json"], FIRST_MOVE).await;
    for rules in ["tron:size=5", "leduc"] {
        let game = printed_games(play_on(&["all", "all", "all", "--rules", rules])).remove(0);
        assert_eq!(forfeits(&game), [EndReason::Unspecified; 3], "{game:#?}");
    }
    all.process.wait_for_stderr("as A against 2 others").await;

    let _named = connect(&server, "named", &["--rules", "whispers"], "while read -r turn; do echo word; done").await;
    let args = ["named", "named", "--rules", "whispers", "--opening", "word1,word2"];
    assert_eq!(notations(&printed_games(play_on(&args)).remove(0)), ["word1", "word2", "word", "word"]);

    for rules in ["leduc", "leduc:*", "whispers"] {
        let mut refused = ConnectProcess::start(&server.url, "new", &["--protocol", "cs4341", "--rules", rules], "cat");
        refused.process.finish().await.assert_fails(2, "has hidden information");
    }
}
