//! One game as a synchronous state machine: a command and the time go in; events and the next
//! deadline come out. Knows nothing of tokio, protobuf or I/O.

mod adjudication;
mod blame;
mod departure;
mod diagnostics;
mod evaluation;
mod event;
mod filter;
mod lobby;
mod machine;
mod movers;
mod outcome;
mod phase;
mod places;
mod reason;
mod record;
mod refusal;
mod rejections;
mod script_task;
mod setup;
mod state;
mod stderr;
#[cfg(test)]
mod tests;
mod time;
mod timeout;
mod trace_parent;
mod usage;

pub use adjudication::{ADJUDICATED, Adjudication, DrawRule, WinRule};
pub use blame::Blame;
pub use departure::{Departure, DepartureTime};
pub use diagnostics::{Advice, Notes};
pub use evaluation::{EngineScore, Evaluation, SentMove};
pub use event::{AcceptedMove, Event, EventKind, Finish, Rejection};
pub use filter::Filter;
pub use lobby::{Absence, Attendance};
pub use machine::Game;
pub use outcome::{BY_ORGANIZER, Outcome, RULES_ERROR, SHUTDOWN, run_error};
pub use phase::Phase;
pub use places::Place;
pub use reason::{EndReason, PlayerFailure};
pub use record::Record;
pub use refusal::Refusal;
pub use script_task::{ScriptResult, ScriptTask};
pub use setup::{CreatedBy, Entrant, GameId, IdempotencyKey, Labels, Origin, Setup, Slot, TournamentId};
#[cfg(test)]
pub use state::EVENTS_APPLIED;
pub use state::{State, Turn};
pub use stderr::{StderrTail, StderrTurn};
pub use time::{Micros, Now, Tick, TimeControl, WallTime};
pub use trace_parent::TraceParent;
pub use usage::{Activity, ReportedUsage, Usage, UsageSource};
