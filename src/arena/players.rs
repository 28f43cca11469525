//! Finds the bots that a request or a stored game names, and checks that they can play it.

use std::sync::Arc;

use super::limits::Limits;
use super::request::{GameRequest, check_fit, player_field};
use super::seating::bot::{Bot, BotKind};
use super::seating::queue::{Pool, Pools, SeatQueue, seats_in};
use super::seating::roster::Roster;
use crate::error::{Error, Limit};
use crate::game::{Absence, Attendance, Entrant, Setup, Tick};
use crate::rules::{BySide, Side, SideSet};
use crate::text::{printable, quoted};

/// `None` for a remote player.
pub(super) type Bots = BySide<Option<Arc<dyn Bot>>>;

pub(super) struct ResolvedPlayer {
    pub entrant: Entrant,
    /// `None` for a remote player.
    pub bot: Option<Arc<dyn Bot>>,
}

/// In the request's order. Refuses a bot that is unknown, or that cannot play such a game.
pub(super) fn resolve(roster: &Roster, request: &GameRequest) -> Result<Vec<ResolvedPlayer>, Error> {
    (0..request.players.len()).map(|index| resolve_one(roster, request, index)).collect()
}

fn resolve_one(roster: &Roster, request: &GameRequest, index: usize) -> Result<ResolvedPlayer, Error> {
    let player = &request.players[index];
    let name = match &player.bot {
        _ if !player.name.is_empty() => player.name.clone(),
        Some(bot) => bot.clone(),
        None => format!("player{}", index + 1),
    };
    let time_control = player.time_control.map(Box::new);
    let remote = Entrant { name, player_index: index as u8, takes_back: true, time_control, ..Entrant::default() };
    let Some(bot_name) = &player.bot else { return Ok(ResolvedPlayer { entrant: remote, bot: None }) };

    let bot = match &player.driver {
        Some(driver) => driver.clone(),
        None => roster.get(bot_name)?,
    };
    // A connected bot may change what it plays at any moment. That forfeits a rated game, and must not stop it.
    let must_play = request.is_rated() && bot.is_connected();
    if !must_play && let Err(why) = check_fit(&*bot, request) {
        return Err(Error::invalid(player_field(index) + ".bot", format!("{} {why}", quoted(bot_name))));
    }
    let terms = bot.terms();
    let entrant =
        Entrant { bot: Some(bot_name.clone()), startup: terms.startup, takes_back: terms.takes_back, ..remote };
    Ok(ResolvedPlayer { entrant, bot: Some(bot) })
}

/// The bots of a stored game, or why it cannot go on after a restart. A side that has `left` needs none.
pub(super) fn bots_to_resume(roster: &Roster, setup: &Setup, has_started: bool, left: SideSet) -> Result<Bots, String> {
    if setup.is_in_local_series() {
        return Err("its tournament plays the game again".into());
    }
    let bot_of = |side| if left.contains(side) { Ok(None) } else { bot_to_resume(roster, setup, side, has_started) };
    setup.sides().map(bot_of).collect()
}

fn bot_to_resume(
    roster: &Roster,
    setup: &Setup,
    side: Side,
    has_started: bool,
) -> Result<Option<Arc<dyn Bot>>, String> {
    let Some(name) = &setup.entrants[side].bot else { return Ok(None) };
    let bot = roster.get(name).map_err(|_| format!("it no longer has the bot {}", printable(name)))?;
    // A later hello can change what a connected bot plays, which must not rid it of a game that counts.
    if setup.is_rated() && bot.is_connected() {
        return Ok(Some(bot));
    }
    let needs_position = (has_started && matches!(bot.kind(), BotKind::Process)) || !setup.opening.is_empty();
    if needs_position && !bot.takes_opening(&setup.rules) {
        return Err(format!("{} cannot be given a position", setup.who(side)));
    }
    bot.check(&setup.rules).map_err(|why| format!("{} {why}", setup.who(side)))?;
    Ok(Some(bot))
}

/// Refuses a team's challenge, unless each opponent accepts challenges.
pub(super) fn check_challenge(setup: &Setup, bots: &Bots) -> Result<(), Error> {
    let Some(team) = setup.challenger() else { return Ok(()) };
    let own_side = setup.sides().find(|&side| setup.entrants[side].bot.as_deref() == Some(team));
    let refuses =
        |&side: &Side| Some(side) != own_side && !bots[side].as_ref().is_some_and(|bot| bot.accepts_challenges());
    let Some(opponent) = setup.sides().find(refuses) else { return Ok(()) };
    let why = "is away, or does not accept challenges; `referee bots` and ListBots say which bots do";
    Err(Error::ChallengeRefused { bot: setup.entrants[opponent].name.clone(), why })
}

/// Refuses a game that would wait for its seats for ever. `field` is the one to blame.
pub fn check_capacity(
    queue: &SeatQueue,
    limits: &Limits,
    pools: &Pools,
    field_of_seat: impl Fn(usize) -> String,
) -> Result<(), Error> {
    for (seat, pool) in pools.iter().enumerate().rev() {
        let Some(pool @ Pool::Bot(name)) = pool else { continue };
        let needed = seats_in(pools, pool);
        let problem = match queue.capacity(pool) {
            1 if needed > 1 => format!("{} takes one seat at a time, so it cannot play itself", quoted(name)),
            seats @ 2.. if needed > seats => {
                format!("{} takes {seats} seats at a time, and not {needed}", quoted(name))
            }
            _ => continue,
        };
        return Err(Error::invalid(field_of_seat(seat), problem));
    }
    Limit::Processes.check("processes for one game", count_processes(pools), limits.max_processes)
}

pub(super) fn pools(bots: &Bots) -> Pools {
    bots.map(|bot| bot.as_ref()?.terms().pool)
}

pub(super) fn count_processes(pools: &Pools) -> usize {
    seats_in(pools, &Pool::Processes)
}

pub(super) fn are_instant(bots: &Bots) -> bool {
    bots.iter().all(|bot| bot.as_ref().is_some_and(|bot| bot.terms().is_instant))
}

/// Whom a new game waits for. The time to join counts from `since`.
pub(super) fn attendance(setup: &Setup, bots: &Bots, since: Tick) -> BySide<Attendance> {
    bots.map(|bot| match (bot, setup.join_timeout) {
        (Some(bot), _) if bot.terms().pool.is_some() => Attendance::Preparing,
        (None, Some(patience)) => Attendance::Absent { kind: Absence::Away, since, timeout: patience },
        _ => Attendance::Ready,
    })
}
