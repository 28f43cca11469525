//! Converts what a script's `observe` returns to JSON.

use mlua::{Result, Table, Value};
use serde_json::{Map, Value as Json};

use super::luau_values::refuse;
use super::values::{self, RulesValue};

pub const MAX_BYTES: usize = 256 * 1024;
const MAX_DEPTH: usize = 32;

/// Whole numbers up to this size are written without a fraction.
const MAX_EXACT_WHOLE: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// `None` for nil. An empty table is an object at the top, and a list anywhere else.
pub fn to_json(value: Value) -> Result<Option<Box<str>>> {
    match &value {
        Value::Nil => Ok(None),
        Value::Table(table) if table.is_empty() => Ok(Some("{}".into())),
        _ => {
            let json = JsonConverter { bytes_left: MAX_BYTES }.value(&value, 0)?.to_string();
            if json.len() > MAX_BYTES { too_large() } else { Ok(Some(json.into())) }
        }
    }
}

fn too_large<T>() -> Result<T> {
    refuse(format_args!("what `observe` returns is over the limit of {} KiB", MAX_BYTES / 1024))
}

struct JsonConverter {
    /// A low estimate that is kept as it goes, since a few shared tables can stand for a huge text.
    bytes_left: usize,
}

impl JsonConverter {
    fn value(&mut self, value: &Value, depth: usize) -> Result<Json> {
        self.spend(2)?;
        match value {
            Value::Boolean(flag) => Ok(Json::Bool(*flag)),
            Value::String(_) => self.text(value).map(Json::String),
            Value::Table(_) if depth == MAX_DEPTH => refuse(format_args!(
                "what `observe` returns has tables over {MAX_DEPTH} deep, or a table that contains itself"
            )),
            Value::Table(table) => self.table(table, depth + 1),
            other => match RulesValue::as_number(other) {
                Some(number) if number.fract() == 0.0 && number.abs() <= MAX_EXACT_WHOLE => Ok((number as i64).into()),
                Some(number) if number.is_finite() => Ok(number.into()),
                _ => refuse(format_args!("what `observe` returns holds {}, which JSON cannot", other.describe())),
            },
        }
    }

    /// A table whose keys are 1 to N is a list. In any other, a key that is a whole number becomes its digits.
    fn table(&mut self, table: &Table, depth: usize) -> Result<Json> {
        let mut entries = Vec::new();
        table.for_each(|key: Value, value: Value| {
            entries.push((key, self.value(&value, depth)?));
            Ok(())
        })?;
        let count = entries.len();
        if entries.iter().all(|(key, _)| key.as_usize().is_some_and(|index| (1..=count).contains(&index))) {
            entries.sort_by_key(|(key, _)| key.as_usize());
            return Ok(entries.into_iter().map(|(_, item)| item).collect());
        }

        let mut object = Map::new();
        for (key, value) in entries {
            let name = match values::as_whole(&key) {
                Some(number) => number.to_string(),
                None => self.text(&key)?,
            };
            if object.insert(name, value).is_some() {
                return refuse(format_args!("what `observe` returns has {} twice as a key", key.describe()));
            }
        }
        Ok(Json::Object(object))
    }

    fn text(&mut self, value: &Value) -> Result<String> {
        let Some(text) = value.as_string().and_then(|text| text.to_str().ok()) else {
            return refuse(format_args!("what `observe` returns has {} where JSON needs text", value.describe()));
        };
        self.spend(text.len())?;
        Ok(text.to_owned())
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        let Some(left) = self.bytes_left.checked_sub(bytes) else { return too_large() };
        self.bytes_left = left;
        Ok(())
    }
}
