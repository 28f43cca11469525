//! Plays the games that tournaments and ladders schedule.
//!
//! Each attempt at a game has a request id that follows from the schedule. After a crash, the next server therefore
//! finds the existing game instead of creating a second one.

pub mod notices;
mod opening_list;
mod openings;
#[cfg(test)]
mod tests;
mod workers;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

pub use opening_list::OpeningList;
pub use openings::Openings;
pub use workers::Workers;

use self::workers::WorkerLease;
use crate::arena::{Arena, Bot, GameFinder, GameHandle, GameRequest, Player, ScriptFaults, UNRESUMABLE, check_fit};
use crate::bots::ForfeitingBot;
use crate::error::Error;
use crate::game::{BY_ORGANIZER, EndReason, GameId, IdempotencyKey, Outcome, RULES_ERROR, Record, SHUTDOWN};
use crate::text::{printable, quoted};

/// How many times a game is tried if it keeps failing through a fault of the referee or of the script.
pub const MAX_FAULTS: u32 = 3;

/// The outcome detail of a game that was aborted before its start, to be played once its bots are present.
const POSTPONED: &str = "postponed";

/// The outcome detail of a game that was aborted because its tournament was stopped.
const STOPPED: &str = "tournament";

/// The time between look-ups of a game that another node is playing.
const LOOK_UP_INTERVAL: Duration = Duration::from_secs(1);

/// Finds or creates a scheduled game, waits for its end, and says whether the result counts.
#[derive(Clone)]
pub struct Runner {
    pub arena: Arc<Arena>,
    finder: GameFinder,
    workers: Arc<Workers>,
}

/// One attempt at one game of a schedule.
pub struct ScheduledGame<'a> {
    pub request: GameRequest,
    /// An earlier server may have created the game, so the store must be searched first.
    pub may_exist: bool,
    pub script_faults: &'a Arc<ScriptFaults>,
    /// Cancelling this aborts the game.
    pub stop: &'a CancellationToken,
}

/// How an attempt ended.
pub enum AttemptEnd {
    Counts(Record),
    /// Nothing is wrong, and the next attempt can begin at once.
    Replay,
    /// This player broke the rules' script for the first time, so the next attempt can begin at once.
    FirstScriptFault {
        player: String,
        game: GameId,
    },
    /// A bot is away.
    Postponed,
    /// The next attempt may well fail too. There is no outcome if the game could not be created.
    Fault {
        why: String,
        outcome: Option<Outcome>,
    },
    Stopped,
    /// The game is left for the next server.
    ShuttingDown,
}

/// The request id of one attempt at one `game` of `source`, which is a tournament or a ladder's pairing.
/// Stored games are found by this id, so it must never change. It cannot collide with a caller's, which is a keyed
/// hash.
pub fn request_id(source: Uuid, game: &[u8], attempt: u32) -> IdempotencyKey {
    let hash = blake3::hash(&[source.as_bytes(), game, &attempt.to_le_bytes()].concat());
    let request_id = std::array::from_fn(|index| hash.as_bytes()[index]);
    IdempotencyKey { request_id, request: request_id }
}

impl Runner {
    pub fn new(arena: Arc<Arena>, finder: GameFinder) -> Self {
        Self { arena, finder, workers: Arc::default() }
    }

    pub fn with_workers(self, workers: Arc<Workers>) -> Self {
        Self { workers, ..self }
    }

    /// `None` if the server no longer has the player's bot.
    pub fn bot_of(&self, player: &Player) -> Option<Arc<dyn Bot>> {
        player.driver.clone().or_else(|| self.arena.roster.get(player.bot.as_deref()?).ok())
    }

    /// Finds or creates the game, and waits for its end. The game is postponed if the future from `until_postponed` is
    /// ready first.
    pub async fn play<F: Future<Output = ()>>(
        &self,
        game: ScheduledGame<'_>,
        until_postponed: impl FnOnce(GameHandle) -> F,
    ) -> AttemptEnd {
        let why = match AssertUnwindSafe(self.try_to_play(game, until_postponed)).catch_unwind().await {
            Ok(Ok(end)) => return end,
            Ok(Err(Error::ShuttingDown)) => return AttemptEnd::ShuttingDown,
            Ok(Err(error)) => error.to_string(),
            Err(_) => "the referee failed with a panic".into(),
        };
        tracing::error!("a scheduled game could not be played: {}", printable(&why));
        AttemptEnd::Fault { why, outcome: None }
    }

