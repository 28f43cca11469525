//! `referee export`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::cli::{Error, Result};
use crate::game::Record;
use crate::node::StartError;
use crate::rules::Side;
use crate::store::Reader;
use crate::text::{printable, spreadsheet_cell};
use crate::wire::{encode, pb, to_json};

/// Each page is one read transaction, so that a slow reader does not keep a server's log from shrinking.
const PAGE_SIZE: usize = 256;

const COLUMNS: [&str; 16] = [
    "id", "created", "rules", "state", "x", "o", "x_bot", "o_bot", "winner", "draw", "reason", "detail", "message",
    "plies", "moves", "labels",
];

#[derive(clap::Args)]
pub struct Args {
    /// The store to read; a server may be using it
    #[arg(long, env = "REFEREE_STORE", value_name = "FILE")]
    store: PathBuf,
    /// jsonl gives each game as one line of proto3 JSON
    #[arg(long, default_value = "jsonl")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Jsonl,
    Csv,
}

pub fn run(args: Args) -> Result {
    let refuse = |error| StartError::Store(args.store.clone(), error);
    let mut reader = Reader::open(&args.store).map_err(refuse)?;
    let mut output = BufWriter::new(io::stdout().lock());
    if args.format == Format::Csv {
        output.write_all(&csv_line(COLUMNS)?)?;
    }
    let (mut after, mut skipped) = (None, 0_u64);
    while let page = reader.page(after, PAGE_SIZE).map_err(refuse)?
        && let Some(&(last, _)) = page.last()
    {
        after = Some(last);
        for (id, record) in page {
            match (record, args.format) {
                (Ok(record), Format::Jsonl) => writeln!(output, "{}", to_json(&encode::game(&record, true))?)?,
                (Ok(record), Format::Csv) => output.write_all(&csv_line(row(&record)?)?)?,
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
    if skipped == 0 { Ok(()) } else { Err(Error::Failed(format!("{skipped} of the games could not be read"))) }
}

/// Text is always quoted, since some spreadsheets split at semicolons too.
fn csv_line(cells: [impl AsRef<[u8]>; COLUMNS.len()]) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    writer.write_record(cells).map_err(Error::failed)?;
    writer.into_inner().map_err(Error::failed)
}

fn row(record: &Record) -> Result<[String; COLUMNS.len()]> {
    let (setup, game) = (&record.setup, encode::game(record, false));
    let outcome = game.outcome.clone().unwrap_or_default();
    let word = |name: &str, prefix| name.trim_start_matches(prefix).replace("UNSPECIFIED", "");
    let [x, o] = Side::BOTH.map(|side| spreadsheet_cell(&setup.entrants[side].name));
    let [x_bot, o_bot] =
        Side::BOTH.map(|side| spreadsheet_cell(setup.entrants[side].bot.as_deref().unwrap_or_default()));
    let created = chrono::DateTime::<chrono::Utc>::from(SystemTime::UNIX_EPOCH + Duration::from(setup.created.0));
    Ok([
        game.id.clone(),
        created.to_rfc3339_opts(chrono::SecondsFormat::Millis, true),
        game.rules.clone(),
        word(game.state().as_str_name(), "GAME_STATE_").to_lowercase(),
        x,
        o,
        x_bot,
        o_bot,
        word(outcome.winner().as_str_name(), "SIDE_"),
        outcome.draw.to_string(),
        word(outcome.reason().as_str_name(), "END_REASON_").to_lowercase(),
        outcome.detail,
        spreadsheet_cell(&outcome.message),
        game.moves.len().to_string(),
        game.moves.iter().map(|played: &pb::Move| &*played.notation).collect::<Vec<_>>().join(","),
        to_json(&setup.labels)?,
    ])
}
