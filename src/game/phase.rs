//! Whether a game is waiting, running or finished.

use super::{Event, EventKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Waiting,
    Running,
    Finished,
}

impl Phase {
    /// The phase of a game whose log is `events`.
    pub fn after(events: &[Event]) -> Self {
        // A side can leave both before and after the start.
        let mut kinds = events.iter().map(|event| &event.kind);
        match kinds.rfind(|kind| !matches!(kind, EventKind::SideLeft(_))) {
            None | Some(EventKind::Created | EventKind::OpeningMove(_)) => Self::Waiting,
            Some(EventKind::Finished(_)) => Self::Finished,
            Some(_) => Self::Running,
        }
    }
}
