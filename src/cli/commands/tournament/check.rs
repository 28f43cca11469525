//! `--check`: a short trial of each agent against `random`.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use crate::arena::{Arena, GameRequest, Player};
use crate::bots::{BuiltIn, Strategy};
use crate::cli::local_tournament::{LocalSeries, SeriesSession};
use crate::cli::ui::places::CourseInfo;
use crate::cli::ui::{console, descriptions};
use crate::cli::{Error, Result};
use crate::config::local_agent::LocalEntry;
use crate::game::EndReason;
use crate::game::run_error::CANNOT_START;
use crate::random::Rng;
use crate::rules::Side;
use crate::text::printable;
use crate::tournament::{Agent, Plan};
use crate::wire::to_json;

/// An agent that has made this many moves in a game has passed that game.
const ENOUGH_MOVES: u32 = 12;

/// The first game that an agent forfeited.
struct TrialFailure {
    side: Side,
    detail: String,
    message: String,
    stderr_tail: String,
}

/// Tries the agents in `only`, or all if that is empty. Returns what to print.
pub async fn run(
    series: &LocalSeries<'_>,
    session: &mut SeriesSession,
    only: &BTreeSet<String>,
    course: &CourseInfo,
    is_json: bool,
) -> Result<String> {
    let arena = session.node.arena.clone();
    let plan = &series.plan;
    let mut agents: Vec<_> = plan.agents.iter().zip(series.entries).collect();
    agents.retain(|(agent, _)| only.is_empty() || only.contains(&agent.name));

    let bar = console::progress_bar(agents.len() as u64);
    let trials = stream::iter(&agents).map(|(agent, entry)| trial(&arena, plan, agent, entry));
    // Trials finish in any order, so that an agent that runs out of time does not hold up the others.
    let numbered = trials.enumerate().map(async |(index, trial)| Ok::<_, Error>((index, trial.await?)));
    let all = numbered.buffer_unordered(session.concurrency).inspect(|_| bar.inc(1)).try_collect::<Vec<_>>();
    let faults = tokio::select! {
        faults = all => faults,
        () = session.signals.next() => Err(Error::failed("interrupted; the check is incomplete")),
    };
    bar.finish_and_clear();

    let mut faults = faults?;
    faults.sort_by_key(|&(index, _)| index);
    let findings: Vec<_> =
        agents.iter().zip(faults).map(|((agent, _), (_, fault))| (agent.name.as_str(), fault)).collect();
    Ok(if is_json { as_json(&findings, course)? } else { as_text(&findings) })
}

async fn trial(arena: &Arc<Arena>, plan: &Plan, agent: &Agent, entry: &LocalEntry) -> Result<Option<TrialFailure>> {
    // Only a submission can be unfit, since its protocol is not known when the file is checked.
    if let Err(why) = entry.check(plan) {
        let message = format!("{} {why}", printable(&agent.name));
        return Ok(Some(TrialFailure {
            side: Side::X,
            detail: CANNOT_START.into(),
            message,
            stderr_tail: String::new(),
        }));
    }
    let seats = plan.players_per_game;
    for side in Side::first(seats) {
        let own = Player {
            time_control: agent.time_control.map(|own| own.0),
            ..Player::driven_by(&agent.name, entry.to_driver())
        };
        let random = Player::driven_by(Strategy::Random.name(), Arc::new(BuiltIn::new(Strategy::Random)));
        let mut players = vec![random; seats];
        players[side.index()] = own;
        let opening = plan.opening(0).map_err(Error::failed)?;
        let last_ply = opening.moves.len() as u32 + seats as u32 * ENOUGH_MOVES;
        let game = arena.open(GameRequest {
            rules: plan.rules.clone(),
            players,
            time_control: plan.time_control,
            opening,
            seed: Some(if plan.has_secret_seed() {
                Rng::new(plan.seed, side.index() as u64).next_seed()
            } else {
                plan.seed
            }),
            ..GameRequest::default()
        });
        let game = game.await?;

        let mut watch = game.watch(0, None)?;
        while watch.next().await.is_some() && watch.state().ply() < last_ply {}
        let has_played_enough = watch.state().finish.is_none();
        let _ = game.abort("organizer", "the trial is over").await;

        let state = game.finished().await?.state();
        let Some(finish) = &state.finish else { continue };
        let failure = |detail: &str, message: &str| TrialFailure {
            side,
            detail: detail.into(),
            message: message.into(),
            stderr_tail: finish.stderr[side].text.clone(),
        };
        // With three or more players, the game goes on after a forfeit.
        if let Some(departure) = state.departure_of(side) {
            return Ok(Some(failure(&departure.detail, &departure.cause)));
        }
        match finish.outcome.reason {
            EndReason::Rules => {}
            EndReason::Aborted if has_played_enough => {}
            EndReason::Aborted => {
                return Err(Error::Failed(format!("the trial of {} was {}", agent.name, finish.outcome.message)));
            }
            _ => return Ok(Some(failure(&finish.outcome.detail, &finish.outcome.message))),
        }
    }
    Ok(None)
}

fn as_text(findings: &[(&str, Option<TrialFailure>)]) -> String {
    let mut text = String::new();
    for (name, _) in findings.iter().filter(|(_, fault)| fault.is_none()) {
        let _ = writeln!(text, "works  {}", printable(name));
    }
    for (name, fault) in findings {
        let Some(TrialFailure { detail, message, stderr_tail, .. }) = fault else { continue };
        let _ = writeln!(text, "FAILS  {} ({detail}): {message}", printable(name));
        for line in descriptions::last_lines(stderr_tail) {
            let _ = writeln!(text, "       | {line}");
        }
    }
    let working = findings.iter().filter(|(_, fault)| fault.is_none()).count();
    format!("{text}\n{working} of the {} agents passed their trial.\n", findings.len())
}

fn as_json(findings: &[(&str, Option<TrialFailure>)], course: &CourseInfo) -> Result<String> {
    let describe = |TrialFailure { side, detail, message, stderr_tail }: &TrialFailure| json!({ "side": side.to_string(), "detail": detail, "message": message, "stderrTail": stderr_tail });
    let agents = findings.iter().map(|(name, fault)| {
        let described = fault.as_ref().map(describe);
        json!({ "agent": name, "id": course.id_of(name), "works": fault.is_none(), "fault": described })
    });
    Ok(to_json(&json!({ "agents": Vec::from_iter(agents) }))? + "\n")
}
