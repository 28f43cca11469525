//! A set of rules: one spec, or one game with any parameters.

use std::fmt;
use std::str::FromStr;

use super::{Rules, SpecError, catalogue};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RulesPattern {
    Exactly(Rules),
    /// Written `name:*`.
    Family(String),
}

impl RulesPattern {
    pub fn family_of(rules: &Rules) -> Self {
        Self::Family(family_name(rules).into())
    }

    pub fn matches(&self, rules: &Rules) -> bool {
        match self {
            Self::Exactly(wanted) => wanted == rules,
            Self::Family(name) => family_name(rules) == name,
        }
    }
}

fn family_name(rules: &Rules) -> &str {
    rules.spec().split(':').next().unwrap_or_default()
}

impl FromStr for RulesPattern {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        match text.trim().strip_suffix(":*") {
            Some(name) => catalogue::family(name).map(|family| Self::Family(family.name.into())),
            None => text.parse().map(Self::Exactly),
        }
    }
}

impl fmt::Display for RulesPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exactly(rules) => rules.fmt(f),
            Self::Family(name) => write!(f, "{name}:*"),
        }
    }
}
