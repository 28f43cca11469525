//! Clusters of several nodes on a real PostgreSQL.

mod calls;
mod contest;
mod database_errors;
mod database_proxy;
mod failover;
mod faults;
mod ladders;
mod maintenance;
mod migrations;
mod results;
mod starting;
mod urls;

use std::process::Command;

use referee::Client;
use referee::proto::{ListNodesRequest, NodeInfo};

use crate::support::*;

/// A database for nodes to join, and the directory that holds their shared secret.
struct Cluster {
    database: Database,
    workdir: Workdir,
}

impl Cluster {
    fn new() -> Self {
        Self { database: Database::start(), workdir: Workdir::new() }
    }

    fn command(&self, flags: &[&str]) -> Command {
        let mut command = self.workdir.referee(&["serve", "--secret-file", SECRET]);
        command.args(flags).env("REFEREE_LISTEN", "127.0.0.1:0").env("REFEREE_DATABASE_URL", self.database.url());
        command
    }

    fn node(&self, flags: &[&str]) -> Server {
        Server::spawn(&mut self.command(flags))
    }

    fn node_at(&self, url: &str, flags: &[&str]) -> Server {
        Server::spawn(self.command(flags).env("REFEREE_DATABASE_URL", url))
    }

    /// Starts nodes one at a time, so that the first is the coordinator.
    async fn nodes<const COUNT: usize>(&self, flags: &[&str]) -> [Server; COUNT] {
        let mut nodes = Vec::new();
        for count in 1..=COUNT {
            nodes.push(self.node(flags));
            for node in &nodes {
                await_cluster(&node.client().await, count).await;
            }
        }
        nodes.try_into().ok().unwrap()
    }

    /// Runs a `referee` command with this cluster's `--database-url`.
    fn run(&self, args: &[&str]) -> CommandOutput {
        self.workdir.run(&[args, &["--database-url", &self.database.url()]].concat())
    }
}

/// Waits until there are `count` nodes, all ready, and one coordinator.
async fn await_cluster(client: &Client, count: usize) -> Vec<NodeInfo> {
    let check = async || {
        let nodes = client.clone().list_nodes(ListNodesRequest {}).await.ok()?.into_inner().nodes;
        let has_one_coordinator = nodes.iter().filter(|node| node.is_coordinator).count() == 1;
        (nodes.len() == count && nodes.iter().all(|node| node.is_ready) && has_one_coordinator).then_some(nodes)
    };
    poll_until(&format!("a cluster of {count}"), check).await
}

/// Fetches a dashboard page. Returns the response as far as it has arrived when it first contains `text`.
fn page(node: &Server, path: &str, text: &str) -> String {
    use std::io::{Read, Write};
    let mut connection = std::net::TcpStream::connect(node.dashboard()).unwrap();
    connection.set_read_timeout(Some(WAIT_TIMEOUT)).unwrap();
    write!(connection, "GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n").unwrap();
    let mut answer = String::new();
    let mut buffer = [0; 4096];
    while !answer.contains(text) {
        let count = connection.read(&mut buffer).unwrap();
        assert!(count > 0, "{path} has no {text:?}: {answer}");
        answer += &String::from_utf8_lossy(&buffer[..count]);
    }
    answer
}

fn metric(node: &Server, name: &str) -> f64 {
    let metrics = page(node, "/metrics", "# EOF");
    let value = metrics.lines().find_map(|line| line.strip_prefix(&format!("referee_{name} ")));
    value.unwrap_or_else(|| panic!("no {name} in {metrics}")).parse().unwrap()
}
