//! Tells the server about one seat: its answers, what its program has used, and its stderr.
//!
//! A game's record is closed the moment that the game ends. So whatever explains a loss must be sent before the loss.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::outbox::ClientOutbox;
use super::report_limit::ReportPriority;
use crate::bots::game_relay::RelayReport;
use crate::game::{Activity, Notes, ReportedUsage, StderrTail};
use crate::wire::pb::play_request::Message;
use crate::wire::{decode, encode, pb};

/// How often new stderr is sent while no clock runs for the seat, as during start-up.
const STDERR_INTERVAL: Duration = Duration::from_millis(500);

/// A report with less time left than this would hardly arrive before the deadline.
const MIN_TIME_LEFT: Duration = Duration::from_millis(10);

pub struct SeatReporter<'a> {
    outbox: &'a ClientOutbox,
    seat: pb::SeatId,
    pub notes: Notes,
    /// When the unanswered turn began, and its limit with the margin.
    turn: watch::Sender<Option<(Instant, Duration)>>,
    /// What the server was last sent, so that a change can be told from a repeat.
    sent_activity: Cell<Option<Activity>>,
    sent_stderr: RefCell<StderrTail>,
}

impl<'a> SeatReporter<'a> {
    pub fn new(outbox: &'a ClientOutbox, seat: pb::SeatId) -> Self {
        Self {
            outbox,
            seat,
            notes: Notes::default(),
            turn: watch::Sender::new(None),
            sent_activity: Cell::new(None),
            sent_stderr: RefCell::default(),
        }
    }

    pub fn begin_turn(&self, turn: &pb::Turn) {
        let margin = turn.time_control.and_then(|control| control.margin).and_then(decode::span).unwrap_or_default();
        let limit = turn.time_left.and_then(decode::span).map(|left| left.saturating_add(margin));
        self.turn.send_replace(limit.map(|limit| (Instant::now(), limit)));
    }

    /// Call it on a new stream: earlier reports may have been lost, or the server restarted.
    pub fn reset_sent_state(&self) {
        self.sent_activity.set(None);
        self.sent_stderr.take();
    }

    pub async fn answer(&self, report: RelayReport) {
        self.turn.send_replace(None);
        let seat = self.seat.clone();
        let answer = match report {
            RelayReport::Ready => Message::Ready(pb::BotReady { seat: Some(seat) }),
            RelayReport::Move { ply, text, evaluation, is_legal } => {
                let (stderr, stderr_turns) =
                    if is_legal { Default::default() } else { encode::stderr_tail(self.notes.stderr()) };
                Message::Move(pb::BotMove {
                    game_id: seat.game_id,
                    ply,
                    r#move: text,
                    stderr,
                    stderr_turns,
                    evaluation: encode::evaluation(evaluation),
                })
            }
            RelayReport::Resignation => Message::Resign(pb::BotResignation { seat: Some(seat) }),
            RelayReport::Failed(why) => {
                let (stderr, stderr_turns) = encode::stderr_tail(self.notes.stderr());
                Message::Failure(pb::BotFailure {
                    seat: Some(seat),
                    message: format!("it {why}"),
                    stderr,
                    stderr_turns,
                })
            }
        };
        // The usage goes with no activity, since the activity of this turn must not explain the loss of a later one.
        let has_sent_usage = self.outbox.send_answer(answer, self.usage(None), self.priority_of(None)).await;
        if has_sent_usage {
            self.sent_activity.set(None);
        }
        self.report_stderr(ReportPriority::Routine);
    }

    /// Sends the reports that are due, for as long as it is polled.
    pub async fn keep_reporting(&self) -> Infallible {
        let mut turns = self.turn.subscribe();
        loop {
            let turn = *turns.borrow_and_update();
            tokio::select! {
                biased;
                _ = turns.changed() => {}
                never = self.report_during(turn) => match never {},
            }
        }
    }

    async fn report_during(&self, turn: Option<(Instant, Duration)>) -> Infallible {
        if let Some((began, limit)) = turn {
            for elapsed in report_times(limit) {
                let Some(due) = began.checked_add(elapsed) else { break };
                sleep_until(due).await;
                self.report_activity();
                self.report_stderr(ReportPriority::Important);
            }
        }
        loop {
            sleep(STDERR_INTERVAL).await;
            self.report_stderr(ReportPriority::Routine);
        }
    }

    fn report_activity(&self) {
        let activity = self.notes.activity();
        if let Some(usage) = self.usage(activity)
            && self.outbox.offer_usage(usage, self.priority_of(activity))
        {
            self.sent_activity.set(activity);
        }
    }

    fn report_stderr(&self, priority: ReportPriority) {
        let stderr = self.notes.stderr();
        if stderr != *self.sent_stderr.borrow() && self.outbox.offer_stderr(&self.seat, &stderr, priority) {
            self.sent_stderr.replace(stderr);
        }
    }

    fn priority_of(&self, activity: Option<Activity>) -> ReportPriority {
        if activity == self.sent_activity.get() { ReportPriority::Routine } else { ReportPriority::Important }
    }

    /// `None` where programs cannot be measured.
    fn usage(&self, activity: Option<Activity>) -> Option<pb::BotUsage> {
        let claimed = ReportedUsage { usage: self.notes.usage()?, activity };
        Some(pb::BotUsage { seat: Some(self.seat.clone()), ..claimed.into() })
    }
}

/// When to report on a turn that is still unanswered: halfway through `limit`, and then each time that a third of the
/// rest is left. Whatever the network's delay, the last report to arrive in time is then a recent one.
fn report_times(limit: Duration) -> Vec<Duration> {
    let mut left = limit / 2;
    let mut times = vec![limit - left];
    while left / 3 >= MIN_TIME_LEFT {
        left /= 3;
        times.push(limit - left);
    }
    times
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use futures_util::StreamExt;

    use super::*;
    use crate::game::Usage;

    /// The times, in milliseconds, of the messages about a turn with a limit of 30 s that is answered after `thinking`.
    async fn times_of_messages(thinking: Duration) -> Vec<u128> {
        let outbox = ClientOutbox::default();
        let messages = outbox.open();
        let reporter = SeatReporter::new(&outbox, pb::SeatId::default());
        reporter
            .notes
            .set_usage_source(Arc::new(ReportedUsage { usage: Usage::default(), activity: Some(Activity::Computing) }));
        let start = Instant::now();
        let play = async {
            reporter.begin_turn(&pb::Turn { time_left: Some(Duration::from_secs(30).into()), ..Default::default() });
            sleep(thinking).await;
            reporter
                .answer(RelayReport::Move { ply: 0, text: "b2".into(), evaluation: Default::default(), is_legal: true })
                .await;
            sleep(Duration::from_mins(1)).await;
        };
        tokio::select! {
            never = reporter.keep_reporting() => match never {},
            times = messages.take_until(play).map(|_| start.elapsed().as_millis()).collect() => times,
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_prompt_move_comes_with_one_report_and_a_late_one_with_a_few_near_the_deadline() {
        assert_eq!(times_of_messages(Duration::from_secs(1)).await, [1000, 1000]);
        assert_eq!(
            times_of_messages(Duration::from_secs(40)).await,
            [15_000, 25_000, 28_334, 29_445, 29_815, 29_939, 29_980, 40_000, 40_000]
        );
    }
}
