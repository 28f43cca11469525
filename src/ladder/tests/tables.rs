//! Tests of tables of other than two, and of ranking by points.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::time::Instant;

use super::super::matchmaker::PresentBot;
use super::super::places::{RatedPlace, RatedPlaces};
use super::super::snapshot;
use super::*;
use crate::stats::simulation::Simulator;

const FORFEIT: Option<i32> = Some(pb::EndReason::Timeout as i32);

/// Only a walkover gives these.
const WALKOVER_POINTS: f64 = 5.5;

fn by_points(players_per_game: usize) -> TestLadder {
    let mut ladder = TestLadder::new();
    ladder.settings.rules = "leduc".parse().unwrap();
    ladder.settings.players_per_game = players_per_game;
    ladder.settings.ranks_by_points = true;
    ladder
}

fn ranked(points: &[f64]) -> Vec<RatedPlace> {
    let rank = |own: f64| 1 + points.iter().filter(|&&other| other > own).count() as u8;
    points.iter().map(|&own| RatedPlace { rank: rank(own), points: Some(own), forfeit: None }).collect()
}

/// Adds the pairing's next game, in which the bots of `table` have these places.
fn finish(ladder: &mut TestLadder, pairing: Uuid, table: &[&str], places: &[RatedPlace]) -> RatedGame {
    let result = ladder.result(pairing, X_WINS);
    let sides = result.bots.map(|bot| places[table.iter().position(|member| member == bot).unwrap()]);
    let cut_short_points = places[0].points.is_none().then_some(-11.0);
    let is_walkover = places[0].points == Some(WALKOVER_POINTS);
    let walkover_penalties = is_walkover.then(|| sides.map(|place| WALKOVER_POINTS - place.points.unwrap()));
    let places = RatedPlaces { sides, is_for_points: true, cut_short_points, walkover_penalties };
    let result = RatedGame { scores: places.scores(), places: Some(Arc::new(places)), ..result };
    ladder.add(LadderEntry::Rated(result.clone()));
    result
}

/// Plays a whole pairing, with the same places in each game.
fn play(ladder: &mut TestLadder, table: &[&str], places: &[RatedPlace]) -> Vec<RatedGame> {
    let pairing = ladder.pair(table.iter().copied());
    table.iter().map(|_| finish(ladder, pairing, table, places)).collect()
}

fn record(standing: &pb::LadderStanding) -> [u32; 3] {
    [standing.wins, standing.draws, standing.losses]
}

fn assert_mean(ladder: &mut TestLadder, bot: &str, expected: f64) {
    let mean = ladder.standing(bot).mean_points.unwrap();
    assert!((mean - expected).abs() < 1e-9, "{bot} has {mean}, not {expected}");
}

#[test]
fn a_table_plays_once_in_each_rotation_and_its_entries_and_snapshot_are_read_back() {
    let mut ladder = by_points(4);
    let games = play(&mut ladder, &["a", "b", "c", "d"], &ranked(&[3.0, 1.0, -2.0, -2.0]));
    let seats: Vec<String> = games.iter().map(|game| game.bots.iter().map(String::as_str).collect()).collect();
    assert_eq!(seats, ["abcd", "bcda", "cdab", "dabc"]);
    assert!(ladder.state.history.open.is_empty());
    for entry in games.into_iter().map(LadderEntry::Rated) {
        assert!(entry.is_consistent());
        assert_eq!(serde_json::from_str::<LadderEntry>(&serde_json::json!(entry).to_string()).unwrap(), entry);
    }

    let mut restored = by_points(4);
    restored.state.start_from(snapshot::decode(&snapshot::encode(&ladder.state.history).unwrap()).unwrap());
    assert_eq!(restored.report().in_full(), ladder.report().in_full());
    assert_eq!(record(&ladder.standing("b")), [0, 0, 4]);
    let opponents = ladder.report().bot_details("c").unwrap().opponents;
    let results = Vec::from_iter(opponents.iter().map(|it| [it.wins, it.draws, it.losses]));
    assert_eq!(results, [[0, 0, 4], [0, 0, 4], [0, 4, 0]]);
}

