//! A paused bot gets no CPU off its turn.

use referee::proto::{EndReason, Side};
use rustix::process::Signal;

use super::{serve_stunt, turn_of_o};
use crate::support::*;

/// The bot wins along the bottom row, and lies still while its opponent thinks.
async fn assert_is_kept_paused(settings: &str, stunts: &str, threads: usize) {
    let site = Site::with_stunt();
    let server = serve_stunt(&site, settings, stunts);
    let game = seat(&server, ["a", ""], unhurried()).await;
    for answer in ["a3", "b3"] {
        let ply = turn_of_o(&game).await;
        site.await_stillness(threads);
        game.submit(&game.o, answer, Some(ply)).await.unwrap();
    }
    assert_eq!(verdict(&game.outcome().await), (Side::X, EndReason::Rules, "line"), "{stunts}");
    site.await_stunts_end();
}

#[tokio::test]
async fn threads_and_children_are_stopped_off_its_turn() {
    assert_is_kept_paused("pause = true", "threads=2 children=2 sessions=1", 6).await;
}

#[cfg(feature = "sandbox-tests")]
#[tokio::test]
async fn in_the_sandbox_that_is_the_default_and_there_is_no_way_out() {
    for (stunts, threads) in [
        ("threads=2 children=2", 5),
        ("sessions=3", 4),
        ("hoppers=2", 3),
        ("timers=2", 3),
        ("timer threads=2 sessions=1 hoppers=1", 5),
    ] {
        assert_is_kept_paused("sandbox = true", stunts, threads).await;
    }
}

#[tokio::test]
async fn without_it_a_bot_thinks_on() {
    let in_sandbox = cfg!(feature = "sandbox-tests").then_some("sandbox = true\npause = false");
    for settings in [""].into_iter().chain(in_sandbox) {
        let site = Site::with_stunt();
        let server = serve_stunt(&site, settings, "children=1");
        let game = seat(&server, ["a", ""], unhurried()).await;
        turn_of_o(&game).await;
        let mut states: Vec<_> = site.stunt_threads().into_iter().map(|(_, state)| state).collect();
        states.retain(|&state| state != 'T');
        assert_eq!(states.len(), 2, "{settings}");
    }
}

#[tokio::test]
async fn a_paused_bot_does_not_outlive_a_referee_that_is_killed() {
    let in_sandbox = cfg!(feature = "sandbox-tests").then_some("sandbox = true");
    for settings in ["pause = true"].into_iter().chain(in_sandbox) {
        let site = Site::with_stunt();
        let server = serve_stunt(&site, settings, "children=1 sessions=1");
        turn_of_o(&seat(&server, ["a", ""], unhurried()).await).await;
        site.await_stillness(3);
        signal(server.process_id(), Signal::KILL);
        site.await_stunts_end();
    }
}

#[test]
fn a_paused_bot_is_told_of_the_end_also_behind_a_wrapper_that_leaves_its_group() {
    for wrapper in ["", "timeout 600 "] {
        let (script, site) = (&Script::all()[1], Site::new());
        let loser = format!("{wrapper}{}", sh(&format!("{}; cat > heard", script.orange())));
        site.run(&[
            "play",
            &sh(&script.blue()),
            &loser,
            "--rules",
            script.rules,
            "--timeout",
            "60",
            "--set",
            "pause=true",
        ])
        .success();
        assert!(site.read("heard").contains("END"), "{wrapper}");
    }
}

#[test]
fn paused_engines_start_one_after_the_other_and_are_reused() {
    let site = Site::new();
    site.install(
        "pbrain-slow",
        r#"#!/bin/sh
        echo begins >> starts; sleep 0.1; echo ends >> starts
        while read -r line; do case $line in
            *START*) x=0; echo OK;;
            BEGIN*) y=0; echo 0,0; x=1;;
            TURN*) [ $x = 0 ] && y=9; echo $x,$y; x=$((x + 1));;
            END*) echo told >> starts; exit;;
        esac; done"#,
    );
    let options = ["--games", "6", "--rules", "gomoku", "--timeout", "60", "--concurrency", "1", "--pause", "--json"];
    let report =
        json(&site.run(&[&["match", "./pbrain-slow", "./pbrain-slow"], &options[..]].concat()).success().stdout);
    assert_eq!((&report["games"], &report["forfeitedGames"]), (&6.into(), &0.into()));
    assert_eq!(site.read("starts"), "begins\nends\nbegins\nends\ntold\ntold\n");
}

#[test]
fn after_a_run_of_instant_moves_a_long_turn_is_still_a_pause() {
    let site = Site::new();
    // Each takes the point after its opponent's. On its 25th move O waits until X is stopped.
    site.install(
        "pbrain-next",
        r#"#!/bin/sh
        IFS=' ,'; moves=0
        while read -r word x y; do case $word in
            *START) echo OK;;
            BEGIN) echo $$ > first; echo 0,0;;
            TURN) moves=$((moves + 1)); next=$((y * 15 + x + 1))
                if [ $moves = 25 ] && [ $$ != $(cat first) ]; then
                    until grep -q '^State:.T' /proc/$(cat first)/status; do :; done
                fi
                echo $((next % 15)),$((next / 15));;
        esac; done"#,
    );
    let options = "--rules gomoku --timeout 60 --pause --set line_end=lf".split(' ');
    let played = Run::of(site.referee(&["play", "./pbrain-next", "./pbrain-next"]).args(options), "").success();
    assert!(played.last_line().contains("5 in a row"), "{played:?}");
}

#[test]
fn a_pause_harms_no_child_that_is_being_forked_or_left_by_its_launcher() {
    let site = Site::with_stunt();
    let launcher = sh(&format!("exec 3<&0; {} <&3 &", site.stunt("")));
    for (bot, games) in [(site.stunt("touch=200 forks=4"), "10"), (launcher, "100")] {
        let args = ["match", &bot, &site.stunt(""), "--games", games, "--timeout", "10", "--pause", "--json"];
        let report = json(&site.run(&args).success().stdout);
        assert_eq!(report["forfeitedGames"], 0, "{report}");
    }
}
