//! `PeerService`, for the other nodes of a cluster.

use std::sync::Arc;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use tonic::body::Body;
use tonic::codegen::http;
use tonic::{Request, Response, Status, Streaming};
use tower::ServiceExt;

use crate::error::Error;
use crate::node::{Connection, Node, PROOF_HEADER, PageHandler, PeerHandler, Replies};
use crate::wire::peer::peer_service_server::{PeerService, PeerServiceServer, SERVICE_NAME};
use crate::wire::{peer, relayed};

/// Room for what surrounds a caller's message.
const ENVELOPE_BYTES: usize = 64 * 1024;

#[derive(Clone)]
pub struct PeerEndpoint {
    handler: Arc<PeerHandler>,
    service: PeerServiceServer<PeerCalls>,
}

struct PeerCalls {
    handler: Arc<PeerHandler>,
    node: Arc<Node>,
    pages: PageHandler,
}

impl PeerEndpoint {
    /// `None` outside a cluster.
    pub fn of(node: &Arc<Node>, pages: PageHandler) -> Option<Self> {
        let handler = node.peer_handler.clone()?;
        let limit = node.arena.limits.max_message_bytes.saturating_add(ENVELOPE_BYTES);
        let service = PeerServiceServer::new(PeerCalls { handler: handler.clone(), node: node.clone(), pages });
        Some(Self { handler, service: service.max_decoding_message_size(limit) })
    }

    pub fn serves(path: &str) -> bool {
        path.strip_prefix('/').is_some_and(|path| path.starts_with(SERVICE_NAME))
    }

    /// The body is read only once the headers have proved that the caller is a node.
    pub async fn serve(self, request: http::Request<Body>) -> http::Response<Body> {
        if !request.headers().get(PROOF_HEADER).is_some_and(|proof| self.handler.is_peer(proof.as_bytes())) {
            return Status::from(Error::RoleNotAllowed("only a node with this cluster's secret may call this".into()))
                .into_http();
        }
        if let Some(connection) = request.extensions().get::<Arc<Connection>>() {
            connection.mark_authenticated(None, || None);
        }
        self.service.oneshot(request).await.unwrap_or_else(|never| match never {})
    }
}

type PeerResult<T> = Result<Response<T>, Status>;
type PeerStream<T> = BoxStream<'static, Result<T, Status>>;

fn streamed<T: 'static>(replies: Replies<T>) -> PeerResult<PeerStream<T>> {
    Ok(Response::new(replies.err_into().boxed()))
}

#[tonic::async_trait]
impl PeerService for PeerCalls {
    type BeatStream = PeerStream<peer::BeatResponse>;
    type FollowStream = PeerStream<peer::FollowResponse>;
    type PlayStream = PeerStream<peer::PlayResponse>;
    type GetPageStream = PeerStream<peer::GetPageResponse>;

    async fn beat(&self, request: Request<Streaming<peer::BeatRequest>>) -> PeerResult<Self::BeatStream> {
        let handler = self.handler.clone();
        let reply = move |heartbeat: Result<peer::BeatRequest, Status>| {
            handler.heartbeat(heartbeat.map_err(relayed)?)?;
            Ok(peer::BeatResponse {})
        };
        streamed(request.into_inner().map(reply).boxed())
    }

    async fn answer(&self, request: Request<peer::AnswerRequest>) -> PeerResult<peer::AnswerResponse> {
        let reply = self.handler.answer(&self.node, request.into_inner().call.unwrap_or_default()).await?;
        Ok(Response::new(peer::AnswerResponse { reply }))
    }

    async fn follow(&self, request: Request<peer::FollowRequest>) -> PeerResult<Self::FollowStream> {
        streamed(self.handler.follow(&self.node.executor, request.into_inner()).await?)
    }

    async fn play(&self, request: Request<Streaming<peer::PlayRequest>>) -> PeerResult<Self::PlayStream> {
        let replies = self.handler.play(request.into_inner().map_err(relayed)).await?;
        streamed(replies.map_ok(|reply| peer::PlayResponse { message: reply.message }).boxed())
    }

    async fn get_page(&self, request: Request<peer::GetPageRequest>) -> PeerResult<Self::GetPageStream> {
        streamed(self.handler.get_page(&self.pages, request.into_inner()).await?)
    }
}
