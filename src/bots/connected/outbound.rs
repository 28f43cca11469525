//! The outbound half of a `Play` stream: a queue of messages to the bot, bounded in bytes.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use tokio::sync::{Notify, mpsc};
use tokio_util::sync::CancellationToken;

use crate::error::Error;
use crate::wire::PlayReply;
use crate::wire::pb::play_response::Update as Message;

/// A stream is closed once its unread bytes reach this many of its largest message for each seat, plus `SPARE_BYTES`.
const MESSAGES_PER_SEAT: usize = 4;
const SPARE_BYTES: usize = 1024 * 1024;

/// Messages that can wait are queued only while fewer bytes than this are unread.
const SHORT_QUEUE_BYTES: usize = 64 * 1024;

/// What a message takes in memory besides its bytes: its place in the queue, and its allocation.
const OVERHEAD_BYTES: usize = 256;

/// The receiving end of the queue, from which the transport takes the messages to send.
pub struct OutboundReceiver {
    messages: mpsc::UnboundedReceiver<PlayReply>,
    backlog: Arc<OutboundBacklog>,
    close_signal: Arc<CloseSignal>,
}

/// Queues messages for the bot, and closes the stream.
#[derive(Clone)]
pub(super) struct OutboundHalf {
    messages: mpsc::UnboundedSender<PlayReply>,
    backlog: Arc<OutboundBacklog>,
    close_signal: Arc<CloseSignal>,
}

/// The counters that bound the queue. The bound depends on the seats held, not on the capacity that a bot claims.
#[derive(Default)]
struct OutboundBacklog {
    unread_bytes: AtomicUsize,
    largest_message: AtomicUsize,
    max_seats: AtomicUsize,
    became_short: Notify,
}

#[derive(Default)]
struct CloseSignal {
    is_closed: CancellationToken,
    error: OnceLock<Error>,
}

impl OutboundHalf {
    pub fn open() -> (Self, OutboundReceiver) {
        let (sender, messages) = mpsc::unbounded_channel();
        let outbound = Self { messages: sender, backlog: Arc::default(), close_signal: Arc::default() };
        let receiver = OutboundReceiver {
            messages,
            backlog: outbound.backlog.clone(),
            close_signal: outbound.close_signal.clone(),
        };
        (outbound, receiver)
    }

    /// Waits until the referee has ended the stream, or nobody is left to read it.
    pub async fn closed(&self) {
        tokio::select! {
            () = self.close_signal.is_closed.cancelled() => {}
            () = self.messages.closed() => {}
        }
    }

    pub fn send(&self, message: Message) {
        let message = PlayReply::from(message);
        let size = size_in_memory(&message);
        let largest = self.backlog.largest_message.fetch_max(size, Relaxed).max(size);
        let max_unread = self.backlog.max_seats.load(Relaxed) * MESSAGES_PER_SEAT * largest + SPARE_BYTES;
        if self.backlog.unread_bytes.fetch_add(size, Relaxed) >= max_unread || self.messages.send(message).is_err() {
            self.close(Error::StreamUnread);
        }
    }

    /// Waits until fewer than `SHORT_QUEUE_BYTES` are unread. Only one task may wait.
    pub async fn wait_for_room(&self) {
        while self.backlog.unread_bytes.load(Relaxed) >= SHORT_QUEUE_BYTES {
            self.backlog.became_short.notified().await;
        }
    }

    pub fn make_room_for(&self, seats: usize) {
        self.backlog.max_seats.fetch_max(seats, Relaxed);
    }

    /// Closes the stream. Only the first error is reported to the bot.
    pub fn close(&self, error: Error) {
        let _ = self.close_signal.error.set(error);
        self.close_signal.is_closed.cancel();
    }
}

impl OutboundReceiver {
    /// `None` once the inbound half has been dropped, and all that was queued has been returned.
    pub fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<PlayReply>> {
        let next = self.messages.poll_recv(context);
        if let Poll::Ready(Some(message)) = &next {
            let size = size_in_memory(message);
            let before = self.backlog.unread_bytes.fetch_sub(size, Relaxed);
            if (SHORT_QUEUE_BYTES..SHORT_QUEUE_BYTES + size).contains(&before) {
                self.backlog.became_short.notify_one();
            }
        }
        next
    }

    /// Why the referee ended the stream, if it did.
    pub fn error(&self) -> Option<Error> {
        self.close_signal.error.get().cloned()
    }
}

fn size_in_memory(reply: &PlayReply) -> usize {
    OVERHEAD_BYTES + reply.message.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::pb;

    /// How many such messages a stream with one seat may leave unread.
    fn unread_allowed(message: &Message) -> usize {
        let (outbound, receiver) = OutboundHalf::open();
        outbound.make_room_for(1);
        let mut count = 0;
        while receiver.error().is_none() {
            outbound.send(message.clone());
            count += 1;
        }
        count - 1
    }

    #[test]
    fn the_queue_is_bounded_in_bytes() {
        let turn = |moves| Message::Turn(pb::Turn { legal_moves: vec!["a1".into(); moves], ..Default::default() });
        assert!(unread_allowed(&turn(0)) > 1024);
        assert!((4..400).contains(&unread_allowed(&turn(676))));
        assert!((4..10).contains(&unread_allowed(&turn(60_000))));
    }
}
