//! Reads a `[ladders.NAME]` table of the server's config file.

use std::time::Duration;

use super::seating::TimeKeys;
use super::toml_file::TomlItem;
use super::{openings, values};
use crate::auth::KeyTerms;
use crate::ladder::LadderSettings;
use crate::rules::{Catalogue, Rules, Side};
use crate::runner::Openings;

const KEYS: &[&str] = &[
    "rules",
    "players_per_game",
    "scoring",
    "clock",
    "timeout",
    "margin",
    "openings",
    "random_opening",
    "bots",
    "pause",
    "paused",
    "ends",
    "join_timeout",
    "rating_period",
];

const MAX_NAME_BYTES: usize = 64;

pub fn read(table: &TomlItem<'_>, catalogue: &Catalogue) -> Option<LadderSettings> {
    let fields = table.fields(KEYS);
    table.check(KeyTerms::check_name(table.key).map_err(|why| format!("a ladder's name {why}")));
    if table.key.len() > MAX_NAME_BYTES {
        table.report(format!("a ladder's name may have {MAX_NAME_BYTES} bytes"));
    }

    let span = |key, parse: fn(&str) -> Result<_, String>| {
        let item = fields.get(key)?;
        item.check(parse(&item.scalar()?).and_then(within_a_year))
    };
    let pause = span("pause", values::duration);
    let join_timeout = span("join_timeout", values::positive_duration);
    let rating_period = span("rating_period", values::positive_duration);
    let time_control = TimeKeys::read(|key| fields.get(key)).control();
    let bots = fields.get("bots").and_then(TomlItem::strings).unwrap_or_default();
    let ends = fields.get("ends").and_then(TomlItem::time);

    let rules = table.check(fields.get("rules").ok_or("needs `rules`, such as \"othello\""))?;
    let rules = rules.check(catalogue.look_up(rules.string()?))?;
    let players_per_game = match fields.get("players_per_game") {
        Some(item) => {
            let count = item.number(1..=Side::MAX)?;
            item.check(rules.check_side_count(count))?;
            count
        }
        None => rules.kind().usual_side_count(),
    };
    let scoring = fields.get("scoring");
    let ranks_by_points = ranks_by_points(&rules, players_per_game, scoring.and_then(TomlItem::string));
    let ranks_by_points = scoring.unwrap_or(table).check(ranks_by_points)?;
    let openings = read_openings(&rules, players_per_game, fields.get("openings"), fields.get("random_opening"));

    Some(LadderSettings {
        name: table.key.into(),
        rules,
        players_per_game,
        ranks_by_points,
        openings,
        ends,
        time_control,
        bots,
        join_timeout,
        is_paused: fields.get("paused").and_then(TomlItem::flag).unwrap_or(false),
        pause: pause.unwrap_or(LadderSettings::PAUSE),
        rating_period: rating_period.unwrap_or(LadderSettings::RATING_PERIOD),
    })
}

fn ranks_by_points(rules: &Rules, players_per_game: usize, scoring: Option<&str>) -> Result<bool, String> {
    let gives_points = rules.kind().gives_points;
    let name = rules.name();
    match scoring {
        Some("points") | None if gives_points => Ok(true),
        Some("points") => Err(format!("{name} gives no points; use \"wins\"")),
        Some("wins") | None if players_per_game > 1 => Ok(false),
        Some("wins") if gives_points => Err("a game of one has no opponent to beat; use \"points\"".into()),
        Some("wins") | None => Err(format!("a game of one is ranked by points, and {name} gives none")),
        Some(_) => Err("must be \"points\" or \"wins\"".into()),
    }
}

fn read_openings(
    rules: &Rules,
    players_per_game: usize,
    listed: Option<&TomlItem<'_>>,
    random: Option<&TomlItem<'_>>,
) -> Openings {
    let Some(item) = listed.or(random) else { return Openings::None };
    if let Some(why) = Openings::why_refused(rules) {
        item.report(why);
        return Openings::None;
    }
    let openings = openings::from_keys(rules, listed, random).unwrap_or_default();
    for (_, why) in openings.problems(rules, players_per_game, LadderSettings::opening_rng) {
        item.report(why);
    }
    openings
}

fn within_a_year(span: Duration) -> Result<Duration, String> {
    if span <= Duration::from_hours(365 * 24) { Ok(span) } else { Err("must be at most a year".into()) }
}
