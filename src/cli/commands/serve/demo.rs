//! `serve --demo`: a few games between built-in bots, at a pace that a person can follow.

use std::sync::Arc;
use std::time::Duration;

use crate::arena::{Arena, GameRequest, Player};
use crate::bots::{BuiltIn, Strategy};
use crate::error::Error;
use crate::game::Labels;

const PAUSE_BEFORE_MOVE: Duration = Duration::from_millis(800);
const PAUSE_BETWEEN_GAMES: Duration = Duration::from_secs(3);

const GAMES: &[(&str, [Strategy; 2])] = &[
    ("tictactoe", [Strategy::Minimax, Strategy::Random]),
    ("mnk:width=7,height=6,k=4", [Strategy::Minimax, Strategy::Random]),
    ("gomoku:size=9", [Strategy::Minimax, Strategy::Minimax]),
];

/// Never returns. When it is dropped, its games are aborted, so that they hold up no shutdown.
pub async fn run(arena: &Arc<Arena>) {
    let keep_playing = async |&(spec, strategies)| loop {
        if let Err(error) = play(arena, spec, strategies).await {
            tracing::warn!("cannot start a demo game: {error}");
        }
        tokio::time::sleep(PAUSE_BETWEEN_GAMES).await;
    };
    let _: Vec<()> = futures_util::future::join_all(GAMES.iter().map(keep_playing)).await;
}

async fn play(arena: &Arc<Arena>, spec: &str, strategies: [Strategy; 2]) -> Result<(), Error> {
    let players = strategies
        .map(|strategy| Player::driven_by(strategy.name(), Arc::new(BuiltIn::paced(strategy, PAUSE_BEFORE_MOVE))));
    let labels = Labels::from([("demo".into(), "true".into())]);
    let request = GameRequest {
        rules: spec.parse()?,
        players: players.into(),
        random_assignment: true,
        labels,
        ..GameRequest::default()
    };
    let game = arena.open(request).await?;
    let _abort = game.abort_on_drop();
    game.until_created().await?;
    tracing::info!("a demo game of {spec} has started; follow it with: referee watch {}", game.setup().id);
    game.finished().await.map(drop)
}
