//! The log of results: the finished games, numbered in the order in which readers can first see them.
//!
//! A back end only reads a stretch of that log. This file decides whether a cursor may go on from there.

use std::collections::VecDeque;
use std::fmt;
use std::str::FromStr;

use crate::error::Error;
use crate::game::GameId;

/// How many rows one scan reads, the cursor's own included.
pub const RESULTS_PER_SCAN: usize = 256;

/// The hexadecimal digits of each field of a cursor.
const FIELD_DIGITS: usize = 16;

/// A position in a log of results. Callers keep its text, so every later release must read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResultCursor {
    log_id: i64,
    /// The last result that the reader has passed. 0 is before the first.
    pub number: i64,
    /// That result's stamp.
    stamp: i64,
    /// The generation of the latest pruning that had deleted any later result when the cursor was made, or 0. The
    /// reader never could have had those results, or has accepted their loss.
    generation: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct ResultRow {
    pub number: i64,
    /// Random. After a restore, a number is used again, but with another stamp.
    pub stamp: i64,
    pub game: GameId,
    pub matches_filter: bool,
}

/// The highest result that one pruning deleted. A mark is dropped once a later pruning has gone higher.
///
/// One mark is not enough, since a tournament's games are kept for longer than the games around them.
#[derive(Clone, Copy, Debug)]
pub struct PruningMark {
    /// Counts the prunings from 1.
    pub generation: i64,
    pub number: i64,
    pub stamp: i64,
}

/// A consistent view of a log of results, from some number on.
#[derive(Debug)]
pub struct ResultScan {
    /// Random, and fixed when the log is made.
    pub log_id: i64,
    /// The id of the log that this one has continued since an import.
    pub imported_log_id: Option<i64>,
    pub prunings: Vec<PruningMark>,
    /// In order.
    pub rows: Vec<ResultRow>,
    /// Whether any game that had finished before the scan may be beyond `rows`.
    pub has_more: bool,
}

/// The matching results that follow a cursor.
#[derive(Debug)]
pub struct ResultBatch {
    pub start: ResultCursor,
    pub games: VecDeque<(ResultCursor, GameId)>,
    /// Also past the games that do not match.
    pub end: ResultCursor,
    /// The highest number that the scan has seen, of a result that is kept or not.
    pub highest_number: i64,
    pub has_more: bool,
}

impl ResultScan {
    /// The scan must have started at the cursor's number, or at 0 for no cursor.
    pub fn after(&self, cursor: Option<ResultCursor>) -> Result<ResultBatch, Error> {
        let start = match cursor {
            Some(cursor) => {
                self.check(cursor)?;
                self.cursor_at(cursor.number, cursor.stamp)
            }
            None => self.cursor_at(0, 0),
        };
        Ok(self.batch_from(start))
    }

    /// Like [`Self::after`], but goes on from a cursor that has expired.
    pub fn after_any_gap(&self, cursor: Option<ResultCursor>) -> Result<ResultBatch, Error> {
        let expired = match (self.after(cursor), cursor) {
            (Err(Error::CursorExpired), Some(cursor)) => cursor,
            (batch, _) => return batch,
        };
        let mut batch = self.batch_from(expired);
        // With no later result to move to, the cursor moves to the last that was deleted.
        if batch.end == expired
            && let Some(mark) = self.prunings.iter().max_by_key(|mark| mark.number)
        {
            batch.end = self.cursor_at(mark.number, mark.stamp);
        }
        Ok(batch)
    }

    fn batch_from(&self, start: ResultCursor) -> ResultBatch {
        let mut games = VecDeque::new();
        let mut end = start;
        for row in self.rows.iter().filter(|row| row.number > start.number) {
            end = self.cursor_at(row.number, row.stamp);
            if row.matches_filter {
                games.push_back((end, row.game));
            }
        }
        let highest_number = self.prunings.iter().map(|mark| mark.number).fold(end.number, i64::max);
        ResultBatch { start, games, end, highest_number, has_more: self.has_more }
    }

    fn check(&self, cursor: ResultCursor) -> Result<(), Error> {
        let is_this_log = cursor.log_id == self.log_id || Some(cursor.log_id) == self.imported_log_id;
        let stamp = self.stamp_of(cursor.number);
        let has_diverged =
            stamp.is_some_and(|stamp| stamp != cursor.stamp) || cursor.generation > self.latest_pruning_beyond(0);
        if !is_this_log || has_diverged {
            return Err(Error::CursorUnknown);
        }
        if self.latest_pruning_beyond(cursor.number) > cursor.generation {
            return Err(Error::CursorExpired);
        }
        // Had its result been pruned, that pruning would have a mark there or beyond.
        if stamp.is_none() {
            return Err(Error::CursorUnknown);
        }
        Ok(())
    }

    fn stamp_of(&self, number: i64) -> Option<i64> {
        if number == 0 {
            return Some(0);
        }
        match self.rows.first() {
            Some(row) if row.number == number => Some(row.stamp),
            _ => self.prunings.iter().find(|mark| mark.number == number).map(|mark| mark.stamp),
        }
    }

    /// The generation of the latest pruning that deleted a result after `number`, or 0.
    fn latest_pruning_beyond(&self, number: i64) -> i64 {
        self.prunings.iter().filter(|mark| mark.number > number).map(|mark| mark.generation).max().unwrap_or(0)
    }

    fn cursor_at(&self, number: i64, stamp: i64) -> ResultCursor {
        ResultCursor { log_id: self.log_id, number, stamp, generation: self.latest_pruning_beyond(number) }
    }
}

impl fmt::Display for ResultCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for field in [self.log_id, self.number, self.stamp, self.generation] {
            write!(f, "{field:0FIELD_DIGITS$x}")?;
        }
        Ok(())
    }
}

impl FromStr for ResultCursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.len() != 4 * FIELD_DIGITS || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(Error::CursorMalformed);
        }
        let field = |index: usize| match u64::from_str_radix(&text[index * FIELD_DIGITS..][..FIELD_DIGITS], 16) {
            Ok(value) => Ok(value.cast_signed()),
            Err(_) => Err(Error::CursorMalformed),
        };
        let cursor = Self { log_id: field(0)?, number: field(1)?, stamp: field(2)?, generation: field(3)? };
        if cursor.number < 0 || cursor.generation < 0 {
            return Err(Error::CursorMalformed);
        }
        Ok(cursor)
    }
}
