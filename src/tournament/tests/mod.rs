//! Tests of schedules and standings, with made-up results.

mod resuming;
mod tables;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::progress::TournamentProgress;
use super::result::GameResult;
use super::standings::Criterion;
use super::*;
use crate::arena::{Arena, GameFinder, GameRequest, Limits, Player};
use crate::bots::{BuiltIn, Strategy};
use crate::compute::Executor;
use crate::game::{Adjudication, EndReason, GameId, Outcome, Place, TimeControl};
use crate::random::Rng;
use crate::rules::{BySide, Ending, Rules, Side};
use crate::runner::{Openings, Runner};

fn plan(format: TournamentFormat, agents: usize) -> Plan {
    Plan {
        name: String::new(),
        format,
        agents: (0..agents)
            .map(|index| Agent { name: index.to_string(), bot: "random".into(), time_control: None })
            .collect(),
        groups: Vec::new(),
        rules: Rules::default(),
        time_control: TimeControl::default(),
        games_per_pair: 2,
        openings: Openings::None,
        shuffle_openings: false,
        random_assignment: true,
        seed: 1,
        join_timeout: None,
        players_per_game: 2,
        scoring: Scoring::Wins,
        no_duplicate_deals: false,
        adjudication: Adjudication::default(),
    }
}

fn result(number: u32, ending: Ending, reason: EndReason) -> GameResult {
    let place = |side: Side| {
        let has_lost = ending == Ending::Win(!side);
        let forfeit = (has_lost && reason != EndReason::Rules).then_some(reason);
        Place { rank: 1 + u8::from(has_lost), points: None, forfeit }
    };
    with_places(number, Some(BySide::from_fn(2, place)), 2, reason)
}

fn with_places(number: u32, places: Option<BySide<Place>>, side_count: usize, reason: EndReason) -> GameResult {
    let outcome = Outcome {
        places,
        reason,
        detail: "".into(),
        message: String::new(),
        winning_line: Vec::new(),
        run_error: None,
    };
    GameResult {
        x_name: "".into(),
        usage: BySide::from_fn(side_count, |_| None),
        number,
        id: GameId(uuid::Uuid::nil()),
        outcome,
        thinking: BySide::from_fn(side_count, |_| Default::default()),
        stderr_tails: Vec::new(),
        fewest_points: None,
        fingerprint: None,
    }
}

/// Plays each round's games in an order that `shuffle` fixes.
fn play_out(
    plan: Plan,
    shuffle: u64,
    mut judge: impl FnMut(u32, [usize; 2]) -> (Ending, EndReason),
) -> TournamentProgress {
    assert_eq!(plan.problems(), []);
    let mut progress = TournamentProgress::new(Arc::new(plan));
    while !progress.is_over() {
        let mut drawn: Vec<_> =
            (progress.settled..).map_while(|number| Some((number, progress.scoreboard.entry(number)?))).collect();
        assert!(!drawn.is_empty());
        Rng::new(shuffle, 0).shuffle(&mut drawn);
        for (number, entry) in drawn {
            let (ending, reason) = judge(number, entry.pairing.agents[..].try_into().unwrap());
            // A result that arrives twice counts once.
            for _ in 0..2 {
                progress.add(result(number, ending, reason));
            }
        }
    }
    progress
}

fn lower_wins(_: u32, [x, o]: [usize; 2]) -> (Ending, EndReason) {
    (Ending::Win(if x < o { Side::X } else { Side::O }), EndReason::Rules)
}

fn order(progress: &TournamentProgress) -> Vec<usize> {
    progress.scoreboard.standings().iter().map(|place| place.agent).collect()
}

#[test]
fn thirty_two_agents_in_groups_play_184_games() {
    let progress = play_out(plan(TournamentFormat::Groups, 32), 0, lower_wins);
    let shape: Vec<_> =
        progress.scoreboard.stages.iter().map(|stage| format!("{} {}", stage.round.name, stage.tables.len())).collect();
    assert_eq!(shape, ["First Round 8", "Second Round 4", "Third Round 2", "Fourth Round 1", "Final Round 2"]);
    assert_eq!(progress.scoreboard.played, 184);
}

