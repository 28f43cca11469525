//! Who is calling, and what they may do.

use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::configured_keys::KeyTerms;
use super::quota::{Account, AccountKind, KeyLimits};
use super::read_limit::CallerReadLimit;
use super::role::Role;
use super::shares::{CallerShares, cost_of_bytes};
use crate::compute::WhenWoken;
use crate::error::Error;
use crate::game::{Entrant, WallTime};
use crate::text::quoted;

/// A key may have this many connections beyond one for each of its streams.
const SPARE_CONNECTIONS: usize = 16;

/// The sender of a call, as its API key identifies it.
#[derive(Clone)]
pub enum Caller {
    /// The server has no keys. `until` is cancelled if it gets some.
    Anyone { account: Option<Arc<Account>>, until: CancellationToken },
    /// The server has keys, and the caller gave none.
    Anonymous { account: Option<Arc<Account>>, is_public: bool },
    /// The caller gave a valid key.
    WithKey { holder: Arc<KeyHolder>, is_public: bool },
}

/// The state of one API key. It is replaced when the key's terms change.
pub struct KeyHolder {
    pub terms: KeyTerms,
    /// `None` for a configured key.
    pub issued: Option<WallTime>,
    /// Permits for connections that are exempt from their addresses' limits. `None` for any number.
    pub connections: Option<Arc<Semaphore>>,
    pub(super) hash: blake3::Hash,
    pub(super) scope: [u8; 32],
    account: Account,
    /// Cancelled when the key is revoked or changed.
    end: CancellationToken,
    why_ended: OnceLock<Error>,
}

/// Whose standard error a caller sees.
#[derive(Clone)]
pub enum StderrAccess {
    All,
    OfBot(String),
    Hidden,
}

impl StderrAccess {
    pub fn shows(&self, entrant: &Entrant) -> bool {
        match self {
            Self::All => true,
            Self::OfBot(name) => entrant.bot.as_ref() == Some(name),
            Self::Hidden => false,
        }
    }
}

impl KeyHolder {
    pub(super) fn new(
        hash: blake3::Hash,
        terms: KeyTerms,
        issued: Option<WallTime>,
        team_limits: KeyLimits,
    ) -> Arc<Self> {
        let is_team = terms.role == Role::Team;
        let limits = if is_team { terms.limits.or(team_limits) } else { terms.limits };
        // A configured key's scope must stay its hash, since stored bot names and request ids are tied to that.
        let scope = if is_team || issued.is_some() { Self::scope_of(&terms.name) } else { hash.into() };
        let connections = limits.max_streams.map(|max| Arc::new(Semaphore::new(max as usize + SPARE_CONNECTIONS)));
        Arc::new(Self {
            terms,
            issued,
            connections,
            hash,
            scope,
            account: Account::new(AccountKind::Key, limits),
            end: CancellationToken::new(),
            why_ended: OnceLock::new(),
        })
    }

    fn scope_of(name: &str) -> [u8; 32] {
        blake3::derive_key("referee: the holder of a named key", name.as_bytes())
    }

    /// Ends the key's streams with the error `why`.
    pub(super) fn end(&self, why: Error) {
        let _ = self.why_ended.set(why);
        self.end.cancel();
    }
}

impl Caller {
    #[cfg(test)]
    pub fn anyone() -> Self {
        Self::Anyone { account: None, until: CancellationToken::new() }
    }

    pub fn holder(&self) -> Option<&Arc<KeyHolder>> {
        if let Self::WithKey { holder, .. } = self { Some(holder) } else { None }
    }

    pub fn role(&self) -> Option<&Role> {
        self.holder().map(|holder| &holder.terms.role)
    }

    /// The team's name, if the caller has a team's key.
    pub fn team(&self) -> Option<&str> {
        let terms = &self.holder()?.terms;
        terms.is_team().then_some(terms.name.as_str())
    }

    /// The account that the caller's calls and streams count against.
    pub fn account(&self) -> Option<&Account> {
        match self {
            Self::Anyone { account, .. } | Self::Anonymous { account, .. } => account.as_deref(),
            Self::WithKey { holder, .. } => Some(&holder.account),
        }
    }

    /// `None` if the caller has no limit on calls.
    pub fn shares(&self) -> Option<&Arc<CallerShares>> {
        self.account()?.shares.as_ref()
    }

    /// `None` for an organizer, who is trusted with the whole server.
    pub fn read_limit(&self) -> Option<&CallerReadLimit> {
        if self.is_organizer() {
            return None;
        }
        Some(&self.account()?.read_limit)
    }

    /// Charges a request to the caller's share of the server's time. Fails if that share is used up.
    pub fn charge_request(&self, bytes: usize) -> Result<(), Error> {
        if let Some(shares) = self.shares() {
            shares.call_time.check()?;
            shares.call_time.charge(cost_of_bytes(bytes));
        }
        Ok(())
    }

    /// Makes a caller without a key use its address's account. A caller with a key keeps the key's.
    pub fn charge_to(&mut self, address: Arc<Account>) {
        if let Self::Anyone { account, .. } | Self::Anonymous { account, .. } = self {
            *account = Some(address);
        }
    }

