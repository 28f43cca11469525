//! One game in this process, for programs that use the library.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use crate::arena::{GameRequest, Limits};
use crate::auth::StderrAccess;
use crate::bots::{self, CommandLine};
use crate::game::TimeControl;
use crate::node::Node;
use crate::rules::{Catalogue, Viewer};
use crate::wire::{encode, pb};

/// A game between local players, as `referee play` runs it.
#[derive(Clone, Debug)]
#[must_use]
pub struct LocalGame {
    players: Vec<String>,
    rules: Option<String>,
    rules_command: Option<String>,
    move_timeout: Option<Duration>,
    clock: Option<(Duration, Duration)>,
    opening: Vec<String>,
    seed: Option<u64>,
    pause: Option<bool>,
}

/// Why a [`LocalGame`] could not be played. A bot that loses, however it does so, is no error.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct LocalGameError(Box<dyn Error + Send + Sync>);

impl LocalGame {
    /// Each player is `random`, `minimax` or a command, which is split into words as a shell would.
    /// The first plays X. The game is 3×3 tic-tac-toe with five seconds a move, unless changed.
    pub fn new(player1: impl Into<String>, player2: impl Into<String>) -> Self {
        Self::between([player1.into(), player2.into()])
    }

    /// Like [`Self::new`], for as many players as the [rules](Self::rules) take. They play X, O, A and so on.
    pub fn between(players: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            players: players.into_iter().map(Into::into).collect(),
            rules: None,
            rules_command: None,
            move_timeout: None,
            clock: None,
            opening: Vec::new(),
            seed: None,
            pause: None,
        }
    }

    /// A spec such as `gomoku:size=9`, or a script's path such as `./nim.luau:heaps=4`. A script that fails in play
    /// gives an aborted game, with the detail `rules_error`.
    pub fn rules(self, spec: impl Into<String>) -> Self {
        Self { rules: Some(spec.into()), ..self }
    }

    /// A program that runs the game's rules, such as `python3 nim.py`. [`Self::rules`] may give its parameters.
    pub fn rules_command(self, command: impl Into<String>) -> Self {
        Self { rules_command: Some(command.into()), ..self }
    }

    /// The limit on each move.
    pub fn move_timeout(self, limit: Duration) -> Self {
        Self { move_timeout: Some(limit), ..self }
    }

    /// Each side's time for the whole game, and what each move adds. Alone, it sets no limit per move.
    pub fn clock(self, initial: Duration, increment: Duration) -> Self {
        Self { clock: Some((initial, increment)), ..self }
    }

    /// Moves that are on the board before play starts.
    pub fn opening(self, moves: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { opening: moves.into_iter().map(Into::into).collect(), ..self }
    }

    /// Fixes the built-in bots' random choices, and the game's dice and cards.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Whether a command that keeps running off its turn is stopped, as it is by default. `false` allows pondering.
    pub fn pause(self, pause: bool) -> Self {
        Self { pause: Some(pause), ..self }
    }

    /// Plays the game, and returns once its processes are gone. It blocks, so from async code call
    /// it through `spawn_blocking`.
    pub fn run(self) -> Result<pb::Game, LocalGameError> {
        // On a thread of its own, the game's clock does not depend on any runtime of the caller's.
        let play = || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(self.play());
        let played = std::thread::Builder::new().spawn(play).map_err(|error| LocalGameError(error.into()))?.join();
        played.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(LocalGameError)
    }

    async fn play(self) -> Result<pb::Game, Box<dyn Error + Send + Sync>> {
        let player = |word: &String| bots::player_from(word, |program| program.sandbox.pause = self.pause);
        let spec = self.rules.as_deref();
        let rules = match &self.rules_command {
            Some(command) => {
                Catalogue::look_up_program(command.parse::<CommandLine>()?.for_rules(Path::new("")), spec)?
            }
            None => Catalogue::default().look_up_or_read(spec.unwrap_or("tictactoe"), Path::new(""))?,
        };
        let request = GameRequest {
            rules,
            players: self.players.iter().map(player).collect::<Result<_, _>>()?,
            time_control: TimeControl::from_limits(self.move_timeout, self.clock)?,
            opening: self.opening.into(),
            seed: self.seed,
            ..GameRequest::default()
        };
        let node = Node::for_command(Limits::DEFAULT, None)?;
        let record = node.arena.open(request).await?.finished().await?;
        node.arena.shutdown.run().await;
        match record.outcome().and_then(|outcome| outcome.run_error.as_deref()) {
            Some(cause) => Err(cause.into()),
            None => Ok(encode::game(&record, Viewer::Public, &StderrAccess::All)),
        }
    }
}
