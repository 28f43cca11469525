//! Checks that a server can play a plan: its limits, and its bots.

use super::plan::{Plan, PlanProblem, TournamentFormat};
use super::schedule;
use crate::arena::{Arena, BotKind, GameRequest, Pool, check_fit};
use crate::error::{Error, Limit};
use crate::game::TournamentId;
use crate::rules::BySide;
use crate::text::quoted;

/// Refuses a plan that `arena` could not play to its end. Returns whether any agent runs on this machine.
/// It plays every opening, so call it off the clock's thread.
pub(super) fn check_playable(arena: &Arena, plan: &Plan) -> Result<bool, Error> {
    let limits = &arena.limits;
    Limit::Agents.check("agents", plan.agents.len(), limits.max_agents)?;
    let agent_names = plan.agents.iter().map(|agent| &agent.name);
    for name in agent_names.chain(plan.groups.iter().map(|group| &group.name)).chain([&plan.name]) {
        Limit::NameBytes.check("bytes in a name", name.len(), limits.max_name_bytes)?;
    }
    Limit::Opening.check("moves in an opening", plan.openings.sample().moves.len(), limits.max_opening)?;

    if let Some(PlanProblem { field, index, why }) = plan.problems().into_iter().next() {
        let field = match index {
            Some(index) => format!("{field}[{index}]"),
            None => field.into(),
        };
        return Err(Error::invalid(field, why));
    }
    let length = schedule::total_games(plan) as usize;
    Limit::TournamentGames.check("games in the tournament", length, limits.max_tournament_games)?;
    let sample = largest_game(plan);
    sample.check_sizes(limits)?;

    let mut has_local_agent = false;
    let mut pools: Vec<Option<Pool>> = Vec::new();
    for (index, agent) in plan.agents.iter().enumerate() {
        let bot = arena.roster.get(&agent.bot)?;
        let field = format!("agents[{index}].bot");
        check_fit(&*bot, &sample).map_err(|why| Error::invalid(&field, format!("{} {why}", quoted(&agent.bot))))?;
        has_local_agent |= matches!(bot.kind(), BotKind::BuiltIn | BotKind::Process);

        // A game between agents that share a pool needs a seat of it for each, at once.
        let pool = bot.terms().pool;
        let opponents = pools.iter().take(if plan.format == TournamentFormat::Gauntlet { 1 } else { index });
        let seats = 1 + opponents.filter(|other| **other == pool).take(plan.players_per_game - 1).count();
        if seats > 1 {
            let needed = BySide::from_fn(seats, |_| pool.clone());
            crate::arena::check_capacity(&arena.queue, &arena.limits, &needed, |_| field.clone())?;
        }
        pools.push(pool);
    }
    Ok(has_local_agent)
}

/// The most demanding game that the plan could have, for checking limits and what bots can play.
fn largest_game(plan: &Plan) -> GameRequest {
    let mut names: Vec<_> = plan.agents.iter().map(|agent| &*agent.name).collect();
    names.sort_by_key(|name| name.len());
    let agents = &names[names.len().saturating_sub(plan.players_per_game)..];
    let groups = plan.groups.iter().map(|group| &*group.name).chain([schedule::LONGEST_NAME]);
    let group = groups.max_by_key(|name| name.len()).unwrap_or_default();
    GameRequest {
        rules: plan.rules.clone(),
        time_control: plan.time_control,
        join_timeout: plan.join_timeout,
        opening: if plan.has_openings() { vec![String::new()] } else { Vec::new() }.into(),
        labels: schedule::labels(TournamentId(uuid::Uuid::nil()), schedule::LONGEST_NAME, group, agents),
        ..GameRequest::default()
    }
}