    pub fn may_call(&self) -> Result<(), Error> {
        self.unless_public(|| self.require("", |_| true))
    }

    /// For reading games, bots, tournaments and ladders.
    pub fn may_read(&self) -> Result<(), Error> {
        let reads = |role: &Role| matches!(role, Role::Spectator | Role::Service | Role::Organizer | Role::Team);
        self.unless_public(|| self.require("the service, spectator or organizer role, or a team's", reads))
    }

    /// For reading about the server itself: its nodes and metrics.
    pub fn may_inspect(&self) -> Result<(), Error> {
        self.require("the spectator or organizer role", |role| matches!(role, Role::Spectator | Role::Organizer))
    }

    pub fn may_organize(&self) -> Result<(), Error> {
        self.require("the organizer role", |role| *role == Role::Organizer)
    }

    pub fn may_create_games(&self) -> Result<(), Error> {
        let creates = |role: &Role| matches!(role, Role::Service | Role::Organizer | Role::Team);
        self.require("the service or organizer role, or a team's", creates)
    }

    /// For creating tournaments, and games between any players.
    pub fn may_schedule(&self) -> Result<(), Error> {
        self.require("the service or organizer role", |role| matches!(role, Role::Service | Role::Organizer))
    }

    pub fn may_connect(&self) -> Result<(), Error> {
        self.require("the bot role, or a team's", |role| matches!(role, Role::Bot(_) | Role::Team))
    }

    pub fn may_connect_as(&self, name: &str) -> Result<(), Error> {
        if let Some(team) = self.team()
            && team != name
        {
            return Err(Error::RoleNotAllowed(format!("this team's bot must connect as {}", quoted(team))));
        }
        let is_listed = self.holder().is_some_and(|holder| holder.terms.bots().iter().any(|allowed| allowed == name));
        self.require(&format!("the bot role for the name {}", quoted(name)), |_| is_listed)
    }

    /// The token that must be checked before a game or tournament is stopped. `None` if the caller has an organizer's
    /// key.
    pub fn organizer_token<'a>(&self, given: &'a str) -> Result<Option<&'a str>, Error> {
        if given.is_empty() {
            self.may_organize()?;
        }
        Ok(if self.is_organizer() { None } else { Some(given) })
    }

    /// Empty without a key.
    pub fn key_hash(&self) -> Vec<u8> {
        self.holder().map(|holder| holder.hash.as_bytes().into()).unwrap_or_default()
    }

    pub fn stderr(&self) -> StderrAccess {
        match self.team() {
            Some(team) => StderrAccess::OfBot(team.into()),
            None if matches!(self, Self::Anyone { .. }) || self.is_organizer() => StderrAccess::All,
            None => StderrAccess::Hidden,
        }
    }

    /// Identifies the key's holder, as the owner of bot names and request ids. All zeros without a key.
    pub fn scope(&self) -> [u8; 32] {
        self.holder().map_or([0; 32], |holder| holder.scope)
    }

    /// Ready once the caller's key has been revoked or changed, or the server has begun to require a key.
    pub fn access_ended(&self) -> impl Future<Output = Error> + Send + use<> {
        let caller = self.clone();
        async move {
            match &caller {
                Self::Anyone { until, .. } => until.cancelled().await,
                Self::Anonymous { .. } => std::future::pending().await,
                Self::WithKey { holder, .. } => holder.end.cancelled().await,
            }
            caller.holder().and_then(|holder| holder.why_ended.get().cloned()).unwrap_or(Error::KeyChanged)
        }
    }

    /// Ends `replies` with an error when [`Self::access_ended`] is ready.
    pub fn until_access_ends<T: Send + 'static>(
        &self,
        replies: BoxStream<'static, Result<T, Error>>,
    ) -> BoxStream<'static, Result<T, Error>> {
        let mut rest = replies.take_until(WhenWoken::new(Box::pin(self.access_ended())));
        let next = move |context: &mut Context<'_>| match ready!(rest.poll_next_unpin(context)) {
            Some(reply) => Poll::Ready(Some(reply)),
            None => Poll::Ready(rest.take_result().map(Err)),
        };
        stream::poll_fn(next).boxed()
    }

    fn is_organizer(&self) -> bool {
        self.role() == Some(&Role::Organizer)
    }

    fn unless_public(&self, check: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        match self {
            Self::Anonymous { is_public: true, .. } | Self::WithKey { is_public: true, .. } => Ok(()),
            _ => check(),
        }
    }

    fn require(&self, wanted: &str, allows: impl FnOnce(&Role) -> bool) -> Result<(), Error> {
        match self.role() {
            None if matches!(self, Self::Anyone { .. }) => Ok(()),
            None => Err(Error::BadApiKey("this server needs an API key for this call")),
            Some(role) if allows(role) => Ok(()),
            Some(role) => {
                Err(Error::RoleNotAllowed(format!("this call needs a key with {wanted}; this {role} key lacks it")))
            }
        }
    }
}
