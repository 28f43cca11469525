//! The time before the first turn: which players have joined, and who forfeits as a no-show.

use std::time::Duration;

use super::{EndReason, PlayerFailure, Tick};
use crate::rules::{BySide, Side, SideSet};
use crate::text;

/// The state of a seat before the game starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attendance {
    /// The player forfeits once this absence and its earlier ones of the same `kind` add up to `timeout`.
    Absent {
        kind: Absence,
        since: Tick,
        timeout: Duration,
    },
    /// The player was absent for longer than this timeout. Whether it loses may still depend on the other seats.
    Missed(Duration),
    /// A bot that is waiting in the seat queue or starting up. No clock runs.
    Preparing,
    Ready,
    Failed(PlayerFailure),
    /// The player has resigned, and the game goes on without it.
    Left,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absence {
    Away,
    /// The bot is connected, and has yet to say that it is ready.
    StartingUp,
}

/// Decides when a game starts, or ends without starting.
pub(super) struct Lobby {
    pub seats: BySide<Attendance>,
    /// How long each seat's earlier absences lasted, by kind.
    earlier_absences: BySide<[Duration; 2]>,
    /// The part of each seat's current absence that is not counted, because of an outage.
    excused: BySide<Duration>,
    /// Outages are known only up to this time, so no later deadline is enforced yet.
    horizon: Option<Tick>,
}

/// A seat that will not play.
pub(super) struct LobbyFailure {
    pub side: Side,
    pub reason: EndReason,
    pub failure: PlayerFailure,
}

impl Lobby {
    pub fn new(seats: BySide<Attendance>) -> Self {
        let earlier_absences = seats.map(|_| [Duration::ZERO; 2]);
        let excused = seats.map(|_| Duration::ZERO);
        Self { seats, earlier_absences, excused, horizon: None }
    }

    /// A seat that has missed its deadline can only leave, and one that has left stays so.
    pub fn set(&mut self, side: Side, attendance: Attendance, now: Tick) {
        match self.seats[side] {
            Attendance::Left => return,
            Attendance::Missed(_) if attendance != Attendance::Left => return,
            Attendance::Absent { kind, since, .. } => {
                let excused = std::mem::take(&mut self.excused[side]);
                self.earlier_absences[side][kind as usize] += now.since(since).saturating_sub(excused);
            }
            _ => {}
        }
        self.seats[side] = attendance;
    }

    pub fn add_time_away(&mut self, side: Side, time: Duration) {
        self.earlier_absences[side][Absence::Away as usize] += time;
    }

    pub fn deadline(&self) -> Option<Tick> {
        self.seats.sides().filter_map(|side| self.deadline_of(side)).min()
    }

    fn deadline_of(&self, side: Side) -> Option<Tick> {
        let Attendance::Absent { kind, since, timeout } = self.seats[side] else { return None };
        Some(since + timeout.saturating_sub(self.earlier_absences[side][kind as usize]) + self.excused[side])
    }

    /// See [`Game::excuse_outages`](super::Game::excuse_outages).
    pub fn excuse_outages(&mut self, excused_since: impl Fn(Tick) -> Duration, horizon: Tick) {
        for side in self.seats.sides() {
            if let Attendance::Absent { since, .. } = self.seats[side] {
                self.excused[side] = excused_since(since);
            }
        }
        self.horizon = Some(horizon);
    }

    pub fn restart_clock(&mut self, now: Tick) {
        for side in self.seats.sides() {
            if let Attendance::Absent { since, .. } = &mut self.seats[side] {
                *since = now;
            }
        }
    }

    /// The seats that will not play.
    pub fn failures(&self) -> impl Iterator<Item = LobbyFailure> {
        self.seats.sides().filter_map(|side| self.failure(side))
    }

    pub fn no_shows(&self) -> SideSet {
        let missed = self.seats.entries().filter(|(_, seat)| matches!(seat, Attendance::Missed(_)));
        missed.map(|(side, _)| side).collect()
    }

    /// Whether the wait is over. `can_go_on_without` says whether the game can be played without some sides.
    pub fn is_decided(&mut self, can_go_on_without: impl Fn(SideSet) -> bool, now: Tick) -> bool {
        let now = self.horizon.map_or(now, |horizon| horizon.min(now));
        for side in self.seats.sides() {
            if let Attendance::Absent { timeout, .. } = self.seats[side]
                && self.deadline_of(side).is_some_and(|deadline| now > deadline)
            {
                self.seats[side] = Attendance::Missed(timeout);
            }
        }

        // One seat's failure waits for the other seats, so that if all fail there is no winner. But no bot is started
        // up for a game that a no-show has already ended.
        let no_shows = self.no_shows();
        let is_lost = !no_shows.is_empty() && !can_go_on_without(no_shows);
        let is_preparing = self.seats.iter().any(|seat| *seat == Attendance::Preparing);
        self.deadline().is_none() && (!is_preparing || is_lost)
    }

    fn failure(&self, side: Side) -> Option<LobbyFailure> {
        match &self.seats[side] {
            Attendance::Missed(timeout) => {
                let why = format!("did not join within {}", text::duration(*timeout));
                Some(LobbyFailure { side, reason: EndReason::NoShow, failure: PlayerFailure::new("join_timeout", why) })
            }
            Attendance::Failed(failure) => {
                Some(LobbyFailure { side, reason: EndReason::PlayerFailed, failure: failure.clone() })
            }
            Attendance::Absent { .. } | Attendance::Preparing | Attendance::Ready | Attendance::Left => None,
        }
    }
}
