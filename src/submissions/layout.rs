//! Finds the program in what a student handed in: under a top folder, in an archive, or as one file.
//!
//! Data files beside a lone folder in an archive come along when it is entered. A folder that the staff unpacked, or
//! one with files beside it, is entered only if it leads to a build file, a `bot.toml` or a file that the command
//! names.

use std::fs::DirEntry;
use std::path::{Component, Path, PathBuf};

use super::file_kinds::{is_archive, is_build_file, is_hidden, is_java, is_program};
use super::source::{FileOrigin, SubmissionFile, is_mentioned_in};
use super::{Error, MAX_DEPTH, Result, walk};

/// In a command, the word after one of these is a folder.
const BEFORE_A_FOLDER: [&str; 7] = ["-cp", "-classpath", "--class-path", "cd", "-C", "-S", "--project"];

/// What `python3 -m` and `java` add to a dotted name.
const MODULE_SUFFIXES: [&str; 4] = [".py", "/__main__.py", ".class", ".java"];

/// What the staff's command and build expect to find at the top of a submission.
#[derive(Clone, Default)]
pub struct ExpectedFiles {
    words: Vec<String>,
}

pub(super) enum SubmissionLayout {
    /// The program runs in this folder.
    Ready(PathBuf),
    /// These files must first be unpacked or renamed into a new folder.
    Packed(Vec<SubmissionFile>),
}

impl ExpectedFiles {
    /// `texts` are words of a command, or whole commands for a shell.
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut words = Vec::new();
        for text in texts {
            words.push(text.to_owned());
            let pieces = text.split([' ', '\n', ':', ';', '&']).filter(|piece| !piece.is_empty() && *piece != text);
            words.extend(pieces.map(String::from));
        }
        let goes_down = |step: Component<'_>| matches!(step, Component::Normal(_) | Component::CurDir);
        words.retain(|word| Path::new(word).components().all(goes_down) && word != ".");
        Self { words }
    }

    pub(super) fn includes(&self, name: &str) -> bool {
        self.words.iter().any(|word| word.trim_start_matches("./") == name)
    }

    pub(super) fn hash(&self, hasher: &mut blake3::Hasher) {
        hasher.update(self.words.join("\0").as_bytes());
    }

    fn is_found_in(&self, dir: &Path) -> bool {
        let is_module = |word: &str| {
            let path = word.replace('.', "/");
            let path = path.trim_start_matches('/');
            MODULE_SUFFIXES.iter().any(|suffix| dir.join(format!("{path}{suffix}")).is_file())
        };
        let is_folder = |pair: &[String]| BEFORE_A_FOLDER.contains(&&*pair[0]) && dir.join(&pair[1]).is_dir();
        self.words.iter().any(|word| dir.join(word).is_file() || is_module(word) || matches_a_file(word, dir))
            || self.words.windows(2).any(is_folder)
    }

    /// Whether `file` has the extension of an expected file, or of a well-known language.
    pub(super) fn may_be_program(&self, file: &Path) -> bool {
        is_program(file) || self.name_for(file).is_some()
    }

    /// The expected name that has the extension of `file`, to which a student's only file is renamed. A Java file is
    /// never renamed, because its name must match its class.
    fn name_for(&self, file: &Path) -> Option<&Path> {
        if is_java(file) {
            return None;
        }
        let extension = file.extension()?;
        let fits = |word: &&Path| word.extension().is_some_and(|other| other.eq_ignore_ascii_case(extension));
        self.words.iter().filter(|word| !word.contains([' ', '*', '='])).map(Path::new).find(fits)
    }
}

/// Whether `word` is a pattern, such as `src/*.cpp`, that matches a file in `dir`.
fn matches_a_file(word: &str, dir: &Path) -> bool {
    let Some((folder, suffix)) = word.split_once('*') else { return false };
    let entries = walk::list(&dir.join(folder)).unwrap_or_default();
    entries.iter().any(|entry| is_file(entry) && entry.file_name().as_encoded_bytes().ends_with(suffix.as_bytes()))
}

/// Who unpacked a submission. This decides whether the search stays in a subfolder that holds nothing recognizable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum UnpackedBy {
    /// The subfolder is used if nothing is beside it, because archives usually have a top folder.
    Referee,
    /// The top folder is used, because the staff's own script may rely on the layout.
    Staff,
}

/// Descends from `top` to the folder that holds the program, or finds what must be unpacked first.
pub(super) fn find_program(top: &Path, expected: &ExpectedFiles, unpacked_by: UnpackedBy) -> Result<SubmissionLayout> {
    let mut dir = top.to_owned();
    // Where the program is taken to be if nothing further down is recognized.
    let mut fallback = (unpacked_by == UnpackedBy::Staff).then(|| top.to_owned());
    for _ in 0..MAX_DEPTH {
        if expected.is_found_in(&dir) {
            return Ok(SubmissionLayout::Ready(dir));
        }
        let mut entries = walk::list(&dir)?;
        entries.retain(|entry| !is_hidden(&entry.file_name()));
        let has_build_file = entries.iter().any(|entry| is_build_file(&entry.file_name()));
        let (candidates, extras): (Vec<_>, Vec<_>) =
            entries.iter().partition(|entry| may_hold_program(entry, expected));

        let is_packed = |entry: &&DirEntry| {
            is_file(entry) && is_archive(&entry.path()) && !is_mentioned_in(&dir, &["bot.toml"], &entry.file_name())
        };
        if !candidates.is_empty() && candidates.iter().all(is_packed) {
            let archives = candidates.iter().map(|entry| to_file(entry, FileOrigin::Archive));
            return Ok(SubmissionLayout::Packed(archives.chain(plain_files(&extras)).collect()));
        }
        if has_build_file {
            return Ok(SubmissionLayout::Ready(dir));
        }
        match candidates[..] {
            [] if extras.is_empty() => return Err(Error::Fault("it has no files".into())),
            [only] if !is_file(only) => {
                if !extras.is_empty() {
                    fallback.get_or_insert(dir);
                }
                dir = only.path();
            }
            [only] if let Some(name) = expected.name_for(&only.path()) => {
                let renamed = SubmissionFile { path: name.into(), origin: FileOrigin::File(only.path()) };
                return Ok(SubmissionLayout::Packed([renamed].into_iter().chain(plain_files(&extras)).collect()));
            }
            _ => return Ok(SubmissionLayout::Ready(fallback.unwrap_or(dir))),
        }
    }
    Err(Error::too_deep())
}

/// Whether `entry` may be, or may hold, the program. A report, a licence or a data file says nothing of where that is.
fn may_hold_program(entry: &DirEntry, expected: &ExpectedFiles) -> bool {
    let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
    is_folder || (is_file(entry) && (expected.may_be_program(&entry.path()) || is_archive(&entry.path())))
}

/// False for a link to a file.
fn is_file(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_file())
}

fn to_file(entry: &DirEntry, origin: fn(PathBuf) -> FileOrigin) -> SubmissionFile {
    SubmissionFile { path: entry.file_name().into(), origin: origin(entry.path()) }
}

fn plain_files(entries: &[&DirEntry]) -> impl Iterator<Item = SubmissionFile> {
    entries.iter().filter(|entry| is_file(entry)).map(|entry| to_file(entry, FileOrigin::File))
}
