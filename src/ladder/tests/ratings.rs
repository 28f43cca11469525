//! Whether the ranks are right, with seeded games between bots of known strength.

use std::ops::Range;

use tokio::time::Instant;

use super::super::matchmaker::PresentBot;
use super::*;
use crate::stats::simulation::Simulator;

const HOUR_US: u64 = 3_600_000_000;

/// Bots that the real matchmaker pairs. A bot's name is its index.
struct Contest {
    ladder: TestLadder,
    elo: Vec<f64>,
    simulator: Simulator,
    now: Instant,
}

fn name(bot: usize) -> String {
    format!("{bot:03}")
}

impl Contest {
    /// Each bot is `gap` Elo stronger than the one before.
    fn new(bots: u32, gap: f64, seed: u64) -> Self {
        let elo = (0..bots).map(|bot| gap * f64::from(bot)).collect();
        Self { ladder: TestLadder::new(), elo, simulator: Simulator(seed << 32), now: Instant::now() }
    }

    fn round(&mut self) {
        let entrants: Vec<_> = (0..self.elo.len()).map(|bot| PresentBot { name: name(bot), has_room: true }).collect();
        let LadderState { history, ratings, matchmaker, .. } = &mut self.ladder.state;
        self.now += Duration::from_millis(200);
        for table in matchmaker.pair(&entrants, &self.ladder.settings, history, ratings, self.now) {
            let [first, second] = crate::rules::Side::BOTH.map(|side| table[side].as_str());
            let pairing = self.ladder.pair([first, second]);
            for [x, o] in [[first, second], [second, first]] {
                let lead = self.elo[x.parse::<usize>().unwrap()] - self.elo[o.parse::<usize>().unwrap()];
                let scores = if self.simulator.game(lead, 0.0) == 2 { X_WINS } else { O_WINS };
                self.ladder.add(LadderEntry::Rated(self.ladder.result(pairing, scores)));
            }
        }
    }

    fn play_until(&mut self, games: u64) {
        while self.ladder.state.history.games_rated < games {
            self.round();
        }
    }

    fn games_of(&self, bot: usize) -> u32 {
        self.ladder.state.history.bot_history(&name(bot)).unwrap().games
    }

    fn rank_of(&mut self, bot: usize) -> u32 {
        self.ladder.standing(&name(bot)).rank
    }
}

fn share_of(seeds: Range<u64>, is_right: impl Fn(u64) -> bool) -> f64 {
    seeds.clone().filter(|&seed| is_right(seed)).count() as f64 / seeds.count() as f64
}

#[test]
fn of_six_bots_fifty_elo_apart_the_best_is_first_after_1500_games() {
    let share = share_of(0..60, |seed| {
        let mut contest = Contest::new(6, 50.0, seed);
        contest.play_until(1500);
        contest.rank_of(5) == 1
    });
    assert!(share >= 0.95, "{share}");
}

#[test]
fn two_hundred_bots_are_ordered_within_a_hundred_games_each() {
    let mut contest = Contest::new(200, 5.0, 1);
    contest.play_until(200 * 100 / 2);
    let worst_first = contest.ladder.report().ranking().into_iter().rev().map(|bot| bot.parse::<f64>().unwrap());
    let squares: f64 = worst_first.zip(0..).map(|(bot, place)| (bot - f64::from(place)).powi(2)).sum();
    let correlation = 1.0 - 6.0 * squares / (200.0 * (200.0 * 200.0 - 1.0));
    assert!(correlation >= 0.95, "{correlation}");
}

#[test]
fn an_unbeaten_leader_stays_first_after_a_few_lost_pairings() {
    for wins in [200, 2000, 10_000] {
        let mut ladder = TestLadder::new();
        for _ in 0..wins / 4 {
            for bots in [["leader", "a"], ["leader", "b"], ["a", "b"], ["b", "a"]] {
                ladder.beat(bots);
            }
        }
        assert_eq!(ladder.standing("leader").rank, 1);
        for _ in 0..4 {
            ladder.beat(["a", "leader"]);
            assert_eq!(ladder.standing("leader").rank, 1, "after {wins} wins");
        }
    }
}

#[test]
fn a_leader_whose_wins_are_repeats_stays_above_a_rival_that_varies_its_games() {
    let mut ladder = TestLadder::new();
    let bots = ["leader", "rival", "a", "b", "c", "d"];
    for _ in 0..200 {
        for (place, winner) in bots.into_iter().enumerate() {
            for &loser in &bots[place + 1..] {
                let moves = |result: &RatedGame| if winner == "rival" { result.number } else { 0 };
                ladder.beat_with([winner, loser], |result| result.fingerprint = Some(moves(result)));
            }
        }
    }
    assert_eq!(ladder.report().ranking(), bots);
}

