//! Converts Luau values to Rust values, with errors that a script's author can act on.
//!
//! Each `what` names the value in those errors. No metamethod is ever called.

use std::fmt::Display;

use mlua::{Error, Result, Table, Value};

use crate::rules::{BySide, Point, Side};
use crate::text::{self, is_unprintable, quoted};

pub fn refuse<T>(problem: impl Display) -> Result<T> {
    Err(Error::runtime(problem))
}

pub fn mismatch<T>(what: &str, wanted: &str, found: &Value) -> Result<T> {
    refuse(format_args!("{what} must be {wanted}, not {}", describe(found)))
}

pub fn describe(value: &Value) -> String {
    match value {
        Value::Nil => "nil".into(),
        Value::Boolean(flag) => flag.to_string(),
        Value::Integer(number) => format!("the number {number}"),
        Value::Number(number) => format!("the number {number}"),
        Value::String(text) => quoted(&text::from_bytes(&text.as_bytes())),
        other => format!("a {}", other.type_name()),
    }
}

pub fn table(what: &str, value: Value) -> Result<Table> {
    if let Value::Table(table) = value { Ok(table) } else { mismatch(what, "a table", &value) }
}

/// The values of `keys` in a table. Any other key is an error, so that a typo is not mistaken for an omitted field.
pub fn fields<const COUNT: usize>(what: &str, value: Value, keys: [&str; COUNT]) -> Result<[Value; COUNT]> {
    let mut found = [const { Value::Nil }; COUNT];
    table(what, value)?.for_each(|key: Value, value| {
        let index = key.as_string().and_then(|key| keys.iter().position(|known| key == known));
        let Some(index) = index else {
            return refuse(format_args!(
                "{what} may have {}, but one of its keys is {}",
                keys.join(", "),
                describe(&key)
            ));
        };
        found[index] = value;
        Ok(())
    })?;
    Ok(found)
}

/// Reads a table whose keys are the names of a game's sides. `read` gets nil for a side that is left out.
pub fn by_side<T>(
    what: &str,
    value: Value,
    side_count: usize,
    mut read: impl FnMut(Side, Value) -> Result<T>,
) -> Result<BySide<T>> {
    let mut found = BySide::from_fn(side_count, |_| Value::Nil);
    table(what, value)?.for_each(|key: Value, value| {
        found[side(format_args!("each key of {what}"), &key, side_count)?] = value;
        Ok(())
    })?;
    found.sides().zip(found).map(|(side, value)| read(side, value)).collect()
}

/// Reads the name of one of a game's sides.
pub fn side(what: impl Display, value: &Value, side_count: usize) -> Result<Side> {
    let name = value.as_string();
    if let Some(side) = Side::first(side_count).find(|side| name.is_some_and(|name| name == side.name())) {
        return Ok(side);
    }
    let names: Vec<_> = Side::first(side_count).map(|side| quoted(side.name())).collect();
    mismatch(&what.to_string(), &format!("one of this game's sides ({})", names.join(", ")), value)
}

pub fn list<T>(what: &str, value: Value, max_items: usize, mut read: impl FnMut(Value) -> Result<T>) -> Result<Vec<T>> {
    let Value::Table(table) = value else { return mismatch(what, "a list", &value) };
    let length = table.raw_len();
    if length > max_items {
        return refuse(format_args!("{what} has {length} items, which is over the limit of {max_items}"));
    }
    let mut items = Vec::with_capacity(length);
    table.for_each(|key: Value, item| {
        let Some(index) = key.as_usize().filter(|key| (1..=length).contains(key)) else {
            return refuse(format_args!(
                "{what} must be a list from 1 with no gaps, but has the key {}",
                describe(&key)
            ));
        };
        items.push((index, read(item)?));
        Ok(())
    })?;
    if items.len() < length {
        return refuse(format_args!("{what} must be a list with no gaps, but has a nil in it"));
    }
    items.sort_unstable_by_key(|&(index, _)| index);
    Ok(items.into_iter().map(|(_, item)| item).collect())
}

pub fn optional<T>(value: Value, read: impl FnOnce(Value) -> Result<T>) -> Result<Option<T>> {
    if value.is_nil() { Ok(None) } else { read(value).map(Some) }
}

/// Reads a string of one line.
pub fn text(what: &str, value: &Value, max_bytes: usize) -> Result<String> {
    let Some(text) = value.as_string().and_then(|text| text.to_str().ok()) else {
        return mismatch(what, "a string", value);
    };
    if text.len() > max_bytes || text.contains(is_unprintable) {
        return mismatch(what, &format!("one line of up to {max_bytes} bytes"), value);
    }
    Ok(text.to_owned())
}

/// Reads a string of one line, or a whole number as its digits.
pub fn text_or_whole(what: &str, value: &Value, max_bytes: usize) -> Result<String> {
    match as_whole(value) {
        Some(number) => Ok(number.to_string()),
        None => text(what, value, max_bytes),
    }
}

/// Any number, whole or not.
pub fn as_number(value: &Value) -> Option<f64> {
    value.as_f64().or(value.as_i64().map(|whole| whole as f64))
}

pub fn whole(what: &str, value: &Value) -> Result<i32> {
    match as_whole(value) {
        Some(number) => Ok(number),
        None => mismatch(what, "a whole number", value),
    }
}

pub fn as_whole(value: &Value) -> Option<i32> {
    match value {
        // Negating zero gives -0, which mlua does not count as an integer.
        Value::Number(number) if *number == 0.0 => Some(0),
        other => other.as_i32(),
    }
}

pub fn point(what: &str, value: &Value) -> Result<Point> {
    match value.as_string().and_then(|text| Point::parse(&text.to_str().ok()?)) {
        Some(point) => Ok(point),
        None => mismatch(what, "a point such as \"a1\"", value),
    }
}
