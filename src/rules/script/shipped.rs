//! The scripts that are part of the binary.

use std::sync::{Arc, OnceLock};

use super::source::EXTENSION;
use super::{Script, ScriptSource};

const GAMES: [(&str, &str); 8] = [
    ("othello", include_str!("games/othello.luau")),
    ("connect4", include_str!("games/connect4.luau")),
    ("ultimate", include_str!("games/ultimate.luau")),
    ("kalah", include_str!("games/kalah.luau")),
    ("pig", include_str!("games/pig.luau")),
    ("leduc", include_str!("games/leduc.luau")),
    ("tron", include_str!("games/tron.luau")),
    ("battleship", include_str!("games/battleship.luau")),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    GAMES.iter().map(|&(name, _)| name)
}

pub fn find(name: &str) -> Option<&'static Arc<Script>> {
    static SCRIPTS: [OnceLock<Arc<Script>>; GAMES.len()] = [const { OnceLock::new() }; GAMES.len()];
    let index = names().position(|known| known == name)?;
    let (_, text) = GAMES[index];
    Some(SCRIPTS[index].get_or_init(|| Script::shared(ScriptSource::new(format!("{name}{EXTENSION}"), text.into()))))
}
