//! How far a match or a tournament has got: a bar on a terminal, and otherwise a line now and then.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::console::{self, Console};
use crate::text::printable;
use crate::tournament::Plan;
use crate::wire::pb;

const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub struct Progress {
    bar: ProgressBar,
    /// `None` on a terminal.
    next_line: Option<Instant>,
    /// While a line waits for a slow reader, no other is made.
    printing: Option<JoinHandle<io::Result<()>>>,
}

impl Progress {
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
        let next_line = (!io::stderr().is_terminal()).then(|| Instant::now() + LOG_INTERVAL);
        Self { bar, next_line, printing: None }
    }

    pub fn show(&mut self, tournament: &pb::Tournament, score: impl FnOnce() -> String) {
        match self.next_line {
            None => {
                self.bar.set_position(tournament.games_played.into());
                self.bar.set_message(score());
            }
            Some(due) if Instant::now() >= due && self.printing.as_ref().is_none_or(JoinHandle::is_finished) => {
                self.next_line = Some(Instant::now() + LOG_INTERVAL);
                let line = format!("{}: {}\n", games_played(tournament), score());
                self.printing = Some(tokio::spawn(Console::Stderr.print(line)));
            }
            Some(_) => {}
        }
    }
}

impl Drop for Progress {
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

/// A tournament's score, from an agent with the most points.
pub fn lead(leader: Option<(String, u32)>) -> String {
    match leader {
        Some((name, points @ 1..)) => format!("the top score is {points}, by {}", printable(&name)),
        _ => "nobody has scored".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn off_a_terminal_the_score_is_asked_for_every_ten_seconds() {
        let (tournament, start, mut times) = (pb::Tournament::default(), Instant::now(), Vec::new());
        let mut progress = Progress::new(&tournament);
        progress.next_line = Some(start + LOG_INTERVAL);
        for _ in 0..350 {
            tokio::time::sleep(Progress::INTERVAL).await;
            progress.show(&tournament, || {
                times.push(start.elapsed().as_secs());
                lead(None)
            });
        }
        assert_eq!(times, [10, 20, 30]);
    }
}
