//! What a program says of its game. It is stored in place of a script's text, so a game opens with its program gone.

use serde_json::Value as Json;

use super::json_values::JsonPart;
use crate::rules::script::engine::RulesEngine;
use crate::rules::script::error::ScriptError;
use crate::rules::script::manifest::{self, Manifest};
use crate::rules::script::sampling::{self, OpenQuestions};
use crate::rules::script::source::ScriptSource;
use crate::rules::script::values::{self, BadValue, RulesValue};

const MAX_PLIES: i32 = 1_000_000;
const MAX_BYTES: usize = 64 * 1024;

/// Adds to a program's description what it has left for sample games to find.
pub fn complete(engine: &mut dyn RulesEngine, description: &mut Json) -> values::Result<()> {
    if description.to_string().len() > MAX_BYTES {
        return values::refuse(format_args!("its description is over the limit of {} KiB", MAX_BYTES / 1024));
    }
    let mut manifest = read(description)?;
    let questions = OpenQuestions {
        may_give_points: description["gives_points"].is_null(),
        may_be_simultaneous: description["simultaneous"].is_null(),
    };
    sampling::complete_manifest(engine, &mut manifest, questions);
    description["gives_points"] = manifest.kind.gives_points.into();
    description["simultaneous"] = manifest.kind.is_simultaneous.into();
    description["example_move"] = manifest.example_move.into();
    Ok(())
}

/// The source's text must have been [completed](complete). Does not run the program.
pub fn manifest_of(source: &ScriptSource) -> Result<Manifest, ScriptError> {
    let description = serde_json::from_str(&source.text).map_err(|error| source.error(error.to_string()))?;
    read(&description).map_err(|BadValue(problem)| source.error(problem))
}

fn read(description: &Json) -> values::Result<Manifest> {
    let game = JsonPart::Value(description);
    let mut manifest = Manifest::read(&game, MAX_PLIES)?;
    manifest.kind.gives_points |= manifest::flag(&game, "gives_points")?;
    manifest.kind.is_simultaneous = manifest::flag(&game, "simultaneous")?;
    manifest.can_be_searched = game.field("copy").is_function();
    manifest.example_move = description["example_move"].as_str().unwrap_or_default().into();
    if manifest.kind.is_simultaneous && !manifest.kind.has_own_order {
        return values::refuse("a game that is `simultaneous` needs `turn`");
    }
    Ok(manifest)
}

/// The parts of a description that a game in play depends on. A program may be edited in any other.
#[derive(Clone, PartialEq)]
pub struct DeclaredTerms(Vec<Json>);

impl DeclaredTerms {
    pub fn of(description: &Json) -> Self {
        let keys = ["sides", "chance", "hidden", "parameters", "turn", "leave", "check", "point_range"];
        Self(keys.map(|key| description[key].clone()).into())
    }

    pub fn of_source(source: &ScriptSource) -> Self {
        Self::of(&serde_json::from_str(&source.text).unwrap_or_default())
    }
}
