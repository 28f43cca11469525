//! Every enum and every oneof, with its variants and its traits.

use std::hash::Hash;

use prost::DecodeError;
use prost::encoding::{DecodeContext, WireType};
use referee::proto::*;

use crate::traits::{Enumeration, Value, implements};

macro_rules! enums {
    ($($name:ident { $($variant:ident = $number:literal),* $(,)? })*) => {$(
        implements!($name: Enumeration);
        $(const _: () = assert!($name::$variant as i32 == $number);)*
        const _: fn($name) -> i32 = i32::from;
        const _: fn(i32) -> bool = $name::is_valid;
        #[allow(deprecated)]
        const _: fn(i32) -> Option<$name> = $name::from_i32;
        const _: fn(&$name) -> &'static str = $name::as_str_name;
        const _: fn(&str) -> Option<$name> = $name::from_str_name;
    )*};
}

macro_rules! oneofs {
    ($($module:ident::$name:ident $(: $first:ident $(+ $more:ident)*)? { $($variant:ident($type:ty),)* })*) => {$(
        const _: () = {
            use $module::$name as Oneof;
            type Merged = Result<(), DecodeError>;

            implements!(Oneof: Value $(+ $first $(+ $more)*)?);
            $(const _: fn($type) -> Oneof = Oneof::$variant;)*
            const _: fn(&Oneof) -> usize = Oneof::encoded_len;
            const _: fn(&Oneof, &mut Vec<u8>) = Oneof::encode;
            const _: fn(&mut Option<Oneof>, u32, WireType, &mut &'static [u8], DecodeContext) -> Merged = Oneof::merge;
        };
    )*};
}

enums! {
    BotKind { Unspecified = 0, BuiltIn = 1, Process = 2, Endpoint = 3, Connected = 4 }
    Side { Unspecified = 0, X = 1, O = 2 }
    GameState { Unspecified = 0, Waiting = 1, Running = 2, Finished = 3 }
    EndReason {
        Unspecified = 0,
        Rules = 1,
        Timeout = 2,
        IllegalMove = 3,
        PlayerFailed = 4,
        NoShow = 5,
        Resigned = 6,
        Aborted = 7,
    }
    TournamentFormat { Unspecified = 0, Groups = 1, RoundRobin = 2, Gauntlet = 3 }
    TournamentState { Unspecified = 0, Running = 1, Finished = 2, Cancelled = 3, Failed = 4, Paused = 5 }
}

oneofs! {
    watch_game_response::Update {
        Event(GameEvent),
        Turn(Turn),
        Heartbeat(Heartbeat),
    }
    watch_games_response::Update {
        Event(GameEvent),
        FellBehind(FellBehind),
        Heartbeat(Heartbeat),
    }
    play_request::Message {
        Hello(Hello),
        Move(BotMove),
        Resign(BotResignation),
        Failure(BotFailure),
        Ready(BotReady),
    }
    play_response::Update: Eq + Hash {
        Welcome(Welcome),
        Turn(Turn),
        Rejection(BotRejection),
        GameOver(GameOver),
        GameStarting(GameStarting),
        Heartbeat(Heartbeat),
    }
    game_event::Kind {
        GameCreated(GameCreated),
        TurnStarted(TurnStarted),
        MovePlayed(MovePlayed),
        MoveRejected(MoveRejected),
        GameFinished(GameFinished),
    }
}
