//! Admits connections and calls: it checks API keys, and applies the limits on each key and address.

mod addresses;
mod certificate;
mod connection;
pub mod listener;
mod throttled_reader;
mod transport;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;
use tokio::sync::Semaphore;
use tonic::codegen::http::HeaderMap;
use tonic::codegen::http::header::AUTHORIZATION;

pub use addresses::AddressSettings;
pub use certificate::ServerCertificate;
pub use connection::Connection;

use self::addresses::{AddressUsage, Addresses};
use self::connection::OpenConnections;
use super::key_manager::KeyManager;
use crate::auth::{Account, Caller, RateLimiter};
use crate::compute::Throttle;
use crate::error::{Error, Limit};
use crate::random::fresh_seed;

/// A caller who ignores refusals gets each about this late. Nothing else slows some clients down.
const FLOOD_DELAY: Duration = Duration::from_millis(250);

/// Beyond this many delayed calls, the rest are answered at once.
const MAX_DELAYED_CALLS: usize = 8192;

const LOG_LINES_PER_SECOND: u32 = 5;

pub struct Admission {
    keys: Arc<KeyManager>,
    addresses: Addresses,
    connections: OpenConnections,
    /// For new connections, which may come by the thousand.
    arrivals: Throttle,
    /// For their first requests, for a proxy's handshakes, and for those that close.
    openings_and_closings: Throttle,
    delayed_calls: Semaphore,
    log_lines: RateLimiter,
    refusals: Family<[(&'static str, String); 1], Counter>,
}

/// What a caller needs in order to make a call.
#[derive(Clone, Copy)]
pub enum AuthRequirement {
    /// A role that passes this check. The request's body is not read until it has.
    Role(fn(&Caller) -> Result<(), Error>),
    RoleOrToken,
}

/// A caller whose token, if any, has yet to be seen.
pub struct PendingCaller {
    caller: Caller,
    /// Set while the call may yet count against its address.
    address_to_charge: Option<(Arc<Connection>, IpAddr)>,
}

impl Admission {
    pub(super) fn new(keys: Arc<KeyManager>, settings: AddressSettings) -> Arc<Self> {
        Arc::new(Self {
            addresses: Addresses::new(settings, keys.keyring.clone()),
            keys,
            connections: OpenConnections::default(),
            arrivals: Throttle::default(),
            openings_and_closings: Throttle::default(),
            delayed_calls: Semaphore::new(MAX_DELAYED_CALLS),
            log_lines: RateLimiter::per_second(LOG_LINES_PER_SECOND),
            refusals: Family::default(),
        })
    }

    /// Call it before reading the body. With no `connection`, another node has admitted and counted the call.
    pub async fn identify_caller(
        &self,
        headers: &HeaderMap,
        connection: Option<&Arc<Connection>>,
        requirement: AuthRequirement,
    ) -> Result<PendingCaller, Error> {
        let caller = match self.identify(headers) {
            Ok(caller) => caller,
            Err(_) => Box::pin(self.identify_after_sync(headers, connection)).await?,
        };
        let mut pending = PendingCaller { caller, address_to_charge: None };
        match (connection, pending.caller.holder()) {
            (Some(connection), Some(holder)) => {
                connection.mark_authenticated(holder.connections.as_ref(), || pending.caller.read_limit().cloned());
                if let Some(account) = pending.caller.account() {
                    self.delay_if_flooding(account, account.take_call()).await?;
                }
            }
            (Some(connection), None) if self.addresses.has_limits() => {
                pending.address_to_charge =
                    Some((connection.clone(), self.addresses.of_caller(connection.peer, headers)));
            }
            _ => {}
        }
        if let AuthRequirement::Role(check) = requirement {
            pending = PendingCaller { caller: self.admit(pending, || false).await?, address_to_charge: None };
            check(&pending.caller)?;
        }
        Ok(pending)
    }

    /// Call it once the body has been read. A caller with neither a key nor a valid token is charged to its address.
    pub async fn admit(&self, pending: PendingCaller, has_valid_token: impl FnOnce() -> bool) -> Result<Caller, Error> {
        let PendingCaller { mut caller, address_to_charge: Some((connection, address)) } = pending else {
            return Ok(pending.caller);
        };
        if has_valid_token() {
            connection.mark_authenticated(None, || Some(self.addresses.get(address).token_reads.clone()));
            return Ok(caller);
        }
        let account = self.addresses.get(address).account.clone();
        self.delay_if_flooding(&account, connection.check_room().and_then(|()| account.take_call())).await?;
        caller.charge_to(account);
        Ok(caller)
    }

    /// For files, health and reflection, which need no key and are never refused. A flood of them is slowed.
    /// Returns the address's account, if it applies to this caller.
    pub async fn admit_keyless(
        &self,
        headers: &HeaderMap,
        connection: Option<&Arc<Connection>>,
    ) -> Option<Arc<Account>> {
        if !self.addresses.has_limits() {
            return None;
        }
        let connection = connection?;
        let address = self.addresses.get(self.addresses.of_caller(connection.peer, headers));
        if address.keyless_requests.as_ref().is_some_and(|rate| rate.take().is_err()) {
            self.delay(flood_delay()).await;
        }
        let has_key = self.identify(headers).is_ok_and(|caller| caller.holder().is_some());
        if has_key { None } else { Some(address.account.clone()) }
    }

    fn identify(&self, headers: &HeaderMap) -> Result<Caller, Error> {
        self.keys.keyring.identify(headers.get(AUTHORIZATION).map(|header| header.as_bytes()))
    }

    /// Another node may have made the key a moment ago.
    async fn identify_after_sync(
        &self,
        headers: &HeaderMap,
        connection: Option<&Arc<Connection>>,
    ) -> Result<Caller, Error> {
        self.delay(self.keys.sync_with_other_nodes()).await;
        let (refusal, connection) = match (self.identify(headers), connection) {
            (Err(refusal), Some(connection)) => (refusal, connection),
            (found, _) => return found,
        };
        let ip = self.addresses.of_caller(connection.peer, headers);
        let address = self.addresses.get(ip);
        if address.log_lines.take().is_ok() && self.log_lines.take().is_ok() {
            tracing::warn!(address = %ip, "a wrong API key has been refused; more from this address may go unlogged");
        }
        self.delay_if_flooding(&address.account, Err(wrong_key(&address, refusal))).await
    }

    async fn delay_if_flooding<T>(&self, account: &Account, answer: Result<T, Error>) -> Result<T, Error> {
        if answer.is_err() && account.is_flooding() {
            Box::pin(self.delay(flood_delay())).await;
        }
        answer
    }

    async fn delay(&self, wait: impl Future<Output = ()>) {
        if let Ok(_permit) = self.delayed_calls.try_acquire() {
            wait.await;
        }
    }

    pub fn count_refusal(&self, reason: &str) {
        tracing::debug!(reason, "a call has been refused");
        self.refusals.get_or_create(&[("reason", reason.into())]).inc();
    }

    pub(super) fn register_metrics(&self, registry: &mut Registry) {
        registry.register("refusals", "Calls that were refused, by reason", self.refusals.clone());
        registry.register(
            "connections",
            "Open connections, on both ports",
            ConstGauge::new(self.connections.count() as i64),
        );
    }
}

/// The delay varies, or calls that came together would keep coming back together.
async fn flood_delay() {
    tokio::time::sleep(FLOOD_DELAY.mul_f64(0.5 + f64::from(fresh_seed() as u8) / 256.0)).await;
}

fn wrong_key(address: &AddressUsage, refusal: Error) -> Error {
    match address.wrong_keys.take() {
        Ok(()) => refusal,
        Err(_) => Limit::WrongKeys.reached("the API key is wrong, and so were too many others from this address"),
    }
}
