//! Checks the values that the rules' functions return, and converts them to Rust types.

use super::terms::PointRange;
use super::values::{self, Result, RulesValue, fields, list, mismatch, optional, refuse};
use crate::rules::move_list::{MAX_FREE_TEXT_BYTES, MAX_MOVE_BYTES, normalize_spaces};
use crate::rules::{BySide, Ending, MoveError, MoveList, Point, Side, SideSet, Verdict};
use crate::text::{self, quoted};

const MAX_MOVES: usize = u16::MAX as usize;
const MAX_POINTS_IN_A_LIST: usize = 26 * 99;
const MAX_DETAIL_BYTES: usize = 64;
const MAX_WHY_BYTES: usize = 400;

/// Every side's history has each announcement, and must fit in a message.
const MAX_ANNOUNCEMENT_BYTES: usize = 256;

/// Keeps sums of points, and of their squares, finite.
const MAX_GAME_POINTS: f64 = 1e15;

/// Reads the result of `moves`, and sorts it. A repeated move is harmless, so it is an error only if `is_strict`.
pub fn moves(listed: impl RulesValue, is_strict: bool) -> Result<MoveList> {
    let mut moves = list("what `moves` returns", listed, MAX_MOVES, |item| {
        let text = values::text("a move", &item, MAX_MOVE_BYTES)?;
        if text.is_empty() || (text.contains(char::is_whitespace) && normalize_spaces(&text) != text) {
            return mismatch("a move", "words with single spaces between them", &item);
        }
        Ok(text)
    })?;

    moves.sort_unstable_by(|first, second| lower_case(first).cmp(lower_case(second)));
    for [first, second] in moves.array_windows().filter(|[first, second]| first.eq_ignore_ascii_case(second)) {
        if first != second {
            return refuse(format_args!("`moves` lists {} and {}, but case is ignored", quoted(first), quoted(second)));
        }
        if is_strict {
            return refuse(format_args!("`moves` lists {} twice; a move must not be repeated", quoted(first)));
        }
    }
    moves.dedup();
    Ok(moves.into_iter().collect())
}

fn lower_case(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().map(|byte| byte.to_ascii_lowercase())
}

/// Reads the result of `play`: whether the same side moves again.
pub fn moves_again(returned: impl RulesValue) -> Result<bool> {
    if is_nil_or_false(&returned) {
        Ok(false)
    } else if values::is_word(&returned, "again") {
        Ok(true)
    } else {
        mismatch("`play` must change the state in place, and what it returns", "nothing or \"again\"", &returned)
    }
}

fn is_nil_or_false(value: &impl RulesValue) -> bool {
    value.is_nil() || value.as_flag() == Some(false)
}

/// Reads the result of `turn`.
pub fn movers(returned: impl RulesValue, side_count: usize, left: SideSet) -> Result<SideSet> {
    let side = |value| values::side("what `turn` returns, or each item of it,", &value, side_count);
    let sides = match returned.list_length() {
        Some(_) => list("what `turn` returns", returned, Side::MAX, side)?,
        None => vec![side(returned)?],
    };
    let movers: SideSet = sides.iter().copied().collect();
    if let Some(gone) = movers.iter().find(|&side| left.contains(side)) {
        return refuse(format_args!("`turn` names {gone}, which has left; `leave` must take it out of the order"));
    }
    if movers.is_empty() {
        return refuse("`turn` names no side, although `result` says that the game goes on");
    }
    if movers.len() < sides.len() {
        return refuse("`turn` names a side twice");
    }
    Ok(movers)
}

/// Reads the result of `check`.
pub fn judgement(returned: impl RulesValue) -> Result<std::result::Result<(), MoveError>> {
    if returned.is_nil() {
        return Ok(Ok(()));
    }
    let Some(why) = returned.to_lossy_text() else {
        return mismatch("what `check` returns", "nil for a legal move, or else a string that says why not", &returned);
    };
    // The reason may quote the move, so its length must not be an error that a player can cause.
    let why = text::printable(text::cut(&why, MAX_WHY_BYTES));
    Ok(Err(MoveError::illegal(format!("which is not allowed: {why}"))))
}

pub fn suggestion(returned: impl RulesValue) -> Result<String> {
    values::text("what `suggest` returns", &returned, MAX_FREE_TEXT_BYTES)
}