#[test]
fn a_version_that_is_300_elo_stronger_reaches_its_place_within_60_games() {
    let share = share_of(0..20, |seed| {
        let mut contest = Contest::new(6, 50.0, seed);
        contest.play_until(1500);
        contest.elo[2] += 300.0;
        let before = contest.games_of(2);
        while contest.games_of(2) < before + 60 {
            contest.round();
        }
        contest.rank_of(2) == 1
    });
    assert!(share >= 0.85, "{share}");
}

#[test]
fn a_new_version_or_a_rollback_reaches_its_place_among_bots_whose_games_are_all_repeats() {
    let mut ladder = TestLadder::new();
    let mut play = |rounds, best_first: [&str; 4], moves_of_new| {
        for _ in 0..rounds {
            for (place, winner) in best_first.into_iter().enumerate() {
                for &loser in &best_first[place + 1..] {
                    let moves = if [winner, loser].contains(&"new") { moves_of_new } else { 0 };
                    ladder.beat_with([winner, loser], |result| result.fingerprint = Some(moves));
                }
            }
        }
        assert_eq!(ladder.report().ranking(), best_first);
    };
    play(150, ["a", "b", "new", "c"], 1);
    play(10, ["new", "a", "b", "c"], 2);
    play(30, ["a", "b", "c", "new"], 3);
    play(10, ["new", "a", "b", "c"], 2);
}

#[test]
fn declaring_versions_changes_no_rating_and_the_bots_page_compares_them() {
    let mut silent = TestLadder::new();
    let mut declaring = TestLadder::new();
    for (version, bots) in [("1", ["b", "a"]), ("1", ["b", "a"]), ("2", ["a", "b"])] {
        silent.beat(bots);
        declaring.beat_with(bots, |result| {
            result.versions = result.bots.map(|bot| (bot == "a").then(|| version.into()));
        });
    }
    assert_eq!(declaring.report().in_full(), silent.report().in_full());
    let versions = declaring.report().bot_details("a").unwrap().versions;
    let records: Vec<_> = versions.iter().map(|it| (it.version.as_str(), it.wins, it.losses)).collect();
    assert_eq!(records, [("2", 2, 0), ("1", 0, 4)]);
    assert!(versions[0].performance > versions[1].performance);
    assert_eq!(declaring.report().bot_details("b").unwrap().versions, []);
}

#[test]
fn repeats_do_not_narrow_the_margin_and_the_standings_say_so() {
    let after = |pairings, fingerprint: fn(&RatedGame) -> Option<u64>| {
        let mut ladder = TestLadder::new();
        for _ in 0..pairings {
            let pairing = ladder.pair(["a", "b"]);
            for _ in 0..2 {
                let result = ladder.result(pairing, X_WINS);
                ladder.add(LadderEntry::Rated(RatedGame { fingerprint: fingerprint(&result), ..result }));
            }
        }
        (ladder.standing("a"), ladder.report().in_full().notices)
    };
    let (once, _) = after(1, |_| Some(7));
    let (repeated, notices) = after(100, |_| Some(7));
    assert!(repeated.deviation > 0.99 * once.deviation, "{repeated:?}");
    assert_eq!(repeated.repeats, 198);
    assert!(notices[0].starts_with("198 of 200 games repeat"), "{notices:?}");

    let varied: fn(&RatedGame) -> Option<u64> = |result| Some(result.number);
    let forfeited = |_: &RatedGame| None;
    for fingerprint in [varied, forfeited] {
        let (standing, notices) = after(100, fingerprint);
        assert!(standing.deviation < once.deviation / 4.0);
        assert_eq!(standing.repeats, 0);
        assert!(notices.is_empty());
    }
}

#[test]
fn absence_costs_certainty_and_so_rank() {
    let mut ladder = TestLadder::new();
    for _ in 0..20 {
        ladder.beat(["away", "a"]);
        ladder.beat(["a", "away"]);
    }
    ladder.beat(["away", "a"]);
    let before = ladder.standing("away");
    assert_eq!(before.rank, 1);
    ladder.time_us = 100 * HOUR_US;
    for _ in 0..20 {
        ladder.beat(["a", "b"]);
        ladder.beat(["b", "a"]);
    }
    let after = ladder.standing("away");
    assert!((after.deviation - before.deviation.hypot(104.0)).abs() < 1.0, "{before:?}, {after:?}");
    assert_eq!(after.rank, 3);
    assert!(after.rating > ladder.standing("a").rating);
}
