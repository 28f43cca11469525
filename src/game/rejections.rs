//! Each side's rejected moves: how many it may still take back, and what it is told.

use std::sync::Arc;

use super::{Advice, Rejection, Setup};
use crate::rules::{MAX_FREE_TEXT_BYTES, MoveError, MoveFault, Position, Side};
use crate::text;

/// In a challenge, a side whose rejected moves take this many bytes in a store gets no more takebacks.
const MAX_REJECTED_BYTES: usize = 40 * 1024;

/// Has an entry for each side that has had a move rejected.
#[derive(Default)]
pub(super) struct Rejections(Box<[RejectedMoves]>);

struct RejectedMoves {
    count: u32,
    /// Their total size in a store.
    bytes: usize,
    latest_ply: u32,
    /// Whether more than one move was rejected at `latest_ply`.
    is_repeated: bool,
    latest: Arc<Rejection>,
}

/// What follows from one bad move.
pub(super) struct Ruling {
    pub rejection: Arc<Rejection>,
    /// If the move loses: the outcome's detail, and the rest of the sentence "alice (X) ...".
    pub forfeit: Option<(&'static str, String)>,
}

impl Rejections {
    pub fn add(&mut self, rejection: Arc<Rejection>, ply: u32, bytes: usize) {
        let earlier = self.of(rejection.side);
        let all = RejectedMoves {
            count: earlier.map_or(0, |earlier| earlier.count) + 1,
            bytes: earlier.map_or(0, |earlier| earlier.bytes) + bytes,
            latest_ply: ply,
            is_repeated: earlier.is_some_and(|earlier| earlier.latest_ply == ply),
            latest: rejection,
        };
        let mut entries = std::mem::take(&mut self.0).into_vec();
        entries.retain(|entry| entry.latest.side != all.latest.side);
        entries.push(all);
        self.0 = entries.into();
    }

    /// Whether the side has had several moves rejected at `ply`.
    pub fn are_repeated(&self, side: Side, ply: u32) -> bool {
        self.of(side).is_some_and(|rejected| rejected.is_repeated && rejected.latest_ply == ply)
    }

    /// The side's latest rejection, if it was of this same text at this ply.
    pub fn of_same_move(&self, position: &Position, side: Side, text: &str, ply: u32) -> Option<&Arc<Rejection>> {
        let latest = &self.of(side).filter(|rejected| rejected.latest_ply == ply)?.latest;
        let has_free_text = position.terms().kind.has_free_text;
        let kept = kept_text(text, has_free_text).trim();
        let is_same = if has_free_text {
            latest.text.trim() == kept
        } else {
            // Cutting can make the overlong text that was rejected look like a legal move.
            latest.text.trim().eq_ignore_ascii_case(kept) && position.at(ply).parse_for(side, text).is_err()
        };
        is_same.then_some(latest)
    }

    /// A bad move loses the game unless `side` has a takeback left.
    pub fn rule_on(&self, setup: &Setup, side: Side, sent: &str, error: MoveError, advice: Advice) -> Ruling {
        let has_free_text = setup.kind().has_free_text;
        let (detail, mut action) = match error.fault {
            MoveFault::Illegal if has_free_text => ("illegal", format!("played {}, {}", text::quoted(sent), error.why)),
            MoveFault::Illegal => {
                let start = text::cut(sent.trim_start(), Rejection::MAX_TEXT_BYTES);
                let canonical = start.to_ascii_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
                ("illegal", format!("played {}, {}", text::printable(&canonical), error.why))
            }
            MoveFault::Malformed => {
                let advice = advice.on_malformed.map(|advice| format!("; {advice}")).unwrap_or_default();
                ("malformed", format!("sent {}, {}{advice}", text::quoted(sent), error.why))
            }
        };

        let mut takebacks = setup.takebacks(side);
        if let Some(earlier) = self.of(side) {
            takebacks = takebacks.saturating_sub(earlier.count);
            if setup.challenger().is_some() && earlier.bytes >= MAX_REJECTED_BYTES {
                takebacks = 0;
                action += "; a challenge has no room for more illegal moves";
            }
        }

        let consequence = match takebacks {
            0 => "this loses the game".into(),
            1 => "try again, but the next illegal move loses".into(),
            _ => format!("try again ({} more may be taken back)", takebacks - 1),
        };
        let rejection = Arc::new(Rejection {
            side,
            fault: error.fault,
            text: kept_text(sent, has_free_text).to_owned(),
            message: format!("{} {action}; {consequence}", setup.who(side)),
        });
        Ruling { rejection, forfeit: (takebacks == 0).then_some((detail, action)) }
    }

    fn of(&self, side: Side) -> Option<&RejectedMoves> {
        self.0.iter().find(|rejected| rejected.latest.side == side)
    }
}

fn kept_text(sent: &str, is_free_text: bool) -> &str {
    if is_free_text {
        // A whole character more than a move may have, so that no overlong text is cut to a legal one.
        text::cut(sent.trim(), MAX_FREE_TEXT_BYTES + char::MAX.len_utf8())
    } else {
        text::cut(sent, Rejection::MAX_TEXT_BYTES)
    }
}
