//! The generated protobuf types, and their conversions to and from the referee's own.

mod codec;
pub mod decode;
pub mod encode;
mod format;
mod json;
mod play_reply;
mod status;
pub mod trace_context;
pub mod unvectored_socket;
mod usage;

pub use codec::SmallBufferCodec;
pub use format::{FRAME_HEADER_BYTES, Format, json_line};
pub use json::to_json;
pub use play_reply::{PlayReply, PlayReplyEncoder, TurnTime};
pub use status::{classify, refusal_message, refusal_reason, relayed, retry_after};

/// The descriptors of the proto files, for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

#[allow(missing_docs, clippy::all, clippy::expect_used, clippy::unwrap_used)]
pub mod pb {
    include!(concat!(env!("OUT_DIR"), "/referee.v1.rs"));
    include!(concat!(env!("OUT_DIR"), "/referee.v1.serde.rs"));
}

/// The messages between the nodes of a cluster.
#[allow(missing_docs, clippy::all, clippy::expect_used, clippy::unwrap_used)]
pub mod peer {
    include!(concat!(env!("OUT_DIR"), "/referee.peer.v1.rs"));
}
