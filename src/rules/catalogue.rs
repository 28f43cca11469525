//! The list of games, and the `name:key=value,...` specs that pick from it.

use super::Named;
use super::builtin::{gomoku, laskermorris, mnk, tictactoe};
use super::family::{Family, list};
use crate::error::Error;
use crate::text::quoted;

pub static CATALOGUE: &[&Family] = &[&tictactoe::FAMILY, &mnk::FAMILY, &gomoku::FAMILY, &laskermorris::FAMILY];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpecError {
    #[error("there are no rules named {}; the rules are {}", quoted(.0), list(CATALOGUE.iter().map(|family| family.name)))]
    UnknownName(String),
    #[error("bad parameters for {family}: {problem}; an example is \"{example}\"")]
    BadParameters { family: &'static str, example: &'static str, problem: String },
}

impl From<SpecError> for Error {
    fn from(error: SpecError) -> Self {
        Self::UnknownRules(error.to_string())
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
