//! Sends each request through only the layers that it needs.

use std::convert::Infallible;
use std::sync::Arc;

use futures_util::FutureExt;
use http_body_util::BodyExt;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::header::{CONTENT_TYPE, ORIGIN};
use tonic::codegen::http::{HeaderValue, Request, Response, Version};
use tonic::service::{InterceptorLayer, Routes};
use tower::{Service, ServiceBuilder, ServiceExt};

use super::calls;
use super::compression::{self, Compression};
use super::origins;
use super::peer_service::PeerEndpoint;
use super::replies::refuse;
use super::requests::RequestBody;
use crate::node::{DeadlineScope, Node};
use crate::wire::trace_context;

/// Serves the node's calls and `others`, over gRPC and gRPC-Web.
pub fn new(
    node: Arc<Node>,
    peers: Option<PeerEndpoint>,
    others: Routes,
    origins: Vec<HeaderValue>,
) -> impl Service<Request<Body>, Response = Response<Body>, Error = Infallible, Future: Send> + Clone + Send + 'static {
    let origins: Arc<[_]> = origins.into();
    let inner_node = node.clone();
    let admission = node.admission.clone();
    let others = others.prepare();
    let layered = ServiceBuilder::new()
        .layer(origins::cors(origins.to_vec()))
        .layer(tonic_web::GrpcWebLayer::new())
        .layer(InterceptorLayer::new(move |request| {
            origins::check(&origins, request).map_err(|error| refuse(&admission, error))
        }))
        .service_fn(move |request| serve_any(inner_node.clone(), others.clone(), request));
    // The server clones its service for each request.
    let shared = Arc::new((node, peers, layered));
    tower::service_fn(move |request: Request<Body>| {
        let (node, peers, layered) = &*shared;
        let trace = trace_context::of_request(request.headers());
        let call = match calls::rpc_at(request.uri().path()) {
            Some(rpc) if is_plain(&request) => calls::serve(rpc, node.clone(), request).map(Ok).boxed(),
            None if let Some(peers) = peers
                && PeerEndpoint::serves(request.uri().path()) =>
            {
                peers.clone().serve(request).map(Ok).boxed()
            }
            _ => layered.clone().oneshot(request).boxed(),
        };
        trace_context::scope(trace, call)
    })
}

async fn serve_any(node: Arc<Node>, others: Routes, request: Request<Body>) -> Result<Response<Body>, Infallible> {
    Ok(match calls::rpc_at(request.uri().path()) {
        Some(rpc) => calls::serve(rpc, node, request).await,
        None => serve_others(node.clone(), others, request)
            .await
            .unwrap_or_else(|status| refuse(&node.admission, status).into_http()),
    })
}

/// Health and reflection.
async fn serve_others(node: Arc<Node>, others: Routes, mut request: Request<Body>) -> Result<Response<Body>, Status> {
    let account = node.admission.admit_keyless(request.headers(), request.extensions().get()).await;
    let path = request.uri().path();
    let compression = Compression::of(request.headers())?;
    let scope =
        if path.starts_with("/grpc.reflection.") { DeadlineScope::EachMessage } else { DeadlineScope::WholeBody };
    let permit = match account {
        Some(account) if !path.ends_with("/Check") => Some(account.take_stream()?),
        _ => None,
    };
    request.headers_mut().remove(compression::HEADER);
    let request = request.map(|body| RequestBody { body, compression }.in_whole_messages(node, scope));
    let Ok(response) = others.oneshot(request).await;
    let holding_the_permit = move |frame| {
        let _held = &permit;
        frame
    };
    Ok(response.map(|body| Body::new(body.map_frame(holding_the_permit))))
}

/// Whether the call is native gRPC, which has no use for the layers that serve browsers.
fn is_plain(request: &Request<Body>) -> bool {
    let headers = request.headers();
    request.version() == Version::HTTP_2
        && headers.get(CONTENT_TYPE).is_some_and(|kind| kind == "application/grpc" || kind == "application/grpc+proto")
        && !headers.contains_key(ORIGIN)
}
