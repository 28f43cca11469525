//! Settings that apply to one player only, such as a different clock (time odds).

use referee::proto::Game;

use crate::support::*;

fn exported(workdir: &Workdir, store: &str) -> Vec<Game> {
    workdir
        .run(&["export", "--store", store])
        .success()
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn a_players_own_setting_wins_over_one_for_both_on_every_command() {
    let workdir = Workdir::new();
    workdir.write(
        "old/bot.sh",
        format!("echo \"$WHO $REFEREE_MOVE_TIMEOUT_MS\" > ../$AS; exec {}", referee_bot("minimax")),
    );
    let settings =
        ["a.env.WHO=me, \"too\"", "env.WHO=both", "dir=old", "A.timeout=30", "timeout='40s'", "a.env.AS=a", "env.AS=b"];
    let settings: Vec<_> = settings.iter().flat_map(|setting| ["--set", setting]).collect();
    for command in [
        &["play", "sh bot.sh", "sh bot.sh"][..],
        &["match", "sh bot.sh", "sh bot.sh", "--games", "2"],
        &["audit", "sh bot.sh"],
    ] {
        workdir.write("a", "");
        workdir.run(&[command, &settings].concat()).success();
        assert_eq!(workdir.read("a"), "me, \"too\" 30000\n", "{command:?}");
        assert_eq!(workdir.read("b"), "both 40000\n", "{command:?}");
    }
}

#[test]
fn a_bad_setting_is_refused_with_its_cause() {
    for (setting, cause) in [
        ("startup", "KEY=VALUE"),
        ("strtup=3", "the nearest is `startup`"),
        ("c.dir=old", "unknown key"),
        ("b.dir=.", r#"b.dir: is for a command, which "random" is not"#),
        ("a.dir=nowhere", "nowhere is not a directory"),
        ("timeout=0,5", "decimal point"),
        ("line_end=cr", "must be lf or crlf"),
        ("info.x=1", "is for the gomocup protocol"),
        ("info.x=1\nEND", "fits on one line"),
        ("info=1", "must be a table"),
        ("sandbox=maybe", "true or false"),
        ("name=same", "a name of its own"),
    ] {
        run(&["match", "true", "random", "--games", "2", "--set", setting]).assert_fails(2, cause);
    }
    run(&["play", "random", "random", "--set", "startup=soon"]).assert_fails(2, "not a duration");
    run(&["audit", "random", "--set", "b.name=x"]).assert_fails(2, "one player");
}

#[test]
fn odds_follow_a_player_from_side_to_side_and_are_part_of_what_is_resumed() {
    let workdir = Workdir::new();
    let args = |odds| ["match", "random", "minimax", "--games", "2", "--margin", "1", "--store", "m.db", "--set", odds];
    assert!(workdir.run(&args("b.clock=60+1")).success().stdout.contains("B: minimax, with 60 s each, plus 1 s"));
    workdir.run(&args("b.clock=50+1")).assert_fails(1, r#"the clock of "B" was 60 s, and is now 50 s"#);
    workdir.write(
        "cup.toml",
        "game = 'tictactoe'\nmargin = 1\n[groups]\nall = ['A', 'key']\n\
        [agents]\nA = 'random'\nkey = { command = 'minimax', name = 'B', clock = '60+1' }",
    );
    workdir.play_cup(&[]);
    for game in [exported(&workdir, "m.db"), exported(&workdir, "tournament_results.db")].concat() {
        for seat in [game.player1.unwrap(), game.player2.unwrap()] {
            let own = seat.time_control.map(|own| (own.move_timeout, own.initial, own.margin));
            assert_eq!(own, (seat.name == "B").then_some((None, millis(60_000), millis(1000))));
        }
    }
}

#[test]
fn a_trace_says_whose_line_each_is_and_in_which_game() {
    let traced = Workdir::with_engines("")
        .run(&engine_args("match", &["--games", "2", "--concurrency", "1", "--trace"]))
        .success();
    for line in ["-> A (X in game 1): START 15", "<- B (O in game 1): 0,9", "-> B (X in game 2): BEGIN", "): END"] {
        assert!(traced.stderr.contains(line), "{line}: {}", traced.stderr);
    }
}

#[test]
fn a_name_without_quotes_or_a_decimal_comma_is_pointed_out() {
    for (text, advice) in [
        ("[agents]\nTeam A = 'random'", "in quotes"),
        ("[agents.Team A]\ncommand = 'x'", "in quotes"),
        ("[agents]\nv1.2 = 'random'", "if the dot is part of a name"),
        ("[agents.v1.2]\ncommand = 'x'", "if the dot is part of a name"),
        ("[agents]\nv1 = 'random'\nv1.2 = 'random'", "in quotes"),
        ("[groups]\nGr.1 = ['a']", "if the dot is part of a name"),
        ("timeout = 0,5", "decimal point"),
        ("timeout = '0,5'", "decimal point"),
        ("[agents]\na = { command = 'x', startup = 1,5 }", "decimal point"),
    ] {
        Workdir::with_cup(&format!("game = 'tictactoe'\n{text}")).run_cup(&[]).assert_fails(1, advice);
    }
}

#[test]
fn a_match_with_odds_stored_in_format_3_opens_whole() {
    let workdir = Workdir::with_file("m.db", include_bytes!("../../data/store/format-3-odds.db"));
    workdir.write("book.txt", "b2\na1\nc3\n");
    let command = "match random minimax --games 6 --sprt 0,5 --alpha 0.01 --openings book.txt --shuffle-openings \
        --set b.clock=60+1 --set b.name=perfect --store m.db --json";
    let report = json(&workdir.run(&command.split(' ').collect::<Vec<_>>()).success().stdout);
    let pinned = json(include_str!("../../data/store/format-3-odds.json"));
    assert_eq!(report["seed"], pinned["seed"]);
    assert_eq!(report["pairs"], pinned["pairs"]);
    for (key, value) in pinned["player2"].as_object().unwrap() {
        assert_eq!(&report["player2"][key], value);
    }
    let second = exported(&workdir, "m.db").remove(0).player2.unwrap();
    assert_eq!(second.time_control.unwrap().increment, millis(1000));
}
