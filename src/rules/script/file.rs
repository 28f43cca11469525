//! Finds and reads script files.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::source::{EXTENSION, check_game_name, game_name};
use super::{Script, ScriptError, ScriptSource};
use crate::text::printable;

const MAX_SCRIPT_BYTES: u64 = 256 * 1024;
const MAX_SCRIPTS: usize = 256;

/// The path and the settings of a spec such as `games/nim.luau:heaps=4`. `None` if the spec names no file.
pub fn split(spec: &str) -> Option<(&Path, &str)> {
    let spec = spec.trim();
    if is_a_script(spec) {
        return Some((Path::new(spec), ""));
    }
    let (path, settings) = spec.rsplit_once(':')?;
    let path = path.trim_end();
    is_a_script(path).then_some((Path::new(path), settings))
}

fn is_a_script(path: &str) -> bool {
    path.to_ascii_lowercase().ends_with(EXTENSION)
}

/// The name of the game in a script file.
pub fn name_of(path: &Path) -> String {
    game_name(&file_name(path))
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

pub fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy()).into()
}

pub fn absolute(path: &Path) -> Arc<Path> {
    std::path::absolute(path).unwrap_or_else(|_| path.into()).into()
}

fn error(path: &Path, problem: impl AsRef<str>) -> ScriptError {
    ScriptError::new(&path.to_string_lossy(), None, problem.as_ref())
}

/// The scripts in `dir`, sorted. Hidden files, such as editors' backups, are left out.
pub fn scripts_in(dir: &Path) -> Result<Vec<PathBuf>, ScriptError> {
    let entries = fs::read_dir(dir).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = entries.map_err(|why| error(dir, format!("cannot be read as a folder: {why}")))?;
    paths.retain(|path| is_a_script(&file_name(path)) && !file_name(path).starts_with('.'));
    paths.sort();
    if paths.len() > MAX_SCRIPTS {
        return Err(error(dir, format!("has {} scripts, which is over the limit of {MAX_SCRIPTS}", paths.len())));
    }
    Ok(paths)
}

/// Reads a script, and runs it once to check its manifest.
pub fn read(path: &Path) -> Result<Arc<Script>, ScriptError> {
    let bytes = read_bytes(path).map_err(|why| error(path, format!("cannot be read: {why}")))?;
    if bytes.len() as u64 > MAX_SCRIPT_BYTES {
        return Err(error(path, format!("is over the limit of {} KiB for a script", MAX_SCRIPT_BYTES / 1024)));
    }

    check_game_name(&name_of(path))
        .map_err(|rule| error(path, format!("a game is named after its file, and {rule}; rename the file")))?;

    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(error(path, format!("is not {}; save the file as UTF-8", encoding.name())));
    }
    // Luau does not end a line at a bare carriage return, so a first comment would swallow the whole file.
    let script = Script::shared(ScriptSource::new(file_name(path), text.replace("\r\n", "\n").replace('\r', "\n")));
    script.manifest()?;
    Ok(script)
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_SCRIPT_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
