//! What became of a neighbour's own calls.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use referee::proto::{Code, Status};
use referee::refusal_reason;
use tonic::Response;

use super::scene::Scene;
use crate::report::{millis, quantile};

const PAUSE_AFTER_REFUSAL: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Answers {
    /// In milliseconds.
    times: RefCell<Vec<f64>>,
    over_a_limit: Cell<usize>,
    past_their_deadline: Cell<usize>,
    failures: RefCell<Vec<Status>>,
}

impl Answers {
    /// `None` if the call got no answer.
    pub async fn count<T>(&self, call: impl Future<Output = Result<Response<T>, Status>>) -> Option<T> {
        let sent = Instant::now();
        match call.await {
            Ok(answer) => {
                self.times.borrow_mut().push(millis(sent.elapsed()));
                return Some(answer.into_inner());
            }
            // tonic reports a deadline that has passed as a cancellation.
            Err(status) if matches!(status.code(), Code::Cancelled | Code::DeadlineExceeded) => {
                self.past_their_deadline.update(|count| count + 1);
                return None;
            }
            Err(status) if is_over_a_limit(&status) => self.over_a_limit.update(|count| count + 1),
            Err(status) => self.failures.borrow_mut().push(status),
        }
        tokio::time::sleep(PAUSE_AFTER_REFUSAL).await;
        None
    }

    /// The time within which `share` of the answers came, if any did.
    pub fn time(&self, share: f64) -> Option<f64> {
        let times = self.times.borrow();
        (!times.is_empty()).then(|| quantile(times.iter().copied(), share))
    }

    /// A heavy caller may meet a limit, but no other refusal.
    pub fn report(&self, scene: &Scene, what: &str) {
        let (answered, refused, expired) =
            (self.times.borrow().len(), self.over_a_limit.get(), self.past_their_deadline.get());
        let times = self
            .time(0.5)
            .zip(self.time(1.0))
            .map(|(half, all)| format!(" (half within {half:.1} ms, all within {all:.0} ms)"));
        let expired = if expired > 0 { format!(", {expired} past their deadline") } else { String::new() };
        scene.note(format!("{what}: {answered} answered{}, {refused} refused{expired}", times.unwrap_or_default()));
        if let failures @ [first, ..] = &self.failures.borrow()[..] {
            scene.fault(format!("{what}: {} failed: {}", failures.len(), first.message()));
        }
    }
}

pub fn is_over_a_limit(status: &Status) -> bool {
    refusal_reason(status).as_deref() == Some("LIMIT_REACHED")
}
