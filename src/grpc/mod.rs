//! The gRPC edge: parse into checked types, call the arena, convert back.

mod listener;
mod service;

use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use self::service::Referee;
use crate::arena::Arena;
use crate::wire::DESCRIPTORS;
use crate::wire::pb::referee_service_server::{RefereeServiceServer, SERVICE_NAME};

const KEEP_ALIVE: Duration = Duration::from_secs(20);

/// How long a stopping server waits for clients to read their last events.
const LAST_READ: Duration = Duration::from_secs(1);

pub struct Server {
    health: HealthReporter,
    stop: oneshot::Sender<()>,
    task: JoinHandle<Result<(), tonic::transport::Error>>,
}

impl Server {
    pub async fn start(listener: TcpListener, arena: Arc<Arena>) -> Result<Self, tonic_reflection::server::Error> {
        let (health, health_service) = tonic_health::server::health_reporter();
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                // So that grpcurl can print a refusal's details.
                .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
        };
        let router = tonic::transport::Server::builder()
            .http2_keepalive_interval(Some(KEEP_ALIVE))
            // At this cap a call would hang. The arena's own limit refuses it, with a reason.
            .max_concurrent_streams(u32::MAX >> 1)
            .add_service(RefereeServiceServer::new(Referee { arena }))
            .add_service(health_service)
            .add_service(reflection().build_v1()?)
            .add_service(reflection().build_v1alpha()?);
        let (stop, stopped) = oneshot::channel();
        let stopped = async { stopped.await.unwrap_or(()) };
        let task = tokio::spawn(router.serve_with_incoming_shutdown(listener::connections(listener), stopped));
        let server = Self { health, stop, task };
        server.set_serving(true).await;
        Ok(server)
    }

    pub async fn set_serving(&self, is_serving: bool) {
        let status = if is_serving { ServingStatus::Serving } else { ServingStatus::NotServing };
        for service in ["", SERVICE_NAME] {
            self.health.set_service_status(service, status).await;
        }
    }

    pub async fn stop(self) {
        let _ = self.stop.send(());
        let _ = tokio::time::timeout(LAST_READ, self.task).await;
    }
}
