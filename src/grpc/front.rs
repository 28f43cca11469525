//! Sends each request through only the layers that it needs.

use std::convert::Infallible;
use std::sync::Arc;

use futures_util::{FutureExt, TryFutureExt};
use tonic::body::Body;
use tonic::codegen::http::header::{CONTENT_TYPE, ORIGIN};
use tonic::codegen::http::{HeaderValue, Request, Response, Version};
use tonic::service::{InterceptorLayer, Routes};
use tower::{Service, ServiceBuilder, ServiceExt};

use super::service::Services;
use super::{origins, size_limit};
use crate::wire::pb::referee_service_server::{RefereeServiceServer, SERVICE_NAME};

/// Serves `RefereeService` and `others`, over gRPC and gRPC-Web.
pub fn service(
    services: Arc<Services>,
    others: Routes,
    origins: Vec<HeaderValue>,
) -> impl Service<Request<Body>, Response = Response<Body>, Error = Infallible, Future: Send> + Clone + Send + 'static {
    let max_bytes = services.0.arena.limits.max_message_bytes;
    let games = RefereeServiceServer::from_arc(services).max_decoding_message_size(max_bytes);
    let origins: Arc<[_]> = origins.into();
    let layered = ServiceBuilder::new()
        .layer(origins::cors(origins.to_vec()))
        .layer(tonic_web::GrpcWebLayer::new())
        .layer(InterceptorLayer::new(move |request| origins::check(&origins, request)))
        .map_response(move |response| size_limit::reword(response, max_bytes))
        .service(others.add_service(games.clone()).prepare());
    // The server clones its service for each request.
    let ways = Arc::new((games, layered));
    tower::service_fn(move |request: Request<Body>| {
        let (games, layered) = &*ways;
        if is_plain_game_call(&request) {
            games.clone().call(request).map_ok(move |response| size_limit::reword(response, max_bytes)).left_future()
        } else {
            layered.clone().oneshot(request).boxed().right_future()
        }
    })
}

/// Such a call has no use for the router, or for the layers that serve browsers.
fn is_plain_game_call(request: &Request<Body>) -> bool {
    let headers = request.headers();
    let service = request.uri().path().strip_prefix('/').and_then(|path| path.split_once('/'));
    service.is_some_and(|(name, _)| name == SERVICE_NAME)
        && request.version() == Version::HTTP_2
        && headers.get(CONTENT_TYPE).is_some_and(|kind| kind == "application/grpc" || kind == "application/grpc+proto")
        && !headers.contains_key(ORIGIN)
}
