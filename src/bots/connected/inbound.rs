//! The inbound half of a `Play` stream, which handles the messages from the bot.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::Hello;
use super::bot::ConnectedBot;
use super::liveness::Liveness;
use super::missed_results::MissedResults;
use super::outbound::{OutboundHalf, OutboundReceiver};
use super::seat_router::BotStreamId;
use crate::arena::{Arena, GameFinder, SeatHandle, Stamp};
use crate::error::Error;
use crate::game::{PlayerFailure, Refusal, ReportedUsage, SentMove};
use crate::text::{self, printable};
use crate::wire::pb::play_request::Message as Request;
use crate::wire::pb::play_response::Update as Message;
use crate::wire::{decode, encode, pb};

const MAX_FAILURE_BYTES: usize = 1024;

/// How often a draining stream is checked for having nothing left to play.
const DRAIN_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// What a message from the bot did, which decides how it is charged to the stream's rate limit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MessageOutcome {
    /// The message advanced a game.
    Progress,
    /// The message was valid, but no game needs it.
    Optional,
    Rejected,
}

/// Handles one stream's messages. The stream is detached from its bot when this is dropped.
pub struct InboundHalf {
    arena: Arc<Arena>,
    bot: Arc<ConnectedBot>,
    id: BotStreamId,
    outbound: OutboundHalf,
    liveness: Arc<Liveness>,
    asked_to_drain: CancellationToken,
}

impl InboundHalf {
    pub(super) fn open(
        arena: Arc<Arena>,
        finder: GameFinder,
        bot: Arc<ConnectedBot>,
        hello: Hello,
    ) -> Result<(Self, OutboundReceiver), Error> {
        let Hello { capabilities, options, resume, .. } = hello;
        let (outbound, receiver) = OutboundHalf::open();
        let is_brief = options.is_brief;
        outbound.send(Message::Welcome(pb::Welcome {}));
        let liveness = Arc::new(Liveness::new(options.answers_heartbeats));
        let (id, not_resumed) =
            bot.attach(&arena, capabilities, options, outbound.clone(), liveness.clone(), resume)?;
        if !not_resumed.is_empty() {
            let missed_results =
                MissedResults { finder, outbound: outbound.clone(), bot: bot.clone(), stream_id: id, is_brief };
            tokio::spawn(missed_results.send_all(not_resumed));
        }
        Ok((Self { arena, bot, id, outbound, liveness, asked_to_drain: CancellationToken::new() }, receiver))
    }

    /// Waits until the referee has ended the stream, or nobody is left to read it.
    pub async fn closed(&self) {
        tokio::select! {
            () = self.outbound.closed() => {}
            () = self.arena.shutdown.stopped() => self.outbound.close(Error::ShuttingDown),
        }
    }

    /// Waits for a drain request, and sends `Drained` once the stream has nothing left to play. `open_pairings` names
    /// the ladders on which the bot has a pairing to finish.
    pub async fn drain_when_asked<F: Future<Output = Vec<String>>>(&self, open_pairings: impl Fn() -> F) -> Infallible {
        self.asked_to_drain.cancelled().await;
        while !self.bot.drain(&self.arena, self.id, &open_pairings().await) {
            sleep(DRAIN_POLL_INTERVAL).await;
        }
        self.outbound.send(Message::Drained(pb::Drained {}));
        std::future::pending().await
    }

    pub fn close(&self, error: Error) {
        self.outbound.close(error);
    }

