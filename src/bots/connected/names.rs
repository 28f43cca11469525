//! Who owns the name of each connected bot.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::bot::ConnectedBot;
use super::hello::BotCapabilities;
use crate::arena::Arena;
use crate::error::{Error, Limit};
use crate::rules::RulesPattern;
use crate::store::SavedBot;

/// The names of the connected bots, with their owners.
#[derive(Clone)]
pub(super) struct NameRegistry {
    arena: Arc<Arena>,
    entries: Arc<Mutex<HashMap<String, NameEntry>>>,
}

struct NameEntry {
    bot: Arc<ConnectedBot>,
    /// The stored record. `None` until the first claim is confirmed.
    saved: Option<SavedBot>,
    /// If false, the next hello may take the name.
    is_owned: bool,
    /// The identity that made the latest claim. It matters only while there are open claims.
    claimant: [u8; 16],
    open_claims: usize,
}

/// Holds a name while it is being saved. A claim that is dropped unconfirmed leaves the name as it was.
pub(super) struct NameClaim {
    registry: NameRegistry,
    pub bot: Arc<ConnectedBot>,
    pub record: SavedBot,
    /// The store already has `record`.
    pub is_saved: bool,
}

impl NameEntry {
    fn new(name: &str, capabilities: BotCapabilities) -> Self {
        Self {
            bot: Arc::new(ConnectedBot::new(name, capabilities)),
            saved: None,
            is_owned: false,
            claimant: [0; 16],
            open_claims: 0,
        }
    }

    /// The name's owner, or else whoever is claiming it.
    fn holder(&self) -> Option<[u8; 16]> {
        match &self.saved {
            Some(saved) if self.is_owned => Some(saved.owner),
            _ if self.open_claims > 0 => Some(self.claimant),
            _ => None,
        }
    }
}

impl NameRegistry {
    pub fn new(arena: Arc<Arena>) -> Self {
        Self { arena, entries: Arc::default() }
    }

    pub fn restore(&self, saved: SavedBot, is_owned: bool) {
        if self.has(&saved.name) {
            return;
        }
        let rules = saved.rules.iter().map(|pattern| RulesPattern::as_written(pattern)).collect();
        let capabilities = BotCapabilities {
            rules,
            all_kinds: saved.all_kinds,
            takes_opening: saved.takes_opening,
            takes_back: saved.takes_back,
        };
        let entry = NameEntry::new(&saved.name, capabilities);
        self.arena.roster.add(&saved.name, entry.bot.clone());
        self.entries.lock().insert(saved.name.clone(), NameEntry { saved: Some(saved), is_owned, ..entry });
    }

    pub fn has(&self, name: &str) -> bool {
        self.arena.roster.has(name) || self.entries.lock().contains_key(name)
    }

    /// `other_owner_keeps_name` says whether another owner still has a right to the name.
    pub fn claim(
        &self,
        record: SavedBot,
        capabilities: &BotCapabilities,
        other_owner_keeps_name: impl FnOnce([u8; 16]) -> bool,
    ) -> Result<NameClaim, Error> {
        let taken = |why| Err(Error::BotNameTaken { name: record.name.clone(), why });
        let mut entries = self.entries.lock();
        if !entries.contains_key(&record.name) {
            if self.arena.roster.has(&record.name) {
                return taken("is that of a built-in or configured bot; choose another");
            }
            Limit::Bots.check("names of connected bots", entries.len() + 1, self.arena.limits.max_bots)?;
        }

        let entry =
            entries.entry(record.name.clone()).or_insert_with(|| NameEntry::new(&record.name, capabilities.clone()));
        if entry.holder().is_some_and(|holder| holder != record.owner && other_owner_keeps_name(holder)) {
            return taken("belongs to another key or secret; give the one that first used it, or choose another name");
        }
        entry.claimant = record.owner;
        entry.open_claims += 1;
        Ok(NameClaim {
            registry: self.clone(),
            bot: entry.bot.clone(),
            is_saved: entry.saved.as_ref() == Some(&record),
            record,
        })
    }
}

impl NameClaim {
    /// Makes the claimant the name's owner, and lets the bot be given games.
    pub fn confirm(self) {
        if let Some(entry) = self.registry.entries.lock().get_mut(&self.record.name) {
            entry.saved = Some(self.record.clone());
            entry.is_owned = true;
        }
        self.registry.arena.roster.add(&self.record.name, self.bot.clone());
    }
}

impl Drop for NameClaim {
    fn drop(&mut self) {
        let mut entries = self.registry.entries.lock();
        let Some(entry) = entries.get_mut(&self.record.name) else { return };
        entry.open_claims -= 1;
        if entry.saved.is_none() && entry.open_claims == 0 {
            entries.remove(&self.record.name);
        }
    }
}
