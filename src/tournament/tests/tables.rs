//! Tests of schedules and standings in games that are not for two, or that give points.

use super::*;
use crate::game::{TournamentId, WallTime};
use crate::store::SavedTournament;
use crate::tournament::stored_header::TournamentHeader;
use crate::wire::pb;

fn at_tables(agents: usize, players_per_game: usize, games_per_pair: u32) -> Plan {
    Plan { players_per_game, games_per_pair, ..plan(TournamentFormat::RoundRobin, agents) }
}

fn lineups(plan: Plan) -> Vec<Vec<usize>> {
    let progress = TournamentProgress::new(Arc::new(plan));
    (0..progress.length).map(|number| progress.scoreboard.entry(number).unwrap().pairing.agents.to_vec()).collect()
}

/// How many games each pair shares, from the fewest to the most. Checks that all have each side equally often.
fn meetings(agents: usize, seats: usize, games_per_pair: u32) -> Vec<usize> {
    let mut sides = vec![0; agents * seats];
    let mut met = vec![vec![0; agents]; agents];
    for lineup in lineups(at_tables(agents, seats, games_per_pair)) {
        assert_eq!(lineup.len(), seats);
        for (side, &agent) in lineup.iter().enumerate() {
            sides[agent * seats + side] += 1;
            for &other in &lineup[..side] {
                assert_ne!(agent, other);
                met[agent.max(other)][agent.min(other)] += 1;
            }
        }
    }
    assert!(sides.iter().all(|&count| count == sides[0] && count > 0), "{agents} agents, {seats} seats");
    let mut counts: Vec<_> = met.iter().enumerate().flat_map(|(agent, row)| row[..agent].to_vec()).collect();
    counts.sort_unstable();
    counts
}

#[test]
fn all_have_each_side_equally_often_and_meet_about_equally_often() {
    for seats in 3..=Side::MAX {
        for agents in (seats..=13).chain([24, 40]) {
            for games_per_pair in [2, 13] {
                let counts = meetings(agents, seats, games_per_pair);
                let spread = counts[counts.len() - 1] - counts[0];
                assert!(spread <= 2 * seats, "{agents} agents, {seats} seats: {counts:?}");
                assert!(counts.iter().sum::<usize>() >= counts.len() * games_per_pair as usize);
            }
        }
    }
    for (agents, seats) in [(4, 4), (5, 3), (6, 4), (7, 3), (13, 4)] {
        let counts = meetings(agents, seats, 2);
        assert_eq!(counts[0], counts[counts.len() - 1], "{agents} agents, {seats} seats");
    }
}

#[test]
fn a_large_class_plays_few_games_and_nearly_all_its_pairs_meet() {
    assert_eq!([40, 400].map(|agents| total_games(&at_tables(agents, 4, 2))), [640, 54_400]);
    assert_eq!(meetings(40, 4, 2)[0], 4);
    let counts = meetings(400, 4, 2);
    assert!(counts[counts.len() / 20] == 4 && counts[counts.len() - 1] <= 8);
}

/// Stored games are known by their numbers alone.
#[test]
fn a_seed_fixes_the_tables_for_good() {
    let games = lineups(at_tables(8, 3, 2));
    let firsts: Vec<_> = games.iter().step_by(3).map(|agents| format!("{agents:?}")).collect();
    assert_eq!(
        firsts.concat().replace([' ', ',', '['], "").replace(']', " "),
        "073 640 417 762 561 132 025 543 603 014 427 765 361 021 425 753 "
    );
}

/// Sides are ranked by their points. `None` is a forfeit, to which the rules give -2.
fn scored(number: u32, points: &[Option<f64>]) -> GameResult {
    let place = |own: &Option<f64>| Place {
        rank: 1 + points.iter().filter(|other| *other > own).count() as u8,
        points: own.or(Some(-2.0)),
        forfeit: own.is_none().then_some(EndReason::Timeout),
    };
    with_places(number, Some(points.iter().map(place).collect()), points.len(), EndReason::Rules)
}

/// Plays the games from the last to the first. `judge` gives a game's result from its number and agents.
fn report_after(plan: Plan, judge: impl Fn(u32, &[usize]) -> GameResult) -> pb::Tournament {
    let header = TournamentHeader::new(plan.clone().into(), None, None, WallTime::default());
    let tournament = Tournament::new(TournamentId(uuid::Uuid::nil()), header, true);
    for (number, agents) in lineups(plan).iter().enumerate().rev() {
        tournament.add(judge(number as u32, agents));
    }
    tournament.report(CrossTableDetail::All)()
}

fn by_points(agents: usize, players_per_game: usize, games_per_pair: u32) -> Plan {
    Plan { scoring: Scoring::Points, ..at_tables(agents, players_per_game, games_per_pair) }
}

fn means(tournament: &pb::Tournament) -> Vec<(&str, f64)> {
    tournament.standings.iter().map(|standing| (&*standing.agent, standing.mean_points())).collect()
}

#[test]
fn mean_points_come_before_wins_and_a_rotation_is_one_sample() {
    // Agent 1 wins only the last game, but by far.
    let tournament = report_after(by_points(2, 2, 4), |number, agents| {
        let points = |&agent: &usize| Some(if number == 3 { [0.0, 12.0][agent] } else { [1.0, 0.0][agent] });
        scored(number, &Vec::from_iter(agents.iter().map(points)))
    });
    assert_eq!(means(&tournament), [("1", 3.0), ("0", 0.75)]);
    assert_eq!(tournament.standings[1].behind_on(), pb::Criterion::MeanPoints);
    // Its samples are 0 and 6.
    assert!((tournament.standings[0].mean_points_margin() - 12.706 * 3.0).abs() < 1e-6);
}

