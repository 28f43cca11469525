//! Collects the openings of one file, and its problems, within limits.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::config::{Error, Result};
use crate::rules::{OpeningLine, Rules};
use crate::runner::OpeningList;
use crate::text;

const MAX_FILE_BYTES: u64 = 256 << 20;
const MAX_OPENINGS: usize = 5_000_000;

/// Reading stops after this many, since the wrong kind of file has one on each line.
const MAX_PROBLEMS: usize = 20;

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let cannot_read = |error| Error(format!("cannot read {}: {error}", path.display()));
    let too_big = || {
        Error(format!(
            "{} is over {}, the limit for a book; use a part of it",
            path.display(),
            text::bytes(MAX_FILE_BYTES)
        ))
    };
    let file = File::open(path).map_err(cannot_read)?;
    let length = file.metadata().map_err(cannot_read)?.len();
    if length > MAX_FILE_BYTES {
        return Err(too_big());
    }
    // A pipe has no length.
    let mut bytes = Vec::with_capacity(length as usize);
    if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(cannot_read)? as u64 > MAX_FILE_BYTES {
        return Err(too_big());
    }

    const ARCHIVE_STARTS: [&[u8]; 5] = [b"PK\x03\x04", b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"];
    if ARCHIVE_STARTS.iter().any(|start| bytes.starts_with(start)) {
        return Err(Error(format!("{} is compressed; unpack it first", path.display())));
    }
    let is_utf16 = encoding_rs::Encoding::for_bom(&bytes).is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8);
    if !is_utf16 && bytes.iter().take(256).any(|&byte| byte == 0) {
        return Err(Error(format!(
            "{} is not UTF-8 text; a binary book, such as Polyglot's, cannot be used",
            path.display()
        )));
    }
    Ok(bytes)
}

/// A line may end in LF, CRLF or CR. The first is number 1. Outer white space is left out.
pub fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    // Files that were joined keep their byte order marks, and DOS ended a file with Ctrl-Z.
    let is_padding = |c: char| c.is_whitespace() || c == '\u{feff}' || c == '\x1a';
    let lines = text.split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r'));
    (1..).zip(lines.map(move |line| line.trim_matches(is_padding)))
}

pub struct BookBuilder<'a> {
    path: &'a Path,
    openings: OpeningList,
    problems: Vec<String>,
}

impl<'a> BookBuilder<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self { path, openings: OpeningList::default(), problems: Vec::new() }
    }

    /// For a `text` with an opening on each line. Refuses too many before any is checked.
    pub fn for_lines(path: &'a Path, text: &str) -> Result<Self> {
        let book = Self::new(path);
        let mut lines = numbered_lines(text).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        if lines.nth(MAX_OPENINGS).is_some() { Err(book.too_many()) } else { Ok(book) }
    }

    pub fn add(&mut self, opening: &OpeningLine) -> Result {
        if self.openings.len() == MAX_OPENINGS {
            return Err(self.too_many());
        }
        self.openings.push(opening);
        Ok(())
    }

    /// Fails once there are too many problems to go on.
    pub fn report(&mut self, line_number: usize, why: &str) -> Result {
        let path = self.path.display();
        if self.problems.len() == MAX_PROBLEMS {
            let shown = self.problems.join("\n");
            return Err(Error(format!("{shown}\n{path} has more problems, from line {line_number} on")));
        }
        self.problems.push(format!("{path}:{line_number}: {why}"));
        Ok(())
    }

    pub fn finish(mut self, rules: &Rules) -> Result<OpeningList> {
        if !self.problems.is_empty() {
            return Err(Error(self.problems.join("\n")));
        }
        if self.openings.is_empty() {
            return Err(Error(format!("{} holds no opening", self.path.display())));
        }
        // A script's openings were played with its usual number of sides, which the plan may not have.
        self.openings.is_checked = rules.compiled().is_some();
        Ok(self.openings)
    }

    fn too_many(&self) -> Error {
        Error(format!(
            "{} has over {MAX_OPENINGS} openings, the limit for a book; use a part of it",
            self.path.display()
        ))
    }
}
