//! The single path by which a game changes.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::commit_queue::CommitQueue;
use super::feed::Feed;
use super::game_map::GameMap;
use super::limits::Limits;
use super::live_game::{LiveGame, LiveState, TIMEOUT_RECHECK_INTERVAL};
use super::metrics::GameMetrics;
use super::script_call::{self, ScriptAnswer};
use super::time::alarms::Alarms;
use super::time::clock::Clock;
use super::time::cluster_clock::ClusterClock;
use super::time::unsent_turns::UnsentTurns;
use crate::compute::Changes;
use crate::error::Error;
use crate::game::run_error::NO_RESOURCES;
use crate::game::{Event, Game, Now, SHUTDOWN, ScriptTask};
use crate::store::Commit;

/// Runs each command on its game, then passes the change on to the store, the timer and the watchers.
pub(super) struct GameUpdater {
    pub clock: Arc<Clock>,
    /// `None` outside a cluster.
    pub cluster_clock: Option<Arc<ClusterClock>>,
    pub games: Arc<GameMap>,
    pub commits: Arc<CommitQueue>,
    pub alarms: Alarms,
    pub unsent_turns: UnsentTurns,
    pub feed: Arc<Feed>,
    pub activity: Changes,
    pub metrics: GameMetrics,
    has_released_a_game: AtomicBool,
    this: Weak<Self>,
}

