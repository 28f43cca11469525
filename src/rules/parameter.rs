//! A game's parameters, and the `name:key=value,...` specs that fix them.

use std::borrow::Cow;

use crate::error::Error;
use crate::text::quoted;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpecError {
    #[error("there are no rules named {}; the rules are {known}", quoted(name))]
    UnknownName { name: String, known: String },
    #[error("bad parameters for {name}: {problem}; an example is \"{example}\"")]
    BadParameters { name: String, example: String, problem: String },
    /// The message names the script's file and the problem.
    #[error("{0}")]
    BadScript(String),
}

impl From<SpecError> for Error {
    fn from(error: SpecError) -> Self {
        Self::UnknownRules(error.to_string())
    }
}

/// One parameter of a game, such as the size of its board.
#[derive(Debug)]
pub struct Parameter {
    pub key: Cow<'static, str>,
    pub description: Cow<'static, str>,
    pub(super) kind: ParameterKind,
    /// `None` for a required parameter.
    pub(super) default: Option<i32>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum ParameterKind {
    Between(i32, i32),
    /// A multiple of 0.5 that is at most this far from zero. Held as a count of halves.
    Halves(i32),
    /// Held as 0 or 1.
    Flag,
}

/// A value for each of a game's parameters, in order.
pub(super) struct ParameterValues {
    /// In canonical form: keys are in the game's order, and defaults are left out.
    pub spec: String,
    pub values: Vec<i32>,
}

impl Parameter {
    pub(super) const fn up_to(max: u8, key: &'static str, description: &'static str, default: Option<i32>) -> Self {
        Self::between(1, max, key, description, default)
    }

    pub(super) const fn between(
        min: u8,
        max: u8,
        key: &'static str,
        description: &'static str,
        default: Option<i32>,
    ) -> Self {
        let kind = ParameterKind::Between(min as i32, max as i32);
        Self { key: Cow::Borrowed(key), description: Cow::Borrowed(description), kind, default }
    }

    pub(super) const fn halves(max: i32, key: &'static str, description: &'static str, default_halves: i32) -> Self {
        let kind = ParameterKind::Halves(max);
        Self { key: Cow::Borrowed(key), description: Cow::Borrowed(description), kind, default: Some(default_halves) }
    }

    pub(super) const fn flag(key: &'static str, description: &'static str) -> Self {
        Self {
            key: Cow::Borrowed(key),
            description: Cow::Borrowed(description),
            kind: ParameterKind::Flag,
            default: Some(0),
        }
    }

    /// Describes the allowed values, for messages and help.
    pub fn allowed(&self) -> String {
        match self.kind {
            ParameterKind::Between(min, max) => format!("a whole number from {min} to {max}"),
            ParameterKind::Halves(max) => format!("a multiple of 0.5 from -{max} to {max}"),
            ParameterKind::Flag => "true or false".into(),
        }
    }

    pub fn default_text(&self) -> Option<String> {
        self.default.map(|value| self.text(value))
    }

    /// The minimum and the maximum, each as `key=value`.
    pub(super) fn extremes(&self) -> [String; 2] {
        let ends = match self.kind {
            ParameterKind::Between(min, max) => [min, max],
            ParameterKind::Halves(max) => [-2 * max, 2 * max],
            ParameterKind::Flag => [0, 1],
        };
        ends.map(|value| self.setting(value))
    }

    fn setting(&self, value: i32) -> String {
        format!("{}={}", self.key, self.text(value))
    }

    fn text(&self, value: i32) -> String {
        match self.kind {
            ParameterKind::Between(..) => value.to_string(),
            ParameterKind::Halves(_) => (f64::from(value) / 2.0).to_string(),
            ParameterKind::Flag => (value != 0).to_string(),
        }
    }

    fn parse(&self, text: &str) -> Result<i32, String> {
        let value = match self.kind {
            ParameterKind::Between(min, max) => text.parse().ok().filter(|number| (min..=max).contains(number)),
            ParameterKind::Halves(max) => {
                let number =
                    text.parse::<f64>().ok().filter(|number| number.abs() <= max.into() && number % 0.5 == 0.0);
                number.map(|number| (number * 2.0) as i32)
            }
            ParameterKind::Flag => text.parse::<bool>().ok().map(i32::from),
        };
        value.ok_or_else(|| format!("{} must be {}, not {}", self.key, self.allowed(), quoted(text)))
    }
}

/// Splits a spec into the game's name, in lower case, and the text after the colon.
pub(super) fn split(spec: &str) -> (String, &str) {
    let (name, settings) = spec.split_once(':').unwrap_or((spec, ""));
    (name.trim().to_lowercase(), settings)
}

impl ParameterValues {
    pub fn read(name: &str, parameters: &[Parameter], text: &str) -> Result<Self, String> {
        let given = given_values(parameters, &text.to_ascii_lowercase())?;
        let mut spec = name.to_owned();
        let mut values = Vec::new();
        for (parameter, given) in parameters.iter().zip(given) {
            let value = given.or(parameter.default).ok_or_else(|| format!("{} is missing", parameter.key))?;
            if Some(value) != parameter.default {
                spec.push(if spec == name { ':' } else { ',' });
                spec += &parameter.setting(value);
            }
            values.push(value);
        }
        Ok(Self { spec, values })
    }
}

/// The value that `settings` gives to each parameter, if it gives one.
fn given_values(parameters: &[Parameter], settings: &str) -> Result<Vec<Option<i32>>, String> {
    let mut given = vec![None; parameters.len()];
    for setting in settings.split(',').filter(|setting| !setting.trim().is_empty()) {
        let (key, text) = setting.split_once('=').ok_or_else(|| format!("{} is not key=value", quoted(setting)))?;
        let index = parameters.iter().position(|parameter| parameter.key.eq_ignore_ascii_case(key.trim()));
        let index = index.ok_or_else(|| no_such_key(parameters, key))?;
        let value = parameters[index].parse(text.trim())?;
        if given[index].is_some() {
            return Err(format!("{} is given twice", key.trim()));
        }
        given[index] = Some(value);
    }
    Ok(given)
}

fn no_such_key(parameters: &[Parameter], key: &str) -> String {
    let keys: Vec<_> = parameters.iter().map(|parameter| &*parameter.key).collect();
    if keys.is_empty() {
        "it takes none".into()
    } else {
        format!("it has no {}, only {}", quoted(key), keys.join(", "))
    }
}
