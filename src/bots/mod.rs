//! The kinds of bot that the arena can seat.

mod builtin;
pub mod connected;
mod endpoint;
mod forfeiting;
mod program;
mod protocol;

use std::sync::Arc;

pub use builtin::{BuiltIn, Strategy, cores, thinking_time};
pub use endpoint::Endpoint;
pub use forfeiting::ForfeitingBot;
pub use program::{
    Bubblewrap, CommandLine, IdleBudget, LineDirection, Program, ResourceLimits, SYSTEM_PATH, SandboxSettings,
    Submission, TracedSeat, Tracer, build, check_options, divide_cores, equal_core_sets, file_hashes, game_relay,
    pin_this_thread, raise_limits, variables,
};
pub use protocol::{EngineOptions, GameInfo, LineEnd, Protocol, Reuse, cs4341, gomocup, json};

use crate::arena::{Bot, Player};

/// The player that a word on a command line means: a built-in bot's name, or else a command,
/// whose defaults `configure` may change.
pub fn player_from(word: &str, configure: impl FnOnce(&mut Program)) -> Result<Player, String> {
    let driver: Arc<dyn Bot> = match word.parse() {
        Ok(strategy) => Arc::new(BuiltIn::new(strategy)),
        Err(_) => {
            let mut program = Program::new(word.parse()?);
            configure(&mut program);
            Arc::new(program)
        }
    };
    Ok(Player::driven_by(word, driver))
}
