//! Decides when to open each of a tournament's games. It runs [`PendingGames`] with the clock and the bots' presence.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use futures_util::future::{join_all, select_all};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Tournament;
use super::lineup::Lineup;
use super::pending_games::{GamePermit, PendingGames, PendingSettings, SchedulerStep};
use crate::arena::{Arena, GameHandle, Pool};
use crate::compute::{Changes, Cost};
use crate::error::Error;
use crate::rules::SideSet;

/// The cost of one step through the pending games.
const STEP_COST: Cost = 2;

pub(super) struct TournamentScheduler<'a> {
    arena: &'a Arena,
    tournament: &'a Tournament,
    games: &'a Mutex<PendingGames>,
    /// By agent. `None` for an agent that cannot be away.
    pools: Vec<Option<Pool>>,
    /// By agent. Announces each arrival or departure, after `games` has been updated.
    presence: Vec<Changes>,
    /// Wakes [`Self::next`], since there may be another step to take.
    wake: Notify,
    /// Asks one game that waits for an absent bot to give up its place.
    place_wanted: Notify,
}

/// The position reached in the schedule.
#[derive(Default)]
pub(super) struct ScheduleCursor {
    next: u32,
    /// The numbers of games that were open from the start.
    pub resumed: BTreeSet<u32>,
}

impl<'a> TournamentScheduler<'a> {
    /// `pools` are those of the agents' bots, in order.
    pub fn new(
        arena: &'a Arena,
        tournament: &'a Tournament,
        pools: impl Iterator<Item = Option<Pool>>,
        places: usize,
    ) -> Self {
        let plan = tournament.plan();
        let pools: Vec<_> = pools.map(|pool| pool.filter(|pool| matches!(pool, Pool::Bot(_)))).collect();
        // After a restart every bot is away, through no fault of its own.
        let grace = if tournament.is_restored { arena.limits.resume_grace } else { Duration::ZERO };
        let settings = PendingSettings {
            places,
            players_per_game: plan.players_per_game,
            outlasts_no_shows: plan.players_per_game > 2 && plan.rules.kind().survives_forfeits,
            join_timeout: plan.join_timeout,
            grace_ends: arena.clock.tick() + grace,
        };
        let names = plan.agents.iter().map(|agent| agent.name.clone());
        let mut games = PendingGames::new(names.zip(pools.clone()).collect(), settings);
        for (agent, pool) in pools.iter().enumerate() {
            if let Some(pool) = pool {
                games.set_capacity(agent, arena.queue.capacity(pool));
            }
        }
        *tournament.in_play.pending.lock() = games;
        Self {
            arena,
            tournament,
            games: &tournament.in_play.pending,
            presence: pools.iter().map(|_| Changes::default()).collect(),
            pools,
            wake: Notify::new(),
            place_wanted: Notify::new(),
        }
    }

    /// Must be polled for as long as the tournament is played.
    pub async fn follow_presence(&self) -> Infallible {
        let connected = self.pools.iter().enumerate().filter_map(|(agent, pool)| Some((agent, pool.as_ref()?)));
        join_all(connected.map(|(agent, pool)| self.follow(agent, pool))).await;
        pending().await
    }

    async fn follow(&self, agent: usize, pool: &Pool) {
        loop {
            let change = self.arena.queue.next_presence_change(Some(pool));
            self.games.lock().set_capacity(agent, self.arena.queue.capacity(pool));
            self.presence[agent].announce();
            self.wake.notify_one();
            self.arena.activity.announce();
            change.await;
        }
    }

    /// Admits a game that an earlier server opened. `None` if the game is not due.
    pub fn readmit(&self, number: u32, attempt: u32) -> Option<GamePermit> {
        let entry = {
            let progress = self.tournament.progress.lock();
            if progress.has_result(number) {
                return None;
            }
            progress.scoreboard.entry(number)?
        };
        Some(self.games.lock().readmit(number, entry.pairing.agents, attempt))
    }

    /// Waits until a game should be opened. `None` once the tournament is over.
    pub async fn next(&self, cursor: &mut ScheduleCursor) -> Result<Option<GamePermit>, Error> {
        let clock = &self.arena.clock;
        let mut budget = self.arena.bulk_work.budget();
        while !self.tournament.progress.lock().is_over() {
            let step = self.games.lock().step(clock.tick(), clock.earliest_arrival(), || self.next_due(cursor));
            match step {
                SchedulerStep::Open(permit) => return Ok(Some(permit)),
                SchedulerStep::Continue => {
                    self.arena.activity.announce();
                    budget.spend(STEP_COST).await;
                }
                SchedulerStep::Sleep(deadline) => {
                    budget.reset();
                    self.sleep(deadline.map(|deadline| deadline.since(clock.tick()))).await?;
                }
            }
        }
        Ok(None)
    }

    /// The number and the agents of the schedule's next game, if its round has been drawn.
    fn next_due(&self, cursor: &mut ScheduleCursor) -> Option<(u32, Lineup)> {
        loop {
            let (number, entry) = self.tournament.progress.lock().next_due(cursor.next)?;
            cursor.next = number + 1;
            if !cursor.resumed.remove(&number) {
                return Some((number, entry.pairing.agents));
            }
        }
    }

    async fn sleep(&self, at_most: Option<Duration>) -> Result<(), Error> {
        if self.games.lock().is_short_of_places() {
            // The game that has waited least loses least.
            self.place_wanted.notify_last();
        }
        tokio::select! {
            biased;
            () = self.wake.notified() => Ok(()),
            () = self.arena.shutdown.stopped() => Err(Error::ShuttingDown),
            () = self.arena.clock.sleep(at_most.unwrap_or_default()), if at_most.is_some() => Ok(()),
        }
    }

    /// Call it once the game's result has been counted.
    pub fn finish(&self, permit: &GamePermit, played_out_by: SideSet) {
        self.games.lock().finish(permit, played_out_by);
        self.wake.notify_one();
    }

    /// Watches the presence of an open game's bots until the game starts. Returns only if the game has been parked
    /// again, and the caller must then abort it at once.
    pub async fn until_postponed(&self, permit: &GamePermit, game: &GameHandle) {
        let scheduled = &permit.game;
        let agents = self.games.lock().agents_of(scheduled);
        let may_be_away = agents.iter().any(|&agent| self.pools[agent].is_some());
        while may_be_away && scheduled.can_be_postponed() && permit.no_show.is_none() && game.is_in_lobby() {
            let any_changed = select_all(agents.iter().map(|&agent| Box::pin(self.presence[agent].next())));
            if self.games.lock().postpone(permit) {
                self.wake.notify_one();
                return;
            }
            let is_held_up = !self.games.lock().is_playable(scheduled);
            tokio::select! {
                biased;
                _ = any_changed => {}
                () = self.place_wanted.notified(), if is_held_up => {}
            }
            self.arena.bulk_work.turn().await;
        }
        pending().await
    }
}

impl Drop for TournamentScheduler<'_> {
    /// A tournament that has stopped waits for nobody.
    fn drop(&mut self) {
        *self.games.lock() = PendingGames::default();
    }
}
