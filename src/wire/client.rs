//! A connection to a running referee.

use std::error::Error;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use tonic::Status;
use tonic::transport::{Channel, Endpoint};
use tonic_types::StatusExt;

use super::pb::referee_service_client::RefereeServiceClient;
use super::status::DOMAIN;
use crate::text::quoted;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEP_ALIVE: Duration = Duration::from_secs(20);

/// A connection to `referee serve`, with a method for each RPC. Clones share the connection.
#[derive(Clone, Debug)]
pub struct Client(RefereeServiceClient<Channel>);

/// Why [`Client::connect`] failed.
#[derive(Debug, thiserror::Error)]
#[error("cannot connect to {}: {cause}", quoted(url))]
pub struct ConnectError {
    url: String,
    cause: String,
}

impl Client {
    /// Connects to a URL such as `http://127.0.0.1:50051`; the scheme may be left out.
    pub async fn connect(url: &str) -> Result<Self, ConnectError> {
        let failed = |error: tonic::transport::Error| ConnectError { url: url.into(), cause: root_cause(&error) };
        let full_url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
        let endpoint = Endpoint::from_shared(full_url)
            .map_err(failed)?
            .connect_timeout(CONNECT_TIMEOUT)
            .tcp_keepalive(Some(KEEP_ALIVE))
            .http2_keep_alive_interval(KEEP_ALIVE);
        Ok(Self(RefereeServiceClient::new(endpoint.connect().await.map_err(failed)?)))
    }
}

impl Deref for Client {
    type Target = RefereeServiceClient<Channel>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Client {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The stable reason for a refusal, such as `NOT_YOUR_TURN`. `None` if the status did not come
/// from the referee, as when the connection broke.
pub fn refusal_reason(status: &Status) -> Option<String> {
    status.get_details_error_info().filter(|info| info.domain == DOMAIN).map(|info| info.reason)
}

/// Transport errors say little themselves; the last in the chain names the cause.
fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
