//! Bots that open a `Play` stream to the referee.

mod hello;
mod hub;
mod line;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

pub use hello::Hello;
pub use line::{Line, Outbox};

use self::hub::Hub;
use crate::arena::{Arena, Error, check_limit};

/// The connected bots, by name.
pub struct Switchboard {
    arena: Arc<Arena>,
    hubs: Mutex<HashMap<String, Arc<Hub>>>,
}

impl Switchboard {
    pub fn new(arena: Arc<Arena>) -> Self {
        Self { arena, hubs: Mutex::default() }
    }

    /// `proof` is what the name belongs to: the caller's key, or else its secret.
    pub async fn connect(&self, hello: Hello, proof: &[u8]) -> Result<(Line, Outbox), Error> {
        let hub = self.claim(&hello, self.arena.identity(proof))?;
        Line::open(self.arena.clone(), hub, hello).await
    }

    fn claim(&self, hello: &Hello, owner: [u8; 16]) -> Result<Arc<Hub>, Error> {
        let taken = |why| Err(Error::BotNameTaken { name: hello.name.clone(), why });
        let mut hubs = self.hubs.lock();
        match hubs.get(&hello.name) {
            Some(hub) if hub.owner == owner => Ok(hub.clone()),
            Some(_) => taken("belongs to another key or secret"),
            None if self.arena.bot(&hello.name).is_ok() => taken("is that of a built-in or configured bot"),
            None => {
                check_limit("names of connected bots", hubs.len() + 1, self.arena.limits().max_bots, "max-bots")?;
                let hub = Arc::new(Hub::new(&hello.name, owner, hello.abilities.clone()));
                self.arena.add_bot(&hello.name, hub.clone());
                hubs.insert(hello.name.clone(), hub.clone());
                Ok(hub)
            }
        }
    }
}
