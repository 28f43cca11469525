//! Every way in which the referee refuses a call.

use std::collections::HashMap;
use std::time::Duration;

use crate::text::{printable, quoted};

/// Ends the message of [`Error::BadApiKey`].
pub const HOW_TO_SEND_A_KEY: &str = "; send a key as \"authorization: Bearer KEY\"";

/// Why a call failed. The message is for the caller.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{field}: {problem}")]
    InvalidField { field: String, problem: String },
    #[error("{0}")]
    UnknownRules(String),
    #[error("there is no bot named {}; the bots include {}", quoted(name), printable(known))]
    UnknownBot { name: String, known: String },
    #[error("there is no game {}; an id comes from CreateGame or ListGames, and a finished game may have been dropped", quoted(.0))]
    GameNotFound(String),
    #[error(
        "seat_token is not a seat's in this game; pass player1_token, player2_token or one of more_tokens from CreateGame"
    )]
    BadSeatToken,
    #[error("organizer_token is not the right one; pass the one that CreateGame or CreateTournament returned")]
    BadOrganizerToken,
    #[error("{0}{HOW_TO_SEND_A_KEY}")]
    BadApiKey(&'static str),
    #[error("{0}")]
    RoleNotAllowed(String),
    #[error("the server's keys, or this key's role or limits, have changed; connect again")]
    KeyChanged,
    #[error("there is no key named {}; ListKeys gives the names", quoted(.0))]
    KeyNotFound(String),
    #[error("the name {} {why}", quoted(name))]
    KeyNameTaken { name: String, why: &'static str },
    #[error(
        "the name {} differs from {} only in letter case or invisible characters; choose another",
        quoted(name),
        quoted(other)
    )]
    NameLooksAlike { name: String, other: String },
    #[error("{0}")]
    KeysFixed(String),
    #[error("{} {why}", quoted(bot))]
    ChallengeRefused { bot: String, why: &'static str },
    #[error("there is no ladder {}; {}", quoted(name), printable(known))]
    LadderNotFound { name: String, known: String },
    #[error("{} is not on this ladder; GetLadder lists those that are", quoted(.0))]
    NotOnLadder(String),
    #[error("this ladder has no result of the game {}; one that is in play can be aborted instead", quoted(.0))]
    ResultNotFound(String),
    #[error("{0}")]
    LadderSetByConfig(String),
    #[error("the name {} {why}", quoted(name))]
    BotNameTaken { name: String, why: &'static str },
    #[error("a later stream with the same instance_id has taken this one's place")]
    StreamReplaced,
    #[error("too many messages lie unread on this stream; read it all the time, and connect again")]
    StreamUnread,
    #[error("a message on this stream stopped halfway; connect again")]
    StreamStalled,
    #[error("this stream did not answer a heartbeat; connect again")]
    StreamSilent,
    #[error("this bot holds no such seat; the game may have ended")]
    NoSuchSeat,
    #[error("{1}")]
    Refused(RefusalKind, String),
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
    #[error("the cursor is malformed; pass the cursor of a WatchResults response exactly as it came, or none")]
    CursorMalformed,
    #[error(
        "the cursor is from another store, from history that a restore has undone, or from an earlier run of a server \
         with no store; start again with no cursor, and replace the results that you have by their ids"
    )]
    CursorUnknown,
    #[error(
        "results after the cursor have been deleted, as --retain, --keep-finished or --max-finished asks; call again \
         with that cursor and allow_gaps, to get those that are left"
    )]
    CursorExpired,
    #[error("{problem} (the server's --{})", limit.flag())]
    LimitReached { limit: Limit, problem: String },
    #[error("the server is shutting down; try again once it is back")]
    ShuttingDown,
    #[error("the store {0}; the call may or may not have taken effect, so repeat it with its ply or request_id")]
    StoreUnavailable(String),
    #[error("the store {0}")]
    StoreDamaged(String),
    #[error("{0}; repeat the call, through another node if you can")]
    NodeUnavailable(String),
    /// Sent only to another node. The call has had no effect.
    #[error("this node does not have that work")]
    NotOwner,
    #[error("{}", .0.message)]
    Relayed(Box<Relayed>),
    #[error("{0}")]
    Internal(String),
}

