//! Which files a sandboxed program sees.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::home::Home;
use crate::bots::program::process::CommandLine;

pub const SCRATCH: &str = "/tmp";
/// The size of each directory that a program can write to.
pub const SCRATCH_BYTES: u64 = 64 << 20;
pub const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];

/// The starts of the names in `/etc` that loaders and interpreters need. The rest may hold secrets.
const SYSTEM_SETTINGS: &[&str] = &["alternatives", "ld.so.", "ld-musl-", "localtime", "java", "mono", "python3"];

/// Each mount makes the next one slower.
const MAX_MOUNTS: usize = 500;

/// How a program is run, as far as that decides what it needs to see.
pub struct Invocation<'a> {
    pub command: &'a CommandLine,
    pub dir: Option<&'a Path>,
    pub readable: &'a [PathBuf],
    /// It is given a `PATH` of its own.
    pub sets_path: bool,
    /// If not, its command makes no file of the machine's visible.
    pub is_trusted: bool,
}

/// A program's own files. Links are resolved in directories only: a submission's `player.py` may
/// be a link to anywhere, and must gain nothing by it.
pub struct Belongings {
    pub dir: Option<PathBuf>,
    /// The files in `dir` that its command names.
    pub named: Vec<PathBuf>,
    /// What it reads but does not own.
    borrowed: Vec<PathBuf>,
    /// Its command, as it must be spelt inside.
    words: Vec<OsString>,
}

/// For the files as they are at one time.
pub struct Layout {
    /// Bubblewrap's arguments.
    pub mounts: Vec<OsString>,
    pub home: Arc<Home>,
}

pub struct View {
    shown: Vec<PathBuf>,
    own_dir: Option<PathBuf>,
    others: Vec<PathBuf>,
    private: Vec<PathBuf>,
    /// The working directory, and then the command.
    pub words: Vec<OsString>,
}

pub fn find_on(search_path: &OsStr, name: &str) -> Option<PathBuf> {
    let found = std::env::split_paths(search_path).map(|dir| dir.join(name)).find(|path| path.is_file());
    std::path::absolute(found?).ok()
}

