//! What SIGHUP does to `referee serve`. The keys, the certificates and the rest of the configuration are each replaced whole, or kept.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tokio::task::spawn_blocking;
use tokio_util::task::AbortOnDropHandle;

use super::certificates::{CertificateFiles, Certificates};
use super::configuration::{ConfigSources, Configuration};
use crate::arena::Limits;
use crate::auth::{Keyring, Keys};
use crate::cli::{Error, Result, secrets};
use crate::config::cores;
use crate::node::{ConfigInstaller, LiveConfig, PeerTrust, ServerCertificate};
use crate::text::printable;

const LIVE_CONFIG: &str = "ladders, bots and rules";

/// Holds what a reload replaces.
pub struct Reloader {
    /// The latest that could be read.
    pub config: Configuration,
    pub limits: Limits,
    pub keys: Arc<Keyring>,
    pub tls: Option<ServerCertificate>,
    pub trust: PeerTrust,
    pub live_configs: Arc<LiveConfigs>,
}

/// Passes a new configuration to the node. In a cluster that may have to wait, while the node joins again.
pub struct LiveConfigs {
    installed: Mutex<LiveConfig>,
    waiting: Mutex<Option<LiveConfig>>,
    has_new_config: Notify,
}

impl Reloader {
    /// From here on SIGHUP does not end the process. It reloads until the handle is dropped.
    pub fn reload_at_sighup(
        mut self,
        sources: ConfigSources,
        certificates: CertificateFiles,
    ) -> io::Result<AbortOnDropHandle<()>> {
        let mut hangups = signal(SignalKind::hangup())?;
        let mut last_trusted = self.trust.lock().clone();
        let sources = Arc::new(sources);
        let certificates = Arc::new(certificates);
        Ok(AbortOnDropHandle::new(tokio::spawn(async move {
            while hangups.recv().await.is_some() {
                let in_use = self.config.clone();
                let key_sources = sources.clone();
                let certificate_files = certificates.clone();
                // A rules program may take a minute to start, and a key that is withdrawn must not wait for that.
                let read = move || (key_sources.read_keys(&in_use), certificate_files.read());
                let Ok((keys, certificates)) = spawn_blocking(read).await else { continue };
                let key_error = keys.map(|keys| report("keys", self.replace_keys(keys))).err();
                if self.tls.is_some() || last_trusted.is_some() {
                    report("certificates", certificates.map(|new| self.replace_certificates(new, &mut last_trusted)));
                }

                let sources = sources.clone();
                let Ok(config) = spawn_blocking(move || sources.read()).await else { continue };
                if let Some(error) = key_error {
                    // A team's name may clash only with a bot that the new configuration drops.
                    report("keys", config.as_ref().map_or(Err(error), |config| self.replace_keys(config.keys.clone())));
                }
                if let Err(error) = async { self.offer_live_config(config?).await }.await {
                    report(LIVE_CONFIG, Err(error));
                }
            }
        })))
    }

    fn replace_keys(&self, keys: Keys) -> Result {
        self.keys.check_against_issued(keys.all())?;
        if keys.is_empty() && !self.keys.is_open() {
            tracing::warn!("no key is configured any more, so nobody is an organizer; the server stays closed");
        }
        if !keys.is_empty() {
            secrets::hide_from_children();
        }
        self.keys.configure(keys);
        Ok(())
    }

    /// The other nodes may not have reloaded yet, so the previous certificate stays trusted.
    fn replace_certificates(&self, new: Certificates, last_trusted: &mut Option<Vec<u8>>) {
        if let (Some(tls), Some(new)) = (&self.tls, &new.tls) {
            tls.replace_with(new);
        }
        if new.trusted != *last_trusted {
            let last = std::mem::replace(last_trusted, new.trusted.clone()).unwrap_or_default();
            *self.trust.lock() = new.trusted.map(|trusted| [trusted, last].join(&b'\n'));
        }
    }

    async fn offer_live_config(&mut self, config: Configuration) -> Result {
        let was_a_program = |name| self.config.catalogue.script(name).is_ok_and(|(script, _)| script.is_program());
        if let Some((_, error)) = config.catalogue.load_errors().find(|(name, _)| was_a_program(name)) {
            return Err(Error::failed(error));
        }
        config.check_options().await?;
        let live_config = config.live_config(&self.limits)?;
        if cores::describe(&config.cores) != cores::describe(&self.limits.cores) {
            let wanted = config.describe_cores().unwrap_or_else(|| "games run on any core".into());
            tracing::warn!("a change in how `cores` are shared needs a restart; after one, {wanted}");
        }
        *self.live_configs.waiting.lock() = Some(live_config);
        self.live_configs.has_new_config.notify_one();
        self.config = config;
        Ok(())
    }
}

impl LiveConfigs {
    pub fn new(first: LiveConfig) -> Self {
        Self { installed: Mutex::new(first), waiting: Mutex::default(), has_new_config: Notify::new() }
    }

    /// The latest that a node has accepted.
    pub fn installed(&self) -> LiveConfig {
        self.installed.lock().clone()
    }

    pub async fn keep_installing(&self, installer: &ConfigInstaller) -> Infallible {
        loop {
            self.has_new_config.notified().await;
            let Some(live_config) = self.waiting.lock().take() else { continue };
            let installed = installer.install(live_config.clone()).await;
            if installed.is_ok() {
                *self.installed.lock() = live_config;
            }
            report(LIVE_CONFIG, installed.map_err(Error::failed));
        }
    }
}

fn report(what: &str, reloaded: Result) {
    match reloaded.map_err(|error| error.to_string().replace('\n', "; ")) {
        Ok(()) => tracing::info!("the {what} have been reloaded"),
        Err(why) => tracing::error!("the {what} cannot be reloaded, so the old ones are kept: {}", printable(&why)),
    }
}
