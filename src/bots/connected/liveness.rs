//! Whether the program behind a `Play` stream is alive.
//!
//! A reverse proxy answers HTTP/2 pings itself, and keeps the stream of a frozen program open. So only a message
//! shows that a program is alive.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::outbound::OutboundHalf;
use crate::error::Error;
use crate::wire::pb;
use crate::wire::pb::play_response::Update as Message;

/// Silence is measured in checks instead of time, so that a stall of the server does not count against the bot.
const CHECK_INTERVAL: Duration = Duration::from_secs(5);
const SILENT_CHECKS_BEFORE_HEARTBEAT: u32 = 2;
const SILENT_CHECKS_BEFORE_CLOSE: u32 = 4;

/// A stream that sent a message within this time before a loss counts as alive at that loss.
const RECENT_MESSAGE_WINDOW: Duration = Duration::from_millis(500);

/// A bot that does not answer heartbeats may be alive and have nothing to say. It gets another chance after a backoff.
const FIRST_BACKOFF: Duration = Duration::from_secs(10);
const BACKOFF_FACTOR: u32 = 4;
const MAX_BACKOFF: Duration = Duration::from_hours(1);

/// Tracks whether one stream is responsive.
pub(super) struct Liveness {
    answers_heartbeats: bool,
    state: Mutex<LivenessState>,
}

/// Any message resets this.
struct LivenessState {
    last_message: Instant,
    silent_checks: u32,
    responsiveness: Responsiveness,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Responsiveness {
    Responsive,
    AwaitingHeartbeat,
    Backoff { length: Duration, until: Instant },
}

impl LivenessState {
    fn after_message(last_message: Instant) -> Self {
        Self { last_message, silent_checks: 0, responsiveness: Responsiveness::Responsive }
    }
}

impl Liveness {
    pub fn new(answers_heartbeats: bool) -> Self {
        Self { answers_heartbeats, state: Mutex::new(LivenessState::after_message(Instant::now())) }
    }

    /// Call it for every message, even one that is refused or dropped.
    pub fn record_message(&self, read_at: Instant) {
        *self.state.lock() = LivenessState::after_message(read_at);
    }

    /// Call it when the stream has lost a game on time, or as a no-show.
    pub fn record_missed_deadline(&self, outbound: &OutboundHalf) {
        let now = Instant::now();
        let mut state = self.state.lock();
        if self.answers_heartbeats {
            if state.responsiveness == Responsiveness::Responsive {
                state.responsiveness = Responsiveness::AwaitingHeartbeat;
                state.silent_checks = state.silent_checks.max(SILENT_CHECKS_BEFORE_HEARTBEAT);
                send_heartbeat(outbound);
            }
        } else if now - state.last_message > RECENT_MESSAGE_WINDOW {
            let length = match state.responsiveness {
                // This game was already under way, so its loss does not lengthen the backoff.
                Responsiveness::Backoff { length, until } if now < until => length,
                Responsiveness::Backoff { length, .. } => MAX_BACKOFF.min(length * BACKOFF_FACTOR),
                Responsiveness::Responsive | Responsiveness::AwaitingHeartbeat => FIRST_BACKOFF,
            };
            state.responsiveness = Responsiveness::Backoff { length, until: now + length };
        }
    }

    /// Whether the stream has missed a deadline, and has yet to show that it is alive.
    pub fn is_unresponsive(&self) -> bool {
        match self.state.lock().responsiveness {
            Responsiveness::Responsive => false,
            Responsiveness::AwaitingHeartbeat => true,
            Responsiveness::Backoff { until, .. } => Instant::now() < until,
        }
    }

    /// Closes the stream once it fails to answer a heartbeat. Only for a stream that has promised to answer them.
    pub async fn close_when_silent(self: Arc<Self>, outbound: OutboundHalf) {
        loop {
            sleep(CHECK_INTERVAL).await;
            let mut state = self.state.lock();
            state.silent_checks += 1;
            if state.silent_checks == SILENT_CHECKS_BEFORE_HEARTBEAT {
                send_heartbeat(&outbound);
            } else if state.silent_checks >= SILENT_CHECKS_BEFORE_CLOSE {
                outbound.close(Error::StreamSilent);
                return;
            }
        }
    }
}

fn send_heartbeat(outbound: &OutboundHalf) {
    outbound.send(Message::Heartbeat(pb::Heartbeat::default()));
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    async fn seconds_until_responsive(liveness: &Liveness) -> u64 {
        let start = Instant::now();
        while liveness.is_unresponsive() {
            sleep(SECOND).await;
        }
        start.elapsed().as_secs()
    }

    #[tokio::test(start_paused = true)]
    async fn the_backoff_grows_with_each_missed_deadline_until_the_bot_sends_a_message() {
        let (outbound, _receiver) = OutboundHalf::open();
        let liveness = Liveness::new(false);
        sleep(SECOND).await;
        for expected in [10, 40, 160, 640, 2560, 3600, 3600] {
            // Games that are lost together count as one miss.
            liveness.record_missed_deadline(&outbound);
            liveness.record_missed_deadline(&outbound);
            assert_eq!(seconds_until_responsive(&liveness).await, expected);
        }

        liveness.record_missed_deadline(&outbound);
        liveness.record_message(Instant::now());
        assert!(!liveness.is_unresponsive());
        liveness.record_missed_deadline(&outbound);
        assert!(!liveness.is_unresponsive(), "it spoke just before this loss");
        sleep(SECOND).await;
        liveness.record_missed_deadline(&outbound);
        assert_eq!(seconds_until_responsive(&liveness).await, 10);
    }

    #[tokio::test(start_paused = true)]
    async fn a_bot_that_answers_heartbeats_is_unresponsive_from_a_loss_until_it_answers() {
        let (outbound, mut receiver) = OutboundHalf::open();
        let liveness = Liveness::new(true);
        liveness.record_missed_deadline(&outbound);
        let reply = poll_fn(|context| receiver.poll_next(context)).await.unwrap();
        assert!(matches!(reply.decoded(), Some(Message::Heartbeat(_))));
        sleep(2 * MAX_BACKOFF).await;
        assert!(liveness.is_unresponsive());
        liveness.record_message(Instant::now());
        assert!(!liveness.is_unresponsive());
    }

    #[tokio::test(start_paused = true)]
    async fn an_idle_stream_lasts_for_as_long_as_it_answers_heartbeats() {
        let (outbound, mut receiver) = OutboundHalf::open();
        let liveness = Arc::new(Liveness::new(true));
        tokio::spawn(liveness.clone().close_when_silent(outbound.clone()));
        for _ in 0..100 {
            poll_fn(|context| receiver.poll_next(context)).await;
            sleep(4 * SECOND).await;
            liveness.record_message(Instant::now());
        }
        assert_eq!(receiver.error(), None);

        let frozen_at = Instant::now();
        outbound.closed().await;
        assert_eq!(receiver.error(), Some(Error::StreamSilent));
        assert_eq!(frozen_at.elapsed().as_secs(), 16);
    }
}
