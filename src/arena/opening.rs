//! Plays a new game's opening under a script, off the clock's thread.

use std::sync::Arc;
use std::time::Duration;

use super::request::GameRequest;
use crate::auth::CallerShares;
use crate::error::{Error, Limit};
use crate::rules::script::{Script, time_spent};
use crate::rules::{Deal, Opening, OpeningError, Position, Rules};

/// After this much time, an opening lets other callers' openings have the thread.
const TIME_SLICE: Duration = Duration::from_millis(5);

/// An opening that a script plays, a slice at a time.
struct ScriptedOpening {
    rules: Rules,
    side_count: usize,
    deal: Deal,
    moves: Vec<String>,
    payer: Option<Arc<CallerShares>>,
}

pub(super) async fn play_scripted(
    script: &Script,
    request: &GameRequest,
    deal: Deal,
    max_jobs: usize,
) -> Result<Result<Position, OpeningError>, Error> {
    // The start alone costs what a move does, and must not wait for anyone's long opening.
    let threads = if request.opening.is_empty() { &script.move_pool } else { &script.opening_pool };
    Limit::Jobs.check("moves that are waiting for this game's script", threads.pending_jobs(), max_jobs)?;
    let _admitted = match &request.shares {
        Some(shares) if !request.opening.is_empty() => Some(shares.admit_opening().await?),
        _ => None,
    };
    let opening = Arc::new(ScriptedOpening {
        rules: request.rules.clone(),
        side_count: request.players.len(),
        deal,
        moves: request.opening.moves.clone(),
        payer: request.shares.clone(),
    });
    let mut so_far = None;
    loop {
        let opening = opening.clone();
        match threads.run(move || Ok(opening.play_and_charge(so_far))).await? {
            Ok(position) if (position.ply() as usize) < request.opening.moves.len() => so_far = Some(position),
            played => return Ok(played),
        }
    }
}

impl ScriptedOpening {
    /// Charges on the script's thread, so that a caller who hangs up still pays.
    fn play_and_charge(&self, so_far: Option<Position>) -> Result<Position, OpeningError> {
        let began = time_spent();
        let played = self.play_until(so_far, began + TIME_SLICE);
        if let Some(shares) = &self.payer {
            shares.call_time.charge(time_spent().saturating_sub(began).as_micros() as usize);
        }
        played
    }

    fn play_until(&self, so_far: Option<Position>, end: Duration) -> Result<Position, OpeningError> {
        let mut position = match so_far {
            Some(position) => position,
            None => Position::deal(&self.rules, self.side_count, self.deal)?,
        };
        while (position.ply() as usize) < self.moves.len() {
            Opening::play_step(&mut position, &self.moves)?;
            if time_spent() >= end {
                break;
            }
        }
        Ok(position)
    }
}
