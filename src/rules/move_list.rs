//! The legal moves of a position as texts, so that a move can be checked without running a script.

use super::{Move, MoveError};
use crate::text::printable;

/// The only move of a side that has no other.
pub const PASS: &str = "pass";

pub const MAX_MOVE_BYTES: usize = 64;

/// For a move that a script checks, and does not list.
pub const MAX_FREE_TEXT_BYTES: usize = 4096;

const MOVES_IN_A_MESSAGE: usize = 12;

/// A list of legal moves, in which a [`Move`] is an index.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MoveList {
    /// All the texts in one allocation, to save memory: every idle game holds a list.
    texts: Box<str>,
    /// The offset in `texts` at which each move ends.
    ends: Box<[u32]>,
}

impl<T: AsRef<str>> FromIterator<T> for MoveList {
    fn from_iter<I: IntoIterator<Item = T>>(moves: I) -> Self {
        let mut texts = String::new();
        let moves = moves.into_iter().take(u16::MAX.into());
        let mut ends = Vec::with_capacity(moves.size_hint().0);
        for text in moves {
            texts += text.as_ref();
            ends.push(texts.len() as u32);
        }
        Self { texts: texts.into(), ends: ends.into() }
    }
}

impl MoveList {
    pub fn moves(&self) -> impl ExactSizeIterator<Item = Move> + use<> {
        (0..self.ends.len() as u16).map(Move)
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.moves().map(|legal| self.text(legal))
    }

    pub fn text(&self, Move(index): Move) -> &str {
        let end_of = |index: u16| self.ends.get(usize::from(index)).map_or(self.texts.len(), |&end| end as usize);
        let start = if index == 0 { 0 } else { end_of(index - 1) };
        &self.texts[start..end_of(index)]
    }

    /// Ignores letter case and extra white space.
    pub fn find(&self, text: &str) -> Result<Move, MoveError> {
        let text = normalize_spaces(text);
        self.moves().find(|&legal| self.text(legal).eq_ignore_ascii_case(&text)).ok_or_else(|| self.refuse(&text))
    }

    /// Text that looks like a move is illegal. Any other text, such as debug output, is malformed.
    fn refuse(&self, text: &str) -> MoveError {
        let shown: Vec<_> = self.texts().take(MOVES_IN_A_MESSAGE).map(printable).collect();
        let choice = match (&shown[..], self.ends.len() - shown.len()) {
            ([only], _) => format!("the only legal move is {only}"),
            (_, 0) => format!("the legal moves are {}", shown.join(", ")),
            (_, more) => format!("the legal moves are {} and {more} more", shown.join(", ")),
        };
        if self.looks_like_a_move(text) {
            MoveError::illegal(format!("but {choice}"))
        } else {
            MoveError::malformed(format!("which is no move here, where {choice}"))
        }
    }

    fn looks_like_a_move(&self, text: &str) -> bool {
        if text.is_empty() || text.len() > MAX_MOVE_BYTES {
            return false;
        }
        // A forced pass leaves no other move to compare with.
        let must_pass = &*self.texts == PASS;
        must_pass || text.eq_ignore_ascii_case(PASS) || self.texts().any(|legal| shape(legal) == shape(text))
    }
}

/// Trims `text`, and puts single spaces between its words.
pub fn normalize_spaces(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Replaces each letter with `a` and each number with `0`, so that `d3` and `Z10` have the same shape.
fn shape(text: &str) -> Vec<char> {
    let mut shape = Vec::new();
    for c in text.chars() {
        if c.is_alphabetic() {
            shape.push('a');
        } else if !c.is_ascii_digit() {
            shape.push(c);
        } else if shape.last() != Some(&'0') {
            shape.push('0');
        }
    }
    shape
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::MoveFault;

    #[test]
    fn find_ignores_case_and_spacing_and_tells_illegal_from_malformed() {
        let list: MoveList = ["Nf3", "d3", "take 10"].into_iter().collect();
        let found = |text| list.find(text).map(|legal| list.text(legal)).map_err(|error| error.fault);
        assert_eq!([" nF3 ", "TAKE \t10"].map(found), [Ok("Nf3"), Ok("take 10")]);
        assert_eq!(["z10", "take 2", "pass"].map(found), [Err(MoveFault::Illegal); 3]);
        assert_eq!(["", "3d", "thinking..."].map(found), [Err(MoveFault::Malformed); 3]);
        assert_eq!(list.find("a1").unwrap_err().why, "but the legal moves are Nf3, d3, take 10");
    }
}
