//! Validates requests, and converts them to the referee's own types.

use std::time::Duration;

use super::pb;
use crate::arena::{GameQuery, GameRequest, Player, player_field};
use crate::auth::{KeyLimits, KeyTerms, Role};
use crate::error::{Error, Limit};
use crate::game::{
    EngineScore, Evaluation, Filter, GameId, IdempotencyKey, Phase, StderrTail, StderrTurn, TimeControl, TournamentId,
};
use crate::rules::{Catalogue, GameKind, OpeningLine, Rules, Side};

const DEFAULT_PAGE_SIZE: usize = 50;
const MAX_PAGE_SIZE: usize = 500;

pub fn game_id(text: &str) -> Result<GameId, Error> {
    text.parse().map(GameId).map_err(|_| Error::GameNotFound(text.into()))
}

pub fn tournament_id(text: &str) -> Result<TournamentId, Error> {
    text.parse().map(TournamentId).map_err(|_| Error::TournamentNotFound(text.into()))
}

/// `None` for the empty string, which is how proto3 writes "not given".
pub fn given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

/// X if the side is unspecified or unknown.
pub fn side(side: i32) -> Side {
    given_side(side).unwrap_or(Side::X)
}

/// `None` if the side is unspecified or unknown.
pub fn given_side(side: i32) -> Option<Side> {
    Side::ALL.get(usize::try_from(side).ok()?.checked_sub(1)?).copied()
}

pub fn seat_id(seat: &pb::SeatId) -> Result<(GameId, Option<Side>), Error> {
    Ok((game_id(&seat.game_id)?, given_side(seat.side)))
}

/// A game's seats, from player1's on.
pub fn seats(game: &pb::Game) -> impl Iterator<Item = &pb::Seat> {
    game.player1.iter().chain(&game.player2).chain(&game.more_players)
}

/// X's seat, then O's, which is empty in a game of one.
pub fn seats_of_x_and_o(game: &pb::Game) -> [pb::Seat; 2] {
    let seat = |side| seats(game).find(|seat| seat.side() == side);
    [pb::Side::X, pb::Side::O].map(|side| seat(side).cloned().unwrap_or_default())
}

/// The message does not say how many sides the rules take, so if that is not just two, any number is allowed.
pub fn kind(kind: Option<pb::GameKind>) -> GameKind {
    let kind = kind.unwrap_or_default();
    let [min_sides, max_sides] = if kind.other_side_counts { [1, Side::MAX as u8] } else { [2, 2] };
    GameKind {
        min_sides,
        max_sides,
        has_chance: kind.chance,
        is_hidden: kind.hidden,
        has_own_order: kind.own_order,
        is_simultaneous: kind.simultaneous,
        has_free_text: kind.free_text,
        gives_points: kind.points,
        survives_forfeits: false,
    }
}

pub fn rules(spec: &str, catalogue: &Catalogue) -> Result<Rules, Error> {
    match given(spec) {
        Some(spec) => Ok(catalogue.look_up(spec)?),
        None => Ok(Rules::default()),
    }
}

pub fn filter(filter: Option<pb::GameFilter>, catalogue: &Catalogue) -> Result<Filter, Error> {
    let pb::GameFilter { bot, rules, labels, ladder } = filter.unwrap_or_default();
    Ok(Filter {
        bot: given(&bot).map(Into::into),
        rules: given(&rules).map(|text| catalogue.pattern(text)).transpose()?,
        labels,
        ladder: given(&ladder).map(Into::into),
        name: None,
    })
}

pub fn page_size(given: u32) -> usize {
    if given == 0 { DEFAULT_PAGE_SIZE } else { MAX_PAGE_SIZE.min(given as usize) }
}

pub fn page_token<T: std::str::FromStr>(text: &str) -> Result<Option<T>, Error> {
    let Some(text) = given(text) else { return Ok(None) };
    text.parse().map(Some).map_err(|_| Error::invalid("page_token", "must be a next_page_token from an earlier page"))
}

pub fn query(request: pb::ListGamesRequest, catalogue: &Catalogue) -> Result<GameQuery, Error> {
    let state = pb::GameState::try_from(request.state).map_err(|_| Error::invalid("state", "is not a GameState"))?;
    let phase = match state {
        pb::GameState::Unspecified => None,
        pb::GameState::Waiting => Some(Phase::Waiting),
        pb::GameState::Running => Some(Phase::Running),
        pb::GameState::Finished => Some(Phase::Finished),
    };
    Ok(GameQuery {
        filter: filter(request.filter, catalogue)?,
        phase,
        before: page_token(&request.page_token)?.map(GameId),
        page_size: page_size(request.page_size),
    })
}

pub fn game_request(
    request: pb::CreateGameRequest,
    idempotency_key: Option<IdempotencyKey>,
    catalogue: &Catalogue,
) -> Result<GameRequest, Error> {
    let rules = rules(&request.rules, catalogue)?;
    let side_count = 2 + request.more_players.len();
    if side_count > Side::MAX {
        return Err(Error::invalid("more_players", format!("a game has at most {} players in all", Side::MAX)));
    }
    let is_solo = side_count == 2 && request.player2.is_none() && rules.kind().takes(1);
    let mut players = vec![request.player1.unwrap_or_default()];
    if !is_solo {
        players.push(request.player2.unwrap_or_default());
        players.extend(request.more_players);
    }
    Ok(GameRequest {
        idempotency_key,
        rules,
        players: players.into_iter().enumerate().map(player).collect::<Result<_, _>>()?,
        random_assignment: request.random_assignment,
        time_control: time_control(request.time_control.unwrap_or_default())?,
        join_timeout: positive("join_timeout", request.join_timeout)?,
        illegal_moves_allowed: request.illegal_moves_allowed,
        opening: OpeningLine::new(request.start_position, request.opening),
        seed: request.seed,
        labels: request.labels,
        ..GameRequest::default()
    })
}

