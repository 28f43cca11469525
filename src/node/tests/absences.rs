//! Tournaments in which some bots are away, on a virtual clock.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::{Instant, sleep, sleep_until};

use super::*;
use crate::arena::{Bot, BotKind, BotTerms, GameRequest, Player, Pool, Seat};
use crate::game::EndReason;
use crate::tournament::{Plan, Tournament};
use crate::wire::pb;

const WAIT: Duration = Duration::from_secs(10);

/// Less than any wait, and more than the timer's coarseness.
const MOMENT: Duration = Duration::from_millis(200);

/// Has places as a connected bot has.
struct Team {
    pool: Pool,
    /// `None` for one that never gets ready.
    player: Option<BuiltIn>,
    seats_offered: Arc<AtomicUsize>,
}

impl Bot for Team {
    fn kind(&self) -> BotKind {
        BotKind::Endpoint
    }

    fn terms(&self) -> BotTerms {
        BotTerms { pool: Some(self.pool.clone()), ..BotTerms::default() }
    }

    fn play(&self, seat: Seat) -> BoxFuture<'_, ()> {
        self.seats_offered.fetch_add(1, Relaxed);
        let Some(player) = &self.player else {
            seat.expect_soon();
            return Box::pin(async move { seat.finished().await });
        };
        seat.ready();
        player.play(seat)
    }
}

/// A node with teams that are named by their numbers.
struct TestTeams {
    node: Arc<Node>,
    count: usize,
    opened: Instant,
}

fn pool(team: usize) -> Pool {
    Pool::Bot(team.to_string().into())
}

impl TestTeams {
    /// The first `away` teams are away. A game waits for [`WAIT`].
    fn new(count: usize, away: usize) -> Self {
        let node = start(Limits { bot_join_timeout: WAIT, ..Limits::DEFAULT }, None);
        let teams = Self { node, count, opened: Instant::now() };
        for team in 0..count {
            teams.set_bot(team, Some(Duration::ZERO));
            teams.set_capacity(team, usize::from(team >= away));
        }
        teams
    }

    /// Gives the team a bot that takes `pause` for each move. Returns the count of the seats that it is offered.
    fn set_bot(&self, team: usize, pause: Option<Duration>) -> Arc<AtomicUsize> {
        let player = pause.map(|pause| BuiltIn::paced(Strategy::Random, pause));
        let seats = Arc::default();
        let bot = Team { pool: pool(team), player, seats_offered: Arc::clone(&seats) };
        self.node.arena.roster.add(&team.to_string(), Arc::new(bot));
        seats
    }

    fn set_capacity(&self, team: usize, capacity: usize) {
        self.node.arena.queue.set_capacity(&pool(team), capacity);
    }

    fn round_robin(&self, join_timeout: Option<Duration>) -> pb::CreateTournamentRequest {
        pb::CreateTournamentRequest {
            agents: (0..self.count).map(|team| pb::Agent { name: String::new(), bot: team.to_string() }).collect(),
            format: pb::TournamentFormat::RoundRobin.into(),
            join_timeout: join_timeout.map(Into::into),
            seed: Some(1),
            ..Default::default()
        }
    }

    /// Times count from here.
    async fn begin(&mut self, request: pb::CreateTournamentRequest, places: usize) -> Arc<Tournament> {
        let plan = Plan::from_request(request, &self.node.games.catalogue.get()).unwrap();
        let tournament = self.node.director.create(plan.into(), places, None, None).await.unwrap();
        self.opened = Instant::now();
        tournament
    }

    async fn at(&self, time: Duration) {
        sleep_until(self.opened + time).await;
    }

    /// Returns the time then.
    async fn until(&self, mut is_done: impl FnMut() -> bool) -> Duration {
        while !is_done() {
            assert!(self.opened.elapsed() < 30 * WAIT, "it did not happen");
            sleep(MOMENT / 10).await;
        }
        self.opened.elapsed()
    }

    async fn until_the_end(&self, tournament: &Tournament) -> Duration {
        let time = self.until(|| !tournament.is_running()).await;
        let summary = tournament.summary();
        assert_eq!((summary.state(), summary.games_played), (pb::TournamentState::Finished, summary.games_total));
        assert_eq!((self.node.arena.games.unfinished(), awaited(tournament)), (0, vec![]));
        time
    }

