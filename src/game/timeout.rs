//! Explains a turn that ran out of time.

use std::time::Duration;

use super::{EndReason, Notes, PlayerFailure, State};
use crate::rules::Side;
use crate::text;

/// The forfeit of a side that has made no move within `limit`. If its bot has reported an error, that is the cause.
pub(super) fn explain(
    state: &State,
    side: Side,
    limit: Duration,
    notes: Option<&Notes>,
    has_moved: bool,
) -> (EndReason, PlayerFailure) {
    let per_move = state.setup.time_control_of(side).move_timeout;
    let ran_out_of_clock = state.clocks[side].is_some_and(|clock| per_move.is_none_or(|limit| clock < limit));
    let (detail, scope) = if ran_out_of_clock { ("clock", " left on its clock") } else { ("move_timeout", " allowed") };

    let advice = notes.map(Notes::advice).unwrap_or_default();
    let explanation = advice.explain_timeout(notes.and_then(Notes::record_timeout), has_moved);
    let no_move = format!("no move in the {}{scope}{explanation}", text::duration(limit));
    match advice.reported_error {
        Some(PlayerFailure { detail, why }) => {
            (EndReason::PlayerFailed, PlayerFailure { detail, why: format!("{why}, and then made {no_move}") })
        }
        None => (EndReason::Timeout, PlayerFailure { detail, why: format!("ran out of time, with {no_move}") }),
    }
}
