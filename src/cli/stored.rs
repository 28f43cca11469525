//! Reads a store that a server or a tournament may be using.

use std::io::{self, Write};
use std::path::Path;

use super::{Error, Result};
use crate::game::{GameId, Record};
use crate::node::StartError;
use crate::store::{self, Reader, Walk};
use crate::text::printable;

pub struct Stored<'a> {
    path: &'a Path,
    pub reader: Reader,
}

impl<'a> Stored<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        Ok(Self { path, reader: Reader::open(path).map_err(|error| StartError::Store(path.into(), error))? })
    }

    pub fn explain(&self, error: store::Error) -> Error {
        StartError::Store(self.path.into(), error).into()
    }

    pub fn game(&self, id: GameId) -> Result<Record> {
        let record = self.reader.game(id).map_err(|error| self.explain(error))?;
        record.ok_or_else(|| Error::Failed(format!("{} has no game {id}", self.path.display())))
    }

    /// Gives `take` at most `limit` games, and returns whether there are more. One that is damaged is
    /// passed over with a warning, and makes this fail once the rest have been given.
    pub fn each_game(&self, mut walk: Walk, limit: u64, mut take: impl FnMut(&Record) -> Result) -> Result<bool> {
        let (mut taken, mut skipped, mut has_more) = (0, 0_u64, false);
        while !has_more && let Some(page) = self.reader.next_page(&mut walk).map_err(|error| self.explain(error))? {
            for (id, record) in page {
                match record {
                    _ if taken == limit => has_more = true,
                    Ok(record) => {
                        take(&record)?;
                        taken += 1;
                    }
                    Err(error) => {
                        skipped += 1;
                        let why = printable(&error.to_string()).into_owned();
                        let _ = writeln!(io::stderr(), "warning: game {id} is left out, since the store {why}");
                    }
                }
            }
        }
        if skipped == 0 {
            Ok(has_more)
        } else {
            Err(Error::Failed(format!("{skipped} of the games could not be read")))
        }
    }
}