    /// Those that count, up to a page of them.
    async fn no_shows(&self, tournament: &Tournament) -> Vec<pb::Outcome> {
        let request = pb::ListTournamentGamesRequest {
            tournament_id: tournament.id.to_string(),
            page_size: 500,
            ..Default::default()
        };
        let page: pb::ListTournamentGamesResponse = call(&self.node, "ListTournamentGames", request).await.unwrap();
        let outcomes = page.games.into_iter().filter_map(|game| game.outcome);
        outcomes.filter(|outcome| outcome.reason() == pb::EndReason::NoShow).collect()
    }
}

fn played(tournament: &Tournament) -> u32 {
    tournament.summary().games_played
}

fn awaited(tournament: &Tournament) -> Vec<usize> {
    let mut teams: Vec<_> = tournament.in_play.awaited().iter().map(|name| name.parse().unwrap()).collect();
    teams.sort_unstable();
    teams
}

/// By team.
fn forfeits(tournament: &Tournament) -> Vec<u32> {
    let mut standings = tournament.report(crate::tournament::CrossTableDetail::None)().standings;
    standings.sort_by_key(|place| place.agent.parse::<usize>().unwrap());
    standings.iter().map(|place| place.forfeits).collect()
}

#[track_caller]
fn assert_about(time: Duration, expected: Duration) {
    assert!(time.abs_diff(expected) < MOMENT, "{time:?} is not {expected:?}");
}

#[tokio::test(start_paused = true)]
async fn thousands_of_games_go_round_the_absent_who_then_forfeit_a_batch_at_a_time() {
    let mut teams = TestTeams::new(76, 8);
    let tournament = teams.begin(teams.round_robin(Some(WAIT)), 64).await;
    assert_about(teams.until(|| played(&tournament) == 68 * 67).await, Duration::ZERO);
    teams.at(WAIT - MOMENT).await;
    assert_eq!((played(&tournament), teams.node.arena.games.unfinished()), (68 * 67, 0));
    assert_eq!(awaited(&tournament), Vec::from_iter(0..8));

    let mut before = played(&tournament);
    while before < 76 * 75 {
        tournament.changes.next().await;
        let step = played(&tournament) - std::mem::replace(&mut before, played(&tournament));
        assert!(step <= 64, "{step} at once");
    }
    assert_about(teams.until_the_end(&tournament).await, WAIT);
    assert_eq!(forfeits(&tournament), [[2 * 68; 8].as_slice(), &[0; 68]].concat());
}

#[tokio::test(start_paused = true)]
async fn the_wait_begins_after_the_last_game_and_two_absent_agents_get_no_result() {
    let mut teams = TestTeams::new(4, 2);
    teams.set_bot(3, Some(Duration::from_secs(1)));
    let tournament = teams.begin(teams.round_robin(Some(3 * WAIT)), 1).await;
    let idle_since = teams.until(|| played(&tournament) == 2).await;
    assert!(idle_since > Duration::from_secs(4));
    assert_about(teams.until_the_end(&tournament).await, idle_since + 3 * WAIT);
    assert_eq!(forfeits(&tournament), [4, 4, 0, 0]);
    let no_shows = teams.no_shows(&tournament).await;
    assert!(no_shows.iter().all(|outcome| outcome.message.contains("did not join within 30 s")), "{no_shows:?}");
    let undecided = no_shows.iter().filter(|outcome| outcome.winner() == pb::Side::Unspecified);
    assert_eq!((no_shows.len(), undecided.count()), (10, 2));
}

