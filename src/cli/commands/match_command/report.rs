//! A match's report, as text and as JSON.

use std::fmt::Write;
use std::time::Duration;

use serde_json::{Value, json};

use crate::cli::ui::descriptions::{describe_time_control, describe_usage, last_lines, last_lines_of_stderr};
use crate::cli::ui::table;
use crate::config::local_agent::LocalEntry;
use crate::game::TimeControl;
use crate::runner::Openings;
use crate::text::{self, printable};
use crate::tournament::{Forfeits, MatchFigures, MatchStats, Plan, UsageTotals};
use crate::wire::encode;

pub const LABELS: [&str; 2] = ["A", "B"];

pub struct MatchReport<'a> {
    /// What named each player on the command line.
    pub words: [&'a str; 2],
    pub entries: &'a [LocalEntry; 2],
    pub plan: &'a Plan,
    pub match_stats: &'a MatchStats,
    pub usage_totals: &'a UsageTotals,
    pub is_complete: bool,
    /// Includes those that the statistics leave out.
    pub games_played: u32,
}

fn milliseconds(span: Duration) -> f64 {
    span.as_secs_f64() * 1e3
}

fn counted(count: u32, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl MatchReport<'_> {
    /// Why the match has no result, if a player has failed and never moved.
    pub fn why_no_result(&self) -> Option<String> {
        let causes: Vec<_> =
            self.match_stats.broken_agents().map(|(agent, first)| self.describe_failure(agent, first)).collect();
        if causes.is_empty() { None } else { Some(causes.join("\n")) }
    }

    fn describe_failure(&self, agent: usize, first: &Forfeits) -> String {
        let name = printable(&self.plan.agents[agent].name);
        let games = counted(self.match_stats.games(), "game");
        let stderr: String = last_lines(&first.stderr_tail).map(|line| format!("\n  | {line}")).collect();
        let advice = self.advice_on_margin(agent).map(|advice| format!("\n{advice}")).unwrap_or_default();
        format!(
            "{name} ({}) made no move in {games}, so there is no result\ngame {}: {}{stderr}{advice}",
            printable(self.words[agent]),
            first.game + 1,
            first.message
        )
    }

    /// For stderr. Empty unless many games repeat others.
    pub fn repetition_warning(&self) -> String {
        if !self.match_stats.is_repetitive() {
            return String::new();
        }
        let kind = self.plan.rules.kind();
        let mut programs = self.entries.iter().filter_map(LocalEntry::program);
        let takes_openings = programs.all(|program| program.protocol_for(&self.plan.rules, kind).takes_position);
        let remedy = match self.plan.openings {
            _ if Openings::why_refused(&self.plan.rules).is_some() => "only the bots can vary them",
            _ if !takes_openings => {
                "the cs4341 protocol takes no openings, so only the bots can vary them; the json protocol takes openings"
            }
            Openings::None => "vary them with --openings or --random-opening",
            Openings::List(_) => "give it more openings",
            Openings::RandomPlies(_) => "try a longer --random-opening",
        };
        let only = if self.match_stats.may_have_more_repeats { "at most" } else { "only" };
        let games = self.match_stats.games();
        let distinct = games - self.match_stats.repeats;
        format!("warning: {only} {distinct} of the {games} games differ, so the interval means little; {remedy}\n")
    }

    pub fn to_text(&self) -> String {
        let Self { plan, match_stats, .. } = self;
        let mut text = self.player_line(0) + &self.player_line(1);
        let _ = writeln!(
            text,
            "{} of {}{}, {}{} of them distinct{}\n",
            counted(match_stats.games(), "game"),
            plan.rules,
            if self.is_complete { "" } else { " so far" },
            if match_stats.may_have_more_repeats { "at most " } else { "" },
            match_stats.games() - match_stats.repeats,
            self.seed().map(|seed| format!(" (seed {seed})")).unwrap_or_default()
        );

        let rows = (0..2).map(|agent| self.row(agent));
        text += &table::render(["", "WINS", "DRAWS", "LOSSES", "MEAN MOVE", "LONGEST", "LOSSES BY CAUSE"], rows);
        for (agent, label) in LABELS.iter().enumerate() {
            if let Some(usage) = self.usage_totals.of(agent) {
                let _ = writeln!(text, "{label} used {}.", describe_usage(usage.into()));
            }
        }
        text += &self.forfeits();
        if let Some(warning) = self.usage_totals.warning() {
            let _ = writeln!(text, "\nWarning: {warning}.");
        }

        text + "\n" + &self.conclusions()
    }

    /// What the match goes by comes last, before the SPRT.
    fn conclusions(&self) -> String {
        let figures = self.figures();
        let mut text = String::new();
        if figures.has_elo() {
            let pairs = self.match_stats.pairs.0.map(|count| count.to_string()).join(", ");
            let by_wins = if self.match_stats.points.is_some() { ", by wins alone" } else { "" };
            let _ = writeln!(text, "Pairs by A's score (0, ½, 1, 1½, 2): {pairs}");
            let _ = writeln!(text, "Elo of A over B{by_wins}: {}", figures.elo());
        }
        if let Some(points) = &self.match_stats.points
            && let Some(difference) = figures.points_difference()
        {
            let [first, second] = [0, 1].map(|agent| points.mean_of(agent).map_or("-".into(), text::points));
            let _ = writeln!(text, "Mean points: A {first}, B {second}");
            let _ = writeln!(text, "Mean difference in points, A minus B: {difference}");
        }
        if let Some(sprt) = self.match_stats.sprt {
            let _ = writeln!(text, "SPRT model: {}\nSPRT: {}", figures.sprt_model(sprt), figures.sprt(sprt));
        }
        text
    }

    /// `None` while it would give away the secrets of games that are still to come.
    fn seed(&self) -> Option<u64> {
        (self.is_complete || !self.plan.has_secret_seed()).then_some(self.plan.seed)
    }

    fn time_control(&self, agent: usize) -> TimeControl {
        self.plan.agents[agent].time_control.map_or(self.plan.time_control, |own| own.0)
    }

    fn player_line(&self, agent: usize) -> String {
        let label = LABELS[agent];
        let name = &self.plan.agents[agent].name;
        let word = printable(self.words[agent]);
        let who = if name == label { word.into() } else { format!("{} ({word})", printable(name)) };
        let has_odds = self.time_control(0) != self.time_control(1);
        let odds = if has_odds {
            format!(", with {}", describe_time_control(encode::time_control(self.time_control(agent))))
        } else {
            String::new()
        };
        format!("{label}: {who}{odds}\n")
    }

    fn row(&self, agent: usize) -> [String; 7] {
        let stats = &self.match_stats.agents[agent];
        let score = stats.score;
        let thinking = stats.thinking;
        let causes = stats.losses_by_cause().into_iter();
        let causes: Vec<_> = causes.map(|(cause, count)| format!("{count} {}", cause.replace('_', " "))).collect();
        let [mean, longest] = [milliseconds(thinking.total) / thinking.moves as f64, milliseconds(thinking.longest)]
            .map(|time| if thinking.moves == 0 { "-".into() } else { format!("{time:.1} ms") });
        let [wins, draws, losses] = [score.wins, score.draws, score.losses]
            .map(|count| if self.figures().has_elo() { count.to_string() } else { "-".into() });
        [LABELS[agent].into(), wins, draws, losses, mean, longest, causes.join(", ")]
    }

    /// A paragraph for each player and cause.
    fn forfeits(&self) -> String {
        let mut text = String::new();
        for (agent, stats) in self.match_stats.agents.iter().enumerate() {
            for (cause, Forfeits { count, game, side, message, stderr_tail }) in &stats.forfeits {
                let games = counted(*count, "game");
                let cause = cause.replace('_', " ");
                let _ = writeln!(text, "\n{} forfeited {games} ({cause}). Game {}: {message}", LABELS[agent], game + 1);
                let stderr = last_lines_of_stderr(&self.plan.agents[agent].name, *side, stderr_tail);
                text += stderr.strip_suffix('\n').unwrap_or_default();
            }
            if let Some(advice) = self.advice_on_margin(agent) {
                let _ = writeln!(text, "\n{advice}");
            }
        }
        if let Some(Forfeits { count, game, message, .. }) = &self.match_stats.void {
            let _ = writeln!(text, "\nBoth failed in {}. Game {}: {message}", counted(*count, "game"), game + 1);
        }
        if let Some(Forfeits { count, game, message, .. }) = &self.match_stats.drawn_on_time {
            let games = counted(*count, "game");
            let _ = writeln!(text, "\nA player ran out of time in {games} that it drew. Game {}: {message}", game + 1);
        }
        let left_out = self.games_played.saturating_sub(self.match_stats.games());
        if left_out > 0 {
            let _ = writeln!(text, "\nLeft out: {} in which a player could not be started.", counted(left_out, "game"));
        }
        text
    }

    fn advice_on_margin(&self, agent: usize) -> Option<String> {
        let (count, latest) = self.late_moves(agent)?;
        let label = LABELS[agent];
        let moves = counted(count, "move");
        let late_ms = latest.as_millis() + 1;
        let given = self.time_control(agent).margin;
        let margin = given.as_millis() + late_ms.next_multiple_of(10) + 10;
        let has_own_margin = given != self.plan.time_control.margin;
        let flag = if has_own_margin { format!("--set {}.margin=", label.to_lowercase()) } else { "--margin ".into() };
        Some(format!(
            "{label} missed its deadline by a hair with {moves}, {late_ms} ms at most; allow for that with {flag}{margin}ms."
        ))
    }

    /// If the agent has lost on time: how many of its moves arrived just too late, and the most that one was late by.
    fn late_moves(&self, agent: usize) -> Option<(u32, Duration)> {
        let forfeits = &self.match_stats.agents[agent].forfeits;
        let has_lost_on_time =
            ["move_timeout", "clock", "engine_error"].iter().any(|cause| forfeits.contains_key(*cause));
        if !has_lost_on_time {
            return None;
        }
        self.entries[agent].program()?.late_moves.as_ref()?.summary()
    }

    fn figures(&self) -> MatchFigures<'_> {
        MatchFigures { plan: self.plan, match_stats: self.match_stats, usage_totals: self.usage_totals }
    }

    pub fn to_json(&self) -> Value {
        let mut report = self.figures().to_json(true);
        report["seed"] = self.seed().map(|seed| seed.to_string()).into();
        report["complete"] = self.is_complete.into();
        for (agent, key) in ["player1", "player2"].into_iter().enumerate() {
            let late = |(count, latest)| json!({ "count": count, "latestMs": milliseconds(latest) });
            report[key]["player"] = self.words[agent].into();
            report[key]["lateMoves"] = self.late_moves(agent).map(late).into();
        }
        report
    }
}
