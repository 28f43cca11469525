//! `referee serve`.

mod callers;
mod certificates;
mod configuration;
mod demo;
mod limits;
mod process;
mod reload;

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use tonic::codegen::http::HeaderValue;

use self::callers::CallerArgs;
use self::certificates::{CertificateFiles, Certificates};
use self::configuration::ConfigSources;
use self::limits::LimitArgs;
use self::process::ServerProcess;
use self::reload::{LiveConfigs, Reloader};
use crate::cli::args::logging;
use crate::cli::args::storage::StoreArgs;
use crate::cli::signals::Signals;
use crate::cli::{Error, Result, secrets};
use crate::config::server::{self, NamedBot};
use crate::config::values;
use crate::node::{PeerTrust, RunOptions, ServerSettings, Storage};

#[derive(clap::Args)]
#[command(
    after_help = "API keys come from the config file, or from REFEREE_API_KEYS: a comma-separated list of organizer:KEY, service:KEY, spectator:KEY, team=NAME:KEY and bot=NAME+NAME:KEY. SIGHUP reads the config file, the scripts and the certificates again."
)]
pub struct Args {
    /// Where to serve gRPC; port 0 picks a free one
    #[arg(long, env = "REFEREE_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:50051", value_parser = socket_address)]
    listen: SocketAddr,
    /// Where to serve the dashboard, its JSON and /metrics
    #[arg(long, env = "REFEREE_WEB", value_name = "ADDRESS", default_value = "127.0.0.1:8000", value_parser = socket_address)]
    web: SocketAddr,
    /// A name by which the dashboard may be reached, beside localhost and IP addresses; may be repeated
    #[arg(long, env = "REFEREE_WEB_HOST", value_name = "NAME", value_delimiter = ',')]
    web_host: Vec<String>,
    /// A site whose pages may use gRPC-Web, such as https://example.org; may be repeated
    #[arg(long, env = "REFEREE_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',', value_parser = origin)]
    allow_origin: Vec<HeaderValue>,
    /// Serve no dashboard, whatever --web says
    #[arg(long, env = "REFEREE_NO_WEB", value_parser = BoolishValueParser::new())]
    no_web: bool,
    /// A TOML file that names bots, API keys and ladders
    #[arg(long, env = "REFEREE_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// A folder of games' scripts; each NAME.luau in it is offered as NAME
    #[arg(long, env = "REFEREE_RULES_DIR", value_name = "DIR")]
    rules_dir: Option<PathBuf>,
    /// A program that games can name as a bot; may be repeated
    #[arg(long = "bot", env = "REFEREE_BOT", value_name = "NAME=COMMAND", value_parser = server::bot_flag)]
    bots: Vec<NamedBot>,
    /// Give each game with a spawned bot this many cores of its own [default: one for each move in a ladder or a tournament]
    #[arg(long, env = "REFEREE_CORES", value_name = "N", value_parser = values::at_least_one())]
    cores: Option<usize>,
    /// Let spawned bots think in their opponents' time, unless their own `pause` is true
    #[arg(long, env = "REFEREE_NO_PAUSE", value_parser = BoolishValueParser::new())]
    no_pause: bool,
    /// Serve TLS on both ports, with this PEM certificate chain
    #[arg(long, env = "REFEREE_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, env = "REFEREE_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Allow an address other than loopback with no API keys; whoever reaches it can do anything
    #[arg(long, env = "REFEREE_NO_AUTH", value_parser = BoolishValueParser::new())]
    no_auth: bool,
    /// Keep a few slow games between built-in bots going and, except in a cluster, a ladder named demo
    #[arg(long, env = "REFEREE_DEMO", value_parser = BoolishValueParser::new())]
    demo: bool,
    /// How long running games get to finish after SIGTERM or Ctrl-C; a second signal ends the wait
    #[arg(long, env = "REFEREE_SHUTDOWN_GRACE", value_name = "DURATION", default_value = "5s", value_parser = values::duration)]
    shutdown_grace: Duration,
    #[command(flatten)]
    logging: logging::Args,
    #[command(flatten)]
    storage: StoreArgs,
    #[command(flatten)]
    limits: LimitArgs,
    #[command(flatten)]
    callers: CallerArgs,
}

fn socket_address(text: &str) -> std::result::Result<SocketAddr, String> {
    let found = std::net::ToSocketAddrs::to_socket_addrs(text)
        .ok()
        .and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "it must be a host and a port, such as 127.0.0.1:50051".into())
}

