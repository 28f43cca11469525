//! Lists of tournaments, and the pages of one tournament or match.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Path, Query, State};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::auth::StderrAccess;
use crate::compute::Cost;
use crate::error::Error;
use crate::game::TournamentId;
use crate::node::Node;
use crate::tournament::{CrossTableDetail, MatchFigures, MatchStats, Tournament};
use crate::web::api::CallerExtension;
use crate::web::replies::{self, WebResult};
use crate::web::{WebState, api};
use crate::wire::{Format, decode, encode, json_line, pb};

const PAGE_SIZE: usize = 25;

/// The cost of a match's figures, with an LLR for each point of their history.
const FIGURES_COST: Cost = 1000;

/// The first page starts with all that are running, however old. The others follow, newest first.
pub async fn page(node: &Node, before: Option<TournamentId>, count: usize) -> Result<Value, Error> {
    let running = if before.is_none() { node.director.running() } else { Vec::new() };
    let running_rows = running.iter().map(|it| json!({ "tournament": it.summary(), "awaited": it.in_play.awaited() }));
    let mut rows: Vec<_> = running_rows.collect();
    let others = node.director.list(before, count).await?;
    let is_over = |summary: &pb::Tournament| {
        summary.state() != pb::TournamentState::Running && running.iter().all(|it| it.id.to_string() != summary.id)
    };
    rows.extend(
        others.tournaments.into_iter().filter(is_over).map(|summary| json!({ "tournament": summary, "awaited": [] })),
    );
    Ok(json!({ "rows": rows, "next": others.next_page_token }))
}

#[derive(Deserialize)]
pub struct ListQuery {
    #[serde(default)]
    before: String,
}

pub async fn list(
    State(state): State<Arc<WebState>>,
    Query(query): Query<ListQuery>,
    Extension(caller): CallerExtension,
) -> WebResult {
    caller.may_read()?;
    let before = decode::page_token(&query.before)?.map(TournamentId);
    replies::json(&state.node, json_line(&page(&state.node, before, PAGE_SIZE).await?))
}

/// Without the cross-tables that the page would not draw.
pub async fn follow(
    State(state): State<Arc<WebState>>,
    Path(id): Path<String>,
    Extension(caller): CallerExtension,
) -> WebResult {
    api::follow_tournament(&state, &caller, &id, CrossTableDetail::SmallGroups).await
}

#[derive(Deserialize)]
pub struct StatusQuery {
    #[serde(default)]
    with_bots: bool,
}

/// What is in no snapshot: whom it waits for and, if asked, each agent's bot.
pub async fn status(
    State(state): State<Arc<WebState>>,
    Path(id): Path<String>,
    Query(query): Query<StatusQuery>,
    Extension(caller): CallerExtension,
) -> WebResult {
    let tournament = state.node.tournaments.readable_tournament(&caller, &id).await?;
    let plan = tournament.plan();
    let mut status = json!({ "isMatch": plan.is_match(), "awaited": tournament.in_play.awaited() });
    if query.with_bots {
        // A bot that the server does not list is described by its command, which may hold a secret.
        let listed = plan.agents.iter().filter(|agent| state.node.arena.roster.has(&agent.bot));
        status["bots"] = listed.map(|agent| json!([agent.name, agent.bot])).collect();
    }
    replies::json(&state.node, json_line(&status))
}

pub async fn follow_match(
    State(state): State<Arc<WebState>>,
    Path(id): Path<String>,
    Extension(caller): CallerExtension,
) -> WebResult {
    let node = state.node.clone();
    let caller = &caller;
    let tournament = node.tournaments.readable_tournament(caller, &id).await?;
    let is_trusted = matches!(caller.stderr(), StderrAccess::All);
    let changes = node.router.watch_tournament(caller, &id, CrossTableDetail::None, Format::Json).await?;
    let lines =
        changes.and_then(move |_| {
            let node = node.clone();
            let tournament = tournament.clone();
            async move {
                Ok((None::<u64>, node.executor.run(FIGURES_COST, move || figures(&tournament, is_trusted)).await?))
            }
        });
    replies::shared_events(state.node.clone(), caller, lines.boxed())
}

/// A command may hold a secret, so it is kept from those who may not see stderr.
fn figures(tournament: &Tournament, is_trusted: bool) -> Result<Bytes, Error> {
    let summary = tournament.summary();
    let plan = tournament.plan();
    let usage_totals = tournament.usage_totals();
    let match_stats =
        tournament.match_stats(MatchStats::clone).ok_or(Error::invalid("tournament_id", "is no match's"))?;
    let figures = MatchFigures { plan: &plan, match_stats: &match_stats, usage_totals: &usage_totals };
    let players = plan.agents.iter().map(|agent| {
        let time_control = encode::time_control(agent.time_control.map_or(plan.time_control, |own| own.0));
        json!({ "command": is_trusted.then_some(&agent.bot), "timeControl": time_control })
    });
    Ok(json_line(&json!({
        "tournament": summary,
        "players": Vec::from_iter(players),
        "figures": figures.to_json(is_trusted),
        "elo": figures.has_elo().then(|| figures.elo()),
        "pointsDifference": figures.points_difference(),
        "sprt": match_stats.sprt.map(|sprt| figures.sprt(sprt)),
        "isRepetitive": match_stats.is_repetitive(),
        "hasDud": match_stats.broken_agents().next().is_some(),
        "history": figures.history(),
    })))
}
