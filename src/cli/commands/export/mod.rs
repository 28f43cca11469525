//! `referee export`: writes a store's or a server's games as JSON Lines, CSV or SGF.

mod sgf;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use tokio::runtime::Runtime;

use crate::auth::StderrAccess;
use crate::cli::args::database::DatabaseArgs;
use crate::cli::args::filter::GameFilterArgs;
use crate::cli::args::remote;
use crate::cli::game_reader::StoredGameReader;
use crate::cli::game_rows::{COLUMNS, csv_line, row};
use crate::cli::{Error, Result, download};
use crate::client::Client;
use crate::rules::Viewer;
use crate::store::GameCursor;
use crate::wire::{encode, pb, to_json};

const SERVER_VARIABLE: &str = "REFEREE_SERVER";

#[derive(clap::Args)]
pub struct Args {
    /// The store to read; a server may be using it
    #[arg(long, env = "REFEREE_STORE", value_name = "FILE")]
    store: Option<PathBuf>,
    #[command(flatten)]
    database: DatabaseArgs,
    /// Download the games from this server, with only what your key may see [default: REFEREE_SERVER, if there is no store]
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    credentials: remote::CredentialArgs,
    /// jsonl gives each game as one line of proto3 JSON, and sgf gives the games of gomoku
    #[arg(long, default_value = "jsonl")]
    format: ExportFormat,
    #[command(flatten)]
    filter: GameFilterArgs,
    /// The most games to take, from the oldest; a server still sends all that match
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ExportFormat {
    Jsonl,
    Csv,
    Sgf,
}

enum ExportSource {
    Store(StoredGameReader),
    Server(Box<Client>),
}

impl Args {
    /// A server wins over a store only if it is on the command line, since the variable may be set for other commands.
    fn source(&self, runtime: &Runtime) -> Result<ExportSource> {
        if self.server.is_none()
            && let Some(reader) = StoredGameReader::open(self.store.as_deref(), &self.database)?
        {
            return Ok(ExportSource::Store(reader));
        }
        let from_variable = std::env::var(SERVER_VARIABLE).ok().filter(|url| !url.is_empty());
        let Some(url) = self.server.clone().or(from_variable) else {
            return Err(Error::usage("name the games with --store FILE, --database-url URL or --server URL"));
        };
        let client = runtime.block_on(self.credentials.builder(&url)?.connect())?;
        Ok(ExportSource::Server(Box::new(client)))
    }
}

pub fn run(args: Args) -> Result {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let source = args.source(&runtime)?;
    let mut output = BufWriter::new(io::stdout().lock());
    let mut skipped_games = 0_u64;
    let mut write = |output: &mut BufWriter<_>, game: pb::Game| {
        match args.format {
            ExportFormat::Jsonl => writeln!(output, "{}", to_json(&game)?)?,
            ExportFormat::Csv => output.write_all(&csv_line(row(&game)?)?)?,
            ExportFormat::Sgf => match sgf::game(&game) {
                Some(game) => writeln!(output, "{game}")?,
                None => skipped_games += 1,
            },
        }
        Ok(())
    };

    let header = if args.format == ExportFormat::Csv { csv_line(COLUMNS)? } else { Vec::new() };
    let limit = args.limit.unwrap_or(u64::MAX);
    let written = match source {
        ExportSource::Store(reader) => {
            let (filter, phase) = args.filter.for_store(&reader)?;
            output.write_all(&header)?;
            let visit = |record: &_| write(&mut output, encode::game(record, Viewer::Public, &StderrAccess::All));
            reader.each_game(GameCursor::oldest_first(filter, phase), limit, visit).map(drop)
        }
        ExportSource::Server(client) => {
            let request = args.filter.to_request()?;
            output.write_all(&header)?;
            runtime.block_on(download::each_game(&client, request, limit, |game| write(&mut output, game)))
        }
    };

    output.flush()?;
    if skipped_games > 0 {
        let _ = writeln!(
            io::stderr(),
            "warning: SGF is for gomoku, so games under other rules are left out: {skipped_games}"
        );
    }
    written
}
