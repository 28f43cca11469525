//! Serializes a script's state, to keep it in memory between moves. The bytes are never written to a store.

use std::ffi::c_void;

use foldhash::HashMap;
use mlua::{Lua, Result, Table, Value};

use super::luau_values::refuse;
use super::values::RulesValue;

const MAX_STATE_BYTES: usize = 64 * 1024;
const MAX_DEPTH: usize = 32;

// Each value starts with one of these tags.
const FALSE: u8 = 0;
const TRUE: u8 = 1;
const NUMBER: u8 = 2;
const STRING: u8 = 3;
/// Followed by the list items; then, if there are other keys, by [`KEYED`] and each key and value; then by [`END`].
const TABLE: u8 = 4;
const KEYED: u8 = 5;
const END: u8 = 6;
/// A reference to an earlier table, followed by its number. Tables are numbered in the order in which they start.
const SHARED: u8 = 7;
/// Like [`TABLE`], for a table that contains itself, and so must be created before its items.
const CYCLIC_TABLE: u8 = 8;
/// This tag is the number 0, and each later tag is the next whole number.
const ZERO: u8 = 9;

pub fn pack(state: &Value) -> Result<Box<[u8]>> {
    let mut packer = Packer { bytes: Vec::with_capacity(256), tables: HashMap::default() };
    packer.value(state, 0)?;
    Ok(packer.bytes.into())
}

struct Packer {
    bytes: Vec<u8>,
    /// The tables seen so far, by address.
    tables: HashMap<*const c_void, SeenTable>,
}

struct SeenTable {
    number: u16,
    /// The offset of the table's tag, while the table is still being written.
    open_at: Option<usize>,
}

impl Packer {
    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        match value {
            Value::Boolean(flag) => self.bytes.push(if *flag { TRUE } else { FALSE }),
            Value::Integer(number) => match u8::try_from(*number).ok().and_then(|small| small.checked_add(ZERO)) {
                Some(tag) => self.bytes.push(tag),
                None => self.number(*number as f64),
            },
            Value::Number(number) => self.number(*number),
            Value::String(text) => {
                let text = text.as_bytes();
                check_size(text.len() + 1)?;
                self.bytes.push(STRING);
                self.bytes.extend((text.len() as u16).to_le_bytes());
                self.bytes.extend_from_slice(&text);
            }
            Value::Table(table) => self.table(table, depth)?,
            other => {
                let allowed = "booleans, numbers, strings and tables of those";
                return refuse(format_args!("the state may hold only {allowed}, not {}", other.describe()));
            }
        }
        check_size(self.bytes.len())
    }

    fn number(&mut self, number: f64) {
        self.bytes.push(NUMBER);
        self.bytes.extend(number.to_le_bytes());
    }

    fn table(&mut self, table: &Table, depth: usize) -> Result<()> {
        let address = table.to_pointer();
        if let Some(seen) = self.tables.get(&address) {
            if let Some(tag) = seen.open_at {
                self.bytes[tag] = CYCLIC_TABLE;
            }
            self.bytes.push(SHARED);
            self.bytes.extend(seen.number.to_le_bytes());
            return Ok(());
        }
        if depth == MAX_DEPTH {
            return refuse(format_args!("the state has tables over {MAX_DEPTH} deep"));
        }
        if table.has_metatable() {
            return refuse("the state has a table with a metatable, which would not last until the next move");
        }

        // Each table takes two bytes or more, so the limit on size keeps the number in range.
        let number = self.tables.len() as u16;
        self.tables.insert(address, SeenTable { number, open_at: Some(self.bytes.len()) });
        self.bytes.push(TABLE);
        // `None` once the list items have ended.
        let mut next_index = Some(1);
        table.for_each(|key: Value, value: Value| {
            if let Some(index) = next_index
                && key.as_usize() == Some(index)
            {
                next_index = Some(index + 1);
            } else if key.is_table() {
                return refuse("the state has a table as a key, which would not last until the next move");
            } else {
                if next_index.take().is_some() {
                    self.bytes.push(KEYED);
                }
                self.value(&key, depth + 1)?;
            }
            self.value(&value, depth + 1)
        })?;
        self.bytes.push(END);
        self.tables.insert(address, SeenTable { number, open_at: None });
        Ok(())
    }
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes <= MAX_STATE_BYTES {
        return Ok(());
    }
    refuse(format_args!("the state is over the limit of {} KiB", MAX_STATE_BYTES / 1024))
}

pub fn unpack(lua: &Lua, bytes: &[u8]) -> Result<Value> {
    Unpacker { lua, bytes, tables: Vec::new() }.value()
}

struct Unpacker<'a> {
    lua: &'a Lua,
    bytes: &'a [u8],
    /// Indexed by number. `None` for a table that has not been created yet.
    tables: Vec<Option<Table>>,
}

impl<'a> Unpacker<'a> {
    fn value(&mut self) -> Result<Value> {
        Ok(match self.array()? {
            [FALSE] => Value::Boolean(false),
            [TRUE] => Value::Boolean(true),
            [NUMBER] => Value::Number(f64::from_le_bytes(self.array()?)),
            [STRING] => {
                let length = u16::from_le_bytes(self.array()?);
                Value::String(self.lua.create_string(self.take(length.into())?)?)
            }
            [TABLE] => Value::Table(self.table(None)?),
            [CYCLIC_TABLE] => Value::Table(self.table(Some(self.lua.create_table()?))?),
            [SHARED] => {
                let number = u16::from_le_bytes(self.array()?);
                match self.tables.get(usize::from(number)) {
                    Some(Some(table)) => Value::Table(table.clone()),
                    _ => return refuse("the packed state names a table that it does not have"),
                }
            }
            [tag] => Value::Number(tag.saturating_sub(ZERO).into()),
        })
    }

    /// Reads a table's contents, into `existing` if the table has been created already.
    fn table(&mut self, existing: Option<Table>) -> Result<Table> {
        let number = self.tables.len();
        self.tables.push(existing.clone());
        let mut items = Vec::new();
        while !matches!(self.bytes, [KEYED | END, ..]) {
            items.push(self.value()?);
        }
        let table = match existing {
            Some(table) => {
                for item in items {
                    table.raw_push(item)?;
                }
                table
            }
            None => self.lua.create_sequence_from(items)?,
        };
        if self.array()? == [KEYED] {
            while !matches!(self.bytes, [END, ..]) {
                table.raw_set(self.value()?, self.value()?)?;
            }
            self.take(1)?;
        }
        self.tables[number] = Some(table.clone());
        Ok(table)
    }

    fn array<const COUNT: usize>(&mut self) -> Result<[u8; COUNT]> {
        self.take(COUNT)?.try_into().map_err(mlua::Error::runtime)
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        match self.bytes.split_off(..count) {
            Some(taken) => Ok(taken),
            None => refuse("the packed state is cut short"),
        }
    }
}
