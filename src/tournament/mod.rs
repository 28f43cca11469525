//! Schedules and standings, and the runner that plays them on an arena. Knows nothing
//! of gRPC or HTTP.

mod director;
mod duel;
mod plan;
mod progress;
mod report;
mod runner;
mod schedule;
mod standings;
#[cfg(test)]
mod tests;

pub use director::{Director, Tournament};
pub use duel::Duel;
pub use plan::{Agent, Format, GroupDraw, Openings, Plan};
pub use runner::{Stop, Unfit, default_concurrency, run};
