//! The end of what a bot wrote to stderr, and in which turn it wrote each part.

use std::collections::VecDeque;

use crate::text;

const MAX_BYTES: usize = 4096;
const MAX_TURNS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StderrTail {
    pub text: String,
    /// In order. Each starts at a character of `text`.
    pub turns: Vec<StderrTurn>,
}

/// What follows `start`, up to the next turn's, was written during the turn at `ply` or after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StderrTurn {
    pub ply: u32,
    pub start: u32,
}

/// Keeps the last bytes that are appended.
#[derive(Debug, Default)]
pub(super) struct StderrBuffer {
    bytes: VecDeque<u8>,
    /// How many bytes came before `bytes`.
    dropped: usize,
    /// For each turn that has any of the bytes: its ply, and how many bytes came before its first.
    turns: VecDeque<(u32, usize)>,
    pub current_ply: Option<u32>,
}

impl StderrTail {
    /// For a tail that a caller sent. Turns that are out of order, or do not start at a character, are left out.
    pub fn checked(text: String, sent: impl DoubleEndedIterator<Item = StderrTurn>) -> Self {
        let mut end = text.len();
        let mut turns = Vec::new();
        for turn in sent.rev().take(MAX_TURNS) {
            let start = turn.start as usize;
            if start < end && text.is_char_boundary(start) {
                turns.push(turn);
                end = start;
            }
        }
        turns.reverse();
        Self { text, turns }
    }

    /// Its end, of at most `max_bytes`.
    pub fn last_bytes(&self, max_bytes: usize) -> Self {
        let cut = self.text.ceil_char_boundary(self.text.len().saturating_sub(max_bytes));
        let moved = |turn: &StderrTurn| StderrTurn { start: turn.start.saturating_sub(cut as u32), ..*turn };
        Self::checked(self.text[cut..].into(), self.turns.iter().map(moved))
    }
}

impl StderrBuffer {
    pub fn append(&mut self, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        if let Some(ply) = self.current_ply
            && self.turns.back().is_none_or(|&(latest, _)| latest != ply)
        {
            if self.turns.len() == MAX_TURNS {
                self.turns.pop_front();
            }
            self.turns.push_back((ply, self.dropped + self.bytes.len()));
        }
        let kept = &bytes[bytes.len().saturating_sub(MAX_BYTES)..];
        let excess = (self.bytes.len() + kept.len()).saturating_sub(MAX_BYTES);
        self.dropped += excess + bytes.len() - kept.len();
        self.bytes.drain(..excess);
        self.bytes.extend(kept);
    }

    pub fn append_tail(&mut self, tail: &StderrTail) {
        let mut start = 0;
        for turn in &tail.turns {
            self.append(tail.text.as_bytes().get(start..turn.start as usize).unwrap_or_default());
            self.current_ply = Some(turn.ply);
            start = turn.start as usize;
        }
        self.append(tail.text.as_bytes().get(start..).unwrap_or_default());
    }

    pub fn tail(&mut self) -> StderrTail {
        let bytes = self.bytes.make_contiguous();
        let mut tail = StderrTail::default();
        let mut done = 0;
        for &(ply, start) in &self.turns {
            let start = start.saturating_sub(self.dropped);
            tail.text += &text::from_bytes(&bytes[done..start]);
            tail.turns.push(StderrTurn { ply, start: tail.text.len() as u32 });
            done = start;
        }
        tail.text += &text::from_bytes(&bytes[done..]);
        // Escapes are longer than the bytes that they stand for.
        tail.last_bytes(MAX_BYTES)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turns_of(tail: &StderrTail) -> Vec<(u32, u32)> {
        tail.turns.iter().map(|turn| (turn.ply, turn.start)).collect()
    }

    #[test]
    fn each_turn_keeps_its_place_as_the_start_is_cut_off() {
        let mut buffer = StderrBuffer::default();
        buffer.append(b"banner");
        for (ply, bytes) in [(0, &b"\xff"[..]), (2, b""), (4, b"fo"), (4, b"ur")] {
            buffer.current_ply = Some(ply);
            buffer.append(bytes);
        }
        assert_eq!(buffer.tail().text, r"banner\xfffour");
        assert_eq!(turns_of(&buffer.tail()), [(0, 6), (4, 10)]);

        buffer.current_ply = Some(6);
        buffer.append(&[b'.'; MAX_BYTES - 2]);
        assert!(buffer.tail().text.starts_with("ur."));
        assert_eq!(turns_of(&buffer.tail()), [(4, 0), (6, 2)]);

        for ply in 7..1000 {
            buffer.current_ply = Some(ply);
            buffer.append(b"x");
        }
        assert_eq!(turns_of(&buffer.tail())[..1], [(800, (MAX_BYTES - MAX_TURNS) as u32)]);
    }

    #[test]
    fn a_callers_turns_are_kept_only_if_they_fit_the_text() {
        let sent =
            [(0, 3), (1, 0), (2, 2), (3, 3), (4, 4), (5, u32::MAX)].map(|(ply, start)| StderrTurn { ply, start });
        assert_eq!(turns_of(&StderrTail::checked("aéb".into(), sent.into_iter())), [(1, 0), (3, 3)]);
    }
}
