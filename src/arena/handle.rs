//! The commands that a game takes from outside its bots' seats.

use std::sync::Arc;
use std::time::Duration;

use super::live_game::{LiveGame, LiveState, TIMEOUT_RECHECK_INTERVAL};
use super::script_faults::ScriptFaults;
use super::seating::bot_runner::is_absent;
use super::time::clock::Stamp;
use super::updater::GameUpdater;
use super::watch::Watch;
use crate::error::Error;
use crate::game::{Attendance, Finish, Game, Record, SentMove, Setup, State, Tick};
use crate::rules::{Board, Position, Side};

/// How long creation waits for a bot to start up, so that its remote opponent can move at once.
const START_UP_WAIT: Duration = Duration::from_millis(250);

/// Reads and commands one game. It works for as long as it is held, even after the game has left the map.
#[derive(Clone)]
pub struct GameHandle {
    updater: Arc<GameUpdater>,
    pub(super) live_game: Arc<LiveGame>,
}

#[derive(Debug, PartialEq)]
pub struct PlayedMove {
    pub ply: u32,
    pub board: Board,
    /// Set if the move ended the game.
    pub end: Option<GameEnd>,
}

#[derive(Debug, PartialEq)]
pub struct GameEnd {
    pub finish: Arc<Finish>,
    pub setup: Arc<Setup>,
}

/// A player that a game is waiting for, before it starts.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AwaitedPlayer {
    pub name: String,
    /// The player has not joined or connected. Otherwise it is a bot that waits for a seat, or is starting up.
    pub is_away: bool,
}

/// What a command returned, and how many events the game then had. The answer may depend on any of those events, so it
/// must not be given until they are committed.
struct Uncommitted<T> {
    answer: T,
    events: usize,
}

enum Submitted {
    Judged(Result<PlayedMove, Error>),
    AwaitingScript { ply: u32 },
}

struct AbortOnDrop(GameHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.updater.abort_for_shutdown(&self.0.live_game);
    }
}

impl GameHandle {
    pub(super) fn new(updater: &Arc<GameUpdater>, live_game: Arc<LiveGame>) -> Self {
        Self { updater: updater.clone(), live_game }
    }

    pub fn setup(&self) -> &Arc<Setup> {
        &self.live_game.setup
    }

    pub fn record(&self) -> Record {
        self.live_game.read(LiveState::record)
    }

    /// The published position. Its legal moves may be missing if a later move has yet to be committed.
    pub async fn position(&self) -> Position {
        self.live_game.wait_until(|game| !game.state().position.needs_replay() || game.is_finished()).await;
        let state = self.live_game.lock();
        let latest = &state.game.state().position;
        if state.is_fully_published() {
            return latest.clone();
        }
        let mut published = State::after(self.setup(), state.events()).position;
        published.copy_script_state_from(latest);
        published
    }

    /// How many events callers can see.
    pub fn events(&self) -> usize {
        self.live_game.read(|state| state.events().len())
    }

    /// Whether the event of this sequence was the game's last.
    pub fn has_ended_with(&self, sequence: u64) -> bool {
        self.live_game.read(|state| state.game.is_finished() && state.game.log().len() as u64 == sequence)
    }

    /// Whether callers can see the game's end.
    pub fn has_ended(&self) -> bool {
        self.live_game.read(|state| state.game.is_finished() && state.is_fully_published())
    }

    /// Whether the game has yet to start.
    pub fn is_in_lobby(&self) -> bool {
        self.live_game.read(|state| state.game.is_in_lobby())
    }

    /// The players that the game is waiting for. If any is absent, these are only the absent ones, since no bot is
    /// started until they arrive.
    pub fn awaited(&self) -> Vec<AwaitedPlayer> {
        let mut awaited = Vec::new();
        for side in self.setup().sides() {
            let is_away = match self.live_game.lock().game.attendance(side) {
                Some(Attendance::Absent { .. }) => true,
                Some(Attendance::Preparing) => false,
                _ => continue,
            };
            awaited.push(AwaitedPlayer { name: self.setup().entrants[side].name.clone(), is_away });
        }
        if awaited.iter().any(|player| player.is_away) {
            awaited.retain(|player| player.is_away);
        }
        awaited
    }

