//! Runs a game's bots, in one task for each game: it waits for their seats and cores, then lets them play.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::OnceCell;
use tokio_util::task::TaskTracker;

use super::core_lease::CoreAllocator;
use super::instant_games::InstantGameLimiter;
use super::queue::{Admitted, Pool, Pools, QueuePosition, QueuePriority, SeatPermit, SeatQueue};
use super::seat::{Seat, SeatHandle};
use crate::arena::limits::Limits;
use crate::arena::live_game::LiveGame;
use crate::arena::players::{self, Bots};
use crate::arena::shutdown::Shutdown;
use crate::arena::updater::GameUpdater;
use crate::compute::WhenWoken;
use crate::game::{Absence, Attendance, Game};
use crate::rules::{Side, SideSet};

/// The detail of a challenge that was aborted since another game needed one of its bots.
pub const SEAT_NEEDED: &str = "seat_needed";

pub(in crate::arena) struct BotRunner {
    pub limits: Arc<Limits>,
    pub updater: Arc<GameUpdater>,
    pub shutdown: Arc<Shutdown>,
    pub queue: SeatQueue,
    pub instant_games: Arc<InstantGameLimiter>,
    pub cores: CoreAllocator,
    pub tasks: TaskTracker,
}

impl BotRunner {
    /// A bot that is away now counts as having been `away_for` so long already.
    pub fn spawn(self: &Arc<Self>, live_game: Arc<LiveGame>, bots: Bots, away_for: Duration) {
        self.tasks.spawn(self.clone().run(live_game, bots, away_for));
    }

