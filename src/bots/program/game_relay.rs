//! Runs a local program in a game that a remote referee hosts.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::launch::{LaunchContext, launch};
use super::process::{SpawnError, StopUrgency, TracedSeat};
use super::session::{ProgramAnswer, ProgramSession};
use super::spec::Program;
use crate::bots::protocol::{CurrentTurn, GameInfo, Handshake, TurnDetails};
use crate::game::{Evaluation, Notes, PlayerFailure};
use crate::rules::{MoveList, SeenMove, Transcript};
use crate::text::{is_unprintable, quoted};
use crate::wire::{decode, pb};

/// What the remote referee last asked for. Only the latest order matters, and an order may be repeated.
#[derive(Clone, Debug)]
pub enum RelayOrder {
    Prepare,
    Move(Arc<RemoteTurn>),
    Finish { history: Vec<String> },
}

impl From<pb::Turn> for RelayOrder {
    fn from(turn: pb::Turn) -> Self {
        Self::Move(Arc::new(RemoteTurn { turn, received: Instant::now() }))
    }
}

#[derive(Debug)]
pub struct RemoteTurn {
    turn: pb::Turn,
    received: Instant,
}

impl CurrentTurn for RemoteTurn {
    fn moves(&self) -> &dyn Transcript {
        &self.turn.history
    }

    fn game_time_left(&self) -> Option<Duration> {
        self.turn.clock.and_then(decode::span)
    }

    fn opponents_time_left(&self) -> Option<Duration> {
        self.turn.opponent_clock.and_then(decode::span)
    }

    fn details(&self, known: usize) -> TurnDetails {
        let turn = &self.turn;
        let time_left = turn.time_left.and_then(decode::span);
        // A classic game's turn names no sides, since they alternate.
        let own = decode::side(turn.side);
        let side_at = |ply: usize| match turn.history_sides.get(ply) {
            Some(&side) => decode::side(side),
            None if ply % 2 == turn.ply as usize % 2 => own,
            None => !own,
        };
        let new_moves = turn.history.iter().enumerate().skip(known);
        TurnDetails {
            game_id: turn.game_id.clone(),
            time_left: time_left.map(|time| time.saturating_sub(self.received.elapsed())),
            ply: turn.ply,
            legal_moves: turn.legal_moves.clone(),
            new_moves: new_moves.map(|(ply, text)| SeenMove { side: side_at(ply), text: text.clone() }).collect(),
            board: turn.board.clone().unwrap_or_default(),
            observation: turn.observation.clone(),
        }
    }
}

impl RelayOrder {
    /// Waits until the game is over, or its orders stop.
    pub async fn until_finish(mut orders: watch::Receiver<Self>) {
        let _ = orders.wait_for(|order| matches!(order, Self::Finish { .. })).await;
    }
}

/// What to tell the remote referee.
#[derive(Clone, Debug)]
pub enum RelayReport {
    Ready,
    /// `is_legal` is only the relay's opinion. The remote referee decides.
    Move {
        ply: u32,
        text: String,
        evaluation: Evaluation,
        is_legal: bool,
    },
    Resignation,
    /// The rest of the sentence "it ...".
    Failed(String),
}

/// What the program was doing when its game ended.
#[derive(PartialEq)]
enum RelayEnd {
    Idle,
    /// Starting up, or thinking.
    Busy,
}

/// Passes a remote referee's orders to a local program, and reports the program's answers.
pub struct Relay<'a, F> {
    pub program: &'a Program,
    pub game_info: GameInfo,
    pub notes: Notes,
    pub orders: watch::Receiver<RelayOrder>,
    /// Called again with the same report when an order is repeated, as after a reconnect.
    pub report: F,
}

