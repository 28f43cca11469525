//! How one plan differs from another, for people.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::plan::{Format, Plan};
use crate::game::TimeControl;
use crate::text::{self, printable, quoted};

impl Plan {
    /// How `self` differs from `earlier`, one line for each difference.
    pub fn changes_since(&self, earlier: &Self) -> Vec<String> {
        let (now, then) = (self.settings(), earlier.settings());
        let keys: BTreeSet<_> = now.keys().chain(then.keys()).collect();
        let change = |key: &String| match (then.get(key), now.get(key)) {
            (then, now) if then == now => None,
            (Some(then), Some(now)) => Some(format!("{key} was {then}, and is now {now}")),
            (None, _) => Some(format!("{key} is new")),
            (_, None) => Some(format!("{key} is gone")),
        };
        let mut changes: Vec<_> =
            keys.into_iter().filter_map(change).map(|line| printable(text::cut(&line, 400)).into_owned()).collect();
        if changes.is_empty() && self.agents != earlier.agents {
            changes.push("the agents are in another order".into());
        }
        changes
    }

    /// All that affects the results, which the name does not.
    fn settings(&self) -> BTreeMap<String, String> {
        let Ok(Value::Object(fields)) = serde_json::to_value(self) else { return BTreeMap::new() };
        let plain = fields.into_iter().filter(|(key, _)| !matches!(key.as_str(), "name" | "agents" | "time_control"));
        let TimeControl { move_timeout, initial, increment, margin } = self.time_control;
        let spans = [
            ("the timeout", move_timeout),
            ("the clock", initial),
            ("the increment", Some(increment)),
            ("the margin", Some(margin)),
        ];
        let is_match = matches!(self.format, Format::Match { .. });
        plain
            .map(|(key, value)| {
                (if is_match && key == "games_per_pair" { "--games".into() } else { key }, value.to_string())
            })
            .chain(spans.into_iter().filter_map(|(key, span)| Some((key.into(), text::duration(span?)))))
            .chain(self.agents.iter().map(|agent| (format!("the agent {}", quoted(&agent.name)), agent.bot.clone())))
            .collect()
    }
}
