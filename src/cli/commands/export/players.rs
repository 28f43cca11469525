//! Games as CSV with a row for each player, which suits any number of players.

use crate::cli::game_rows::{enum_cell, seats_by_side};
use crate::text::spreadsheet_cell;
use crate::wire::{decode, pb};

pub const COLUMNS: [&str; 8] = ["id", "rules", "side", "name", "bot", "rank", "points", "forfeit"];

/// In the order of the sides. The last three cells are empty in a game with no result.
pub fn rows(game: &pb::Game) -> impl Iterator<Item = [String; COLUMNS.len()]> {
    seats_by_side(game).into_iter().map(|seat| {
        let place = game.outcome.iter().flat_map(|outcome| &outcome.places).find(|place| place.side == seat.side);
        let forfeit = place.map(|place| enum_cell(place.forfeit().as_str_name(), "END_REASON_").to_lowercase());
        [
            game.id.clone(),
            spreadsheet_cell(&game.rules),
            decode::side(seat.side).to_string(),
            spreadsheet_cell(&seat.name),
            spreadsheet_cell(&seat.bot),
            place.map(|place| place.rank.to_string()).unwrap_or_default(),
            place.and_then(|place| place.points).map(|points| points.to_string()).unwrap_or_default(),
            forfeit.unwrap_or_default(),
        ]
    })
}
