//! Writes all of a server's games of one ladder or tournament, as JSON Lines and CSV, without the bots' stderr.

use std::io::{BufWriter, Write};
use std::path::Path;

use maud::{Markup, html};

use super::{GAMES_AS_CSV, GAMES_AS_JSON, unwritable};
use crate::atomic_file;
use crate::cli::game_rows::{COLUMNS, csv_line, row};
use crate::cli::{Result, download};
use crate::client::Client;
use crate::wire::{pb, to_json};

/// Writes the finished games that pass both `filter` and `is_wanted`.
pub async fn write(
    client: &Client,
    filter: pb::GameFilter,
    is_wanted: impl Fn(&pb::Game) -> bool,
    dir: &Path,
) -> Result {
    let json_path = dir.join(GAMES_AS_JSON);
    let csv_path = dir.join(GAMES_AS_CSV);
    let open = |path: &Path| {
        atomic_file::temp_beside(path, atomic_file::DEFAULT_MODE).map_err(|error| unwritable(path, error))
    };
    let mut json = BufWriter::new(open(&json_path)?);
    let mut csv = BufWriter::new(open(&csv_path)?);
    csv.write_all(&csv_line(COLUMNS)?)?;

    let finished = pb::GameState::Finished.into();
    let request = pb::ListGamesRequest { filter: Some(filter), state: finished, ..Default::default() };
    let add = |mut game: pb::Game| {
        if !is_wanted(&game) {
            return Ok(());
        }
        for seat in game.player1.iter_mut().chain(&mut game.player2).chain(&mut game.more_players) {
            seat.stderr_tail.clear();
        }
        writeln!(json, "{}", to_json(&game)?)?;
        Ok(csv.write_all(&csv_line(row(&game)?)?)?)
    };
    download::each_game(client, request, u64::MAX, add).await?;

    for (writer, path) in [(json, &json_path), (csv, &csv_path)] {
        let file = writer.into_inner().map_err(|error| unwritable(path, error.into()))?;
        atomic_file::persist(file, path).map_err(|error| unwritable(path, error))?;
    }
    Ok(())
}

pub fn links() -> Markup {
    html! {
        p {
            "All games, with their moves: "
            a href=(GAMES_AS_CSV) { (GAMES_AS_CSV) } " and " a href=(GAMES_AS_JSON) { (GAMES_AS_JSON) } "."
        }
    }
}