#[test]
fn groups_of_any_number_of_agents_end_with_the_best_two_first() {
    for agents in 2..=70 {
        let progress = play_out(plan(TournamentFormat::Groups, agents), 0, lower_wins);
        assert_eq!(order(&progress)[..2], [0, 1]);
        assert_eq!(order(&progress).len(), agents);
        assert!(progress.scoreboard.stages.last().unwrap().round.is_last);
        assert!(progress.scoreboard.entry(progress.scoreboard.played).is_none());
    }
}

#[test]
fn each_pairing_has_each_side_with_each_opening() {
    for (format, agents, games_per_pair) in (2..10).flat_map(|agents| {
        [
            (TournamentFormat::RoundRobin, agents, 4),
            (TournamentFormat::RoundRobin, agents, 3),
            (TournamentFormat::Gauntlet, agents, 1),
        ]
    }) {
        let progress = TournamentProgress::new(Arc::new(Plan { games_per_pair, ..plan(format, agents) }));
        let mut seen = BTreeMap::<_, Vec<_>>::new();
        for entry in (0..).map_while(|number| progress.scoreboard.entry(number)) {
            let [x, o] = entry.pairing.agents[..].try_into().unwrap();
            seen.entry((x.min(o), x.max(o))).or_default().push((entry.pairing.opening, x));
        }
        assert_eq!(
            seen.len(),
            if format == TournamentFormat::Gauntlet { agents - 1 } else { agents * (agents - 1) / 2 }
        );
        for ((first, second), games) in seen {
            assert_ne!(first, second);
            if format == TournamentFormat::Gauntlet {
                assert_eq!(first, 0);
            }
            assert_eq!(
                games.iter().map(|game| game.0).collect::<Vec<_>>(),
                (0..games_per_pair).map(|game| game / 2).collect::<Vec<_>>()
            );
            assert!(games.windows(2).all(|two| two[0].1 != two[1].1));
        }
    }
}

#[test]
fn the_order_in_which_games_end_changes_nothing() {
    let by_chance = |number, _| {
        let endings = [Ending::Win(Side::X), Ending::Win(Side::O), Ending::Draw];
        (*Rng::new(5, u64::from(number)).pick(&endings).unwrap(), EndReason::Rules)
    };
    let sprt = Plan {
        games_per_pair: 2000,
        ..plan(TournamentFormat::Match { sprt: Some([0.0, 80.0]), error_rates: None }, 2)
    };
    for plan in [plan(TournamentFormat::Groups, 13), sprt] {
        let [first, second] = [1, 2].map(|shuffle| play_out(plan.clone(), shuffle, by_chance));
        assert_eq!(first.scoreboard.standings(), second.scoreboard.standings());
        assert_eq!(first.scoreboard.played, second.scoreboard.played);
        assert!(first.scoreboard.played < 2000);
    }
}

/// A round-robin of one game a pair, in which each listed agent beats the other and the rest are drawn.
fn ranked(agents: usize, wins: &[(usize, usize, EndReason)]) -> Vec<(usize, Option<Criterion>)> {
    let judge = |_, [x, o]: [usize; 2]| match wins.iter().find(|win| [(x, o), (o, x)].contains(&(win.0, win.1))) {
        Some(&(winner, _, reason)) => (Ending::Win(if winner == x { Side::X } else { Side::O }), reason),
        None => (Ending::Draw, EndReason::Rules),
    };
    let progress = play_out(Plan { games_per_pair: 1, ..plan(TournamentFormat::RoundRobin, agents) }, 0, judge);
    progress.scoreboard.standings().iter().map(|place| (place.agent, place.behind_on)).collect()
}

