//! Every way in which the arena refuses a call.

use crate::game::Refusal;
use crate::rules::SpecError;
use crate::text::{printable, quoted};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{field}: {problem}")]
    InvalidField { field: String, problem: String },
    #[error(transparent)]
    Rules(#[from] SpecError),
    #[error("there is no bot named {}; the bots include {}", quoted(name), printable(known))]
    UnknownBot { name: String, known: String },
    #[error("there is no game {}; an id comes from CreateGame or ListGames, and a finished game may have been dropped", quoted(.0))]
    GameNotFound(String),
    #[error("seat_token is not a seat's in this game; pass player1_token or player2_token from CreateGame")]
    BadSeatToken,
    #[error("organizer_token is not the right one; pass the one that CreateGame or CreateTournament returned")]
    BadOrganizerToken,
    #[error("{0}; send a key as \"authorization: Bearer KEY\"")]
    BadApiKey(&'static str),
    #[error("{0}")]
    RoleNotAllowed(String),
    #[error("the name {} {why}", quoted(name))]
    BotNameTaken { name: String, why: &'static str },
    #[error("a later stream with the same instance_id has taken this one's place")]
    StreamReplaced,
    #[error("too many messages lie unread on this stream; read it all the time, and connect again")]
    StreamUnread,
    #[error("this bot holds no such seat; the game may have ended")]
    NoSuchSeat,
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("there is no tournament {}; an id comes from CreateTournament or ListTournaments", quoted(.0))]
    TournamentNotFound(String),
    #[error("the game is part of a tournament, and only cancelling that aborts it")]
    TournamentGame,
    #[error("{0}")]
    ForeignOrigin(&'static str),
    #[error("request_id was used for a different request; repeat that request exactly, or use a new id")]
    RequestIdReused,
    #[error("after_sequence is {given}, but the game's last event is {last}; pass the last sequence received")]
    SequenceOutOfRange { given: u64, last: u64 },
    #[error("{problem} (the server's --{flag})")]
    LimitReached { flag: &'static str, problem: String },
    #[error("the server is shutting down; try again once it is back")]
    ShuttingDown,
    #[error("the store {0}; the call may or may not have taken effect, so repeat it with its ply or request_id")]
    StoreUnavailable(String),
    #[error("the store {0}")]
    StoreDamaged(String),
}

impl Error {
    pub fn invalid(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::InvalidField { field: field.into(), problem: problem.into() }
    }
}
