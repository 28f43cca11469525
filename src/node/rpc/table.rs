//! One entry for each RPC: who may call it, whether it writes, which node answers it, and its handler.

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};

use super::RpcEffect::{Plays, Reads, Writes};
use super::entry::Handler::{Play, ServerStream, Unary};
use super::entry::Routing::{self, ByRequest};
use super::entry::RpcAuth::{Role, RoleOrToken};
use super::entry::RpcEntry;
use super::{Reply, Route, Rpc, Target};
use crate::arena::Roster;
use crate::auth::Caller;
use crate::error::Error;
use crate::node::services::{list_nodes, watching};
use crate::wire::pb;

const GAMES: &str = pb::referee_service_server::SERVICE_NAME;
const TOURNAMENTS: &str = pb::tournament_service_server::SERVICE_NAME;
const KEYS: &str = pb::key_service_server::SERVICE_NAME;
const LADDERS: &str = pb::ladder_service_server::SERVICE_NAME;

pub(super) static RPCS: &[&dyn Rpc] = &[
    &RpcEntry::<pb::CreateGameRequest> {
        service: GAMES,
        name: "CreateGame",
        auth: Role(Caller::may_create_games),
        effect: Writes,
        handler: Unary(ByRequest(route_new_game), |node, request| unary(node.games.create_game(request))),
    },
    &RpcEntry::<pb::SubmitMoveRequest> {
        service: GAMES,
        name: "SubmitMove",
        auth: RoleOrToken(|node, request| node.games.is_seat_token(&request.game_id, &request.seat_token)),
        effect: Plays,
        handler: Unary(ByRequest(route_move), |node, request| unary(node.games.submit_move(request))),
    },
    &RpcEntry::<pb::WatchGameRequest> {
        service: GAMES,
        name: "WatchGame",
        auth: RoleOrToken(|node, request| node.games.is_seat_token(&request.game_id, &request.seat_token)),
        effect: Reads,
        handler: ServerStream(|node, request| watching::watch_game(&*node.router, request).boxed()),
    },
    &RpcEntry::<pb::PlayRequest> {
        service: GAMES,
        name: "Play",
        auth: Role(Caller::may_connect),
        effect: Plays,
        handler: Play,
    },
    &RpcEntry::<pb::GetGameRequest> {
        service: GAMES,
        name: "GetGame",
        auth: RoleOrToken(|node, request| node.games.is_seat_token(&request.game_id, &request.seat_token)),
        effect: Reads,
        handler: Unary(ByRequest(|_, request| to_game(&request.game_id)), |node, request| {
            unary(node.games.get_game(request))
        }),
    },
    &RpcEntry::<pb::ResignRequest> {
        service: GAMES,
        name: "Resign",
        auth: RoleOrToken(|node, request| node.games.is_seat_token(&request.game_id, &request.seat_token)),
        effect: Plays,
        handler: Unary(ByRequest(|_, request| to_game(&request.game_id)), |node, request| {
            unary(node.games.resign(request))
        }),
    },
    &RpcEntry::<pb::AbortGameRequest> {
        service: GAMES,
        name: "AbortGame",
        auth: RoleOrToken(|node, request| node.games.is_organizer_token(&request.game_id, &request.organizer_token)),
        effect: Writes,
        handler: Unary(ByRequest(|_, request| to_game(&request.game_id)), |node, request| {
            unary(node.games.abort_game(request))
        }),
    },
    &RpcEntry::<pb::ListRulesRequest> {
        service: GAMES,
        name: "ListRules",
        auth: Role(Caller::may_call),
        effect: Reads,
        handler: Unary(idempotent(Target::AnyNode), |node, request| unary(node.games.list_rules(request))),
    },
    &RpcEntry::<pb::ListGamesRequest> {
        service: GAMES,
        name: "ListGames",
        auth: Role(Caller::may_read),
        effect: Reads,
        handler: Unary(idempotent(Target::AnyNode), |node, request| unary(node.game_lists.list_games(request))),
    },
    &RpcEntry::<pb::WatchGamesRequest> {
        service: GAMES,
        name: "WatchGames",
        auth: Role(Caller::may_read),
        effect: Reads,
        handler: ServerStream(|node, request| watching::watch_games(&*node.router, &node.game_lists, request).boxed()),
    },
    &RpcEntry::<pb::WatchResultsRequest> {
        service: GAMES,
        name: "WatchResults",
        auth: Role(Caller::may_read),
        effect: Reads,
        handler: ServerStream(|node, request| node.results.watch_results(request).boxed()),
    },
    &RpcEntry::<pb::ListBotsRequest> {
        service: GAMES,
        name: "ListBots",
        auth: Role(Caller::may_read),
        effect: Reads,
        handler: Unary(idempotent(Target::Coordinator), |node, request| unary(node.bots.list_bots(request))),
    },
    &RpcEntry::<pb::ListNodesRequest> {
        service: GAMES,
        name: "ListNodes",
        auth: Role(Caller::may_inspect),
        effect: Reads,
        handler: Unary(idempotent(Target::AnyNode), |node, request| unary(list_nodes(&*node.topology, request))),
    },
    &RpcEntry::<pb::CreateTournamentRequest> {
        service: TOURNAMENTS,
        name: "CreateTournament",
        auth: Role(Caller::may_schedule),
        effect: Writes,
        handler: Unary(at_most_once(Target::Coordinator), |node, request| {
            unary(node.tournaments.create_tournament(request))
        }),
    },
    &RpcEntry::<pb::GetTournamentRequest> {
        service: TOURNAMENTS,
        name: "GetTournament",
        auth: Role(Caller::may_read),
        effect: Reads,
        handler: Unary(idempotent(Target::Coordinator), |node, request| {
            unary(node.tournaments.get_tournament(request))
        }),
    },
    &RpcEntry::<pb::WatchTournamentRequest> {
        service: TOURNAMENTS,
        name: "WatchTournament",
        auth: Role(Caller::may_read),
        effect: Reads,
        handler: ServerStream(|node, request| watching::watch_tournament(&*node.router, request).boxed()),
    },
    &RpcEntry::<pb::ListTournamentsRequest> {
        service: TOURNAMENTS,
        name: "ListTournaments",
        auth: Role(Caller::may_read),
        effect: Reads,
        handler: Unary(idempotent(Target::Coordinator), |node, request| {
            unary(node.tournaments.list_tournaments(request))
        }),
    },
    &RpcEntry::<pb::ListTournamentGamesRequest> {
        service: TOURNAMENTS,
        name: "ListTournamentGames",
        auth: Role(Caller::may_read),
        effect: Reads,
        handler: Unary(idempotent(Target::Coordinator), |node, request| {
            unary(node.tournaments.list_tournament_games(request))
        }),
    },
    &RpcEntry::<pb::CancelTournamentRequest> {
        service: TOURNAMENTS,
        name: "CancelTournament",
        auth: RoleOrToken(|node, request| {
            node.tournaments.is_organizer_token(&request.tournament_id, &request.organizer_token)
        }),
        effect: Writes,
        handler: Unary(idempotent(Target::Coordinator), |node, request| {
            unary(node.tournaments.cancel_tournament(request))
        }),
    },
    &RpcEntry::<pb::CreateKeyRequest> {
        service: KEYS,
        name: "CreateKey",
        auth: Role(Caller::may_organize),
        effect: Writes,
        handler: Unary(at_most_once(Target::AnyNode), |node, request| unary(node.keys.create_key(request))),
    },
    &RpcEntry::<pb::ListKeysRequest> {
        service: KEYS,
        name: "ListKeys",
        auth: Role(Caller::may_organize),
        effect: Reads,
        handler: Unary(at_most_once(Target::AnyNode), |node, request| unary(node.keys.list_keys(request))),
    },
    &RpcEntry::<pb::RotateKeyRequest> {
        service: KEYS,
        name: "RotateKey",
        auth: Role(Caller::may_organize),
        effect: Writes,
        handler: Unary(at_most_once(Target::AnyNode), |node, request| unary(node.keys.rotate_key(request))),
    },
    &RpcEntry::<pb::RevokeKeyRequest> {
        service: KEYS,
        name: "RevokeKey",
        auth: Role(Caller::may_organize),
        effect: Writes,
        handler: Unary(at_most_once(Target::AnyNode), |node, request| unary(node.keys.revoke_key(request))),
    },
    &RpcEntry::<pb::ListLaddersRequest> {
        service: LADDERS,
        name: "ListLadders",
        auth: Role(Caller::may_read),
        effect: Reads,
        handler: Unary(idempotent(Target::Coordinator), |node, request| unary(node.ladders.list_ladders(request))),
    },
    &RpcEntry::<pb::GetLadderRequest> {
        service: LADDERS,
        name: "GetLadder",
        auth: Role(Caller::may_read),
        effect: Reads,
        handler: Unary(idempotent(Target::Coordinator), |node, request| unary(node.ladders.get_ladder(request))),
    },
    &RpcEntry::<pb::GetLadderBotRequest> {
        service: LADDERS,
        name: "GetLadderBot",
        auth: Role(Caller::may_read),
        effect: Reads,
        handler: Unary(idempotent(Target::Coordinator), |node, request| unary(node.ladders.get_ladder_bot(request))),
    },
    &RpcEntry::<pb::ListLadderGamesRequest> {
        service: LADDERS,
        name: "ListLadderGames",
        auth: Role(Caller::may_read),
        effect: Reads,
        handler: Unary(idempotent(Target::Coordinator), |node, request| unary(node.ladders.list_ladder_games(request))),
    },
    &RpcEntry::<pb::DisqualifyBotRequest> {
        service: LADDERS,
        name: "DisqualifyBot",
        auth: Role(Caller::may_organize),
        effect: Writes,
        handler: Unary(idempotent(Target::Coordinator), |node, request| unary(node.ladders.disqualify_bot(request))),
    },
    &RpcEntry::<pb::ReinstateBotRequest> {
        service: LADDERS,
        name: "ReinstateBot",
        auth: Role(Caller::may_organize),
        effect: Writes,
        handler: Unary(idempotent(Target::Coordinator), |node, request| unary(node.ladders.reinstate_bot(request))),
    },
    &RpcEntry::<pb::VoidLadderGameRequest> {
        service: LADDERS,
        name: "VoidLadderGame",
        auth: Role(Caller::may_organize),
        effect: Writes,
        handler: Unary(idempotent(Target::Coordinator), |node, request| unary(node.ladders.void_ladder_game(request))),
    },
    &RpcEntry::<pb::PauseLadderRequest> {
        service: LADDERS,
        name: "PauseLadder",
        auth: Role(Caller::may_organize),
        effect: Writes,
        handler: Unary(idempotent(Target::Coordinator), |node, request| unary(node.ladders.pause_ladder(request))),
    },
    &RpcEntry::<pb::ResumeLadderRequest> {
        service: LADDERS,
        name: "ResumeLadder",
        auth: Role(Caller::may_organize),
        effect: Writes,
        handler: Unary(idempotent(Target::Coordinator), |node, request| unary(node.ladders.resume_ladder(request))),
    },
];

