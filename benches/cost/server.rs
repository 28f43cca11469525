//! A server in a process of its own, and what it has used.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use referee::proto::{ChooseMoveRequest, ChooseMoveResponse, PlayerService, PlayerServiceServer, Status};
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response};

pub const BINARY: &str = env!("CARGO_BIN_EXE_referee");

/// Makes the benchmark's own binary the echo server.
pub const ECHO_FLAG: &str = "--serve-echo";

pub struct Server {
    pub url: String,
    child: Child,
}

impl Server {
    pub fn referee(args: &[&str]) -> Self {
        Self::start(Command::new(BINARY).args(["serve", "--listen", "127.0.0.1:0", "--no-web"]).args(args))
    }

    pub fn echo() -> Self {
        Self::start(Command::new(std::env::current_exe().unwrap()).arg(ECHO_FLAG))
    }

    fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        Self { url: line.split_whitespace().find(|word| word.contains("://")).unwrap().into(), child }
    }

    /// Of all its threads, none of which ends before it does.
    pub fn cpu_time(&self) -> Duration {
        let of_thread = |thread: std::io::Result<std::fs::DirEntry>| {
            let counts = std::fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap();
            Duration::from_nanos(counts.split(' ').next().unwrap().parse().unwrap())
        };
        std::fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap().map(of_thread).sum()
    }

    pub fn resident_bytes(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmRSS:")).unwrap();
        1024 * line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

struct Echo;

#[tonic::async_trait]
impl PlayerService for Echo {
    async fn choose_move(&self, request: Request<ChooseMoveRequest>) -> Result<Response<ChooseMoveResponse>, Status> {
        Ok(ChooseMoveResponse { r#move: request.into_inner().turn.unwrap_or_default().last_move, ..Default::default() }
            .into())
    }
}

/// With the referee's runtime, codec and socket settings.
pub async fn serve_echo() {
    let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap().with_nodelay(Some(true));
    println!("http://{}", incoming.local_addr().unwrap());
    let mut server = tonic::transport::Server::builder().max_concurrent_streams(100_000);
    server.add_service(PlayerServiceServer::new(Echo)).serve_with_incoming(incoming).await.unwrap();
}
