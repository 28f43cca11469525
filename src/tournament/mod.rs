//! Schedules and standings, and the runner that plays them on an arena. Knows nothing
//! of gRPC or HTTP.

mod check;
mod director;
mod duel;
mod plan;
mod progress;
mod record;
mod report;
mod request;
mod runner;
mod schedule;
mod standings;
mod state;
#[cfg(test)]
mod tests;

pub use director::Director;
pub use duel::Duel;
pub use plan::{Agent, Format, GroupDraw, Openings, Plan};
pub use runner::{Stop, Unfit, default_concurrency, run};
pub use state::Tournament;
