//! Writes the lines exchanged with bots, on a thread of its own.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::bots::{Direction, Tracer};
use crate::rules::Side;
use crate::text::{self, printable};

/// Lines beyond this many unwritten ones are counted and dropped, so that no clock waits for them.
const BACKLOG_LINES: usize = 16 * 1024;
const MAX_LINE_BYTES: usize = 4096;

pub struct Trace {
    pub tracer: Tracer,
    lines: mpsc::Sender<Option<String>>,
    dropped: Arc<AtomicU64>,
    writer: JoinHandle<io::Result<()>>,
}

impl Trace {
    /// `--trace`: each line with its time and side, on stderr.
    pub fn to_stderr() -> Self {
        let start = Instant::now();
        Self::new(io::stderr(), move |side, direction, line| {
            let arrow = if direction == Direction::ToBot { "referee ->" } else { "referee <-" };
            format!("[{:>10.6}s] {arrow} {side}: {line}\n", start.elapsed().as_secs_f64())
        })
    }

    /// `format` is given a line that is safe to print.
    pub fn new(
        mut output: impl Write + Send + 'static,
        format: impl Fn(Side, Direction, &str) -> String + Send + Sync + 'static,
    ) -> Self {
        let (lines, mut backlog) = mpsc::channel::<Option<String>>(BACKLOG_LINES);
        let writer = tokio::task::spawn_blocking(move || {
            while let Some(Some(line)) = backlog.blocking_recv() {
                output.write_all(line.as_bytes())?;
            }
            Ok(())
        });
        let dropped = Arc::new(AtomicU64::new(0));
        let (sender, counter) = (lines.clone(), dropped.clone());
        let tracer: Tracer = Arc::new(move |side, direction, line| {
            if sender.try_send(Some(format(side, direction, &printable(text::cut(line, MAX_LINE_BYTES))))).is_err() {
                counter.fetch_add(1, Ordering::Relaxed);
            }
        });
        Self { tracer, lines, dropped, writer }
    }

    /// Waits for the backlog, and fails if any line was not written.
    pub async fn finish(self) -> io::Result<()> {
        let _ = self.lines.send(None).await;
        self.writer.await??;
        match self.dropped.load(Ordering::Relaxed) {
            0 => Ok(()),
            dropped => Err(io::Error::other(format!("{dropped} lines came too fast to be written"))),
        }
    }
}
