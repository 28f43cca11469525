//! The bounded queue of what goes out on one `Play` stream.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::error::Error;
use crate::wire::pb::play_response::Update as Message;

/// A stream is ended once this many messages for each seat, and some to spare, lie unread.
const BACKLOG_PER_SEAT: usize = 4;
const SPARE_BACKLOG: usize = 1024;

/// The outbound half.
pub struct Outbox {
    messages: mpsc::UnboundedReceiver<Message>,
    backlog: Arc<Backlog>,
    end: Arc<End>,
}

#[derive(Clone)]
pub(super) struct Post {
    messages: mpsc::UnboundedSender<Message>,
    backlog: Arc<Backlog>,
    end: Arc<End>,
}

/// What bounds the queue. It goes by the seats held, and not by the capacity that a bot claims.
#[derive(Default)]
struct Backlog {
    unread: AtomicUsize,
    most_seats: AtomicUsize,
}

#[derive(Default)]
struct End {
    has_come: CancellationToken,
    error: OnceLock<Error>,
}

impl Post {
    pub fn open() -> (Self, Outbox) {
        let (sender, messages) = mpsc::unbounded_channel();
        let post = Self { messages: sender, backlog: Arc::default(), end: Arc::default() };
        let outbox = Outbox { messages, backlog: post.backlog.clone(), end: post.end.clone() };
        (post, outbox)
    }

    /// Waits until the referee has ended the stream, or nobody is left to read it.
    pub async fn closed(&self) {
        tokio::select! {
            () = self.end.has_come.cancelled() => {}
            () = self.messages.closed() => {}
        }
    }

    pub fn send(&self, message: Message) {
        let room = self.backlog.most_seats.load(Relaxed) * BACKLOG_PER_SEAT + SPARE_BACKLOG;
        if self.backlog.unread.fetch_add(1, Relaxed) >= room || self.messages.send(message).is_err() {
            self.hang_up(Error::StreamUnread);
        }
    }

    pub fn make_room_for(&self, seats: usize) {
        self.backlog.most_seats.fetch_max(seats, Relaxed);
    }

    pub fn hang_up(&self, error: Error) {
        let _ = self.end.error.set(error);
        self.end.has_come.cancel();
    }
}

impl Outbox {
    /// `None` once the line has been dropped, and all that was queued has been returned.
    pub fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<Message>> {
        let next = self.messages.poll_recv(context);
        if matches!(next, Poll::Ready(Some(_))) {
            self.backlog.unread.fetch_sub(1, Relaxed);
        }
        next
    }

    /// Why the referee ended the stream, if it did.
    pub fn error(&self) -> Option<Error> {
        self.end.error.get().cloned()
    }
}
