//! Converts errors to gRPC statuses, and back.

use std::collections::HashMap;
use std::time::Duration;

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::error::{Error, RefusalKind, Relayed};
use crate::text;

/// A status travels in headers, and some clients drop those of more than 8 KiB once escaped.
const MAX_MESSAGE_BYTES: usize = 1024;

/// The domain of every `ErrorInfo`.
const DOMAIN: &str = "referee";

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let (code, reason) = classify(&error);
        let metadata = match &error {
            Error::InvalidField { field, .. } => HashMap::from([("field".into(), field.clone())]),
            Error::LimitReached { limit, .. } => HashMap::from([("limit".into(), limit.flag().into())]),
            Error::Relayed(relayed) => relayed.metadata.clone(),
            _ => HashMap::new(),
        };
        let mut details = ErrorDetails::with_error_info(reason, DOMAIN, metadata);
        if let Some(delay) = error.retry_after() {
            details.set_retry_info(Some(delay));
        }
        Self::with_error_details(code, refusal_message(&error), details)
    }
}

pub fn refusal_message(error: &Error) -> String {
    text::cut(&error.to_string(), MAX_MESSAGE_BYTES).into()
}

/// The error's gRPC code, and its stable reason.
pub fn classify(error: &Error) -> (Code, &str) {
    match error {
        Error::InvalidField { .. } => (Code::InvalidArgument, "INVALID_FIELD"),
        Error::UnknownRules(_) => (Code::InvalidArgument, "UNKNOWN_RULES"),
        Error::UnknownBot { .. } => (Code::InvalidArgument, "UNKNOWN_BOT"),
        Error::NoSuchSeat => (Code::NotFound, "SEAT_NOT_HELD"),
        Error::GameNotFound(_) => (Code::NotFound, "GAME_NOT_FOUND"),
        Error::BadSeatToken => (Code::PermissionDenied, "BAD_SEAT_TOKEN"),
        Error::BadOrganizerToken => (Code::PermissionDenied, "BAD_ORGANIZER_TOKEN"),
        Error::Refused(RefusalKind::NotStarted, _) => (Code::FailedPrecondition, "GAME_NOT_STARTED"),
        Error::Refused(RefusalKind::NotYourTurn, _) => (Code::FailedPrecondition, "NOT_YOUR_TURN"),
        Error::Refused(RefusalKind::GameOver, _) => (Code::FailedPrecondition, "GAME_OVER"),
        Error::Refused(RefusalKind::PlyMismatch, _) => (Code::Aborted, "PLY_MISMATCH"),
        Error::Refused(RefusalKind::MalformedMove, _) => (Code::InvalidArgument, "MALFORMED_MOVE"),
        Error::Refused(RefusalKind::IllegalMove, _) => (Code::InvalidArgument, "ILLEGAL_MOVE"),
        Error::BadApiKey(_) => (Code::Unauthenticated, "BAD_API_KEY"),
        Error::RoleNotAllowed(_) => (Code::PermissionDenied, "ROLE_NOT_ALLOWED"),
        Error::KeyChanged => (Code::Unavailable, "KEY_CHANGED"),
        Error::KeyNotFound(_) => (Code::NotFound, "KEY_NOT_FOUND"),
        Error::KeyNameTaken { .. } | Error::NameLooksAlike { .. } => (Code::AlreadyExists, "KEY_NAME_TAKEN"),
        Error::KeysFixed(_) => (Code::FailedPrecondition, "KEYS_FIXED"),
        Error::ChallengeRefused { .. } => (Code::FailedPrecondition, "CHALLENGE_REFUSED"),
        Error::LadderNotFound { .. } => (Code::NotFound, "LADDER_NOT_FOUND"),
        Error::NotOnLadder(_) => (Code::NotFound, "NOT_ON_LADDER"),
        Error::ResultNotFound(_) => (Code::NotFound, "RESULT_NOT_FOUND"),
        Error::LadderSetByConfig(_) => (Code::FailedPrecondition, "LADDER_FIXED"),
        Error::BotNameTaken { .. } => (Code::PermissionDenied, "BOT_NAME_TAKEN"),
        Error::StreamReplaced => (Code::Aborted, "STREAM_REPLACED"),
        Error::StreamUnread => (Code::Unavailable, "STREAM_UNREAD"),
        Error::StreamStalled => (Code::Unavailable, "STREAM_STALLED"),
        Error::StreamSilent => (Code::Unavailable, "STREAM_SILENT"),
        Error::TournamentNotFound(_) => (Code::NotFound, "TOURNAMENT_NOT_FOUND"),
        Error::TournamentGame => (Code::FailedPrecondition, "TOURNAMENT_GAME"),
        Error::ForeignOrigin(_) => (Code::PermissionDenied, "FOREIGN_ORIGIN"),
        Error::RequestIdReused => (Code::AlreadyExists, "REQUEST_ID_REUSED"),
        Error::SequenceOutOfRange { .. } => (Code::OutOfRange, "SEQUENCE_OUT_OF_RANGE"),
        Error::CursorMalformed => (Code::InvalidArgument, "CURSOR_MALFORMED"),
        Error::CursorUnknown => (Code::FailedPrecondition, "CURSOR_UNKNOWN"),
        Error::CursorExpired => (Code::OutOfRange, "CURSOR_EXPIRED"),
        Error::LimitReached { .. } => (Code::ResourceExhausted, "LIMIT_REACHED"),
        Error::StoreUnavailable(_) => (Code::Unavailable, "STORE_UNAVAILABLE"),
        Error::StoreDamaged(_) => (Code::DataLoss, "STORE_DAMAGED"),
        Error::Internal(_) => (Code::Internal, "INTERNAL"),
        Error::ShuttingDown => (Code::Unavailable, "SHUTTING_DOWN"),
        Error::NodeUnavailable(_) => (Code::Unavailable, "NODE_UNAVAILABLE"),
        Error::NotOwner => (Code::Unavailable, "NOT_OWNER"),
        Error::Relayed(relayed) => (relayed.code.into(), &relayed.reason),
    }
}

/// Converts the status from another node to an error on this one.
pub fn relayed(status: Status) -> Error {
    let Some(info) = status.get_details_error_info().filter(|info| info.domain == DOMAIN) else {
        return Error::NodeUnavailable(
            "another node was out of reach, and the call may or may not have taken effect".into(),
        );
    };
    match &*info.reason {
        "NOT_OWNER" => Error::NotOwner,
        "SHUTTING_DOWN" => Error::ShuttingDown,
        _ => Error::Relayed(Box::new(Relayed {
            code: status.code().into(),
            reason: info.reason,
            message: status.message().into(),
            metadata: info.metadata,
            retry_after: retry_after(&status),
        })),
    }
}

/// The stable reason for a refusal, such as `NOT_YOUR_TURN`. `None` if the status did not come
/// from the referee, as when the connection broke.
pub fn refusal_reason(status: &Status) -> Option<String> {
    status.get_details_error_info().filter(|info| info.domain == DOMAIN).map(|info| info.reason)
}

/// How long the referee asks its caller to wait before repeating a refused call. `None` if waiting does not help.
pub fn retry_after(status: &Status) -> Option<Duration> {
    status.get_details_retry_info()?.retry_delay
}
