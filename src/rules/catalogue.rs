//! The list of games, and the `name:key=value,...` specs that pick from it.

use super::{Named, Ruleset, gomoku, laskermorris, mnk, tictactoe};
use crate::text::quoted;

pub static CATALOGUE: &[&Family] = &[&tictactoe::FAMILY, &mnk::FAMILY, &gomoku::FAMILY, &laskermorris::FAMILY];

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

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpecError {
    #[error("there are no rules named {}; the rules are {}", quoted(.0), list(CATALOGUE.iter().map(|family| family.name)))]
    UnknownName(String),
    #[error("bad parameters for {family}: {problem}; an example is \"{example}\"")]
    BadParameters { family: &'static str, example: &'static str, problem: String },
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

pub(super) fn family(name: &str) -> Result<&'static Family, SpecError> {
    let found = CATALOGUE.iter().find(|family| family.name.eq_ignore_ascii_case(name.trim()));
    found.copied().ok_or_else(|| SpecError::UnknownName(name.into()))
}

pub(super) fn look_up(spec: &str) -> Result<Named, SpecError> {
    let spec = spec.to_ascii_lowercase();
    let (name, settings) = spec.split_once(':').unwrap_or((&spec, ""));
    let family = family(name)?;
    family.configure(settings).map_err(|problem| SpecError::BadParameters {
        family: family.name,
        example: family.example.0,
        problem,
    })
}

impl Family {
    fn configure(&self, settings: &str) -> Result<Named, String> {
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

fn list<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Rules;

    #[test]
    fn specs_have_one_canonical_form() {
        for (given, canonical) in [
            ("tictactoe:size=3", "tictactoe"),
            (" TicTacToe : size = 26 ", "tictactoe:size=26"),
            ("mnk:k=4,height=6,width=7", "mnk:width=7,height=6,k=4"),
            ("gomoku:exact=false,size=15", "gomoku"),
            ("gomoku:exact=true,size=9", "gomoku:size=9,exact=true"),
        ] {
            assert_eq!(given.parse::<Rules>().unwrap().spec(), canonical);
        }
    }

    #[test]
    fn a_bad_spec_names_its_fault() {
        for (spec, fault) in [
            ("chess", "the rules are tictactoe, mnk, gomoku"),
            ("tictactoe:size=0", "from 1 to 26, not \"0\""),
            ("tictactoe:size=27", "from 1 to 26"),
            ("tictactoe:side=3", "no \"side\", only size"),
            ("tictactoe:4", "not key=value"),
            ("tictactoe:size=3,size=4", "twice"),
            ("mnk:width=3,height=3", "k is missing"),
            ("mnk:width=3,height=3,k=4", "no line of 4 fits"),
            ("gomoku:size=4", "no line of 5 fits"),
            ("gomoku:exact=1", "true or false"),
        ] {
            let error = spec.parse::<Rules>().unwrap_err().to_string();
            assert!(error.contains(fault), "{spec}: {error}");
        }
    }

    #[test]
    fn each_example_is_playable() {
        for family in CATALOGUE {
            let (spec, first_move) = family.example;
            let rules: Rules = spec.parse().unwrap();
            assert_eq!(rules.notation(rules.start().parse(first_move).unwrap()), first_move);
        }
    }
}
