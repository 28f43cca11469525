//! A caller's shares of the server's time and of the disk. Work is charged as it is done, and a caller who is over a
//! share is refused until it has paid that back.
//!
//! A message is charged by its size after inflating, a game in `resume` as 16 µs, and an opening as the CPU time of its
//! script. Over its share of stream time, a caller's `usage` and `stderr` are dropped and its new streams refused. Its
//! stream is ended by a rejected message, or once it is 20 s in debt.

use std::time::Duration;

use tokio::sync::{Mutex, Semaphore};

use super::rate_limiter::RateLimiter;
use crate::compute::Cost;
use crate::error::{Error, Limit};

/// The shares below are for a caller who may make this many calls a second or fewer. More calls raise them in
/// proportion.
const BASE_CALLS: u32 = 50;

/// Microseconds of work per second. Streams, calls and results each have this much, so that heavy calls never end a stream.
const TIME_PER_SECOND: u32 = 50_000;
const STREAM_TIME_BURST: u32 = 100_000;
const CALL_TIME_BURST: u32 = 2_500_000;

const STORED_BYTES_PER_SECOND: u32 = 16 * 1024;
const STORED_BYTES_BURST: u32 = 8 * 1024 * 1024;

/// Twice the games that a team may have by default.
const MAX_WAITING_OPENINGS: usize = 16;

/// How fast a message is read and decoded, at worst.
const BYTES_PER_MICROSECOND: usize = 32;

/// Rate limits on the work and the storage that one caller causes.
pub struct CallerShares {
    /// For messages on `Play` that do not advance a game.
    pub stream_time: ResourceShare,
    /// For requests and their replies, and for scripts that play openings.
    pub call_time: ResourceShare,
    /// For reading results. A reader waits for it, and so costs the caller's other calls nothing.
    pub results_time: ResourceShare,
    /// For the events of a team's challenges.
    pub disk: ResourceShare,
    /// Held while a script plays one of the caller's openings.
    opening: Mutex<()>,
    waiting_openings: Semaphore,
    /// Held while one of the caller's streams reads results.
    reading_results: Mutex<()>,
}

pub struct ResourceShare {
    rate: RateLimiter,
    limit: Limit,
    /// The message for a caller who is over this share.
    message_when_over: &'static str,
}

/// An estimate of the time that a message of this size takes.
pub fn cost_of_bytes(bytes: usize) -> Cost {
    1 + bytes / BYTES_PER_MICROSECOND
}

impl CallerShares {
    /// `limit` is the limit that sets `max_calls`, which refusals name.
    pub fn new(max_calls: u32, limit: Limit) -> Self {
        let scaled = |amount: u32| {
            let amount = u64::from(amount) * u64::from(max_calls.max(BASE_CALLS)) / u64::from(BASE_CALLS);
            u32::try_from(amount).unwrap_or(u32::MAX)
        };
        let share = |per_second, burst, message_when_over| ResourceShare {
            rate: RateLimiter::new(scaled(per_second), Duration::from_secs(1), scaled(burst)),
            limit,
            message_when_over,
        };
        Self {
            stream_time: share(
                TIME_PER_SECOND,
                STREAM_TIME_BURST,
                "this caller's messages on Play, other than moves, have used up its share of the server's time",
            ),
            call_time: share(
                TIME_PER_SECOND,
                CALL_TIME_BURST,
                "this caller's requests, replies and openings have used up its share of the server's time",
            ),
            results_time: share(
                TIME_PER_SECOND,
                CALL_TIME_BURST,
                "this caller's streams of results have used up its share of the server's time",
            ),
            disk: share(
                STORED_BYTES_PER_SECOND,
                STORED_BYTES_BURST,
                "this team's challenges have used up its share of the server's storage",
            ),
            opening: Mutex::new(()),
            waiting_openings: Semaphore::new(MAX_WAITING_OPENINGS),
            reading_results: Mutex::new(()),
        }
    }

