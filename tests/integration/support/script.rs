//! Games for bots in shell script to play.

use referee::proto::Game;

use super::{play, sh};

/// A game that X wins, for bots in shell script to play.
pub struct Script {
    pub rules: &'static str,
    pub moves: Vec<String>,
}

impl Script {
    pub fn all() -> [Self; 2] {
        let games =
            include_str!("../../data/laskermorris/games.jsonl").lines().map(|line| serde_json::from_str(line).unwrap());
        let won: serde_json::Value =
            games.into_iter().find(|game: &serde_json::Value| game["result"] == "blue").unwrap();
        [
            Self::tictactoe(),
            Self { rules: "laskermorris", moves: serde_json::from_value(won["moves"].clone()).unwrap() },
        ]
    }

    pub fn tictactoe() -> Self {
        Self { rules: "tictactoe", moves: ["a1", "b1", "a2", "b2", "a3"].map(Into::into).into() }
    }

    /// A shell loop that runs `body` with each of a side's moves in `$m`; 0 is X.
    pub fn for_moves(&self, side: usize, body: &str) -> String {
        let own = self.moves.iter().skip(side).step_by(2).map(|text| format!("\"{text}\""));
        format!("for m in {}; do {body}; done", own.collect::<Vec<_>>().join(" "))
    }

    pub fn blue(&self) -> String {
        format!("read colour; {}", self.for_moves(0, "echo \"$m\"; read reply"))
    }

    pub fn orange(&self) -> String {
        format!("read colour; {}", self.for_moves(1, "read reply; echo \"$m\""))
    }

    /// Plays a shell script as X against a well-behaved O.
    pub fn play_as_blue(&self, script: &str, timeout: &str) -> Game {
        play(&[&sh(script), &sh(&self.orange()), "--rules", self.rules, "--timeout", timeout])
    }
}
