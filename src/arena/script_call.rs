//! Asks a game's script for a check or the next position, on the script's threads, and decides what follows if it fails.

use std::time::Duration;

use super::live_game::LiveGame;
use crate::error::Error;
use crate::game::{Blame, ScriptResult, ScriptTask};
use crate::rules::script::{Script, ScriptError};

/// How long a resumed game waits for its ladder or tournament to find it again.
const OWNER_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) enum ScriptAnswer {
    /// An error aborts the game.
    Result(Result<ScriptResult, ScriptError>),
    /// The error must not undo the game, which ends by forfeit.
    Forfeit { blame: Option<Blame>, error: ScriptError },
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
    match result {
        Err(error) if !task.is_a_replay() => Box::pin(rule_on_error(live_game, script, task, error)).await,
        result => Ok((task, ScriptAnswer::Result(result))),
    }
}

/// An error aborts the game, unless a player would gain by that. So it does not if a side has forfeited already, or if
/// the game is rated and the player to blame has been forgiven before.
async fn rule_on_error(
    live_game: &LiveGame,
    script: &Script,
    task: ScriptTask,
    error: ScriptError,
) -> Result<(ScriptTask, ScriptAnswer), Error> {
    let setup = &live_game.setup;
    let has_departures = live_game.read(|state| !state.game.state().departures().is_empty());
    let is_contested = setup.is_rated() && !setup.is_in_local_series();
    if !has_departures && !is_contested {
        return Ok((task, ScriptAnswer::Result(Err(error))));
    }

    let opening_plies = setup.opening.len() as u32;
    let (blame, task) = script.search_pool.run(move || Ok((task.blame(opening_plies), task))).await?;
    let stands = match &blame {
        _ if has_departures => true,
        Some(blame) => !is_forgiven(live_game, blame).await,
        None => false,
    };
    Ok((task, if stands { ScriptAnswer::Forfeit { blame, error } } else { ScriptAnswer::Result(Err(error)) }))
}

async fn is_forgiven(live_game: &LiveGame, blame: &Blame) -> bool {
    let setup = &live_game.setup;
    match tokio::time::timeout(OWNER_TIMEOUT, live_game.wait_for(|state| state.script_faults.clone())).await {
        Ok(Some(faults)) => faults.forgive(&setup.entrants[blame.side].name, setup.id),
        _ => true,
    }
}
