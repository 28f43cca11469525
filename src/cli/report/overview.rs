//! A tournament's front page. It is fit to publish: it has nothing that a bot wrote, and no link to a page that has.

use std::cmp::Ordering;
use std::collections::HashMap;

use maud::{Markup, html};

use super::page::{self, name};
use crate::cli::ui::places::{self, CourseInfo, TIE_LEGEND, places};
use crate::wire::pb;

const POINTS_LEGEND: &str = "A forfeit counts as the lowest points that anyone has had. ";

pub fn page(tournament: &pb::Tournament, course: &CourseInfo, links: Markup) -> String {
    let has_rounds = tournament.format() == pb::TournamentFormat::Groups;
    let body = html! {
        section.card {
            h1 { (name(&tournament.name)) }
            (page::subtitle(tournament))
            (page::notices(&tournament.notices))
            (links)
            @if tournament.games_played == tournament.games_total { p.verdict { (places::verdict(&tournament.standings, course)) } }
        }
        section.card { h2 { "Standings" } (standings(tournament, course)) }
        @for round in tournament.rounds.iter().filter(|_| places::players_per_game(tournament) > 1) {
            section.card {
                h2 { @if has_rounds { (round.name) } @else { "Cross-table" } }
                .groups {
                    @for group in &round.groups {
                        div { @if has_rounds { h3 { (name(&group.name)) } } (cross_table(tournament, group, course)) }
                    }
                }
            }
        }
    };
    page::frame(&tournament.name, false, body)
}

fn standings(tournament: &pb::Tournament, course: &CourseInfo) -> Markup {
    let is_by_points = tournament.scoring() == pb::Scoring::Points;
    let has_wins = places::has_wins(tournament);
    let first_criterion = match tournament.format() {
        pb::TournamentFormat::Groups if is_by_points => {
            "the round reached and the place in its group, which goes by mean points, then by 2 for a win and 1 for a draw"
        }
        _ if is_by_points => "mean points, then by 2 for a win and 1 for a draw",
        pb::TournamentFormat::Groups => "the round reached and the place in its group, which goes by points",
        pb::TournamentFormat::Gauntlet => "points a game",
        _ => "points",
    };
    let has_groups = tournament.format() == pb::TournamentFormat::Groups;
    let note_on_lots = if has_groups { " Where only one could go on, lots decided." } else { "" };
    html! {
        .scroll {
            table.ranking {
                thead {
                    tr {
                        th { "#" } th { "Bot" }
                        th { @if is_by_points { "Mean points (95%)" } @else { "Points" } }
                        th { "Played" }
                        @if has_wins { th { "Won" } th { "Drawn" } th { "Lost" } }
                        th { "Forfeits" }
                    }
                }
                tbody {
                    @for place in places(&tournament.standings, course) {
                        @let own = place.standing;
                        tr {
                            td { (place.label()) }
                            td { (name(&own.agent)) }
                            td { b { (places::score_with_margin(tournament, own)) } }
                            td { (own.played) }
                            @if has_wins { @for count in [own.wins, own.draws, own.losses] { td { (count) } } }
                            td { (own.forfeits) }
                        }
                    }
                }
            }
        }
        small {
            @if is_by_points { (POINTS_LEGEND) } @else { "A win is 2 points and a draw 1. " }
            @if let Some(legend) = places::table_legend(tournament) { (legend) " " }
            "The order goes by " (first_criterion)
            ", then by the games among those who are level, wins, and fewest forfeits. " (TIE_LEGEND) (note_on_lots)
        }
    }
}

fn cross_table(tournament: &pb::Tournament, group: &pb::Group, course: &CourseInfo) -> Markup {
    let mut scores = HashMap::new();
    for meeting in &group.meetings {
        let won = 2 * meeting.wins + meeting.draws;
        let lost = 2 * meeting.losses + meeting.draws;
        scores.insert((&meeting.agent, &meeting.opponent), (won, lost));
        scores.insert((&meeting.opponent, &meeting.agent), (lost, won));
    }
    let cell = |agent, opponent| match scores.get(&(agent, opponent)) {
        Some((won, lost)) => {
            let kind = match won.cmp(lost) {
                Ordering::Less => "behind",
                Ordering::Equal => "level",
                Ordering::Greater => "ahead",
            };
            html! { td class=(kind) { (won) ":" (lost) } }
        }
        None => html! { td { @if agent == opponent { "–" } } },
    };
    html! {
        .scroll {
            table.cross {
                thead {
                    tr {
                        th { "#" } th { "Bot" }
                        th { @if tournament.scoring() == pb::Scoring::Points { "Mean" } @else { "Points" } }
                        @for place in &group.standings { th.turned title=(place.agent) { (name(&place.agent)) } }
                    }
                }
                tbody {
                    @for place in places(&group.standings, course) {
                        @let agent = &place.standing.agent;
                        tr {
                            td { (place.label()) }
                            td title=(agent) { (name(agent)) }
                            td { b { (places::score(place.standing)) } }
                            @for opponent in &group.standings { (cell(agent, &opponent.agent)) }
                        }
                    }
                }
            }
        }
    }
}
