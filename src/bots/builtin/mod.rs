//! The built-in bots, `random` and `minimax`.

mod expectimax;
mod search;
mod search_node;

use std::num::NonZero;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use tokio::sync::watch;

use self::search::search;
use crate::arena::{Bot, BotKind, BotTerms, Seat};
use crate::compute::{ThreadPool, ThreadPriority};
use crate::game::RULES_ERROR;
use crate::random::{Rng, fresh_seed};
use crate::rules::{Move, Position, Rules};
use crate::text::quoted;

const MAX_THINKING_TIME: Duration = Duration::from_secs(1);

/// Searches wait here, with their clocks stopped, so that they leave the referee a core.
static SEARCH_THREADS: LazyLock<ThreadPool> = LazyLock::new(|| ThreadPool::unbounded("search", (cores() - 1).max(1)));

/// Small boards have a queue of their own, since their searches take only moments.
static SOLVER_THREADS: LazyLock<ThreadPool> = LazyLock::new(|| ThreadPool::unbounded("solver", 1));

/// Challenges have a queue of their own, so that no team can make a rated game's search shallow by keeping the queue
/// long.
static CHALLENGE_THREADS: LazyLock<ThreadPool> =
    LazyLock::new(|| ThreadPool::new("challenges", 1, ThreadPriority::Low, usize::MAX));

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Random,
    Minimax,
}

impl Strategy {
    pub const ALL: [Self; 2] = [Self::Random, Self::Minimax];

    pub fn name(self) -> &'static str {
        match self {
            Self::Random => "random",
            Self::Minimax => "minimax",
        }
    }

    /// Says why it cannot play under these rules, as the rest of the sentence "the bot ...".
    pub fn check(self, rules: &Rules) -> Result<(), String> {
        let kind = rules.kind();
        let obstacle = match self {
            Self::Random if rules.script().is_some_and(|script| !script.has_random_moves()) => {
                return Err(format!("cannot play {rules}, whose script lists no moves and has no `suggest`"));
            }
            Self::Minimax if kind.is_hidden => "has hidden information",
            Self::Minimax if kind.is_simultaneous => "has simultaneous moves",
            Self::Minimax if kind.has_free_text => "does not list its moves",
            Self::Minimax if rules.script().is_some_and(|script| !script.can_be_searched()) => {
                "has a program with no `copy`"
            }
            _ => return Ok(()),
        };
        Err(format!("cannot search {rules}, which {obstacle}; use random, or a bot of your own"))
    }

    /// Thinks on this thread, for a side that moves alone and from a list. `None` if the game has ended.
    pub fn choose(self, position: &Position, rng: &mut Rng, time: Duration) -> Option<Move> {
        if self == Self::Random {
            return rng.pick(&position.moves()).copied();
        }
        let start = Instant::now();
        let mut best = None;
        search(position, rng, &|| start.elapsed() > time, |found| best = Some(found));
        best
    }
}

impl FromStr for Strategy {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|strategy| strategy.name() == name);
        known.ok_or_else(|| format!("there is no built-in bot named {}; they are random and minimax", quoted(name)))
    }
}

/// How long to think, given the time left for this move and for the whole game.
pub fn thinking_time(for_move: Option<Duration>, for_game: Option<Duration>) -> Duration {
    // What the runtime's timers may overshoot by.
    const RESERVE: Duration = Duration::from_millis(5);
    let shares = [for_move.map(|left| left / 2), for_game.map(|left| left / 30)];
    shares.into_iter().flatten().fold(MAX_THINKING_TIME, Duration::min).saturating_sub(RESERVE)
}

/// Games that are only for show go on all the time, so they must leave the cores mostly free.
const PACED_THINKING_TIME: Duration = Duration::from_millis(50);

/// A bot that runs inside the referee.
pub struct BuiltIn {
    strategy: Strategy,
    pause: Duration,
    /// In how many moves of a hundred it plays at random, whatever its strategy.
    mistakes: u32,
}

impl BuiltIn {
    pub fn new(strategy: Strategy) -> Self {
        Self::paced(strategy, Duration::ZERO)
    }

    /// A bot that waits before each move, so that people can follow the game.
    pub fn paced(strategy: Strategy, pause: Duration) -> Self {
        Self { strategy, pause, mistakes: 0 }
    }

