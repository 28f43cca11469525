//! Every message, with its fields, its accessors and its traits.

use std::collections::BTreeMap;
use std::hash::Hash;

use referee::proto::*;

use crate::traits::{Message, implements};

/// Each has the traits of [`Message`] and those that are listed, and may have gained fields.
macro_rules! messages {
    ($($name:ident $(: $first:ident $(+ $more:ident)*)? { $($field:ident: $type:ty),* $(,)? })*) => {$(
        implements!($name: Message $(+ $first $(+ $more)*)?);
        const _: fn($($type),*) -> $name = |$($field),*| $name { $($field,)* ..Default::default() };
    )*};
}

macro_rules! enum_accessors {
    ($($message:ident: $get:ident, $set:ident -> $type:ty;)*) => {$(
        const _: fn(&$message) -> $type = $message::$get;
        const _: fn(&mut $message, $type) = $message::$set;
    )*};
}

macro_rules! optional_accessors {
    ($($message:ident: $get:ident -> $type:ty;)*) => {$(
        const _: fn(&$message) -> $type = $message::$get;
    )*};
}

messages! {
    CreateGameRequest {
        request_id: String,
        rules: String,
        player1: Option<Player>,
        player2: Option<Player>,
        random_assignment: bool,
        time_control: Option<TimeControl>,
        join_timeout: Option<Duration>,
        illegal_moves_allowed: u32,
        opening: Vec<String>,
        seed: Option<u64>,
        labels: BTreeMap<String, String>,
    }
    CreateGameResponse { game: Option<Game>, player1_token: String, player2_token: String, organizer_token: String }
    SubmitMoveRequest: Eq + Hash { game_id: String, seat_token: String, r#move: String, ply: Option<u32> }
    SubmitMoveResponse: Eq + Hash { ply: u32, board: Option<Board>, outcome: Option<Outcome> }
    WatchGameRequest: Eq + Hash { game_id: String, after_sequence: u64, seat_token: String }
    WatchGameResponse { update: Option<watch_game_response::Update> }
    GetGameRequest: Eq + Hash { game_id: String, seat_token: String }
    GetGameResponse { game: Option<Game> }
    ResignRequest: Eq + Hash { game_id: String, seat_token: String }
    ResignResponse: Eq + Hash { outcome: Option<Outcome> }
    AbortGameRequest: Eq + Hash { game_id: String, organizer_token: String, message: String }
    AbortGameResponse: Eq + Hash { outcome: Option<Outcome> }
    ListRulesRequest: Copy + Eq + Hash {}
    ListRulesResponse { rules: Vec<RulesInfo> }
    RulesInfo {
        name: String,
        description: String,
        parameters: Vec<RulesParameter>,
        example_spec: String,
        example_move: String,
    }
    RulesParameter: Eq + Hash { key: String, description: String, default_value: String }
    GameFilter { bot: String, rules: String, labels: BTreeMap<String, String> }
    ListGamesRequest { filter: Option<GameFilter>, state: i32, page_size: u32, page_token: String }
    ListGamesResponse { games: Vec<Game>, next_page_token: String }
    ListBotsRequest: Copy + Eq + Hash {}
    ListBotsResponse { bots: Vec<BotInfo> }
    BotInfo: Eq + Hash {
        name: String,
        kind: i32,
        available: bool,
        streams: u32,
        capacity: u32,
        seats_held: u32,
        rules: Vec<String>,
        takes_opening: bool,
        takes_back: bool,
    }
    WatchGamesRequest { filter: Option<GameFilter> }
    WatchGamesResponse { update: Option<watch_games_response::Update> }
    FellBehind: Copy + Eq + Hash {}
    PlayRequest { message: Option<play_request::Message> }
    Hello {
        name: String,
        secret: String,
        rules: Vec<String>,
        capacity: u32,
        takes_opening: bool,
        takes_back: bool,
        brief_turns: bool,
        keeps_state: bool,
        instance_id: String,
        resume: Vec<SeatId>,
    }
    SeatId: Eq + Hash { game_id: String, side: i32 }
    BotMove: Eq + Hash { game_id: String, ply: u32, r#move: String, stderr: String }
    BotResignation: Eq + Hash { seat: Option<SeatId> }
    BotReady: Eq + Hash { seat: Option<SeatId> }
    BotFailure: Eq + Hash { seat: Option<SeatId>, message: String, stderr: String }
    PlayResponse: Eq + Hash { update: Option<play_response::Update> }
    Welcome: Copy + Eq + Hash {}
    GameStarting: Eq + Hash {
        seat: Option<SeatId>,
        rules: String,
        time_control: Option<TimeControl>,
        opening: Vec<String>,
    }
    BotRejection: Eq + Hash { game_id: String, ply: u32, reason: String, message: String }
    GameOver: Eq + Hash { seat: Option<SeatId>, outcome: Option<Outcome>, history: Vec<String> }
    ChooseMoveRequest: Eq + Hash { turn: Option<Turn> }
    ChooseMoveResponse: Eq + Hash { r#move: String, resign: bool }
    Player: Eq + Hash { name: String, bot: String }
    TimeControl: Copy + Eq + Hash {
        move_timeout: Option<Duration>,
        initial: Option<Duration>,
        increment: Option<Duration>,
        margin: Option<Duration>,
        unlimited: bool,
    }
    Game {
        id: String,
        rules: String,
        state: i32,
        player1: Option<Seat>,
        player2: Option<Seat>,
        time_control: Option<TimeControl>,
        board: Option<Board>,
        moves: Vec<Move>,
        current_turn: Option<TurnStarted>,
        outcome: Option<Outcome>,
        last_sequence: u64,
        create_time: Option<Timestamp>,
        labels: BTreeMap<String, String>,
        seed: Option<u64>,
        illegal_moves_allowed: u32,
    }
    Seat: Eq + Hash { name: String, bot: String, side: i32, clock: Option<Duration>, stderr_tail: String }
    Board: Eq + Hash { rows: Vec<String>, x_in_hand: Option<u32>, o_in_hand: Option<u32> }
    Move: Eq + Hash { ply: u32, side: i32, notation: String, think_time: Option<Duration>, clock: Option<Duration> }
    Turn: Eq + Hash {
        game_id: String,
        rules: String,
        ply: u32,
        side: i32,
        time_left: Option<Duration>,
        last_move: String,
        board: Option<Board>,
        legal_moves: Vec<String>,
        history: Vec<String>,
        time_control: Option<TimeControl>,
        clock: Option<Duration>,
        opponent_clock: Option<Duration>,
    }
    Outcome: Eq + Hash {
        winner: i32,
        draw: bool,
        reason: i32,
        message: String,
        winning_line: Vec<String>,
        winning_player: u32,
        detail: String,
    }
    GameEvent { game_id: String, sequence: u64, time: Option<Timestamp>, kind: Option<game_event::Kind> }
    GameCreated { game: Option<Box<Game>> }
    TurnStarted: Copy + Eq + Hash { ply: u32, side: i32, deadline: Option<Timestamp> }
    MovePlayed: Eq + Hash { r#move: Option<Move>, board: Option<Board> }
    MoveRejected: Eq + Hash { ply: u32, side: i32, text: String, message: String }
    GameFinished: Eq + Hash { outcome: Option<Outcome>, player1: Option<Seat>, player2: Option<Seat>, seed: u64 }
    Heartbeat: Copy + Eq + Hash { last_sequence: u64 }
    CreateTournamentRequest {
        request_id: String,
        name: String,
        agents: Vec<Agent>,
        format: i32,
        rules: String,
        time_control: Option<TimeControl>,
        games_per_pair: u32,
        openings: Vec<Opening>,
        random_opening_plies: u32,
        random_assignment: bool,
        seed: Option<u64>,
        groups: Vec<GroupDraw>,
        concurrency: u32,
    }
    Agent: Eq + Hash { name: String, bot: String }
    Opening: Eq + Hash { moves: Vec<String> }
    GroupDraw: Eq + Hash { name: String, agents: Vec<String> }
    CreateTournamentResponse { tournament: Option<Tournament>, organizer_token: String }
    GetTournamentRequest: Eq + Hash { tournament_id: String }
    GetTournamentResponse { tournament: Option<Tournament> }
    ListTournamentsRequest: Eq + Hash { page_size: u32, page_token: String }
    ListTournamentsResponse { tournaments: Vec<Tournament>, next_page_token: String }
    ListTournamentGamesRequest: Eq + Hash { tournament_id: String, page_size: u32, page_token: String }
    ListTournamentGamesResponse { games: Vec<TournamentGame>, next_page_token: String }
    WatchTournamentRequest: Eq + Hash { tournament_id: String }
    WatchTournamentResponse { tournament: Option<Tournament> }
    CancelTournamentRequest: Eq + Hash { tournament_id: String, organizer_token: String }
    CancelTournamentResponse { tournament: Option<Tournament> }
    Tournament {
        id: String,
        name: String,
        state: i32,
        message: String,
        format: i32,
        rules: String,
        time_control: Option<TimeControl>,
        games_per_pair: u32,
        games_played: u32,
        games_total: u32,
        create_time: Option<Timestamp>,
        seed: Option<u64>,
        standings: Vec<Standing>,
        rounds: Vec<Round>,
    }
    Round { name: String, groups: Vec<Group> }
    Group { name: String, standings: Vec<Standing>, meetings: Vec<Meeting> }
    Standing {
        rank: u32,
        agent: String,
        played: u32,
        wins: u32,
        draws: u32,
        losses: u32,
        forfeits: u32,
        points: u32,
        by_lot: bool,
        elo: Option<f64>,
        elo_margin: Option<f64>,
    }
    Meeting: Eq + Hash { agent: String, opponent: String, wins: u32, draws: u32, losses: u32 }
    TournamentGame: Eq + Hash {
        game_id: String,
        round: String,
        group: String,
        game_number: u32,
        player1: String,
        player2: String,
        outcome: Option<Outcome>,
    }
}

enum_accessors! {
    ListGamesRequest: state, set_state -> GameState;
    BotInfo: kind, set_kind -> BotKind;
    SeatId: side, set_side -> Side;
    Game: state, set_state -> GameState;
    Seat: side, set_side -> Side;
    Move: side, set_side -> Side;
    Turn: side, set_side -> Side;
    Outcome: winner, set_winner -> Side;
    Outcome: reason, set_reason -> EndReason;
    TurnStarted: side, set_side -> Side;
    MoveRejected: side, set_side -> Side;
    CreateTournamentRequest: format, set_format -> TournamentFormat;
    Tournament: state, set_state -> TournamentState;
    Tournament: format, set_format -> TournamentFormat;
}

optional_accessors! {
    CreateGameRequest: seed -> u64;
    SubmitMoveRequest: ply -> u32;
    Game: seed -> u64;
    Board: x_in_hand -> u32;
    Board: o_in_hand -> u32;
    CreateTournamentRequest: seed -> u64;
    Tournament: seed -> u64;
    Standing: elo -> f64;
    Standing: elo_margin -> f64;
}