/// A link to a directory counts as a file of its parent, or a bot could claim a rival's directory.
fn is_real_dir(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

/// The absolute path of a file that need not exist, in a directory that does.
fn locate(path: &Path) -> Option<PathBuf> {
    if is_real_dir(path) {
        return path.canonicalize().ok();
    }
    let path = std::path::absolute(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

fn is_under(path: &Path, dirs: &[impl AsRef<Path>]) -> bool {
    dirs.iter().any(|dir| path.starts_with(dir))
}

/// The directory of the program, or of the script if the program is an interpreter that others share.
fn implied_dir(program: &Invocation<'_>) -> Option<PathBuf> {
    let command = &program.command;
    let file = locate(Path::new(&command.program)).filter(|_| command.program.contains('/'));
    let is_shared = |file: &PathBuf| is_under(file, SYSTEM) || is_under(file, program.readable);
    let paths = command.arguments.iter().filter(|word| Path::new(word).is_file() || word.contains(['/', '.']));
    let scripts = paths.filter_map(|word| locate(Path::new(word))).filter(|path| path.is_file() || path.is_dir());
    let candidates = file.clone().filter(|file| !is_shared(file)).into_iter().chain(scripts).chain(file);
    candidates
        .filter_map(|path| if is_real_dir(&path) { Some(path) } else { path.parent().map(Into::into) })
        .find(|dir| !std::env::split_paths(SYSTEM_PATH).any(|common| common == *dir))
}

impl Belongings {
    pub fn of(program: &Invocation<'_>) -> Self {
        let dir = program.dir.map_or_else(|| implied_dir(program), |dir| dir.canonicalize().ok());
        let start = program.dir.unwrap_or(Path::new("."));
        let has_moved = start.canonicalize().ok() != dir;
        let name = &program.command.program;
        let (mut named, mut words) = (Vec::new(), Vec::new());
        for (index, word) in std::iter::once(name).chain(&program.command.arguments).enumerate() {
            let is_path = if index == 0 { word.contains('/') } else { !word.is_empty() && start.join(word).exists() };
            let own = locate(&start.join(word)).filter(|path| is_path && is_under(path, dir.as_slice()));
            let needs_respelling = has_moved || Path::new(word).is_absolute();
            words.push(own.clone().filter(|_| needs_respelling).map_or_else(|| word.into(), Into::into));
            named.extend(own.filter(|path| !is_real_dir(path)));
        }

        let mut borrowed = program.readable.to_vec();
        let installed = if name.contains('/') {
            Some(PathBuf::from(&words[0])).filter(|path| path.is_absolute())
        } else if program.sets_path || find_on(SYSTEM_PATH.as_ref(), name).is_some() {
            None
        } else {
            find_on(&std::env::var_os("PATH").unwrap_or_default(), name)
        };
        if let Some(file) = installed.filter(|_| program.is_trusted) {
            words[0] = file.clone().into();
            if !is_under(&file, SYSTEM) && !is_under(&file, dir.as_slice()) && !is_under(&file, &borrowed) {
                borrowed.push(file);
            }
        }
        Self { dir, named, borrowed, words }
    }
}

impl View {
    pub fn system_only() -> Self {
        let settings = std::fs::read_dir("/etc").into_iter().flatten().flatten().filter(|entry| {
            SYSTEM_SETTINGS.iter().any(|start| entry.file_name().as_encoded_bytes().starts_with(start.as_bytes()))
        });
        let shown = SYSTEM.iter().map(PathBuf::from).chain(settings.map(|entry| entry.path())).collect();
        Self {
            shown,
            own_dir: None,
            others: Vec::new(),
            private: Vec::new(),
            words: vec![SCRATCH.into(), "/bin/sh".into()],
        }
    }

    pub fn new(own: &Belongings, others: &[Belongings], private: &[PathBuf]) -> Result<Self, String> {
        let mut shown = Self::system_only().shown;
        let user_home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        for path in own.dir.iter().chain(&own.borrowed) {
            let is_too_wide = [SCRATCH, "/etc", "/run", "/var", "/dev"].iter().any(|dir| path == Path::new(dir))
                || is_under(path, &["/proc", "/sys"])
                || path.parent().is_none()
                || user_home.as_ref().is_some_and(|home| home.starts_with(path));
            if is_too_wide {
                return Err(format!("it would see all of {}; give it a directory of its own", path.display()));
            }
            shown.push(path.clone());
        }
        shown.sort();
        shown.dedup_by(|inner, outer| inner.starts_with(outer));

        let is_needed = |path: &&PathBuf| {
            own.dir.iter().chain(&own.named).chain(&own.borrowed).any(|needed| needed.starts_with(path))
        };
        let others = others.iter().flat_map(|other| other.dir.iter().chain(&other.named));
        let others = others.filter(|path| is_under(path, &shown) && !is_needed(path)).cloned().collect();
        let private = private.iter().flat_map(|path| [locate(path), path.canonicalize().ok()]).flatten().collect();
        let dir = own.dir.clone().unwrap_or(SCRATCH.into());
        let view = Self {
            shown,
            own_dir: own.dir.clone(),
            others,
            private,
            words: [vec![dir.into()], own.words.clone()].concat(),
        };
        match own.named.iter().find(|file| view.is_hidden(file)) {
            Some(file) => Err(format!("it needs {}, which goes with the referee's private files", file.display())),
            None => Ok(view),
        }
    }

    /// Blocks.
    pub fn layout(&self) -> io::Result<Layout> {
        let (private_dir, home, home_mounts) = match self.own_dir.as_ref().and_then(|dir| Some((dir, self.home(dir)?)))
        {
            Some((dir, (home, mounts))) => (Some(dir), home, mounts),
            None => (None, Home::default(), Vec::new()),
        };
        let mut mounts = Vec::new();
        for path in self.shown.iter().filter(|&path| Some(path) != private_dir) {
            if SYSTEM.iter().any(|dir| path == Path::new(dir)) {
                self.show_unfollowed(path, path, &mut mounts)?;
            } else if let Ok(source) = path.canonicalize() {
                self.show(&source, path, &mut mounts)?;
            }
        }
        Ok(Layout { mounts: mounts.into_iter().chain(home_mounts).flatten().collect(), home: home.into() })
    }

    /// `None` if the directory is too large for a private copy, and can only be shown as any other is.
    fn home(&self, dir: &Path) -> Option<(Home, Vec<Vec<OsString>>)> {
        let home = Home::plan(dir, &|path| self.is_hidden(path))?;
        let mut mounts = vec![vec!["--size".into(), SCRATCH_BYTES.to_string().into(), "--tmpfs".into(), dir.into()]];
        home.bound.iter().try_for_each(|path| self.show_unfollowed(path, path, &mut mounts)).ok()?;
        (mounts.len() <= MAX_MOUNTS).then_some((home, mounts))
    }

    /// A private file's companions, such as `games.db-wal` and `games.db.secret`, are private too.
    fn is_hidden(&self, path: &Path) -> bool {
        let is_companion = |private: &PathBuf| {
            let rest = path.as_os_str().as_encoded_bytes().strip_prefix(private.as_os_str().as_encoded_bytes());
            match rest {
                Some([]) => true,
                Some([b'-' | b'.', ..]) => path.parent() == private.parent() && !path.is_dir(),
                _ => false,
            }
        };
        self.others.iter().any(|other| other == path) || self.private.iter().any(is_companion)
    }

    fn show_unfollowed(&self, source: &Path, place: &Path, mounts: &mut Vec<Vec<OsString>>) -> io::Result<()> {
        match source.read_link() {
            Ok(_) if self.is_hidden(source) => {}
            Ok(target) => mounts.push(vec!["--symlink".into(), target.into(), place.into()]),
            Err(_) => self.show(source, place, mounts)?,
        }
        Ok(())
    }

    /// A directory that holds something hidden is rebuilt from its other entries. Covering the
    /// hidden ones would miss those that are made or replaced during a game.
    fn show(&self, source: &Path, place: &Path, mounts: &mut Vec<Vec<OsString>>) -> io::Result<()> {
        if self.is_hidden(source) {
            return Ok(());
        }
        let Some(hidden) = self.private.iter().chain(&self.others).find(|hidden| hidden.starts_with(source)) else {
            mounts.push(vec!["--ro-bind-try".into(), source.into(), place.into()]);
            return Ok(());
        };
        mounts.push(vec!["--tmpfs".into(), place.into()]);
        let unreadable = |error| io::Error::other(format!("cannot list {}: {error}", source.display()));
        for entry in source.read_dir().map_err(unreadable)? {
            let entry = entry?;
            self.show_unfollowed(&entry.path(), &place.join(entry.file_name()), mounts)?;
            if mounts.len() > MAX_MOUNTS {
                return Err(io::Error::other(format!(
                    "{} has too many files for {} to be hidden among them; give the bot a directory of its own",
                    source.display(),
                    hidden.display()
                )));
            }
        }
        mounts.push(vec!["--remount-ro".into(), place.into()]);
        Ok(())
    }
}
