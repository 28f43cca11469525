//! Reads and checks what a script or a program declares: its API version, functions, parameters and description.

use super::values::{self, Result, RulesValue, mismatch, optional, refuse};
use crate::rules::drawing::STYLES;
use crate::rules::move_list::normalize_spaces;
use crate::rules::parameter::{Parameter, ParameterKind};
use crate::rules::{GameKind, Look, Side, SideStyle};
use crate::text::printable;

const API: i32 = 1;
const MAX_SCRIPT_PLIES: i32 = 10_000;
const MAX_PARAMETERS: usize = 16;
const MAX_KEY_BYTES: usize = 32;
const MAX_DESCRIPTION_BYTES: usize = 1000;
const MAX_TITLE_BYTES: usize = 64;
const MAX_SIDE_NAME_BYTES: usize = 32;

const FUNCTIONS: [&str; 4] = ["start", "play", "result", "view"];
const OPTIONAL_FUNCTIONS: [&str; 2] = ["worth", "points"];

/// The optional keys whose loss to a typo nothing else would reveal.
const EASILY_MISSED: [&str; 7] = ["hidden", "chance", "sides", "announce", "observe", "resolve", "point_range"];

/// What a script declares about its game.
pub struct Manifest {
    pub title: String,
    pub description: String,
    pub max_plies: u32,
    pub kind: GameKind,
    pub side_styles: Vec<SideStyle>,
    pub board_style: String,
    pub board_colour: String,
    /// The script defines `points`, which says where a person clicks.
    pub has_click_points: bool,
    pub has_suggest: bool,
    pub has_point_range: bool,
    pub has_worth: bool,
    /// A search can branch from a position, which a program must offer.
    pub can_be_searched: bool,
    pub parameters: Vec<Parameter>,
    /// Empty if the game cannot be started.
    pub example_move: String,
    /// Likely mistakes that do not keep the game from running.
    pub warnings: Vec<String>,
}

impl Manifest {
    /// Reads the table that a script's file returns.
    pub fn of_script(game: &impl RulesValue) -> Result<Self> {
        check_api(game)?;
        for name in FUNCTIONS.into_iter().chain(OPTIONAL_FUNCTIONS) {
            let function = game.field(name);
            let may_be_missing = OPTIONAL_FUNCTIONS.contains(&name);
            if !(function.is_function() || function.is_nil() && may_be_missing) {
                return mismatch(&format!("`{name}`"), "a function", &function);
            }
        }
        if !game.field("moves").is_function() && !game.field("check").is_function() {
            return mismatch("`moves`, unless there is a `check`,", "a function", &game.field("moves"));
        }
        Self::read(game, MAX_SCRIPT_PLIES)
    }

    /// Only a sample game can complete the `kind`, and give the `example_move`.
    pub fn read(game: &impl RulesValue, ply_limit: i32) -> Result<Self> {
        check_api(game)?;
        let defines = |name| game.field(name).is_function();
        let length = game.field("max_plies");
        let Some(max_plies) = values::as_whole(&length).filter(|plies| (1..=ply_limit).contains(plies)) else {
            return mismatch("`max_plies`", &format!("a whole number from 1 to {ply_limit}"), &length);
        };

        let [min_sides, max_sides] = optional(game.field("sides"), side_counts)?.unwrap_or([2, 2]);
        let kind = GameKind {
            min_sides,
            max_sides,
            has_chance: flag(game, "chance")?,
            is_hidden: flag(game, "hidden")?,
            has_own_order: defines("turn"),
            is_simultaneous: false,
            has_free_text: defines("check") && !defines("moves"),
            gives_points: defines("point_range"),
            survives_forfeits: max_sides > 2 && defines("leave"),
        };
        let title = optional(game.field("title"), |title| values::text("`title`", &title, MAX_TITLE_BYTES))?;
        let board_style =
            optional(game.field("board_style"), |style| values::one_of("`board_style`", &style, &STYLES))?;
        let board_colour = optional(game.field("board_colour"), |colour| values::colour("`board_colour`", &colour))?;
        Ok(Self {
            title: title.unwrap_or_default(),
            description: description(game.field("description"))?,
            max_plies: max_plies.cast_unsigned(),
            kind,
            side_styles: side_styles(game, max_sides.into())?,
            board_style: board_style.unwrap_or_default(),
            board_colour: board_colour.unwrap_or_default(),
            parameters: optional(game.field("parameters"), parameters)?.unwrap_or_default(),
            has_click_points: defines("points"),
            has_suggest: defines("suggest"),
            has_point_range: defines("point_range"),
            has_worth: defines("worth"),
            can_be_searched: true,
            example_move: String::new(),
            warnings: warnings(game, kind)?,
        })
    }

    pub fn look(&self) -> Look<'_> {
        Look {
            title: &self.title,
            side_styles: &self.side_styles,
            board_style: &self.board_style,
            board_colour: &self.board_colour,
        }
    }

    pub fn defaults(&self) -> Vec<i32> {
        self.parameters.iter().filter_map(|parameter| parameter.default).collect()
    }
}

fn check_api(game: &impl RulesValue) -> Result<()> {
    let api = game.field("api");
    if values::as_whole(&api) == Some(API) {
        Ok(())
    } else {
        mismatch("`api`", &format!("{API} for this referee"), &api)
    }
}