impl GameUpdater {
    pub fn new(
        limits: &Limits,
        clock: Arc<Clock>,
        cluster_clock: Option<Arc<ClusterClock>>,
        has_store: bool,
    ) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            clock,
            cluster_clock,
            games: Arc::new(GameMap::new(limits)),
            commits: Arc::new(CommitQueue::new(has_store)),
            alarms: Alarms::default(),
            unsent_turns: UnsentTurns::default(),
            feed: Arc::new(Feed::new(limits.max_feed_backlog)),
            activity: Changes::default(),
            metrics: GameMetrics::default(),
            has_released_a_game: AtomicBool::new(false),
            this: this.clone(),
        })
    }

    pub fn update<T>(&self, live_game: &Arc<LiveGame>, command: impl FnOnce(&mut Game) -> T) -> T {
        self.update_state(live_game, None, |state| command(&mut state.game))
    }

    /// Shows callers a game's first `committed` events, which the store now has.
    pub fn publish(&self, live_game: &Arc<LiveGame>, committed: usize) {
        self.update_state(live_game, Some(committed), |state| {
            if state.published == 0 {
                state.game.restart_join_clock(self.clock.tick());
            }
        });
    }

    /// Waits until a game's first `events` are committed. Fails during an outage of the store.
    pub async fn until_committed(&self, live_game: &LiveGame, events: usize) -> Result<(), Error> {
        let check = |state: &LiveState| {
            if state.published >= events {
                return Some(Ok(()));
            }
            self.commits.check_store().err().map(Err)
        };
        live_game.wait_for(check).await.unwrap_or(Err(Error::ShuttingDown))
    }

    /// Handles an alarm that the timer has taken off its schedule.
    pub fn handle_alarm(&self, live_game: &Arc<LiveGame>, now: Now) {
        self.update_state(live_game, None, |state| {
            self.alarms.replace(&self.clock, live_game, state.alarm.take(), None);
            state.is_alarm_postponed = false;
            if let Some(deadline) = state.game.deadline()
                && deadline < now.tick
            {
                self.metrics.timer_lateness.observe(self.clock.tick().since(deadline).as_secs_f64());
            }
            state.game.expire(now);

            // In a cluster, a deadline may stay undecided or keep moving. Its alarm must not fire in a busy loop.
            let recheck = now.tick + TIMEOUT_RECHECK_INTERVAL;
            if self.cluster_clock.is_some() && state.game.deadline().is_some_and(|deadline| deadline < recheck) {
                state.alarm = Some(recheck);
                state.is_alarm_postponed = true;
                self.alarms.replace(&self.clock, live_game, None, state.alarm);
            }
        });
    }

    pub fn abort_for_shutdown(&self, live_game: &Arc<LiveGame>) {
        let now = self.clock.command_time();
        let _ = self.update(live_game, |game| game.abort(SHUTDOWN, "the referee was shut down", now));
    }

    /// Removes an unfinished game from memory. Callers who are waiting on it are told to retry.
    pub fn release(&self, live_game: &Arc<LiveGame>) {
        live_game.stop_storing();
        live_game.stop_waiting_for_store();
        self.alarms.replace(&self.clock, live_game, live_game.lock().alarm.take(), None);
        self.games.remove(live_game);
        self.has_released_a_game.store(true, Relaxed);
    }

    /// Whether [`Self::release`] has been called since this was last asked.
    pub fn take_released_flag(&self) -> bool {
        self.has_released_a_game.swap(false, Relaxed)
    }

    /// `committed` is how many of the game's events the store has just confirmed, if it has.
    fn update_state<T>(
        &self,
        live_game: &Arc<LiveGame>,
        committed: Option<usize>,
        command: impl FnOnce(&mut LiveState) -> T,
    ) -> T {
        let mut state = live_game.lock();
        if let Some(cluster_clock) = &self.cluster_clock {
            let networked = state.networked_movers();
            if state.game.is_in_lobby() || !networked.is_empty() {
                cluster_clock.excuse_delays(&mut state.game, networked);
            }
        }
        let answer = command(&mut state);

        let old_phase = state.phase();
        let old_published = state.published;
        if let Some(committed) = committed {
            state.published = committed.min(state.queued);
        }
        self.queue_new_events(live_game, &mut state);
        self.update_timing(live_game, &mut state);

        let has_new_events = state.published > old_published;
        let is_in_lobby = state.game.is_in_lobby();
        if has_new_events {
            self.announce(&mut state, old_published);
        } else if is_in_lobby {
            // Whom the game waits for may have changed.
            self.activity.announce();
        }
        let finish =
            if has_new_events && state.is_fully_published() { state.game.state().finish.clone() } else { None };
        let new_phase = state.phase();
        let has_departures = !state.game.state().departures().is_empty();
        let may_have_ended = state.game.is_finished() || has_departures || state.has_stopped_storing;
        let script_tasks: Vec<_> = std::iter::from_fn(|| state.game.take_script_task()).collect();
        drop(state);

        for script_task in script_tasks {
            self.call_script(live_game, script_task);
        }
        if let Some(phase) = new_phase
            && new_phase != old_phase
        {
            self.games.change_phase(live_game, old_phase, phase);
        }
        if has_new_events || is_in_lobby {
            if may_have_ended {
                live_game.wake_all();
            } else {
                live_game.wake_watchers();
            }
        }
        if let Some(finish) = finish {
            let _span = live_game.span().entered();
            tracing::info!(detail = %finish.outcome.detail, "{}", finish.outcome.message);
            self.games.mark_finished(&live_game.setup, self.clock.tick());
        }
        answer
    }

    /// Without a store, new events are published at once.
    fn queue_new_events(&self, live_game: &Arc<LiveGame>, state: &mut LiveState) {
        let log = state.game.log();
        if state.has_stopped_storing || state.queued == log.len() {
            return;
        }
        let offset = std::mem::replace(&mut state.queued, log.len());
        if !self.commits.has_store {
            state.published = state.queued;
            return;
        }
        let events = &log[offset..];
        if let Some(payer) = &state.payer {
            payer.disk.charge(events.iter().map(Event::stored_bytes).sum());
        }
        self.commits.push(live_game.clone(), Commit { setup: live_game.setup.clone(), offset, events: events.into() });
    }

    /// Stops a side's clock while its turn is being committed, and keeps the game's alarm no later than its deadline.
    fn update_timing(&self, live_game: &Arc<LiveGame>, state: &mut LiveState) {
        if !state.is_fully_published() {
            state.game.stop_clocks_for_commit(state.published, self.clock.earliest_arrival());
        }
        let already_queued = state.last_queued_turn;
        for side in state.game.awaited_movers().iter().filter(|&side| live_game.setup.is_remote(side)) {
            if let Some(asked_at) = state.asked_at(side)
                && asked_at > already_queued
            {
                state.last_queued_turn = state.last_queued_turn.max(asked_at);
                self.unsent_turns.add(live_game.clone(), side, asked_at);
            }
        }

        let may_set_alarm = state.published > 0 && !state.is_alarm_postponed && !state.has_stopped_storing;
        let deadline = if may_set_alarm { state.game.deadline() } else { None };
        let is_sooner = deadline.is_some_and(|deadline| state.alarm.is_none_or(|alarm| deadline < alarm));
        if is_sooner || state.game.is_finished() {
            let old_alarm = std::mem::replace(&mut state.alarm, deadline);
            self.alarms.replace(&self.clock, live_game, old_alarm, deadline);
        }
    }

    /// Gives the metrics and the feed the published events that follow the first `known`.
    fn announce(&self, state: &mut LiveState, known: usize) {
        let events = &state.game.log()[..state.published];
        for event in &events[known..] {
            self.metrics.count(event);
        }
        self.feed.announce(&mut state.feed_cache, state.game.setup(), events, known);
        self.activity.announce();
    }

    /// A game has at most one script call for each side at a time, so the number of games bounds the script's queue.
    fn call_script(&self, live_game: &Arc<LiveGame>, script_task: ScriptTask) {
        let updater = self.this.clone();
        let live_game = live_game.clone();
        tokio::spawn(async move {
            let answer = tokio::select! {
                biased;
                () = live_game.finished() => return,
                answer = script_call::ask(&live_game, script_task) => answer,
            };
            if let Some(updater) = updater.upgrade() {
                updater.apply_script_answer(&live_game, answer);
            }
        });
    }

    fn apply_script_answer(&self, live_game: &Arc<LiveGame>, answer: Result<(ScriptTask, ScriptAnswer), Error>) {
        let now = self.clock.command_time();
        let has_added_events = self.update(live_game, |game| {
            let events_before = game.log().len();
            match answer {
                Ok((task, ScriptAnswer::Result(result))) => game.apply_script_result(&task, result, now),
                Ok((task, ScriptAnswer::Forfeit { blame, error })) => {
                    game.end_for_rules_error(&task, blame, &error, now);
                }
                Err(error) => {
                    let _ = game.abort(NO_RESOURCES, &format!("its script could not be run: {error}"), now);
                }
            }
            game.log().len() > events_before
        });
        // Those who wait for the script are usually woken when the resulting event is published.
        if !has_added_events || self.commits.check_store().is_err() {
            live_game.wake_all();
        }
    }
}
