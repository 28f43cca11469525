//! The keys that any player may have, whatever plays for it.

use std::time::Duration;

use super::toml_file::{Fields, Item};
use super::values;
use crate::game::TimeControl;
use crate::text::is_unprintable;

pub const KEYS: &[&str] = &["name", "timeout", "clock", "margin"];

#[derive(Clone, Default)]
pub struct Seating {
    pub name: Option<String>,
    pub time: TimeKeys,
}

/// The parts of a time control that were given.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct TimeKeys {
    pub timeout: Option<Duration>,
    /// The initial time and the increment.
    pub clock: Option<(Duration, Duration)>,
    pub margin: Option<Duration>,
}

impl Seating {
    pub(super) fn read(fields: &Fields<'_>) -> Self {
        let name = fields.get("name").and_then(|item| {
            let name = Some(item.scalar()?).filter(|name| !name.trim().is_empty() && !name.contains(is_unprintable));
            item.check(name.ok_or("must not be empty or hold control characters"))
        });
        Self { name, time: TimeKeys::read(|key| fields.get(key)) }
    }

    /// Its own time control, if its keys make one that differs from that for `all`.
    pub fn time_control(&self, all: TimeKeys) -> Option<TimeControl> {
        Some(self.time.or(all).control()).filter(|&own| own != all.control())
    }
}

impl TimeKeys {
    pub(super) fn read<'a>(get: impl Fn(&str) -> Option<&'a Item<'a>>) -> Self {
        Self {
            timeout: get("timeout").and_then(|item| item.check(values::positive_duration(&item.scalar()?))),
            clock: get("clock").and_then(|item| item.check(values::clock(&item.scalar()?))),
            margin: get("margin").and_then(Item::duration),
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            timeout: self.timeout.or(other.timeout),
            clock: self.clock.or(other.clock),
            margin: self.margin.or(other.margin),
        }
    }

    pub fn has_a_limit(&self) -> bool {
        self.timeout.is_some() || self.clock.is_some()
    }

    pub fn control(self) -> TimeControl {
        let limits = TimeControl::from_limits(self.timeout, self.clock).unwrap_or_default();
        TimeControl { margin: self.margin.unwrap_or_default(), ..limits }
    }
}
