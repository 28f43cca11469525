//! Matches of games with chance or points.

use rustix::process::Signal;
use serde_json::Value;

use super::any_game::{SOLO, TRIO, always};
use crate::support::*;

/// The two bots of `docs/reference/tournaments.md`.
const BOLD: &str = r#"while read -r turn; do case $turn in *'"card":"J"'*) echo call;; *'"raise"]'*) echo raise;; *) echo call;; esac; done"#;
const CALLER: &str = "while read -r turn; do echo call; done";

fn leduc(bots: [&str; 2], args: &[&str]) -> Value {
    let common = ["match", &sh(bots[0]), &sh(bots[1]), "--rules", "leduc", "--timeout", "600", "--json"];
    json(&run(&[&common, args].concat()).success().stdout)
}

#[test]
fn duplicate_deals_give_a_clearly_narrower_interval_and_the_seed_repeats_them() {
    let args = ["--games", "200", "--seed", "1"];
    let duplicate = leduc([BOLD, CALLER], &args);
    let separate = leduc([BOLD, CALLER], &[&args[..], &["--no-duplicate-deals"]].concat());
    assert_eq!([&duplicate["duplicateDeals"], &separate["duplicateDeals"]], [true, false]);
    let margin = |report: &Value| report["pointsDifference"]["margin"].as_f64().unwrap();
    assert!(margin(&duplicate) > 0.0 && margin(&duplicate) < 0.7 * margin(&separate), "{duplicate} {separate}");

    let difference = &duplicate["pointsDifference"];
    assert_eq!(difference["samples"], 100);
    let mean = |player: &str| duplicate[player]["meanPoints"].as_f64().unwrap();
    assert!((difference["value"].as_f64().unwrap() - (mean("player1") - mean("player2"))).abs() < 1e-9);
    assert_eq!(leduc([BOLD, CALLER], &args)["pointsDifference"], *difference);
}

#[test]
fn the_sprt_goes_by_points_where_wins_are_level() {
    let report = leduc([BOLD, CALLER], &["--sprt", "0,100", "--seed", "1", "--games", "2000"]);
    assert_eq!(report["player1"]["wins"], report["player2"]["wins"]);
    assert_eq!(report["sprt"]["decision"], "H1", "{report}");

    let by_wins = leduc([BOLD, CALLER], &["--sprt", "0,100", "--seed", "1", "--games", "2000", "--scoring", "wins"]);
    assert_eq!(by_wins["sprt"]["decision"], "H0", "{by_wins}");
    assert!(by_wins["pointsDifference"].is_null());
}

#[test]
fn a_match_of_a_game_of_one_compares_the_bots_on_the_same_deals() {
    let workdir = Workdir::with_file("solo.luau", SOLO);
    let text =
        workdir.run(&["match", &always("1"), &always("0"), "--rules", "./solo.luau", "--games", "60"]).success().stdout;
    assert!(text.contains("A minus B: +1 ± 0 (95%), from +1 to +1, over 30 duplicate deals"), "{text}");
    assert!(text.contains("60 games of solo") && !text.contains("Elo"), "{text}");
}

#[test]
fn what_a_match_cannot_play_is_refused() {
    let workdir = Workdir::with_file("trio.luau", TRIO);
    workdir.write("book.txt", "roll");
    for (args, message) in [
        (&["--rules", "./trio.luau"][..], "use `referee tournament`"),
        (&["--rules", "pig", "--random-opening", "2"], "the deals already vary the games"),
        (&["--rules", "pig", "--openings", "book.txt"], "the deals already vary the games"),
        (&["--scoring", "points"], "gives no points"),
    ] {
        workdir.run(&[&["match", "random", "random", "--games", "2"], args].concat()).assert_fails(2, message);
    }
}

#[test]
fn an_interrupted_match_keeps_its_seed_secret_and_goes_on_with_the_same_deals() {
    const SEED: &str = "987654321012";
    let workdir = Workdir::with_file("gate", "");
    let gated =
        format!("env >> seen; echo >> starts; [ -e gate ] && [ $(wc -l < starts) = 6 ] && exec sleep 600; {BOLD}");
    let [first, second] = [&gated, CALLER].map(sh);
    let args =
        ["match", &first, &second, "--rules", "leduc", "--games", "20", "--timeout", "600", "--concurrency", "1"];
    let with = |more: &[&str]| workdir.referee(&[&args[..], &["--store", "m.db", "--json"], more].concat());

    let output = std::process::Stdio::piped;
    let child = with(&["--seed", SEED]).stdout(output()).stderr(output()).spawn().unwrap();
    wait_until_blocking("the sixth game", || workdir.read("starts").len() == 6);
    signal(child.id(), Signal::INT);
    let stopped = child.wait_with_output().unwrap();
    let stopped = String::from_utf8([stopped.stdout, stopped.stderr].concat()).unwrap();
    assert!(stopped.contains(r#""seed":null"#) && !stopped.contains(SEED), "{stopped}");
    assert!(!workdir.read("seen").contains(SEED));

    for (more, change) in [(&["--seed", "1"][..], "the seed was another"), (&["--no-duplicate-deals"], "is new")] {
        let refused = CommandOutput::of(&mut with(more), "");
        refused.assert_fails(1, change);
        assert!(!refused.stderr.contains(SEED));
    }
    let resumed = json(&CommandOutput::of(&mut with(&[]), "").success().stdout);
    assert_eq!(resumed["seed"], SEED);
    assert_eq!(
        resumed["pointsDifference"],
        leduc([BOLD, CALLER], &["--games", "20", "--seed", SEED])["pointsDifference"]
    );
}
