//! Splits a program's output into lines.

use bytes::{Buf, BytesMut};

use crate::text;

pub const MAX_LINE_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Silence {
    /// Its lines are used up, and its output has ended.
    Ended,
    LineTooLong,
    /// More blank lines in a row than the longest line could hold.
    OnlyBlanks,
}

#[derive(Default)]
pub struct Lines {
    pub unread: BytesMut,
    pub has_ended: bool,
    /// How much of `unread` is known to hold no line end.
    searched: usize,
    /// What has been skipped since the last line that was not blank.
    blank_bytes: usize,
}

impl Lines {
    pub fn discard(&mut self) {
        self.unread.clear();
        (self.searched, self.blank_bytes) = (0, 0);
    }

    /// The next line that is not blank, trimmed. `None` if more must be read first.
    pub fn next(&mut self) -> Option<Result<String, Silence>> {
        loop {
            let blanks = self.unread.len() - self.unread.trim_ascii_start().len();
            self.unread.advance(blanks);
            self.blank_bytes += blanks;
            if self.blank_bytes > MAX_LINE_BYTES {
                return Some(Err(Silence::OnlyBlanks));
            }
            let found = self.unread[self.searched..].iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            self.searched = found.map_or(self.unread.len(), |offset| self.searched + offset);
            if self.searched > MAX_LINE_BYTES {
                return Some(Err(Silence::LineTooLong));
            }
            if found.is_none() && (self.unread.is_empty() || !self.has_ended) {
                return self.has_ended.then_some(Err(Silence::Ended));
            }
            let length = std::mem::take(&mut self.searched);
            let line = text::from_bytes(&self.unread[..length]).trim_start_matches('\u{feff}').trim().to_owned();
            self.unread.advance(length + usize::from(found.is_some()));
            self.blank_bytes += length;
            if !line.is_empty() {
                self.blank_bytes = 0;
                return Some(Ok(line));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_the_same_however_the_bytes_arrive() {
        let output = "\u{feff}a1\r\n\n \t\n b2 \rc3".as_bytes();
        for size in 1..=output.len() {
            let (mut lines, mut read) = (Lines::default(), Vec::new());
            for chunk in output.chunks(size) {
                lines.unread.extend_from_slice(chunk);
                read.extend(std::iter::from_fn(|| lines.next()).map(Result::unwrap));
            }
            assert_eq!(read, ["a1", "b2"]);
            lines.has_ended = true;
            assert_eq!([lines.next(), lines.next()], [Some(Ok("c3".into())), Some(Err(Silence::Ended))]);
        }
    }
}
