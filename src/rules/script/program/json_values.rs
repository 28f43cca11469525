//! Reads the JSON of a program's reply as a script's values are read.

use std::ops::Deref;

use serde_json::Value as Json;

use crate::rules::script::values::{Result, RulesValue};
use crate::text::quoted;

/// A value, or a key that leads to one.
#[derive(Clone, Copy)]
pub enum JsonPart<'a> {
    Value(&'a Json),
    Key(&'a str),
    /// A place in a list, from 1.
    Index(usize),
}

impl<'a> JsonPart<'a> {
    fn json(self) -> Option<&'a Json> {
        if let Self::Value(json) = self { Some(json) } else { None }
    }
}

impl RulesValue for JsonPart<'_> {
    const NIL: Self = Self::Value(&Json::Null);
    const TABLE: &'static str = "an object";

    fn describe(&self) -> String {
        match self {
            Self::Key(key) => quoted(key),
            Self::Index(index) => format!("the number {index}"),
            Self::Value(Json::String(text)) => quoted(text),
            Self::Value(Json::Number(number)) => format!("the number {number}"),
            Self::Value(Json::Array(_)) => "a list".into(),
            Self::Value(Json::Object(_)) => "an object".into(),
            Self::Value(flag_or_null) => flag_or_null.to_string(),
        }
    }

    fn is_nil(&self) -> bool {
        self.json().is_some_and(Json::is_null)
    }

    /// A description has `true` for each function.
    fn is_function(&self) -> bool {
        self.as_flag() == Some(true)
    }

    fn as_flag(&self) -> Option<bool> {
        self.json()?.as_bool()
    }

    fn as_number(&self) -> Option<f64> {
        if let Self::Index(index) = self { Some(*index as f64) } else { self.json()?.as_f64() }
    }

    fn as_text(&self) -> Option<impl Deref<Target = str>> {
        if let Self::Key(key) = self { Some(*key) } else { self.json()?.as_str() }
    }

    fn to_lossy_text(&self) -> Option<String> {
        Some(self.as_text()?.to_owned())
    }

    fn list_length(&self) -> Option<usize> {
        match self.json()? {
            Json::Array(items) => Some(items.len()),
            Json::Object(_) => Some(0),
            _ => None,
        }
    }

    fn field(&self, key: &str) -> Self {
        self.json().and_then(|json| json.get(key)).map_or(Self::NIL, Self::Value)
    }

    fn for_each_entry(&self, mut visit: impl FnMut(Self, Self) -> Result<()>) -> Result<()> {
        match self.json() {
            Some(Json::Array(items)) => {
                (1..).zip(items).try_for_each(|(index, item)| visit(Self::Index(index), Self::Value(item)))
            }
            Some(Json::Object(entries)) => {
                let mut given = entries.iter().filter(|(_, value)| !value.is_null());
                given.try_for_each(|(key, value)| visit(Self::Key(key), Self::Value(value)))
            }
            _ => Ok(()),
        }
    }
}
