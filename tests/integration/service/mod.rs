//! The gRPC service.

mod access;
mod builtins;
mod clocks;
mod creating;
mod discovery;
mod ending;
mod feed;
mod framing;
mod idle_readers;
mod joining;
mod large_pages;
mod limits;
mod listing;
mod moving;
mod overload;
mod refusals;
mod retries;
mod retry_info;
mod seat_clocks;
mod shutdown;
mod stalls;
mod tokens;
mod watching;
