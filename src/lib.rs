//! A referee for game-playing bots: it checks each move, keeps the clocks and says who won and why.
//!
//! [`LocalGame`] plays one game in this process, with no server:
//!
//! ```
//! use std::time::Duration;
//!
//! // Each command is a bot that reads its colour, then plays the moves that it came with.
//! let game = referee::LocalGame::new(
//!     r#"sh -c 'read colour; printf "a1\nb2\nc3\n"'"#,
//!     r#"sh -c 'read colour; printf "a2\na3\n"'"#,
//! )
//! .move_timeout(Duration::from_secs(2))
//! .run()?;
//!
//! let outcome = game.outcome.unwrap_or_default();
//! assert_eq!(outcome.winning_player, 1, "{}", outcome.message);
//! assert_eq!(outcome.winning_line, ["a1", "b2", "c3"]);
//! # Ok::<(), referee::LocalGameError>(())
//! ```
//!
//! [`Client`] calls a running `referee serve`, with the messages in [`proto`].

mod arena;
mod atomic_file;
mod audit;
mod auth;
mod bots;
mod cli;
mod client;
mod compute;
mod config;
mod error;
mod export;
mod game;
mod grpc;
mod ladder;
mod local;
mod node;
mod random;
mod rules;
mod runner;
mod stats;
mod store;
mod submissions;
mod text;
mod tournament;
mod watchdog;
mod web;
mod wire;

#[doc(hidden)]
pub use cli::run_command_line;
pub use client::{Client, ClientBuilder, ConnectError, Credentials, GrpcChannel};
pub use local::{LocalGame, LocalGameError};
pub use wire::refusal_reason;

/// The messages of `referee.v1`. They also serialize, with serde, as proto3 JSON.
///
/// Messages gain fields, so end a struct literal with `..Default::default()` and a pattern with `..`.
pub mod proto {
    pub use pbjson_types::{Duration, Timestamp};
    pub use tonic::{Code, Status, Streaming};

    pub use crate::wire::pb::key_service_client::KeyServiceClient;
    pub use crate::wire::pb::ladder_service_client::LadderServiceClient;
    pub use crate::wire::pb::player_service_server::{PlayerService, PlayerServiceServer};
    pub use crate::wire::pb::referee_service_client::RefereeServiceClient;
    pub use crate::wire::pb::tournament_service_client::TournamentServiceClient;
    pub use crate::wire::pb::{
        AbortGameRequest, AbortGameResponse, Activity, Agent, AgentUsage, Board, BotFailure, BotInfo, BotKind, BotMove,
        BotReady, BotRejection, BotResignation, BotStderr, BotUsage, CancelTournamentRequest, CancelTournamentResponse,
        ChooseMoveRequest, ChooseMoveResponse, CreateGameRequest, CreateGameResponse, CreateKeyRequest,
        CreateKeyResponse, CreateTournamentRequest, CreateTournamentResponse, Criterion, DisqualifyBotRequest,
        DisqualifyBotResponse, Drain, Drained, Drawing, EndReason, Evaluation, FellBehind, Game, GameCreated,
        GameEvent, GameFilter, GameFinished, GameKind, GameOver, GameStarting, GameState, GetGameRequest,
        GetGameResponse, GetLadderBotRequest, GetLadderBotResponse, GetLadderRequest, GetLadderResponse,
        GetTournamentRequest, GetTournamentResponse, Group, GroupDraw, Heartbeat, Hello, KeyInfo, KeyLimits, Ladder,
        LadderGame, LadderStanding, ListBotsRequest, ListBotsResponse, ListGamesRequest, ListGamesResponse,
        ListKeysRequest, ListKeysResponse, ListLadderGamesRequest, ListLadderGamesResponse, ListLaddersRequest,
        ListLaddersResponse, ListNodesRequest, ListNodesResponse, ListRulesRequest, ListRulesResponse,
        ListTournamentGamesRequest, ListTournamentGamesResponse, ListTournamentsRequest, ListTournamentsResponse,
        LossCause, Meeting, Move, MovePlayed, MoveRejected, MoveSealed, NodeInfo, Opening, OpponentRecord, Outcome,
        Panel, PauseLadderRequest, PauseLadderResponse, Piece, Place, PlayRequest, PlayResponse, Player, RatingPoint,
        Region, ReinstateBotRequest, ReinstateBotResponse, ResignRequest, ResignResponse, ResumeLadderRequest,
        ResumeLadderResponse, RevokeKeyRequest, RevokeKeyResponse, Role, RotateKeyRequest, RotateKeyResponse, Round,
        RulesInfo, RulesParameter, Scores, Scoring, Seat, SeatId, Side, SideLeft, SideStyle, Standing, StderrTurn,
        SubmitMoveRequest, SubmitMoveResponse, TimeControl, Tournament, TournamentFormat, TournamentGame,
        TournamentState, Turn, TurnStarted, Usage, VersionRecord, VoidLadderGameRequest, VoidLadderGameResponse,
        WatchGameRequest, WatchGameResponse, WatchGamesRequest, WatchGamesResponse, WatchResultsRequest,
        WatchResultsResponse, WatchTournamentRequest, WatchTournamentResponse, Welcome, evaluation, game_event,
        play_request, play_response, watch_game_response, watch_games_response, watch_results_response,
    };
}
