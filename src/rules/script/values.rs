//! Converts the values that rules give, in Luau or in JSON, to Rust values. The errors are for the rules' author.
//!
//! Each `what` names the value in those errors.

use std::fmt::Display;
use std::ops::Deref;

use crate::rules::{BySide, Point, Side};
use crate::text::{is_unprintable, quoted};

/// Says what is wrong with a value.
#[derive(Debug)]
pub struct BadValue(pub String);

pub type Result<T> = std::result::Result<T, BadValue>;

/// A value that rules have given. As in Luau, a list is a table whose keys are 1 to N, and a missing key gives nil.
pub trait RulesValue: Clone {
    const NIL: Self;

    /// What the language calls a table that has names as its keys.
    const TABLE: &str;

    /// Such as "the number 3".
    fn describe(&self) -> String;

    fn is_nil(&self) -> bool;

    /// Whether it stands for a function that the rules define.
    fn is_function(&self) -> bool;

    fn as_flag(&self) -> Option<bool>;

    fn as_number(&self) -> Option<f64>;

    fn as_text(&self) -> Option<impl Deref<Target = str>>;

    /// Like [`Self::as_text`], but also takes a string that is not UTF-8.
    fn to_lossy_text(&self) -> Option<String>;

    /// How many items a table has as a list. `None` if it is no table.
    fn list_length(&self) -> Option<usize>;

    /// A table's value for `key`.
    fn field(&self, key: &str) -> Self;

    /// Calls `visit` with each key and value of a table, in any order.
    fn for_each_entry(&self, visit: impl FnMut(Self, Self) -> Result<()>) -> Result<()>;
}

pub fn refuse<T>(problem: impl Display) -> Result<T> {
    Err(BadValue(problem.to_string()))
}

pub fn mismatch<T>(what: &str, wanted: &str, found: &impl RulesValue) -> Result<T> {
    refuse(format_args!("{what} must be {wanted}, not {}", found.describe()))
}

pub fn table<V: RulesValue>(what: &str, value: V) -> Result<V> {
    if value.list_length().is_some() { Ok(value) } else { mismatch(what, V::TABLE, &value) }
}

pub fn is_word(value: &impl RulesValue, word: &str) -> bool {
    value.as_text().is_some_and(|text| &*text == word)
}

pub fn one_of(what: &str, value: &impl RulesValue, words: &[&str]) -> Result<String> {
    match words.iter().find(|&&word| is_word(value, word)) {
        Some(&word) => Ok(word.into()),
        None => mismatch(what, &format!("one of {}", words.join(", ")), value),
    }
}

pub fn colour(what: &str, value: &impl RulesValue) -> Result<String> {
    let is_colour = |text: &str| match text.as_bytes() {
        [b'#', digits @ ..] => digits.len() == 6 && digits.iter().all(u8::is_ascii_hexdigit),
        _ => false,
    };
    match value.as_text() {
        Some(text) if is_colour(&text) => Ok(text.to_owned()),
        _ => mismatch(what, "like \"#1a2b3c\"", value),
    }
}

/// The values of `keys` in a table. Any other key is an error, so that a typo is not mistaken for an omitted field.
pub fn fields<V: RulesValue, const COUNT: usize>(what: &str, value: V, keys: [&str; COUNT]) -> Result<[V; COUNT]> {
    let mut found = [const { V::NIL }; COUNT];
    table(what, value)?.for_each_entry(|key, value| {
        let index = key.as_text().and_then(|key| keys.iter().position(|&known| known == &*key));
        let Some(index) = index else {
            return refuse(format_args!(
                "{what} may have {}, but one of its keys is {}",
                keys.join(", "),
                key.describe()
            ));
        };
        found[index] = value;
        Ok(())
    })?;
    Ok(found)
}

/// Reads a table whose keys are the names of a game's sides. `read` gets nil for a side that is left out.
pub fn by_side<V: RulesValue, T>(
    what: &str,
    value: V,
    side_count: usize,
    mut read: impl FnMut(Side, V) -> Result<T>,
) -> Result<BySide<T>> {
    let mut found = BySide::from_fn(side_count, |_| V::NIL);
    table(what, value)?.for_each_entry(|key, value| {
        found[side(format_args!("each key of {what}"), &key, side_count)?] = value;
        Ok(())
    })?;
    found.sides().zip(found).map(|(side, value)| read(side, value)).collect()
}

/// Reads the name of one of a game's sides.
pub fn side(what: impl Display, value: &impl RulesValue, side_count: usize) -> Result<Side> {
    if let Some(side) = value.as_text().and_then(|name| Side::named(&name)).filter(|side| side.index() < side_count) {
        return Ok(side);
    }
    let names: Vec<_> = Side::first(side_count).map(|side| quoted(side.name())).collect();
    mismatch(&what.to_string(), &format!("one of this game's sides ({})", names.join(", ")), value)
}

pub fn list<V: RulesValue, T>(
    what: &str,
    value: V,
    max_items: usize,
    mut read: impl FnMut(V) -> Result<T>,
) -> Result<Vec<T>> {
    let Some(length) = value.list_length() else { return mismatch(what, "a list", &value) };
    if length > max_items {
        return refuse(format_args!("{what} has {length} items, which is over the limit of {max_items}"));
    }
    let mut items = Vec::with_capacity(length);
    value.for_each_entry(|key, item| {
        let Some(index) = as_count(&key).filter(|key| (1..=length).contains(key)) else {
            return refuse(format_args!(
                "{what} must be a list from 1 with no gaps, but has the key {}",
                key.describe()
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

pub fn optional<V: RulesValue, T>(value: V, read: impl FnOnce(V) -> Result<T>) -> Result<Option<T>> {
    if value.is_nil() { Ok(None) } else { read(value).map(Some) }
}

/// Reads a string of one line.
pub fn text(what: &str, value: &impl RulesValue, max_bytes: usize) -> Result<String> {
    let Some(text) = value.as_text() else {
        return mismatch(what, "a string", value);
    };
    if text.len() > max_bytes || text.contains(is_unprintable) {
        return mismatch(what, &format!("one line of up to {max_bytes} bytes"), value);
    }
    Ok(text.to_owned())
}

/// Reads a string of one line, or a whole number as its digits.
pub fn text_or_whole(what: &str, value: &impl RulesValue, max_bytes: usize) -> Result<String> {
    match as_whole(value) {
        Some(number) => Ok(number.to_string()),
        None => text(what, value, max_bytes),
    }
}

pub fn whole(what: &str, value: &impl RulesValue) -> Result<i32> {
    match as_whole(value) {
        Some(number) => Ok(number),
        None => mismatch(what, "a whole number", value),
    }
}

pub fn as_whole(value: &impl RulesValue) -> Option<i32> {
    let number = value.as_number()?;
    (f64::from(number as i32) == number).then_some(number as i32)
}

/// A whole number that is not negative.
pub fn as_count(value: &impl RulesValue) -> Option<usize> {
    as_whole(value)?.try_into().ok()
}

pub fn point(what: &str, value: &impl RulesValue) -> Result<Point> {
    match value.as_text().and_then(|text| Point::parse(&text)) {
        Some(point) => Ok(point),
        None => mismatch(what, "a point such as \"a1\"", value),
    }
}
