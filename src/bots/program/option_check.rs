//! Asks an engine whether it takes its options, before any game depends on them.

use std::future::pending;

use tokio::time::timeout;

use super::launch::{LaunchContext, launch};
use super::process::TracedSeat;
use super::spec::Program;
use crate::bots::protocol::{BAD_OPTION, GameInfo};
use crate::game::Notes;
use crate::rules::Rules;
use crate::text::quoted;

/// Starts the program once, if it has options. The error starts with `name`. Any other fault is left for the
/// program's games to report, and so is any fault of a submission, which must stop nothing but its own games.
pub async fn check_options(name: &str, program: &Program, rules: &Rules) -> Result<(), String> {
    if program.options.options.is_empty() || program.submission.is_some() {
        return Ok(());
    }
    let game_info = GameInfo::sample(rules, rules.kind());
    let traced_seat = TracedSeat { side: game_info.side, game: None };
    let context = LaunchContext { game_info: &game_info, traced_seat, notes: Notes::default(), cores: None };
    let Ok(mut session) = launch(program, context, pending()).await else { return Ok(()) };
    let handshake = timeout(program.startup_limit(), session.handshake(program.startup)).await;
    session.end(&Vec::new()).await;
    match handshake {
        Ok(Err(failure)) if failure.detail == BAD_OPTION => Err(format!("{} {}", quoted(name), failure.why)),
        _ => Ok(()),
    }
}