impl<F: AsyncFn(RelayReport)> Relay<'_, F> {
    /// Returns once the relay is told to finish, or its orders stop, and the program is gone.
    pub async fn run(mut self) {
        let mut session = None;
        let played = self.play(&mut session).await;
        if let Err(why) = &played {
            (self.report)(RelayReport::Failed(why.clone())).await;
            while self.next_order().await.is_some() {
                (self.report)(RelayReport::Failed(why.clone())).await;
            }
        }

        let moves = match &*self.orders.borrow() {
            RelayOrder::Finish { history } if is_safe_to_send(history) => history.clone(),
            _ => Vec::new(),
        };
        // A process that lived on could remember a deal.
        if let Some(idle) = &self.program.idle
            && played == Ok(RelayEnd::Idle)
            && !self.game_info.kind.has_chance
        {
            session = session.and_then(|session| idle.keep(self.game_info.clone(), None, session));
        }
        if let Some(session) = session {
            session.end(&moves).await;
        }
    }

    /// `None` at the game's end.
    async fn next_order(&mut self) -> Option<RelayOrder> {
        self.orders.changed().await.ok()?;
        let order = self.orders.borrow_and_update().clone();
        if matches!(order, RelayOrder::Finish { .. }) { None } else { Some(order) }
    }

    fn finished(&self) -> impl Future<Output = ()> + use<F> {
        RelayOrder::until_finish(self.orders.clone())
    }

    /// Leaves the session in `slot`, for the caller to end.
    async fn play(&mut self, slot: &mut Option<ProgramSession>) -> Result<RelayEnd, String> {
        let traced_seat = TracedSeat { side: self.game_info.side, game: None };
        let reused = self.restart_idle_engine(traced_seat).await;
        let is_new = reused.is_none();
        let context = LaunchContext { game_info: &self.game_info, traced_seat, notes: self.notes.clone(), cores: None };
        let launched = match reused {
            Some(session) => Ok(session),
            None => launch(self.program, context, self.finished()).await,
        };
        let session = match launched {
            Ok(session) => slot.insert(session),
            Err(SpawnError::Cancelled) => return Ok(RelayEnd::Busy),
            Err(SpawnError::Program(why)) => return Err(self.program.cannot_start(&why).why),
            Err(SpawnError::Referee(error)) => return Err(self.program.cannot_start(&error.to_string()).why),
        };
        tokio::select! {
            biased;
            failure = session.monitored.clone().violation() => Err(failure.why),
            played = self.follow_orders(session, is_new) => played,
        }
    }

    async fn restart_idle_engine(&self, traced_seat: TracedSeat) -> Option<ProgramSession> {
        let idle = self.program.idle.as_ref()?;
        let dialogue = self.program.dialogue(&self.game_info).ok()?;
        let session = idle.wake(&self.game_info, None).await?;
        let mut session = idle.restart(session, self.program.startup_limit(), self.finished()).await?;
        session.reuse_for(dialogue, &self.notes);
        self.program.attach_logs(&mut session.process, traced_seat, self.notes.clone());
        Some(session)
    }

    async fn follow_orders(&mut self, session: &mut ProgramSession, is_new: bool) -> Result<RelayEnd, String> {
        let prepared = async {
            if is_new {
                session.handshake(self.program.startup).await?;
                session.process.drain_while(tokio::time::sleep(self.head_start())).await;
            }
            Ok(())
        };
        tokio::select! {
            prepared = prepared => prepared.map_err(|failure: PlayerFailure| failure.why)?,
            () = self.finished() => return Ok(RelayEnd::Busy),
        }
        session.pause_if_has_moved(StopUrgency::AtOnce);
        session.begin();

        let mut latest = RelayReport::Ready;
        self.orders.mark_changed();
        while let Some(order) = session.process.drain_while(self.next_order()).await {
            if let RelayOrder::Move(remote_turn) = order
                && let turn = &remote_turn.turn
                && !matches!(latest, RelayReport::Move { ply, .. } if ply >= turn.ply)
                && !matches!(latest, RelayReport::Resignation)
            {
                // The json protocol, which alone carries other games, escapes what it sends.
                if self.game_info.kind.is_classic() && !is_safe_to_send(&turn.history) {
                    return Err("was sent a game that its rules do not allow".into());
                }
                session.prompt(&*remote_turn, turn.ply);
                let limit = self.game_info.time_control.limit_for_move(remote_turn.game_time_left());
                session.monitored.begin_turn(limit);
                let legal: MoveList = turn.legal_moves.iter().collect();
                latest = tokio::select! {
                    answer = self.answer(session, turn.ply, &legal) => answer?,
                    () = self.finished() => return Ok(RelayEnd::Busy),
                };
            }
            (self.report)(latest.clone()).await;
        }
        Ok(RelayEnd::Idle)
    }

    /// The remote referee gives no extra time for starting up. So if half the first move's limit would not cover the
    /// program's `startup`, the program gets the rest before the game begins.
    fn head_start(&self) -> Duration {
        if self.program.protocol_for(&self.game_info.rules, self.game_info.kind).handshake == Handshake::OnceLoaded {
            return Duration::ZERO;
        }
        let control = self.game_info.time_control;
        match control.limit_for_move(control.initial.map(|initial| initial / 10)) {
            Some(limit) => self.program.startup.saturating_sub(limit / 2),
            None => Duration::ZERO,
        }
    }

    async fn answer(&self, session: &mut ProgramSession, ply: u32, legal: &MoveList) -> Result<RelayReport, String> {
        let answer = session.answer().await;
        session.process.collect_stderr();
        match answer {
            ProgramAnswer::Move(text, evaluation) => {
                session.pause_if_has_moved(StopUrgency::AtOnce);
                let is_legal = legal.moves().len() == 0 || legal.find(&text).is_ok();
                Ok(RelayReport::Move { ply, text, evaluation, is_legal })
            }
            ProgramAnswer::Resignation => {
                session.pause(StopUrgency::AtOnce);
                Ok(RelayReport::Resignation)
            }
            ProgramAnswer::Failure(failure) => Err(failure.why),
            ProgramAnswer::BadMove(text, error) => Err(format!("sent {}, {}", quoted(&text), error.why)),
            ProgramAnswer::NoLine(error) => Err(session.diagnose(error).await.why),
        }
    }
}

/// Whether each move can be passed on as one line. Only the remote referee checks the moves against the rules.
fn is_safe_to_send(history: &[String]) -> bool {
    history.iter().all(|text| !text.is_empty() && !text.contains(is_unprintable))
}
