//! A message to a connected bot. It is encoded before it is queued, which frees its many small strings while they are
//! still in the CPU's cache.

use std::time::Duration;

use bytes::{BufMut, Bytes};
use prost::Message;
use tonic::Status;
use tonic::codec::{BufferSettings, EncodeBuf, Encoder};

use super::codec::buffer_settings;
use super::pb::play_response::Update;
use super::{decode, pb};

pub struct PlayReply {
    /// A `PlayResponse`, in protobuf.
    pub message: Bytes,
    /// `None` unless it is a turn.
    pub turn_time: Option<TurnTime>,
}

/// How long a player may take to answer a turn.
#[derive(Clone, Copy)]
pub struct TurnTime {
    /// `None` if there is no limit.
    pub left: Option<Duration>,
    pub margin: Duration,
}

impl From<&pb::Turn> for TurnTime {
    fn from(turn: &pb::Turn) -> Self {
        let margin = turn.time_control.and_then(|control| decode::span(control.margin?));
        Self { left: turn.time_left.and_then(decode::span), margin: margin.unwrap_or_default() }
    }
}

impl From<pb::PlayResponse> for PlayReply {
    fn from(response: pb::PlayResponse) -> Self {
        let turn_time = if let Some(Update::Turn(turn)) = &response.update { Some(turn.into()) } else { None };
        Self { message: response.encode_to_vec().into(), turn_time }
    }
}

impl From<Update> for PlayReply {
    fn from(update: Update) -> Self {
        pb::PlayResponse { update: Some(update) }.into()
    }
}

#[cfg(test)]
impl PlayReply {
    pub fn decoded(&self) -> Option<Update> {
        pb::PlayResponse::decode(&*self.message).unwrap().update
    }
}

/// Gives tonic the bytes as they are.
pub struct PlayReplyEncoder;

impl Encoder for PlayReplyEncoder {
    type Item = PlayReply;
    type Error = Status;

    fn encode(&mut self, reply: PlayReply, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put_slice(&reply.message);
        Ok(())
    }

    fn buffer_settings(&self) -> BufferSettings {
        buffer_settings()
    }
}
