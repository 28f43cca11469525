//! The generated protobuf types, their conversions to and from the referee's own, and the client.

mod client;
mod codec;
pub mod decode;
pub mod encode;
mod encode_bots;
mod json;
mod retry;
mod status;

pub use client::{Client, ClientBuilder, ConnectError, Credentials, KEEP_ALIVE, endpoint, refusal_reason, root_cause};
pub use json::to_json;
pub use retry::{Backoff, Follower, is_transient, with_retries};

/// The descriptors of the proto files, for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

#[allow(missing_docs, clippy::all, clippy::expect_used, clippy::unwrap_used)]
pub mod pb {
    include!(concat!(env!("OUT_DIR"), "/referee.v1.rs"));
    include!(concat!(env!("OUT_DIR"), "/referee.v1.serde.rs"));
}
