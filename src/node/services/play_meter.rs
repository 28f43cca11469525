//! Charges a `Play` stream's messages to their sender. A move is free, and never waits for its sender's share.

use std::sync::Arc;
use std::time::Duration;

use crate::auth::{Caller, CallerShares, cost_of_bytes};
use crate::bots::connected::MessageOutcome;
use crate::compute::{Cost, Throttle, WorkBudget};
use crate::error::Error;

/// Room for a move with all the stderr that is kept, or a hello that resumes hundreds of games.
pub const ORDINARY_MESSAGE_BYTES: usize = 16 * 1024;

/// Room for any report of usage or stderr.
const MAX_REPORT_BYTES: usize = 4096 + 2560;

/// Surplus reports are dropped. Only a caller who goes on until its debt is this long has its stream ended.
const MAX_DEBT: Duration = Duration::from_secs(20);

/// A stream is throttled once it has sent this many reports since its last move, if its caller is in debt.
const MAX_UNTHROTTLED_REPORTS: u32 = 1024;

/// The cost of making and sending a rejection.
const REJECTION_COST: Cost = 8;

/// The cost of each game that a hello resumes.
const CLAIM_COST: Cost = 16;

/// Each move earns one rejection that waits for nothing, up to this many, since honest bots send late moves too.
const MAX_FREE_REJECTIONS: u32 = 16;

pub struct PlayMeter {
    shares: Option<Arc<CallerShares>>,
    budget: WorkBudget,
    free_rejections: u32,
    reports_since_move: u32,
}

impl PlayMeter {
    /// A caller with no account uses `shared_throttle`.
    pub fn new(caller: &Caller, shared_throttle: &Throttle) -> Self {
        let throttle = caller.account().map_or(shared_throttle, |account| &account.throttle);
        Self { shares: caller.shares().cloned(), budget: throttle.budget(), free_rejections: 0, reports_since_move: 0 }
    }

    /// Fails if the caller may open no stream now.
    pub fn charge_hello(&self, bytes: usize) -> Result<(), Error> {
        let Some(shares) = &self.shares else { return Ok(()) };
        shares.stream_time.check()?;
        shares.stream_time.charge(cost_of_bytes(bytes));
        Ok(())
    }

    /// For the games that a hello resumes, each of which may have to be looked up in the store.
    pub fn charge_claims(&self, count: usize) {
        self.charge_share(count * CLAIM_COST);
    }

    pub fn is_over_its_share(&self) -> bool {
        !self.debt().is_zero()
    }

    /// Call it after each message. Fails if the stream is to end.
    pub async fn charge(&mut self, effect: MessageOutcome, bytes: usize) -> Result<(), Error> {
        match effect {
            MessageOutcome::Progress => {
                self.reports_since_move = 0;
                self.free_rejections = MAX_FREE_REJECTIONS.min(self.free_rejections + 1);
                if bytes > ORDINARY_MESSAGE_BYTES {
                    self.charge_share(cost_of_bytes(bytes));
                }
                Ok(())
            }
            MessageOutcome::Optional if bytes <= MAX_REPORT_BYTES => {
                let cost = cost_of_bytes(bytes);
                self.charge_share(cost);
                let debt = self.debt();
                self.reports_since_move = self.reports_since_move.saturating_add(1);
                if !debt.is_zero() && self.reports_since_move > MAX_UNTHROTTLED_REPORTS {
                    self.budget.spend(cost).await;
                }
                if debt < MAX_DEBT { Ok(()) } else { self.check_share() }
            }
            MessageOutcome::Optional | MessageOutcome::Rejected => {
                let cost = REJECTION_COST + cost_of_bytes(bytes);
                self.charge_share(cost);
                self.check_share()?;
                if self.free_rejections > 0 && bytes <= ORDINARY_MESSAGE_BYTES {
                    self.free_rejections -= 1;
                } else {
                    // A larger message was decoded on another thread.
                    self.budget.spend(cost.min(cost_of_bytes(ORDINARY_MESSAGE_BYTES))).await;
                }
                Ok(())
            }
        }
    }

    fn charge_share(&self, cost: Cost) {
        if let Some(shares) = &self.shares {
            shares.stream_time.charge(cost);
        }
    }

    fn check_share(&self) -> Result<(), Error> {
        self.shares.as_ref().map_or(Ok(()), |shares| shares.stream_time.check())
    }

    fn debt(&self) -> Duration {
        self.shares.as_ref().map_or(Duration::ZERO, |shares| shares.stream_time.debt())
    }
}