#[test]
fn ties_go_by_the_games_between_equals_then_wins_then_forfeits_then_lot() {
    use EndReason::{Rules, Timeout};
    // 0 and 1 have 4 points, and 1 has more wins, but 0 beat 1.
    assert_eq!(
        ranked(4, &[(0, 1, Rules), (1, 2, Rules), (1, 3, Rules)])[..2],
        [(0, None), (1, Some(Criterion::PointsAmongEquals))]
    );
    // 0 and 1 have 3 points and drew, but 1 has a win.
    assert_eq!(
        ranked(4, &[(1, 2, Rules), (3, 1, Rules)])[1..3],
        [(1, Some(Criterion::Points)), (0, Some(Criterion::Wins))]
    );
    // Each beat one other, but only 2 lost on the board.
    let circle = ranked(3, &[(0, 1, Timeout), (1, 2, Rules), (2, 0, Timeout)]);
    assert_eq!(circle[0], (2, None));
    assert_eq!(circle[1].1, Some(Criterion::Forfeits));
    assert_eq!(circle[2].1, Some(Criterion::Lot));
}

#[test]
fn a_long_matchs_history_is_short_and_evenly_spaced() {
    let progress = play_out(Plan { games_per_pair: 2000, ..plan(TournamentFormat::of_match(None), 2) }, 0, lower_wins);
    let pairs: Vec<_> = progress.match_stats.unwrap().history.iter().map(|then| then.pairs.pairs()).collect();
    assert_eq!(pairs, Vec::from_iter((8..=1000).step_by(8)));
}

#[test]
fn a_gauntlet_goes_by_points_a_game() {
    let judge = |_, [x, o]: [usize; 2]| lower_wins(0, [x, o].map(|agent| if agent == 3 { 0 } else { agent + 1 }));
    assert_eq!(order(&play_out(plan(TournamentFormat::Gauntlet, 5), 0, judge))[..2], [3, 0]);
}

#[test]
fn random_openings_are_legal_and_vary() {
    let plan = Plan { openings: Openings::RandomPlies(6), ..plan(TournamentFormat::RoundRobin, 2) };
    let openings: std::collections::BTreeSet<_> = (0..50).map(|index| plan.opening(index).unwrap().moves).collect();
    assert!(openings.len() > 45);
    assert!(
        openings
            .iter()
            .all(|moves| crate::rules::Opening::play(&plan.rules, &moves.clone().into()).unwrap().ply() == 6)
    );
    assert_eq!(Plan { openings: Openings::RandomPlies(9), ..plan }.problems()[0].field, "random_opening_plies");
}

/// Stored games are known by their numbers alone.
#[test]
fn a_seed_fixes_the_schedule_for_good() {
    let progress = TournamentProgress::new(Arc::new(plan(TournamentFormat::Groups, 7)));
    let games: Vec<_> = (0..)
        .map_while(|number| progress.scoreboard.entry(number))
        .map(|entry| format!("{:?}", &*entry.pairing.agents))
        .collect();
    assert_eq!(
        games.concat().replace([' ', ',', '['], "").replace(']', " "),
        "34 43 61 16 36 63 14 41 13 31 64 46 52 25 50 05 02 20 "
    );
}

#[tokio::test(start_paused = true)]
async fn a_tournament_waits_out_an_overload() {
    let limits = Limits { max_lag: Duration::from_millis(20), ..Limits::DEFAULT };
    let arena = Arena::start(limits, None);
    let runner = Runner::new(arena.clone(), GameFinder::new(arena.clone(), None));
    let tournament = Director::new(runner, None, Executor::new(9), false)
        .create_local(plan(TournamentFormat::RoundRobin, 2))
        .await
        .unwrap();
    while arena.open_now(GameRequest::default()).is_ok() {
        tokio::time::advance(Duration::from_millis(35)).await;
    }
    let players = ["0", "1"].map(|name| Player::driven_by(name, Arc::new(BuiltIn::new(Strategy::Random))));
    let runner = Runner::new(arena.clone(), GameFinder::new(arena.clone(), None));
    assert_eq!(run(&runner, &tournament, &players, 1).await, Ok(()));
    assert_eq!(tournament.summary().games_played, 2);
}
