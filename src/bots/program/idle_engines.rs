//! Keeps engines' processes between games, to be used again.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::task::JoinHandle;

use super::session::ProgramSession;
use crate::arena::CoreSet;
use crate::bots::protocol::GameInfo;

/// Limits the idle engines of the programs that share it, since each may hold much memory.
#[derive(Clone)]
pub struct IdleBudget(Arc<Semaphore>);

impl IdleBudget {
    pub fn new(engines: usize) -> Self {
        Self(Arc::new(Semaphore::new(engines.min(Semaphore::MAX_PERMITS))))
    }
}

/// The idle engines of one program. Dropping this kills them.
pub struct IdleEngines {
    queue: Mutex<IdleEngineQueue>,
    budget: IdleBudget,
}

#[derive(Default)]
struct IdleEngineQueue {
    engines: VecDeque<(IdleEngine, OwnedSemaphorePermit)>,
    is_closed: bool,
}

struct IdleEngine {
    /// The game that the engine's environment variables describe.
    game_info: GameInfo,
    /// The cores that the engine was started on.
    cores: Option<CoreSet>,
    /// Dropped to end `draining`.
    keep_draining: oneshot::Sender<()>,
    /// A task that discards the engine's output.
    draining: JoinHandle<ProgramSession>,
}

impl IdleEngine {
    fn new(game_info: GameInfo, cores: Option<CoreSet>, mut session: ProgramSession) -> Self {
        let (keep_draining, woken) = oneshot::channel();
        session.process.detach();
        let draining = tokio::spawn(async move {
            session.process.discard_output_until(woken).await;
            session
        });
        Self { game_info, cores, keep_draining, draining }
    }

    async fn wake(self) -> Option<ProgramSession> {
        drop(self.keep_draining);
        self.draining.await.ok()
    }

    async fn end(self) {
        if let Some(session) = self.wake().await {
            session.end(&Vec::new()).await;
        }
    }
}

impl IdleEngines {
    pub fn new(budget: IdleBudget) -> Self {
        Self { queue: Mutex::default(), budget }
    }

    /// Gives the session back if it cannot be kept. If the budget is used up, this program's oldest engine is killed.
    pub fn keep(&self, game_info: GameInfo, cores: Option<CoreSet>, session: ProgramSession) -> Option<ProgramSession> {
        let mut queue = self.queue.lock();
        if queue.is_closed {
            return Some(session);
        }
        let permit = self.budget.0.clone().try_acquire_owned().ok();
        let Some(permit) = permit.or_else(|| queue.engines.pop_front().map(|(_, permit)| permit)) else {
            return Some(session);
        };
        queue.engines.push_back((IdleEngine::new(game_info, cores, session), permit));
        None
    }

    /// An engine that suits the game, if there is one. It must be [restarted](Self::restart).
    pub async fn wake(&self, game_info: &GameInfo, cores: Option<&CoreSet>) -> Option<ProgramSession> {
        self.take(game_info, cores)?.wake().await
    }

    /// Returns the engine if it is ready for another game. Otherwise the engine is ended without blame, and the game gets a new
    /// process.
    pub async fn restart(
        &self,
        mut session: ProgramSession,
        time_limit: Duration,
        cancelled: impl Future<Output = ()>,
    ) -> Option<ProgramSession> {
        let answer = tokio::select! {
            answer = tokio::time::timeout(time_limit, session.restart()) => Some(answer),
            () = cancelled => None,
        };
        match answer {
            Some(Ok(true)) => return Some(session),
            // Waiting again before every game would cost more than reuse saves.
            Some(Err(_)) => self.queue.lock().is_closed = true,
            _ => {}
        }
        session.end(&Vec::new()).await;
        None
    }

    fn take(&self, game_info: &GameInfo, cores: Option<&CoreSet>) -> Option<IdleEngine> {
        let engines = &mut self.queue.lock().engines;
        let suits = |(idle, _): &(IdleEngine, _)| {
            idle.cores.as_ref() == cores
                && idle.game_info.time_control == game_info.time_control
                && idle.game_info.rules.spec() == game_info.rules.spec()
        };
        let index = engines.iter().position(suits)?;
        engines.remove(index).map(|(engine, _)| engine)
    }

    /// Ends the idle engines, and keeps none from now on.
    pub async fn retire(&self) {
        let queue = std::mem::replace(
            &mut *self.queue.lock(),
            IdleEngineQueue { is_closed: true, ..IdleEngineQueue::default() },
        );
        join_all(queue.engines.into_iter().map(|(engine, _)| engine.end())).await;
    }
}