#[tokio::test(start_paused = true)]
async fn a_late_arrival_plays_its_games_and_gains_the_others_no_time() {
    let mut teams = TestTeams::new(5, 2);
    let tournament = teams.begin(teams.round_robin(Some(WAIT)), 2).await;
    teams.at(WAIT / 2).await;
    assert_eq!((played(&tournament), awaited(&tournament)), (6, vec![0, 1]));
    teams.set_capacity(0, 1);
    assert_about(teams.until(|| played(&tournament) == 12).await, WAIT / 2);
    assert_eq!(awaited(&tournament), [1]);
    assert_about(teams.until_the_end(&tournament).await, WAIT);
    assert_eq!(forfeits(&tournament), [0, 8, 0, 0, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_slow_late_arrival_does_not_take_all_the_places_to_catch_up() {
    let mut teams = TestTeams::new(6, 1);
    for team in 1..6 {
        teams.set_bot(team, Some(MOMENT / 20));
        teams.set_capacity(team, 100);
    }
    teams.set_bot(0, Some(Duration::from_secs(4)));
    let request = pb::CreateTournamentRequest { games_per_pair: 20, ..teams.round_robin(Some(WAIT)) };
    let tournament = teams.begin(request, 24).await;
    assert!(teams.until(|| played(&tournament) >= 150).await < WAIT && played(&tournament) < 176);
    teams.set_capacity(0, 1);
    let arrived = teams.opened.elapsed();
    assert!(teams.until(|| played(&tournament) >= 200).await < arrived + WAIT);
}

#[tokio::test(start_paused = true)]
async fn with_no_join_timeout_each_game_waits_on_its_own_after_the_rest() {
    let mut teams = TestTeams::new(4, 1);
    let tournament = teams.begin(teams.round_robin(None), 2).await;
    teams.at(MOMENT).await;
    assert_eq!((played(&tournament), teams.node.arena.games.unfinished(), awaited(&tournament)), (6, 2, vec![0]));
    assert_about(teams.until_the_end(&tournament).await, 3 * WAIT);
    assert_eq!((forfeits(&tournament), teams.no_shows(&tournament).await.len()), (vec![6, 0, 0, 0], 6));
}

#[tokio::test(start_paused = true)]
async fn with_no_join_timeout_games_that_wait_make_way_for_a_late_arrival() {
    for late in 0..2 {
        let mut teams = TestTeams::new(5, 2);
        let tournament = teams.begin(teams.round_robin(None), 1).await;
        teams.at(WAIT / 2).await;
        teams.set_capacity(late, 1);
        assert_about(teams.until(|| played(&tournament) == 12).await, WAIT / 2);
        teams.until_the_end(&tournament).await;
        assert_eq!(forfeits(&tournament)[late], 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_game_whose_bot_leaves_before_the_start_gives_up_its_place_and_no_attempt() {
    for join_timeout in [None, Some(WAIT)] {
        let mut teams = TestTeams::new(8, 0);
        for team in 1..8 {
            teams.set_bot(team, Some(MOMENT / 20));
        }
        let offered = teams.set_bot(0, None);
        let tournament = teams.begin(teams.round_robin(join_timeout), 1).await;
        for time in 1..=4 {
            teams.until(|| offered.load(Relaxed) == time).await;
            let before = played(&tournament);
            let left = teams.opened.elapsed();
            teams.set_capacity(0, 0);
            assert_about(teams.until(|| played(&tournament) > before).await, left);
            teams.set_capacity(0, 1);
        }
        teams.set_capacity(0, 0);
        teams.set_bot(0, Some(Duration::ZERO));
        sleep(MOMENT).await;
        teams.set_capacity(0, 1);
        teams.until_the_end(&tournament).await;
        assert_eq!(forfeits(&tournament), [0; 8]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_bot_that_is_there_but_never_ready_forfeits_game_by_game() {
    let mut teams = TestTeams::new(2, 0);
    teams.set_bot(0, None);
    let tournament = teams.begin(teams.round_robin(Some(10 * WAIT)), 2).await;
    assert_about(teams.until_the_end(&tournament).await, 2 * WAIT);
    assert_eq!(forfeits(&tournament), [2, 0]);
}

#[tokio::test(start_paused = true)]
async fn bots_that_come_and_go_for_ever_do_not_hold_the_tournament_up() {
    for join_timeout in [None, Some(WAIT)] {
        let mut teams = TestTeams::new(3, 2);
        let offered = [0, 1].map(|team| teams.set_bot(team, None));
        let tournament = teams.begin(teams.round_robin(join_timeout), 6).await;
        // They take turns, so that their games with each other never get their places.
        let mut here = 0;
        while tournament.is_running() {
            assert!(teams.opened.elapsed() < 6 * WAIT);
            teams.set_capacity(here, 0);
            here = 1 - here;
            teams.set_capacity(here, 1);
            sleep(MOMENT).await;
        }
        teams.until_the_end(&tournament).await;
        assert_eq!(teams.no_shows(&tournament).await.len(), 6);
        // Each offer is a game in the store.
        assert!(offered.iter().all(|seats| seats.load(Relaxed) <= 2 * 6), "{offered:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_bot_that_plays_between_its_absences_is_waited_for_each_time() {
    let mut teams = TestTeams::new(2, 1);
    teams.set_bot(0, Some(MOMENT / 10));
    let request = pb::CreateTournamentRequest { games_per_pair: 30, ..teams.round_robin(Some(WAIT)) };
    let tournament = teams.begin(request, 1).await;
    for _ in 0..6 {
        sleep(WAIT / 2).await;
        let before = played(&tournament);
        teams.set_capacity(0, 1);
        teams.until(|| played(&tournament) > before).await;
        teams.set_capacity(0, 0);
    }
    teams.set_capacity(0, 1);
    teams.until_the_end(&tournament).await;
    assert_eq!(forfeits(&tournament), [0, 0]);
}

#[tokio::test(start_paused = true)]
async fn absent_agents_that_go_on_to_later_rounds_are_waited_for_once() {
    let mut teams = TestTeams::new(8, 7);
    let request = pb::CreateTournamentRequest { format: 0, ..teams.round_robin(Some(WAIT)) };
    let tournament = teams.begin(request, 4).await;
    assert_about(teams.until_the_end(&tournament).await, WAIT);
    assert_eq!(tournament.leader(), Some(("7".into(), crate::tournament::TopScore::Points(2 * (6 + 6 + 2)))));
}

#[tokio::test(start_paused = true)]
async fn two_agents_of_one_bot_wait_for_it_to_have_two_seats() {
    let mut teams = TestTeams::new(3, 1);
    let mut request = teams.round_robin(Some(WAIT));
    request.agents[1] = pb::Agent { name: "1".into(), bot: "0".into() };
    let tournament = teams.begin(request, 1).await;
    teams.set_capacity(0, 1);
    teams.at(MOMENT).await;
    assert_eq!((played(&tournament), awaited(&tournament)), (4, vec![0, 1]));
    teams.set_capacity(0, 2);
    assert_about(teams.until_the_end(&tournament).await, MOMENT);
    assert_eq!(forfeits(&tournament), [0; 3]);
}

#[tokio::test(start_paused = true)]
async fn cancelling_ends_the_wait_and_forfeits_nothing() {
    let mut teams = TestTeams::new(3, 1);
    let tournament = teams.begin(teams.round_robin(Some(WAIT)), 4).await;
    teams.at(WAIT / 2).await;
    teams.node.director.cancel(&tournament).await.unwrap();
    assert_about(teams.opened.elapsed(), WAIT / 2);
    teams.at(2 * WAIT).await;
    assert_eq!(tournament.summary().state(), pb::TournamentState::Cancelled);
    assert_eq!((played(&tournament), awaited(&tournament)), (2, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_bots_absences_from_one_game_add_up() {
    let teams = TestTeams::new(2, 1);
    teams.set_capacity(1, 0);
    let player = |team: &str| Player { bot: Some(team.into()), ..Player::default() };
    let request = GameRequest { players: vec![player("0"), player("1")], ..GameRequest::default() };
    let game = teams.node.arena.open(request).await.unwrap();
    let come_for_moments = async {
        loop {
            for team in 0..2 {
                sleep(WAIT / 4).await;
                teams.set_capacity(team, 1);
                sleep(MOMENT / 100).await;
                teams.set_capacity(team, 0);
            }
            assert!(teams.opened.elapsed() < 2 * WAIT);
        }
    };
    tokio::select! {
        record = game.finished() => assert_eq!(record.unwrap().outcome().unwrap().reason, EndReason::NoShow),
        () = come_for_moments => {}
    }
    assert_about(teams.opened.elapsed(), WAIT);
}
