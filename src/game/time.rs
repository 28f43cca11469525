//! Instants, durations, the turn's stopwatch, and time controls.

use std::num::NonZero;
use std::ops::Add;
use std::time::{Duration, SystemTime};

/// A reading of the monotonic clock that deadlines are kept on, in nanoseconds. It counts from 1, so that an
/// `Option<Tick>` is no larger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tick(NonZero<u64>);

impl Tick {
    /// The smallest step of the clock.
    pub const STEP: Duration = Duration::from_nanos(1);

    /// Zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.get().saturating_sub(earlier.0.get()))
    }
}

impl Default for Tick {
    fn default() -> Self {
        Self(NonZero::<u64>::MIN)
    }
}

impl Add<Duration> for Tick {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.as_nanos().try_into().unwrap_or(u64::MAX)))
    }
}

/// A duration as the log keeps it, in half the size of a [`Duration`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Micros(pub u64);

impl From<Duration> for Micros {
    fn from(span: Duration) -> Self {
        Self(span.as_micros().try_into().unwrap_or(u64::MAX))
    }
}

impl From<Micros> for Duration {
    fn from(span: Micros) -> Self {
        Self::from_micros(span.0)
    }
}

/// The time since 1970. For display only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct WallTime(pub Micros);

impl From<SystemTime> for WallTime {
    fn from(time: SystemTime) -> Self {
        Self(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().into())
    }
}

impl Add<Duration> for WallTime {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(Duration::from(self.0).saturating_add(span).into())
    }
}

/// When a command happened.
#[derive(Clone, Copy, Debug, Default)]
pub struct Now {
    pub tick: Tick,
    pub wall: WallTime,
}

/// The time that one turn has taken. It starts out stopped.
#[derive(Clone, Copy, Default)]
pub(super) struct Stopwatch {
    /// The time that passed before the stopwatch was last started.
    used: Duration,
    running_since: Option<Tick>,
    /// When the stopwatch was first started.
    pub began: Option<Tick>,
    /// The part of the turn that is not charged, because of an outage.
    pub excused: Micros,
    /// Outages are known only up to this time. A later move may be delayed through no fault of the player's.
    pub horizon: Option<Tick>,
}

impl Stopwatch {
    pub fn start(&mut self, now: Tick) {
        self.running_since.get_or_insert(now);
        self.began.get_or_insert(now);
    }

    pub fn stop(&mut self, now: Tick) {
        self.used = self.total(now);
        self.running_since = None;
    }

    pub fn is_running(&self) -> bool {
        self.running_since.is_some()
    }

    pub fn elapsed(&self, now: Tick) -> Duration {
        self.total(now).saturating_sub(self.excused.into())
    }

    fn total(&self, now: Tick) -> Duration {
        self.used + self.running_since.map_or(Duration::ZERO, |since| now.since(since))
    }

    /// When the elapsed time will reach `limit`. `None` while the stopwatch is stopped.
    pub fn reaches(&self, limit: Duration) -> Option<Tick> {
        Some(self.running_since? + limit.saturating_add(self.excused.into()).saturating_sub(self.used))
    }
}

/// A game's time limits. With neither `move_timeout` nor `initial` there are no deadlines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeControl {
    pub move_timeout: Option<Duration>,
    /// Each side's time for the whole game.
    pub initial: Option<Duration>,
    pub increment: Duration,
    /// How late a move may arrive and still count.
    pub margin: Duration,
}

impl TimeControl {
    pub const UNLIMITED: Self =
        Self { move_timeout: None, initial: None, increment: Duration::ZERO, margin: Duration::ZERO };

    pub const fn per_move(limit: Duration) -> Self {
        Self { move_timeout: Some(limit), ..Self::UNLIMITED }
    }

    /// `clock` is the initial time and the increment. With neither limit, returns the default time control.
    pub fn from_limits(
        move_timeout: Option<Duration>,
        clock: Option<(Duration, Duration)>,
    ) -> Result<Self, &'static str> {
        let (initial, increment) = clock.unzip();
        if [move_timeout, initial].contains(&Some(Duration::ZERO)) {
            return Err("a time limit must be more than zero");
        }
        let control = Self { move_timeout, initial, increment: increment.unwrap_or_default(), margin: Duration::ZERO };
        Ok(if control.is_unlimited() { Self::default() } else { control })
    }

    /// The time for one move, given what is left of the whole-game `clock`. `None` if there is no limit.
    pub fn limit_for_move(&self, clock: Option<Duration>) -> Option<Duration> {
        [self.move_timeout, clock].into_iter().flatten().min()
    }

    pub fn is_unlimited(&self) -> bool {
        self.move_timeout.is_none() && self.initial.is_none()
    }
}

impl Default for TimeControl {
    fn default() -> Self {
        Self::per_move(Duration::from_secs(5))
    }
}