    async fn run(self: Arc<Self>, live_game: Arc<LiveGame>, bots: Bots, away_for: Duration) {
        // No bot hears of a game that a crash could still undo.
        live_game.wait_for(|state| (state.published > 0).then_some(())).await;

        let pools = players::pools(&bots);
        let programs = players::count_processes(&pools);
        let cores = OnceCell::new();
        let take_cores = async || Arc::new(Box::pin(self.cores.take(programs, live_game.setup.is_rated())).await);
        let admission = async {
            let instant_permit = if players::are_instant(&bots) { self.instant_games.acquire().await } else { None };
            let admitted = self.take_seats(&live_game, &pools).await;
            if programs > 0 && !live_game.is_resumed {
                cores.get_or_init(&take_cores).await;
            }
            (instant_permit, admitted)
        };
        let absences = async {
            if live_game.is_resumed || pools.iter().all(Option::is_none) {
                return std::future::pending().await;
            }
            // Boxed, so that a game does not carry this future to its end.
            Box::pin(self.record_absences(&live_game, &pools, away_for)).await
        };
        let (instant_permit, Admitted { mut permits, preemption }) = tokio::select! {
            biased;
            () = live_game.finished() => return,
            never = absences => match never {},
            admitted = admission => admitted,
        };

        let absentees = live_game.read(|state| state.game.absentees());
        let play = async |side: Side, _permit: Option<SeatPermit<'_>>| {
            let Some(bot) = bots[side].as_ref().filter(|_| !absentees.contains(side)) else { return };
            // In a resumed game only a program waits for cores, since a connected bot must be able to claim its seat.
            if live_game.is_resumed && pools[side] == Some(Pool::Processes) {
                tokio::select! {
                    biased;
                    () = live_game.finished() => return,
                    _ = cores.get_or_init(&take_cores) => {}
                }
            }
            bot.play(Seat::new(self.seat_handle(&live_game, side), cores.get().cloned())).await;
        };
        let end_or_preemption = pin!(async {
            // Held here, so that the next game need not wait until this one's end has been stored.
            let _instant_permit = instant_permit;
            tokio::select! {
                biased;
                () = live_game.finished() => {}
                () = preemption.requested() => {
                    let why = "a ladder, a tournament or the host needed one of its bots";
                    let _ = self.updater.update(&live_game, |game| game.abort(SEAT_NEEDED, why, self.updater.clock.command_time()));
                }
            }
        });
        // Polling this with each move would cost more than most moves do.
        let end_or_preemption = WhenWoken::new(end_or_preemption);
        if permits.side_count() == 2 {
            // The usual case needs no allocation.
            let x = play(Side::X, permits[Side::X].take());
            let o = play(Side::O, permits[Side::O].take());
            tokio::join!(biased; x, o, end_or_preemption);
        } else {
            let all = join_all(permits.sides().zip(permits).map(|(side, permit)| play(side, permit)));
            tokio::join!(biased; all, end_or_preemption);
        }
    }

    fn seat_handle(&self, live_game: &Arc<LiveGame>, side: Side) -> SeatHandle {
        SeatHandle {
            limits: self.limits.clone(),
            updater: self.updater.clone(),
            shutdown: self.shutdown.clone(),
            live_game: live_game.clone(),
            side,
        }
    }

    async fn take_seats(&self, live_game: &LiveGame, pools: &Pools) -> Admitted<'_> {
        let setup = &live_game.setup;
        let priority = if setup.challenger().is_some() { QueuePriority::Challenge } else { QueuePriority::Normal };
        let position = QueuePosition { priority, game: setup.id };
        if live_game.is_resumed {
            return self.queue.take_back(position, &self.seats_needed(pools, SideSet::EMPTY));
        }
        // No seat is held, and no process started, for a remote player who may never come.
        let is_awaited = |game: &Game, side| setup.is_remote(side) && is_absent(game, side);
        live_game.wait_until(|game| !setup.sides().any(|side| is_awaited(game, side))).await;
        if !setup.kind().survives_forfeits {
            return self.queue.take(position, &self.seats_needed(pools, SideSet::EMPTY)).await;
        }

        // A game that goes on without a bot stops waiting for that bot's seat, and keeps its place in the queue.
        loop {
            let absentees = live_game.read(|state| state.game.absentees());
            let needed = self.seats_needed(pools, absentees);
            let has_changed = async {
                live_game.wait_until(|game| game.absentees() != absentees).await;
                if live_game.has_stopped_storing() {
                    std::future::pending::<()>().await;
                }
            };
            tokio::select! {
                biased;
                admitted = Box::pin(self.queue.take(position, &needed)) => return admitted,
                () = Box::pin(has_changed) => {}
            }
        }
    }

    /// A game with more programs than the pool of processes has seats takes all of them, since it would never fit.
    fn seats_needed(&self, pools: &Pools, absentees: SideSet) -> Pools {
        let mut process_seats = 0..self.limits.process_capacity();
        let seat_of = |(side, pool): (Side, &Option<Pool>)| match pool {
            _ if absentees.contains(side) => None,
            Some(Pool::Processes) if process_seats.next().is_none() => None,
            pool => pool.clone(),
        };
        pools.entries().map(seat_of).collect()
    }

    /// Tells the game which bots the queue says are away. The game rules on no-shows.
    async fn record_absences(&self, live_game: &Arc<LiveGame>, pools: &Pools, away_for: Duration) -> Infallible {
        let clock = &self.updater.clock;
        let patience = live_game.setup.join_timeout.unwrap_or(self.limits.bot_join_timeout);
        // After a restart, bots get the same time to reconnect as remote players do.
        let grace = if live_game.is_restored { self.limits.resume_grace } else { Duration::ZERO };
        let grace_ends = clock.tick() + grace;

        let pools = &self.seats_needed(pools, SideSet::EMPTY);
        if !away_for.is_zero() {
            for side in self.queue.absences(pools).iter() {
                self.updater.update(live_game, |game| game.add_time_away(side, away_for));
            }
        }

        let mut was_away = SideSet::EMPTY;
        let record = |is_away: SideSet| {
            let now = clock.command_time();
            let absent =
                Attendance::Absent { kind: Absence::Away, since: clock.tick().max(grace_ends), timeout: patience };
            self.updater.update(live_game, |game| {
                for side in ((is_away - was_away) | (was_away - is_away)).iter() {
                    let attendance = if is_away.contains(side) { absent.clone() } else { Attendance::Preparing };
                    game.set_attendance(side, attendance, now);
                }
            });
            was_away = is_away;
        };
        self.queue.report_absences(pools, record).await
    }
}

/// Whether the game cannot start for lack of this player.
pub(in crate::arena) fn is_absent(game: &Game, side: Side) -> bool {
    matches!(game.attendance(side), Some(Attendance::Absent { .. } | Attendance::Missed(_)))
        && !game.absentees().contains(side)
}
