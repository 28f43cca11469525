//! Formats a match's statistics as the text and the JSON that the terminal and the dashboard share.

use std::fmt::Write;
use std::time::Duration;

use serde_json::{Value, json};

use super::match_stats::{MatchCheckpoint, MatchStats};
use super::plan::Plan;
use super::usage_totals::UsageTotals;
use crate::stats::{Elo, Hypothesis, Moments, Sprt};
use crate::text;

const NO_PAIRS: &str = "unknown, since no pair of games had a result";

#[derive(Clone, Copy)]
pub struct MatchFigures<'a> {
    pub plan: &'a Plan,
    pub match_stats: &'a MatchStats,
    pub usage_totals: &'a UsageTotals,
}

fn milliseconds(span: Duration) -> f64 {
    span.as_secs_f64() * 1e3
}

fn elo_json(elo: Elo) -> Value {
    json!({ "value": elo.value, "low": elo.low, "high": elo.high })
}

/// Null with no samples. The interval's ends are null with too few.
fn difference_json(difference: Moments) -> Value {
    let Moments { count, mean, .. } = difference;
    if count == 0 {
        return Value::Null;
    }
    let margin = difference.margin();
    let low = margin.map(|margin| mean - margin);
    let high = margin.map(|margin| mean + margin);
    json!({ "value": mean, "margin": margin, "low": low, "high": high, "samples": count })
}

fn signed(points: f64) -> String {
    let digits = text::points(points);
    if digits.starts_with('-') { digits } else { format!("+{digits}") }
}

