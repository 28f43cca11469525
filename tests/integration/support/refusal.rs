//! Asserts that a call was refused, and for what reason.

use std::collections::HashMap;
use std::fmt::Debug;

use referee::proto::{Code, Status};
use tonic_types::{ErrorInfo, StatusExt};

/// The details of a refused call.
#[derive(Debug, PartialEq)]
pub struct Refusal {
    pub message: String,
    pub metadata: HashMap<String, String>,
    pub has_retry_info: bool,
}

impl Refusal {
    #[track_caller]
    pub fn assert_says(&self, text: &str) {
        assert!(self.message.contains(text), "wanted {text:?} in {:?}", self.message);
    }
}

/// Asserts that a call was refused for the reason `wanted`, with the right domain and status code.
#[track_caller]
pub fn refused<T: Debug>(answer: Result<T, Status>, wanted: &str) -> Refusal {
    let status = answer.expect_err(wanted);
    let ErrorInfo { reason, domain, metadata } =
        status.get_details_error_info().unwrap_or_else(|| panic!("no ErrorInfo in {status:?}"));
    assert_eq!(&*reason, wanted, "{}", status.message());
    assert_eq!(domain, "referee", "{}", status.message());
    assert_eq!(status.code(), code_of(wanted), "{}", status.message());
    assert_eq!(referee::refusal_reason(&status), Some(reason));
    Refusal { message: status.message().into(), metadata, has_retry_info: status.get_details_retry_info().is_some() }
}

fn code_of(reason: &str) -> Code {
    match reason {
        "INVALID_FIELD" | "UNKNOWN_RULES" | "UNKNOWN_BOT" | "MALFORMED_MOVE" | "ILLEGAL_MOVE" => Code::InvalidArgument,
        "TOURNAMENT_GAME" | "KEYS_FIXED" | "LADDER_FIXED" | "CHALLENGE_REFUSED" => Code::FailedPrecondition,
        "GAME_NOT_FOUND" | "TOURNAMENT_NOT_FOUND" | "KEY_NOT_FOUND" | "LADDER_NOT_FOUND" | "NOT_ON_LADDER" => {
            Code::NotFound
        }
        "RESULT_NOT_FOUND" => Code::NotFound,
        "BAD_API_KEY" => Code::Unauthenticated,
        "BAD_SEAT_TOKEN" | "BAD_ORGANIZER_TOKEN" | "ROLE_NOT_ALLOWED" => Code::PermissionDenied,
        "GAME_NOT_STARTED" | "NOT_YOUR_TURN" | "GAME_OVER" => Code::FailedPrecondition,
        "PLY_MISMATCH" => Code::Aborted,
        "REQUEST_ID_REUSED" | "KEY_NAME_TAKEN" => Code::AlreadyExists,
        "CURSOR_MALFORMED" => Code::InvalidArgument,
        "CURSOR_UNKNOWN" => Code::FailedPrecondition,
        "SEQUENCE_OUT_OF_RANGE" | "CURSOR_EXPIRED" => Code::OutOfRange,
        "LIMIT_REACHED" => Code::ResourceExhausted,
        "SHUTTING_DOWN" | "STORE_UNAVAILABLE" | "KEY_CHANGED" => Code::Unavailable,
        "STORE_DAMAGED" => Code::DataLoss,
        _ => panic!("{reason} is not a known reason"),
    }
}
