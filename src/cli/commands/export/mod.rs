//! `referee export`.

mod sgf;
mod table;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use self::table::{COLUMNS, csv_line, row};
use crate::cli::{Error, Result};
use crate::node::StartError;
use crate::store::Reader;
use crate::text::printable;
use crate::wire::{encode, to_json};

/// Each page is one read transaction, so that a slow reader does not keep a server's log from shrinking.
const PAGE_SIZE: usize = 256;

#[derive(clap::Args)]
pub struct Args {
    /// The store to read; a server may be using it
    #[arg(long, env = "REFEREE_STORE", value_name = "FILE")]
    store: PathBuf,
    /// jsonl gives each game as one line of proto3 JSON, and sgf gives the games of gomoku
    #[arg(long, default_value = "jsonl")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Jsonl,
    Csv,
    Sgf,
}

pub fn run(args: Args) -> Result {
    let refuse = |error| StartError::Store(args.store.clone(), error);
    let mut reader = Reader::open(&args.store).map_err(refuse)?;
    let mut output = BufWriter::new(io::stdout().lock());
    if args.format == Format::Csv {
        output.write_all(&csv_line(COLUMNS)?)?;
    }
    let (mut after, mut skipped, mut other_games) = (None, 0_u64, 0_u64);
    while let page = reader.page(after, PAGE_SIZE).map_err(refuse)?
        && let Some(&(last, _)) = page.last()
    {
        after = Some(last);
        for (id, record) in page {
            match (record, args.format) {
                (Ok(record), Format::Jsonl) => writeln!(output, "{}", to_json(&encode::game(&record, true))?)?,
                (Ok(record), Format::Csv) => output.write_all(&csv_line(row(&record)?)?)?,
                (Ok(record), Format::Sgf) => match sgf::game(&record) {
                    Some(game) => writeln!(output, "{game}")?,
                    None => other_games += 1,
                },
                (Err(error), _) => {
                    skipped += 1;
                    let _ = writeln!(
                        io::stderr(),
                        "warning: game {id} is left out, since the store {}",
                        printable(&error.to_string())
                    );
                }
            }
        }
    }
    output.flush()?;
    if other_games > 0 {
        let _ = writeln!(
            io::stderr(),
            "warning: SGF is for gomoku, so games under other rules are left out: {other_games}"
        );
    }
    if skipped == 0 { Ok(()) } else { Err(Error::Failed(format!("{skipped} of the games could not be read"))) }
}
