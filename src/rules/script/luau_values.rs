//! Reads Luau values. No metamethod is ever called.

use std::fmt::Display;
use std::ops::Deref;

use mlua::{Error, Value};

use super::values::{self, BadValue, RulesValue};
use crate::text::{self, quoted};

pub fn refuse<T>(problem: impl Display) -> mlua::Result<T> {
    Err(Error::runtime(problem))
}

impl From<BadValue> for Error {
    fn from(BadValue(problem): BadValue) -> Self {
        Self::RuntimeError(problem)
    }
}

impl From<Error> for BadValue {
    fn from(error: Error) -> Self {
        match error {
            Error::RuntimeError(problem) => Self(problem),
            other => Self(other.to_string()),
        }
    }
}

impl RulesValue for Value {
    const NIL: Self = Self::Nil;
    const TABLE: &str = "a table";

    fn describe(&self) -> String {
        match self {
            Self::Nil => "nil".into(),
            Self::Boolean(flag) => flag.to_string(),
            Self::Integer(number) => format!("the number {number}"),
            Self::Number(number) => format!("the number {number}"),
            Self::String(text) => quoted(&text::from_bytes(&text.as_bytes())),
            other => format!("a {}", other.type_name()),
        }
    }

    fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    fn is_function(&self) -> bool {
        matches!(self, Self::Function(_))
    }

    fn as_flag(&self) -> Option<bool> {
        self.as_boolean()
    }

    fn as_number(&self) -> Option<f64> {
        self.as_f64().or(self.as_i64().map(|whole| whole as f64))
    }

    fn as_text(&self) -> Option<impl Deref<Target = str>> {
        self.as_string()?.to_str().ok()
    }

    fn to_lossy_text(&self) -> Option<String> {
        Some(text::from_bytes(&self.as_string()?.as_bytes()).into_owned())
    }

    fn list_length(&self) -> Option<usize> {
        Some(self.as_table()?.raw_len())
    }

    fn field(&self, key: &str) -> Self {
        self.as_table().and_then(|table| table.raw_get(key).ok()).unwrap_or(Self::Nil)
    }

    fn for_each_entry(&self, mut visit: impl FnMut(Self, Self) -> values::Result<()>) -> values::Result<()> {
        let Some(table) = self.as_table() else { return Ok(()) };
        Ok(table.for_each(|key, value| Ok(visit(key, value)?))?)
    }
}
