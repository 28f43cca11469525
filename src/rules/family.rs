//! A game with parameters, and the `key=value,...` settings that fix them.

use super::{Named, Ruleset};
use crate::text::quoted;

/// A game whose parameters are still open.
pub struct Family {
    pub name: &'static str,
    pub description: &'static str,
    /// A spec and a legal first move under it.
    pub example: (&'static str, &'static str),
    pub parameters: &'static [Parameter],
    /// Gets a checked value for each of `parameters`, in order. A flag is 0 or 1.
    pub(super) build: fn(&[u8]) -> Built,
}

pub(super) type Built = Result<Box<dyn Ruleset>, String>;

pub struct Parameter {
    pub key: &'static str,
    pub description: &'static str,
    pub(super) values: Values,
    /// `None` if a spec must give it.
    pub(super) default: Option<u8>,
}

#[derive(Clone, Copy)]
pub(super) enum Values {
    /// From 1 to this.
    UpTo(u8),
    Flag,
}

impl Parameter {
    /// The values that it takes, for people.
    pub fn allowed(&self) -> String {
        match self.values {
            Values::UpTo(most) => format!("a whole number from 1 to {most}"),
            Values::Flag => "true or false".into(),
        }
    }

    pub fn default_text(&self) -> Option<String> {
        self.default.map(|value| self.text(value))
    }

    fn text(&self, value: u8) -> String {
        match self.values {
            Values::UpTo(_) => value.to_string(),
            Values::Flag => (value != 0).to_string(),
        }
    }

    fn parse(&self, text: &str) -> Result<u8, String> {
        let value = match self.values {
            Values::UpTo(most) => text.parse().ok().filter(|number| (1..=most).contains(number)),
            Values::Flag => text.parse::<bool>().ok().map(u8::from),
        };
        value.ok_or_else(|| format!("{} must be {}, not {}", self.key, self.allowed(), quoted(text)))
    }
}

impl Family {
    pub(super) fn configure(&self, settings: &str) -> Result<Named, String> {
        let given = self.given_values(settings)?;
        let mut values = Vec::new();
        let mut spec = self.name.to_owned();
        for (parameter, given) in self.parameters.iter().zip(given) {
            let value = given.or(parameter.default).ok_or_else(|| format!("{} is missing", parameter.key))?;
            if Some(value) != parameter.default {
                let separator = if spec == self.name { ':' } else { ',' };
                spec += &format!("{separator}{}={}", parameter.key, parameter.text(value));
            }
            values.push(value);
        }
        Ok(Named { spec, ruleset: (self.build)(&values)? })
    }

    fn given_values(&self, settings: &str) -> Result<Vec<Option<u8>>, String> {
        let mut given = vec![None; self.parameters.len()];
        for setting in settings.split(',').filter(|setting| !setting.trim().is_empty()) {
            let (key, text) = setting.split_once('=').ok_or_else(|| format!("{} is not key=value", quoted(setting)))?;
            let index = self.parameters.iter().position(|parameter| parameter.key == key.trim());
            let index = index.ok_or_else(|| self.no_such_key(key))?;
            if given[index].replace(self.parameters[index].parse(text.trim())?).is_some() {
                return Err(format!("{} is given twice", key.trim()));
            }
        }
        Ok(given)
    }

    fn no_such_key(&self, key: &str) -> String {
        match self.parameters {
            [] => "it takes none".into(),
            known => format!("it has no {}, only {}", quoted(key), list(known.iter().map(|parameter| parameter.key))),
        }
    }
}

pub(super) fn list<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.collect::<Vec<_>>().join(", ")
}
