//! Asks a game's script for a check or the next position, on the script's threads, and finds who is to blame if it fails.

use std::time::Duration;

use super::live_game::LiveGame;
use crate::error::Error;
use crate::game::{Blame, ScriptResult, ScriptTask};
use crate::rules::script::ScriptError;

/// How long a resumed game waits for its ladder or tournament to find it again.
const OWNER_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) enum ScriptAnswer {
    /// An error aborts the game.
    Result(Result<ScriptResult, ScriptError>),
    /// The player to blame has broken the script before, and so loses.
    Forfeit { blame: Blame, error: ScriptError },
}

/// Hands the task back with its answer.
pub(super) async fn ask(live_game: &LiveGame, task: ScriptTask) -> Result<(ScriptTask, ScriptAnswer), Error> {
    let setup = &live_game.setup;
    let Some(script) = setup.rules.script() else {
        // With no script, this fails at once.
        let result = task.run();
        return Ok((task, ScriptAnswer::Result(result)));
    };
    let (result, task) = script.move_pool.run(move || Ok((task.run(), task))).await?;
    let may_blame_a_player = setup.is_rated() && !setup.is_in_local_series();
    let error = match result {
        Err(error) if may_blame_a_player => error,
        result => return Ok((task, ScriptAnswer::Result(result))),
    };

    let opening_plies = setup.opening.len() as u32;
    let (blame, task) = script.search_pool.run(move || Ok((task.blame(opening_plies), task))).await?;
    let Some(blame) = blame else { return Ok((task, ScriptAnswer::Result(Err(error)))) };
    let faults = tokio::time::timeout(OWNER_TIMEOUT, live_game.wait_for(|state| state.script_faults.clone())).await;
    if let Ok(Some(faults)) = faults
        && !faults.forgive(&setup.entrants[blame.side].name, setup.id)
    {
        return Ok((task, ScriptAnswer::Forfeit { blame, error }));
    }
    Ok((task, ScriptAnswer::Result(Err(error))))
}