const fn idempotent<M>(target: Target) -> Routing<M> {
    Routing::Fixed(Route { target, is_idempotent: true })
}

const fn at_most_once<M>(target: Target) -> Routing<M> {
    Routing::Fixed(Route { target, is_idempotent: false })
}

fn to_game(game_id: &str) -> Route {
    Route { target: Target::game(game_id), is_idempotent: true }
}

/// Only a move that names its ply can be recognized as a retry.
fn route_move(_: &Roster, request: &pb::SubmitMoveRequest) -> Route {
    Route { target: Target::game(&request.game_id), is_idempotent: request.ply.is_some() }
}

/// A bot that this node does not know may be a connected bot, and only the coordinator has those.
fn route_new_game(roster: &Roster, request: &pb::CreateGameRequest) -> Route {
    let mut players = [&request.player1, &request.player2].into_iter().flatten().chain(&request.more_players);
    let has_unknown_bot = players.any(|player| !player.bot.is_empty() && !roster.has(&player.bot));
    let target = if has_unknown_bot { Target::Coordinator } else { Target::NodeTakingGames };
    Route { target, is_idempotent: !request.request_id.is_empty() }
}

fn unary<'a>(reply: impl Future<Output = Result<Bytes, Error>> + Send + 'a) -> BoxFuture<'a, Result<Reply, Error>> {
    reply.map_ok(Reply::Message).boxed()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::node::rpc::{RpcShape, find};

    const PROTOS: [&str; 3] = [
        include_str!("../../../proto/referee/v1/referee.proto"),
        include_str!("../../../proto/referee/v1/tournament.proto"),
        include_str!("../../../proto/referee/v1/contest.proto"),
    ];

    #[test]
    fn each_rpc_in_the_protos_has_one_entry_of_its_shape() {
        let mut service = "";
        let mut declared = 0;
        for line in PROTOS.into_iter().flat_map(str::lines) {
            match line.trim().split([' ', '(']).collect::<Vec<_>>()[..] {
                ["service", name, ..] => service = name,
                // Endpoint bots serve `PlayerService`; the referee only calls it.
                ["rpc", name, ..] if service != "PlayerService" => {
                    let entry = find(&format!("referee.v1.{service}"), name).expect(name);
                    let shape =
                        [RpcShape::Unary, RpcShape::ServerStream, RpcShape::Play][line.matches("(stream ").count()];
                    assert_eq!(entry.shape(), shape, "{name}");
                    declared += 1;
                }
                _ => {}
            }
        }
        assert_eq!(RPCS.len(), declared);
        assert_eq!(BTreeSet::from_iter(RPCS.iter().map(|rpc| rpc.name())).len(), declared, "two RPCs share a name");
    }

    #[test]
    fn only_rpcs_that_are_named_as_reads_count_as_reads() {
        for rpc in RPCS {
            let is_named_as_a_read = ["Get", "List", "Watch"].iter().any(|verb| rpc.name().starts_with(verb));
            assert_eq!(rpc.effect() == Reads, is_named_as_a_read, "{}", rpc.name());
        }
    }
}