#[test]
fn the_largest_points_keep_their_margin() {
    let tournament =
        report_after(by_points(2, 1, 2), |number, _| scored(number, &[Some(f64::from(number / 2) * 1e15)]));
    assert!((tournament.standings[0].mean_points_margin() / 0.5e15 - 12.706).abs() < 1e-6);
}

#[test]
fn a_forfeit_or_a_game_with_no_result_counts_as_the_lowest_points_that_anyone_has() {
    let tournament = report_after(by_points(4, 1, 2), |number, _| match number {
        0 => scored(number, &[Some(-10.0)]),
        5 => scored(number, &[None]),
        6 => with_places(number, None, 1, EndReason::PlayerFailed),
        _ => scored(number, &[Some(4.0)]),
    });
    assert!(means(&tournament).iter().map(|(_, mean)| mean).eq(&[4.0, -3.0, -3.0, -3.0]));
    assert_eq!(tournament.standings[1].agent, "0");
}

#[test]
fn a_walkover_adds_nothing_to_the_means_of_those_who_stay_and_costs_the_leaver_the_whole_range() {
    // Agent 0 always forfeits, which gives the others 100. Otherwise each agent's number is its points.
    let judge = |number, agents: &[usize]| {
        let is_walkover = agents.contains(&0);
        let points = |&agent: &usize| (agent > 0).then_some(if is_walkover { 100.0 } else { agent as f64 });
        let mut result = scored(number, &Vec::from_iter(agents.iter().map(points)));
        result.outcome.reason = if is_walkover { EndReason::Timeout } else { EndReason::Rules };
        result
    };
    let penalized = -2.0 - 102.0;
    assert_eq!(means(&report_after(by_points(4, 3, 6), judge)), [("3", 3.0), ("2", 2.0), ("1", 1.0), ("0", penalized)]);
    let report = report_after(by_points(3, 3, 3), judge);
    assert!(report.standings.iter().map(|own| own.mean_points).eq([None, None, Some(penalized)]));
    assert!(report.notices.iter().any(|notice| notice.contains("that forfeits ended: 3")), "{:?}", report.notices);
}

#[test]
fn games_that_end_with_no_points_are_pointed_out() {
    let drawn = BySide::from_fn(2, |_| Place { rank: 1, points: None, forfeit: None });
    let judge = |number, _: &[usize]| with_places(number, Some(drawn.iter().copied().collect()), 2, EndReason::Rules);
    let notices = report_after(by_points(3, 2, 2), judge).notices;
    assert!(notices.iter().any(|notice| notice.starts_with("games that reached max_plies: 6")), "{notices:?}");
}

#[test]
fn a_game_gives_a_result_for_each_pair_and_two_that_forfeit_both_lose() {
    let tournament = report_after(at_tables(4, 4, 4), |number, agents| {
        scored(number, &Vec::from_iter(agents.iter().map(|&agent| (agent < 2).then_some(1.0))))
    });
    let counts = |own: &pb::Standing| [own.played, own.wins, own.draws, own.losses, own.forfeits];
    assert_eq!(counts(&tournament.standings[0]), [4, 8, 4, 0, 0]);
    assert_eq!(counts(&tournament.standings[3]), [4, 0, 0, 12, 4]);
    let last = tournament.rounds[0].groups[0].meetings.last().unwrap();
    assert_eq!([last.wins, last.draws, last.losses, last.both_lost], [0, 0, 0, 4]);
}

#[test]
fn a_game_of_four_narrows_a_rating_no_more_than_a_game_of_two() {
    let margin = |plan| {
        let tournament = report_after(plan, |number, agents| {
            let mut rng = Rng::new(number.into(), 0);
            scored(number, &Vec::from_iter(agents.iter().map(|_| Some(rng.next_seed() as f64 / 1e18))))
        });
        assert_eq!(tournament.standings[0].played, 120);
        tournament.standings[0].elo_margin()
    };
    let ratio = margin(at_tables(4, 4, 120)) / margin(at_tables(4, 2, 40));
    assert!((0.9..1.1).contains(&ratio), "{ratio}");
}

#[test]
fn only_a_plan_with_new_settings_is_stored_in_the_version_that_older_releases_refuse() {
    let stored = |plan: Plan| {
        let header = TournamentHeader::new(plan.into(), None, None, WallTime::default());
        header.to_saved(TournamentId(uuid::Uuid::nil()), WallTime::default()).unwrap()
    };
    let classic = stored(at_tables(3, 2, 2));
    assert!(classic.record.starts_with(r#"{"v":1,"#) && !classic.record.contains("players_per_game"));
    assert!(stored(by_points(3, 2, 2)).record.starts_with(r#"{"v":2,"#));

    let record = r#"{"v":2,"plan":{"name":"","format":"round-robin","agents":[{"name":"a","bot":"random"},
        {"name":"b","bot":"random"}],"groups":[],"rules":"tictactoe","time_control":{"move_timeout":{"secs":5,"nanos":0},
        "initial":null,"increment":{"secs":0,"nanos":0},"margin":{"secs":0,"nanos":0}},"games_per_pair":2,
        "openings":"none","random_assignment":true,"seed":1,"players_per_game":1,"scoring":"points",
        "no_duplicate_deals":true},"created_us":0,"concurrency":1,"receipt":null,"end":null,"deal_secret":7}"#;
    let header = TournamentHeader::from_saved(&SavedTournament { record: record.into(), ..classic }).unwrap();
    assert_eq!((header.plan.players_per_game, header.plan.scoring), (1, Scoring::Points));
    assert!(header.plan.no_duplicate_deals && header.deal_secret == Some(7));
}
