//! One game in memory, and the single path by which it changes.

use std::pin::pin;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Arena, Ended};
use crate::game::{Finish, Game, Now, Setup, Tick};

pub(super) struct Table {
    pub setup: Arc<Setup>,
    live: Mutex<Live>,
    changed: Notify,
}

struct Live {
    game: Game,
    alarm: Option<Tick>,
    /// How many events the watchers have been told of.
    published: usize,
}

impl Table {
    pub fn new(game: Game) -> Arc<Self> {
        Arc::new(Self {
            setup: game.setup().clone(),
            live: Mutex::new(Live { game, alarm: None, published: 0 }),
            changed: Notify::new(),
        })
    }

    pub fn ended(&self, finish: Arc<Finish>) -> Ended {
        Ended { finish, player1_side: self.setup.player1_side }
    }

    pub fn read<T>(&self, look: impl FnOnce(&Game) -> T) -> T {
        look(&self.live.lock().game)
    }

    /// Waits until `look` finds something. Cancel-safe.
    pub async fn wait_for<T>(&self, mut look: impl FnMut(&Game) -> Option<T>) -> T {
        loop {
            let changed = pin!(self.changed.notified());
            if let Some(found) = self.read(&mut look) {
                return found;
            }
            changed.await;
        }
    }

    pub async fn wait_until(&self, condition: impl Fn(&Game) -> bool) {
        self.wait_for(|game| condition(game).then_some(())).await;
    }
}

impl Arena {
    /// Runs a command, then sees to what follows from it: the clock, the alarm and the watchers.
    pub(super) fn update<T>(&self, table: &Arc<Table>, command: impl FnOnce(&mut Game) -> T) -> T {
        self.update_live(table, |live| command(&mut live.game))
    }

    /// Handles an alarm that the timer has taken off its schedule.
    pub(super) fn ring(&self, table: &Arc<Table>, now: Now) {
        self.update_live(table, |live| {
            self.alarms.replace(&self.clock, table, live.alarm.take(), None);
            live.game.expire(now);
        });
    }

    fn update_live<T>(&self, table: &Arc<Table>, command: impl FnOnce(&mut Live) -> T) -> T {
        let mut live = table.live.lock();
        let answer = command(&mut live);

        let Live { game, alarm, published } = &mut *live;
        let to_move = game.state().to_move();
        if table.setup.is_remote(to_move) {
            game.hand_over(to_move, self.clock.tick());
        }
        let deadline = game.deadline();
        if game.is_finished() || deadline.is_some_and(|deadline| alarm.is_none_or(|alarm| deadline < alarm)) {
            self.alarms.replace(&self.clock, table, std::mem::replace(alarm, deadline), deadline);
        }
        let news = std::mem::replace(published, game.log().len())..game.log().len();
        let is_news = !news.is_empty() || game.is_waiting();
        let finish = game.state().finish.clone().filter(|_| !news.is_empty());
        self.feed.announce(table, news);
        drop(live);

        if is_news {
            table.changed.notify_waiters();
        }
        if let Some(finish) = finish {
            let _span = tracing::info_span!("game", game_id = %table.setup.id).entered();
            tracing::info!(detail = %finish.outcome.detail, "{}", finish.outcome.message);
            self.games.lock().retire(table.setup.id, self.clock.tick(), &self.limits);
            self.game_ended.notify_waiters();
        }
        answer
    }
}
