//! Bots that open a `Play` stream to the referee.

mod hello;
mod hub;
mod line;
mod post;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

pub use hello::Hello;
pub use line::Line;
pub use post::Outbox;

use self::hello::Abilities;
use self::hub::Hub;
use crate::arena::{Arena, Finder};
use crate::auth::Secret;
use crate::error::{Error, Limit};
use crate::store::{SavedBot, StoreHandle};

/// The connected bots, by name.
pub struct Switchboard {
    arena: Arc<Arena>,
    store: Option<StoreHandle>,
    secret: Secret,
    names: Mutex<HashMap<String, Name>>,
}

struct Name {
    hub: Arc<Hub>,
    /// `None` if the next hello may take it.
    owner: Option<[u8; 16]>,
    /// What the store has for it.
    saved: Option<SavedBot>,
}

/// What a name belongs to.
#[derive(Clone, Copy)]
pub enum Proof<'a> {
    /// By its hash.
    Key([u8; 32]),
    Secret(&'a str),
}

impl Proof<'_> {
    pub fn identity(self, secret: &Secret) -> [u8; 16] {
        match self {
            Self::Key(hash) => secret.identity(&[b"key ", &hash[..]].concat()),
            Self::Secret(given) => secret.identity(&[b"secret ", given.as_bytes()].concat()),
        }
    }
}

impl Switchboard {
    pub fn new(arena: Arc<Arena>, store: Option<StoreHandle>, secret: Secret) -> Self {
        Self { arena, store, secret, names: Mutex::default() }
    }

    /// Brings back a name from the store, as a bot that is away, unless a configured bot now has it.
    pub fn restore(&self, saved: SavedBot, is_still_owned: bool) {
        if self.arena.roster.has(&saved.name) {
            return;
        }
        let rules = saved.rules.iter().filter_map(|pattern| pattern.parse().ok()).collect();
        let hub = self.add_hub(
            &saved.name,
            Abilities { rules, takes_opening: saved.takes_opening, takes_back: saved.takes_back },
        );
        self.names
            .lock()
            .insert(saved.name.clone(), Name { hub, owner: is_still_owned.then_some(saved.owner), saved: Some(saved) });
    }

    pub async fn connect(&self, hello: Hello, proof: Proof<'_>) -> Result<(Line, Outbox), Error> {
        let Abilities { ref rules, takes_opening, takes_back } = hello.abilities;
        let record = SavedBot {
            name: hello.name.clone(),
            owner: proof.identity(&self.secret),
            is_owned_by_key: matches!(proof, Proof::Key(_)),
            rules: rules.iter().map(ToString::to_string).collect(),
            takes_opening,
            takes_back,
        };
        let (hub, is_saved) = self.claim(&hello, &record)?;
        // The name is stored before any game can be given to it, so that those can be resumed.
        if !is_saved {
            hub.check_agreement(&hello.abilities, &hello.style)?;
            if let Some(store) = &self.store {
                let copy = record.clone();
                store.call(move |store| store.save_bot(&copy)).await?;
            }
            self.names.lock().entry(hello.name.clone()).and_modify(|name| name.saved = Some(record));
        }
        Line::open(self.arena.clone(), &Finder::new(self.arena.clone(), self.store.clone()), hub, hello).await
    }

    /// Also says whether the store already has `record`.
    fn claim(&self, hello: &Hello, record: &SavedBot) -> Result<(Arc<Hub>, bool), Error> {
        let taken = |why| Err(Error::BotNameTaken { name: hello.name.clone(), why });
        let mut names = self.names.lock();
        if let Some(name) = names.get_mut(&hello.name) {
            let is_owner = *name.owner.get_or_insert(record.owner) == record.owner;
            return if is_owner {
                Ok((name.hub.clone(), name.saved.as_ref() == Some(record)))
            } else {
                taken("belongs to another key or secret; give the one that first used it, or choose another name")
            };
        }
        if self.arena.roster.has(&hello.name) {
            return taken("is that of a built-in or configured bot; choose another");
        }
        Limit::Bots.check("names of connected bots", names.len() + 1, self.arena.limits.max_bots)?;
        let hub = self.add_hub(&hello.name, hello.abilities.clone());
        names.insert(hello.name.clone(), Name { hub: hub.clone(), owner: Some(record.owner), saved: None });
        Ok((hub, false))
    }

    fn add_hub(&self, name: &str, abilities: Abilities) -> Arc<Hub> {
        let hub = Arc::new(Hub::new(name, abilities));
        self.arena.roster.add(name, hub.clone());
        hub
    }
}