/// Reads the result of `announce`. It may quote the move, so a long one is cut and not refused.
pub fn announcement(returned: impl RulesValue) -> Result<Box<str>> {
    let whole = optional(returned, |text| values::text_or_whole("what `announce` returns", &text, usize::MAX))?;
    Ok(text::cut(&whole.unwrap_or_default(), MAX_ANNOUNCEMENT_BYTES).into())
}

/// Reads the result of `result`. `None` while the game goes on.
pub fn verdict(result: impl RulesValue, side_count: usize, left: SideSet) -> Result<Option<Verdict>> {
    if is_nil_or_false(&result) {
        return Ok(None);
    }
    let [winner, points, detail, why, line] =
        fields("what `result` returns", result, ["winner", "points", "detail", "why", "line"])?;
    let points = optional(points, |points| game_points(points, side_count, left))?;
    let ending = match &points {
        Some(_) if !winner.is_nil() => return refuse("`result` gives both `winner` and `points`; give only one"),
        Some(points) => ending_by_points(points),
        None => ending(&winner, side_count)?,
    };
    let detail = optional(detail, |detail| values::text("`detail`", &detail, MAX_DETAIL_BYTES))?;
    let why = optional(why, |why| values::text("`why`", &why, MAX_WHY_BYTES))?;

    let why = match (why, &detail) {
        (Some(why), _) => why,
        (None, Some(detail)) => detail.replace('_', " "),
        (None, None) if points.is_some() => "on points".into(),
        (None, None) => "by the rules".into(),
    };
    let default_detail = match ending {
        _ if points.is_some() => "points",
        Ending::Win(_) => "win",
        Ending::Draw => "draw",
    };
    let detail = detail.map_or(default_detail.into(), Into::into);
    Ok(Some(Verdict { ending, points, detail, why, line: self::points("`line`", line)? }))
}

fn ending(winner: &impl RulesValue, side_count: usize) -> Result<Ending> {
    if values::is_word(winner, "draw") {
        return Ok(Ending::Draw);
    }
    values::side("`winner`", winner, side_count).map(Ending::Win).or_else(|_| {
        let names: Vec<_> = Side::first(side_count).map(|side| quoted(side.name())).collect();
        mismatch("`winner`", &format!("{} or \"draw\", unless there are `points`", names.join(", ")), winner)
    })
}

/// A side that has left needs no points. It then gets the fewest that any other side has.
fn game_points(table: impl RulesValue, side_count: usize, left: SideSet) -> Result<BySide<f64>> {
    let given = values::by_side("`points`", table, side_count, |side, value| {
        if value.is_nil() && left.contains(side) {
            return Ok(None);
        }
        amount_of_points(&format!("the `points` of {side}"), &value).map(Some)
    })?;
    let fewest = given.iter().flatten().copied().reduce(f64::min).unwrap_or_default();
    Ok(given.map(|points| points.unwrap_or(fewest)))
}

fn amount_of_points(what: &str, value: &impl RulesValue) -> Result<f64> {
    match value.as_number() {
        // Adding zero turns -0 into 0.
        Some(number) if number.abs() <= MAX_GAME_POINTS => Ok(number + 0.0),
        _ => mismatch(what, &format!("a number from -{MAX_GAME_POINTS:e} to {MAX_GAME_POINTS:e}"), value),
    }
}

fn ending_by_points(points: &BySide<f64>) -> Ending {
    let is_alone_first = |&side: &Side| points.entries().all(|(other, &theirs)| other == side || theirs < points[side]);
    points.sides().find(is_alone_first).map_or(Ending::Draw, Ending::Win)
}

pub fn point_range(returned: impl RulesValue) -> Result<PointRange> {
    let [min, max] = fields("what `point_range` returns", returned, ["min", "max"])?;
    let min = amount_of_points("the `min` of `point_range`", &min)?;
    let max = amount_of_points("the `max` of `point_range`", &max)?;
    if min > max {
        return refuse("the `min` of `point_range` is more than its `max`");
    }
    Ok(PointRange { min, max })
}

/// Reads a list of a board's points. Nil gives an empty list.
pub fn points(what: &str, listed: impl RulesValue) -> Result<Vec<Point>> {
    if listed.is_nil() {
        return Ok(Vec::new());
    }
    list(what, listed, MAX_POINTS_IN_A_LIST, |item| values::point(&format!("each item of {what}"), &item))
}

pub fn worth(number: impl RulesValue) -> Result<f64> {
    match number.as_number() {
        Some(worth) if !worth.is_nan() => Ok(worth),
        _ => mismatch("what `worth` returns", "a number", &number),
    }
}
