//! Sends a `traceparent`, and looks for it in the log.

use referee::proto::CreateGameRequest;

use super::{Server, wait_until};

pub const TRACEPARENT: &str = "00-5ca1ab1e5ca1ab1e5ca1ab1e5ca1ab1e-00000000feedf00d-01";

pub fn with_traceparent<T>(traceparent: &str, message: T) -> tonic::Request<T> {
    let mut request = tonic::Request::new(message);
    request.metadata_mut().insert("traceparent", traceparent.parse().unwrap());
    request
}

/// Returns the game's id.
pub async fn create_traced_game(server: &Server, traceparent: &str, request: CreateGameRequest) -> String {
    let created = server.client().await.create_game(with_traceparent(traceparent, request)).await.unwrap();
    created.into_inner().game.unwrap().id
}

/// Waits for a line of the log that has both `text` and [`TRACEPARENT`].
pub async fn await_traced_line(server: &Server, text: &str) {
    wait_until(text, async || server.log().lines().any(|line| line.contains(text) && line.contains(TRACEPARENT))).await;
}
