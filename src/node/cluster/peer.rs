//! Another node: the connection to it, and whether its heartbeats are arriving.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use futures_util::TryStreamExt;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, ClientTlsConfig};
use tonic::{Request, Response, Status, Streaming};

use crate::arena::HEARTBEAT_TIMEOUT;
use crate::client::{self, GrpcChannel};
use crate::error::Error;
use crate::node::streams::{Replies, fail_when_cancelled};
use crate::store::WriterId;
use crate::wire::peer::peer_service_client::PeerServiceClient;
use crate::wire::{relayed, trace_context};

pub const PROOF_HEADER: &str = "referee-peer";

pub const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(100);
const TICKS_TO_TIMEOUT: u32 = (HEARTBEAT_TIMEOUT.as_millis() / HEARTBEAT_INTERVAL.as_millis()) as u32;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

/// Readers who fall behind fill their own streams' windows, and must not fill the one that the heartbeats share.
const STREAM_WINDOW_BYTES: u32 = 128 * 1024;
const CONNECTION_WINDOW_BYTES: u32 = i32::MAX as u32;

pub type PeerClient = PeerServiceClient<InterceptedService<GrpcChannel, AddProof>>;

/// Adds to each call the proof that this node has the cluster's secret, and the `traceparent` of a call that it forwards.
#[derive(Clone)]
pub struct AddProof(AsciiMetadataValue);

impl Interceptor for AddProof {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert(PROOF_HEADER, self.0.clone());
        trace_context::add_to(request.metadata_mut(), trace_context::current());
        Ok(request)
    }
}

/// What it takes to call any peer.
pub struct Dialer {
    pub proof: blake3::Hash,
    pub lease: Duration,
    pub trust: PeerTrust,
}

/// PEM certificates to trust in other nodes, beside the system's. Clones share them.
pub type PeerTrust = Arc<Mutex<Option<Vec<u8>>>>;

impl Dialer {
    /// Connects on the first call, and again whenever the connection is lost.
    pub fn dial(&self, address: &str) -> Result<PeerClient, String> {
        let trusted = self.trust.lock().clone();
        let ca_certificate = trusted.as_deref().filter(|_| address.starts_with("https://"));
        let mut endpoint = client::endpoint(address, ca_certificate)?
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(CONNECT_TIMEOUT)
            .keep_alive_timeout(self.lease)
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES);
        if let Some(pem) = ca_certificate {
            let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)).timeout(self.lease);
            // A machine may have no roots of its own.
            endpoint = endpoint.clone().tls_config(tls.with_native_roots()).unwrap_or(endpoint);
        }
        let mut proof: AsciiMetadataValue = self.proof.to_hex().parse().map_err(|_| "its proof cannot be sent")?;
        proof.set_sensitive(true);
        let client = PeerServiceClient::with_interceptor(GrpcChannel::from(endpoint.connect_lazy()), AddProof(proof));
        Ok(client.max_decoding_message_size(usize::MAX))
    }
}

pub struct Peer {
    pub id: WriterId,
    /// Cancelled once the peer is dead, or this node is.
    pub gone: CancellationToken,
    /// `None` if the peer's address cannot be used.
    client: Option<PeerClient>,
    /// Counted in this node's own ticks, so that its own stall is not taken for the peer's fault.
    ticks_since_reply: AtomicU32,
    ticks_since_heartbeat: AtomicU32,
    activity: AtomicU64,
}

impl Peer {
    /// The link counts as broken until heartbeats have passed both ways.
    pub fn new(id: WriterId, client: Option<PeerClient>, gone: CancellationToken) -> Self {
        Self {
            id,
            gone,
            client,
            ticks_since_reply: AtomicU32::new(TICKS_TO_TIMEOUT),
            ticks_since_heartbeat: AtomicU32::new(TICKS_TO_TIMEOUT),
            activity: AtomicU64::new(0),
        }
    }

    /// Call it once in each [`HEARTBEAT_INTERVAL`].
    pub fn tick(&self) {
        for ticks in [&self.ticks_since_reply, &self.ticks_since_heartbeat] {
            ticks.store(ticks.load(Relaxed).saturating_add(1), Relaxed);
        }
    }

    /// The peer has answered one of this node's heartbeats.
    pub fn record_reply(&self) {
        self.ticks_since_reply.store(0, Relaxed);
    }

    pub fn record_heartbeat(&self) {
        self.ticks_since_heartbeat.store(0, Relaxed);
    }

    /// Returns whether the peer's games have changed since its last heartbeat.
    pub fn record_activity(&self, activity: u64) -> bool {
        self.activity.swap(activity, Relaxed) != activity
    }

    pub fn mark_unreachable(&self) {
        self.ticks_since_reply.fetch_max(TICKS_TO_TIMEOUT, Relaxed);
    }

    pub fn is_reachable(&self) -> bool {
        self.ticks_since_reply.load(Relaxed) < TICKS_TO_TIMEOUT
    }

    /// `None` while the link works in both directions.
    pub fn link_broken_for(&self) -> Option<Duration> {
        let ticks = self.ticks_since_reply.load(Relaxed).max(self.ticks_since_heartbeat.load(Relaxed));
        Some(HEARTBEAT_INTERVAL * ticks.checked_sub(TICKS_TO_TIMEOUT)?)
    }

    /// Gives up once the peer is gone, since one that is frozen would never answer.
    pub async fn call<T, F: Future<Output = Result<Response<T>, Status>>>(
        &self,
        call: impl FnOnce(PeerClient) -> F,
    ) -> Result<T, Error> {
        let client = self.client.clone().ok_or_else(has_gone)?;
        let answer = self.gone.run_until_cancelled(call(client)).await.ok_or_else(has_gone)?;
        answer.map(Response::into_inner).map_err(relayed)
    }

    /// Like [`Self::call`]. The stream too fails once the peer is gone.
    pub async fn open_stream<T: Send + 'static, F: Future<Output = Result<Response<Streaming<T>>, Status>>>(
        &self,
        call: impl FnOnce(PeerClient) -> F,
    ) -> Result<Replies<T>, Error> {
        Ok(fail_when_cancelled(self.call(call).await?.map_err(relayed), self.gone.clone(), has_gone))
    }
}

fn has_gone() -> Error {
    Error::NodeUnavailable("another node has gone, and the call may or may not have taken effect".into())
}