#[test]
fn the_stored_form_of_a_table_is_pinned_and_a_short_list_is_damage() {
    let stored = r#"{"rated":{"attempt":{"pairing":"00000000-0000-0000-0000-000000000000","is_return":2,"number":0},
        "number":1,"game":"00000000-0000-0000-0000-000000000000","bots":["a","b","c"],"scores":["win","loss","loss"],
        "places":{"sides":[{"rank":1,"points":2.5},{"rank":2},{"rank":3,"points":-1.0,"forfeit":2}],"is_for_points":true},
        "reason":"END_REASON_RULES","detail":"","message":"","end_us":1,"versions":[null,null,null]}}"#;
    let entry: LadderEntry = serde_json::from_str(stored).unwrap();
    assert!(entry.is_consistent());
    assert_eq!(serde_json::json!(entry), serde_json::from_str::<serde_json::Value>(stored).unwrap());
    assert!(!serde_json::from_str::<LadderEntry>(&stored.replace(r#","c"]"#, "]")).unwrap().is_consistent());
}

#[test]
fn a_forfeit_and_a_game_with_no_points_count_as_the_lowest_and_two_forfeits_both_lose() {
    let mut ladder = by_points(3);
    let table = ["a", "b", "c"];
    let mut places = ranked(&[4.0, -1.0, -2.0]);
    places[1].forfeit = FORFEIT;
    places[2].forfeit = FORFEIT;
    play(&mut ladder, &table, &places);
    assert_mean(&mut ladder, "b", -2.0);
    let page = ladder.report().bot_details("b").unwrap();
    assert_eq!(page.opponents[1].losses, 3);
    assert_eq!(page.loss_causes[0].reason(), pb::EndReason::Timeout);

    play(&mut ladder, &["d", "e", "f"], &ranked(&[9.0, 0.0, -9.0]));
    assert_mean(&mut ladder, "b", -9.0);
    play(&mut ladder, &table, &[RatedPlace { rank: 1, points: None, forfeit: None }; 3]);
    assert_mean(&mut ladder, "a", (4.0 - 11.0) / 2.0);
    let summary = ladder.report().in_full();
    assert_eq!(summary.lowest_points, Some(-11.0));
    assert!(summary.notices.iter().any(|notice| notice.starts_with("games that reached max_plies: 3")));
}

#[test]
fn an_ally_that_resigns_gives_its_friend_no_points() {
    let mut ladder = by_points(3);
    let mut walkover = ranked(&[WALKOVER_POINTS, WALKOVER_POINTS, -5.0]);
    walkover[2].forfeit = FORFEIT;
    play(&mut ladder, &["friend", "other", "ally"], &walkover);
    assert_eq!(ladder.report().ranking(), ["friend", "other", "ally"]);
    assert_eq!(ladder.standing("friend").mean_points, None);

    play(&mut ladder, &["rival", "other", "friend"], &ranked(&[2.0, 0.0, -2.0]));
    assert_eq!(ladder.report().ranking(), ["rival", "other", "friend", "ally"]);
    assert_mean(&mut ladder, "friend", -2.0);
    assert_mean(&mut ladder, "ally", -5.0 - 10.5);
    assert!(ladder.report().in_full().notices.iter().any(|notice| notice.contains("that forfeits ended: 3")));
}

#[test]
fn a_bot_that_always_forfeits_makes_nobody_provisional() {
    let mut ladder = by_points(3);
    let mut walkover = ranked(&[WALKOVER_POINTS, WALKOVER_POINTS, 0.0]);
    walkover[2].forfeit = FORFEIT;
    for _ in 0..5 {
        for [first, second] in [["a", "b"], ["a", "c"], ["b", "c"]] {
            play(&mut ladder, &[first, second, "broken"], &walkover);
        }
    }
    play(&mut ladder, &["a", "b", "c"], &ranked(&[2.0, 1.0, 0.0]));
    assert_eq!(ladder.report().ranking(), ["a", "b", "c", "broken"]);
    assert!(!ladder.standing("c").is_provisional);

    // Nor do walkovers establish a bot that has had one lucky table.
    for _ in 0..5 {
        play(&mut ladder, &["lucky", "a", "broken"], &walkover);
        play(&mut ladder, &["a", "b", "c"], &ranked(&[2.0, 1.0, 0.0]));
    }
    play(&mut ladder, &["lucky", "b", "c"], &ranked(&[5.0, 1.0, 0.0]));
    assert!(ladder.standing("lucky").is_provisional);
}

#[test]
fn a_disqualified_bot_takes_its_whole_tables_away_and_a_void_game_its_points() {
    let mut honest = by_points(3);
    let mut cheated = by_points(3);
    for ladder in [&mut honest, &mut cheated] {
        play(ladder, &["a", "b", "c"], &ranked(&[2.0, 0.0, -2.0]));
    }
    play(&mut cheated, &["cheat", "a", "b"], &ranked(&[50.0, -40.0, -10.0]));
    cheated.add(LadderEntry::Disqualified { bot: "cheat".into() });
    for game in play(&mut cheated, &["a", "b", "c"], &ranked(&[-99.0, 0.0, 99.0])) {
        cheated.add(LadderEntry::Voided(game));
    }
    assert_eq!(cheated.report().in_full().standings[..3], honest.report().in_full().standings);
    assert_eq!(cheated.report().summary().lowest_points, Some(-2.0));
    assert_eq!(cheated.report().ranking(), ["a", "b", "c"]);
}

#[test]
fn a_few_lucky_games_do_not_lead_and_equal_play_ranks_by_the_mean_however_wild() {
    let mut ladder = by_points(1);
    for round in 0..100 {
        play(&mut ladder, &["steady"], &ranked(&[10.0]));
        play(&mut ladder, &["wild"], &ranked(&[if round % 2 == 0 { 101.0 } else { -80.0 }]));
    }
    for _ in 0..5 {
        play(&mut ladder, &["lucky"], &ranked(&[101.0]));
    }
    assert_eq!(ladder.report().ranking(), ["wild", "steady", "lucky"]);
    assert!(ladder.standing("lucky").is_provisional);
    assert!(ladder.standing("wild").mean_points_margin > ladder.standing("steady").mean_points_margin);
    assert_eq!(ladder.report().bot_details("wild").unwrap().history.last().unwrap().games, 100);

    ladder.time_us = 100 * 3_600_000_000;
    play(&mut ladder, &["steady"], &ranked(&[10.0]));
    assert_eq!(ladder.report().ranking(), ["steady", "wild", "lucky"]);
}

#[test]
fn the_interval_holds_the_true_mean_nineteen_times_in_twenty() {
    let mut simulator = Simulator(5);
    let mut ladder = by_points(1);
    let bots: Vec<_> = (0..400).map(|bot| bot.to_string()).collect();
    for _ in 0..40 {
        for bot in &bots {
            play(&mut ladder, &[bot], &ranked(&[10.0 * simulator.uniform()]));
        }
    }
    let standings = ladder.report().in_full().standings;
    let covered = standings.iter().filter(|it| (it.mean_points() - 5.0).abs() < it.mean_points_margin()).count();
    assert!((368..=392).contains(&covered), "{covered} of 400");
}

#[test]
fn a_game_at_a_large_table_narrows_the_deviation_as_much_as_one_game_of_two() {
    let deviation = |table: &[&str]| {
        let mut ladder = by_points(table.len());
        for _ in 0..60 / table.len() {
            play(&mut ladder, table, &ranked(&vec![0.0; table.len()]));
        }
        ladder.standing("a").deviation
    };
    let ratio = deviation(&["a", "b", "c", "d", "e", "f"]) / deviation(&["a", "b"]);
    assert!((0.99..1.01).contains(&ratio), "{ratio}");
}

/// Runs the real matchmaker. A pairing takes 1 to 2 s, and a bot's points are its number. Returns how often each two
/// bots have met.
fn meetings(bots: usize, size: usize, pairings: usize) -> Vec<u32> {
    let mut ladder = by_points(size);
    let mut simulator = Simulator(bots as u64);
    let entrants: Vec<_> = (0..bots).map(|bot| PresentBot { name: format!("{bot:02}"), has_room: true }).collect();
    let start = Instant::now();
    let mut ends = BTreeMap::new();
    let mut counts = BTreeMap::<_, u32>::new();
    let mut made = 0;
    while made < pairings {
        ladder.time_us += 50_000;
        let now_us = ladder.time_us;
        for (pairing, _) in ends.extract_if(.., |_, end_us| *end_us <= now_us) {
            let bots = ladder.state.history.open[&pairing].bots.clone();
            let table = Vec::from_iter(bots.iter().map(String::as_str));
            let places = ranked(&Vec::from_iter(table.iter().map(|bot| bot.parse().unwrap())));
            for _ in 0..size {
                finish(&mut ladder, pairing, &table, &places);
            }
        }
        let LadderState { history, ratings, matchmaker, .. } = &mut ladder.state;
        let now = start + Duration::from_micros(now_us);
        for table in matchmaker.pair(&entrants, &ladder.settings, history, ratings, now) {
            let pairing = ladder.pair(table.iter().map(String::as_str));
            ends.insert(pairing, now_us + (1e6 * (1.0 + simulator.uniform())) as u64);
            made += 1;
            for first in table.iter() {
                for second in table.iter().filter(|&second| second > first) {
                    *counts.entry([first.clone(), second.clone()]).or_default() += 1;
                }
            }
        }
    }
    assert_eq!(counts.len(), bots * (bots - 1) / 2);
    counts.into_values().collect()
}

#[test]
fn each_two_bots_meet_about_equally_often_whatever_their_strength() {
    for [bots, size] in [[3, 2], [4, 2], [7, 2], [4, 3], [6, 3], [8, 4], [9, 4], [12, 6], [9, 8]] {
        let counts = meetings(bots, size, 400);
        let [fewest, most] = [counts.iter().min(), counts.iter().max()].map(|count| *count.unwrap());
        println!("{bots} bots at tables of {size}: {fewest} to {most} meetings");
        assert!(
            f64::from(most) <= 1.1 * f64::from(fewest) + 1.0,
            "{bots} bots at tables of {size}: {fewest} to {most}"
        );
    }
}
