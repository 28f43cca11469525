//! Who is admitted, and who is preempted.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::state::ADMISSIONS_PER_ROUND;
use super::*;
use crate::game::GameId;

fn queue(capacities: &[(&str, usize)]) -> SeatQueue {
    let queue = SeatQueue::default();
    for &(name, capacity) in capacities {
        queue.set_capacity(&Pool::Bot(name.into()), capacity);
    }
    queue
}

struct Game<'a>(BoxFuture<'a, Admitted<'a>>, Option<Admitted<'a>>);

impl<'a> Game<'a> {
    /// An empty name is a player who needs no seat.
    fn new(queue: &'a SeatQueue, names: [&str; 2]) -> Self {
        Self::with(QueuePriority::Normal, queue, names)
    }

    fn with(priority: QueuePriority, queue: &'a SeatQueue, names: [&str; 2]) -> Self {
        let [x, o] = names.map(|name| (!name.is_empty()).then(|| Pool::Bot(name.into())));
        let position = QueuePosition { priority, game: GameId(uuid::Uuid::now_v7()) };
        let mut game = Self(async move { queue.take(position, &BySide::from([x, o])).await }.boxed(), None);
        game.is_admitted();
        game
    }

    fn must_end(&mut self) -> bool {
        self.1.as_ref().is_some_and(|admitted| admitted.preemption.requested().now_or_never().is_some())
    }

    fn is_admitted(&mut self) -> bool {
        self.1 = self.1.take().or_else(|| (&mut self.0).now_or_never());
        self.1.is_some()
    }
}

#[test]
fn a_later_game_does_not_take_the_seat_that_an_earlier_one_waits_to_pair() {
    let queue = queue(&[("a", 2)]);
    let [first, mut pair, mut single] = [["a", ""], ["a", "a"], ["a", ""]].map(|names| Game::new(&queue, names));
    assert!(!pair.is_admitted() && !single.is_admitted());
    drop(first);
    assert!(pair.is_admitted() && !single.is_admitted());
    drop(pair);
    assert!(single.is_admitted());
}

#[test]
fn a_long_line_for_one_bot_keeps_only_one_seat_of_another() {
    let queue = queue(&[("slow", 1), ("b", 2), ("c", 1)]);
    let names = [["slow", ""], ["slow", "b"], ["slow", "b"], ["slow", "c"], ["b", "c"], ["b", ""]];
    let mut games = names.map(|names| Game::new(&queue, names));
    assert_eq!(games.each_mut().map(Game::is_admitted), [true, false, false, false, true, false]);
}

#[test]
fn games_of_an_absent_bot_hold_nobody_up_and_keep_their_order() {
    let queue = queue(&[("b", 1)]);
    let [mut first, mut second, mut other] =
        [["away", "b"], ["away", ""], ["b", ""]].map(|names| Game::new(&queue, names));
    assert!(other.is_admitted());
    drop(other);
    queue.set_capacity(&Pool::Bot("away".into()), 1);
    assert!(!second.is_admitted() && first.is_admitted());
}

#[test]
fn a_game_that_stops_waiting_loses_no_seat() {
    let queue = queue(&[("a", 1)]);
    let [first, queued, granted_unawares] = [["a", ""]; 3].map(|names| Game::new(&queue, names));
    drop((queued, first, granted_unawares));
    let mut games = [["a", ""]; 2].map(|names| Game::new(&queue, names));
    assert_eq!(games.each_mut().map(Game::is_admitted), [true, false]);
}

#[test]
fn a_bot_that_comes_or_goes_wakes_only_its_own_games_and_only_if_that_matters() {
    let queue = queue(&[("a", 8), ("b", 2)]);
    let [a, b] = ["a", "b"].map(|name| Pool::Bot(name.into()));
    let is_woken_by = |pool, capacity| {
        let change = queue.next_presence_change(Some(&a));
        queue.set_capacity(pool, capacity);
        change.now_or_never().is_some()
    };
    assert_eq!(
        [(&b, 0), (&b, 5), (&a, 9), (&a, 1), (&a, 0)].map(|(pool, to)| is_woken_by(pool, to)),
        [false, false, false, true, true]
    );
}

#[tokio::test]
async fn a_long_line_is_admitted_a_batch_at_a_time() {
    let queue = queue(&[]);
    let mut games: Vec<_> = (0..1000).map(|_| Game::new(&queue, ["a", ""])).collect();
    let pool = Pool::Bot("a".into());
    queue.set_capacity(&pool, 1000);
    assert_eq!(queue.taken(&pool), ADMISSIONS_PER_ROUND);
    while !games.iter_mut().all(Game::is_admitted) {
        tokio::task::yield_now().await;
    }
    assert_eq!(queue.taken(&pool), 1000);
}

#[test]
fn a_challenge_waits_behind_later_games() {
    let queue = queue(&[("a", 1)]);
    let first = Game::new(&queue, ["a", ""]);
    let mut challenge = Game::with(QueuePriority::Challenge, &queue, ["a", ""]);
    let mut later = Game::new(&queue, ["a", ""]);
    drop(first);
    assert!(later.is_admitted() && !challenge.is_admitted());
    drop(later);
    assert!(challenge.is_admitted());
}

#[test]
fn only_the_newest_challenge_is_preempted_and_only_once_that_lets_a_game_start() {
    let queue = queue(&[("a", 2), ("busy", 1)]);
    let other = Game::new(&queue, ["busy", ""]);
    let mut challenges = [(); 3].map(|()| Game::with(QueuePriority::Challenge, &queue, ["a", ""]));
    let [_for_absent_bot, mut rated] = [["a", "away"], ["a", "busy"]].map(|names| Game::new(&queue, names));
    assert!(queue.has_room(&Pool::Bot("a".into())));
    assert_eq!(challenges.each_mut().map(Game::must_end), [false; 3]);

    drop(other);
    assert_eq!(challenges.each_mut().map(Game::must_end), [false, true, false]);
    assert!(!rated.is_admitted(), "its bot has yet to hear of the challenge's end");
    let [_oldest, preempted, mut waiting] = challenges;
    drop(preempted);
    assert!(rated.is_admitted() && !waiting.is_admitted());
    drop(rated);
    assert!(waiting.is_admitted());
}

#[test]
fn a_game_that_ends_while_it_preempts_leaves_no_seat_taken() {
    let queue = queue(&[("a", 2)]);
    let challenge = Game::with(QueuePriority::Challenge, &queue, ["a", "a"]);
    drop(Game::new(&queue, ["a", ""]));
    drop(challenge);
    assert_eq!(queue.taken(&Pool::Bot("a".into())), 0);
}