    pub fn with_mistakes(self, in_a_hundred: u32) -> Self {
        Self { mistakes: in_a_hundred, ..self }
    }

    /// Makes a thread for each kind of search now, since none can be made while the machine is out of processes.
    pub fn warm_up() {
        for threads in [&SEARCH_THREADS, &SOLVER_THREADS] {
            threads.discard(());
        }
    }

    async fn choose(&self, seat: &Seat) -> Option<String> {
        // Random stream 0 is taken: it assigns the sides.
        let rng = Rng::new(seat.setup().seed, u64::from(seat.ply()) + 1);
        if !self.pause.is_zero() {
            seat.start_clock();
            tokio::time::sleep(self.pause).await;
            // A slow game that is only for show must not hold up a shutdown.
            if seat.is_closing() {
                seat.leave_to_shutdown();
                seat.finished().await;
                return None;
            }
        }
        let is_mistake = self.mistakes > 0 && fresh_seed() % 100 < self.mistakes.into();
        // The sample game that `check` goes by may have had no simultaneous moves, although this game has.
        if self.strategy == Strategy::Random || is_mistake || seat.state().is_simultaneous_step() {
            return Self::choose_at_random(seat, rng).await;
        }
        let best = self.choose_by_search(seat, rng).await?;
        Some(seat.state().position.notation(best))
    }

    async fn choose_at_random(seat: &Seat, mut rng: Rng) -> Option<String> {
        let position = &seat.state().position;
        let side = seat.side();
        let chosen = match seat.setup().rules.script() {
            // No clock runs while the script suggests a move.
            Some(script) if seat.setup().kind().has_free_text => {
                let position = position.clone();
                Box::pin(script.move_pool.run(move || Ok(position.random_move(side, &mut rng)))).await.ok()?
            }
            _ => position.random_move(side, &mut rng),
        };
        seat.start_clock();
        chosen.unwrap_or_else(|error| {
            seat.abort(RULES_ERROR, &format!("the rules failed: {error}"));
            None
        })
    }

    async fn choose_by_search(&self, seat: &Seat, mut rng: Rng) -> Option<Move> {
        let queued_at = Instant::now();
        let position = seat.state().position.clone();
        let threads = match &seat.setup().rules {
            _ if seat.setup().challenger().is_some() => &*CHALLENGE_THREADS,
            Rules::Scripted(rules) => &rules.script.search_pool,
            Rules::Compiled(rules) if rules.is_solvable() => &*SOLVER_THREADS,
            _ => &*SEARCH_THREADS,
        };
        let (report, mut best) = watch::channel(None);
        let _search = threads.run(move || {
            search(&position, &mut rng, &|| report.is_closed(), |found| {
                let _ = report.send(Some(found));
            });
            Ok(())
        });

        // The clock starts once there is a move to fall back on, so a busy machine costs no game.
        best.changed().await.ok()?;
        let time = thinking_time(seat.start_clock(), seat.state().clocks[seat.side()]);
        // Time in the queue counts as thinking time, so that a long queue makes the search shallow instead of late.
        let time = time.saturating_sub(queued_at.elapsed());
        let time = if self.pause.is_zero() { time } else { time.min(PACED_THINKING_TIME) };
        if !time.is_zero() {
            // Waits until the search ends, or the time is up.
            let _ = tokio::time::timeout(time, best.wait_for(|_| false)).await;
        }
        *best.borrow()
    }
}

impl Bot for BuiltIn {
    fn kind(&self) -> BotKind {
        BotKind::BuiltIn
    }

    fn terms(&self) -> BotTerms {
        let is_instant = self.strategy == Strategy::Random && self.pause.is_zero();
        BotTerms { takes_opening: true, is_instant, ..BotTerms::default() }
    }

    fn check(&self, rules: &Rules) -> Result<(), String> {
        self.strategy.check(rules)
    }

    fn play(&self, mut seat: Seat) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            while seat.next_turn().await {
                let chosen = tokio::select! {
                    biased;
                    chosen = self.choose(&seat) => chosen,
                    () = seat.finished() => None,
                };
                let Some(chosen) = chosen else { return };
                let _ = seat.submit(chosen.as_str().into(), seat.ply(), seat.clock().stamp());
            }
        })
    }
}
