//! Bots that open a `Play` stream to the referee.

mod bot;
mod hello;
mod inbound;
mod liveness;
mod missed_results;
mod names;
mod outbound;
mod seat_router;

use std::sync::Arc;

pub use hello::Hello;
pub use inbound::{InboundHalf, MessageOutcome};
pub use outbound::OutboundReceiver;

use self::hello::BotCapabilities;
use self::names::{NameClaim, NameRegistry};
use crate::arena::{Arena, GameFinder};
use crate::auth::Secret;
use crate::error::Error;
use crate::store::{SavedBot, StoreHandle};

/// The connected bots, by name.
pub struct ConnectedBots {
    arena: Arc<Arena>,
    finder: GameFinder,
    store: Option<StoreHandle>,
    secret: Secret,
    names: NameRegistry,
}

/// The key or secret that owns a bot's name.
#[derive(Clone, Copy)]
pub enum NameCredential<'a> {
    /// The scope of the caller's key, and the scopes of all the keys that may use the name. A key takes the name over
    /// from any owner that is not in that list.
    Key([u8; 32], &'a [[u8; 32]]),
    Secret(&'a str),
}

impl NameCredential<'_> {
    fn identity(self, secret: &Secret) -> [u8; 16] {
        match self {
            Self::Key(scope, _) => secret.identity(&[b"key ", &scope[..]].concat()),
            Self::Secret(given) => secret.identity(&[b"secret ", given.as_bytes()].concat()),
        }
    }
}

impl ConnectedBots {
    pub fn new(arena: Arc<Arena>, finder: GameFinder, store: Option<StoreHandle>, secret: Secret) -> Self {
        Self { names: NameRegistry::new(arena.clone()), arena, finder, store, secret }
    }

    /// Restores a stored name as a disconnected bot, unless a configured bot now has that name.
    pub fn restore(&self, saved: SavedBot, is_still_owned: bool) {
        self.names.restore(saved, is_still_owned);
    }

    pub async fn connect(
        &self,
        hello: Hello,
        credential: NameCredential<'_>,
    ) -> Result<(InboundHalf, OutboundReceiver), Error> {
        let claim = self.claim(&hello.name, &hello.capabilities, credential)?;
        let bot = claim.bot.clone();
        bot.check_same_capabilities(&hello.capabilities, &hello.options)?;
        self.confirm(claim).await?;
        InboundHalf::open(self.arena.clone(), self.finder.clone(), bot, hello)
    }

    /// Registers a new name as a disconnected bot. Until its hello, the bot is assumed to play any rules.
    pub async fn reserve(&self, name: &str, credential: NameCredential<'_>) -> Result<(), Error> {
        if self.names.has(name) {
            return Ok(());
        }
        let capabilities =
            BotCapabilities { rules: Vec::new(), all_kinds: true, takes_opening: true, takes_back: false };
        let claim = self.claim(name, &capabilities, credential)?;
        self.confirm(claim).await
    }

    fn claim(
        &self,
        name: &str,
        capabilities: &BotCapabilities,
        credential: NameCredential<'_>,
    ) -> Result<NameClaim, Error> {
        let BotCapabilities { ref rules, all_kinds, takes_opening, takes_back } = *capabilities;
        let record = SavedBot {
            name: name.into(),
            owner: credential.identity(&self.secret),
            is_owned_by_key: matches!(credential, NameCredential::Key(..)),
            rules: rules.iter().map(ToString::to_string).collect(),
            all_kinds,
            takes_opening,
            takes_back,
        };
        let other_owner_keeps_name = |owner| match credential {
            NameCredential::Key(_, allowed) => {
                allowed.iter().any(|&scope| NameCredential::Key(scope, &[]).identity(&self.secret) == owner)
            }
            NameCredential::Secret(_) => true,
        };
        self.names.claim(record, capabilities, other_owner_keeps_name)
    }

    async fn confirm(&self, claim: NameClaim) -> Result<(), Error> {
        if let Some(store) = &self.store
            && !claim.is_saved
        {
            // The name is stored before the bot can be given any game, so that its games can be resumed.
            store.write(|store| store.save_bot(&claim.record).map(|()| claim.confirm())).await?;
        } else {
            claim.confirm();
        }
        Ok(())
    }
}
