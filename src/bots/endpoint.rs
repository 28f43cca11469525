//! A bot that serves `PlayerService`, and that the referee calls.

use std::error::Error;
use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture};
use tonic::metadata::AsciiMetadataValue;
use tonic::{Code, Request, Status};

use crate::arena::{Bot, BotKind, BotTerms, Clock, READ_ROUNDS, Seat, Stamp};
use crate::client::{self, Backoff, GrpcChannel};
use crate::game::{Advice, PlayerFailure, SentMove};
use crate::text::quoted;
use crate::wire::pb::player_service_client::PlayerServiceClient;
use crate::wire::{decode, encode, pb, trace_context};

const MAX_ANSWER_BYTES: usize = 64 * 1024;

/// gRPC servers hang up on a client that pings more often than this, unless told otherwise.
const PING_INTERVAL: Duration = Duration::from_mins(6);

/// In effect, no timeout: a bot with one thread cannot answer pings while it thinks. TCP keepalive finds a dead host.
const PING_TIMEOUT: Duration = Duration::from_hours(30 * 24);

/// A bot behind a gRPC address, which is called once for each move.
pub struct Endpoint {
    client: PlayerServiceClient<GrpcChannel>,
    authorization: Option<AsciiMetadataValue>,
}

impl Endpoint {
    /// Connects on the first call, and again whenever the connection is lost.
    pub fn new(address: &str, ca_certificate: Option<&[u8]>) -> Result<Self, String> {
        let endpoint = client::endpoint(address, ca_certificate)?;
        let channel = endpoint.http2_keep_alive_interval(PING_INTERVAL).keep_alive_timeout(PING_TIMEOUT).connect_lazy();
        let client = PlayerServiceClient::new(GrpcChannel::from(channel)).max_decoding_message_size(MAX_ANSWER_BYTES);
        Ok(Self { client, authorization: None })
    }

    /// Sends `token` with each call, as a bearer token.
    pub fn set_token(&mut self, token: &str) -> Result<(), &'static str> {
        const INVALID: &str = "must be ASCII characters with no spaces, and without \"Bearer\"";
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(INVALID);
        }
        let mut header: AsciiMetadataValue = format!("Bearer {token}").parse().map_err(|_| INVALID)?;
        header.set_sensitive(true);
        self.authorization = Some(header);
        Ok(())
    }

    /// Retries transient errors. Never declares a timeout: the arena's timer does that, since it allows for stalls.
    async fn play_turn(&self, seat: &Seat) {
        let mut backoff = Backoff::between(Duration::from_millis(5), Duration::from_millis(100));
        let mut last_error = String::new();
        loop {
            let time_left = seat.start_clock_once_sent();
            let mut request = Request::new(pb::ChooseMoveRequest {
                turn: Some(encode::turn(seat.state(), seat.side(), time_left, false)),
            });
            if let Some(header) = &self.authorization {
                request.metadata_mut().insert("authorization", header.clone());
            }
            trace_context::add_to(request.metadata_mut(), seat.setup().trace());
            let limit = time_left.map(|left| left + seat.setup().time_control_of(seat.side()).margin);
            if let Some(limit) = limit {
                request.set_timeout(limit);
            }

            let mut client = self.client.clone();
            let (reply, stamp) = stamped_reply(client.choose_move(request), limit, seat.clock()).await;
            let status = match reply.map(tonic::Response::into_inner) {
                Ok(answer) if answer.resign => return seat.resign(),
                Ok(answer) => {
                    let sent = SentMove { text: &answer.r#move, evaluation: decode::evaluation(answer.evaluation) };
                    let _ = seat.submit(sent, seat.ply(), stamp);
                    return;
                }
                Err(status) => status,
            };
            drop(stamp);

            if !client::is_transient(&status) {
                return seat.fail(PlayerFailure::new(
                    "call_failed",
                    format!("answered with the error {:?}, {}", status.code(), quoted(status.message())),
                ));
            }
            record_call_error(seat, &status, &mut last_error);
            backoff.wait().await;
        }
    }
}

/// tonic cancels a call at its `limit`, even if the reply came during a stall and has yet to be read. So from then on,
/// the call is not polled until the connection has been read.
async fn stamped_reply<T>(call: impl Future<Output = T>, limit: Option<Duration>, clock: &Clock) -> (T, Stamp<'_>) {
    let mut call = pin!(call);
    tokio::select! {
        biased;
        Some(()) = OptionFuture::from(limit.map(tokio::time::sleep)) => {}
        reply = &mut call => return (reply, clock.stamp()),
    }
    let stamp = clock.stamp();
    for _ in 0..READ_ROUNDS {
        tokio::task::yield_now().await;
    }
    if let Some(reply) = call.as_mut().now_or_never() {
        return (reply, stamp);
    }
    drop(stamp);
    (call.await, clock.stamp())
}

/// The cause is recorded as stderr, which only organizers see, since it may name the address.
fn record_call_error(seat: &Seat, status: &Status, last_error: &mut String) {
    let cause = match status.source() {
        Some(source) => client::root_cause(source),
        None => status.message().into(),
    };
    let error = format!("ChooseMove failed: {cause}\n");
    if !matches!(status.code(), Code::Cancelled | Code::DeadlineExceeded) && error != *last_error {
        seat.notes().append_stderr(error.as_bytes());
        seat.notes().set_advice(Advice::on_timeout("its endpoint was unavailable during the game"));
        *last_error = error;
    }
}

impl Bot for Endpoint {
    fn kind(&self) -> BotKind {
        BotKind::Endpoint
    }

    fn terms(&self) -> BotTerms {
        BotTerms { takes_opening: true, takes_back: true, ..BotTerms::default() }
    }

    fn play(&self, mut seat: Seat) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            while seat.next_turn().await {
                tokio::select! {
                    biased;
                    () = self.play_turn(&seat) => {}
                    () = seat.finished() => {}
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;
    use tokio::time::{advance, timeout};

    use super::*;
    use crate::arena::{Arena, Limits};

    #[tokio::test(start_paused = true)]
    async fn a_reply_that_came_during_a_stall_is_read_before_the_call_is_cancelled() {
        let arena = Arena::start(Limits::DEFAULT, None);
        let limit = Duration::from_secs(1);
        let (connection, reply) = oneshot::channel();
        let stall_and_read = async {
            advance(2 * limit).await;
            tokio::task::yield_now().await;
            let _ = connection.send("b2");
        };
        let ((reply, _), ()) =
            tokio::join!(stamped_reply(timeout(limit, reply), Some(limit), &arena.clock), stall_and_read);
        assert_eq!(reply, Ok(Ok("b2")));
    }
}