    /// A bad message is answered with a rejection, and affects no game but its own.
    pub fn receive(&self, request: Option<Request>, stamp: Stamp<'_>) -> MessageOutcome {
        self.liveness.record_message(stamp.read_at());
        match request {
            Some(Request::Move(bot_move)) => match self.play(&bot_move, stamp) {
                Ok(()) => MessageOutcome::Progress,
                Err(error) => self.reject(bot_move.game_id, bot_move.ply, &error),
            },
            Some(Request::Resign(resignation)) => self.with_seat(resignation.seat, |seat| {
                seat.resign();
                MessageOutcome::Progress
            }),
            Some(Request::Ready(ready)) => self.with_seat(ready.seat, |seat| {
                if !seat.is_awaited() {
                    return MessageOutcome::Optional;
                }
                seat.ready();
                MessageOutcome::Progress
            }),
            Some(Request::Failure(failure)) => self.with_seat(failure.seat, |seat| {
                seat.notes().append_stderr_tail(&decode::stderr_tail(failure.stderr, &failure.stderr_turns));
                let why = decode::given(text::cut(&failure.message, MAX_FAILURE_BYTES)).unwrap_or("it gave no reason");
                seat.fail(PlayerFailure::new("reported", format!("failed: {}", printable(why))));
                MessageOutcome::Progress
            }),
            Some(Request::Usage(sent)) => {
                let usage = Arc::new(ReportedUsage::from(&sent));
                if let Ok(seat) = self.find_seat(&sent.seat.unwrap_or_default()) {
                    seat.notes().set_usage_source(usage);
                }
                MessageOutcome::Optional
            }
            Some(Request::Stderr(sent)) => {
                if let Ok(seat) = self.find_seat(&sent.seat.unwrap_or_default()) {
                    seat.notes().set_provisional_stderr(&decode::stderr_tail(sent.tail, &sent.stderr_turns));
                }
                MessageOutcome::Optional
            }
            Some(Request::Heartbeat(_)) => MessageOutcome::Optional,
            Some(Request::Drain(_)) => {
                self.bot.start_draining(self.id);
                self.asked_to_drain.cancel();
                MessageOutcome::Optional
            }
            Some(Request::Hello(_)) | None => {
                let problem =
                    "after the hello it must be a move, resign, failure, ready, usage, stderr, heartbeat or drain";
                self.reject(String::new(), 0, &Error::invalid("message", problem))
            }
        }
    }

    /// For a message that is dropped unread. It still shows that the bot is alive.
    pub fn ignore(&self) -> MessageOutcome {
        self.liveness.record_message(Instant::now());
        MessageOutcome::Optional
    }

    fn reject(&self, game_id: String, ply: u32, error: &Error) -> MessageOutcome {
        self.outbound.send(Message::Rejection(encode::rejection(game_id, ply, error)));
        MessageOutcome::Rejected
    }

    /// Calls `handle` with the seat, or sends a rejection if the bot holds no such seat.
    fn with_seat(
        &self,
        seat_id: Option<pb::SeatId>,
        handle: impl FnOnce(&SeatHandle) -> MessageOutcome,
    ) -> MessageOutcome {
        let seat_id = seat_id.unwrap_or_default();
        match self.find_seat(&seat_id) {
            Ok(seat) => handle(&seat),
            Err(error) => self.reject(seat_id.game_id, 0, &error),
        }
    }

    fn find_seat(&self, seat_id: &pb::SeatId) -> Result<SeatHandle, Error> {
        let (game, side) = decode::seat_id(seat_id)?;
        self.bot.seat(game, side)
    }

    fn play(&self, bot_move: &pb::BotMove, stamp: Stamp<'_>) -> Result<(), Error> {
        let game = decode::game_id(&bot_move.game_id)?;
        let seat = self.bot.seat_for_move(game, bot_move.ply)?;
        if !bot_move.stderr.is_empty() {
            let this_turn = [pb::StderrTurn { ply: bot_move.ply, start: 0 }];
            let turns = if bot_move.stderr_turns.is_empty() { &this_turn[..] } else { &bot_move.stderr_turns };
            seat.notes().append_stderr_tail(&decode::stderr_tail(bot_move.stderr.clone(), turns));
        }
        let sent = SentMove { text: &bot_move.r#move, evaluation: decode::evaluation(bot_move.evaluation) };
        match seat.submit_forwarded(sent, bot_move.ply, stamp) {
            // The seat's driver reports these, from the game's own record.
            Ok(()) | Err(Refusal::BadMove(_) | Refusal::GameOver(_)) => Ok(()),
            Err(refusal) => Err(refusal.into()),
        }
    }
}

impl Drop for InboundHalf {
    fn drop(&mut self) {
        self.bot.detach(&self.arena, self.id);
    }
}
