//! What a caller asks of a new game.

use std::sync::Arc;
use std::time::Duration;

use super::limits::Limits;
use super::seating::bot::Bot;
use crate::auth::CallerShares;
use crate::error::{Error, Limit};
use crate::game::{Adjudication, CreatedBy, IdempotencyKey, Labels, Origin, Slot, TimeControl};
use crate::rules::{Deal, OpeningLine, Rules};
use crate::text;

#[derive(Clone)]
pub struct GameRequest {
    pub idempotency_key: Option<IdempotencyKey>,
    pub rules: Rules,
    /// In the order of the sides, unless `random_assignment` is set.
    pub players: Vec<Player>,
    pub random_assignment: bool,
    pub time_control: TimeControl,
    pub join_timeout: Option<Duration>,
    /// How much of the time to join its bots have used up before the game was made.
    pub away_for: Duration,
    pub illegal_moves_allowed: u32,
    pub opening: OpeningLine,
    /// Only a match sets it.
    pub adjudication: Adjudication,
    pub seed: Option<u64>,
    /// For a duplicate deal. By default the draws follow from the seed. No request can give one.
    pub deal: Option<Deal>,
    pub labels: Labels,
    /// Only a tournament sets it.
    pub slot: Option<Slot>,
    pub origin: Option<Box<Origin>>,
    /// How many unfinished games the API key that creates it may have.
    pub key_limit: Option<u32>,
    /// The caller's shares, which pay for the opening and, in a challenge, for the events.
    pub shares: Option<Arc<CallerShares>>,
}

impl Default for GameRequest {
    /// Tic-tac-toe between two remote players.
    fn default() -> Self {
        Self {
            idempotency_key: None,
            rules: Rules::default(),
            players: vec![Player::default(); 2],
            random_assignment: false,
            time_control: TimeControl::default(),
            join_timeout: None,
            away_for: Duration::ZERO,
            illegal_moves_allowed: 0,
            opening: OpeningLine::default(),
            adjudication: Adjudication::default(),
            seed: None,
            deal: None,
            labels: Labels::new(),
            slot: None,
            origin: None,
            key_limit: None,
            shares: None,
        }
    }
}

#[derive(Clone, Default)]
pub struct Player {
    /// Empty for the default.
    pub name: String,
    /// `None` for a remote player.
    pub bot: Option<String>,
    /// Plays in place of the arena's bot of that name. No request can give one.
    pub driver: Option<Arc<dyn Bot>>,
    /// In place of the game's.
    pub time_control: Option<TimeControl>,
}

impl Player {
    pub fn driven_by(name: &str, driver: Arc<dyn Bot>) -> Self {
        Self { bot: Some(name.into()), driver: Some(driver), ..Self::default() }
    }
}

/// The request's field for the player with this index.
pub fn player_field(index: usize) -> String {
    match index {
        0 | 1 => format!("player{}", index + 1),
        _ => format!("more_players[{}]", index - 2),
    }
}

/// Says why a bot cannot play such a game, as the rest of the sentence "the bot ...".
pub fn check_fit(bot: &dyn Bot, request: &GameRequest) -> Result<(), String> {
    if !request.opening.is_empty() && !bot.takes_opening(&request.rules) {
        return Err(bot.why_no_opening().into());
    }
    bot.check(&request.rules)
}

impl GameRequest {
    pub(super) fn is_rated(&self) -> bool {
        self.slot.is_some()
            || matches!(self.origin.as_deref(), Some(Origin { created_by: Some(CreatedBy::Ladder(_)), .. }))
    }

    pub fn check_side_count(&self) -> Result<(), Error> {
        let field =
            if self.players.len() == 2 && self.rules.kind().max_sides == 1 { "player2" } else { "more_players" };
        self.rules.check_side_count(self.players.len()).map_err(|why| Error::invalid(field, why))
    }

    pub fn check_sizes(&self, limits: &Limits) -> Result<(), Error> {
        for player in &self.players {
            Limit::NameBytes.check("bytes in a player's name", player.name.len(), limits.max_name_bytes)?;
        }
        limits.check_labels(&self.labels)?;
        Limit::Opening.check("moves in the opening", self.opening.moves.len(), limits.max_opening)?;
        let illegal_moves = self.illegal_moves_allowed as usize;
        Limit::IllegalMoves.check("illegal_moves_allowed", illegal_moves, limits.max_illegal_moves)?;
        check_durations(limits, "", self.time_control)?;
        for (index, player) in self.players.iter().enumerate() {
            if let Some(time_control) = player.time_control {
                check_durations(limits, &format!("{}.", player_field(index)), time_control)?;
            }
        }
        if self.join_timeout > Some(limits.max_duration) {
            return Err(too_long(limits, "join_timeout"));
        }
        Ok(())
    }
}

/// `prefix` leads to the time control's field in the request.
fn check_durations(limits: &Limits, prefix: &str, time_control: TimeControl) -> Result<(), Error> {
    let TimeControl { move_timeout, initial, increment, margin } = time_control;
    let durations = [
        ("move_timeout", move_timeout),
        ("initial", initial),
        ("increment", Some(increment)),
        ("margin", Some(margin)),
    ];
    for (field, duration) in durations {
        if duration > Some(limits.max_duration) {
            return Err(too_long(limits, &format!("{prefix}time_control.{field}")));
        }
    }
    Ok(())
}

fn too_long(limits: &Limits, field: &str) -> Error {
    Limit::Duration.reached(format!("{field} is over the limit of {}", text::duration(limits.max_duration)))
}
