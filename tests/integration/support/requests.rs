//! Requests for games, and their parts.

use std::time::Duration;

use referee::proto::{self, CreateGameRequest, Player, TimeControl};

/// A limit that no test reaches.
pub const AMPLE: Duration = Duration::from_secs(600);

/// A limit for a test to wait out.
pub const BRIEF: Duration = Duration::from_millis(50);

pub fn per_move(limit: Duration) -> TimeControl {
    TimeControl { move_timeout: Some(limit.into()), ..Default::default() }
}

pub fn unlimited() -> TimeControl {
    TimeControl { unlimited: true, ..Default::default() }
}

pub fn timed(control: TimeControl) -> CreateGameRequest {
    CreateGameRequest { time_control: Some(control), ..Default::default() }
}

/// Tic-tac-toe between remote players, who have ample time.
pub fn unhurried() -> CreateGameRequest {
    timed(per_move(AMPLE))
}

pub fn with_takebacks(illegal_moves_allowed: u32) -> CreateGameRequest {
    CreateGameRequest { illegal_moves_allowed, ..unhurried() }
}

pub fn with_join_timeout(limit: Duration) -> CreateGameRequest {
    CreateGameRequest { join_timeout: Some(limit.into()), ..unhurried() }
}

pub fn with_request_id(request_id: &str) -> CreateGameRequest {
    CreateGameRequest { request_id: request_id.into(), ..unhurried() }
}

pub fn with_rules(spec: &str) -> CreateGameRequest {
    CreateGameRequest { rules: spec.into(), ..unhurried() }
}

pub fn with_opening(moves: &[&str]) -> CreateGameRequest {
    CreateGameRequest { opening: moves.iter().map(|&text| text.into()).collect(), ..unhurried() }
}

pub fn with_labels(labels: &[(&str, &str)]) -> CreateGameRequest {
    CreateGameRequest { labels: labels.iter().map(|&(key, value)| (key.into(), value.into())).collect(), ..unhurried() }
}

pub fn between([x, o]: [&str; 2], request: CreateGameRequest) -> CreateGameRequest {
    CreateGameRequest { player1: bot(x), player2: bot(o), ..request }
}

pub fn bot(name: &str) -> Option<Player> {
    Some(Player { bot: name.into(), ..Default::default() })
}

pub fn named(name: &str) -> Option<Player> {
    Some(Player { name: name.into(), ..Default::default() })
}

pub fn millis(count: u64) -> Option<proto::Duration> {
    Some(Duration::from_millis(count).into())
}

#[track_caller]
pub fn span(duration: Option<proto::Duration>) -> Duration {
    duration.unwrap().try_into().unwrap()
}
