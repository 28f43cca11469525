//! `referee export`: writes a store's or a server's games as JSON Lines, CSV, PGN or SGF.

mod players;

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
use crate::export::{pgn, sgf};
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
    /// jsonl gives each game as one line of proto3 JSON; csv a row for each game; players a row of CSV for each player,
    /// with its place and points; pgn the games of chess; and sgf those of Go and gomoku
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
    Players,
    Pgn,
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

/// Writes games in one format, and counts those that it cannot hold.
struct GameExporter<W> {
    format: ExportFormat,
    output: W,
    /// The games that were written with nothing missing.
    whole: u64,
    /// The games that were left out, or written without some of their players.
    unfit: u64,
    /// Whether any game has chance, secrets, points or the like.
    has_other_kinds: bool,
}

impl<W: Write> GameExporter<W> {
    fn write_header(&mut self) -> Result {
        let header = match self.format {
            ExportFormat::Csv => csv_line(COLUMNS)?,
            ExportFormat::Players => csv_line(players::COLUMNS)?,
            ExportFormat::Jsonl | ExportFormat::Pgn | ExportFormat::Sgf => return Ok(()),
        };
        Ok(self.output.write_all(&header)?)
    }

    fn write(&mut self, game: &pb::Game) -> Result {
        let mut fits = true;
        match self.format {
            ExportFormat::Jsonl => writeln!(self.output, "{}", to_json(game)?)?,
            ExportFormat::Csv => {
                self.output.write_all(&csv_line(row(game)?)?)?;
                fits = game.more_players.is_empty();
            }
            ExportFormat::Players => {
                for row in players::rows(game) {
                    self.output.write_all(&csv_line(row)?)?;
                }
            }
            ExportFormat::Pgn => match pgn::game(game) {
                Some(text) => writeln!(self.output, "{text}")?,
                None => fits = false,
            },
            ExportFormat::Sgf => match sgf::game(game) {
                Some(text) => writeln!(self.output, "{text}")?,
                None => fits = false,
            },
        }
        self.whole += u64::from(fits);
        self.unfit += u64::from(!fits);
        self.has_other_kinds |= game.kind.is_some();
        Ok(())
    }

    /// Says what the format could not hold, and which format can.
    fn finish(mut self) -> Result {
        self.output.flush()?;
        let unfit = self.unfit;
        let scope = match self.format {
            ExportFormat::Pgn => Some("PGN is for chess"),
            ExportFormat::Sgf => Some("SGF is for gomoku and Go"),
            _ => None,
        };
        let warning = match scope {
            _ if unfit == 0 => return Ok(()),
            Some(scope) if self.whole == 0 && self.has_other_kinds => {
                return Err(Error::Usage(format!("{scope}, and cannot hold these games; use --format jsonl")));
            }
            Some(scope) => {
                format!("{scope}, so games under other rules are left out: {unfit}; --format jsonl has them")
            }
            None => {
                format!("these columns name only X and O, so games lack players: {unfit}; --format players has them")
            }
        };
        let _ = writeln!(io::stderr(), "warning: {warning}");
        Ok(())
    }
}

pub fn run(args: Args) -> Result {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let source = args.source(&runtime)?;
    let output = BufWriter::new(io::stdout().lock());
    let mut exporter = GameExporter { format: args.format, output, whole: 0, unfit: 0, has_other_kinds: false };
    let limit = args.limit.unwrap_or(u64::MAX);
    let written = match source {
        ExportSource::Store(reader) => {
            let (filter, phase) = args.filter.for_store(&reader)?;
            exporter.write_header()?;
            let visit = |record: &_| exporter.write(&encode::game(record, Viewer::Public, &StderrAccess::All));
            reader.each_game(GameCursor::oldest_first(filter, phase), limit, visit).map(drop)
        }
        ExportSource::Server(client) => {
            let request = args.filter.to_request()?;
            exporter.write_header()?;
            runtime.block_on(download::each_game(&client, request, limit, |game| exporter.write(&game)))
        }
    };
    exporter.finish()?;
    written
}
