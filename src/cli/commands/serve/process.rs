//! Serves a node on the process's ports. In a cluster, a node that must rejoin is replaced by a new one.

use std::convert::Infallible;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use tonic::codegen::http::HeaderValue;

use super::demo;
use super::reload::LiveConfigs;
use crate::cli::signals::Signals;
use crate::cli::ui::console::Console;
use crate::cli::{Error, Result};
use crate::grpc::GrpcServer;
use crate::node::{Node, RunEnd, RunOptions, ServerCertificate, ServerSettings, Storage};
use crate::{text, web};

const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);
const REJOIN_RETRY_DELAY: Duration = Duration::from_millis(500);

/// How long a node waits to be ready before it prints its address all the same.
const READY_TIMEOUT: Duration = Duration::from_secs(3);

/// What outlasts each node.
pub struct ServerProcess {
    pub settings: ServerSettings,
    pub options: RunOptions,
    pub live_configs: Arc<LiveConfigs>,
    pub listener: TcpListener,
    pub web_listener: Option<TcpListener>,
    pub tls: Option<ServerCertificate>,
    pub origins: Vec<HeaderValue>,
    pub web_hosts: Vec<String>,
    pub has_demo: bool,
}

impl ServerProcess {
    pub async fn run(mut self, signals: &mut Signals) -> Result {
        let mut end = self.serve(self.new_node().await?, Some(self.greeting()?), signals).await?;
        // The names were released once. Their new owners must keep them.
        self.options.released_bots.clear();
        while let RunEnd::Rejoin { .. } = end {
            let node = tokio::select! {
                node = self.rejoin() => node,
                () = signals.next() => break,
            };
            end = self.serve(node, None, signals).await?;
        }
        Ok(())
    }

    async fn new_node(&self) -> Result<Arc<Node>> {
        let settings = ServerSettings { live_config: self.live_configs.installed(), ..self.settings.clone() };
        Ok(Node::for_server(settings).await?)
    }

    /// Retries for however long the database is away.
    async fn rejoin(&self) -> Arc<Node> {
        let mut last_error = String::new();
        loop {
            let error = match self.new_node().await {
                Ok(node) => return node,
                Err(error) => error.to_string(),
            };
            if error != last_error {
                tracing::error!("cannot join again, and will keep trying: {}", text::printable(&error));
                last_error = error;
            }
            sleep(REJOIN_RETRY_DELAY).await;
        }
    }

    async fn serve(&self, node: Arc<Node>, greeting: Option<String>, signals: &mut Signals) -> Result<RunEnd> {
        let listen = |listener: &TcpListener| tokio::net::TcpListener::from_std(listener.try_clone()?);
        let pages = web::pages(node.clone());
        let server =
            GrpcServer::start(listen(&self.listener)?, node.clone(), self.tls.clone(), self.origins.clone(), pages);
        let server = server.await.map_err(Error::failed)?;
        let _dashboard = match &self.web_listener {
            Some(listener) => {
                let settings = web::WebSettings {
                    hosts: self.web_hosts.clone(),
                    tls: self.tls.clone(),
                    grpc_port: Some(self.listener.local_addr()?.port()),
                    ..Default::default()
                };
                Some(web::serve(listen(listener)?, node.clone(), settings))
            }
            None => None,
        };

        let other_work = async {
            tokio::select! {
                never = self.live_configs.keep_installing(&node.config) => never,
                never = self.greet_and_run_demo(&node, &server, greeting) => never,
            }
        };
        let end = tokio::select! {
            end = node.lifecycle.run(&self.options, async || signals.next().await, other_work) => end,
            never = node.health.keep_reporting(async |is_healthy| server.set_serving(is_healthy).await) => match never {},
        };
        server.set_serving(false).await;
        server.stop().await;
        // A store that is stuck is left as a crash would leave it, which loses nothing.
        let _ = timeout(CLOSE_TIMEOUT, node.lifecycle.close_store()).await;
        if let RunEnd::Rejoin { after } = end {
            // The dashboard stays up meanwhile, so that `/healthz` gives a probe its answer.
            tokio::select! {
                () = sleep(after) => {}
                () = signals.next() => return Ok(RunEnd::Stop),
            }
        }
        Ok(end)
    }

    async fn greet_and_run_demo(&self, node: &Node, server: &GrpcServer, greeting: Option<String>) -> Infallible {
        let mut serving = node.topology.watch_serving();
        let _ = timeout(READY_TIMEOUT, serving.wait_for(|&is_serving| is_serving)).await;
        // Whoever reads the greeting may check the server's health at once.
        server.set_serving(node.health.is_healthy()).await;
        if let Some(greeting) = greeting {
            // A service goes on even if nobody reads its stdout.
            let _ = Console::Stdout.print(greeting).await;
        }
        if self.has_demo {
            demo::run(&node.arena).await;
        }
        std::future::pending().await
    }

    fn greeting(&self) -> Result<String> {
        let kept = match &self.settings.storage {
            Storage::File(file) => format!("games are kept in {}", text::printable(&file.path.to_string_lossy())),
            Storage::Cluster(cluster) => format!("games are kept in the database {}", cluster.database),
            Storage::Memory => "games are in memory; nothing is kept on disk".into(),
        };
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        let mut greeting = format!("listening on {scheme}://{} ({kept})\n", self.listener.local_addr()?);
        if let Some(listener) = &self.web_listener {
            greeting += &format!("dashboard on {scheme}://{}\n", listener.local_addr()?);
        }
        Ok(greeting)
    }
}
