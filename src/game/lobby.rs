//! The time before the first turn: who is there, and who forfeits for not being there.

use std::time::Duration;

use super::{EndReason, Failure, Outcome, Setup, Tick};
use crate::rules::{BySide, Side};
use crate::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attendance {
    /// It forfeits unless it joins within `patience` of `since`.
    Absent {
        since: Tick,
        patience: Duration,
    },
    /// It was absent for longer than this. The other seat may still decide whether that loses.
    Missed(Duration),
    /// A bot that is waiting for a place or starting up. No clock runs.
    Preparing,
    Ready,
    Failed(Failure),
}

pub(super) struct Lobby(pub BySide<Attendance>);

pub(super) enum Decision {
    Wait,
    Start,
    End(Outcome),
}

impl Lobby {
    pub fn deadline(&self) -> Option<Tick> {
        let deadline = |attendance: &Attendance| match *attendance {
            Attendance::Absent { since, patience } => Some(since + patience),
            _ => None,
        };
        self.0.iter().filter_map(deadline).min()
    }

    pub fn restart_clock(&mut self, now: Tick) {
        for side in Side::BOTH {
            if let Attendance::Absent { since, .. } = &mut self.0[side] {
                *since = now;
            }
        }
    }

    pub fn decide(&mut self, setup: &Setup, now: Tick) -> Decision {
        for side in Side::BOTH {
            if let Attendance::Absent { since, patience } = self.0[side]
                && now > since + patience
            {
                self.0[side] = Attendance::Missed(patience);
            }
        }
        // A fault waits for the other seat, so that two faults give no winner. But no bot is
        // started up for an opponent who never came.
        let has_no_show = self.0.iter().any(|seat| matches!(seat, Attendance::Missed(_)));
        if self.deadline().is_some() || (!has_no_show && self.0.iter().any(|seat| *seat == Attendance::Preparing)) {
            return Decision::Wait;
        }
        let faults: Vec<_> = Side::BOTH.into_iter().filter_map(|side| Some((side, self.fault(side)?))).collect();
        match &faults[..] {
            [] => Decision::Start,
            [(side, (reason, fault))] => {
                Decision::End(Outcome::forfeit(setup, *side, *reason, fault.detail, &fault.why))
            }
            [(_, (reason, x)), (_, (_, o)), ..] => {
                let cause = format!("{} {}, and {} {}", setup.who(Side::X), x.why, setup.who(Side::O), o.why);
                Decision::End(Outcome::no_result(*reason, x.detail, &cause))
            }
        }
    }

    fn fault(&self, side: Side) -> Option<(EndReason, Failure)> {
        match &self.0[side] {
            Attendance::Missed(patience) => {
                let why = format!("did not join within {}", text::duration(*patience));
                Some((EndReason::NoShow, Failure::new("join_timeout", why)))
            }
            Attendance::Failed(failure) => Some((EndReason::PlayerFailed, failure.clone())),
            Attendance::Absent { .. } | Attendance::Preparing | Attendance::Ready => None,
        }
    }
}
