//! What a page's script needs, beside the views, to draw a game.

use serde_json::{Value, json};

use crate::rules::Rules;
use crate::wire::encode;

/// The fields of a `RulesInfo` that say how the game looks, and `lines`: the pairs of points that its board joins.
pub fn look_of(rules: &Rules) -> Value {
    let mut look = json!(encode::look(rules.look()));
    look["lines"] = rules.drawn_lines().into_iter().map(|(from, to)| json!([from.name(), to.name()])).collect();
    look
}
