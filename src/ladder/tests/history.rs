//! Tests of applying log entries, of snapshots and of moderation.

use super::super::history::WINDOW;
use super::super::snapshot;
use super::*;
use crate::rules::Side;

#[test]
fn a_pairing_is_two_games_with_the_sides_swapped_and_an_abort_is_a_new_attempt() {
    let mut ladder = TestLadder::new();
    let pairing = ladder.pair(["a", "b"]);
    let open = |ladder: &TestLadder| ladder.state.history.open[&pairing].clone();
    let aborted = open(&ladder).next;
    ladder.add(LadderEntry::Aborted { attempt: aborted, is_faulty: false });
    assert!(!ladder.state.history.awaits(aborted));
    assert_eq!(Vec::from_iter(open(&ladder).seats()), ["a", "b"]);
    assert_eq!(open(&ladder).faults, 0);
    ladder.add(LadderEntry::Rated(ladder.result(pairing, X_WINS)));
    assert_eq!(Vec::from_iter(open(&ladder).seats()), ["b", "a"]);
    ladder.add(LadderEntry::GivenUp { attempt: open(&ladder).next });
    assert!(ladder.state.history.open.is_empty());
    assert_eq!(ladder.state.history.games_rated, 1);
}

#[test]
fn a_long_history_keeps_every_count_in_a_state_that_stops_growing() {
    let mut ladder = TestLadder::new();
    let mut size_after = |pairings| {
        for _ in 0..pairings {
            ladder.beat(["a", "b"]);
        }
        ladder.report();
        assert_eq!(ladder.state.history.recent.len(), WINDOW as usize);
        serde_json::to_string(&ladder.state.history).unwrap().len()
    };
    let early = size_after(1000);
    let late = size_after(9000);
    assert!(late < early * 11 / 10, "{early} bytes, and then {late}");
    let loser = ladder.report().bot_details("b").unwrap();
    assert_eq!(loser.opponents[0].losses, 20_000);
    assert_eq!(loser.loss_causes[0].losses, 20_000);
    assert_eq!(loser.history.last().unwrap().games, 20_000);
    assert_eq!(loser.recent_losses.len(), 20);
}

#[test]
fn a_snapshot_gives_the_same_standings_and_a_damaged_one_is_not_used() {
    let mut ladder = TestLadder::new();
    for bots in [["a", "b"], ["b", "c"], ["c", "a"], ["a", "c"], ["cheat", "a"]] {
        ladder.beat_with(bots, |result| result.versions[Side::X] = Some("1.0".into()));
    }
    ladder.add(LadderEntry::Disqualified { bot: "cheat".into() });
    ladder.add(LadderEntry::Paused);
    let seen = |ladder: &mut TestLadder| {
        let mut details = ladder.report().bot_details("a").unwrap();
        // JSON may change the last digit of a point's figures.
        let points = std::mem::take(&mut details.history).len();
        (ladder.report().in_full(), details, points)
    };
    let expected = seen(&mut ladder);

    let encoded = snapshot::encode(&ladder.state.history).unwrap();
    let mut restored = TestLadder::new();
    restored.state.start_from(snapshot::decode(&encoded).unwrap());
    assert_eq!(seen(&mut restored), expected);
    assert!(snapshot::decode(&encoded[..encoded.len() - 1]).is_none());
}

#[test]
fn a_disqualified_bots_games_count_for_nobody_until_it_is_reinstated() {
    let mut honest = TestLadder::new();
    let mut cheated = TestLadder::new();
    for bots in [["a", "b"], ["a", "b"], ["b", "a"]] {
        honest.beat(bots);
        cheated.beat(bots);
        cheated.beat(["cheat", "a"]);
        cheated.beat(["b", "cheat"]);
    }
    let before = cheated.report().in_full();
    cheated.add(LadderEntry::Disqualified { bot: "cheat".into() });
    assert_eq!(cheated.report().in_full().standings[..2], honest.report().in_full().standings);
    assert_eq!(cheated.report().ranking(), ["a", "b"]);
    let cheat = cheated.standing("cheat");
    assert_eq!(cheat.rank, 0);
    assert!(cheat.is_disqualified);
    cheated.add(LadderEntry::Reinstated { bot: "cheat".into() });
    assert_eq!(cheated.report().in_full(), before);
}

#[test]
fn a_void_game_is_as_if_it_had_not_been_played() {
    let mut without = TestLadder::new();
    let mut with = TestLadder::new();
    let mut unfair = Vec::new();
    without.beat(["a", "b"]);
    with.beat(["a", "b"]);
    with.beat_with(["b", "a"], |result| unfair.push(result.clone()));
    for result in [&unfair[0], &unfair[1], &unfair[0]] {
        with.add(LadderEntry::Voided(result.clone()));
    }
    assert_eq!(with.report().in_full().standings, without.report().in_full().standings);
    assert_eq!(with.report().bot_details("a").unwrap().recent_losses, []);
}

#[test]
fn a_released_snapshot_is_read_whole() {
    let mut ladder = TestLadder::new();
    let released = include_bytes!("../../../tests/data/store/format-6.snapshot.gz");
    ladder.state.start_from(snapshot::decode(released).unwrap());
    let shown = ladder.report().in_full();
    let results: u32 = shown.standings.iter().map(|bot| bot.wins + bot.draws + bot.losses).sum();
    assert_eq!(shown.games_played, 1330);
    assert_eq!(results, 2 * 1330);
    assert_eq!(shown.standings.len(), 24);
    assert_eq!(shown.pairings_in_play, 6);
}

#[test]
fn a_ladder_of_two_writes_its_entries_and_snapshots_as_earlier_releases_do() {
    let id = Uuid::nil();
    let attempt = |is_return| serde_json::json!({ "pairing": id, "is_return": is_return, "number": 0 });
    let rated = |is_return| {
        serde_json::json!({ "rated": {
            "attempt": attempt(is_return), "number": 1, "game": id, "bots": ["a", "b"], "scores": ["win", "loss"],
            "reason": "END_REASON_RULES", "detail": "line", "message": "", "end_us": 1, "versions": [null, "v1"],
        }})
    };
    let paired = serde_json::json!({ "paired": { "pairing": id, "bots": ["a", "b"], "time_us": 1, "rules": "kalah" } });
    for stored in [paired, rated(false), rated(true)] {
        assert_eq!(serde_json::json!(serde_json::from_value::<LadderEntry>(stored.clone()).unwrap()), stored);
    }

    let mut ladder = TestLadder::new();
    ladder.beat(["a", "b"]);
    let snapshot = serde_json::to_string(&ladder.state.history).unwrap();
    assert!(!snapshot.contains("places") && !snapshot.contains("points"), "{snapshot}");
}
