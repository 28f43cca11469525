//! Picks games out, for lists and feeds.

use super::{Labels, Setup};
use crate::rules::RulesPattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Waiting,
    Running,
    Finished,
}

/// A game matches if it matches each part that is given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Filter {
    pub bot: Option<String>,
    pub rules: Option<RulesPattern>,
    pub labels: Labels,
}

impl Filter {
    pub fn matches(&self, setup: &Setup) -> bool {
        (self.bot.is_none() || setup.entrants.iter().any(|entrant| entrant.bot == self.bot))
            && self.rules.as_ref().is_none_or(|pattern| pattern.matches(&setup.rules))
            && self.labels.iter().all(|(key, value)| setup.labels.get(key) == Some(value))
    }
}