    async fn try_to_play<F: Future<Output = ()>>(
        &self,
        mut scheduled: ScheduledGame<'_>,
        until_postponed: impl FnOnce(GameHandle) -> F,
    ) -> Result<AttemptEnd, Error> {
        self.replace_unfit_bots(&mut scheduled.request);
        let worker = self.workers.assign();
        let Some(game) = self.find_or_create(&scheduled, worker.as_ref()).await? else {
            return Ok(AttemptEnd::Stopped);
        };
        game.use_script_faults(scheduled.script_faults.clone());
        tokio::select! {
            biased;
            record = game.finished() => return Ok(end_of_attempt(record?, scheduled.script_faults)),
            () = scheduled.stop.cancelled() => {
                self.arena.bulk_work.turn().await;
                let _ = game.abort(STOPPED, "its tournament was stopped").await;
            }
            () = until_postponed(game.clone()) => {
                let _ = game.abort(POSTPONED, "a bot is away, so its tournament plays the game later").await;
                game.finished().await?;
                return Ok(AttemptEnd::Postponed);
            }
        }
        let record = game.finished().await?;
        Ok(if record.outcome().is_some_and(Outcome::counts) { AttemptEnd::Counts(record) } else { AttemptEnd::Stopped })
    }

    /// A bot that has gone, or can no longer play such a game, forfeits it.
    fn replace_unfit_bots(&self, request: &mut GameRequest) {
        for seat in 0..request.players.len() {
            let fit = match self.bot_of(&request.players[seat]) {
                Some(bot) => check_fit(&*bot, request),
                None => Err("is no longer one of the server's bots".into()),
            };
            if let Err(why) = fit {
                request.players[seat].driver = Some(Arc::new(ForfeitingBot { why, log: String::new() }));
            }
        }
    }

    /// Retries while the arena has no room or the store is unavailable. `None` if the game is stopped meanwhile.
    async fn find_or_create(
        &self,
        game: &ScheduledGame<'_>,
        worker: Option<&WorkerLease<'_>>,
    ) -> Result<Option<GameHandle>, Error> {
        loop {
            let pause = match self.try_to_find_or_create(game, worker).await {
                Ok(game) => return Ok(Some(game)),
                Err(_) if game.stop.is_cancelled() => return Ok(None),
                Err(Error::GameNotFound(_)) => LOOK_UP_INTERVAL,
                Err(Error::ShuttingDown) => return Err(Error::ShuttingDown),
                Err(error) => error.retry_after().ok_or(error)?,
            };
            sleep(pause).await;
        }
    }

    async fn try_to_find_or_create(
        &self,
        game: &ScheduledGame<'_>,
        worker: Option<&WorkerLease<'_>>,
    ) -> Result<GameHandle, Error> {
        if game.may_exist
            && let Some(key) = game.request.idempotency_key
            && let Some(existing) = self.finder.made_by(key).await?
        {
            return Ok(existing);
        }
        match worker {
            Some(worker) => worker.open(game.request.clone()).await,
            None => self.arena.open(game.request.clone()).await,
        }
    }
}

fn end_of_attempt(record: Record, script_faults: &ScriptFaults) -> AttemptEnd {
    let Some(outcome) = record.outcome() else { return AttemptEnd::ShuttingDown };
    let game = record.setup.id;
    if outcome.counts() {
        if outcome.reason == EndReason::PlayerFailed && outcome.detail == RULES_ERROR {
            tracing::warn!("mend the rules' script, which decided the game {game}: {}", outcome.message);
        }
        return AttemptEnd::Counts(record);
    }
    if let Some(player) = script_faults.player_in(game) {
        let name = quoted(&player);
        let message = &outcome.message;
        tracing::warn!("{name} broke the rules' script, and loses if it does so again; the game {game} was {message}");
        return AttemptEnd::FirstScriptFault { player, game };
    }
    if [UNRESUMABLE, SHUTDOWN, BY_ORGANIZER, POSTPONED, STOPPED].contains(&&*outcome.detail) {
        return AttemptEnd::Replay;
    }
    AttemptEnd::Fault { why: outcome.message.clone(), outcome: Some(outcome.clone()) }
}