/// Another node's refusal, which may be of a kind that only a later release knows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relayed {
    pub code: i32,
    pub reason: String,
    pub message: String,
    pub metadata: HashMap<String, String>,
    pub retry_after: Option<Duration>,
}

/// Why a game refused a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    NotStarted,
    GameOver,
    PlyMismatch,
    NotYourTurn,
    MalformedMove,
    IllegalMove,
}

/// A server limit that a call can exceed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    AddressCalls,
    AddressConnections,
    AddressStreams,
    Agents,
    BotCapacity,
    Bots,
    BufferedBytes,
    Duration,
    Games,
    IllegalMoves,
    Jobs,
    KeyCalls,
    KeyGames,
    KeyStreams,
    Keys,
    LabelBytes,
    Labels,
    Lag,
    MessageBytes,
    NameBytes,
    Opening,
    Processes,
    Streams,
    TournamentGames,
    Tournaments,
    WrongKeys,
}

const SHORT_RETRY_DELAY: Duration = Duration::from_millis(250);
const MEDIUM_RETRY_DELAY: Duration = Duration::from_secs(1);

/// For limits on things that are counted by the minute, or last for minutes.
const LONG_RETRY_DELAY: Duration = Duration::from_secs(30);

impl Error {
    pub fn invalid(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::InvalidField { field: field.into(), problem: problem.into() }
    }

    /// How long to wait before the same call is worth repeating. `None` if waiting does not help.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::LimitReached { limit, .. } => limit.retry_after(),
            Self::Relayed(relayed) => relayed.retry_after,
            Self::StoreUnavailable(_)
            | Self::NodeUnavailable(_)
            | Self::StreamStalled
            | Self::StreamSilent
            | Self::StreamUnread
            | Self::KeyChanged => Some(SHORT_RETRY_DELAY),
            Self::ShuttingDown => Some(MEDIUM_RETRY_DELAY),
            _ => None,
        }
    }
}

impl Limit {
    /// The flag of `serve` that sets this limit.
    pub fn flag(self) -> &'static str {
        match self {
            Self::AddressCalls => "max-address-calls",
            Self::AddressConnections => "max-address-connections",
            Self::AddressStreams => "max-address-streams",
            Self::Agents => "max-agents",
            Self::Bots => "max-bots",
            Self::BufferedBytes => "max-buffered-bytes",
            Self::Duration => "max-duration",
            Self::Games | Self::BotCapacity => "max-games",
            Self::IllegalMoves => "max-illegal-moves",
            Self::Jobs => "max-jobs",
            Self::KeyCalls => "max-team-calls",
            Self::KeyGames => "max-team-games",
            Self::KeyStreams => "max-team-streams",
            Self::Keys => "max-keys",
            Self::LabelBytes => "max-label-bytes",
            Self::Labels => "max-labels",
            Self::Lag => "max-lag",
            Self::MessageBytes => "max-message-bytes",
            Self::NameBytes => "max-name-bytes",
            Self::Opening => "max-opening",
            Self::Processes => "max-processes",
            Self::Streams => "max-streams",
            Self::TournamentGames => "max-tournament-games",
            Self::Tournaments => "max-tournaments",
            Self::WrongKeys => "max-wrong-keys",
        }
    }

    /// `None` for a limit that the request itself is over, however idle the server is.
    pub fn retry_after(self) -> Option<Duration> {
        match self {
            Self::Games | Self::Jobs | Self::Lag => Some(SHORT_RETRY_DELAY),
            Self::BufferedBytes | Self::Streams => Some(MEDIUM_RETRY_DELAY),
            Self::AddressCalls | Self::AddressConnections | Self::AddressStreams => Some(MEDIUM_RETRY_DELAY),
            Self::KeyCalls | Self::KeyGames | Self::KeyStreams => Some(MEDIUM_RETRY_DELAY),
            Self::Tournaments | Self::WrongKeys => Some(LONG_RETRY_DELAY),
            _ => None,
        }
    }

    pub fn reached(self, problem: impl Into<String>) -> Error {
        Error::LimitReached { limit: self, problem: problem.into() }
    }

    /// Refuses an `amount` of `what` that is more than `max`.
    pub fn check(self, what: &str, amount: usize, max: usize) -> Result<(), Error> {
        if amount <= max {
            return Ok(());
        }
        Err(self.reached(format!("{what}: {amount} is over the limit of {max}")))
    }
}
