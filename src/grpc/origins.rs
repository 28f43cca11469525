//! Which sites' pages may use gRPC-Web.

use tonic::codegen::http::{HeaderName, HeaderValue, Method};
use tonic::{Request, Status};
use tower_http::cors::{AllowHeaders, CorsLayer};

use crate::error::Error;

pub fn cors(allowed: Vec<HeaderValue>) -> CorsLayer {
    let exposed = ["grpc-status", "grpc-message", "grpc-status-details-bin"].map(HeaderName::from_static);
    CorsLayer::new()
        .allow_origin(allowed)
        .allow_methods([Method::POST])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(exposed)
}

/// CORS alone would let in a page whose own name has been pointed at this address. Browsers send an
/// origin with every call, and other clients with none.
pub fn check(allowed: &[HeaderValue], request: Request<()>) -> Result<Request<()>, Status> {
    match request.metadata().get("origin") {
        Some(origin) if !allowed.iter().any(|allowed| allowed.as_bytes() == origin.as_encoded_bytes()) => {
            Err(Error::ForeignOrigin(
                "this page's origin is not allowed; the server's operator can add it with --allow-origin",
            )
            .into())
        }
        _ => Ok(request),
    }
}
