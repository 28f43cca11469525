//! One game in memory, and the single path by which it changes.

use std::pin::pin;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Arena;
use super::crowd::{Crowd, Spectator};
use crate::error::Error;
use crate::game::{Event, Game, Now, Record, Setup, Tick};
use crate::store::Commit;

pub(super) struct Table {
    pub setup: Arc<Setup>,
    /// The game came from the store.
    pub is_restored: bool,
    /// The game was in play when an earlier server stopped.
    pub is_resumed: bool,
    live: Mutex<Live>,
    changed: Notify,
    /// For those who wait only for the end, and so need not be woken by each move.
    may_have_ended: Notify,
    /// Made for the first spectator.
    crowd: OnceLock<Arc<Crowd>>,
}

/// The game runs ahead of the store. Callers see only the events that have been published.
pub(super) struct Live {
    pub game: Game,
    alarm: Option<Tick>,
    /// How many events have been given to the store, or need none.
    queued: usize,
    /// How many are safe, and so may be seen.
    published: usize,
    /// The game is being left for the next server, so nothing that happens to it now counts.
    is_sealed: bool,
}

impl Live {
    pub fn events(&self) -> &[Event] {
        &self.game.log()[..self.published]
    }

    pub fn record(&self) -> Record {
        Record { setup: self.game.setup().clone(), events: self.events().into() }
    }

    /// Whether callers can see the game as it stands.
    pub fn is_settled(&self) -> bool {
        self.published == self.game.log().len()
    }

    /// Whether nothing more will ever be published here, although the game is not over.
    pub fn is_left_behind(&self) -> bool {
        self.is_sealed && self.published == self.queued && !(self.is_settled() && self.game.is_finished())
    }
}

impl Table {
    /// The first `stored` events of `game` came from the store.
    pub fn new(game: Game, stored: usize) -> Arc<Self> {
        Arc::new(Self {
            setup: game.setup().clone(),
            is_restored: stored > 0,
            is_resumed: stored > 0 && !game.is_waiting(),
            live: Mutex::new(Live { game, alarm: None, queued: stored, published: stored, is_sealed: false }),
            changed: Notify::new(),
            may_have_ended: Notify::new(),
            crowd: OnceLock::new(),
        })
    }

    pub fn span(&self) -> tracing::Span {
        tracing::info_span!(parent: None, "game", game_id = %self.setup.id)
    }

    pub fn read<T>(&self, look: impl FnOnce(&Live) -> T) -> T {
        look(&self.live.lock())
    }

    pub fn add_spectator(&self) -> Spectator {
        self.crowd.get_or_init(Arc::default).join()
    }

    /// Makes all who wait look again.
    pub fn wake(&self) {
        self.wake_followers();
        self.may_have_ended.notify_waiters();
    }

    fn wake_followers(&self) {
        self.changed.notify_waiters();
        if let Some(crowd) = self.crowd.get() {
            crowd.wake();
        }
    }

    /// Waits until `look` finds something. `None` if the game is left behind first. Cancel-safe.
    pub fn wait_for<T>(&self, look: impl FnMut(&Live) -> Option<T>) -> impl Future<Output = Option<T>> {
        self.wait_on(&self.changed, look)
    }

    /// Like [`Self::wait_for`], but a spectator may be woken later than others.
    pub fn wait_as<'a, T>(
        &'a self,
        spectator: Option<&'a Spectator>,
        look: impl FnMut(&Live) -> Option<T>,
    ) -> impl Future<Output = Option<T>> {
        self.wait_on(spectator.map_or(&self.changed, |spectator| &spectator.0.news), look)
    }

    /// Like [`Self::wait_for`], but `look` sees only a game that has finished, published or not.
    pub fn wait_for_end<T>(&self, mut look: impl FnMut(&Live) -> Option<T>) -> impl Future<Output = Option<T>> {
        self.wait_on(&self.may_have_ended, move |live| live.game.is_finished().then(|| look(live))?)
    }

    async fn wait_on<T>(&self, signal: &Notify, mut look: impl FnMut(&Live) -> Option<T>) -> Option<T> {
        loop {
            let changed = pin!(signal.notified());
            if let Some(found) = self.read(|live| look(live).map(Some).or(live.is_left_behind().then_some(None))) {
                return found;
            }
            changed.await;
        }
    }

    /// Also ends if the game is left behind. `condition` sees what is not yet published too.
    pub async fn wait_until(&self, condition: impl Fn(&Game) -> bool) {
        self.wait_for(|live| condition(&live.game).then_some(())).await;
    }

    /// Also ends if the game is left behind. The end may not be published yet.
    pub async fn finished(&self) {
        self.wait_for_end(|_| Some(())).await;
    }

    /// Gives the store nothing more of this game.
    pub fn seal(&self) {
        self.live.lock().is_sealed = true;
        self.wake();
    }

    /// Stops waiting for a store that has not taken what it was given.
    pub fn give_up_on_store(&self) {
        let mut live = self.live.lock();
        live.queued = live.published;
        self.wake();
    }
}

