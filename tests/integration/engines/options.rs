//! An engine's options, which are checked before any game.

use super::*;

const NO_SUCH_OPTION: &str = "has no option \"Hash\"; it lists Skill Level, UCI_Chess960";

#[test]
fn options_are_set_in_the_engines_spelling_before_it_must_be_ready() {
    let engines = MockEngines::new();
    let flags = ["--timeout", "60", "--set", "option.skill level=3", "--set", "a.option.UCI_Chess960=False"];
    play_under("chess", [&engines.uci("log", 0, "resign"), "random"], &flags);
    let mut heard = engines.heard("log")[2..6].to_vec();
    heard[..2].sort();
    let expected =
        ["setoption name Skill Level value 3", "setoption name UCI_Chess960 value false", "ucinewgame", "isready"];
    assert_eq!(heard, expected);
}

#[test]
fn every_command_refuses_an_option_that_the_engine_does_not_list() {
    let engines = MockEngines::new();
    let engine = engines.uci("log", 0, FOOLS_MATE);
    let table = format!("command = '{engine}'\nprotocol = 'uci'\noption.Hash = 16\n");
    engines.0.write("cup.toml", format!("rules = 'chess'\n[agents]\nrandom = 'random'\n[agents.mock]\n{table}"));
    engines.0.write("server.toml", format!("[bots.mock]\n{table}"));
    let set = ["--rules", "chess", "--set", "option.Hash=16"];
    for args in [
        [&["play", "random", &engine][..], &set].concat(),
        [&["match", "random", &engine, "--games", "2", "--store", "match.db"][..], &set].concat(),
        [&["connect", "--name", "mock", "--secret", "s"][..], &set, &["--", "sh", "-c", &engine]].concat(),
        vec!["tournament", "cup.toml"],
        vec!["serve", "--listen", "127.0.0.1:0", "--no-web", "--config", "server.toml"],
    ] {
        engines.0.run(&args).assert_fails(2, NO_SUCH_OPTION);
    }
    assert!(engines.heard("log").iter().all(|line| !line.starts_with("go")));
    assert!(engines.0.file_names().iter().all(|name| !name.ends_with(".db")));
}

#[test]
fn a_bad_value_or_a_key_of_another_protocol_is_refused() {
    let engines = MockEngines::new();
    let uci = engines.uci("log", 0, "");
    let gtp = engines.gtp("log", "level*", "");
    for (engine, rules, setting, expected) in [
        (&uci, "chess", "option.Skill Level=21", "to be a whole number from 0 to 20, not \"21\""),
        (&uci, "chess", "option.UCI_Chess960=a\nquit", "a value that fits on one line"),
        (&uci, "chess", "nodes=0", "must be a whole number from 1"),
        (&uci, "chess", "info.Hash=1", "is option.NAME"),
        (&uci, "tictactoe", "option.Hash=1", "`option` is for the uci, ugi and gtp protocols"),
        (&gtp, "go", "option.level=1", "refused the command \"level 1\""),
        (&gtp, "go", "option.komi=0", "cannot have \"komi 0\" as an option"),
        (&uci, "chess", "option={ Hash = 1, hash = 2 }", "twice, in different letter case"),
        (&gtp, "go", "depth=1", "speaks gtp in go, but `depth` is for the uci and ugi protocols"),
    ] {
        run(&["match", engine, "random", "--games", "2", "--rules", rules, "--set", setting]).assert_fails(2, expected);
    }
}

#[test]
fn a_servers_engine_with_options_must_name_its_protocol() {
    let workdir = Workdir::with_file("server.toml", "[bots.mock]\ncommand = 'cat'\noption.Hash = 16");
    let output = workdir.run(&["serve", "--listen", "127.0.0.1:0", "--no-web", "--config", "server.toml"]);
    assert!(output.stderr.contains("needs a `protocol`"), "{}", output.stderr);
}
