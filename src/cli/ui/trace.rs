//! Writes the lines exchanged with bots, on a thread of its own.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use tokio::sync::{mpsc, oneshot};

use super::console::Console;
use crate::bots::{Direction, Party, Tracer};
use crate::text::{self, printable};

/// Lines beyond this many unwritten ones are counted and dropped, so that no clock waits for them.
const BACKLOG_LINES: usize = 16 * 1024;
const MAX_LINE_BYTES: usize = 4096;

pub struct Trace {
    /// `None` ends the writer.
    lines: mpsc::Sender<Option<Line>>,
    dropped: Arc<AtomicU64>,
    writer: oneshot::Receiver<io::Result<()>>,
}

pub struct Line {
    pub time: SystemTime,
    /// Empty unless sides change between games.
    pub player: &'static str,
    pub party: Party,
    pub direction: Direction,
    /// Safe to print.
    pub text: String,
}

impl Trace {
    /// `--trace`: each line with its time and side, on stderr.
    pub fn to_stderr() -> io::Result<Self> {
        let start = SystemTime::now();
        Self::new(io::stderr(), move |line| {
            let arrow = if line.direction == Direction::ToBot { "->" } else { "<-" };
            let seconds = line.time.duration_since(start).unwrap_or_default().as_secs_f64();
            let Party { side, game } = line.party;
            let whom = game.map_or(side.to_string(), |game| format!("{} ({side} in game {})", line.player, game + 1));
            format!("[{seconds:>10.6}s] referee {arrow} {whom}: {}\n", line.text)
        })
    }

    pub fn new(
        mut output: impl Write + Send + 'static,
        format: impl Fn(Line) -> String + Send + 'static,
    ) -> io::Result<Self> {
        let (lines, mut backlog) = mpsc::channel(BACKLOG_LINES);
        let (report, writer) = oneshot::channel();
        std::thread::Builder::new().name("trace".into()).spawn(move || {
            let mut lines = std::iter::from_fn(|| backlog.blocking_recv().flatten());
            report.send(lines.try_for_each(|line| output.write_all(format(line).as_bytes())))
        })?;
        Ok(Self { lines, dropped: Arc::default(), writer })
    }

    pub fn tracer(&self, player: &'static str) -> Tracer {
        let (sender, counter) = (self.lines.clone(), self.dropped.clone());
        Arc::new(move |party, direction, text| {
            let text = printable(text::cut(text, MAX_LINE_BYTES)).into();
            if sender.try_send(Some(Line { time: SystemTime::now(), player, party, direction, text })).is_err() {
                counter.fetch_add(1, Ordering::Relaxed);
            }
        })
    }

    /// Waits for the backlog. A lost line is worth a warning, but must not hide the game's result.
    pub async fn finish(self, name: &str) {
        let _ = self.lines.send(None).await;
        let problem = match (self.writer.await, self.dropped.load(Ordering::Relaxed)) {
            (Ok(Err(error)), _) => error.to_string(),
            (_, 0) => return,
            (_, dropped) => format!("{dropped} lines came too fast to be written"),
        };
        let _ = Console::Stderr.print(format!("warning: {name} is incomplete: {problem}\n")).await;
    }
}