    /// Waits for the caller's earlier openings, so that each is charged before the next is allowed. Keep the returned
    /// guard until this opening has been played.
    pub async fn admit_opening(&self) -> Result<impl Send + '_, Error> {
        let too_many = |_| self.call_time.limit.reached("too many of this caller's openings are waiting for a script");
        let _waiting = self.waiting_openings.try_acquire().map_err(too_many)?;
        let playing = self.opening.lock().await;
        self.call_time.check()?;
        Ok(playing)
    }

    /// Waits for the caller's other readers of results, and for its share. Keep the returned guard until this read has
    /// been charged.
    pub async fn admit_result_read(&self) -> impl Send + '_ {
        let reading = self.reading_results.lock().await;
        let debt = self.results_time.debt();
        if !debt.is_zero() {
            tokio::time::sleep(debt).await;
        }
        reading
    }

    /// Whether the shares are in the same state as new ones.
    pub fn is_idle(&self) -> bool {
        [&self.stream_time, &self.call_time, &self.results_time, &self.disk].iter().all(|share| share.rate.is_idle())
    }
}

impl ResourceShare {
    pub fn charge(&self, amount: usize) {
        self.rate.charge(u32::try_from(amount).unwrap_or(u32::MAX));
    }

    /// How long it is until the caller is within this share again. Zero if it is now.
    pub fn debt(&self) -> Duration {
        self.rate.debt()
    }

    pub fn check(&self) -> Result<(), Error> {
        let debt = self.debt();
        if debt.is_zero() {
            return Ok(());
        }
        Err(self.limit.reached(format!("{}; try again in {} s", self.message_when_over, debt.as_secs() + 1)))
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::time::advance;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_caller_over_a_share_is_refused_until_it_has_paid_and_keeps_its_other_shares() {
        let shares = CallerShares::new(1, Limit::KeyCalls);
        shares.stream_time.charge(100_000);
        assert_eq!(shares.stream_time.check(), Ok(()));
        shares.stream_time.charge(150_000);
        assert_eq!(shares.stream_time.debt(), Duration::from_secs(3));
        assert!(matches!(shares.stream_time.check(), Err(Error::LimitReached { limit: Limit::KeyCalls, .. })));
        assert_eq!(shares.call_time.check(), Ok(()));
        assert_eq!(shares.disk.check(), Ok(()));
        advance(Duration::from_secs(3)).await;
        assert_eq!(shares.stream_time.check(), Ok(()));
    }

    #[tokio::test(start_paused = true)]
    async fn more_calls_bring_larger_shares() {
        for max_calls in [500, u32::MAX] {
            let shares = CallerShares::new(max_calls, Limit::KeyCalls);
            shares.disk.charge(80 << 20);
            assert_eq!(shares.disk.check(), Ok(()));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn results_are_read_one_stream_at_a_time_and_wait_for_a_share_of_their_own() {
        let shares = CallerShares::new(50, Limit::KeyCalls);
        let first = shares.admit_result_read().await;
        let mut second = Box::pin(shares.admit_result_read());
        assert!((&mut second).now_or_never().is_none());
        shares.results_time.charge(2_600_000);
        drop(first);
        assert_eq!(shares.call_time.check(), Ok(()));
        let began = tokio::time::Instant::now();
        second.await;
        assert_eq!(began.elapsed(), Duration::from_secs(2));
    }

    #[tokio::test(start_paused = true)]
    async fn openings_are_admitted_one_at_a_time_and_not_once_the_share_is_spent() {
        let shares = CallerShares::new(50, Limit::KeyCalls);
        let first = shares.admit_opening().await.unwrap();
        let mut waiting: Vec<_> = (0..MAX_WAITING_OPENINGS).map(|_| Box::pin(shares.admit_opening())).collect();
        assert!(waiting.iter_mut().all(|opening| opening.now_or_never().is_none()));
        assert!(shares.admit_opening().await.is_err());
        shares.call_time.charge(3_000_000);
        drop(first);
        for opening in waiting {
            assert!(opening.await.is_err());
        }
    }
}