fn origin(text: &str) -> std::result::Result<HeaderValue, &'static str> {
    let origin = text.trim().trim_end_matches('/').to_ascii_lowercase();
    let is_origin = origin.split_once("://").is_some_and(|(_, host)| !host.is_empty() && !host.contains(['/', '*']));
    match origin.parse() {
        Ok(header) if is_origin => Ok(header),
        _ => Err("it must be a scheme and a host, such as https://example.org or http://localhost:3000"),
    }
}

pub async fn run(args: Args) -> Result {
    args.storage.database.hide_password_from_command_line()?;
    let private = [&args.config, &args.tls_key, &args.storage.store, &args.storage.secret_file];
    let sources = ConfigSources {
        private: private.into_iter().flatten().cloned().collect(),
        file: args.config,
        rules_dir: args.rules_dir,
        bots: args.bots,
        no_pause: args.no_pause,
        cores: args.cores,
        // The nodes of a cluster must agree on their ladders, although only some may have the demo.
        has_demo_ladder: args.demo && !args.storage.database.is_given(),
    };
    let config = sources.read()?;
    let web_address = (!args.no_web).then_some(args.web);
    let is_exposed = |address: &SocketAddr| !address.ip().to_canonical().is_loopback();
    if let Some(address) = [args.listen].into_iter().chain(web_address).find(is_exposed)
        && config.keys.is_empty()
        && !args.no_auth
    {
        let advice = "give API keys in the config file or REFEREE_API_KEYS, or pass --no-auth";
        return Err(Error::Usage(format!("{address} is not a loopback address, so anyone could use it; {advice}")));
    }
    let certificates =
        CertificateFiles { tls: args.tls_cert.zip(args.tls_key), peer_ca_cert: args.storage.peer_ca_cert.clone() };
    let Certificates { tls, trusted } = certificates.read()?;
    let _log = logging::start(&args.logging);
    if let Some(shares) = config.describe_cores() {
        tracing::info!("{shares}");
    }
    if !config.keys.is_empty() {
        secrets::hide_from_children();
        if (is_exposed(&args.listen) || web_address.as_ref().is_some_and(is_exposed)) && tls.is_none() {
            tracing::warn!("without --tls-cert, API keys and tokens cross the network in the clear");
        }
    }
    config.check_options().await?;
    let limits = args.limits.into_limits(config.cores.clone());
    let live_config = config.live_config(&limits)?;
    // The demo's ladder is not worth a warning.
    let has_ladders = !config.ladders.is_empty();
    let access = args.callers.into_access(config.keys.clone());
    let trust = PeerTrust::new(trusted.into());
    let mut signals = Signals::catch()?;
    let live_configs = Arc::new(LiveConfigs::new(live_config.clone()));
    let reloader = Reloader {
        config,
        limits: limits.clone(),
        keys: access.keys.clone(),
        tls: tls.clone(),
        trust: trust.clone(),
        live_configs: live_configs.clone(),
    };
    let _reloading = reloader.reload_at_sighup(sources, certificates)?;
    // Bound first, so that a port in use leaves the store untouched.
    let cannot_listen =
        |error| Error::Failed(format!("cannot listen on {}: {error}; choose another --listen", args.listen));
    let listener = bind(args.listen).await.map_err(cannot_listen)?;
    let web_listener = match web_address {
        None => None,
        Some(address) => Some(bind(address).await.map_err(|error| {
            Error::Failed(format!(
                "cannot serve the dashboard on {address}: {error}; choose another --web, or pass --no-web"
            ))
        })?),
    };
    let settings = ServerSettings {
        limits,
        access,
        live_config,
        storage: args.storage.storage(listener.local_addr()?, tls.is_some(), trust)?,
    };
    if has_ladders && matches!(settings.storage, Storage::Memory) {
        tracing::warn!("without --store or --database-url, the ladders' ratings are lost when the server stops");
    }
    let process = ServerProcess {
        settings,
        live_configs,
        listener,
        web_listener,
        tls,
        origins: args.allow_origin,
        web_hosts: args.web_host,
        has_demo: args.demo,
        options: RunOptions {
            retain: args.storage.retain,
            released_bots: args.storage.release_bot,
            shutdown_grace: args.shutdown_grace,
        },
    };
    process.run(&mut signals).await
}

/// Returns a standard listener, which each node that the process runs can clone.
async fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    tokio::net::TcpListener::bind(address).await?.into_std()
}
