//! `--report`: what staff hand out.

mod agent;
mod folders;
mod overview;
mod page;
mod table;

use std::io::Write;
use std::path::Path;

use self::folders::Folders;
use crate::cli::stored::Stored;
use crate::cli::{Error, Result};
use crate::draft;
use crate::tournament::Dossier;

const INDEX: &str = "index.html";
const STANDINGS: &str = "standings.csv";

/// Call it before the first game, so that a folder which cannot be written is found out early.
pub fn prepare(dir: &Path) -> Result {
    let made = std::fs::create_dir_all(dir).and_then(|()| draft::beside(&dir.join(INDEX), draft::ORDINARY));
    made.map(drop).map_err(|error| unwritable(dir, error))
}

/// Of the store's tournament as it stands. Returns a line that says so. Blocks.
pub fn write(store: &Path, dir: &Path) -> Result<String> {
    let stored = Stored::open(store)?;
    let dossier = Dossier::read(&stored.reader).map_err(|error| stored.explain(error))?;
    let dossier = dossier.ok_or_else(|| Error::Failed(format!("{} has no tournament yet", store.display())))?;
    let folders = Folders::for_agents(dossier.agents.keys(), &[INDEX, STANDINGS]);
    for (name, file) in &dossier.agents {
        let folder = folders.make(dir, name).map_err(|error| unwritable(&dir.join(folders.of(name)), error))?;
        put(&folder.join(INDEX), agent::page(&dossier, name, file, &stored)?.as_bytes())?;
    }
    folders.clear_others(dir, INDEX, page::is_ours);
    put(&dir.join(STANDINGS), &table::csv(&dossier, &folders).map_err(Error::failed)?)?;
    put(&dir.join(INDEX), overview::page(&dossier).as_bytes())?;
    let (played, total) = (dossier.tournament.games_played, dossier.tournament.games_total);
    Ok(format!("The report of {played} of the {total} games is in {}\n", dir.display()))
}

fn put(path: &Path, contents: &[u8]) -> Result {
    let write = || {
        let mut draft = draft::beside(path, draft::ORDINARY)?;
        draft.write_all(contents)?;
        draft::put_in_place(draft, path)
    };
    write().map_err(|error| unwritable(path, error))
}

fn unwritable(path: &Path, why: std::io::Error) -> Error {
    Error::Failed(format!("cannot write {}: {why}", path.display()))
}
