//! How far a match or a tournament has got: a bar on a terminal, and otherwise a line now and then.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::console::{self, Console};
use crate::text::{self, printable};
use crate::tournament::{Plan, TopScore};
use crate::wire::pb;

const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub struct ProgressDisplay {
    bar: ProgressBar,
    /// When the next line is due. `None` on a terminal, which gets the bar instead.
    next_line: Option<Instant>,
    /// The task that prints the last line. No new line is made while it waits for a slow reader.
    printing: Option<JoinHandle<io::Result<()>>>,
}

impl ProgressDisplay {
    /// Call [`Self::show`] this often.
    pub const INTERVAL: Duration = Duration::from_millis(100);

    /// Games played earlier do not count towards the estimate of the time remaining.
    pub fn new(tournament: &pb::Tournament) -> Self {
        let bar = console::progress_bar(tournament.games_total.into()).with_position(tournament.games_played.into());
        bar.reset_eta();
        if let Ok(style) = ProgressStyle::with_template("{human_pos} games {msg}")
            && is_open_ended(tournament)
        {
            bar.set_style(style);
        }
        let next_line = if io::stderr().is_terminal() { None } else { Some(Instant::now() + LOG_INTERVAL) };
        Self { bar, next_line, printing: None }
    }

    pub fn show(&mut self, tournament: &pb::Tournament, score: impl FnOnce() -> String) {
        let Some(due) = self.next_line else {
            self.bar.set_position(tournament.games_played.into());
            self.bar.set_message(score());
            return;
        };
        if Instant::now() >= due && self.printing.as_ref().is_none_or(JoinHandle::is_finished) {
            self.next_line = Some(Instant::now() + LOG_INTERVAL);
            let line = format!("{}: {}\n", games_played(tournament), score());
            self.printing = Some(tokio::spawn(Console::Stderr.print(line)));
        }
    }
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn is_open_ended(tournament: &pb::Tournament) -> bool {
    tournament.games_total == Plan::OPEN_ENDED
}

/// Such as "12 of 40 games".
pub fn games_played(tournament: &pb::Tournament) -> String {
    match (tournament.games_played, tournament.games_total) {
        (1, _) if is_open_ended(tournament) => "1 game".into(),
        (played, _) if is_open_ended(tournament) => format!("{played} games"),
        (played, total) => format!("{played} of {total} games"),
    }
}

/// An agent with the best score in the standings, and that score.
pub fn leader_of(tournament: &pb::Tournament) -> Option<(String, TopScore)> {
    let standings = tournament.standings.iter();
    if tournament.scoring() == pb::Scoring::Points {
        let means = standings.filter_map(|place| Some((&place.agent, place.mean_points?)));
        let (agent, mean) = means.max_by(|one, other| one.1.total_cmp(&other.1))?;
        return Some((agent.clone(), TopScore::MeanPoints(mean)));
    }
    standings.max_by_key(|place| place.points).map(|place| (place.agent.clone(), TopScore::Points(place.points)))
}

/// Describes a tournament's top score, and who has it.
pub fn lead(leader: Option<(String, TopScore)>) -> String {
    match leader {
        Some((name, TopScore::Points(points @ 1..))) => format!("the top score is {points}, by {}", printable(&name)),
        Some((name, TopScore::MeanPoints(mean))) => {
            format!("the top mean is {} points, by {}", text::points(mean), printable(&name))
        }
        _ => "nobody has scored".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn off_a_terminal_the_score_is_asked_for_every_ten_seconds() {
        let tournament = pb::Tournament::default();
        let start = Instant::now();
        let mut times = Vec::new();
        let mut progress = ProgressDisplay::new(&tournament);
        progress.next_line = Some(start + LOG_INTERVAL);
        for _ in 0..350 {
            tokio::time::sleep(ProgressDisplay::INTERVAL).await;
            progress.show(&tournament, || {
                times.push(start.elapsed().as_secs());
                lead(None)
            });
        }
        assert_eq!(times, [10, 20, 30]);
    }
}
