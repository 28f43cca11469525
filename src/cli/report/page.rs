//! What the pages of a report have in common. Text in `html!` is escaped, unless it is `PreEscaped`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::cli::ui::descriptions::describe_time_control;
use crate::rules::Catalogue;
use crate::text::printable;
use crate::web::report_assets;
use crate::wire::pb;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline' data:";

/// How each page starts.
const START: &str =
    r#"<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><meta name="generator" content="referee">"#;

/// Whether the file is a page that a report wrote.
pub fn is_ours(path: &Path) -> bool {
    let mut start = [0; START.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == START.as_bytes()
}

/// The whole HTML document around `body`.
pub fn frame(title: &str, has_replays: bool, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="generator" content="referee";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(CONTENT_SECURITY_POLICY);
                title { (printable(title)) }
                style { (PreEscaped(report_assets::styles())) }
                @if has_replays { (PreEscaped(report_assets::replay_scripts())) }
            }
            body.report { main { (body) } }
        }
    };
    page.into_string()
}

/// A name that a user chose, isolated so that its direction of writing cannot affect the text around it.
pub fn name(name: &str) -> Markup {
    html! { bdi { (printable(name)) } }
}

/// Such as "Go, size 9" for `go:size=9`. A game that is not built in goes by its spec.
pub fn game_title(spec: &str) -> String {
    let (name, parameters) = spec.split_once(':').unwrap_or((spec, ""));
    let catalogue = Catalogue::default();
    let Some(summary) = catalogue.summaries().find(|summary| summary.name == name && !summary.look.title.is_empty())
    else {
        return spec.into();
    };
    let mut title = summary.look.title.to_owned();
    for parameter in parameters.split(',').filter(|parameter| !parameter.is_empty()) {
        title += ", ";
        title += &parameter.trim_end_matches("=true").replace(['=', '_'], " ");
    }
    title
}

/// What was played, and how much of it.
pub fn subtitle(tournament: &pb::Tournament) -> Markup {
    let played = tournament.games_played;
    let total = tournament.games_total;
    let games =
        if played == total { count_of_games(total.into()) } else { format!("{played} of {total} games so far") };
    subtitle_with(tournament, &games)
}

/// For one agent's page, which counts only the games that this agent has `played`.
pub fn agent_subtitle(tournament: &pb::Tournament, played: u32) -> Markup {
    let so_far = if tournament.games_played == tournament.games_total { "" } else { " so far" };
    subtitle_with(tournament, &(count_of_games(played.into()) + so_far))
}

pub fn count_of_games(count: u64) -> String {
    if count == 1 { "1 game".into() } else { format!("{count} games") }
}

fn subtitle_with(tournament: &pb::Tournament, games: &str) -> Markup {
    html! {
        p.quiet {
            (game_title(&tournament.rules)) " · "
            (describe_time_control(tournament.time_control.unwrap_or_default())) " · " (games)
        }
        @if !tournament.warning.is_empty() { p.error { "Warning: " (tournament.warning) "." } }
    }
}

pub fn notices(notices: &[String]) -> Markup {
    html! { @for notice in notices { p.quiet { "Note: " (printable(notice)) "." } } }
}
