//! The task that starts a networked player's clock once its turn has been sent, so that the player pays for no stall
//! before that.

use std::future::poll_fn;
use std::sync::Weak;
use std::task::Poll;

use super::unsent_turns::UnsentTurn;
use crate::arena::updater::GameUpdater;

/// A round is one pass over the runtime's ready tasks, and a turn reaches its socket within this many. The clock starts
/// then, and not when the write ends, so that a player cannot delay it by not reading.
const SEND_ROUNDS: usize = 3;

/// Runs until the updater is dropped.
pub(in crate::arena) async fn run(updater: Weak<GameUpdater>) {
    // The turns of the latest rounds, oldest first.
    let mut rounds: [Vec<UnsentTurn>; SEND_ROUNDS] = Default::default();
    while let Some(updater) = updater.upgrade() {
        // The oldest round's clocks start, and its emptied list is swapped for the new turns and moved to the back.
        start_clocks(&updater, &mut rounds[0]);
        std::mem::swap(&mut rounds[0], &mut updater.unsent_turns.added.lock());
        rounds.rotate_left(1);
        if rounds.iter().all(Vec::is_empty) {
            let has_work = updater.unsent_turns.has_work.clone();
            drop(updater);
            has_work.notified().await;
        } else {
            let_ready_tasks_run().await;
        }
    }
}

fn start_clocks(updater: &GameUpdater, turns: &mut Vec<UnsentTurn>) {
    if turns.is_empty() {
        return;
    }
    let now = updater.clock.tick();
    for turn in turns.drain(..) {
        updater.update(&turn.live_game, |game| {
            if game.asked_at(turn.side) == Some(turn.asked_at) {
                game.start_clock(turn.side, now);
            }
        });
    }
}

/// Goes to the back of the runtime's queue. Unlike `yield_now`, this costs no system call.
async fn let_ready_tasks_run() {
    let mut has_waited = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
