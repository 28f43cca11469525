//! The gRPC service.

mod access;
mod builtins;
mod clocks;
mod creating;
mod discovery;
mod ending;
mod feed;
mod framing;
#[cfg(target_os = "linux")]
mod idle_readers;
mod joining;
mod large_pages;
mod limits;
mod listing;
mod moves;
mod overload;
mod refusals;
mod results;
mod retries;
mod retry_info;
mod seat_clocks;
mod server_freezes;
mod shutdown;
mod tokens;
mod traces;
mod watching;