impl Arena {
    /// Runs a command, then sees to what follows from it: the store, the clock, the alarm and the watchers.
    pub(super) fn update<T>(&self, table: &Arc<Table>, command: impl FnOnce(&mut Game) -> T) -> T {
        self.update_live(table, |live| (command(&mut live.game), None))
    }

    /// Holds `answer` back until the game's first `events`, on which it may rest, are safe.
    pub(super) async fn once_safe<T>(
        &self,
        table: &Table,
        events: usize,
        answer: Result<T, Error>,
    ) -> Result<T, Error> {
        let is_settled =
            |live: &Live| if live.published >= events { Some(Ok(())) } else { self.check_store().err().map(Err) };
        table.wait_for(is_settled).await.unwrap_or(Err(Error::ShuttingDown)).and(answer)
    }

    /// Follows the store's word that a game's first `stored` events are safe.
    pub(super) fn publish(&self, table: &Arc<Table>, stored: usize) {
        self.update_live(table, |live| {
            if live.published == 0 {
                live.game.restart_join_clock(self.clock.tick());
            }
            ((), Some(stored.min(live.queued)))
        });
    }

    /// Handles an alarm that the timer has taken off its schedule.
    pub(super) fn ring(&self, table: &Arc<Table>, now: Now) {
        self.update_live(table, |live| {
            self.alarms.replace(&self.clock, table, live.alarm.take(), None);
            if let Some(deadline) = live.game.deadline().filter(|&deadline| deadline < now.tick) {
                self.metrics.timer_lateness.observe(self.clock.tick().since(deadline).as_secs_f64());
            }
            (live.game.expire(now), None)
        });
    }

    /// `command` also returns how many events have become safe, if any have.
    fn update_live<T>(&self, table: &Arc<Table>, command: impl FnOnce(&mut Live) -> (T, Option<usize>)) -> T {
        let mut live = table.live.lock();
        let (answer, stored) = command(&mut live);
        let safe = self.give_to_store(table, &mut live).or(stored).unwrap_or(live.published);
        let news = std::mem::replace(&mut live.published, safe)..safe;
        self.wind_clock(table, &mut live);

        let is_news = !news.is_empty() || live.game.is_waiting();
        let finish = live.game.state().finish.clone().filter(|_| !news.is_empty() && live.is_settled());
        live.events()[news.clone()].iter().for_each(|event| self.metrics.count(event));
        self.feed.announce(table, news);
        let may_have_ended = live.game.is_finished() || live.is_sealed;
        drop(live);
        if is_news && may_have_ended {
            table.wake();
        } else if is_news {
            table.wake_followers();
        }
        if let Some(finish) = finish {
            let _span = table.span().entered();
            tracing::info!(detail = %finish.outcome.detail, "{}", finish.outcome.message);
            self.games.lock().retire(table.setup.id, self.clock.tick(), &self.limits);
        }
        answer
    }

    /// With no store every event is safe at once, and this returns their number.
    fn give_to_store(&self, table: &Arc<Table>, live: &mut Live) -> Option<usize> {
        let log = live.game.log();
        if live.is_sealed || live.queued == log.len() {
            return None;
        }
        let offset = std::mem::replace(&mut live.queued, log.len());
        let Some(journal) = &self.journal else { return Some(log.len()) };
        journal.push(table.clone(), Commit { setup: table.setup.clone(), offset, events: log[offset..].into() });
        None
    }

    fn wind_clock(&self, table: &Arc<Table>, live: &mut Live) {
        let to_move = live.game.state().to_move();
        if !live.is_settled() {
            live.game.stop_clock(to_move, self.clock.tick());
        } else if table.setup.is_remote(to_move) {
            live.game.hand_over(to_move, self.clock.tick());
        }
        let deadline = live.game.deadline().filter(|_| live.published > 0);
        if live.game.is_finished() || deadline.is_some_and(|deadline| live.alarm.is_none_or(|alarm| deadline < alarm)) {
            self.alarms.replace(&self.clock, table, std::mem::replace(&mut live.alarm, deadline), deadline);
        }
    }
}
