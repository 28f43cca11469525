//! `serve --demo`: games and a ladder between built-in bots, at a pace that a person can follow.

use std::sync::Arc;
use std::time::Duration;

use crate::arena::{Arena, GameRequest, Player};
use crate::bots::Strategy::{Minimax, Random};
use crate::bots::{BuiltIn, Strategy};
use crate::error::Error;
use crate::game::{Labels, TimeControl};
use crate::ladder::LadderSettings;
use crate::node::LiveConfig;
use crate::runner::Openings;

const PAUSE_BEFORE_MOVE: Duration = Duration::from_millis(800);
const PAUSE_BETWEEN_GAMES: Duration = Duration::from_secs(3);

/// Each list is played through again and again, beside the others.
const GAMES: &[&[(&str, [Strategy; 2])]] = &[
    &[("chess", [Minimax, Random])],
    &[("othello", [Minimax, Random]), ("laskermorris", [Minimax, Random])],
    &[("go:size=9", [Minimax, Random]), ("gomoku:size=9", [Minimax, Minimax])],
    &[("kalah", [Minimax, Random]), ("ultimate", [Minimax, Random])],
    &[("tictactoe", [Minimax, Random]), ("tron", [Random; 2]), ("leduc", [Random; 2]), ("pig:target=30", [Random; 2])],
];

const LADDER: &str = "demo";
const LADDER_PAUSE_BEFORE_MOVE: Duration = Duration::from_millis(400);

/// Each with the number of moves in a hundred that it plays at random.
const LADDER_BOTS: [(&str, u32); 4] =
    [("demo-expert", 0), ("demo-steady", 25), ("demo-hasty", 60), ("demo-novice", 100)];

/// Adds the ladder and its bots, unless the operator has taken one of their names.
pub fn add_ladder(config: &mut LiveConfig) {
    let names = LADDER_BOTS.map(|(name, _)| name);
    let is_taken = config.ladders.iter().any(|ladder| ladder.name == LADDER)
        || config.bots.iter().any(|(name, _)| names.contains(&name.as_str()));
    let (false, Ok(rules)) = (is_taken, "connect4".parse()) else { return };
    for (name, mistakes) in LADDER_BOTS {
        let bot = BuiltIn::paced(Minimax, LADDER_PAUSE_BEFORE_MOVE).with_mistakes(mistakes);
        config.bots.push((name.into(), Arc::new(bot)));
    }
    config.ladders.push(LadderSettings {
        name: LADDER.into(),
        rules,
        players_per_game: 2,
        ranks_by_points: false,
        time_control: TimeControl::default(),
        openings: Openings::None,
        bots: names.map(Into::into).into(),
        join_timeout: None,
        is_paused: false,
        ends: None,
        pause: LadderSettings::PAUSE,
        rating_period: LadderSettings::RATING_PERIOD,
    });
}

/// Never returns. When it is dropped, its games are aborted, so that they hold up no shutdown.
pub async fn run(arena: &Arc<Arena>) {
    let keep_playing = async |games: &&[(&str, [Strategy; 2])]| {
        for &(spec, strategies) in games.iter().cycle() {
            if let Err(error) = play(arena, spec, strategies).await {
                tracing::warn!("cannot start a demo game: {error}");
            }
            tokio::time::sleep(PAUSE_BETWEEN_GAMES).await;
        }
    };
    futures_util::future::join_all(GAMES.iter().map(keep_playing)).await;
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
