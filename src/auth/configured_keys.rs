//! The API keys that a server is configured with.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::lookalikes::LookalikeNames;
use super::quota::KeyLimits;
use super::role::Role;
use crate::text::{folded, is_unprintable, quoted};

pub const MIN_KEY_BYTES: usize = 16;

/// A key's name, role and limits, without the key itself. This is also its stored form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyTerms {
    /// Empty for a key from the environment, unless it is a team's.
    pub name: String,
    pub role: Role,
    pub limits: KeyLimits,
}

/// The keys from the config file and the environment.
#[derive(Clone, Default)]
pub struct Keys {
    pub(super) terms: HashMap<blake3::Hash, KeyTerms>,
    /// For each name that a key may connect as, whether it is a team's.
    bots: HashMap<String, bool>,
    pub(super) bot_names: LookalikeNames,
}

impl KeyTerms {
    /// The bot names that the key may connect as.
    pub fn bots(&self) -> &[String] {
        match &self.role {
            Role::Bot(names) => names,
            Role::Team => std::slice::from_ref(&self.name),
            Role::Organizer | Role::Service | Role::Spectator => &[],
        }
    }

    pub fn is_team(&self) -> bool {
        self.role == Role::Team
    }

    pub fn check_name(name: &str) -> Result<(), &'static str> {
        let is_plain = !folded(name).is_empty() && name == name.trim() && !name.contains(is_unprintable);
        if is_plain { Ok(()) } else { Err("must not be empty, start or end with a space, or hold control characters") }
    }
}

impl Keys {
    pub fn add(&mut self, key: &str, terms: KeyTerms) -> Result<(), String> {
        if key.len() < MIN_KEY_BYTES || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(format!("a key must be at least {MIN_KEY_BYTES} ASCII characters, with no spaces"));
        }
        let is_team = terms.is_team();
        if is_team {
            KeyTerms::check_name(&terms.name).map_err(|why| format!("a team's name {why}"))?;
        }
        for name in terms.bots() {
            if let Some(was_team) = self.bots.insert(name.clone(), is_team)
                && (was_team || is_team)
            {
                return Err(format!("{} is a team's name, so no other key may connect as it", quoted(name)));
            }
        }
        self.bot_names.check(terms.bots(), is_team).map_err(|error| error.to_string())?;
        self.bot_names.add(terms.bots(), is_team);
        match self.terms.insert(blake3::hash(key.as_bytes()), terms) {
            Some(_) => Err("the same key is given twice".into()),
            None => Ok(()),
        }
    }

    pub fn teams(&self) -> impl Iterator<Item = &str> {
        self.bots.iter().filter(|&(_, &is_team)| is_team).map(|(name, _)| name.as_str())
    }

    pub fn all(&self) -> impl Iterator<Item = &KeyTerms> {
        self.terms.values()
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }
}
