//! What a script's `view` returns, in the form in which a game keeps it.

use std::num::NonZero;
use std::sync::Arc;

use crate::rules::drawing::Drawing;
use crate::rules::{Board, BySide, Point, Side};

/// A compact form of a [`Board`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ScriptView {
    /// Each row ends with a newline.
    pub rows: Box<str>,
    pub labels: Box<[(Point, Box<str>)]>,
    pub lines: Arc<[(Point, Point)]>,
    pub scores: Option<Box<BySide<i32>>>,
    pub drawing: Option<Arc<Drawing>>,
}

impl ScriptView {
    pub fn board(&self) -> Board {
        Board {
            rows: self.rows.lines().map(Into::into).collect(),
            hands: None,
            labels: self.labels.iter().map(|(point, text)| (*point, text.to_string())).collect(),
            lines: self.lines.to_vec(),
            scores: self.scores.as_deref().cloned(),
            drawing: self.drawing.clone(),
        }
    }

    /// How far the side's score is above the best of the others'.
    pub(super) fn lead_of(&self, side: Side) -> f64 {
        let Some(scores) = &self.scores else { return 0.0 };
        let best_other = scores.entries().filter(|&(other, _)| other != side).map(|(_, &score)| score).max();
        f64::from(scores[side]) - f64::from(best_other.unwrap_or(0))
    }

    /// Shares the lines and the drawing with `earlier` where they are the same. Returns the size of the rest.
    pub(super) fn share_with(&mut self, earlier: &Self) -> usize {
        let mut bytes = self.rows.len() + size_of_val(&*self.labels);
        if self.lines == earlier.lines {
            self.lines = earlier.lines.clone();
        } else {
            bytes += size_of_val(&*self.lines);
        }
        if self.drawing == earlier.drawing {
            self.drawing.clone_from(&earlier.drawing);
        } else if let Some(drawing) = &self.drawing {
            bytes += drawing.bytes();
        }
        bytes
    }
}

/// A hash of all that a rules program has said of a position.
pub type ReplyDigest = NonZero<u64>;

/// The views of one position.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FrameViews {
    pub public: ScriptView,
    /// Only in a hidden game.
    pub private: Option<Box<BySide<Arc<ScriptView>>>>,
    /// Only under a program, whose replay may differ in what no view shows.
    pub digest: Option<ReplyDigest>,
}

impl FrameViews {
    /// Shares what has not changed with `earlier`. Returns the size of the rest.
    pub(super) fn share_with(&mut self, earlier: &Self) -> usize {
        let mut bytes = self.public.share_with(&earlier.public);
        let (Some(private), Some(earlier)) = (&mut self.private, &earlier.private) else { return bytes };
        for (side, earlier) in earlier.entries().take(private.side_count()) {
            if private[side] == *earlier {
                private[side] = earlier.clone();
            } else {
                bytes += Arc::make_mut(&mut private[side]).share_with(earlier);
            }
        }
        bytes
    }
}
