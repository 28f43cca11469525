//! tonic refuses an oversized message itself. This makes its answer a refusal like any other.

use tonic::codegen::http::Response;
use tonic::{Code, Status};

use crate::arena::Error;

pub fn refusal(status: &Status, limit: usize) -> Option<Error> {
    let is_oversized = status.code() == Code::OutOfRange && status.message().contains("message length too large");
    is_oversized.then(|| Error::LimitReached {
        flag: "max-message-bytes",
        problem: format!("the message is over the limit of {limit} bytes"),
    })
}

pub fn reword<Body: Default>(response: Response<Body>, limit: usize) -> Response<Body> {
    match Status::from_header_map(response.headers()).and_then(|status| refusal(&status, limit)) {
        Some(error) => Status::from(error).into_http(),
        None => response,
    }
}
