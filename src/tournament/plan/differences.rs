//! Describes how one plan differs from another, for people to read.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Plan, Scoring};
use crate::game::TimeControl;
use crate::stats::Sprt;
use crate::text::{self, printable, quoted};

const MAX_LINE_BYTES: usize = 400;

/// One line for each difference.
pub(super) fn between(earlier: &Plan, plan: &Plan) -> Vec<String> {
    let now = settings(plan);
    let then = settings(earlier);
    let keys: BTreeSet<_> = now.keys().chain(then.keys()).collect();

    let mut changes = Vec::new();
    for key in keys {
        let line = match (then.get(key), now.get(key)) {
            (then, now) if then == now => continue,
            _ if key == "seed" && earlier.has_secret_seed() => "the seed was another".into(),
            // A book is too long to quote.
            (Some(then), Some(now)) if key == "openings" && then.len() + now.len() > MAX_LINE_BYTES => {
                "the openings were others".into()
            }
            (Some(then), Some(now)) => format!("{key} was {then}, and is now {now}"),
            (None, _) => format!("{key} is new"),
            (_, None) => format!("{key} is gone"),
        };
        changes.push(printable(text::cut(&line, MAX_LINE_BYTES)).into_owned());
    }
    if changes.is_empty() && plan.agents != earlier.agents {
        changes.push("the agents are in another order".into());
    }
    changes
}

/// Each setting that affects the results, as text. The plan's name is not one of them.
fn settings(plan: &Plan) -> BTreeMap<String, String> {
    let Ok(Value::Object(fields)) = serde_json::to_value(plan) else { return BTreeMap::new() };
    let is_special = |key: &str| match key {
        "name" | "agents" | "rules" | "time_control" | "no_duplicate_deals" | "adjudication" => true,
        "format" | "games_per_pair" => plan.is_match(),
        _ => false,
    };
    let plain = fields.into_iter().filter(|(key, _)| !is_special(key));
    let mut settings: BTreeMap<_, _> = plain.map(|(key, value)| (key, value.to_string())).collect();

    settings.insert("rules".into(), quoted(plan.rules.spec()));
    settings.insert("players_per_game".into(), plan.players_per_game.to_string());
    settings.insert("scoring".into(), quoted(if plan.scoring == Scoring::Points { "points" } else { "wins" }));
    if plan.no_duplicate_deals {
        settings.insert("--no-duplicate-deals".into(), String::new());
    }
    if let Some(win) = plan.adjudication.win {
        settings.insert("--adjudicate-win".into(), win.to_string());
    }
    if let Some(draw) = plan.adjudication.draw {
        settings.insert("--adjudicate-draw".into(), draw.to_string());
    }
    settings.extend(limits("", plan.time_control));
    for agent in &plan.agents {
        let name = quoted(&agent.name);
        settings.insert(format!("the agent {name}"), agent.bot.clone());
        if let Some(own) = agent.time_control {
            settings.extend(limits(&format!(" of {name}"), own.0));
        }
    }
    if plan.is_match() {
        let games = match plan.games_per_pair {
            Plan::OPEN_ENDED => "not given".into(),
            games => games.to_string(),
        };
        settings.insert("--games".into(), games);
    }
    if let Some(Sprt { elo0, elo1, alpha, beta }) = plan.format.sprt() {
        settings.insert("--sprt".into(), format!("{elo0},{elo1}"));
        settings.insert("--alpha".into(), alpha.to_string());
        settings.insert("--beta".into(), beta.to_string());
    }
    settings
}

fn limits(whose: &str, control: TimeControl) -> Vec<(String, String)> {
    let TimeControl { move_timeout, initial, increment, margin } = control;
    let spans =
        [("timeout", move_timeout), ("clock", initial), ("increment", Some(increment)), ("margin", Some(margin))];
    spans.into_iter().filter_map(|(key, span)| Some((format!("the {key}{whose}"), text::duration(span?)))).collect()
}
