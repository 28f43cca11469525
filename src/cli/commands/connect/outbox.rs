//! Queues the messages for the current stream. Answers go first, and reports only as far as the budget allows.

use std::cell::RefCell;
use std::task::Poll;

use futures_util::{Stream, stream};
use tokio::sync::mpsc;

use super::report_limit::{ReportPriority, SendBudget};
use crate::game::StderrTail;
use crate::wire::pb::play_request::Message;
use crate::wire::{encode, pb};

/// A game waits if this many answers are queued.
const MAX_ANSWERS: usize = 1024;

/// A report is dropped if this many are queued.
const MAX_REPORTS: usize = 256;

/// Drops all messages while there is no stream. The server asks again for whatever it still needs.
#[derive(Default)]
pub struct ClientOutbox(RefCell<Option<ClientOutboxQueues>>);

struct ClientOutboxQueues {
    answers: mpsc::Sender<Message>,
    reports: mpsc::Sender<Message>,
    budget: SendBudget,
}

impl ClientOutbox {
    /// Returns the messages of a new stream, which replaces the previous one.
    pub fn open(&self) -> impl Stream<Item = Message> + use<> {
        let (answers, mut queued_answers) = mpsc::channel(MAX_ANSWERS);
        let (reports, mut queued_reports) = mpsc::channel(MAX_REPORTS);
        self.0.replace(Some(ClientOutboxQueues { answers, reports, budget: SendBudget::full() }));
        stream::poll_fn(move |context| match queued_answers.poll_recv(context) {
            Poll::Ready(answer) => Poll::Ready(answer),
            Poll::Pending => match queued_reports.poll_recv(context) {
                Poll::Ready(Some(report)) => Poll::Ready(Some(report)),
                Poll::Ready(None) | Poll::Pending => Poll::Pending,
            },
        })
    }

    /// Ends the stream after the answers that are queued.
    pub fn close(&self) {
        self.0.take();
    }

    /// Sends a move, a `ready`, a failure or a `drain`. The answer may end the game, so `usage` goes in the same write,
    /// just before it. Returns whether `usage` was sent.
    pub async fn send_answer(&self, answer: Message, usage: Option<pb::BotUsage>, priority: ReportPriority) -> bool {
        let (answers, usage) = {
            let mut queues = self.0.borrow_mut();
            let Some(queues) = queues.as_mut() else { return false };
            let usage = match usage {
                Some(usage) if queues.budget.take_message(priority) => Some(usage),
                _ => None,
            };
            queues.budget.credit_answer();
            (queues.answers.clone(), usage)
        };
        let has_sent_usage = match usage {
            Some(usage) => answers.try_send(Message::Usage(usage)).is_ok(),
            None => false,
        };
        let _ = answers.send(answer).await;
        has_sent_usage
    }

    /// If the queue is full, the answers in it show just as well that this program is alive.
    pub fn send_heartbeat(&self) {
        if let Some(queues) = self.0.borrow().as_ref() {
            let _ = queues.answers.try_send(Message::Heartbeat(pb::Heartbeat::default()));
        }
    }

    /// Returns whether `usage` was sent.
    pub fn offer_usage(&self, usage: pb::BotUsage, priority: ReportPriority) -> bool {
        let mut queues = self.0.borrow_mut();
        let Some(queues) = queues.as_mut() else { return false };
        queues.budget.take_message(priority) && queues.reports.try_send(Message::Usage(usage)).is_ok()
    }

    /// Returns whether `stderr`, or at least its end, was sent.
    pub fn offer_stderr(&self, seat: &pb::SeatId, stderr: &StderrTail, priority: ReportPriority) -> bool {
        let mut queues = self.0.borrow_mut();
        let Some(queues) = queues.as_mut() else { return false };
        let Some(length) = queues.budget.take_stderr(stderr.text.len(), priority) else { return false };
        let (tail, stderr_turns) = encode::stderr_tail(stderr.last_bytes(length));
        queues.reports.try_send(Message::Stderr(pb::BotStderr { seat: Some(seat.clone()), tail, stderr_turns })).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, StreamExt};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_move_overtakes_all_reports_and_the_surplus_is_dropped() {
        let outbox = ClientOutbox::default();
        let mut messages = outbox.open();
        let accepted =
            (0..10_000).filter(|_| outbox.offer_usage(pb::BotUsage::default(), ReportPriority::Important)).count();
        assert_eq!(accepted, 200);

        let answer = Message::Move(pb::BotMove::default());
        let usage = Some(pb::BotUsage::default());
        assert_eq!(outbox.send_answer(answer.clone(), usage, ReportPriority::Routine).now_or_never(), Some(false));
        assert_eq!(messages.next().await, Some(answer));
        assert!(matches!(messages.next().await, Some(Message::Usage(_))));
    }
}
