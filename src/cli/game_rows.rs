//! Games as rows of CSV.

use crate::cli::{Error, Result};
use crate::text::spreadsheet_cell;
use crate::wire::{decode, pb, to_json};

pub const COLUMNS: [&str; 16] = [
    "id", "created", "rules", "state", "x", "o", "x_bot", "o_bot", "winner", "draw", "reason", "detail", "message",
    "plies", "moves", "labels",
];

/// Text is always quoted, since some spreadsheets split at semicolons too.
pub fn csv_line(cells: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    writer.write_record(cells).map_err(Error::failed)?;
    writer.into_inner().map_err(Error::failed)
}

/// Every seat, in the order of the sides.
pub fn seats_by_side(game: &pb::Game) -> Vec<&pb::Seat> {
    let mut seats: Vec<_> = decode::seats(game).collect();
    seats.sort_by_key(|seat| seat.side);
    seats
}

/// RFC 3339, in UTC.
pub fn time_cell(time: Option<pbjson_types::Timestamp>) -> String {
    let time = time.and_then(|time| chrono::DateTime::from_timestamp(time.seconds, time.nanos.cast_unsigned()));
    time.map(|time| time.to_rfc3339_opts(chrono::SecondsFormat::Millis, true)).unwrap_or_default()
}

/// The name of an enum's value, without the `prefix` that all of its values have.
pub fn enum_cell(name: &str, prefix: &str) -> String {
    name.trim_start_matches(prefix).replace("UNSPECIFIED", "")
}

pub fn row(game: &pb::Game) -> Result<[String; COLUMNS.len()]> {
    let outcome = game.outcome.clone().unwrap_or_default();
    let [x, o] = decode::seats_of_x_and_o(game);
    let moves: Vec<_> = game.moves.iter().map(|played| played.notation.as_str()).collect();
    Ok([
        game.id.clone(),
        time_cell(game.create_time),
        spreadsheet_cell(&game.rules),
        enum_cell(game.state().as_str_name(), "GAME_STATE_").to_lowercase(),
        spreadsheet_cell(&x.name),
        spreadsheet_cell(&o.name),
        spreadsheet_cell(&x.bot),
        spreadsheet_cell(&o.bot),
        enum_cell(outcome.winner().as_str_name(), "SIDE_"),
        outcome.draw.to_string(),
        enum_cell(outcome.reason().as_str_name(), "END_REASON_").to_lowercase(),
        spreadsheet_cell(&outcome.detail),
        spreadsheet_cell(&outcome.message),
        game.moves.len().to_string(),
        spreadsheet_cell(&moves.join(",")),
        // JSON with its semicolons escaped, since some spreadsheets start a new cell at one.
        to_json(&game.labels)?.replace(';', r"\u003b"),
    ])
}