pub fn evaluation(sent: Option<pb::Evaluation>) -> Evaluation {
    let pb::Evaluation { score, depth } = sent.unwrap_or_default();
    let score = score.map(|score| match score {
        pb::evaluation::Score::Centipawns(value) => EngineScore::centipawns(value.into()),
        pb::evaluation::Score::Mate(moves) => EngineScore::mate(moves.into()),
    });
    Evaluation::new(score, depth.map(Into::into))
}

pub fn stderr_tail(text: String, turns: &[pb::StderrTurn]) -> StderrTail {
    StderrTail::checked(text, turns.iter().map(|&pb::StderrTurn { ply, start }| StderrTurn { ply, start }))
}

pub fn key_terms(request: pb::CreateKeyRequest, max_name_bytes: usize) -> Result<KeyTerms, Error> {
    const MAX_BOTS_PER_KEY: usize = 256;
    let role = request.role();
    let pb::CreateKeyRequest { name, bots, limits, .. } = request;
    for (field, text) in bots.iter().map(|bot| ("bots", bot)).chain([("name", &name)]) {
        KeyTerms::check_name(text).map_err(|why| Error::invalid(field, why))?;
        Limit::NameBytes.check("bytes in a name", text.len(), max_name_bytes)?;
    }

    let role = match role {
        pb::Role::Organizer => {
            return Err(Error::invalid("role", "only the server's config file or environment can make an organizer"));
        }
        pb::Role::Unspecified => {
            return Err(Error::invalid("role", "must be ROLE_TEAM, ROLE_SERVICE, ROLE_SPECTATOR or ROLE_BOT"));
        }
        pb::Role::Bot if bots.len() > MAX_BOTS_PER_KEY => {
            return Err(Error::invalid("bots", format!("may have {MAX_BOTS_PER_KEY} names")));
        }
        pb::Role::Bot => Role::Bot(if bots.is_empty() { vec![name.clone()] } else { bots }),
        _ if !bots.is_empty() => return Err(Error::invalid("bots", "only a key with the bot role names bots")),
        pb::Role::Service => Role::Service,
        pb::Role::Spectator => Role::Spectator,
        pb::Role::Team => Role::Team,
    };

    let pb::KeyLimits { max_games, max_streams, max_calls } = limits.unwrap_or_default();
    if max_calls == Some(0) {
        return Err(Error::invalid("limits.max_calls", "must be at least 1, or unset"));
    }
    Ok(KeyTerms { name, role, limits: KeyLimits { max_games, max_streams, max_calls } })
}

fn player((index, player): (usize, pb::Player)) -> Result<Player, Error> {
    let time_control = player.time_control.map(time_control).transpose().map_err(|error| match error {
        Error::InvalidField { field, problem } => Error::invalid(format!("{}.{field}", player_field(index)), problem),
        other => other,
    })?;
    Ok(Player { name: player.name, bot: given(&player.bot).map(Into::into), driver: None, time_control })
}

pub fn time_control(control: pb::TimeControl) -> Result<TimeControl, Error> {
    if control.unlimited {
        let only_unlimited = pb::TimeControl { unlimited: true, ..Default::default() };
        if control != only_unlimited {
            let problem = "excludes the other fields of time_control; leave them unset";
            return Err(Error::invalid("time_control.unlimited", problem));
        }
        return Ok(TimeControl::UNLIMITED);
    }

    let mut checked = TimeControl {
        move_timeout: positive("time_control.move_timeout", control.move_timeout)?,
        initial: positive("time_control.initial", control.initial)?,
        increment: duration("time_control.increment", control.increment)?.unwrap_or_default(),
        margin: duration("time_control.margin", control.margin)?.unwrap_or_default(),
    };
    if checked.initial.is_none() && !checked.increment.is_zero() {
        return Err(Error::invalid(
            "time_control.increment",
            "adds to a whole-game clock, so set time_control.initial too",
        ));
    }
    if checked.is_unlimited() {
        checked.move_timeout = TimeControl::default().move_timeout;
    }
    Ok(checked)
}

pub fn positive(field: &str, given: Option<pbjson_types::Duration>) -> Result<Option<Duration>, Error> {
    match duration(field, given)? {
        Some(Duration::ZERO) => Err(Error::invalid(field, "must be more than zero, or unset")),
        span => Ok(span),
    }
}

fn duration(field: &str, given: Option<pbjson_types::Duration>) -> Result<Option<Duration>, Error> {
    let Some(given) = given else { return Ok(None) };
    match span(given) {
        Some(span) => Ok(Some(span)),
        None => Err(Error::invalid(field, "must not be negative, and its nanos must be less than a second")),
    }
}

/// `None` for a duration that is negative or ill-formed.
pub fn span(given: pbjson_types::Duration) -> Option<Duration> {
    let nanos = u32::try_from(given.nanos).ok().filter(|&nanos| nanos < 1_000_000_000)?;
    Some(Duration::new(given.seconds.try_into().ok()?, nanos))
}
