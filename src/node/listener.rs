//! Accepts connections, with the socket options that tonic leaves off.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use tokio::net::TcpListener;
use tonic::transport::server::TcpIncoming;

use crate::client::KEEP_ALIVE;
use crate::wire::socket::Socket;

/// Without a pause, running out of descriptors would make the accepting loop spin.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

pub fn connections(listener: TcpListener) -> impl Stream<Item = Result<Socket, Infallible>> {
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true)).with_keepalive(Some(KEEP_ALIVE));
    incoming.filter_map(|accepted| async {
        if let Err(error) = &accepted {
            tracing::warn!("cannot accept a connection: {error}");
            tokio::time::sleep(PAUSE_AFTER_ERROR).await;
        }
        accepted.ok().map(Socket).map(Ok)
    })
}
