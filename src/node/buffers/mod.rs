//! Bounds what callers can make a node hold, by sending slowly or by not reading.

mod inbound;
mod ledger;
mod outbound;

pub use inbound::{Cadence, Inbound};
pub use outbound::Outbound;