impl MatchFigures<'_> {
    /// Whether wins say anything. In a game of one they do not, if it gives points.
    pub fn has_elo(&self) -> bool {
        self.plan.players_per_game == 2 || self.match_stats.points.is_none()
    }

    /// The first agent's lead over the second in points a game. `None` unless the match is scored by points.
    pub fn points_difference(&self) -> Option<String> {
        let points = self.match_stats.points.as_ref()?;
        let difference = points.difference();
        let mean = signed(difference.mean);
        let mut text = match difference.margin() {
            Some(margin) => {
                let [low, high] = [difference.mean - margin, difference.mean + margin].map(signed);
                let samples = if self.plan.has_duplicate_deals() { "duplicate deals" } else { "pairs of games" };
                format!(
                    "{mean} ± {} (95%), from {low} to {high}, over {} {samples}",
                    text::points(margin),
                    difference.count
                )
            }
            None if difference.count == 0 => return Some(NO_PAIRS.into()),
            None => format!("{mean}, with too few games for an interval"),
        };
        text += &self.note_on_forfeits();
        if points.games_without_points > 0 {
            let _ = write!(
                text,
                "; games that ended without points, and count as the lowest: {}",
                points.games_without_points
            );
        }
        Some(text)
    }

    /// Empty unless forfeits decided a tenth of the games.
    fn note_on_forfeits(&self) -> String {
        let forfeits = self.match_stats.forfeits();
        let games = self.match_stats.games();
        if forfeits < games.div_ceil(10) {
            return String::new();
        }
        format!("; but forfeits decided {forfeits} of the {games} games")
    }

    pub fn sprt_model(&self, sprt: Sprt) -> String {
        match self.match_stats.points {
            Some(_) => format!("GSPRT on the difference in points, normalized Elo, {}", sprt.error_rates()),
            None => sprt.model(),
        }
    }

    /// The first agent's Elo lead over the second.
    pub fn elo(&self) -> String {
        let Some(elo) = self.match_stats.pairs.elo() else {
            return NO_PAIRS.into();
        };
        let mut text = format!("{elo} (95%)");
        if let Some(low) = elo.low
            && let Some(high) = elo.high
        {
            let _ = write!(text, ", from {low:+.1} to {high:+.1}");
        }
        text + &self.note_on_forfeits()
    }

    /// The LLR, its bounds, and what it has decided.
    pub fn sprt(&self, sprt: Sprt) -> String {
        let now = self.match_stats.checkpoint();
        let (lower, upper) = sprt.bounds();
        let elo0 = now.tested_elo0(sprt);
        let elo1 = sprt.elo1;
        let decision = match self.match_stats.decision {
            Some(Hypothesis::H0) => format!("H0 accepted: the games favour a difference of {elo0} over one of {elo1}"),
            Some(Hypothesis::H1) => format!("H1 accepted: the games favour a difference of {elo1} over one of {elo0}"),
            None => "undecided; it needs more games".into(),
        };
        format!("LLR {:.2} ({lower:.2}, {upper:.2}); {decision}", now.llr(sprt))
    }

    /// The Elo, the difference in points and the LLR as the games came in, up to now.
    pub fn history(&self) -> Vec<Value> {
        let match_stats = self.match_stats;
        let point = |then: &MatchCheckpoint| {
            json!({
                "games": 2 * then.pairs.pairs(),
                "elo": then.pairs.elo().map(elo_json),
                "pointsDifference": then.difference.map(difference_json),
                "llr": match_stats.sprt.map(|sprt| then.llr(sprt)),
            })
        };
        let mut points: Vec<_> = match_stats.history.iter().map(point).collect();
        if match_stats.history.last().is_some_and(|last| last.pairs != match_stats.pairs) {
            points.push(point(&match_stats.checkpoint()));
        }
        points
    }

    pub fn to_json(self, with_stderr: bool) -> Value {
        let Self { plan, match_stats, .. } = self;
        let sprt = match_stats.sprt.map(|sprt| {
            let (lower, upper) = sprt.bounds();
            json!({
                "model": self.sprt_model(sprt),
                "elo0": sprt.elo0,
                "elo1": sprt.elo1,
                "alpha": sprt.alpha,
                "beta": sprt.beta,
                "llr": match_stats.checkpoint().llr(sprt),
                "lower": lower,
                "upper": upper,
                "decision": match_stats.decision.map(|accepted| if accepted == Hypothesis::H0 { "H0" } else { "H1" }),
            })
        });
        json!({
            "rules": plan.rules.spec(),
            "games": match_stats.games(),
            "distinctGames": match_stats.games() - match_stats.repeats,
            "forfeitedGames": match_stats.forfeits(),
            "warning": self.usage_totals.warning(),
            "player1": self.player_json(0, with_stderr),
            "player2": self.player_json(1, with_stderr),
            "pairs": match_stats.pairs.0,
            "elo": match_stats.pairs.elo().filter(|_| self.has_elo()).map(elo_json),
            "pointsDifference": match_stats.checkpoint().difference.map(difference_json),
            "duplicateDeals": plan.has_duplicate_deals(),
            "sprt": sprt,
        })
    }

    fn player_json(&self, agent: usize, with_stderr: bool) -> Value {
        let stats = &self.match_stats.agents[agent];
        let score = stats.score;
        let thinking = stats.thinking;
        let forfeits = stats.forfeits.iter().map(|(cause, first)| {
            let stderr_tail = if with_stderr { first.stderr_tail.as_str() } else { "" };
            (cause, json!({ "game": first.game + 1, "message": first.message, "stderrTail": stderr_tail }))
        });
        let usage = self.usage_totals.of(agent);
        json!({
            "name": self.plan.agents[agent].name,
            "wins": score.wins,
            "draws": score.draws,
            "losses": score.losses,
            "meanPoints": self.match_stats.points.as_ref().and_then(|points| points.mean_of(agent)),
            "lossesByCause": stats.losses_by_cause(),
            "firstForfeits": Value::from_iter(forfeits),
            "moves": thinking.moves,
            "meanMoveMs": milliseconds(thinking.total) / thinking.moves.max(1) as f64,
            "longestMoveMs": milliseconds(thinking.longest),
            "cpuMs": usage.map(|usage| milliseconds(usage.cpu_time)),
            "coreWaitMs": usage.map(|usage| milliseconds(usage.core_wait)),
            "peakMemoryBytes": usage.map(|usage| usage.peak_memory_bytes),
        })
    }
}