fn warnings(game: &impl RulesValue, kind: GameKind) -> Result<Vec<String>> {
    let has = |name: &str| !game.field(name).is_nil();
    let unused = [
        ("announce", !kind.is_hidden, "the game does not set `hidden = true`"),
        ("resolve", !kind.has_own_order, "there is no `turn`"),
        ("check", !kind.has_free_text, "there is a `moves`"),
    ];
    let unused = unused.into_iter().filter(|&(name, is_unused, _)| is_unused && has(name));
    let mut warnings: Vec<_> =
        unused.map(|(name, _, why)| format!("the referee never calls `{name}`, since {why}")).collect();
    game.for_each_entry(|key, _| {
        let Ok(key) = values::text("a key", &key, MAX_KEY_BYTES) else { return Ok(()) };
        let is_meant = |known: &&str| !has(known) && strsim::damerau_levenshtein(&key.to_lowercase(), known) <= 1;
        if let Some(known) = EASILY_MISSED.into_iter().find(is_meant) {
            warnings.push(format!("the referee ignores `{key}`; is `{known}` meant?"));
        }
        Ok(())
    })?;
    Ok(warnings)
}

/// False if it is missing.
pub fn flag(game: &impl RulesValue, name: &str) -> Result<bool> {
    let value = game.field(name);
    match value.as_flag() {
        Some(flag) => Ok(flag),
        None if value.is_nil() => Ok(false),
        None => mismatch(&format!("`{name}`"), "true or false", &value),
    }
}

/// Reads `sides`, and returns the least and the most.
fn side_counts<V: RulesValue>(value: V) -> Result<[u8; 2]> {
    let count = |what, value: &V| match values::as_count(value) {
        Some(count @ 1..=Side::MAX) => Ok(count as u8),
        _ => mismatch(what, &format!("a whole number from 1 to {}", Side::MAX), value),
    };
    let Some(length) = value.list_length() else {
        return Ok([count("`sides`, unless it is a table such as { min = 2, max = 4 },", &value)?; 2]);
    };
    if let count @ 1..=Side::MAX = length {
        // A list of the sides' names.
        return Ok([count as u8; 2]);
    }
    let [min, max] = values::fields("`sides`", value, ["min", "max"])?;
    let min = count("the `min` of `sides`", &min)?;
    let max = count("the `max` of `sides`", &max)?;
    if min > max {
        return refuse(format_args!("the `min` of `sides` is {min}, which is more than its `max` of {max}"));
    }
    Ok([min, max])
}

fn side_styles<V: RulesValue>(game: &V, max_sides: usize) -> Result<Vec<SideStyle>> {
    let read = |key: &str, read_one: fn(&V) -> Result<String>| {
        optional(game.field(key), |table| {
            values::by_side(&format!("`{key}`"), table, max_sides, |_, value| optional(value, |one| read_one(&one)))
        })
    };
    let names = read("side_names", |name| values::text("a side's name", name, MAX_SIDE_NAME_BYTES))?;
    let colours = read("side_colours", |colour| values::colour("a side's colour", colour))?;
    let styles = Side::first(max_sides).map(|side| SideStyle {
        side,
        name: names.as_ref().and_then(|names| names[side].clone()).unwrap_or_default().into(),
        colour: colours.as_ref().and_then(|colours| colours[side].clone()).unwrap_or_default().into(),
    });
    Ok(styles.filter(|style| !style.name.is_empty() || !style.colour.is_empty()).collect())
}

/// Reads an optional description, and joins its lines into one.
fn description(value: impl RulesValue) -> Result<String> {
    if value.is_nil() {
        return Ok(String::new());
    }
    match value.as_text() {
        Some(text) if text.len() <= MAX_DESCRIPTION_BYTES => Ok(printable(&normalize_spaces(&text)).into()),
        _ => mismatch("`description`", &format!("a string of up to {MAX_DESCRIPTION_BYTES} bytes"), &value),
    }
}

fn parameters(list: impl RulesValue) -> Result<Vec<Parameter>> {
    let all = values::list("`parameters`", list, MAX_PARAMETERS, parameter)?;
    for Parameter { key, .. } in &all {
        if all.iter().filter(|other| other.key.eq_ignore_ascii_case(key)).count() > 1 {
            return refuse(format_args!("two parameters have the key {key}"));
        }
    }
    Ok(all)
}

fn parameter(table: impl RulesValue) -> Result<Parameter> {
    let [key, min, max, default, about] =
        values::fields("a parameter", table, ["key", "min", "max", "default", "description"])?;
    let name = values::text("a parameter's `key`", &key, MAX_KEY_BYTES)?;
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return mismatch("a parameter's `key`", "made of letters, digits and _", &key);
    }
    let (kind, default) = match default.as_flag() {
        Some(flag) => (ParameterKind::Flag, flag.into()),
        None => {
            let number = default;
            let whole = |field, value| values::whole(&format!("the `{field}` of {name}"), value);
            let min = whole("min", &min)?;
            let max = whole("max", &max)?;
            let default = whole("default", &number)?;
            if !(min..=max).contains(&default) {
                return mismatch(&format!("the `default` of {name}"), &format!("from {min} to {max}"), &number);
            }
            (ParameterKind::Between(min, max), default)
        }
    };
    Ok(Parameter { key: name.into(), description: description(about)?.into(), kind, default: Some(default) })
}
