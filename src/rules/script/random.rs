//! A script's `math.random`, which draws from the game's deal.

use std::cell::Cell;
use std::rc::Rc;

use mlua::{Function, Lua, Result, Value};

use super::luau_values::refuse;
use super::values;
use crate::rules::Draws;

/// Holds the draws while a function that may draw is running.
pub type DrawSlot = Rc<Cell<Option<Draws>>>;

const WHERE_IT_WORKS: &str = "math.random works only in `start`, `play`, `resolve` and `leave` of a game that sets \
                              `chance = true`, and in `suggest`";

/// Takes the arguments that Luau's own function does: none, a maximum, or a minimum and a maximum.
pub fn function(lua: &Lua, slot: DrawSlot) -> Result<Function> {
    lua.create_function(move |_, (first, second): (Value, Value)| {
        let Some(mut draws) = slot.get() else { return refuse(WHERE_IT_WORKS) };
        let number = match range(&first, &second)? {
            Some([min, max]) => draws.between(min, max).into(),
            None => draws.fraction(),
        };
        slot.set(Some(draws));
        Ok(number)
    })
}

fn range(first: &Value, second: &Value) -> Result<Option<[i32; 2]>> {
    let whole = |value: &Value| values::whole("each argument of math.random", value);
    let [min, max] = match (first, second) {
        (Value::Nil, Value::Nil) => return Ok(None),
        (max, Value::Nil) => [1, whole(max)?],
        (min, max) => [whole(min)?, whole(max)?],
    };
    if min > max {
        return refuse(format_args!("math.random has no number to choose from {min} to {max}; is a list empty?"));
    }
    Ok(Some([min, max]))
}
