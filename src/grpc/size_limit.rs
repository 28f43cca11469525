//! tonic refuses an oversized message itself. This makes its answer a refusal like any other.

use tonic::codegen::http::Response;
use tonic::{Code, Status};

use crate::error::{Error, Limit};
use crate::wire::refusal_reason;

pub fn refusal(status: &Status, limit: usize) -> Option<Error> {
    let is_oversized = status.code() == Code::OutOfRange && refusal_reason(status).is_none();
    is_oversized.then(|| Limit::MessageBytes.reached(format!("the message is over the limit of {limit} bytes")))
}

pub fn reword<Body: Default>(response: Response<Body>, limit: usize) -> Response<Body> {
    match Status::from_header_map(response.headers()).and_then(|status| refusal(&status, limit)) {
        Some(error) => Status::from(error).into_http(),
        None => response,
    }
}