    /// Waits until a new game is committed and, for a moment, until its bots have started up.
    pub async fn until_created(&self) -> Result<(), Error> {
        self.once_committed(self.run(|_| Ok(()))).await?;

        let live_game = &self.live_game;
        let is_starting_up =
            |game: &Game| game.is_in_lobby() && !game.setup().sides().any(|side| is_absent(game, side));
        let has_remote_seat = live_game.setup.sides().any(|side| live_game.setup.is_remote(side));
        if has_remote_seat && live_game.read(|state| is_starting_up(&state.game)) {
            let has_started = |state: &LiveState| state.is_fully_published() && !is_starting_up(&state.game);
            let started = live_game.wait_for(|state| has_started(state).then_some(()));
            let _ = tokio::time::timeout(START_UP_WAIT, started).await;
        }
        Ok(())
    }

    /// Plays a move. Like each command, it takes effect before the future is polled, unless the game is waiting for
    /// its script, or to learn whether another node delayed the move. The future waits for those, and for the store.
    pub fn submit<'a, M: Into<SentMove<'a>>>(
        &'a self,
        side: Side,
        sent: M,
        ply: Option<u32>,
        stamp: Stamp<'_>,
    ) -> impl Future<Output = Result<PlayedMove, Error>> + use<'a, M> {
        let sent = sent.into();
        let submit = move |game: &mut Game, now| match game.submit(side, sent, ply, now) {
            Ok(ply) if game.is_awaiting_script(side) => Submitted::AwaitingScript { ply },
            Ok(ply) => Submitted::Judged(self.played(game, side, ply)),
            Err(refusal) => Submitted::Judged(Err(refusal.into())),
        };
        let first_try = self.run_if_ready(side, stamp.now().tick, |game| submit(game, stamp.now()));
        async move {
            let submitted = match first_try {
                Some(submitted) => submitted,
                // The side's clock does not run during this wait, so a later time costs the player nothing.
                None => {
                    Box::pin(self.run_when_ready(side, |game| submit(game, self.updater.clock.command_time()))).await?
                }
            };
            let judged = match submitted.answer {
                Submitted::Judged(answer) => Uncommitted { answer, events: submitted.events },
                Submitted::AwaitingScript { ply } => Box::pin(self.until_judged(side, ply, submitted.events)).await?,
            };
            self.once_committed(judged).await
        }
    }

    /// `None` if the other sides go on.
    pub fn resign(&self, side: Side) -> impl Future<Output = Result<Option<GameEnd>, Error>> {
        let resign = move |game: &mut Game| {
            let finish = game.resign(side, self.updater.clock.command_time())?;
            Ok(finish.map(|finish| self.ended(finish)))
        };
        let first_try = self.run_if_ready(side, self.updater.clock.tick(), resign);
        async move {
            let resigned = match first_try {
                Some(resigned) => resigned,
                None => Box::pin(self.run_when_ready(side, resign)).await?,
            };
            self.once_committed(resigned).await
        }
    }

    pub fn abort<'a>(
        &'a self,
        detail: &'static str,
        why: &str,
    ) -> impl Future<Output = Result<GameEnd, Error>> + use<'a> {
        let now = self.updater.clock.command_time();
        self.once_committed(self.run(|game| Ok(self.ended(game.abort(detail, why, now)?))))
    }

    /// Lets the game's ladder or tournament decide what becomes of a player who breaks the script.
    pub fn use_script_faults(&self, script_faults: Arc<ScriptFaults>) {
        self.live_game.set_script_faults(script_faults);
    }

    /// Ties the game to the task that made it.
    pub fn abort_on_drop(&self) -> impl Drop + use<> {
        AbortOnDrop(self.clone())
    }

    /// Watching as a `seat` also joins the game.
    pub fn watch(&self, after_sequence: u64, seat: Option<Side>) -> Result<Watch, Error> {
        let start = self.state_after(after_sequence)?;
        if let Some(side) = seat {
            let now = self.updater.clock.command_time();
            self.updater.update(&self.live_game, |game| game.set_attendance(side, Attendance::Ready, now));
        }
        Ok(Watch::new(self.updater.clone(), self.live_game.clone(), start, seat))
    }

    /// Waits until the game's end is committed.
    pub async fn finished(&self) -> Result<Record, Error> {
        let record = self.live_game.wait_for_end(|state| state.is_fully_published().then(|| state.record()));
        record.await.ok_or(Error::ShuttingDown)
    }

    fn state_after(&self, sequence: u64) -> Result<State, Error> {
        let state = self.live_game.lock();
        // Another node may have read an event from the store before this one has heard that it is there.
        let known = if self.updater.cluster_clock.is_some() { state.queued_events() } else { state.events() };
        match known.get(..usize::try_from(sequence).unwrap_or(usize::MAX)) {
            Some(events) => Ok(State::after(self.setup(), events)),
            None => Err(Error::SequenceOutOfRange { given: sequence, last: state.events().len() as u64 }),
        }
    }

    fn run<T>(&self, command: impl FnOnce(&mut Game) -> T) -> Uncommitted<T> {
        self.updater.update(&self.live_game, |game| Uncommitted { answer: command(game), events: game.log().len() })
    }

    /// `None` while `side` is waiting for the script, or to learn whether another node delayed its late move.
    fn run_if_ready<T>(&self, side: Side, now: Tick, command: impl FnOnce(&mut Game) -> T) -> Option<Uncommitted<T>> {
        self.updater.update(&self.live_game, |game| {
            if game.is_awaiting_script(side) || game.is_timeout_deferred(side, now) {
                return None;
            }
            Some(Uncommitted { answer: command(game), events: game.log().len() })
        })
    }

    async fn run_when_ready<T>(&self, side: Side, command: impl Fn(&mut Game) -> T) -> Result<Uncommitted<T>, Error> {
        loop {
            let script_has_answered =
                self.live_game.wait_for(|state| (!state.game.is_awaiting_script(side)).then_some(()));
            script_has_answered.await.ok_or(Error::ShuttingDown)?;
            if let Some(done) = self.run_if_ready(side, self.updater.clock.tick(), &command) {
                return Ok(done);
            }
            if self.live_game.has_stopped_storing() {
                return Err(Error::ShuttingDown);
            }
            tokio::time::sleep(TIMEOUT_RECHECK_INTERVAL).await;
        }
    }

    /// Waits until the script has taken or rejected the side's move at `ply`, or the game has gone on without it.
    async fn until_judged(
        &self,
        side: Side,
        ply: u32,
        events_before: usize,
    ) -> Result<Uncommitted<Result<PlayedMove, Error>>, Error> {
        let judged = |LiveState { game, .. }: &LiveState| {
            let answer = match game.rejection_after(side, events_before) {
                Some(refusal) => Err(refusal.into()),
                _ if game.state().ply() > ply || !game.is_awaiting_script(side) => self.played(game, side, ply),
                _ => return None,
            };
            Some(Uncommitted { answer, events: game.log().len() })
        };
        self.live_game.wait_for(judged).await.ok_or(Error::ShuttingDown)
    }

    async fn once_committed<T>(&self, uncommitted: Uncommitted<Result<T, Error>>) -> Result<T, Error> {
        self.updater.until_committed(&self.live_game, uncommitted.events).await?;
        uncommitted.answer
    }

    fn played(&self, game: &Game, side: Side, ply: u32) -> Result<PlayedMove, Error> {
        let (board, finish) = game.result_of(side, ply)?;
        Ok(PlayedMove { ply, board, end: finish.map(|finish| self.ended(finish)) })
    }

    fn ended(&self, finish: Arc<Finish>) -> GameEnd {
        GameEnd { finish, setup: self.setup().clone() }
    }
}
